"""Takes the checkpoints that open and close each span of changes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Span, State
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.stores import ends_of, minutes_away, open_store

if TYPE_CHECKING:
    from wirecode.checkpoints.store import Store


class Changer(Struct, frozen=True):
    """A call or a background command that may be changing files."""

    cause: int
    paths: tuple[str, ...]  # empty if it does not name them


class Checkpoints:
    """Whenever anything that a turn caused may be changing files, a span is open.

    The span belongs to the turn that last began a change. Whoever works with the store or logs a
    checkpoint holds `lock`.
    """

    def __init__(
        self,
        session_id: str,
        state: State,
        *,
        workspace: Workspace,
        clock: Clock,
        drivers: Drivers,
        notice: Callable[[str], None],
        unnamed_changes: Callable[[], bool],
    ) -> None:
        """`unnamed_changes` says whether a feature may change files that no call has named."""
        self.lock = asyncio.Lock()
        self._id = session_id
        self._state = state
        self._workspace = workspace
        self._clock = clock
        self._drivers = drivers
        self._notice = notice
        self._unnamed_changes = unnamed_changes
        self._calls: dict[tuple[str, str], Changer] = {}  # running now, by agent and id
        self._said = {""}
        self._opened: Store | None = None

    async def before_change(self, agent: str, call_id: str, changer: Changer) -> None:
        if not self._workspace.config.checkpoints.enabled:
            return
        async with self.lock:
            self._calls[agent, call_id] = changer
            span = self._state.past.open_span
            if span is None:
                records = [await self._opening(changer.cause, None)]
            elif span.turn == changer.cause:
                records = await self._widening(span)
            else:
                records = await self._handing_over(span, changer.cause)
            await self._record(records)

    def after_change(self, agent: str, call_id: str) -> None:
        self._calls.pop((agent, call_id), None)

    async def close_span(self) -> None:
        async with self.lock:
            span = self._state.past.open_span
            if span and undo.closing(self._state):
                others = [each.cause for each in self._changers() if each.cause != span.turn]
                await self._record(await self._handing_over(span, max(others, default=None)))

    def _changers(self) -> list[Changer]:
        commands = [Changer(cause, ()) for cause in undo.changing_commands(self._state)]
        return [*self._calls.values(), *commands]

    def _paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for each in self._calls.values() for path in each.paths))

    def _named_only(self) -> bool:
        return not self._unnamed_changes() and all(each.paths for each in self._changers())

    async def _store(self) -> Store:
        """Where new checkpoints go."""
        if self._opened is None:
            cwds = [self._workspace.cwd] if self._state.past.spans else []
            self._opened = await open_store(self._workspace, self._id, cwds)
        return self._opened

    async def _opening(self, turn: int, just_taken: str | None) -> r.Checkpoint:
        paths = self._paths()
        opening = r.Checkpoint(turn, "before", "", paths=paths, named_only=self._named_only())
        try:
            store = await self._store()
            if just_taken:
                opening.snapshot = await store.extend(just_taken, paths)
            else:
                taken = await store.snapshot(paths)
                opening.snapshot = taken.id
                opening.note = taken.note
        except (WirecodeError, OSError) as error:
            opening.note = f"A checkpoint failed: {error}"
        return opening

    async def _widening(self, span: Span) -> list[r.Checkpoint]:
        """The span's opening checkpoint again, if it has to say more than it does."""
        paths = tuple(path for path in self._paths() if path not in span.covered)
        named_only = span.named_only and self._named_only()
        if not span.before or not (paths or span.silent_since or named_only != span.named_only):
            return []
        wider = r.Checkpoint(span.turn, "before", span.before, paths=paths, named_only=named_only)
        try:
            store = await self._store()
            if away := minutes_away(span.silent_since, self._clock.now()):
                now = await store.snapshot(sorted(span.covered))
                wider.snapshot = await store.leave_out_recent_writes(span.before, now.id, away)
            if paths:
                wider.snapshot = await store.extend(wider.snapshot, paths)
        except (WirecodeError, OSError) as error:
            wider.note = f"A checkpoint failed: {error}"
        return [wider]

    async def _handing_over(self, span: Span, heir: int | None) -> list[r.Checkpoint]:
        """Close a span and, if another turn's work goes on changing files, open one for that."""
        ends = await ends_of(await self._store(), self._state, span, self._clock.now(), lost=False)
        records = []
        if ends.before != span.before:
            records.append(
                r.Checkpoint(span.turn, "before", ends.before, named_only=span.named_only)
            )
        records.append(r.Checkpoint(span.turn, "after", ends.after, note=ends.note))
        if heir is not None:
            records.append(await self._opening(heir, ends.after))
        return records

    async def _record(self, checkpoints: Sequence[r.Checkpoint]) -> None:
        for note in dict.fromkeys(each.note for each in checkpoints):
            if note not in self._said:
                self._said.add(note)
                self._notice(note)
        if checkpoints:
            await self._drivers.main.log(*checkpoints)
