"""CreateGoal: keep turns coming until an objective is met."""

from msgspec import Struct, field

from wirecode.core.actions import Action
from wirecode.features.goals.logic import GOALS, GoalUpdate, create
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Start a goal, which keeps turns coming until you settle it. Only if the user asks."


class Args(Struct):
    objective: str
    criterion: str = field(default="", name="completionCriterion")
    replace: bool = False


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.objective)


async def run(args: Args, context: Context) -> Output:
    earlier = GOALS.of(context.state).goal
    if earlier and earlier.status != "complete" and (earlier.until or not args.replace):
        how = "only the user can replace it" if earlier.until else "pass replace to replace it"
        raise ToolError(f"There is a goal already; {how}.")
    objective = args.objective
    if args.criterion:
        objective += f"\nDone when: {args.criterion}"
    return Output(
        "The goal is active.", records=(GoalUpdate(create(context.state.seq, objective)),)
    )
