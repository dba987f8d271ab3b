"""Going back and forth: the conversation, the files, or both."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from wirecode.core import records as r
from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.views import RewindPoint, Rewound
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo import stores

if TYPE_CHECKING:
    from wirecode.checkpoints.store import RestorePlan, Store

BACKGROUND = "Whatever changed while a command ran in the background counts as its turn's."


class Rewinds:
    """Files are restored only after the plan for it is on disk, so a crash can finish the job.

    The caller has stopped all work before any rewind but a preview.
    """

    def __init__(
        self,
        session_id: str,
        *,
        workspace: Workspace,
        log: SessionLog,
        drivers: Drivers,
        clock: Clock,
        store_lock: asyncio.Lock,
        notice: Callable[[str], None],
    ) -> None:
        self._id = session_id
        self._workspace = workspace
        self._log = log
        self._state = log.main
        self._drivers = drivers
        self._clock = clock
        self._store_lock = store_lock
        self._notice = notice

    def points(self) -> list[RewindPoint]:
        return undo.points(self._state, self._log.features)

    async def diff(self, turns: int) -> str:
        if not (spans := undo.latest_spans(self._state, self._log.features, turns)):
            return ""
        async with self._store_lock:
            return await stores.diff(await self._store(), self._state, spans, self._clock.now())

    async def rewind(
        self, count: int, *, files: bool, conversation: bool, dry_run: bool
    ) -> Rewound:
        if not (files or conversation):
            raise WirecodeError("INVALID", "A rewind needs the files, the conversation or both.")
        restored = undo.restored_turns(self._state)
        left = [point for point in self.points() if conversation or point.turn not in restored]
        if not 0 < count <= len(left):
            message = f"Cannot undo {count} turns: the conversation has {len(left)}."
            raise WirecodeError("NOTHING_TO_UNDO", message if left else "There is nothing to undo.")
        point = left[count - 1]
        turns = undo.turns_since(self._state, point.seq)
        result = Rewound(turns, point.prompt)
        plan = await self._plan_undo(result) if files else None
        record = r.Rewind(point.seq if conversation else None, turns=turns)
        return await self._carry_out(record, plan, result, dry_run)

    async def redo(self, *, dry_run: bool) -> Rewound:
        if not self._state.past.undone:
            raise WirecodeError("NOTHING_TO_REDO", "There is no rewind to take back.")
        undone = self._state.past.undone[-1]
        rewind = undone.rewind
        result = Rewound(rewind.turns)
        plan = None
        if begin := undone.files:
            store = await self._store()
            plan = await _unless_gone(store.preview(begin.target, begin.source), result)
        record = r.Rewind(None if rewind.to is None else rewind.seq, redo=True, turns=rewind.turns)
        return await self._carry_out(record, plan, result, dry_run)

    async def finish(self) -> None:
        """Complete the rewind that a crash cut short, if there is one."""
        async with self._store_lock:
            try:
                if begin := self._state.past.rewinding:
                    await self._restore(begin)
            except WirecodeError as error:
                self._notice(str(error))

    async def _store(self) -> Store:
        """Where the latest checkpoints are, even if the session has left that folder since."""
        return await stores.open_store(self._workspace, self._id, self._state.setup.cwds)

    async def _plan_undo(self, result: Rewound) -> RestorePlan | None:
        if not self._workspace.config.checkpoints.enabled:
            _note(result, "Checkpoints are turned off, so files may stay as they are.")
        if not (spans := undo.spans_of(self._state, result.turns)):
            return None
        store = await self._store()
        pairs = []
        async with self._store_lock:
            # Only a preview meets an open span. It logs nothing, so that the work can go on.
            lost = self._drivers.main.pending
            for span in spans:
                ends = await stores.ends_of(store, self._state, span, self._clock.now(), lost)
                _note(result, span.note)
                _note(result, ends.note)
                pairs.append((ends.before, ends.after))
        plan = await _unless_gone(store.plan(pairs), result)
        work = self._state.ledger.work.values()
        if (
            plan
            and plan.restore
            and any(w.kind == "process" and w.cause in result.turns for w in work)
        ):
            _note(result, BACKGROUND)
        return plan

    async def _carry_out(
        self, record: r.Rewind, plan: RestorePlan | None, result: Rewound, dry_run: bool
    ) -> Rewound:
        if plan:
            result.restored = plan.restore
            result.skipped = plan.skipped
            result.diff = plan.diff
        if dry_run:
            return result
        if plan and plan.source:
            begin = r.RewindBegin(
                plan.source, plan.target, to=record.to, redo=record.redo, turns=record.turns
            )
            await self._drivers.main.log(begin)
            restoring = asyncio.ensure_future(self._restore(begin))
            try:
                done = await asyncio.shield(restoring)
            finally:
                await asyncio.wait([restoring])  # no turn may begin on files half restored
            result.restored = done.restore
            result.skipped = tuple(sorted({*plan.skipped, *done.skipped}))
        else:
            await self._drivers.main.log(record)
        await self._log.sync()
        return result

    async def _restore(self, begin: r.RewindBegin) -> RestorePlan:
        await self._log.sync()
        try:
            done = await (await self._store()).apply(begin.source, begin.target)
        except (WirecodeError, OSError) as error:
            # Left open, it would stop the session at every start. A redo reverts what was done.
            await self._drivers.main.log(r.Rewind())
            message = f"Restoring files failed part-way, and the conversation is unchanged: {error}"
            raise WirecodeError("REWIND_FAILED", message) from None
        records: list[r.Record] = [r.Rewind(begin.to, begin.redo, begin.turns)]
        if begin.to is None and done.restore:
            told = reminder(f"The user restored these files: {', '.join(done.restore[:100])}")
            id = f"rewind/{begin.seq}"
            records.append(r.TurnSteer(id, told.content, origin="reminder", wakes=False))
        await self._drivers.main.log(*records)
        return done


async def _unless_gone(planning: Awaitable[RestorePlan], result: Rewound) -> RestorePlan | None:
    try:
        return await planning
    except WirecodeError as error:
        if error.code != "CHECKPOINT_GONE":
            raise
        _note(result, f"Files stay as they are: {error}.")
        return None


def _note(result: Rewound, note: str) -> None:
    if note and note not in result.notes:
        result.notes = (*result.notes, note)
