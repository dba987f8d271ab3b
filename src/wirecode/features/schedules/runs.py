"""One run of a schedule.

Its session is opened, then the run and the next due time are stored in one write, and only then
is the prompt sent, under the run's id. Wherever a crash falls, the prompt is neither lost nor
sent twice.
"""

import os
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from wirecode.core.errors import WirecodeError, lacks_key
from wirecode.core.text import clip, mentions
from wirecode.engine.unattended import HeldSession, RunOutcome, Unattended
from wirecode.features.schedules import times
from wirecode.features.schedules.store import Run, Schedule, Store

LIFE_OF_MODELS = 7 * times.DAY  # what a model has scheduled must not spend money for ever
KEPT_TEXT = 2000
# A stored session has these in its log, where the user may have changed them since.
LOGGED = (
    "model",
    "base_url",
    "effort",
    "mode",
    "plan",
    "agent",
    "agent_file",
    "add_dirs",
    "ssh",
    "worktree",
)
PASSING = ("SESSION_LOCKED", "BUSY", "CLOSED", "DISCONNECTED")


class Firing:
    """Without `by_hand`, it runs only what is due. `is_lent` tells whose environment `env` is."""

    def __init__(
        self,
        unattended: Unattended,
        id: str,
        env: Mapping[str, str],
        *,
        is_lent: bool,
        by_hand: bool = False,
    ) -> None:
        self._unattended = unattended
        self._store = Store(unattended.home)
        self._id = id
        self._env = env
        self._is_lent = is_lent
        self._by_hand = by_hand

    async def run(self) -> Run | None:
        """Finish the run that a crash left, or do a new one. Raises if it has to wait."""
        with self._store.running(self._id):
            schedule = self._store.read(self._id)
            run = schedule.open_run
            is_due = schedule.due is not None and schedule.due <= self._unattended.clock.now()
            if not (run or is_due or self._by_hand):
                return None  # another process was first
            try:
                async with AsyncExitStack() as stack:
                    held = await self._hold(schedule, stack)
                    run = run or await self._begin(schedule, held)
                    files = [] if schedule.by_model else mentions(schedule.prompt)
                    text = _prompt(schedule, run)
                    outcome = await held.run(text, id=run.id, files=files, since=run.since)
            except WirecodeError as error:
                if error.code in (*PASSING, "NEEDS_KEY", "NO_SCHEDULE"):
                    raise
                is_orphan = error.code == "NO_SESSION" and schedule.session is not None
                failure = RunOutcome("failed", error.message)
                return self._end(run or self._claim(), failure, is_last=is_orphan)
            await self._tidy(schedule, run)
            return self._end(run, outcome)

    async def _tidy(self, schedule: Schedule, run: Run) -> None:
        """Runs that change nothing leave no worktrees behind."""
        if run.worktree and not self._unattended.has_open(run.session):
            drop = self._unattended.drop_unchanged_worktree
            if await drop(run.worktree, cwd=schedule.cwd, env=self._env):
                run.worktree = None

    async def _hold(self, schedule: Schedule, stack: AsyncExitStack) -> HeldSession:
        if not self._is_lent:
            if missing := [name for name in schedule.variables if name not in self._env]:
                raise _needs_key(f"it had {', '.join(missing)}, and the server does not")
            if schedule.path:
                self._env = {**self._env, "PATH": schedule.path}
        session = schedule.open_run.session if schedule.open_run else schedule.session
        if schedule.needs_client and not self._unattended.has_open(session):
            raise WirecodeError("BUSY", f"It runs only while session {session} is open.")
        options = _resuming(schedule.options) if session else schedule.options
        try:
            holding = self._unattended.hold(session, options, cwd=schedule.cwd, env=self._env)
            return await stack.enter_async_context(holding)
        except WirecodeError as error:
            is_about_model = lacks_key(error) or error.code in ("UNKNOWN_MODEL", "NO_MODEL")
            if is_about_model and not self._is_lent:
                raise _needs_key(error.message.rstrip(".")) from None
            raise

    async def _begin(self, schedule: Schedule, held: HeldSession) -> Run:
        if obstacle := await held.obstacle():
            raise WirecodeError("BUSY", f"Session {held.id} {obstacle}.")
        has_own = schedule.options.get("worktree") is True
        worktree = await held.worktree_name() if has_own else None
        return self._claim(session=held.id, since=held.seq, worktree=worktree)

    def _claim(
        self, *, session: str | None = None, since: int = 0, worktree: str | None = None
    ) -> Run:
        now = self._unattended.clock.now()
        with self._store.editing(self._id) as schedule:
            run = Run(
                id=os.urandom(6).hex(),
                started=now,
                times=_take_due_times(schedule, now),
                session=session,
                since=since,
                worktree=worktree,
            )
            schedule.runs.append(run)
            schedule.waiting = None
        return run

    def _end(self, run: Run, outcome: RunOutcome, *, is_last: bool = False) -> Run:
        """Returns it with its whole text."""
        run.ended = self._unattended.clock.now()
        run.status = outcome.status
        run.cost = outcome.cost
        run.tokens = outcome.tokens
        run.unapproved = outcome.unapproved
        run.text = clip(outcome.text, KEPT_TEXT)
        with suppress(WirecodeError), self._store.editing(self._id) as schedule:  # or it is gone
            schedule.runs[-1:] = [run]
            schedule.waiting = None
            schedule.due = None if is_last else schedule.due
        run.text = outcome.text
        return run


def is_stale(schedule: Schedule, now: int) -> bool:
    """Whether its next run is its last."""
    return schedule.by_model and schedule.recurring and now - schedule.created >= LIFE_OF_MODELS


def _take_due_times(schedule: Schedule, now: int) -> int:
    """Move it past all the times that have come, and return their number."""
    due = schedule.due
    if due is None or due > now:
        return 0
    schedule.due = None
    if not (schedule.cron and schedule.recurring):
        return 1
    zone = times.zone_of(schedule.tz)
    if not is_stale(schedule, now):
        schedule.due = times.next_match(schedule.cron, now, zone)
    return 1 + times.count_matches(schedule.cron, due, now, zone)


def _resuming(options: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in options.items() if name not in LOGGED}
    return kept | {"keep_mode": True}


def _prompt(schedule: Schedule, run: Run) -> str:
    """A person's is sent as typed. A model's is marked, so it passes for no command."""
    if not schedule.by_model:
        return schedule.prompt
    facts = [f"Your scheduled prompt {schedule.id} is due."]
    if run.times > 1:
        facts.append(f"It stands for {run.times} times that came due.")
    if is_stale(schedule, run.started):
        facts.append("It is a week old, so this is its last run.")
    return f"{' '.join(facts)}\n\n{schedule.prompt}"


def _needs_key(cause: str) -> WirecodeError:
    advice = "`wirecode schedule run` lends the server your terminal's keys."
    return WirecodeError("NEEDS_KEY", f"It cannot reach its model: {cause}. {advice}")
