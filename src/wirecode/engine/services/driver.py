"""One agent's driver: take a trigger, decide, append, publish, apply, and only then act."""

import asyncio
import enum
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from itertools import takewhile
from typing import Any

from wirecode.core import agent, work
from wirecode.core import effects as e
from wirecode.core.errors import WirecodeError
from wirecode.core.events import Notice
from wirecode.core.records import MAIN, Failure, Record, UsageRecord
from wirecode.engine.services.changes import Changes
from wirecode.engine.services.feed import Feed
from wirecode.engine.services.log import SessionLog
from wirecode.tools.base import ToolError

GRACE_S = 8  # for an interrupted effect to clean up, before it is cancelled again
RETRY_WRITE_S = 0.5


class Progress:
    """What an effect has got to, which is kept if it is interrupted."""

    def __init__(self) -> None:
        self.streamed: list[str] = []
        self.usage: UsageRecord | None = None


Performance = Coroutine[Any, Any, e.Outcome]
Perform = Callable[[e.Effect, Progress], Performance]
Queued = tuple[e.Trigger, asyncio.Future[Any] | None]  # with its effect's task, or who waits for it


class Lifecycle(enum.Enum):
    DORMANT = enum.auto()  # it logs what it is told, but what a crash left open stays so
    ACTIVE = enum.auto()  # it has been given a `Recover`
    CLOSED = enum.auto()


