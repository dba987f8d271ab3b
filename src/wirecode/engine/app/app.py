"""The app scope: one home folder, its features, and the sessions that are open in this process."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import asdict

from wirecode.core.errors import WirecodeError
from wirecode.core.logic import Features
from wirecode.core.views import Options
from wirecode.engine.app.opening import Opener
from wirecode.engine.feature import Feature
from wirecode.engine.services.clock import Clock
from wirecode.engine.session.session import Session
from wirecode.journal import catalog

if TYPE_CHECKING:
    from wirecode.engine.unattended import Unattended

PER_CLIENT = ("approvals", "questions", "keep_mode", "needs_model")


class Hold(Struct, frozen=True):
    """One client's claim on an open session."""

    session: Session
    number: int
    notices: list[str]  # from opening it


class App:
    """A session is open while somebody holds it. Opening and closing one never overlap."""

    hosted = False  # whether sessions go on here without their clients

    def __init__(
        self,
        home: str,
        features: Sequence[Feature],
        clock: Clock | None = None,
        make_unattended: "Callable[[App], Unattended] | None" = None,
    ) -> None:
        """Unattended work is a client of the contract, so whoever serves that brings it."""
        self.home = home
        self.features = features
        self.logic = Features(feature.logic for feature in features)
        self.clock = clock or Clock()
        self.sessions: dict[str, Session] = {}  # by id
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._closing = False
        self._make_unattended = make_unattended
        self._unattended: Unattended | None = None

    def unattended(self) -> "Unattended":
        assert self._make_unattended
        self._unattended = self._unattended or self._make_unattended(self)
        return self._unattended

    def opener(self, env: Mapping[str, str], cwd: str, options: Options) -> Opener:
        return Opener(
            home=self.home,
            env=env,
            cwd=cwd,
            options=options,
            features=self.features,
            logic=self.logic,
            clock=self.clock,
            hosted=self.hosted,
            unattended=self.unattended,
        )

    async def open(self, folder: str, env: Mapping[str, str], cwd: str, options: Options) -> Hold:
        """Hold a session until `release`. One that is open already is shared as it is."""
        id = folder.rpartition("/")[2]
        notices: list[str] = []
        async with self._lock(id):
            if self._closing:
                raise WirecodeError("CLOSED", "The engine is stopping.")
            if session := self.sessions.get(id):
                _refuse_changes(session, options)
            else:
                opener = self.opener(env, cwd, options)
                try:
                    session = self.sessions[id] = await opener.open(folder)
                except WirecodeError:
                    if options.ephemeral:
                        await self._discard(folder, env, cwd)
                    raise
                notices = opener.notices
                opening = catalog.Opening(
                    folder=folder, pid=os.getpid(), hosted=self.hosted, seq=session.log.seq
                )
                catalog.mark_open(self.home, opening)
            return Hold(session, session.audience.join(options.attendance), notices)

    async def release(self, hold: Hold) -> None:
        await asyncio.shield(self._release(hold))

    def in_use(self, session: Session) -> bool:
        return len(session.audience) > 0

    async def close_unused(self, id: str) -> None:
        async with self._lock(id):
            if id in self.sessions and (self._closing or not self.in_use(self.sessions[id])):
                catalog.mark_closed(self.home, id)
                session = self.sessions.pop(id)
                await session.lifecycle.close()
                if session.around.options.ephemeral:
                    workspace = session.around.workspace
                    await self._discard(session.log.folder, workspace.env, workspace.local_cwd)

    async def close(self) -> None:
        self._closing = True
        await asyncio.gather(*map(self.close_unused, {*self.sessions, *self._locks}))
        if self._unattended:
            await self._unattended.close()

    async def _release(self, hold: Hold) -> None:
        session = hold.session
        session.audience.leave(hold.number)
        await self.close_unused(session.id)
        if not session.lifecycle.closed:
            await session.agents.judge_again()  # it may have been the only one to answer
            session.changes.announce()

    async def _discard(self, folder: str, env: Mapping[str, str], cwd: str) -> None:
        from wirecode.engine.app.stored import Stored, discard

        await discard(Stored(folder=folder, home=self.home, env=env, cwd=cwd, features=self.logic))

    def _lock(self, id: str) -> asyncio.Lock:
        return self._locks.setdefault(id, asyncio.Lock())


def _refuse_changes(session: Session, options: Options) -> None:
    """Passing over a sandbox or a budget in silence would leave its user without it."""
    given = asdict(session.around.options)
    for name, value in asdict(options).items():
        if value and name not in PER_CLIENT and value != given.get(name):
            problem = f'Session {session.id} is open already, so "{name}" cannot be changed now.'
            raise WirecodeError("INVALID", f"{problem} Join it without that option.")
