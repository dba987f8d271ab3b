"""GetGoal: the goal, and what it has used."""

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.features.goals.logic import GOALS
from wirecode.tools.base import Context, Output

DESCRIPTION = "Show the goal, its status and its budgets."


class Args(Struct):
    pass


async def resolve(args: Args, context: Context) -> Action:
    return Action()


async def run(args: Args, context: Context) -> Output:
    spent = GOALS.of(context.state)
    goal = spent.goal
    if goal is None:
        return Output("There is no goal.")
    return Output(
        f"{goal.objective}\nstatus: {goal.status} {goal.reason}\n"
        f"turns: {spent.turns} of {goal.max_turns or 'any number'}\n"
        f"output tokens: {spent.tokens} of {goal.max_tokens or 'any number'}\n"
        f"milliseconds: {spent.ms} of {goal.max_ms or 'any number'}"
    )