class Driver:
    """The only writer of one agent's log.

    Triggers are taken in order, one at a time unless they are independent. After that, the running
    effects are exactly those that the state asks for. While the log cannot be written, nothing is
    taken and nothing starts.
    """

    def __init__(
        self,
        id: str,
        *,
        log: SessionLog,
        feed: Feed,
        changes: Changes,
        inputs: Callable[[], e.DecisionInputs],
        perform: Perform,
    ) -> None:
        self.id = id
        self.state = log.state(id)
        self.waits_for_room = True  # on a full disk; otherwise it closes
        self._loop = asyncio.get_running_loop()
        self._log = log
        self._feed = feed
        self._changes = changes
        self._inputs = inputs
        self._perform = perform
        self._lifecycle = Lifecycle.DORMANT
        self._closed_by: WirecodeError | None = None
        self._triggers: deque[Queued] = deque()
        self._running: dict[e.Effect, asyncio.Task[e.Outcome]] = {}
        # Also those that are being ended.
        self._tasks: dict[asyncio.Task[e.Outcome], tuple[e.Effect, Progress]] = {}
        self._draining = False
        self._retry_write: asyncio.TimerHandle | None = None

    @property
    def lifecycle(self) -> Lifecycle:
        return self._lifecycle

    @property
    def closed_by(self) -> WirecodeError | None:
        return self._closed_by

    @property
    def stalled(self) -> bool:
        return self._retry_write is not None

    @property
    def busy(self) -> bool:
        """Whether work is going on that comes to an end by itself."""
        return self._lifecycle is Lifecycle.ACTIVE and agent.busy(self.state, self._log.features)

    @property
    def pending(self) -> bool:
        """Whether a crash left work that has not been taken up."""
        dormant = self._lifecycle is Lifecycle.DORMANT
        return dormant and agent.unfinished(self.state, self._log.features, self._log.opened_at)

    def send(self, trigger: e.Trigger) -> None:
        self._triggers.append((trigger, None))
        self._drain()

    def append(self, *records: Record) -> None:
        self.send(e.Append(records))

    async def submit(self, trigger: e.Trigger) -> Sequence[Record]:
        """Send `trigger`, and return the records that it led to once they are logged."""
        if self._closed_by:
            raise self._closed_by
        logged: asyncio.Future[Sequence[Record]] = self._loop.create_future()
        self._triggers.append((trigger, logged))
        if agent.is_independent(trigger):
            self._loop.call_soon(self._drain)  # others may join it
        else:
            self._drain()
        return await logged

    async def log(self, *records: Record) -> None:
        await self.submit(e.Append(records))

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for something that this agent will bring about. Raises if it no longer can."""
        await self._changes.until(lambda: self._closed_by or condition())
        if self._closed_by and not condition():
            raise self._closed_by

    async def close(self) -> None:
        """End whatever still runs, and log nothing more."""
        self.shut()
        self._changes.announce()
        if self._tasks:
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def shut(self, reason: WirecodeError | None = None) -> None:
        """As `close`, without waiting."""
        reason = reason or WirecodeError("CLOSED", "The session is closed.")
        self._lifecycle = Lifecycle.CLOSED
        self._closed_by = self._closed_by or reason
        for _, waiter in self._triggers:
            if waiter and not waiter.done():
                waiter.set_exception(reason)
        for task in self._tasks:
            _interrupt(task)

    def _drain(self) -> None:
        if self._draining or self._closed_by:
            return
        self._draining = True
        try:
            if self.stalled:
                self._proceed()
            while self._triggers:
                independent = takewhile(lambda each: agent.is_independent(each[0]), self._triggers)
                self._take(list(independent) or [self._triggers[0]])
                self._proceed()
        except OSError as error:
            self._stall(error)
        except Exception as error:
            # A broken invariant. Going on would log nonsense, and waiting would hang every client.
            text = f"Wirecode hit a bug: {error!r}. The session has stopped; its log is whole."
            self.shut(WirecodeError("INTERNAL", text))
            self._feed.notice(text)
        else:
            if self._retry_write:
                self._retry_write = None
                self._feed.emit(Notice("The log can be written again.", "DISK_OK"))
        finally:
            self._draining = False
        self._changes.announce()

    def _stall(self, error: OSError) -> None:
        """Nothing happens unlogged: the trigger stays first in line until it can be written."""
        problem = f"Cannot write the log in {self._log.folder}: {error.strerror}."
        if not self.waits_for_room:
            self.shut(WirecodeError("DISK_FULL", f"{problem} Make room, then try again."))
            return
        if self._retry_write:
            self._retry_write.cancel()
        else:
            self._feed.emit(Notice(f"{problem} Waiting.", "DISK_FULL"))
        if any(isinstance(trigger, e.Cancel) for trigger, _ in self._triggers):
            for task in self._tasks:  # one of them may be what fills the disk
                _interrupt(task)
        self._retry_write = self._loop.call_later(RETRY_WRITE_S, self._drain)

    def _take(self, first: Sequence[Queued]) -> None:
        """Log what follows from the first triggers in line, with one write."""
        inputs = self._inputs()
        records: list[Record] = []
        for trigger, source in first:
            # The state may have moved on from an effect.
            if not isinstance(trigger, e.Done) or self._running.get(trigger.effect) is source:
                records += agent.decide(self.state, trigger, inputs, self._log.features)
        if records:
            self._log.commit(self.id, records)
        for trigger, source in first:
            self._triggers.popleft()
            if isinstance(trigger, e.Recover):
                self._lifecycle = Lifecycle.ACTIVE
            if not isinstance(trigger, e.Done):
                if source and not source.done():
                    source.set_result(records)
            elif self._running.get(trigger.effect) is source:
                del self._running[trigger.effect]

    def _proceed(self) -> None:
        while (decision := self._decision()).records:
            self._log.commit(self.id, decision.records)
        self._reconcile(decision)

    def _decision(self) -> e.Decision:
        if self._lifecycle is Lifecycle.ACTIVE:
            return agent.proceed(self.state, self._inputs(), self._log.features)
        if not self.state.ledger.open_work:
            return e.Decision()
        # The user may run commands of their own before they decide what becomes of the rest.
        return work.proceed(self.state, self._inputs(), after=self._log.opened_at)

    def _reconcile(self, decision: e.Decision) -> None:
        """Make what runs match what the state is waiting for."""
        wanted = [*decision.effects, *decision.interrupted]
        for effect in self._running.keys() - wanted:
            _interrupt(self._running.pop(effect))
        for effect in wanted:
            if effect not in self._running:
                self._start(effect)
        for effect in decision.interrupted:
            _interrupt(self._running[effect])

    def _start(self, effect: e.Effect) -> None:
        progress = Progress()
        task = self._running[effect] = self._loop.create_task(self._perform(effect, progress))
        self._tasks[task] = effect, progress
        # A callback, because a task that is cancelled before it starts runs none of its code.
        task.add_done_callback(self._collect)

    def _collect(self, ended: asyncio.Task[e.Outcome]) -> None:
        """Take the outcome of that task, and of all others that have ended by now."""
        if ended not in self._tasks:
            return
        for task in [task for task in self._tasks if task.done()]:
            effect, progress = self._tasks.pop(task)
            self._triggers.append((e.Done(effect, _outcome(task, progress)), task))
        self._drain()


class Drivers(dict[str, Driver]):
    """The drivers of the agents that are loaded, by id. The main agent's is always among them."""

    @property
    def main(self) -> Driver:
        return self[MAIN]


def _interrupt(task: asyncio.Task[e.Outcome]) -> None:
    # A second cancel would break the cleanup that the first one began.
    if not task.cancelling() and task.cancel():
        force = task.get_loop().call_later(GRACE_S, task.cancel)
        task.add_done_callback(lambda _: force.cancel())


def _outcome(task: asyncio.Task[e.Outcome], progress: Progress) -> e.Outcome:
    if task.cancelled():
        return e.Interrupted("".join(progress.streamed), progress.usage)
    match task.exception():
        case None:
            return task.result()
        case WirecodeError(code=code, message=message):
            return Failure(code, message)
        case ToolError() as error:
            return Failure("INVALID", str(error))
        case OSError() as error:
            return Failure("IO", str(error))
        case error:
            return Failure("INTERNAL", f"Wirecode hit a bug: {error!r}")
