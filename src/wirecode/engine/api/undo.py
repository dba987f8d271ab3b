"""A client's way back and forth through a session."""

import asyncio

from wirecode.core.state import Past
from wirecode.core.views import Replaced, RewindPoint, Rewound
from wirecode.engine.api.served import served
from wirecode.engine.session.lifecycle import SessionLifecycle
from wirecode.engine.undo.rewinds import Rewinds

WENT_BACK = "the user went back"


class UndoApi:
    """No input is accepted during a rewind, and nothing runs while files are restored."""

    def __init__(
        self, *, rewinds: Rewinds, past: Past, lifecycle: SessionLifecycle, order: asyncio.Lock
    ) -> None:
        self._rewinds = rewinds
        self._past = past
        self._lifecycle = lifecycle
        self._order = order

    @served
    async def rewind_points(self) -> list[RewindPoint]:
        return self._rewinds.points()

    @served
    async def diff(self, turns: int) -> str:
        return await self._rewinds.diff(turns)

    @served
    async def rewind(
        self,
        turns: int,
        *,
        files: bool,
        conversation: bool,
        dry_run: bool,
        paths: list[str] | None = None,
    ) -> Rewound:
        async with self._order:
            await self._rewinds.finish()
            if not dry_run and 0 < turns <= len(self._rewinds.points()):  # a mistake stops nothing
                await self._lifecycle.stop_everything(WENT_BACK)
            return await self._rewinds.rewind(
                turns, files=files, conversation=conversation, dry_run=dry_run, paths=paths
            )

    @served
    async def replaced(self) -> list[Replaced]:
        return await self._rewinds.replaced()

    @served
    async def bring_back(self, number: int, *, paths: list[str] | None, dry_run: bool) -> Rewound:
        async with self._order:
            await self._rewinds.finish()
            if not dry_run and 0 < number <= len(self._past.restores):
                await self._lifecycle.stop_everything(WENT_BACK)
            return await self._rewinds.bring_back(number, paths=paths, dry_run=dry_run)

    @served
    async def redo(self, *, dry_run: bool) -> Rewound:
        async with self._order:
            await self._rewinds.finish()
            if not dry_run and self._past.undone:
                await self._lifecycle.stop_everything(WENT_BACK)
            return await self._rewinds.redo(dry_run=dry_run)

    @served
    async def finish_rewind(self) -> None:
        async with self._order:
            await self._rewinds.finish()
