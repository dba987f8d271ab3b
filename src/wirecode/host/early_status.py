"""A `git status` that runs while the program loads, for the first look at the project.

A process has at most one. Whatever may change a file before that look calls `forget`, and the look
then asks git itself. This loads before the libraries do, so it imports next to nothing.
"""

import os
import time

from wirecode.host import safe_git
from wirecode.host.shell import find_program

FRESH_SECONDS = 1  # after which a person may have changed something
_KILL = 9
_NICEST = 19
# The watcher of other commands does not run yet. This ends the group when our pipe closes.
_GUARD = """
exec 3<&0 </dev/null
{ read -r _ <&3 || kill -KILL 0; } >&- & guard=$!
trap 'kill -KILL $guard; wait $guard || :' EXIT
"""


class EarlyGit:
    """A process group that runs a script, and our ends of its two pipes."""

    def __init__(self, git: str, cwd: str, script: str) -> None:
        self.cwd = cwd
        self.began = time.monotonic()
        self._code: int | None = None
        command = f"{safe_git.quote(git)} {safe_git.SETTINGS}"
        script = safe_git.wrapped(_GUARD + script, command, cwd)
        stdin, self._lifeline = os.pipe()
        self._output, stdout = os.pipe()
        try:
            self._pid = os.posix_spawn(
                "/bin/sh",
                ["/bin/sh", "-c", script],
                safe_git.environment(dict(os.environ)),
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, stdin, 0),
                    (os.POSIX_SPAWN_DUP2, stdout, 1),
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
                setpgroup=0,
            )
        finally:
            os.close(stdin)
            os.close(stdout)

    async def read(self) -> str | None:
        """All that it prints; None if it fails."""
        import asyncio

        loop = asyncio.get_running_loop()
        ended = asyncio.Event()
        output = bytearray()

        def take() -> None:
            output.extend(chunk := os.read(self._output, 1 << 16))
            if not chunk:
                ended.set()

        loop.add_reader(self._output, take)
        try:
            await ended.wait()
        finally:
            loop.remove_reader(self._output)
        self._reap()  # the shell holds the pipe until it exits
        return None if self._code else output.decode(errors="surrogateescape")

    def give_way(self) -> None:
        """Run only on a core that nothing else needs."""
        try:  # noqa: SIM105
            os.setpriority(os.PRIO_PGRP, self._pid, _NICEST)
        except OSError:  # it has exited
            pass

    def close(self) -> None:
        if self._code is None:
            try:  # noqa: SIM105
                os.killpg(self._pid, _KILL)
            except OSError:  # macOS refuses once it has exited
                pass
            self._reap()
        os.close(self._output)
        os.close(self._lifeline)

    def _reap(self) -> None:
        try:
            self._code = os.waitpid(self._pid, 0)[1]
        except ChildProcessError:  # our parent had us ignore SIGCHLD
            self._code = 255


def start(script: str) -> EarlyGit | None:
    """In the current folder, if that is in a repository."""
    try:
        folder = cwd = os.getcwd()
        while not os.path.exists(f"{folder}/.git"):
            if folder == (folder := os.path.dirname(folder)):
                return None
        if git := find_program("git", os.environ.get("PATH", os.defpath)):
            return EarlyGit(git, cwd, script)
    except OSError:  # the command will say what is wrong, if it matters
        pass
    return None


_waiting: list[EarlyGit] = []


def begin() -> None:
    if status := start(safe_git.STATUS):
        _waiting.append(status)


async def take(cwd: str) -> str | None:
    """What `safe_git.STATUS` printed in this local folder, if that is known and still holds."""
    if not _waiting:
        return None
    status = _waiting.pop()
    try:
        holds = status.cwd == cwd and time.monotonic() - status.began < FRESH_SECONDS
        return await status.read() if holds else None
    finally:
        status.close()


def forget() -> None:
    if _waiting:
        _waiting.pop().close()


def forget_when_stale() -> None:
    """The look may be hours away. Until then there would be a zombie, or a git with a full pipe."""
    import asyncio

    asyncio.get_running_loop().call_later(FRESH_SECONDS, forget)
