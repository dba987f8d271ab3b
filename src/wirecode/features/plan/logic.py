"""Whether plan mode is on. It follows undo, and acts at the gate so that requests only grow."""

from typing import Any

from wirecode.core.effects import DecisionInputs
from wirecode.core.items import Shown
from wirecode.core.logic import Logic, Records
from wirecode.core.records import Record
from wirecode.core.reminders import news
from wirecode.core.state import State, StateView, Turn

ON = (
    "Plan mode is on. Investigate, but change nothing: writes are refused, and a command that "
    "is not known to be read-only needs the user's approval. When you have a plan, "
    "present it {how}."
)
OFF = "Plan mode is off. You may make changes."


class PlanUpdate(Record, tag="plan.update"):
    active: bool


class Plan(Logic[bool]):
    name = "plan"
    initial = False
    rewinds = True
    records = follows = (PlanUpdate,)

    def apply(self, own: bool, record: Record, state: State) -> bool:
        assert isinstance(record, PlanUpdate)
        return record.active

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        if not self.of(state):
            return news(state, "plan", "", OFF)
        how = "with ExitPlanMode" if StateView(state).has_tool("ExitPlanMode") else "as your answer"
        return news(state, "plan", "on", ON.format(how=how))

    def read_only(self, state: State) -> str | None:
        return "plan mode is on" if self.of(state) else None

    def shown(self, state: State) -> Shown:
        return Shown(badge="plan" if self.of(state) else None)

    def status(self, state: State) -> dict[str, Any]:
        return {"plan": self.of(state)}


PLAN = Plan()
