"""What stays known of an agent without its log."""

from collections.abc import Iterable

from wirecode.core import records as r
from wirecode.core.effects import Spending
from wirecode.core.state import State, walk
from wirecode.llm.messages import Usage

MOST_CHANGED = 100


def of(state: State) -> r.Totals | None:
    if state.setup.model is None:
        return None
    ledger = state.ledger
    return r.Totals(
        model=state.setup.model.alias,
        usage=ledger.usage,
        cost=ledger.cost,
        profile=state.setup.profile,
        calls=len(ledger.call_ids),
        grants=tuple(ledger.grants),
    )


def changed_files(state: State) -> tuple[str, ...]:
    """The files that an agent has edited, the latest first."""
    paths = dict.fromkeys(link.item.path for link in walk(state.branch.files) if link.item.changed)
    return tuple(paths)[:MOST_CHANGED]


def spending(agents: Iterable[r.Totals]) -> Spending:
    usage = Usage()
    cost = None
    for each in agents:
        usage += each.usage
        if each.cost is not None:
            cost = (cost or 0) + each.cost
    return Spending(usage, cost)
