"""What changed since the system prompt was written is appended, so earlier bytes stay the same."""

from wirecode.core import goal
from wirecode.core import records as r
from wirecode.core.effects import World
from wirecode.core.history import reminder
from wirecode.core.state import State, Turn

PLAN_ON = (
    "Plan mode is on. Investigate, but change nothing: writes and commands that are not plainly "
    "read-only are refused. When you have a plan, present it {how}."
)
PLAN_OFF = "Plan mode is off. You may make changes."


def before_step(state: State, turn: Turn, world: World) -> list[r.Record]:
    branch, records = state.branch, list[r.Record]()

    def tell(topic: str, value: str, text: str) -> None:
        if branch.told.get(topic, "") != value:
            records.append(r.News(topic, value, reminder(text).text))

    if world.new_day:
        tell("date", world.new_day, f"Today is {world.new_day}.")
    if branch.plan:
        has_tool = any(tool.name == "ExitPlanMode" for tool in state.ledger.tools)
        tell(
            "plan", "on", PLAN_ON.format(how="with ExitPlanMode" if has_tool else "as your answer")
        )
    else:
        tell("plan", "", PLAN_OFF)
    active = goal.active(state)
    tell("goal", active.id if active else "", goal.briefing(active))
    return records
