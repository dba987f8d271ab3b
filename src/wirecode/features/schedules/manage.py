"""What a client can do with schedules, outside any session."""

import asyncio
from collections.abc import Mapping
from typing import Any

from wirecode.core.errors import WirecodeError
from wirecode.engine.feature import AppPorts, Handler
from wirecode.features.schedules import making
from wirecode.features.schedules.runs import Firing
from wirecode.features.schedules.store import Schedule, Store
from wirecode.features.schedules.timer import ScheduleTimer
from wirecode.features.schedules.views import RunView, ScheduleView, view_of, view_of_run

NO_SERVER = "No server is running, so nothing fires. `wirecode schedule run` starts one."


class Schedules:
    def __init__(self, app: AppPorts) -> None:
        self._app = app
        self._store = Store(app.home)

    def methods(self) -> Mapping[str, Handler]:
        return {
            "schedule_add": self.add,
            "schedule_list": self.every,
            "schedule_remove": self.remove,
            "schedule_run": self.run,
            "schedule_catch_up": self.catch_up,
            "schedule_keep": self.keep,
        }

    async def add(
        self,
        prompt: str,
        *,
        cron: str | None,
        after: str | None,
        at: str | None,
        options: dict[str, Any],
    ) -> tuple[ScheduleView, list[str]]:
        unattended, env = self._app.unattended(), self._app.env
        when = making.When(cron=cron, after=after, at=at)
        schedule = making.draft(
            prompt, when, cwd=self._app.cwd, env=env, now=unattended.clock.now()
        )
        tried = await unattended.rehearse(options, cwd=schedule.cwd, env=env)
        schedule.prompt = tried.redact(prompt)
        # Named, since another environment could have another default.
        schedule.options = {"model": tried.model.alias} | making.storable(options, tried.redact)
        schedule.variables = making.telling_variables(schedule, tried.model.base_url, env)
        await making.hand_over(unattended, schedule, env)
        return view_of(schedule, self._store), tried.notices

    async def every(self, id: str) -> tuple[list[ScheduleView], list[str]]:
        if id:
            found, warnings = [self._store.read(self._store.find(id))], list[str]()
        else:
            found, warnings = self._store.every()
        unfinished = [each for each in found if each.due is not None or each.open_run]
        if not all(each.needs_client for each in unfinished):
            warnings += [] if await self._app.unattended().server_runs() else [NO_SERVER]
        return [view_of(each, self._store) for each in found], warnings

    async def remove(self, id: str) -> str:
        return remove(self._store, id)

    async def run(self, id: str) -> RunView:
        schedule = self._store.read(self._store.find(id))
        unattended = self._app.unattended()
        try:
            run = await Firing(
                unattended, schedule.id, self._app.env, is_lent=True, by_hand=True
            ).run()
        except asyncio.CancelledError:
            # The turn goes on without its client, so the timer sees it to its end.
            if unattended.hosted:
                unattended.own(ScheduleTimer).lent.setdefault(schedule.id, self._app.env)
                unattended.own(ScheduleTimer).look_at(0)
            raise
        assert run
        return view_of_run(run, schedule)

    async def catch_up(self) -> list[str]:
        unattended = self._app.unattended()
        if not unattended.hosted:
            return list(await unattended.call_server("schedule_catch_up", {}, env=self._app.env))
        return [run.status for run in await unattended.own(ScheduleTimer).catch_up(self._app.env)]

    async def keep(self, schedule: Schedule) -> None:
        """How one engine hands a new schedule to the server, with its client's environment."""
        unattended = self._app.unattended()
        if not unattended.hosted or len(schedule.id) != 8 or not schedule.id.isalnum():
            raise WirecodeError("INVALID", "Use schedule_add.")
        self._store.add(schedule)
        timer = unattended.own(ScheduleTimer)
        timer.lent[schedule.id] = self._app.env
        timer.look()


def remove(store: Store, start: str) -> str:
    """Says what became of it."""
    id = store.find(start)
    goes_on = " Its present run goes on to its end." if store.is_running(id) else ""
    store.remove(id)
    return f"Removed schedule {id}.{goes_on}"


def near(store: Store, session: str, cwd: str) -> tuple[list[Schedule], list[str]]:
    """Those of one session and of its folder."""
    found, warnings = store.every()
    return [each for each in found if each.session == session or each.cwd == cwd], warnings
