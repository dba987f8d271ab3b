"""TaskOutput: a background task's state, and the output that the model has not seen."""

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.tools.base import Context, Output
from wirecode.tools.job import ROOM
from wirecode.tools.noise import tidy

DESCRIPTION = "Show a background task's status and new output, without waiting."


class Args(Struct):
    task_id: str


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.task_id)


async def run(args: Args, context: Context) -> Output:
    return Output(await report(args.task_id, context))


async def report(id: str, context: Context) -> str:
    tasks = context.services.tasks
    agent = context.services.agent
    room = context.room(ROOM)
    job = tasks.job(id, agent)
    task = next(task for task in tasks.listing(agent) if task.id == id)
    if job is None:
        stored = await tasks.output(id, agent)
        return stored if task.kind == "agent" else tidy(stored, room, context.redact)[0]
    status = f"{task.status} {task.reason}".strip()
    news = job.news(room) or "[No new output.]"
    return f"task_id: {id}\nstatus: {status}\noutput_path: {job.path}\n{news}"
