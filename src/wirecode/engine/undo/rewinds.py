"""Going back and forth: the conversation, the files, or both."""

from __future__ import annotations

import asyncio
import posixpath
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from wirecode.core import records as r
from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.views import Replaced, RewindPoint, Rewound
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo import stores

if TYPE_CHECKING:
    from wirecode.checkpoints.restore import RestorePlan
    from wirecode.checkpoints.store import Store
    from wirecode.engine.undo.stretches import Reading

BACKGROUND = "Whatever changed while a command ran in the background counts as its turn's."
MOST_CLAIMED = 1000  # of the paths that a rewind's record names for other sessions


class Rewinds:
    """Files are restored only after the plan for it is on disk, so a crash can finish the job.

    Both sides of that plan are stored for as long as the session is, so nothing is ever lost to a
    rewind. The caller has stopped all work before any rewind but a preview.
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
        return await self._patch(undo.latest_turns(self._state, self._log.features, turns))

    async def diff_of(self, turn: int) -> str:
        """Of the one prompt that began this turn."""
        return await self._patch(self._turns_of(turn))

    async def plan_revert(
        self, turn: int | None, paths: Sequence[str]
    ) -> Callable[[], Awaitable[object]]:
        """What would take these paths back to before that prompt, or before the session."""
        from wirecode.checkpoints import restore

        every = undo.latest_turns(self._state, self._log.features, 0)
        result = Rewound(tuple(every if turn is None else self._turns_of(turn)))
        plan = await self._plan_undo(result, paths)
        if not (plan and plan.restore):
            left = plan.left.items() if plan else ()
            why = "; ".join(f"{path} is left alone: {reason}" for path, reason in left)
            raise WirecodeError("NOTHING_TO_UNDO", f"{why or f'{paths[0]} is already as it was'}.")
        live = await (await self._store()).open()
        return lambda: restore.apply(live, plan.source, plan.target)

    def _turns_of(self, turn: int) -> set[int]:
        by_prompt = undo.turns_by_prompt(self._state, self._log.features)
        if turn not in by_prompt:
            raise WirecodeError("INVALID", f"No prompt of this conversation began turn {turn}.")
        return by_prompt[turn]

    async def _patch(self, turns: set[int]) -> str:
        if not undo.spans_of(self._state, turns):
            return ""
        async with self._store_lock:
            return await (await self._reading()).patch(turns)

    async def rewind(
        self,
        count: int,
        *,
        files: bool,
        conversation: bool,
        dry_run: bool,
        paths: Sequence[str] | None = None,
    ) -> Rewound:
        if not (files or conversation):
            raise WirecodeError("INVALID", "A rewind needs the files, the conversation or both.")
        if paths is not None and not files:
            raise WirecodeError("INVALID", "Files cannot be chosen for the conversation alone.")
        steps = undo.steps_back(self._state, self._log.features, conversation=conversation)
        if not 0 < count <= len(steps):
            message = f"Cannot undo {count} turns: the conversation has {len(steps)}."
            raise WirecodeError(
                "NOTHING_TO_UNDO", message if steps else "There is nothing to undo."
            )
        step = steps[count - 1]
        turns = undo.turns_back(self._state, steps[:count])
        result = Rewound(turns, step.prompt)
        plan = await self._plan_undo(result, paths) if files else None
        record = r.Rewind(step.seq if conversation else None, turns=turns, keeps_files=not files)
        if paths is not None and not conversation:
            record.turns = ()  # the rest of their files can still be taken back
        return await self._carry_out(record, plan, result, dry_run)

    async def redo(self, *, dry_run: bool) -> Rewound:
        from wirecode.checkpoints import restore

        if not self._state.past.undone:
            raise WirecodeError("NOTHING_TO_REDO", "There is no rewind to take back.")
        undone = self._state.past.undone[-1]
        rewind = undone.rewind
        result = Rewound(rewind.turns)
        plan = None
        if begin := undone.files:
            live = await (await self._store()).open()
            try:
                plan = await restore.plan_redo(live, begin.target, begin.source)
            except WirecodeError as error:
                if error.code != "CHECKPOINT_GONE":
                    raise
                _note(result, f"Files stay as they are: {error}.")
                result.complete = False
        record = r.Rewind(None if rewind.to is None else rewind.seq, redo=True, turns=rewind.turns)
        return await self._carry_out(record, plan, result, dry_run)

    async def replaced(self) -> list[Replaced]:
        """What each rewind and redo deleted or overwrote, oldest first."""
        from wirecode.checkpoints.restore import shown

        if not self._state.past.restores:
            return []
        store = await self._store()
        found = []
        for number, begin in enumerate(self._state.past.restores, 1):
            try:
                held = (await store.meta(begin.source)).extra
                paths = shown(name for name in held if held[name].blob)
            except WirecodeError as error:
                if error.code != "CHECKPOINT_GONE":
                    raise
                paths = None
            entry = Replaced(
                number=number, time=begin.time, redo=begin.redo, turns=begin.turns, paths=paths
            )
            found.append(entry)
        return found

    async def bring_back(
        self, number: int, *, paths: Sequence[str] | None, dry_run: bool
    ) -> Rewound:
        from wirecode.checkpoints import restore

        restores = self._state.past.restores
        if not 0 < number <= len(restores):
            message = f"There is no entry {number}. See `wirecode session rewind --list`."
            raise WirecodeError("NOTHING_TO_REDO", message)
        store = await self._store()
        chosen = await self._names(store, paths)
        plan = await restore.plan_return(await store.open(), restores[number - 1].source, chosen)
        return await self._carry_out(r.Rewind(), plan, Rewound(()), dry_run)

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

    async def _reading(self) -> Reading:
        from wirecode.engine.undo.stretches import Reading

        return Reading(
            store=await self._store(),
            state=self._state,
            folder=self._log.folder,
            now=self._clock.now,
            lost=self._drivers.main.pending,
        )

    async def _names(self, store: Store, paths: Sequence[str] | None) -> list[str] | None:
        """As snapshots spell them. A relative path starts at the project's root."""
        if paths is None:
            return None
        live = await store.open()
        names = []
        for path in paths:
            folder, base = posixpath.split(posixpath.normpath(live.absolute(path)))
            real = posixpath.join(await self._workspace.host.realpath(folder), base)
            names.append("" if real == live.root else live.name(real))
        return names

    async def _plan_undo(self, result: Rewound, paths: Sequence[str] | None) -> RestorePlan | None:
        from wirecode.checkpoints import restore

        if not self._workspace.config.checkpoints.enabled:
            _note(result, stores.TURNED_OFF)
            result.complete = False
        turns = set(result.turns) - undo.restored_turns(self._state)
        if not (undo.spans_of(self._state, turns) or paths):
            return None
        async with self._store_lock:
            # Only a preview meets an open span. It logs nothing, so that the work can go on.
            reading = await self._reading()
            owned = await reading.owned_by(turns)
        for note in owned.notes:
            _note(result, note)
        result.complete = result.complete and owned.complete
        if not (owned.stretches or paths):
            return None
        chosen = await self._names(reading.store, paths)
        plan = await restore.plan_undo(await reading.store.open(), owned.stretches, chosen)
        work = self._state.ledger.work.values()
        if plan.restore and any(each.kind == "process" and each.cause in turns for each in work):
            _note(result, BACKGROUND)
        if paths and plan.left:  # each was asked for by name
            result.complete = False
        return plan

    async def _carry_out(
        self, record: r.Rewind, plan: RestorePlan | None, result: Rewound, dry_run: bool
    ) -> Rewound:
        if plan:
            _take_in(result, plan)
            result.unnamed = plan.unnamed
            result.diff = plan.diff
        if dry_run:
            return result
        if plan and plan.source:
            store = await self._store()
            await store.keep([plan.source, plan.target], lasting=True)
            live = await store.open()
            begin = r.RewindBegin(
                plan.source,
                plan.target,
                to=record.to,
                redo=record.redo,
                turns=record.turns,
                paths=tuple(map(live.absolute, plan.restore[:MOST_CLAIMED])),
            )
            await self._drivers.main.log(begin)
            restoring = asyncio.ensure_future(self._restore(begin))
            try:
                _take_in(result, await asyncio.shield(restoring))
            finally:
                await asyncio.wait([restoring])  # no turn may begin on files half restored
        elif record.turns or record.redo:
            if record.to is None and not (record.redo or result.complete):
                return result  # nothing was done, so the next attempt is for the same turns
            await self._drivers.main.log(record)
        await self._log.sync()
        return result

    async def _restore(self, begin: r.RewindBegin) -> RestorePlan:
        from wirecode.checkpoints import restore

        await self._log.sync()
        try:
            live = await (await self._store()).open()
            done = await restore.apply(live, begin.source, begin.target)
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


def _take_in(result: Rewound, plan: RestorePlan) -> None:
    result.restored = plan.restore
    result.deleted = plan.deleted
    result.reasons = result.reasons | plan.left
    result.skipped = tuple(sorted(result.reasons))
    result.complete = result.complete and plan.complete
    for note in plan.notes:
        _note(result, note)


def _note(result: Rewound, note: str) -> None:
    if note and note not in result.notes:
        result.notes = (*result.notes, note)
