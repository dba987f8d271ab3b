"""A session's way from being read to acting, and on to being closed."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack

from wirecode.core import agent as machine
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core import undo
from wirecode.engine.agent.agent import Agent
from wirecode.engine.feature import Runtime
from wirecode.engine.services.changes import Changes
from wirecode.engine.services.driver import Lifecycle
from wirecode.engine.services.log import SessionLog
from wirecode.engine.session.streams import Streams
from wirecode.host.base import Host
from wirecode.journal import catalog
from wirecode.journal.layout import log_path

CLOSE_TIMEOUT_S = 12
CLOSED = "Wirecode was closed"


class SessionLifecycle:
    """Until `wake`, no model, tool or subagent runs. After `close`, nothing is left running."""

    def __init__(
        self,
        main: Agent,
        *,
        host: Host,
        log: SessionLog,
        changes: Changes,
        finish_rewind: Callable[[], Awaitable[None]],
        subagents: Mapping[str, Agent],
        runtimes: Sequence[Runtime],
        streams: Streams,
        resources: AsyncExitStack,
    ) -> None:
        self.closed = False
        self._suspending = False
        self._main = main
        self._host = host
        self._log = log
        self._changes = changes
        self._finish_rewind = finish_rewind
        self._subagents = subagents
        self._runtimes = runtimes
        self._streams = streams
        self._resources = resources
        self._saving: set[asyncio.Task[None]] = set()
        log.observers.append(self._observe)

    @property
    def working(self) -> bool:
        """Whether closing the session would cut anything short, background commands included."""
        driver = self._main.driver
        if driver.lifecycle is Lifecycle.ACTIVE:
            return machine.unfinished(driver.state, self._log.features)
        open_work = driver.state.ledger.open_work.values()
        return not driver.closed_by and any(work.seq > self._log.opened_at for work in open_work)

    async def wake(self, resume: bool, attendance: r.Attendance | None = None) -> None:
        """Go on with what a crash left open, or else close it."""
        driver = self._main.driver
        if driver.lifecycle is not Lifecycle.DORMANT:
            return
        if driver.state.calls or driver.state.ledger.open_work:
            from wirecode.engine.session.litter import remove_staged_files

            await remove_staged_files(self._host, driver.state)
        if driver.state.past.rewinding:
            await self._finish_rewind()
        if resume and driver.pending:  # its open calls need their tools
            for runtime in self._runtimes:
                await runtime.ready()
        await self._main.wake(resume, attendance)
        # A turn that is being closed must not take what comes next with it.
        await driver.until(lambda: not (driver.state.turn and driver.state.turn.stopping))

    async def recover(self, attendance: r.Attendance | None) -> bool:
        """Go on with what a crash or a signal left; False if there is nothing."""
        driver = self._main.driver
        pending = driver.pending
        if pending:
            await self.wake(resume=True, attendance=attendance)
        queued = any(isinstance(item, r.TurnPrompt) for item in driver.state.inbox.values())
        if driver.state.held and queued:
            await self.resume_queue(attendance)
        return pending or queued

    async def resume_queue(self, attendance: r.Attendance | None) -> None:
        await self._main.driver.log(r.QueueHold(False))
        await self.wake(resume=True, attendance=attendance)

    async def stop_everything(self, reason: str) -> None:
        """Return once nothing runs that could change a file. The queue is held."""
        await self._main.driver.submit(e.Cancel(reason, hold=True, all_work=True))
        await self.wake(resume=False)
        await self._main.driver.until(lambda: not self.working)

    async def suspend(self, order: asyncio.Lock) -> None:
        """Stop at a moment from which a recovery goes on without loss. `order` bars rewinds."""
        driver = self._main.driver
        self._suspending = True
        try:
            while True:
                await driver.until(self._can_be_left)
                async with order:
                    if not self._can_be_left():
                        continue
                    if self.working:
                        driver.append(r.HandedOver())
                    for agent in (self._main, *self._subagents.values()):
                        agent.driver.shut()
                    return await self._log.sync()
        finally:
            self._suspending = False
            self._changes.announce()

    def is_leaving(self) -> bool:
        """Whether a suspension is moments away, and would throw away a request that began now."""
        return self._suspending and not self._is_tied_here()

    def _is_tied_here(self) -> bool:
        """A request can be sent again and a call that waits can rejoin, but no other can."""
        states = [agent.state for agent in (self._main, *self._subagents.values())]
        calls = (call for state in states for call in state.calls.values())
        has_call = any(call.phase == "running" and not call.rejoins for call in calls)
        work = self._log.main.ledger.open_work.values()
        return has_call or any(each.kind == "shell" for each in work)

    def _can_be_left(self) -> bool:
        work = self._log.main.ledger.open_work.values()
        return not self.working or not (
            self._is_tied_here()
            or any(each.phase == "reporting" for each in work)
            or undo.closing(self._log.main)
            or self._main.driver.stalled
        )

    async def close(self) -> None:
        """Cancel what runs, keeping what it got to, and release everything."""
        if self.closed:
            return
        self.closed = True
        async with self._resources:
            await self._wind_down()
            for runtime in self._runtimes:
                await runtime.close()
            for task in self._saving:
                task.cancel()
            await self._main.driver.close()
            for child in list(self._subagents.values()):
                await child.driver.close()
            with contextlib.suppress(OSError):
                self._remember()
            self._streams.close()
            self._changes.announce()
            await self._log.renew_snapshot()

    async def _wind_down(self) -> None:
        driver = self._main.driver
        if driver.lifecycle is Lifecycle.ACTIVE:
            driver.send(e.Cancel(CLOSED, hold=True, all_work=True))
        else:
            for work in list(driver.state.ledger.open_work.values()):
                if work.seq > self._log.opened_at:
                    driver.send(e.StopWork(work.id, CLOSED))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
                await self._changes.until(lambda: driver.stalled or not self.working)

    def _observe(self, record: r.Record) -> None:
        if type(record) is r.TurnEnded and record.agent == r.MAIN:
            task = asyncio.create_task(self._save())
            self._saving.add(task)
            task.add_done_callback(self._saving.discard)

    async def _save(self) -> None:
        with contextlib.suppress(OSError):  # the next append reports it
            await self._log.sync()
            self._remember()

    def _remember(self) -> None:
        folder = self._log.folder
        size = os.path.getsize(log_path(folder))
        catalog.remember(folder, self._log.main, self._log.features, size)
