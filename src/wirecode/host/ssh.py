"""A host on the other side of SSH. It needs a POSIX shell and SFTP there, and nothing else."""

import asyncio
import errno
import os
import posixpath
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

import asyncssh

from wirecode.host import files, scripts
from wirecode.host.base import Completed, Host, Process, Stat
from wirecode.host.local import UNATTENDED, login_path
from wirecode.host.paths import expand_home
from wirecode.host.shell import TERMINAL_COLUMNS, TERMINAL_ROWS, shell_argv
from wirecode.host.ssh_login import ADDRESS, login
from wirecode.host.ssh_process import WHICH, RemoteProcess, dropped
from wirecode.host.ssh_terminal import RemoteTerminal

CHANNELS = 8  # with SFTP's, within the ten sessions that sshd allows a connection by default
PROBE = 'printf "%s\\0" "$HOME" "$(uname)" "$PATH" "${SHELL:-/bin/sh}"'
# The login shell may be fish or csh, so it is given nothing to interpret.
SHELL = "exec /bin/sh"


async def connect(target: str, env: Mapping[str, str]) -> tuple[Host, str]:
    """The host and the real folder that `[user@]host[:port]/path` names; `/~` is the home."""
    address, slash, path = target.partition("/")
    address = address.removesuffix(":")
    if not (slash and ADDRESS.fullmatch(address)) or "://" in target:
        raise OSError(f"{target} is not [user@]host[:port]/path, as in box/srv/app or box/~/app")
    host = SshHost(address, env)
    try:
        await host.probe()
        folder = await host.realpath("/" + expand_home(path, host.home).lstrip("/"))
        found = await host.stat(folder)
        if not found or found.kind != "dir":
            raise OSError(f"there is no folder {folder} on {address}")
    except BaseException:
        await host.close()
        raise
    return host, folder


class SshConnection:
    """One connection and the commands on it."""

    def __init__(self, connection: asyncssh.SSHClientConnection) -> None:
        self.connection = connection
        self.commands: list[RemoteProcess] = []
        self.room = CHANNELS
        self.sftp: asyncssh.SFTPClient | None = None

    def has_room(self) -> bool:
        self.commands = [command for command in self.commands if not command.closed]
        return len(self.commands) < self.room


