"""From the spans in a log to the changes that belong to some of its turns."""

import asyncio
from collections.abc import Callable, Collection

from msgspec import Struct

from wirecode.checkpoints import restore
from wirecode.checkpoints.changes import Stretch
from wirecode.checkpoints.store import Store
from wirecode.core import undo
from wirecode.core.state import Span, State
from wirecode.engine.undo import claims
from wirecode.engine.undo.stores import Ends, ends_now, surely_silent

UNCLOSED = "A turn has no closing checkpoint, so edits made soon after it may count as the turn's."


class Owned(Struct):
    stretches: list[Stretch] = []
    notes: list[str] = []
    complete: bool = True  # every span has both of its snapshots


class Reading(Struct, frozen=True, kw_only=True):
    """A session's spans, as they stand at one moment."""

    store: Store
    state: State
    folder: str  # the session's
    now: Callable[[], int]
    lost: bool = False  # the process that left a span open has died

    async def owned_by(self, turns: Collection[int]) -> Owned:
        owned = Owned()
        spans = undo.spans_of(self.state, turns)
        since = min((span.time for span in spans), default=self.now())
        others = await asyncio.to_thread(claims.of_others, self.folder, self.state.setup.ssh, since)
        for span in spans:
            ends = await self._ends(span)
            owned.notes += [ends.note] if span.after == "" else [span.note, ends.note]
            if not (ends.before and ends.after):
                owned.complete = False
                continue
            ours = frozenset(path for path, turn in span.guests.items() if turn in turns)
            stretch = Stretch(
                before=ends.before,
                after=ends.after,
                turn=span.turn,
                began=span.clock,
                only=None if span.turn in turns else ours,
                without=frozenset(span.guests) - ours,
                written=frozenset(span.covered),
                targets=frozenset(span.targets),
                ran_commands=not span.named_only,
                foreign=claims.during(others, span),
            )
            owned.stretches.append(stretch)
        return owned

    async def patch(self, turns: Collection[int]) -> str:
        """What these turns changed, leaving out one that is still running."""
        state = self.state
        span = state.past.open_span
        if state.turn and span and span.turn == state.turn.id and not self.lost:
            turns = set(turns) - {span.turn}
        if not (stretches := (await self.owned_by(turns)).stretches):
            return ""
        return await restore.patch(await self.store.open(), stretches)

    async def _ends(self, span: Span) -> Ends:
        if span.after or not span.before:
            return Ends(span.before, span.after or "", span.note)
        if span.after is None:
            silent_since = undo.silent_since(self.state, span) if self.lost else span.silent_since
            since = surely_silent(silent_since, self.now())
            crashed = self.lost or span.crashed
            return await ends_now(self.store, span, self.now, others_since=since, crashed=crashed)
        # Its closing checkpoint failed. The next one, or else the present, stands in for that.
        later = undo.next_snapshot(self.state, span)
        ends = await ends_now(
            self.store, span, self.now, others_since=span.ended, crashed=False, later=later
        )
        return Ends(ends.before, ends.after, ends.note or UNCLOSED)
