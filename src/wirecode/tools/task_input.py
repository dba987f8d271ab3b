"""Typing into a background command, which Bash does so that its rules and hooks apply."""

import re
import time

from wirecode.core.actions import Action, Display
from wirecode.tools.base import Context, ToolError
from wirecode.tools.job import Job
from wirecode.tools.keyboard import KEYS, Keyboard

MAX_BYTES = 4000  # a terminal drops what a line has beyond 4 KiB
PATIENCE_S = 5
QUIET_S = 0.2


def resolve(task: str, text: str, context: Context) -> Action:
    keys = keystrokes(text)
    preview = Display("command", f"(typed into {task})", text)
    try:
        _, keyboard = _find(task, context)
    except ToolError as error:  # an earlier call of the same reply may yet start it
        return Action(subject=text, exclusive=True, preview=preview, problem=str(error))
    script = keyboard.judged[context.call_id] = keyboard.script(keys)
    return Action(
        subject=text,
        command=script,
        cwd=keyboard.cwd,
        unsandboxed=keyboard.unsandboxed,
        exclusive=True,
        preview=preview,
    )


async def send(task: str, text: str, seconds: float, context: Context) -> Job:
    """Type `text`, and wait for the reply."""
    keys = keystrokes(text)
    job, keyboard = _find(task, context)
    if keyboard.judged.pop(context.call_id, None) != keyboard.script(keys):
        raise ToolError(f"{task} changed while this input waited, so it was not sent. Try again.")
    keyboard.remember(keys)
    job.send(keys)
    await until_prompt(job, seconds)
    return job


async def until_prompt(job: Job, seconds: float = 0) -> None:
    """Until new output comes to rest in the middle of a line, the command ends, or time is up."""
    deadline = time.monotonic() + (seconds or PATIENCE_S)
    while not job.ended and time.monotonic() < deadline:
        before = job.mark()
        await job.pause(QUIET_S)
        if job.mark() == before and job.since(job.typed_at)[-1:] not in ("", "\n"):
            return


def _find(task: str, context: Context) -> tuple[Job, Keyboard]:
    job = context.services.tasks.job(task, context.services.agent)
    if job is None or job.ended:
        raise ToolError(f"{task} is not a running command. TaskOutput shows how it stands.")
    if job.keyboard is None:
        raise ToolError(f"{task} takes no input. Start the command with terminal=true.")
    return job, job.keyboard


def keystrokes(text: str) -> str:
    """What typing `text` sends: a key, or whole lines."""
    if key := KEYS.get(text.strip()):
        return key
    # With a line editor, these would complete or recall text that the rules have not seen.
    if re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text):
        raise ToolError("Input cannot hold tabs or control keys. Send ^C or ^D by itself.")
    if len(text.encode()) > MAX_BYTES:
        raise ToolError(f"Input is limited to {MAX_BYTES:,} bytes. Send it in parts, or in a file.")
    if text.rstrip("\n").endswith("\\"):
        raise ToolError("Input cannot end with a backslash. Send the whole command at once.")
    return text.removesuffix("\n") + "\n"
