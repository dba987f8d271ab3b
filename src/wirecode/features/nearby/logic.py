"""Which files an agent has been given. Undo and a compaction take them out of its history."""

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.history import reminder
from wirecode.core.logic import Logic, Records
from wirecode.core.origins import OURS
from wirecode.core.state import State, Turn

FOUND = "nearby.found"
ORIGIN = "nearby"


class Given(Struct, frozen=True):
    paths: frozenset[str] = frozenset()
    waiting: tuple[str, ...] = ()  # the texts that are not in the history yet


class Nearby(Logic[Given]):
    name = "nearby"
    initial = Given()
    rewinds = True
    follows = (r.Extension, r.AppendMessage, r.CompactionComplete)
    origins = {ORIGIN: OURS}

    def apply(self, own: Given, record: r.Record, state: State) -> Given:
        match record:
            case r.Extension(name, {"path": str(path), "text": str(text)}) if name == FOUND:
                return Given(own.paths | {path}, (*own.waiting, text))
            case r.AppendMessage(message) if message.origin == ORIGIN:
                return Given(own.paths)
            case r.CompactionComplete():
                return Given(waiting=own.waiting)
        return own

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        if not (waiting := self.of(state).waiting):
            return ()
        lead = "The project has instructions for the files that you are working on. Follow them."
        return [r.AppendMessage(reminder("\n\n".join([lead, *waiting]), ORIGIN))]


NEARBY = Nearby()