class SshHost(Host):
    """A machine reached over SSH. A connection that is full or has closed gets no new command."""

    def __init__(self, address: str, env: Mapping[str, str]) -> None:
        self._address = address
        self._local_env = env
        self._env = {**UNATTENDED, "SHLVL": "1"}  # or bash reads .bashrc for each command
        self._links: list[SshConnection] = []
        self._opening = asyncio.Lock()
        self._runs = asyncio.Semaphore(CHANNELS)

    async def probe(self) -> None:
        said = os.fsdecode((await self.run(["/bin/sh", "-c", PROBE], "/")).stdout)
        self.home, self.system, path, shell, _ = said.split("\0")
        # sshd's PATH is bare, so here the profile's order is the user's own.
        self._env["PATH"] = ":".join(dict.fromkeys(await login_path(self, shell) + path.split(":")))
        self.shell = await self.which("bash") or "/bin/sh"

    async def realpath(self, path: str) -> str:
        async with self._sftp(path) as sftp:
            with suppress(asyncssh.SFTPError):
                return os.fsdecode(await sftp.realpath(os.fsencode(path)))
            # The server gives up where a folder is missing, so walk the names one by one.
            real = "/"
            names = path.split("/")
            links = 0
            while names:
                step = posixpath.normpath(posixpath.join(real, names.pop(0)))
                try:
                    target = os.fsdecode(await sftp.readlink(os.fsencode(step)))
                except asyncssh.SFTPError as error:
                    if _lost(error):
                        raise
                    real = step
                    continue
                if (links := links + 1) > files.MAX_LINKS:
                    raise files.failure(errno.ELOOP, path)
                real = "/" if target.startswith("/") else real
                names[:0] = target.split("/")
            return real

    async def stat(self, path: str, *, follow: bool = True) -> Stat | None:
        with suppress(FileNotFoundError):
            async with self._sftp(path) as sftp:
                return _describe(await sftp.stat(os.fsencode(path), follow_symlinks=follow))
        return None

    async def read(self, path: str, offset: int = 0, size: int = -1) -> bytes:
        await scripts.regular(self, path)
        async with self._sftp(path) as sftp, sftp.open(os.fsencode(path), "rb") as file:
            left = max(0, ((await file.stat()).size or 0) - offset)
            data: bytes = await file.read(left if size < 0 else min(size, left), offset)
            return data

    async def write(self, path: str, data: bytes, *, mode: int | None = None) -> None:
        await scripts.write(self, await self.realpath(path), data, mode=mode)

    async def listdir(self, path: str) -> dict[str, Stat]:
        async with self._sftp(path) as sftp:
            entries = await sftp.readdir(os.fsencode(path))
        found = {os.fsdecode(entry.filename): _describe(entry.attrs) for entry in entries}
        return {name: found[name] for name in found if name not in (".", "..")}

    async def which(self, program: str) -> str | None:
        done = await self.run(["/bin/sh", "-c", WHICH + 'which "$1"', "sh", program], "/")
        return os.fsdecode(done.stdout) or None

    async def spawn(self, command: str, cwd: str, *, terminal: bool = False) -> Process:
        argv = shell_argv(self.shell, command)
        if terminal:
            session = RemoteTerminal()
            await self._open(session, await session.stage(self, argv, cwd, env=self._env))
            await session.guard(self)
            return session
        process = await self._open(RemoteProcess(streamed=True), SHELL)
        await process.start(argv, cwd, self._env, stdin=b"")
        return process

    async def run(
        self,
        argv: Sequence[str],
        cwd: str,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Completed:
        async with self._runs, asyncio.timeout(timeout):
            process = await self._open(RemoteProcess(streamed=False), SHELL)
            await process.start(argv, cwd, {**self._env, **(env or {})}, stdin=stdin)
            try:
                code = await process.wait()
            except BaseException:
                await process.stop()
                raise
        return Completed(code, bytes(process.out.data), bytes(process.err.data))

    async def close(self) -> None:
        async with self._opening:
            links = self._links
            self._links = []
        await asyncio.gather(*(command.stop() for link in links for command in link.commands))
        for link in links:
            link.connection.close()
            await link.connection.wait_closed()

    async def _link(self, *, for_command: bool) -> SshConnection:
        """A live connection; long commands that fill one get another rather than starve us."""
        self._links = [link for link in self._links if not link.connection.is_closed()]
        for link in self._links:
            if link.has_room() or not for_command:
                return link
        self._links.append(SshConnection(await login(self._address, self._local_env)))
        return self._links[-1]

    async def _open(self, process: RemoteProcess, command: str) -> RemoteProcess:
        # A channel that is abandoned half open would take up one of the server's sessions for good.
        opening = asyncio.create_task(self._open_channel(process, command))
        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            opening.add_done_callback(_hang_up)
            raise

    async def _open_channel(self, process: RemoteProcess, command: str) -> RemoteProcess:
        async with self._opening:
            while True:
                link = await self._link(for_command=True)
                try:
                    await link.connection.create_session(
                        lambda: process,
                        command,
                        encoding=None,
                        request_pty="force" if isinstance(process, RemoteTerminal) else False,
                        term_type="dumb",
                        term_size=(TERMINAL_COLUMNS, TERMINAL_ROWS),
                    )
                except asyncssh.Error as error:
                    if link.connection.is_closed():
                        raise dropped() from None
                    if not link.commands and not link.sftp:
                        raise OSError(f"{self._address} runs no commands: {error}") from None
                    link.room = len(link.commands)  # a lower MaxSessions than usual
                else:
                    link.commands.append(process)
                    return process

    @asynccontextmanager
    async def _sftp(self, path: str) -> AsyncIterator[asyncssh.SFTPClient]:
        link = None
        try:
            async with self._opening:
                link = await self._link(for_command=False)
                if not link.sftp:
                    link.sftp = await link.connection.start_sftp_client()
            yield link.sftp
        except asyncssh.Error as error:
            if link and (_lost(error) or link.connection.is_closed()):
                link.sftp = None
                raise dropped() from None
            if isinstance(error, asyncssh.SFTPNoSuchFile):
                raise files.failure(errno.ENOENT, path) from None
            if isinstance(error, asyncssh.SFTPPermissionDenied):
                raise files.failure(errno.EACCES, path) from None
            raise OSError(errno.EIO, f"SFTP failed: {error}", path) from None


def _hang_up(opening: asyncio.Task[RemoteProcess]) -> None:
    if not opening.cancelled() and not opening.exception():
        opening.result().hang_up()


def _lost(error: asyncssh.Error) -> bool:
    return isinstance(error, asyncssh.SFTPConnectionLost | asyncssh.SFTPNoConnection)


def _describe(attributes: asyncssh.SFTPAttrs) -> Stat:
    return files.describe(attributes.permissions or 0, attributes.size or 0, attributes.mtime or 0)
