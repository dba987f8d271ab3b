"""Guiding a tiny model through a change: run the tests, ask for a draft, and run them again.

Such a model can say what is wrong and write the fix in a code block, as it was trained to. Asked
for the same fix as a call, it mostly copies the file.
"""

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.history import awaits_standalone
from wirecode.core.logic import Records, Stateless
from wirecode.core.state import State, Turn
from wirecode.engine.feature import Feature
from wirecode.llm.messages import Reply


class Guided(Stateless):
    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        if not _is_guided(state):
            return ()
        from wirecode.features.guided import course

        return course.before_step(state, turn)

    def read_reply(self, state: State, reply: Reply) -> Records:
        # Another model may have taken over since a draft was asked for.
        if not (_is_guided(state) or awaits_standalone(state)):
            return ()
        from wirecode.features.guided import course

        return course.read_reply(state, reply)

    def at_turn_end(self, state: State, end: r.TurnStopping) -> Records:
        if end.status != "completed" or not _is_guided(state):
            return ()
        from wirecode.features.guided import course

        return course.at_turn_end(state)


def _is_guided(state: State) -> bool:
    return state.setup.model is not None and bool(state.setup.model.options.get("guided"))


FEATURE = Feature(logic=Guided("guided"))
