"""Finding the cycle in an agent's latest steps."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.history import reminder
from wirecode.core.logic import Logic, Records
from wirecode.core.state import Link, State, Turn, walk

NUDGE_AT = 3
LONGEST_CYCLE = 3  # steps
POLLING_FACTOR = 25  # polling may recur this many times as often
Waits = Link[str] | None  # the ids of the calls that waited


class _Step(Struct, frozen=True):
    calls: tuple[tuple[str, str], ...]
    results: tuple[object, ...]
    polls: bool  # it waited, and edited nothing


class Repeats(Logic[Waits]):
    name = "repeats"
    initial = None
    follows = (r.LoopEvent,)

    def apply(self, own: Waits, record: r.Record, state: State) -> Waits:
        match record:
            case r.LoopEvent(r.CallStarted(id, waits=True)):
                return Link(record.seq, id, own)
        return own

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        limit = state.ledger.limits.max_fruitless
        last = state.branch.history
        if not limit or last is None or last.item.role != "tool":
            return ()
        recent = list(islice(self._steps(state), 2 * LONGEST_CYCLE))
        if not recent or recent[0] not in recent[1:]:
            return ()
        polling = any(step.polls for step in recent[:LONGEST_CYCLE])
        if polling:
            limit *= POLLING_FACTOR
        steps = list(islice(self._steps(state), limit * LONGEST_CYCLE))
        times = max(_recurrences(steps, period) for period in range(1, LONGEST_CYCLE + 1))
        if times >= limit:
            message = f"Stopped: the model made the same calls {times} times with the same results."
            return [r.TurnStopping("failed", r.Failure("REPEATING", message))]
        # A small model that has repeated itself once seldom stops unless it is told.
        small = state.setup.model is not None and state.setup.model.small
        early = times == NUDGE_AT or (small and times > 1)
        if times == limit - 1 or (early and not polling):
            text = (
                f"You have made the same calls {times} times and got the same results. "
                "Try something else, or tell the user what is in the way."
            )
            return [r.AppendMessage(reminder(text, "repeat"))]
        return ()

    def _steps(self, state: State) -> Iterator[_Step]:
        """Newest first, back to the last thing that somebody asked for."""
        since = state.branch.requests.seq if state.branch.requests else 0
        waits = self.of(state)
        results: list[object] = []
        for link in walk(state.branch.history, since):
            message = link.item
            if message.role == "tool":
                results.append(message.content)
            elif calls := message.calls:
                waited = False
                while waits and waits.seq > link.seq:
                    waited = waited or any(call.id == waits.item for call in calls)
                    waits = waits.parent
                traits = (state.setup.traits.get(call.name) for call in calls)
                edits = any(each and each.kind == "edit" for each in traits)
                written = tuple((call.name, call.arguments) for call in calls)
                yield _Step(written, tuple(results), polls=waited and not edits)
                results = []


def _recurrences(steps: list[_Step], period: int) -> int:
    pairs = enumerate(zip(steps, steps[period:], strict=False))
    same = next((index for index, (a, b) in pairs if a != b), max(len(steps) - period, 0))
    return 1 + same // period
