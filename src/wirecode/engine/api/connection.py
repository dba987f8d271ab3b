"""One client's connection: its folder and environment, and the sessions that it holds."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.engine.api.app import AppApi
from wirecode.engine.api.checkouts import CloneApi
from wirecode.engine.api.doctor import DoctorApi
from wirecode.engine.api.exports import StoredExportApi
from wirecode.engine.api.logins import LoginsApi
from wirecode.engine.api.served import handlers_of, served
from wirecode.engine.api.stored import StoredApi
from wirecode.engine.api.table import session_handlers
from wirecode.engine.api.trust import TrustApi
from wirecode.engine.app.app import App, Hold
from wirecode.engine.feature import AppPorts, Handler
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.journal import catalog


class _Held(Struct):
    """A session that this client has opened, perhaps more than once."""

    handlers: dict[str, Handler]
    holds: dict[int, tuple[Hold, r.Attendance]] = {}


class Connection:
    """A client can call only into sessions that it holds, and lets go of all when it closes."""

    def __init__(self, app: App, cwd: str, env: Mapping[str, str]) -> None:
        self._app = app
        self._cwd = os.path.realpath(cwd)
        self._env = env
        self._held: dict[str, _Held] = {}
        self._on_close: list[Callable[[], object]] = []
        self._app_api = AppApi(app, self._cwd, env, self._workspace)
        self._doctor = DoctorApi(app, self._cwd, env)
        self._logins = LoginsApi(app.home, env)
        self._handlers = handlers_of(self, self._app_api, app, self._logins)
        self._handlers |= handlers_of(StoredExportApi(self._find, app.logic))
        self._handlers |= handlers_of(
            StoredApi(home=app.home, cwd=self._cwd, find_folder=self._find, features=app.logic),
            self._doctor,
            CloneApi(self._workspace),
            TrustApi(self._workspace),
        )
        self._asked_features = False

    def handler(self, session: str, method: str) -> Handler | None:
        """Of a session's method or, without a session, of the app's."""
        if session:
            return self._holding(session).handlers.get(method)
        if method not in self._handlers and not self._asked_features:
            self._asked_features = True
            ports = AppPorts(
                home=self._app.home,
                env=self._env,
                workspace=self._workspace,
                on_close=self._on_close.append,
            )
            for feature in self._app.features:
                self._handlers = {**feature.app_methods(ports), **self._handlers}
        return self._handlers.get(method)

    @served
    async def open_session(self, id: str | None, options: views.Options) -> views.Opened:
        cwd = os.path.realpath(os.path.join(self._cwd, options.cwd))
        if not os.path.isdir(cwd):
            raise WirecodeError("INVALID", f"{cwd} is not a folder.")
        if options.ephemeral and id is not None:
            problem = "--ephemeral is for a new session, and this one is stored already."
            raise WirecodeError("INVALID", problem)
        if id is None:
            prefix = catalog.EPHEMERAL if options.ephemeral else ""
            folder = catalog.new_folder(self._app.home, cwd, prefix + os.urandom(6).hex())
        else:
            folder = catalog.find(self._app.home, cwd, id, self._app.logic)
        hold = await self._app.open(folder, self._env, cwd, options)
        session = hold.session
        if session.id not in self._held:
            handlers = session_handlers(
                session, lambda: self._attendance(session.id), app=self._app_api, cwd=cwd
            )
            self._held[session.id] = _Held(handlers)
        self._held[session.id].holds[hold.number] = (hold, options.attendance)
        return views.Opened(session.id, session.log.seq, hold.notices, hold=hold.number)

    @served
    async def close_session(self, id: str, hold: int | None) -> int:
        holds = self._holding(id).holds
        released, _ = holds.pop(hold if hold in holds else max(holds))
        if not holds:
            del self._held[id]
        await self._app.release(released)
        return released.session.log.seq

    async def close(self) -> None:
        for callback in self._on_close:
            callback()
        await self._logins.login_cancel()
        await self._doctor.close()
        holds = [hold for held in self._held.values() for hold, _ in held.holds.values()]
        await asyncio.gather(*map(self._app.release, holds))

    def _find(self, id: str) -> str:
        return catalog.find(self._app.home, self._cwd, id, self._app.logic)

    def _holding(self, id: str) -> _Held:
        if id not in self._held or id not in self._app.sessions:
            raise WirecodeError("CLOSED", f"Session {id} is not open.")
        return self._held[id]

    def _attendance(self, id: str) -> r.Attendance:
        holds = self._held[id].holds.values() if id in self._held else ()
        return tuple(sorted({each for _, attendance in holds for each in attendance}))

    @asynccontextmanager
    async def _workspace(self, ssh: str = "") -> AsyncIterator[Workspace]:
        workspace = await open_workspace(self._app.home, self._env, self._cwd, ssh)
        try:
            yield workspace
        finally:
            await workspace.close()
