"""An app that outlives its clients."""

import asyncio
import errno
import fcntl
import gc
import os
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.views import Options, SessionInfo
from wirecode.engine.api.served import served
from wirecode.engine.app.app import App, Hold
from wirecode.engine.services.clock import Clock
from wirecode.engine.session.session import Session
from wirecode.features import table
from wirecode.journal import catalog
from wirecode.journal.files import make_folder
from wirecode.journal.reader import Log
from wirecode.rpc import unix
from wirecode.rpc.dispatcher import Dispatcher
from wirecode.rpc.frames import LONGEST_REQUEST, Hosted, ServerStatus
from wirecode.rpc.unattended import AppUnattended

REMEMBERED_MS = 7 * 24 * 3600 * 1000
FAREWELL_S = 1  # for clients to hear how their turns ended


class _OutOfDescriptors:
    """Says it once a minute, where asyncio prints a traceback for each try at each connection."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if not (isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)):
            loop.default_exception_handler(context)
        elif loop.time() >= self._quiet_until:
            self._quiet_until = loop.time() + 60
            message = f"warning: {error.strerror}, so new clients wait. See `ulimit -n`."
            loop.default_exception_handler({"message": message})


class Server(App):
    """Keeps a session open while it is held or at work. All that it remembers is in the logs."""

    hosted = True

    def __init__(self, home: str, clock: Clock | None = None) -> None:
        super().__init__(home, table.features(), clock, make_unattended=AppUnattended)
        self.stopping = asyncio.Event()
        self._watchers: dict[Session, asyncio.Task[None]] = {}
        self._clients: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        folder = unix.folder_of(self.home)
        make_folder(folder)
        os.chmod(folder, 0o700)
        with open(f"{folder}/lock", "a") as lock, socket.socket(socket.AF_UNIX) as door:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise WirecodeError("SERVING", f"A server runs for {self.home} already.") from None
            with unix.address(self.home) as path:
                with suppress(FileNotFoundError):
                    os.unlink(path)  # a killed server's
                door.bind(path)
                os.chmod(path, 0o600)
            asyncio.get_running_loop().set_exception_handler(_OutOfDescriptors())
            listener = await asyncio.start_unix_server(
                self._welcome, sock=door, limit=LONGEST_REQUEST, backlog=1024
            )
            try:
                yield
            finally:
                listener.close()
                with suppress(FileNotFoundError):
                    os.unlink(f"{folder}/socket")
                await self.close()
                if self._clients:
                    await asyncio.wait(self._clients, timeout=FAREWELL_S)

    def _welcome(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(Dispatcher(self, unix.SocketTransport(reader, writer)).serve())
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)

    async def open(self, folder: str, env: Mapping[str, str], cwd: str, options: Options) -> Hold:
        hold = await super().open(folder, env, cwd, options)
        if hold.session not in self._watchers:
            self._watchers[hold.session] = asyncio.create_task(self._watch(hold.session))
        return hold

    def in_use(self, session: Session) -> bool:
        return super().in_use(session) or session.lifecycle.working

    async def _watch(self, session: Session) -> None:
        """Free a session's lock and memory when the work that outlived its clients is done."""
        lifecycle = session.lifecycle
        while not lifecycle.closed:
            await session.changes.until(lambda: lifecycle.closed or not self.in_use(session))
            await self.close_unused(session.id)
        del self._watchers[session]
        if not self._watchers:  # a session is full of cycles, and an idle process collects none
            asyncio.get_running_loop().call_soon(gc.collect)

    async def _remembered(self) -> list[SessionInfo]:
        """The sessions that were hosted lately and are not open, the latest first."""
        since = self.clock.now() - REMEMBERED_MS
        recent = catalog.sessions(self.home, None, self.logic, since)
        found = await asyncio.to_thread(lambda: [info for info in recent if info.hosted])
        return [info for info in found if info.id not in self.sessions]

    async def restore(self, env: Mapping[str, str]) -> AsyncIterator[str]:
        """Go on, in `env`, with the work that an earlier server lost. Says how each went."""
        for info in await self._remembered():
            if info.pending and info.id not in self.sessions:
                try:
                    await self._resume(info, env)
                    yield f"Session {info.id} goes on."
                except (WirecodeError, OSError) as error:
                    yield f"Session {info.id} waits for `wirecode attach {info.id}`: {error}"

    def begin_unattended(self, env: Mapping[str, str]) -> None:
        """Let features do what they do with no client. It comes after `restore`."""
        for feature in self.features:
            if feature.serve:
                feature.serve(self.unattended(), env)

    async def _resume(self, info: SessionInfo, env: Mapping[str, str]) -> None:
        hosting = (await asyncio.to_thread(replay, Log(info.session_dir))).ledger.hosting
        if hosting is None or hosting.needs_client:
            raise WirecodeError("NEEDS_CLIENT", "it needs what only a client can bring.")
        if missing := [name for name in hosting.keys if name not in env]:
            lacking = f"it had {', '.join(missing)}, and this server does not."
            raise WirecodeError("NEEDS_CLIENT", lacking)
        if not os.path.isdir(hosting.cwd):
            raise WirecodeError("NEEDS_CLIENT", f"{hosting.cwd} is gone.")
        options = Options(
            cwd=hosting.cwd,
            skills_dirs=hosting.skills_dirs,
            plugin_dirs=hosting.plugin_dirs,
            keep_mode=True,
        )
        hold = await self.open(info.session_dir, env, hosting.cwd, options)
        try:
            await hold.session.lifecycle.recover(attendance=None)
        finally:
            await self.release(hold)

    @served
    async def server_status(self) -> ServerStatus:
        closed = [
            Hosted(
                id=info.id,
                state="interrupted" if info.pending else "closed",
                clients=0,
                cwd=info.work_dir,
                title=info.title,
            )
            for info in await self._remembered()
        ]
        latest_first = sorted(self.sessions.values(), key=lambda each: -each.log.main.time)
        return ServerStatus(os.getpid(), [*map(_describe, latest_first), *closed])

    @served
    async def stop_server(self) -> None:
        self.stopping.set()


def _describe(session: Session) -> Hosted:
    state = session.log.main
    hosted = Hosted(
        id=session.id,
        state="idle",
        clients=len(session.audience),
        cwd=state.setup.ssh or state.setup.cwd,
        title=state.ledger.title,
    )
    if session.lifecycle.working:
        hosted.state = "asking" if session.agents.asks() else "running"
    return hosted
