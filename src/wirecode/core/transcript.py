"""A session's items, gathered from its records."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import apply
from wirecode.core.items import AnyItem, Page, Shell
from wirecode.core.logic import Features
from wirecode.core.projection import project
from wirecode.core.state import State, walk


class Recent(Struct):
    """The end of the main agent's transcript: the items that began after the record `since`."""

    since: int
    items: list[AnyItem] = []
    ran_after: dict[int, int] = {}


class Transcript:
    """Holds the latest form of every item, in the order in which each first appeared.

    A subagent's items need the main agent's records too, since those say what was undone.
    """

    def __init__(self, features: Features, records: Iterable[r.Record] = ()) -> None:
        self.states = defaultdict[str, State](State)
        self.seq = 0
        self.since = 0  # the items that began up to this record are not held
        self._features = features
        self._items: dict[str, AnyItem] = {}
        self._ran_after: dict[int, int] = {}  # the turn before each user's command, by its seq
        for record in records:
            self.add(record)

    @classmethod
    def resumed(cls, features: Features, main: State, recent: Recent) -> "Transcript":
        """One that takes the main agent's records which follow that state."""
        transcript = cls(features)
        transcript.states[r.MAIN] = main
        transcript.since = recent.since
        transcript._items = {item.id: item for item in recent.items}
        transcript._ran_after = recent.ran_after
        return transcript

    def recent(self) -> Recent:
        return Recent(self.since, list(self._items.values()), self._ran_after)

    def add(self, record: r.Record) -> list[AnyItem]:
        """Returns the items that `record` added or changed."""
        state = self.states[record.agent]
        if isinstance(record, r.ShellStarted) and state.branch.turns:
            self._ran_after[record.seq] = state.branch.turns.item.turn
        changed = project(state, record, self._features)
        apply(state, record, self._features)
        self.seq = max(self.seq, record.seq)
        for item in changed:
            if item.seq > self.since:
                self._items[item.id] = item
        return changed

    def items(self, agent: str | None = None) -> list[AnyItem]:
        """Of one agent or of all, with `undone` as it stands now."""
        found = [item for item in self._items.values() if agent in (None, item.agent)]
        kept = {each: self._kept_turns(each) for each in {item.agent for item in found}}
        for item in found:
            turn = self._turn_of(item)
            item.undone = turn != 0 and turn not in kept[item.agent]
        return found

    def _turn_of(self, item: AnyItem) -> int:
        """A user's command goes with the turn before it, unless the model has yet to hear of it."""
        if not isinstance(item, Shell):
            return item.turn
        return 0 if item.call_id in self.states[r.MAIN].inbox else self._ran_after.get(item.seq, 0)

    def _kept_turns(self, agent: str) -> set[int]:
        main = self.states[r.MAIN]
        of_main = main.branch.turn_ids()
        if agent == r.MAIN:
            return of_main
        # A version 1 log does not say which turn led to an assignment, but the latest one is known.
        work = main.ledger.work.get(agent)
        fallback = work.cause if work else 0
        starts = (link.item for link in walk(self.states[agent].branch.turns))
        return {start.turn for start in starts if (start.input.cause or fallback) in of_main | {0}}


def page(items: list[AnyItem], before: str | None, limit: int, seq: int) -> Page:
    """The last `limit` of the items that come before the one with that id."""
    end = len(items)
    if before is not None:
        end = next((index for index, item in enumerate(items) if item.id == before), -1)
        if end < 0:
            raise WirecodeError("INVALID", f'There is no item "{before}".')
    start = max(end - limit, 0)
    return Page(items[start:end], more=start > 0, seq=seq)
