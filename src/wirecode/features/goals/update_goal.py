"""UpdateGoal: settle the goal. The user's check command has the last word on completion."""

import asyncio
import os
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core.actions import Action
from wirecode.features.goals.logic import GOALS, GoalUpdate
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.job import Job

DESCRIPTION = "Mark the goal complete (verified), blocked (you need the user) or active again."
CHECK_TIMEOUT_S = 1800
REJOINS = True  # its only effect is logged with its result, and a check may be run again


class Args(Struct):
    status: Literal["active", "complete", "blocked"]
    reason: str = ""


async def resolve(args: Args, context: Context) -> Action:
    goal = GOALS.of(context.state).goal
    # The user wrote the check, so no rule is asked, but it must see the other calls' work.
    return Action(exclusive=bool(goal and goal.until))


async def run(args: Args, context: Context) -> Output:
    goal = GOALS.of(context.state).goal
    if goal is None or goal.status == "complete":
        raise ToolError("There is no goal.")
    if args.status == "complete" and goal.until:
        await _check(goal.until, context)
        if (now := GOALS.of(context.state).goal) is None or now.id != goal.id:
            raise ToolError("The user cancelled or replaced the goal while it was checked.")
    update = GoalUpdate(replace(goal, status=args.status, reason=args.reason))
    return Output(f"The goal is {args.status}.", records=(update,))


async def _check(command: str, context: Context) -> None:
    spool = f"{context.spool}/{os.urandom(6).hex()}.log"
    job = Job(
        await context.host.spawn(command, context.cwd), spool, context.progress, context.redact
    )
    try:
        code = await asyncio.wait_for(job.wait(), CHECK_TIMEOUT_S)
    except TimeoutError:
        raise ToolError(f"Not complete: `{command}` ran past {CHECK_TIMEOUT_S} s.") from None
    finally:
        await job.stop()
    if code:
        raise ToolError(f"Not complete: `{command}` exited with {code}.\n{job.text()}")
