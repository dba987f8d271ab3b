"""EnterPlanMode: stay read-only until the user approves a plan."""

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.features.plan.logic import PlanUpdate
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Become read-only until the user approves a plan. For large or unclear changes."


class Args(Struct):
    pass


async def resolve(args: Args, context: Context) -> Action:
    if not context.services.attended:  # there would be no way back out
        raise ToolError("Nobody is here to approve a plan. Go on without plan mode.")
    return Action()


async def run(args: Args, context: Context) -> Output:
    return Output("Plan mode is on.", records=(PlanUpdate(True),))
