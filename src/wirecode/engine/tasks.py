"""Background work: commands and subagents that outlast the call that started them."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Literal

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.history import last_reply, reminder
from wirecode.core.state import State
from wirecode.core.views import TaskInfo
from wirecode.engine.driver import Driver
from wirecode.engine.feed import Feed
from wirecode.host.base import Host
from wirecode.llm.messages import Text
from wirecode.tools.base import ToolError
from wirecode.tools.job import Job

NOTICE_CHARS, OUTPUT_CHARS = 2000, 32_768


class Ending(Struct, frozen=True):
    status: r.Status
    reason: str
    report: str = ""


class _Live(Struct):
    task: asyncio.Task[Ending]
    job: Job | None
    stopped: str = ""  # why


class Tasks:
    def __init__(
        self,
        states: Mapping[str, State],
        driver: Callable[[str], Driver | None],
        feed: Feed,
        local: Host,
        most: int,
    ) -> None:
        self._states, self._ledger = states, states[r.MAIN].ledger
        self._driver, self._feed, self._local, self._most = driver, feed, local, most
        self._live: dict[str, _Live] = {}
        self._jobs: dict[str, Job] = {}  # also those that have ended
        self._commands = len(self._ledger.tasks)

    @property
    def agents_running(self) -> bool:
        return any(live.job is None for live in self._live.values())

    def check_room(self) -> None:
        if len(self._live) >= self._most:
            raise ToolError(f"{self._most} background tasks are running already; stop one first.")

    def adopt(self, owner: str, job: Job, description: str, timeout: float | None) -> str:
        self.check_room()
        self._commands += 1
        id = f"task-{self._commands}"
        self._jobs[id] = job
        self.start(id, "process", owner, description, lambda: _command(job, timeout), job)
        return id

    def start(
        self,
        id: str,
        kind: Literal["process", "agent"],
        owner: str,
        description: str,
        work: Callable[[], Awaitable[Ending]],
        job: Job | None = None,
    ) -> None:
        if id in self._live:
            return
        started = r.TaskStarted(id, kind, owner, description, job.path if job else "")
        if id not in self._ledger.tasks or id in self._ledger.ended:
            self._append(r.MAIN, started)
        live = self._live[id] = _Live(asyncio.ensure_future(work()), job)

        def report(task: asyncio.Task[Ending]) -> None:
            del self._live[id]
            if task.cancelled():
                self._end(started, Ending("cancelled", live.stopped))
            elif error := task.exception():
                self._end(started, Ending("failed", str(error)))
            else:
                self._end(started, task.result())

        live.task.add_done_callback(report)

    def close_lost(self) -> None:
        """End, in the log, the tasks that died with an earlier process."""
        for id, task in list(self._ledger.tasks.items()):
            if id not in self._ledger.ended and id not in self._live:
                self._end(task, Ending("cancelled", "it ended when Wirecode did"))

    def _end(self, task: r.TaskStarted, ending: Ending) -> None:
        text = f"Background task {task.id} ({task.description}) {ending.status}: {ending.reason}"
        # The model trusts a reminder, so what the task itself wrote stays outside it.
        report = f"\n<task-output>\n{ending.report}\n</task-output>" if ending.report else ""
        notice = Text(reminder(text).text + report)
        id = f"{task.id}/{self._ledger.tasks.get(task.id, task).seq}"
        # The notice goes first and only once, so that a crash in between loses nothing.
        if id not in self._states[task.owner].ledger.input_ids:
            wakes = ending.status != "cancelled"
            self._append(task.owner, r.TurnSteer(id, (notice,), "task", wakes))
        self._append(r.MAIN, r.TaskEnded(task.id, ending.status, ending.reason))

    def _append(self, agent: str, record: r.Record) -> None:
        if driver := self._driver(agent):
            driver.append(record)

    def listing(self, owner: str = "") -> list[TaskInfo]:
        ended = self._ledger.ended
        return [
            TaskInfo(id, task.kind, task.description, "running")
            if id not in ended
            else TaskInfo(id, task.kind, task.description, ended[id].status, ended[id].reason)
            for id, task in self._ledger.tasks.items()
            if owner in ("", task.owner)
        ]

    def _find(self, id: str, owner: str) -> TaskInfo:
        known = {task.id: task for task in self.listing(owner)}
        if id not in known:
            raise ToolError(f'There is no task "{id}" (tasks: {", ".join(known) or "none"}).')
        return known[id]

    def job(self, id: str, owner: str) -> Job | None:
        """A task's command; None for a subagent, or for a command of an earlier process."""
        self._find(id, owner)
        return self._jobs.get(id)

    async def output(self, id: str, owner: str = "") -> str:
        info, path = self._find(id, owner), self._ledger.tasks[id].output
        head = f"task_id: {id}\nstatus: {info.status} {info.reason}".strip()
        if not path:
            return f"{head}\n{last_reply(self._states[id])}"
        if id in self._live and (job := self._live[id].job):
            text = job.tail(OUTPUT_CHARS)
        elif stat := await self._local.stat(path):
            data = await self._local.read(path, max(stat.size - OUTPUT_CHARS, 0))
            text = data.decode(errors="replace")
        else:
            text = ""
        return f"{head}\noutput_path: {path}\n{text}"

    async def stop(self, id: str, reason: str, owner: str = "") -> None:
        self._find(id, owner)
        if live := self._live.get(id):
            if not live.stopped:
                live.stopped = reason
                live.task.cancel()
            if live.job:
                await live.job.stop()
            await asyncio.wait([live.task])

    async def stop_all(self, reason: str, owner: str = "") -> None:
        running = [task.id for task in self.listing(owner) if task.id in self._live]
        await asyncio.gather(*(self.stop(id, reason) for id in running))

    async def wait(self, owner: str, id: str, timeout: float) -> None:
        """Until that task ends, or any of the owner's without an id, or the user says something."""
        tasks = [self._find(id, owner)] if id else self.listing(owner)
        running, state = {task.id for task in tasks} & self._live.keys(), self._states[owner]
        # A task may have ended while the model was still writing this call.
        origins = ("user",) if id else ("user", "task")

        def over() -> bool:
            steers = (item for item in state.inbox.values() if isinstance(item, r.TurnSteer))
            steered = any(steer.wakes and steer.origin in origins for steer in steers)
            return steered or not running or not running <= self._live.keys()

        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._feed.until(over), timeout)


async def _command(job: Job, timeout: float | None) -> Ending:
    try:
        code = await asyncio.wait_for(job.wait(), timeout)
    except TimeoutError:
        await job.stop()
        return Ending("failed", f"stopped at its limit of {timeout:g} s", job.tail(NOTICE_CHARS))
    return Ending("failed" if code else "completed", f"exit code {code}", job.tail(NOTICE_CHARS))
