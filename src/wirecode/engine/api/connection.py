"""One client's connection: its folder and environment, and the sessions that it holds."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.engine.api.essentials import conversation_of, events_of, reports_of
from wirecode.engine.api.served import Handlers, handlers_of, served
from wirecode.engine.app.app import App, Hold
from wirecode.engine.feature import AppPorts, Handler
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.engine.session.session import Session
from wirecode.journal import catalog

if TYPE_CHECKING:
    from wirecode.engine.api.app import AppApi


class _Held(Struct):
    """A session that this client has opened, perhaps more than once."""

    make_handlers: Callable[[], Handlers]
    handlers: Handlers | None = None
    reloads: int = 0  # of the session, when `handlers` were made
    holds: dict[int, tuple[Hold, r.Attendance]] = {}


class Connection:
    """A client can call only into sessions that it holds, and lets go of all when it closes."""

    def __init__(self, app: App, cwd: str, env: Mapping[str, str]) -> None:
        self._app = app
        self._cwd = os.path.realpath(cwd)
        self._env = env
        self._held: dict[str, _Held] = {}
        self._closing = AsyncExitStack()
        ports = AppPorts(
            home=app.home,
            cwd=self._cwd,
            env=env,
            unattended=app.unattended,
            workspace=self._workspace,
            on_close=self._closing.callback,
        )
        self._handlers = Handlers(
            partial(handlers_of, self, app),
            self._trust_handlers,
            lambda: handlers_of(self._app_api()),
            self._other_app_handlers,
            *(partial(feature.app_methods, ports) for feature in app.features),
        )

    def handler(self, session: str, method: str) -> Handler | None:
        """Of a session's method or, without a session, of the app's."""
        if not session:
            return self._handlers.get(method)
        held = self._holding(session)
        reloads = self._app.sessions[session].reloads
        if held.handlers is None or held.reloads != reloads:
            held.handlers = held.make_handlers()
            held.reloads = reloads
        return held.handlers.get(method)

    @served
    async def open_session(self, id: str | None, options: views.Options) -> views.Opened:
        cwd = os.path.realpath(os.path.join(self._cwd, options.cwd))
        if not os.path.isdir(cwd):
            raise WirecodeError("INVALID", f"{cwd} is not a folder.")
        if options.ephemeral and id is not None:
            problem = "--ephemeral is for a new session, and this one is stored already."
            raise WirecodeError("INVALID", problem)
        if options.worktree:
            return await self._open_in_worktree(id, options, cwd)
        if id is None:
            prefix = catalog.EPHEMERAL if options.ephemeral else ""
            folder = catalog.new_folder(self._app.home, cwd, prefix + os.urandom(6).hex())
        else:
            folder = catalog.find(self._app.home, cwd, id, self._app.logic)
        hold = await self._app.open(folder, self._env, cwd, options)
        session = hold.session
        if session.id not in self._held:
            self._held[session.id] = _Held(partial(self._session_handlers, session, cwd))
        self._held[session.id].holds[hold.number] = (hold, options.attendance)
        return views.Opened(session.id, session.log.seq, hold.notices, hold=hold.number)

    async def _open_in_worktree(
        self, id: str | None, options: views.Options, cwd: str
    ) -> views.Opened:
        from wirecode.engine.app.apart import in_worktree

        moving = in_worktree(options, id=id, home=self._app.home, env=self._env, cwd=cwd)
        async with moving as (there, notices):
            opened = await self.open_session(id, there)
        opened.notices = notices + opened.notices
        return opened

    @served
    async def close_session(self, id: str, hold: int | None) -> int:
        holds = self._holding(id).holds
        released, _ = holds.pop(hold if hold in holds else max(holds))
        if not holds:
            del self._held[id]
        await self._app.release(released)
        return released.session.log.seq

    async def close(self) -> None:
        await self._closing.aclose()
        holds = [hold for held in self._held.values() for hold, _ in held.holds.values()]
        await asyncio.gather(*map(self._app.release, holds))

    def _trust_handlers(self) -> dict[str, Handler]:
        from wirecode.engine.api.trust import TrustApi

        return handlers_of(TrustApi(self._workspace))

    def _app_api(self) -> "AppApi":
        from wirecode.engine.api.app import AppApi

        return AppApi(self._app, self._cwd, self._env, self._workspace)

    def _other_app_handlers(self) -> dict[str, Handler]:
        from wirecode.engine.api.table import app_handlers

        return app_handlers(self._app, self._cwd, self._env, self._workspace, self._closing)

    def _session_handlers(self, session: Session, cwd: str) -> Handlers:
        attendance = partial(self._attendance, session.id)

        def essentials() -> dict[str, Handler]:
            return handlers_of(conversation_of(session, attendance), events_of(session))

        def others() -> dict[str, Handler]:
            from wirecode.engine.api.table import session_handlers

            return session_handlers(session, attendance, app=self._app_api(), cwd=cwd)

        return Handlers(essentials, lambda: handlers_of(reports_of(session)), others)

    def _holding(self, id: str) -> _Held:
        if id not in self._held or id not in self._app.sessions:
            raise WirecodeError("CLOSED", f"Session {id} is not open.")
        return self._held[id]

    def _attendance(self, id: str) -> r.Attendance:
        holds = self._held[id].holds.values() if id in self._held else ()
        return tuple(sorted({each for _, attendance in holds for each in attendance}))

    @asynccontextmanager
    async def _workspace(self, ssh: str = "", cwd: str = "") -> AsyncIterator[Workspace]:
        folder = os.path.realpath(os.path.join(self._cwd, cwd))
        workspace = await open_workspace(self._app.home, self._env, folder, ssh)
        try:
            yield workspace
        finally:
            await workspace.close()
