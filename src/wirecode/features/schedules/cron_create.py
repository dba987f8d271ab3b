"""CronCreate: have a prompt sent to this session later."""

from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.errors import WirecodeError
from wirecode.engine.feature import session_of
from wirecode.features.schedules import making, times, wording
from wirecode.features.schedules.store import Schedule
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = """\
Have a prompt sent to this session later, once or again and again. Only if the user asks.
It also runs after the user has left, and calls that need approval are then refused. \
A recurring one ends after a week. If you need the present time, run `date`."""
LONGEST_PROMPT = 8192  # bytes
FARTHEST_ONCE = 350 * times.DAY  # beyond that, the date has most likely just gone by


class Args(Struct):
    cron: Annotated[str, Meta(description="Local minute, hour, day of month, month, day of week")]
    prompt: str
    recurring: Annotated[bool, Meta(description="False: only at the next match")] = True


def example(subject: str) -> dict[str, str]:
    return {"cron": "0 9 * * *", "prompt": subject or "prompt"}


def _draft(args: Args, context: Context) -> Schedule:
    if len(args.prompt.encode()) > LONGEST_PROMPT:
        raise ToolError(f"The prompt may have {LONGEST_PROMPT:,} bytes.")
    when = making.When(cron=args.cron, recurring=args.recurring)
    try:
        schedule = making.draft_in(session_of(context), args.prompt, when)
    except WirecodeError as error:
        raise ToolError(error.message) from None
    assert schedule.due
    if not args.recurring and schedule.due > schedule.created + FARTHEST_ONCE:
        now = times.shown(schedule.created, times.zone_of(schedule.tz))
        raise ToolError(f"That is over 350 days away, so it may just have passed: it is {now}.")
    schedule.by_model = True
    return schedule


async def resolve(args: Args, context: Context) -> Action:
    schedule = _draft(args, context)
    assert schedule.due and schedule.cron
    first = times.shown(schedule.due, times.zone_of(schedule.tz))
    when = f"{times.in_words(schedule.cron)}, for a week" if args.recurring else f"Once, {first}"
    preview = Display(summary=when, body=f"{when}, also after you have left:\n{schedule.prompt}")
    return Action(subject=args.prompt, external=True, preview=preview)


async def run(args: Args, context: Context) -> Output:
    schedule = _draft(args, context)
    try:
        await making.add_in(session_of(context), schedule)
    except WirecodeError as error:
        raise ToolError(error.message) from None
    lines = wording.summary(schedule)
    if schedule.needs_client:
        lines.append("It runs only while this session is open.")
    return Output("\n".join(lines))
