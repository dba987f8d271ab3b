"""The repeat breaker: steps that recur with unchanged results draw a nudge, then stop the turn."""

import re
from collections.abc import Iterator
from itertools import islice

from wirecode.core import records as r
from wirecode.core.effects import World
from wirecode.core.history import reminder
from wirecode.core.state import State, Turn, walk

NUDGE_AT = 3
LONGEST_CYCLE = 3  # steps
_WAITS = re.compile(r"(?:\b|\\n)sleep +\d")  # in JSON, where a line may begin after `\n`


def before_step(state: State, turn: Turn, world: World) -> list[r.Record]:
    limit, last = world.limits.repeat_limit, state.branch.history
    if not limit or last is None or last.item.role != "tool":
        return []
    steps = list(islice(_steps(state, turn), 2 * LONGEST_CYCLE))
    if not steps or steps[0] not in steps[1:]:
        return []
    steps = list(islice(_steps(state, turn), limit * LONGEST_CYCLE))
    times = max(_recurrences(steps, period) for period in range(1, LONGEST_CYCLE + 1))
    if times >= limit:
        message = f"Stopped: the model made the same calls {times} times with the same results."
        return [r.TurnStopping("failed", r.Failure("REPEATING", message))]
    small = state.ledger.model is not None and state.ledger.model.small
    # A small model that has repeated itself once seldom stops unless it is told.
    if (small and times > 1) or times in (min(NUDGE_AT, limit - 1), limit - 1):
        text = (
            f"You have made the same calls {times} times and got the same results. "
            "Try something else, or tell the user what is in the way."
        )
        return [r.AppendMessage(reminder(text, "repeat"))]
    return []


def _steps(state: State, turn: Turn) -> Iterator[list[object]]:
    """Each step's calls and results, newest first, back to a user's words or a real wait."""
    step: list[object] = []
    for link in walk(state.branch.history, 0 if turn.origin == "goal" else turn.seq):
        message = link.item
        if message.role == "tool":
            step.append(message.content)
        elif message.origin == "user":
            return
        elif calls := message.calls:
            if any(call.name == "WaitFor" or _WAITS.search(call.arguments) for call in calls):
                return
            yield [*((call.name, call.arguments) for call in calls), *step]
            step = []


def _recurrences(steps: list[list[object]], period: int) -> int:
    pairs = enumerate(zip(steps, steps[period:], strict=False))
    same = next((index for index, (a, b) in pairs if a != b), max(len(steps) - period, 0))
    return 1 + same // period
