"""Local process groups, and the watcher that ends them when this program dies."""

import _signal  # type: ignore[import-not-found]
import asyncio
import errno
import os
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress

from wirecode.host.base import Process
from wirecode.host.shell import TERMINAL_COLUMNS, TERMINAL_ROWS, no_terminal

GRACE = 2  # seconds between asking a group to end and killing it
PIPE_LIMIT = 1 << 20  # the most that a pipe can hold
READ_SIZE = 1 << 16
# A child would inherit a signal that we ignore, as under nohup, and could not be stopped by it.
ENDINGS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)

# A command waits for a line on its input, which we send once the watcher knows of its group. So
# there is no instant at which our death would go unnoticed. We send "-GROUP" once it is gone.
ENLIST = 'read -r _ || exit; cd "$1" || exit; shift; '
NO_INPUT = "exec </dev/null; "
WATCHER = """
groups=' '
while read -r g; do
  case $g in
    -*) g=${g#-}; case $groups in *" $g "*) groups="${groups%% $g *} ${groups#* $g }";; esac;;
    *) groups="$groups$g ";;
  esac
done
[ "$groups" = ' ' ] && exit
for g in $groups; do kill -TERM -$g; done
sleep 1
for g in $groups; do kill -KILL -$g; done
"""


class OutputPipe:
    """Our end of a command's pipe. Reading only on demand makes a fast writer wait."""

    def __init__(self, ends: tuple[int, int] | None = None) -> None:
        self._fd, self.inlet = ends or os.pipe()
        os.set_blocking(self._fd, False)
        self._loop = asyncio.get_running_loop()
        self._ready = asyncio.Event()
        self._rest: bytes | None = None

    async def read(self) -> bytes:
        while self._rest is None:
            self._ready.clear()
            self._loop.add_reader(self._fd, self._wake)
            await self._ready.wait()
            if self._rest is None and (data := self._take()):
                return data
            if self._rest is None and data == b"":  # closed, though the command may go on
                self._ready.clear()
                await self._ready.wait()
        data = self._rest
        self._rest = b""
        return data

    async def read_all(self) -> bytes:
        chunks = []
        while chunk := await self.read():
            chunks.append(chunk)
        return b"".join(chunks)

    def finish(self) -> None:
        """The command has exited: what the pipe holds now is the end of its output."""
        self._rest = b""
        while data := self._take():
            self._rest += data
            if len(self._rest) >= PIPE_LIMIT:
                break
        self._ready.set()
        if data == b"":
            self.close()
        else:
            # A server that it left running would die of SIGPIPE if we closed, or block if we slept.
            self._loop.add_reader(self._fd, self._discard)

    def close(self) -> None:
        if self._fd >= 0:
            self._loop.remove_reader(self._fd)
            os.close(self._fd)
            self._fd = -1

    def _wake(self) -> None:
        self._loop.remove_reader(self._fd)
        self._ready.set()

    def _take(self) -> bytes | None:
        try:
            return os.read(self._fd, READ_SIZE)
        except BlockingIOError:
            return None

    def _discard(self) -> None:
        if self._take() == b"":
            self.close()


class Terminal(OutputPipe):
    """Our end of a command's terminal."""

    def __init__(self) -> None:
        import termios

        super().__init__(os.openpty())
        termios.tcsetwinsize(self.inlet, (TERMINAL_ROWS, TERMINAL_COLUMNS))
        # Opened by name, it becomes the session's own, so that Ctrl-C and /dev/tty work.
        self.attach = f"exec <>{os.ttyname(self.inlet)}; "

    def send(self, keys: bytes) -> None:
        if self._fd < 0:
            raise no_terminal()
        with suppress(BlockingIOError):
            keys = keys[os.write(self._fd, keys) :]
        if keys:
            raise OSError(errno.EAGAIN, "The command is not reading, so some input was not sent")

    def resize(self, columns: int, rows: int) -> None:
        import termios

        if self._fd >= 0:
            termios.tcsetwinsize(self._fd, (rows, columns))

    def _take(self) -> bytes | None:
        try:
            return super()._take()
        except OSError:  # how Linux says that the other end is closed
            return b""


class Group(Process):
    """A command and its children. It is signalled only while the watcher lists it."""

    def __init__(self, pid: int, outputs: list[OutputPipe], watcher: "Watcher") -> None:
        self.pid = pid
        self._terminal = outputs[0] if isinstance(outputs[0], Terminal) else None
        self.outputs = outputs
        self._watcher = watcher
        self._loop = asyncio.get_running_loop()
        self._exit: asyncio.Future[int] = self._loop.create_future()
        try:
            pidfd = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # macOS, or an old kernel
            threading.Thread(target=self._reap_blocking, daemon=True).start()
        else:
            self._loop.add_reader(pidfd, self._reap, pidfd)

    async def read(self) -> bytes:
        return await self.outputs[0].read()

    def send(self, keys: bytes) -> None:
        if not self._terminal:
            raise no_terminal()
        self._terminal.send(keys)

    def resize(self, columns: int, rows: int) -> None:
        if self._terminal:
            self._terminal.resize(columns, rows)

    async def wait(self) -> int:
        return await asyncio.shield(self._exit)

    async def stop(self) -> None:
        deadline = self._loop.time() + GRACE
        try:
            self._signal(signal.SIGTERM)
            if self._terminal:  # an interactive shell heeds only this, and passes it to its jobs
                self._signal(signal.SIGHUP)
            await asyncio.wait([self._exit], timeout=GRACE)
            while self._signal(0) and _lives(self.pid) and self._loop.time() < deadline:
                await asyncio.sleep(0.01)
        finally:
            self._signal(signal.SIGKILL)
        await asyncio.wait([self._exit], timeout=GRACE)

    def _signal(self, number: int) -> bool:
        """Whether any process was there to take it."""
        if self in self._watcher.groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)
                return True
        return False

    def _reap(self, pidfd: int) -> None:
        self._loop.remove_reader(pidfd)
        os.close(pidfd)
        self._exited(_status(self.pid))

    def _reap_blocking(self) -> None:
        code = _status(self.pid)
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._exited, code)

    def _exited(self, code: int) -> None:
        for output in self.outputs:
            output.finish()
        self._exit.set_result(code)
        self._retire()

    def _retire(self) -> None:
        """Forget the group as soon as it is empty, since its number can then be used again."""
        if self._signal(0):
            self._loop.call_later(1, self._retire)
        else:
            self._watcher.forget(self)


