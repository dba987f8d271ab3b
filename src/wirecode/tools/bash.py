"""Bash: run a command, in the foreground for as long as that is reasonable."""

import asyncio
import os
import re
import time
from typing import Annotated, NoReturn

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.records import MAIN
from wirecode.core.text import one_line
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.job import ROOM, Job

DESCRIPTION = (
    "Run a command in a new shell with no stdin; cd and variables do not carry over. "
    "Prefer Read, Edit, Grep and Glob for files. Start servers and long jobs with "
    "run_in_background, and a REPL or debugger with terminal."
)

TIMEOUT_S = 60
MAX_TIMEOUT_S = 300
MAX_BACKGROUND_S = 86_400
FIRST_MOMENT_S = 1  # long enough for a server to find its port taken
NOTABLE_S = 5

_SLEEPS = re.compile(r"(?:^|[;&|(]|\bdo|\bthen)[ \t]*sleep +[\d.]", re.M)
_INTERACTIVE_REBASE = re.compile(r"\brebase\b[^\n;&|]{0,200} (-i|--interactive)\b")
_WANTED_INPUT = re.compile(r"BdbQuit|EOF when reading|not a (tty|terminal)", re.I)


class Args(Struct):
    command: Annotated[str, Meta(min_length=1)]
    cwd: str = ""
    timeout: Annotated[float, Meta(ge=0, description="Seconds, default 60")] = 0
    description: Annotated[str, Meta(description="A few words for the user")] = ""
    run_in_background: bool = False
    disable_timeout: bool = False
    terminal: bool = False
    type_into: Annotated[str, Meta(description="A terminal's task_id")] = ""
    unsandboxed: Annotated[bool, Meta(description="Only if a sandbox blocked it")] = False


async def resolve(args: Args, context: Context) -> Action:
    if args.type_into:
        from wirecode.tools import task_input

        return task_input.resolve(args.type_into, args.command, context)
    cwd = await _folder(args, context)
    where = f"(in {cwd})" if cwd != context.cwd else ""
    return Action(
        subject=args.command,
        command=args.command,
        cwd=cwd,
        unsandboxed=args.unsandboxed,
        exclusive=True,
        waits=_SLEEPS.search(args.command) is not None,
        preview=Display("command", one_line(f"{where} {args.description}"), args.command),
    )


async def run(args: Args, context: Context) -> Output:
    if args.type_into:
        await context.synced()
        return await _type(args, context)
    host = context.bare_host if args.unsandboxed else context.host
    cwd = await _folder(args, context)
    if args.cwd and not ((stat := await host.stat(cwd)) and stat.kind == "dir"):
        raise ToolError(f"cwd {args.cwd} is not a directory.")
    job = Job(
        await host.spawn_after(context.synced, args.command, cwd, terminal=args.terminal),
        path=f"{context.spool}/{os.urandom(6).hex()}.log",
        progress=context.progress,
        redact=context.redact,
        room=context.room(ROOM),
    )
    try:
        if args.terminal or args.run_in_background:
            return await _start(job, args, cwd, context=context)
        return await _attend(job, args, context)
    except asyncio.CancelledError:
        await job.stop()
        raise


async def _folder(args: Args, context: Context) -> str:
    return await context.locate(args.cwd) if args.cwd else context.cwd


async def _attend(job: Job, args: Args, context: Context) -> Output:
    settings = context.config.background
    began = time.monotonic()
    timeout = min(args.timeout or TIMEOUT_S, MAX_TIMEOUT_S)
    detached = asyncio.ensure_future(context.detach())
    try:
        await job.pause(timeout, detached)
        is_detached = detached.done()
    finally:
        detached.cancel()
    if job.ended:
        text = job.text()
        return await _result(job, text, _remarks(args, text, time.monotonic() - began))
    if is_detached:
        cause = "The user chose not to wait."
    else:
        cause = f"Timed out after {timeout:g} s."
        if not (settings.bash_auto_background_on_timeout and _can_wait(context)):
            await _give_up(job, cause)
    task, limit = await _hand_over(
        job, args, context, seconds=settings.bash_task_timeout_s, cause=cause
    )
    return _running(task, job.news(context.room(ROOM)), [cause, *_prospects(limit, context)])


