"""The pure half of a feature: its part of the state, and its say at fixed points."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.items import AnyItem, Shown
from wirecode.core.origins import ORIGINS, Origin
from wirecode.core.state import State, StateView, Turn, slice_of
from wirecode.llm.messages import Reply

S = TypeVar("S")
Records = Sequence[r.Record]


class Logic(Generic[S]):
    """Override what the feature needs. No method may change `state`, or do any I/O.

    Each agent has a slice of type `S`, which must be immutable. A method that returns records is
    asked again once they are logged, so they must remove the reason for returning them.
    """

    name: str
    initial: S
    rewinds = False  # whether undo takes the slice back
    follows: tuple[type[r.Record], ...] = ()  # the records that `apply` gets
    records: tuple[type[r.Record], ...] = ()  # released types of its own; new ones use `Extension`
    origins: Mapping[str, Origin] = {}

    def of(self, state: State | StateView) -> S:
        if isinstance(state, StateView):
            return state.slice(self.name, self.initial)
        return slice_of(state, self.name, self.initial)

    def apply(self, own: S, record: r.Record, state: State) -> S:
        """The slice after `record`. `state` is still as it was before."""
        return own

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        return ()

    def read_reply(self, state: State, reply: Reply) -> Records:
        """What to log instead of a reply as it came. It must include a message from the model."""
        return ()

    def at_turn_end(self, state: State, end: r.TurnStopping) -> Records:
        return ()

    def when_idle(self, state: State, inputs: DecisionInputs) -> Records:
        return ()

    def wake_at(self, state: State) -> int | None:
        """When an idle agent should ask `when_idle` again."""
        return None

    def on_cancel(self, state: State, reason: str) -> Records:
        return ()

    def on_fork(self, state: State) -> Records:
        """What a copy logs first. Nothing in a copy may start by itself."""
        return ()

    def wants_turns(self, state: State) -> bool:
        """Whether `when_idle` keeps turns coming, so that prompts must join the running one."""
        return False

    def read_only(self, state: State) -> str | None:
        """Asked of the main agent: why no agent may change anything now."""
        return None

    def summary_notes(self, state: State) -> str | None:
        """What must survive a compaction, whatever the summary says."""
        return None

    def items(self, state: State, record: r.Record) -> Sequence[AnyItem]:
        """What clients show for a record that it follows."""
        return ()

    def shown(self, state: State) -> Shown:
        return Shown()

    def status(self, state: State) -> dict[str, Any]:
        """Fields that it adds to a session's status."""
        return {}


class Stateless(Logic[None]):
    """For a feature that keeps nothing in the log, and so needs only its name."""

    initial = None

    def __init__(self, name: str) -> None:
        self.name = name


class Features:
    """The logic that a session runs with, indexed for the fold. It never changes."""

    def __init__(self, logics: Iterable[Logic[Any]] = ()) -> None:
        self.all = tuple(logics)
        self.record_types = tuple(kind for logic in self.all for kind in logic.records)
        self._by_tag = {kind.__struct_config__.tag: kind for kind in self.record_types}
        self._origins = dict(ORIGINS)
        self.followers: dict[type[r.Record], list[Logic[Any]]] = {}
        # These are asked at nearly every decision, and few features have an answer.
        self._turn_makers = self._overriding("wants_turns")
        self._restricting = self._overriding("read_only")
        for logic in self.all:
            self._origins.update(logic.origins)
            for kind in logic.follows:
                self.followers.setdefault(kind, []).append(logic)

    def origin(self, name: str) -> Origin:
        return self._origins.get(name) or Origin()

    def recognise(self, record: r.Record) -> r.Record:
        """The log's reader knows no feature, so their released records come as `Unknown`."""
        if isinstance(record, r.Unknown) and (kind := self._by_tag.get(record.type)):
            try:
                return msgspec.convert(record.fields, kind)
            except msgspec.ValidationError:
                return record
        return record

    def want_turns(self, state: State) -> bool:
        return any(logic.wants_turns(state) for logic in self._turn_makers)

    def read_only(self, state: State) -> str | None:
        return next((why for logic in self._restricting if (why := logic.read_only(state))), None)

    def _overriding(self, method: str) -> list[Logic[Any]]:
        inherited = getattr(Logic, method)
        return [logic for logic in self.all if getattr(type(logic), method) is not inherited]


NO_FEATURES = Features()
