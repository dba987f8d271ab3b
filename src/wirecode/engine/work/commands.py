"""Commands that outlast a call: those in the background, and the user's own."""

from __future__ import annotations

import asyncio
import os
from itertools import count
from typing import TYPE_CHECKING

from wirecode.core import events
from wirecode.core import records as r
from wirecode.core.state import Work
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.feed import Feed
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.workspace import Workspace

if TYPE_CHECKING:
    from wirecode.engine.work.terminal import UserTerminal
    from wirecode.tools.job import Job

SHELL_TIMEOUT_S = 600
NOTICE_CHARS = 2000


class Commands:
    """Holds the process behind each command that the log shows as running in this process."""

    def __init__(
        self, *, workspace: Workspace, spool: str, log: SessionLog, drivers: Drivers, feed: Feed
    ) -> None:
        self._workspace = workspace
        self._spool = spool
        self._log = log
        self._drivers = drivers
        self._feed = feed
        self._jobs: dict[str, Job] = {}  # also those that have ended, whose output is still read
        self._limits: dict[str, float | None] = {}
        # The user's commands, until they start.
        self._unredacted: dict[str, tuple[str, UserTerminal | None]] = {}

    def job(self, id: str) -> Job | None:
        return self._jobs.get(id)

    def adopt(self, owner: str, job: Job, description: str, limit: float | None) -> str:
        """Take over a running command from its call."""
        known = self._log.main.ledger.work
        names = (f"task-{number}" for number in count(1))
        id = next(name for name in names if name not in known and name not in self._jobs)
        self._jobs[id] = job
        self._limits[id] = limit
        started = r.TaskStarted(id, "process", owner, description=description, output=job.path)
        self._drivers.main.append(started)
        return id

    async def run_for_user(self, command: str, terminal: UserTerminal | None) -> str:
        """The command runs on, and is logged, even if the caller stops waiting."""
        id = f"shell-{os.urandom(4).hex()}"
        self._unredacted[id] = command, terminal
        self._limits[id] = None if terminal else SHELL_TIMEOUT_S
        shown = self._workspace.redact(command)
        await self._drivers.main.log(r.ShellStarted(id, shown, f"{self._spool}/{id}.log"))
        await self._drivers.main.until(lambda: id not in self._log.main.ledger.open_work)
        return self._log.main.ledger.work[id].report

    async def wait(self, work: Work) -> r.WorkEnded:
        if work.id in self._unredacted:
            await self._start_for_user(work)
        limit = self._limits[work.id]
        try:
            code = await asyncio.wait_for(self._jobs[work.id].wait(), limit)
        except TimeoutError:
            return r.WorkEnded(work.id, "failed", f"stopped at its limit of {limit:g} s")
        return r.WorkEnded(work.id, "failed" if code else "completed", f"exit code {code}")

    async def end(self, work: Work) -> str:
        """Stop a background command if it still runs, and return its last output."""
        await self._stop(work)
        job = self._jobs.get(work.id)
        return job.tail(NOTICE_CHARS) if job and work.status != "cancelled" else ""

    async def end_for_user(self, work: Work) -> str:
        await self._stop(work)
        job = self._jobs.pop(work.id, None)
        text = job.text() if job else await self.stored_output(work, NOTICE_CHARS)
        if work.status != "completed":
            text += f"\n[{work.reason[:1].upper()}{work.reason[1:]}.]"
        return text

    async def stored_output(self, work: Work, most: int) -> str:
        """The end of what a command printed, from its file."""
        local = self._workspace.local
        if (stat := await local.stat(work.output)) is None:
            return ""
        return (await local.read(work.output, max(stat.size - most, 0))).decode(errors="replace")

    async def _start_for_user(self, work: Work) -> None:
        from wirecode.tools.job import Job

        await self._log.sync()
        command, terminal = self._unredacted.pop(work.id)
        workspace = self._workspace
        if terminal:
            process = await terminal.start(command, workspace)
        else:
            process = await workspace.host.spawn(command, workspace.cwd)
        job = self._jobs[work.id] = Job(
            process,
            path=work.output,
            progress=lambda text: self._feed.emit(events.ToolProgress(work.id, text)),
            redact=self._workspace.redact,
        )
        job.keep()

    async def _stop(self, work: Work) -> None:
        self._limits.pop(work.id, None)
        self._unredacted.pop(work.id, None)
        if (job := self._jobs.get(work.id)) and not job.ended:
            await job.stop()
