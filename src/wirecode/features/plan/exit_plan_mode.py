"""ExitPlanMode: show the plan, and leave plan mode if the user approves it."""

from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.history import last_reply
from wirecode.core.records import Option, Question
from wirecode.features.plan.logic import PLAN, PlanUpdate
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Present your plan for approval. Plan mode ends if the user approves it."
REJOINS = True


class Args(Struct):
    plan: Annotated[str, Meta(description="The plan, in Markdown")] = ""
    options: Annotated[list[Option], Meta(description="Approaches to choose from")] = []


async def resolve(args: Args, context: Context) -> Action:
    if not PLAN.of(context.state):
        raise ToolError("Plan mode is not on.")
    plan = args.plan or last_reply(context.state.branch)
    preview = Display("markdown", "Plan", plan)
    return Action(confirm="the plan needs your approval", starts_edits=True, preview=preview)


async def run(args: Args, context: Context) -> Output:
    text = "The plan is approved. Carry it out."
    if len(args.options) > 1:
        answers = await context.ask([Question("Which approach?", "Plan", tuple(args.options))])
        text += f" The user chose: {answers[0]}" if answers else ""
    return Output(text, Display(summary="approved"), records=(PlanUpdate(False),))
