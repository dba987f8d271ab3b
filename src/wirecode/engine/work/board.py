"""Background work as the task tools and clients see it."""

from __future__ import annotations

import asyncio
import contextlib
from typing import TYPE_CHECKING

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core import work as machine
from wirecode.core.history import last_reply
from wirecode.core.state import Work
from wirecode.core.turn import steers
from wirecode.core.views import TaskInfo
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.log import SessionLog
from wirecode.engine.work.commands import Commands
from wirecode.tools.base import ToolError

if TYPE_CHECKING:
    from wirecode.tools.job import Job

OUTPUT_CHARS = 32_768


class TaskBoard:
    """Has no state of its own. With an `owner`, only that agent's tasks are seen."""

    def __init__(self, *, log: SessionLog, drivers: Drivers, commands: Commands, most: int) -> None:
        self._log = log
        self._drivers = drivers
        self._commands = commands
        self._most = most

    def check_room(self, promised: int = 0) -> None:
        """`promised` is the tasks that are about to be logged."""
        if promised + sum(map(_is_task, self._log.main.ledger.open_work.values())) >= self._most:
            raise ToolError(f"{self._most} background tasks are running already; stop one first.")

    def adopt(self, owner: str, job: Job, description: str, limit: float | None) -> str:
        self.check_room()
        return self._commands.adopt(owner, job, description, limit)

    def listing(self, owner: str | None = None) -> list[TaskInfo]:
        return [self._describe(work) for work in self._tasks(owner).values()]

    def job(self, id: str, owner: str) -> Job | None:
        """A task's command; None for a subagent, or for a command of an earlier process."""
        return self._commands.job(self._find(id, owner).id)

    async def output(self, id: str, owner: str | None = None) -> str:
        work = self._find(id, owner)
        info = self._describe(work)
        head = f"task_id: {id}\nstatus: {info.status} {info.reason}".strip()
        if work.kind == "agent":
            state = self._log.loaded.get(id)
            return f"{head}\n{last_reply(state.branch) if state else work.report}"
        job = self._commands.job(id)
        text = (
            job.tail(OUTPUT_CHARS)
            if job
            else await self._commands.stored_output(work, OUTPUT_CHARS)
        )
        return f"{head}\noutput_path: {work.output}\n{text}"

    async def stop(self, id: str, reason: str, owner: str | None = None) -> None:
        work = self._find(id, owner)
        driver = self._drivers.main
        await driver.submit(e.StopWork(id, reason))
        if not driver.pending:  # or it is reported when the session is recovered
            await driver.until(lambda: work.phase == "done")

    async def wait(self, owner: str, id: str, timeout: float) -> None:
        """Until that task ends, or any of the owner's without an id, or the user says something."""
        tasks = [self._find(id, owner)] if id else self._tasks(owner).values()
        running = [work for work in tasks if work.phase != "done"]
        state = self._log.state(owner)

        def interrupts(item: r.TurnSteer) -> bool:
            if not item.wakes:
                return False
            # A task may have ended while the model was still writing this call.
            return self._log.features.origin(item.origin).request or not id

        def over() -> bool:
            ended = not running or any(work.phase == "done" for work in running)
            return ended or any(map(interrupts, steers(state)))

        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._drivers.main.until(over), timeout)

    def _tasks(self, owner: str | None) -> dict[str, Work]:
        known = machine.known(self._log.main)
        return {id: w for id, w in known.items() if _is_task(w) and owner in (None, w.owner)}

    def _find(self, id: str, owner: str | None) -> Work:
        known = self._tasks(owner)
        if id not in known:
            raise ToolError(f'There is no task "{id}" (tasks: {", ".join(known) or "none"}).')
        return known[id]

    def _describe(self, work: Work) -> TaskInfo:
        info = TaskInfo(work.id, work.kind, work.description, status="running")
        if work.phase == "done":
            info.status = work.status or "cancelled"
            info.reason = work.reason
        elif self._drivers.main.pending:
            info.status = "interrupted"
        return info


def _is_task(work: Work) -> bool:
    return work.background and work.kind != "shell"
