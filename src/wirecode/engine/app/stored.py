"""Work on a stored session that needs no running one."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.logic import Features
from wirecode.core.state import Setup
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.engine.undo import stores
from wirecode.journal import catalog
from wirecode.journal.reader import Log
from wirecode.journal.writer import lock


class Stored(Struct, frozen=True, kw_only=True):
    """A session's folder, seen from one client's environment and folder."""

    folder: str
    home: str
    env: Mapping[str, str]
    cwd: str
    features: Features

    @property
    def id(self) -> str:
        return os.path.basename(self.folder)

    @asynccontextmanager
    async def workspace(self, setup: Setup) -> AsyncIterator[Workspace]:
        local_cwd = self.cwd if setup.ssh else setup.cwd or self.cwd
        workspace = await open_workspace(self.home, self.env, local_cwd, setup.ssh)
        try:
            yield workspace
        finally:
            await workspace.close()

    async def diff(self, turns: int, turn: int | None, now: Callable[[], int]) -> str:
        from wirecode.engine.undo.stretches import Reading
        from wirecode.journal.live import is_open

        state = replay(Log(self.folder), self.features)
        latest = undo.latest_turns(state, self.features, turns)
        if turn is not None:
            latest = undo.turns_by_prompt(state, self.features).get(turn, set())
        if not undo.spans_of(state, latest):
            return ""
        async with self.workspace(state.setup) as workspace:
            store = await stores.open_store(workspace, self.id, state.setup.cwds)
            lost = state.past.open_span is not None and not is_open(self.folder)
            reading = Reading(store=store, state=state, folder=self.folder, now=now, lost=lost)
            return await reading.patch(latest)

    async def delete(self) -> str:
        """Of a session that nobody has open. Returns a warning if its checkpoints stay."""
        import shutil  # slow to load, and no run needs it

        held = lock(self.folder)
        warning = ""
        try:
            try:
                await self._forget_checkpoints()
            except (WirecodeError, OSError) as error:
                warning = f"Its checkpoints stay until newer ones need the room: {error}"
            os.unlink(Log(self.folder).path)  # first, so that a crash leaves no half of a session
            shutil.rmtree(self.folder)
        finally:
            os.close(held)
        return warning

    async def _forget_checkpoints(self) -> None:
        state = replay(Log(self.folder))
        if any(span.before for span in state.past.spans) or stores.has_snapshots(
            self.home, self.id
        ):
            async with self.workspace(state.setup) as workspace:
                await (await stores.open_store(workspace, self.id, state.setup.cwds)).forget()


async def discard(ended: Stored) -> None:
    """Delete an ephemeral session, and any others that a crash left. Open ones hold their lock."""
    import shutil

    for folder in catalog.ephemeral(ended.home):
        with suppress(WirecodeError, OSError):
            await replace(ended, folder=folder).delete()
    shutil.rmtree(ended.folder, ignore_errors=True)  # one that failed to open has no log
