"""Schedules as clients get them, with the words that every client shows."""

from typing import Any, Literal

from msgspec import Struct

from wirecode.core.figures import amount, dollars, dotted
from wirecode.core.text import counted
from wirecode.features.schedules import times
from wirecode.features.schedules.store import Run, Schedule, Store

MAY_HOLD_KEYS = ("mcp_", "base_url")  # options
State = Literal["scheduled", "running", "interrupted", "waiting", "done"]


class RunView(Struct, kw_only=True):
    status: Literal["running", "interrupted", "completed", "failed", "cancelled"]
    started: int
    ended: int | None
    session: str | None
    worktree: str | None
    times: int
    cost: float | None
    tokens: int
    unapproved: int
    text: str
    when: str  # `started`, in the schedule's time zone
    spent: str
    remarks: str


class ScheduleView(Struct, kw_only=True):
    id: str
    prompt: str
    state: State
    cron: str | None
    recurring: bool
    due: int | None
    cwd: str
    session: str | None
    options: dict[str, Any]
    when: str  # in words
    next: str | None  # `due`, in the schedule's time zone
    note: str | None  # why it waits, or what it depends on
    runs: list[RunView]  # the latest first


def view_of(schedule: Schedule, store: Store) -> ScheduleView:
    is_cut_short = bool(schedule.open_run) and not store.is_running(schedule.id)
    runs = [view_of_run(run, schedule) for run in reversed(schedule.runs)]
    if is_cut_short:
        runs[0].status = "interrupted"
    note = schedule.waiting
    if schedule.needs_client and schedule.due is not None:
        note = note or f"It runs only while session {schedule.session} is open."
    when = times.in_words(schedule.cron) if schedule.cron and schedule.recurring else "Once"
    return ScheduleView(
        id=schedule.id,
        prompt=schedule.prompt,
        state=_state(schedule, is_cut_short),
        cron=schedule.cron,
        recurring=schedule.recurring,
        due=schedule.due,
        cwd=schedule.cwd,
        session=schedule.session,
        options={k: v for k, v in schedule.options.items() if not k.startswith(MAY_HOLD_KEYS)},
        when=when,
        next=None if schedule.due is None else _shown(schedule.due, schedule),
        note=note,
        runs=runs,
    )


def view_of_run(run: Run, schedule: Schedule) -> RunView:
    over = "over " if run.times >= times.MOST_COUNTED else ""
    unapproved = f"{counted(run.unapproved, 'call')} refused for lack of approval"
    return RunView(
        status=run.status,
        started=run.started,
        ended=run.ended,
        session=run.session,
        worktree=run.worktree,
        times=run.times,
        cost=run.cost,
        tokens=run.tokens,
        unapproved=run.unapproved,
        text=run.text,
        when=_shown(run.started, schedule),
        spent=dotted(dollars(run.cost), f"{amount(run.tokens)} tokens" if run.tokens else None),
        remarks=dotted(
            unapproved if run.unapproved else None,
            "run by hand" if run.times == 0 else None,
            f"for {over}{run.times:,} due times" if run.times > 1 else None,
            run.worktree and f"worktree {run.worktree}",
        ),
    )


def _state(schedule: Schedule, is_cut_short: bool) -> State:
    if schedule.open_run:
        return "interrupted" if is_cut_short else "running"
    if schedule.due is None:
        return "done"
    return "waiting" if schedule.waiting else "scheduled"


def _shown(moment: int, schedule: Schedule) -> str:
    return times.shown(moment, times.zone_of(schedule.tz))
