"""SetGoalBudget: limit the turns, output tokens or time that the goal may use."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from wirecode.core.actions import Action
from wirecode.features.goals.logic import GOALS, GoalUpdate
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Set a budget for the goal, when the user names one."
UNITS = {
    "turns": ("max_turns", 1),
    "tokens": ("max_tokens", 1),
    "milliseconds": ("max_ms", 1),
    "seconds": ("max_ms", 1000),
    "minutes": ("max_ms", 60_000),
    "hours": ("max_ms", 3_600_000),
}


class Args(Struct):
    value: Annotated[float, Meta(gt=0, le=10**12)]
    unit: Literal["turns", "tokens", "milliseconds", "seconds", "minutes", "hours"]


async def resolve(args: Args, context: Context) -> Action:
    return Action(exclusive=True)  # two budgets in one reply must not overwrite each other


async def run(args: Args, context: Context) -> Output:
    if (goal := GOALS.of(context.state).goal) is None:
        raise ToolError("There is no goal.")
    name, factor = UNITS[args.unit]
    update = GoalUpdate(replace(goal, **{name: max(round(args.value * factor), 1)}))
    return Output(f"The budget is {args.value:g} {args.unit}.", records=(update,))
