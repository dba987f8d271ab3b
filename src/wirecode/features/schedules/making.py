"""Making a schedule: checking what was asked for, and handing it to whoever will fire it."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.records import MAIN, Extension
from wirecode.engine.feature import SessionPorts
from wirecode.engine.unattended import Unattended
from wirecode.features.schedules import times
from wirecode.features.schedules.store import Schedule, Store
from wirecode.features.schedules.timer import ScheduleTimer

LONGEST_PROMPT = 100_000  # characters
# They describe the client that opened a session, or that client's own run.
NOT_INHERITED = ("cwd", "approvals", "questions", "output_schema")


class When(Struct, frozen=True, kw_only=True):
    """One of the first three, as it was written."""

    cron: str | None = None
    after: str | None = None
    at: str | None = None
    recurring: bool = True  # for a cron expression


def draft(prompt: str, when: When, *, cwd: str, env: Mapping[str, str], now: int) -> Schedule:
    if not prompt.strip():
        raise WirecodeError("INVALID", "The prompt is empty.")
    if len(prompt) > LONGEST_PROMPT:
        raise WirecodeError(
            "INVALID", f"A schedule's prompt may have {LONGEST_PROMPT:,} characters."
        )
    zone = times.zone_of(env.get("TZ"))
    match when.cron, when.after, when.at:
        case str(cron), None, None:
            due = times.first_match(cron, now, zone)
        case None, str(after), None:
            due = times.after_duration(after, now)
        case None, None, str(at):
            due = times.at_time(at, now, zone)
        case _:
            raise WirecodeError("INVALID", "Give one of --cron, --in and --at.")
    return Schedule(
        id=os.urandom(4).hex(),
        prompt=prompt,
        cron=when.cron and " ".join(when.cron.split()),
        recurring=when.recurring and when.cron is not None,
        tz=env.get("TZ"),
        created=now,
        due=due,
        cwd=cwd,
        path=env.get("PATH"),
    )


def draft_in(session: SessionPorts, prompt: str, when: When) -> Schedule:
    """One that runs in this session, under its rules and limits."""
    if session.options.ephemeral:
        raise WirecodeError("INVALID", "This session is not kept, so nothing can run in it later.")
    workspace = session.workspace
    now = session.unattended().clock.now()
    schedule = draft(
        workspace.redact(prompt), when, cwd=workspace.local_cwd, env=workspace.env, now=now
    )
    schedule.session = session.id
    schedule.needs_client = session.needs_client()
    if not schedule.needs_client:  # otherwise its options may hold keys, and are of no use
        given = msgspec.to_builtins(session.options)
        inherited = {k: v for k, v in given.items() if k not in NOT_INHERITED}
        schedule.options = storable(inherited, workspace.redact)
        if model := session.main.model:
            schedule.variables = telling_variables(schedule, model.base_url, workspace.env)
    return schedule


def storable(options: Mapping[str, Any], redact: Callable[[str], str]) -> dict[str, Any]:
    """The options without any key. Instructions can lose one, but a server would not work."""
    if any(redact(source) != source for source in options.get("mcp_config", ())):
        problem = "--mcp-config has a key in it, and a schedule stores none."
        raise WirecodeError("INVALID", f"{problem} Give it the name of a file instead.")
    if text := options.get("append_system_prompt"):
        return {**options, "append_system_prompt": redact(text)}
    return dict(options)


def telling_variables(schedule: Schedule, address: str, env: Mapping[str, str]) -> list[str]:
    """Without these, the model would be looked for elsewhere, or asked without its key."""
    if "base_url" in schedule.options:
        return [name for name in ("WIRECODE_API_KEY",) if env.get(name)]
    addresses = {name: value.rstrip("/") for name, value in env.items() if "://" in value}
    return sorted(name for name, value in addresses.items() if address.startswith(value))


async def add_in(session: SessionPorts, schedule: Schedule) -> None:
    """This process fires it while the session is open here, and the server after that."""
    unattended = session.unattended()
    if schedule.needs_client:
        Store(unattended.home).add(schedule)
    else:
        await hand_over(unattended, schedule, session.workspace.env)
    session.append(MAIN, Extension("schedules.added", schedule.id))
    unattended.own(ScheduleTimer).look()


async def hand_over(unattended: Unattended, schedule: Schedule, env: Mapping[str, str]) -> None:
    """The server stores it, so that it has `env` before the schedule can be due."""
    await unattended.call_server("schedule_keep", {"schedule": schedule}, env=env)