class Watcher:
    """Starts process groups. One small shell outlives us to end those that are left."""

    def __init__(self) -> None:
        self.groups: set[Group] = set()
        self._shell: int | None = None  # its process id
        self._lifeline = -1

    def start(
        self, argv: list[str], env: Mapping[str, str], stdin: int, outputs: list[OutputPipe]
    ) -> Group:
        """`argv` is a shell whose script begins with ENLIST: it waits for a line on `stdin`.

        Send that line once this has returned. A second output takes stderr.
        """
        try:
            self._watch()
            pid = _spawn(argv, env, stdin, stdout=outputs[0].inlet, stderr=outputs[-1].inlet)
        except OSError:
            for output in outputs:
                output.close()
            raise
        finally:
            for output in outputs:
                os.close(output.inlet)
        group = Group(pid, outputs, self)
        self.groups.add(group)
        self._tell(f"{group.pid}\n")
        return group

    def forget(self, group: Group) -> None:
        if group in self.groups:
            self.groups.remove(group)
            self._tell(f"-{group.pid}\n")

    async def close(self) -> None:
        while groups := list(self.groups):
            await asyncio.gather(*(group.stop() for group in groups))
            for group in groups:
                self.forget(group)
                for output in group.outputs:
                    output.close()
        if self._shell:
            os.close(self._lifeline)
            if _runs(self._shell):
                os.kill(self._shell, signal.SIGKILL)
                _status(self._shell)
            self._shell = None

    def _watch(self) -> None:
        """Start the watcher, unless it runs."""
        if self._shell:
            if _runs(self._shell):
                return
            os.close(self._lifeline)  # somebody killed it
            self._shell = None
        outlet, self._lifeline = os.pipe()
        try:
            with open(os.devnull, "wb", buffering=0) as file:
                argv = ["/bin/sh", "-c", WATCHER]
                nowhere = file.fileno()
                self._shell = _spawn(argv, {"PATH": os.defpath}, outlet, nowhere, nowhere)
        finally:
            os.close(outlet)
        self._tell("".join(f"{group.pid}\n" for group in self.groups))

    def _tell(self, lines: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self._lifeline, lines.encode())


def _spawn(argv: list[str], env: Mapping[str, str], stdin: int, stdout: int, stderr: int) -> int:
    """Start the leader of a new session. Reaping it is up to the caller."""
    streams = [(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate((stdin, stdout, stderr))]
    # Python ignores the first two, and a child would inherit that.
    usual = (signal.SIGPIPE, signal.SIGXFSZ, *ENDINGS)
    try:
        try:
            return os.posix_spawn(
                argv[0], argv, env, file_actions=streams, setsid=True, setsigdef=usual
            )
        except NotImplementedError:  # portable builds of Python lack `setsid`; Popen is slower
            return _popen(argv, env, stdin, stdout=stdout, stderr=stderr)
    except ValueError as error:  # a NUL byte
        raise OSError(errno.EINVAL, f"The command cannot be run: {error}") from None


def _popen(argv: list[str], env: Mapping[str, str], stdin: int, stdout: int, stderr: int) -> int:
    import subprocess

    # `signal.getsignal` formats an error about each handler that is a function, which is slow.
    ignored = [number for number in ENDINGS if _signal.getsignal(number) == signal.SIG_IGN]

    def heed() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_DFL)

    process = subprocess.Popen(
        argv,
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        close_fds=False,  # Python opens none that a child inherits
        start_new_session=True,
        preexec_fn=heed if ignored else None,  # it takes a slower fork
    )
    process.returncode = 0  # or Popen would try to reap it too
    return process.pid


def _lives(group: int) -> bool:
    """False if only zombies are left, which a container's first process may never reap."""
    if not os.path.isdir("/proc/self"):
        return True
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getpgid(int(pid)) == group:
                with open(f"/proc/{pid}/stat", "rb") as file:
                    if file.read().rpartition(b") ")[2][:1] != b"Z":
                        return True
    return False


def _runs(child: int) -> bool:
    """One that has ended is reaped."""
    try:
        return os.waitpid(child, os.WNOHANG)[0] == 0
    except ChildProcessError:  # the program that embeds us reaped it
        return False


def _status(pid: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # the program that embeds us reaped it
        return 255