async def _start(job: Job, args: Args, cwd: str, context: Context) -> Output:
    """Put a command in the background, and watch it for long enough to see whether it got going."""
    wanted = min(args.timeout or context.config.background.bash_task_timeout_s, MAX_BACKGROUND_S)
    task, limit = await _hand_over(job, args, context, seconds=wanted, cause="Started.")
    notes = ["Started.", *_prospects(limit, context)]
    text = ""
    if args.terminal:
        from wirecode.tools import keyboard, task_input

        job.keyboard = keyboard.Keyboard(args.command, cwd, args.unsandboxed)
        await task_input.until_prompt(job)
        text = job.news(context.room(ROOM))
        notes.append(f'To type a line, ^C or ^D, give it as Bash\'s command, type_into="{task}".')
    else:
        await job.pause(FIRST_MOMENT_S)
    if job.ended:
        return await _result(job, text or job.text(), [f"{task} has ended already."])
    return _running(task, text, notes)


async def _type(args: Args, context: Context) -> Output:
    from wirecode.tools import task_input

    task = args.type_into
    job = await task_input.send(
        task, args.command, min(args.timeout, MAX_TIMEOUT_S), context=context
    )
    text = job.news(context.room(ROOM))
    if job.ended:
        return await _result(job, text, [f"{task} has ended."])
    if text[-1:] in ("", "\n"):
        return Output(_noted(text, [f"{task} shows no prompt, and may still be working."]))
    return Output(text)


async def _result(job: Job, text: str, notes: list[str]) -> Output:
    """The answer about a command that has ended; an error unless it succeeded."""
    try:
        code = await job.wait()
    except OSError as lost:  # as when the connection to a remote workspace drops
        raise ToolError(_noted(text, [str(lost)])) from None
    if code:
        cause = f"Exit code {code}." if code > 0 else f"Killed by signal {-code}."
        text = _noted(text, [cause, *notes])
        raise ToolError(text, display=job.display(text))
    text = _noted(text, notes) or "[No output.]"
    return Output(text, job.display(text))


def _remarks(args: Args, text: str, seconds: float) -> list[str]:
    """What the output of a foreground command does not show."""
    notes = []
    if seconds >= NOTABLE_S:
        notes.append(f"It took {seconds:.0f} s.")
    if _INTERACTIVE_REBASE.search(args.command) and "GIT_SEQUENCE_EDITOR" not in args.command:
        notes.append(
            "No editor opens here, so git takes a rebase's list as it stands. "
            "To change the list, set GIT_SEQUENCE_EDITOR to a command such as sed -i."
        )
    if _WANTED_INPUT.search(text[-200:]):
        notes.append("To give a command input, start it with terminal=true.")
    return notes


async def _hand_over(
    job: Job, args: Args, context: Context, seconds: float, cause: str
) -> tuple[str, float | None]:
    """Make a task of the command. Returns its id, and how long it may run."""
    job.keep()
    limit = None if args.disable_timeout else seconds or None
    try:
        task = context.background(job, one_line(args.description or args.command), limit)
    except ToolError as error:
        await _give_up(job, f"{cause} {error}")
    job.progress = lambda text: None  # the call is as good as over
    return task, limit


def _prospects(limit: float | None, context: Context) -> list[str]:
    """What will become of a command in the background."""
    if limit:
        notes = [f"It runs on in the background for up to {limit:g} s (see disable_timeout)."]
    else:
        notes = ["It runs on in the background."]
    if context.services.attended and context.services.agent == MAIN:
        notes.append("You are told when it ends.")
    else:
        notes.append("It is stopped when you give your answer, so do not say that it still runs.")
    if _can_wait(context):
        notes.append("If you need its result, call WaitFor first.")
    return notes


def _running(task: str, text: str, notes: list[str]) -> Output:
    display = Display(summary=f"in the background as {task}")
    return Output(f"{_noted(text, notes)}\ntask_id: {task}", display)


def _can_wait(context: Context) -> bool:
    return context.state.has_tool("WaitFor")


async def _give_up(job: Job, cause: str) -> NoReturn:
    await job.stop()
    raise ToolError(_noted(job.text(), [cause, "The command was stopped."]))


def _noted(text: str, notes: list[str]) -> str:
    if not notes:
        return text
    note = f"[{' '.join(notes)}]"
    return text.removesuffix("\n") + "\n" + note if text else note
