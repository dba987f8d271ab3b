"""What every host offers. Paths are absolute POSIX strings, and failures are `OSError`s."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from wirecode.host import safe_git


class Stat(Struct, frozen=True):
    kind: Literal["file", "dir", "link", "other"]
    size: int
    mode: int  # permission bits only
    mtime: float


class Completed(Struct, frozen=True):
    code: int
    stdout: bytes
    stderr: bytes


class Process(ABC):
    """A command in its own process group, which does not outlive this program."""

    @abstractmethod
    async def read(self) -> bytes:
        """The next output, stdout and stderr together.

        Empty once the command has exited, even if a child of its still holds the pipe.
        """

    @abstractmethod
    def send(self, keys: bytes) -> None:
        """Type on the command's terminal."""

    def resize(self, columns: int, rows: int) -> None:  # noqa: B027
        """Change the size of the command's terminal, if it has one."""

    @abstractmethod
    async def wait(self) -> int:
        """The exit status; minus the signal's number if a signal ended it."""

    @abstractmethod
    async def stop(self) -> None:
        """End the whole group: terminate, kill after a grace period, reap."""


async def at_once() -> None:
    """For when there is nothing to wait for."""


class Host(ABC):
    home: str
    shell: str  # absolute path of bash, or of sh without it
    system: str  # "Linux" or "Darwin"

    @abstractmethod
    async def realpath(self, path: str) -> str:
        """`path` with every symlink resolved. It need not exist."""

    @abstractmethod
    async def stat(self, path: str, *, follow: bool = True) -> Stat | None:
        """None when nothing is there."""

    @abstractmethod
    async def read(self, path: str, offset: int = 0, size: int = -1) -> bytes:
        """Bytes of a regular file. Refuses folders, pipes and devices without blocking."""

    @abstractmethod
    async def write(self, path: str, data: bytes, *, mode: int | None = None) -> None:
        """Replace a file's content atomically, keeping links and metadata; create its parents."""

    async def remove(self, path: str) -> None:
        """Delete a file, if it is there and can be."""
        await self.run_bare(f"rm -f {safe_git.quote(path)}", b"", None)

    @abstractmethod
    async def listdir(self, path: str) -> dict[str, Stat]:
        """A folder's entries by name; symlinks are not followed."""

    @abstractmethod
    async def which(self, program: str) -> str | None:
        """A program's absolute path. Relative entries of PATH are ignored."""

    def expect_command(self) -> None:  # noqa: B027
        """Begin whatever the first command would have to wait for."""

    @abstractmethod
    async def spawn(self, command: str, cwd: str, *, terminal: bool = False) -> Process:
        """Start a shell command with no stdin, or with a new terminal as its input and output."""

    async def spawn_after(
        self, ready: Callable[[], Awaitable[None]], command: str, cwd: str, *, terminal: bool
    ) -> Process:
        """As `spawn`, once `ready` has returned. Its shell may start up meanwhile."""
        await ready()
        return await self.spawn(command, cwd, terminal=terminal)

    @abstractmethod
    async def run(
        self,
        argv: Sequence[str],
        cwd: str,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Completed:
        """Run a program to its end; `env` is added to the host's.

        On a timeout (`TimeoutError`) or cancel its process group is ended first.
        """

    async def run_bare(self, script: str, stdin: bytes, timeout: float | None) -> Completed:
        """As `run`, for a script of `sh` in the environment that `safe_git` describes."""
        argv = ["/bin/sh", "-c", safe_git.SHELL, "sh", script]
        return await self.run(argv, "/", stdin=stdin, timeout=timeout)

    @abstractmethod
    async def close(self) -> None:
        """End every process that this host started and that still runs."""
