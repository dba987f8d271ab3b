"""Watching the clock for one process: the server's fires all, any other its open sessions'."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.engine.unattended import Unattended
from wirecode.features.schedules.runs import PASSING, Firing
from wirecode.features.schedules.store import Run, Schedule, Store

SOON_MS = 2000  # until the next try, for a session that is busy
LATER_MS = 60_000  # for a missing key or a full disk, and to see what other processes have done
FAREWELL_S = 2  # for runs to store how they ended


class ScheduleTimer:
    """Holds the environments that were lent to it, which are never stored. The rest is on disk."""

    def __init__(self, unattended: Unattended) -> None:
        self.own_env: Mapping[str, str] | None = None  # a server's
        self.lent: dict[str, Mapping[str, str]] = {}  # by schedule
        self._unattended = unattended
        self._store = Store(unattended.home)
        self._firing: dict[str, asyncio.Task[Run | None]] = {}
        self._not_before: dict[str, int] = {}
        self._alarm: asyncio.Task[None] | None = None
        self._closed = False

    def look(self) -> None:
        """Start what is due, and set the alarm for the rest."""
        if self._closed:
            return
        now = self._unattended.clock.now()
        schedules, _ = self._store.every()
        self.lent = {each.id: self.lent[each.id] for each in schedules if each.id in self.lent}
        coming = []
        for schedule in filter(self._is_ours, schedules):
            due = now if schedule.open_run else schedule.due
            if due is None or schedule.id in self._firing:
                continue
            due = max(due, self._not_before.get(schedule.id, 0))
            if due <= now:
                self._not_before.pop(schedule.id, None)
                self._firing[schedule.id] = asyncio.create_task(self._fire(schedule))
            else:
                coming.append(due)
        if coming:
            self.look_at(min(*coming, now + LATER_MS))

    def look_at(self, moment: int) -> None:
        async def ring() -> None:
            await self._unattended.clock.sleep_until(moment)
            self._alarm = None
            try:
                self.look()
            except OSError:  # such as too many open files
                self.look_at(self._unattended.clock.now() + LATER_MS)

        if self._alarm:
            self._alarm.cancel()
        self._alarm = asyncio.create_task(ring())

    async def catch_up(self, env: Mapping[str, str]) -> list[Run]:
        """Lend `env` to the schedules that have none, and wait for the runs that are due."""
        schedules, _ = self._store.every()
        self.lent = {each.id: env for each in schedules} | self.lent
        self._not_before.clear()
        self.look()
        ended = await asyncio.gather(*map(asyncio.shield, self._firing.values()))
        return [run for run in ended if run]

    async def close(self) -> None:
        self._closed = True
        if self._alarm:
            self._alarm.cancel()
        if self._firing:
            _, late = await asyncio.wait(self._firing.values(), timeout=FAREWELL_S)
            for task in late:
                task.cancel()

    def _is_ours(self, schedule: Schedule) -> bool:
        if self._unattended.has_open(schedule.session):
            return True
        has_env = schedule.id in self.lent or self.own_env is not None
        return has_env and not schedule.needs_client

    async def _fire(self, schedule: Schedule) -> Run | None:
        id = schedule.id
        is_lent = id in self.lent or self._unattended.has_open(schedule.session)
        env = self.lent.get(id, self.own_env or {})
        try:
            return await Firing(self._unattended, id, env, is_lent=is_lent).run()
        except WirecodeError as error:
            if error.code in PASSING:
                self._not_before[id] = self._unattended.clock.now() + SOON_MS
            elif is_lent or id not in self.lent:  # otherwise one was lent meanwhile
                self._put_off(id, error.message)
        except Exception as error:
            logging.getLogger("wirecode").exception("Schedule %s could not run", id)
            self._put_off(id, f"It could not run: {error}")
        finally:
            del self._firing[id]
            if not self._closed:
                self.look_at(0)
        return None

    def _put_off(self, id: str, why: str) -> None:
        self._not_before[id] = self._unattended.clock.now() + LATER_MS
        with suppress(WirecodeError, OSError), self._store.editing(id) as schedule:
            schedule.waiting = why
