"""TaskStop: end a background task."""

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.tools.base import Context, Output
from wirecode.tools.task_output import report

DESCRIPTION = "Stop one of your background tasks."


class Args(Struct):
    task_id: str
    reason: str = ""


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.task_id)


async def run(args: Args, context: Context) -> Output:
    services = context.services
    await services.tasks.stop(args.task_id, args.reason or "you stopped it", services.agent)
    return Output(await report(args.task_id, context))
