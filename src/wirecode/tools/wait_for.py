"""WaitFor: wait for background work to end or to print a line, until the user says something."""

import asyncio
import re
from collections import deque
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.job import Job, Mark
from wirecode.tools.task_output import report

DESCRIPTION = "Wait until a background task (task_id's, or any) ends or prints pattern."
REJOINS = True
LONGEST_S = 600
LOOK_EVERY_S = 0.1

_PROMPT = re.compile(r".{0,200}?(?:[$#%>)]|\.\.\.) ")


class Args(Struct):
    timeout: Annotated[float, Meta(ge=0, description="Seconds")] = 60
    task_id: str = ""
    pattern: str = ""


async def resolve(args: Args, context: Context) -> Action:
    # The calls that follow in the same reply are meant to see what the task has done.
    return Action(subject=args.task_id, exclusive=True, waits=True)


async def run(args: Args, context: Context) -> Output:
    tasks = context.services.tasks
    agent = context.services.agent
    timeout = min(args.timeout, LONGEST_S)
    if args.pattern:
        return await _for_pattern(args, timeout, context)
    await tasks.wait(agent, args.task_id, timeout)
    shown = [task for task in tasks.listing(agent) if args.task_id in ("", task.id)]
    lines = [f"{task.id}\t{task.status}\t{task.reason}".strip() for task in shown[-20:]]
    if args.timeout > LONGEST_S and any(task.status == "running" for task in shown):
        lines.append(f"[One wait lasts at most {LONGEST_S} s.]")
    return Output("\n".join(lines) or "No tasks.", Display("list"))


async def _for_pattern(args: Args, timeout: float, context: Context) -> Output:
    tasks = context.services.tasks
    agent = context.services.agent
    ids = [args.task_id] if args.task_id else [task.id for task in tasks.listing(agent)]
    jobs = {id: job for id in ids if (job := tasks.job(id, agent))}
    if not jobs:
        raise ToolError("There is no background command whose output could be watched.")
    newest = list(jobs)[-1]
    jobs = {id: job for id, job in jobs.items() if id == newest or not job.ended}
    over = asyncio.ensure_future(tasks.wait(agent, newest, timeout))
    try:
        found = await _watch(jobs, args.pattern, over, context=context)
    finally:
        over.cancel()
    verdict = "[The pattern appeared.]" if found else "[The pattern has not appeared.]"
    return Output(f"{verdict}\n{await report(found or newest, context)}")


async def _watch(
    jobs: dict[str, Job], pattern: str, over: asyncio.Future[None], context: Context
) -> str | None:
    """The task that has printed `pattern` since it last did so or was typed into."""
    searched: dict[str, Mark] = {}
    while True:
        last_look = over.done()
        for id, job in jobs.items():
            now = job.mark()
            if searched.get(id) is not now:
                searched[id] = now
                start = job.found_at.get(pattern, job.typed_at)
                printed = job.since(start)
                if job.typed and start is job.typed_at:
                    printed = without_echo(printed, job.typed)
                if await _occurs(pattern, printed, context):
                    job.found_at[pattern] = now
                    return id
        if last_look:
            return None
        await asyncio.wait([over], timeout=LOOK_EVERY_S)


def without_echo(printed: str, typed: str) -> str:
    """`printed` without the terminal's copy of each typed line. A program's own copy stays."""
    lines = [line.strip() for line in typed.split("\n") if line.strip()]
    awaited = deque(lines)
    kept = []
    for row in printed.split("\n"):
        # A line editor may scroll a long line, and the echo may have only begun.
        piece = row.strip().removeprefix("<")
        prompt = _PROMPT.match(row)
        if awaited and row.rstrip().endswith(awaited[0]):
            kept.append(row.rstrip().removesuffix(awaited.popleft()))
        elif awaited and piece and piece in awaited[0]:
            if awaited[0].endswith(piece):
                awaited.popleft()
        elif prompt and row[prompt.end() :].strip() in lines:  # typed early, so shown again
            kept.append(prompt[0])
        else:
            kept.append(row)
    return "\n".join(kept)


async def _occurs(pattern: str, text: str, context: Context) -> bool:
    """As plain text, or else as a regular expression, which must not be able to stall us."""
    from wirecode.host.regex import matches

    if pattern in text:
        return True
    if not set(pattern) & set("\\.^$*+?{[(|"):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    try:
        return await matches(f"(?m){pattern}", text, context.local)
    except ValueError:
        raise ToolError("Searching for this pattern takes too long. Use a simpler one.") from None
