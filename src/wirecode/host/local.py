"""The machine that this program runs on."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from wirecode.host import early_status, files, safe_git
from wirecode.host.base import Completed, Host, Process, Stat, at_once
from wirecode.host.processes import ENLIST, NO_INPUT, Group, OutputPipe, Terminal, Watcher
from wirecode.host.shell import find_program, in_pieces

SMALL = 256 * 1024  # up to here a read costs less than the trip to a thread
LOGIN_TIMEOUT = 3

# Nobody is there to answer a prompt, page through output or close an editor.
UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_PAGER": "cat",
    "PAGER": "cat",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",  # or a running script would show nothing
}


class LocalHost(Host):
    """Every command is a process group that the watcher lists, so none outlives this program."""

    def __init__(self, env: Mapping[str, str], *, backups: str | None = None) -> None:
        """`backups` takes a copy of each file that has to be written in place, while it is."""
        self._env = {"PATH": os.defpath, **env, **UNATTENDED}
        self._backups = backups
        self._watcher = Watcher()
        self._login: asyncio.Task[None] | None = None
        self.home = env.get("HOME") or os.path.expanduser("~")
        self.shell = self._find("bash") or self._find("/bin/bash") or "/bin/sh"
        self.system = os.uname().sysname

    def unset(self, variable: str) -> None:
        self._env.pop(variable, None)

    async def realpath(self, path: str) -> str:
        return os.path.realpath(path)

    async def stat(self, path: str, *, follow: bool = True) -> Stat | None:
        try:
            return files.summarize(os.stat(path, follow_symlinks=follow))
        except (FileNotFoundError, NotADirectoryError):
            return None

    async def read(self, path: str, offset: int = 0, size: int = -1) -> bytes:
        found = files.summarize(os.stat(path))
        files.require_regular(path, found)  # merely opening a device can have effects
        if 0 <= size <= SMALL or found.size - offset <= SMALL:
            return files.read(path, offset, size)
        return await asyncio.to_thread(files.read, path, offset, size)

    async def write(self, path: str, data: bytes, *, mode: int | None = None) -> None:
        early_status.forget()
        loop = asyncio.get_running_loop()
        write = partial(files.write, path, data, mode=mode, backups=self._backups)
        await finish(loop.run_in_executor(None, write))

    async def remove(self, path: str) -> None:
        with suppress(OSError):
            os.unlink(path)

    async def listdir(self, path: str) -> dict[str, Stat]:
        if os.stat(path).st_size <= 4096:  # a few hundred entries at most
            return files.listdir(path)
        return await asyncio.to_thread(files.listdir, path)

    async def which(self, program: str) -> str | None:
        return self._find(program)

    def expect_command(self) -> None:
        if "SHELL" in self._env and not self._login:
            self._login = asyncio.create_task(self._add_login_path())

    async def spawn(self, command: str, cwd: str, *, terminal: bool = False) -> Process:
        return await self.spawn_after(at_once, command, cwd, terminal=terminal)

    async def spawn_after(
        self, ready: Callable[[], Awaitable[None]], command: str, cwd: str, *, terminal: bool
    ) -> Process:
        early_status.forget()
        self.expect_command()
        if self._login:
            await asyncio.shield(self._login)
        _require_folder(cwd)
        output = Terminal() if terminal else OutputPipe()
        attach = output.attach if isinstance(output, Terminal) else NO_INPUT
        script, pieces = in_pieces(command)
        name = os.path.basename(self.shell)
        argv = [self.shell, "-c", ENLIST + attach + script, name, cwd, *pieces]
        return await self._start(argv, self._env, [output], stdin=b"", ready=ready)

    async def run(
        self,
        argv: Sequence[str],
        cwd: str,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Completed:
        _require_folder(cwd)
        program = self._find(os.path.join(cwd, argv[0]) if "/" in argv[0] else argv[0])
        if not program:
            raise files.failure(errno.ENOENT, argv[0])
        args = [cwd, program, *argv[1:]]
        return await self._run('exec "$@"', args, {**self._env, **(env or {})}, stdin, timeout)

    async def run_bare(self, script: str, stdin: bytes, timeout: float | None) -> Completed:
        """In one shell, since a checkpoint runs many such scripts."""
        return await self._run(script, ["/"], safe_git.environment(self._env), stdin, timeout)

    async def _run(
        self,
        script: str,
        args: list[str],
        env: Mapping[str, str],
        stdin: bytes,
        timeout: float | None,
    ) -> Completed:
        """The first of `args` is the folder, and the script gets the others."""
        argv = ["/bin/sh", "-c", ENLIST + ("" if stdin else NO_INPUT) + script, "sh", *args]
        group = await self._start(argv, env, [OutputPipe(), OutputPipe()], stdin=stdin)
        try:
            async with asyncio.timeout(timeout):
                out, err = await asyncio.gather(*(output.read_all() for output in group.outputs))
                return Completed(await group.wait(), out, err)
        except BaseException:
            await group.stop()
            raise

    async def close(self) -> None:
        await self._watcher.close()

    async def _start(
        self,
        argv: list[str],
        env: Mapping[str, str],
        outputs: list[OutputPipe],
        *,
        stdin: bytes,
        ready: Callable[[], Awaitable[None]] = at_once,
    ) -> Group:
        outlet, inlet = os.pipe()
        try:
            group = self._watcher.start(argv, env, stdin=outlet, outputs=outputs)
            await ready()
        except BaseException:
            os.close(inlet)  # without its line, the shell ends and runs nothing
            raise
        finally:
            os.close(outlet)
        os.set_blocking(inlet, False)
        _feed(inlet, memoryview(b"\n" + stdin))
        return group

    def _find(self, program: str) -> str | None:
        return find_program(program, self._env["PATH"])

    async def _add_login_path(self) -> None:
        """Started from an editor or a service, we lack what the user's profile adds to PATH."""
        folders = self._env["PATH"].split(":") + await login_path(self, self._env["SHELL"])
        self._env["PATH"] = ":".join(dict.fromkeys(folders))


async def login_path(host: Host, shell: str) -> list[str]:
    """The folders on a login shell's PATH; none if its profile fails or hangs."""
    try:
        done = await host.run([shell, "-l", "-c", "echo; /usr/bin/env"], "/", timeout=LOGIN_TIMEOUT)
    except OSError:
        return []
    path = os.fsdecode(done.stdout).partition("\nPATH=")[2].partition("\n")[0]
    return [folder for folder in path.split(":") if folder.startswith("/")]


async def finish(job: Awaitable[object]) -> None:
    """Wait for work that must not be abandoned halfway; a cancel takes effect after it."""
    work = asyncio.ensure_future(job)
    try:
        await asyncio.shield(work)
    finally:
        while not work.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([work])


def _require_folder(path: str) -> None:
    if not os.path.isdir(path):
        raise files.failure(errno.ENOENT, path)


def _feed(pipe: int, data: memoryview) -> None:
    """Write `data` at the pace of whoever reads it, then close the pipe."""
    try:
        data = data[os.write(pipe, data) :]
    except BlockingIOError:
        pass
    except BrokenPipeError:
        data = data[:0]
    if data:
        asyncio.get_running_loop().add_writer(pipe, _feed_more, pipe, data)
    else:
        os.close(pipe)


def _feed_more(pipe: int, data: memoryview) -> None:
    asyncio.get_running_loop().remove_writer(pipe)
    _feed(pipe, data)
