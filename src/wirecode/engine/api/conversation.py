"""What a client can do to the conversation."""

from collections.abc import Callable, Sequence

from wirecode.core import agent, results
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.items import Summary
from wirecode.core.logic import Features
from wirecode.core.views import Result
from wirecode.engine.api.served import served
from wirecode.engine.feature import Runtime
from wirecode.engine.services.driver import Driver
from wirecode.engine.session.lifecycle import SessionLifecycle
from wirecode.engine.session.queue import Draft, InputQueue


class ConversationApi:
    def __init__(
        self,
        *,
        driver: Driver,
        queue: InputQueue,
        lifecycle: SessionLifecycle,
        features: Features,
        runtimes: Sequence[Runtime],
        last_seq: Callable[[], int],
        attendance: Callable[[], r.Attendance],
    ) -> None:
        """`attendance` is what the calling client has offered to answer."""
        self._driver = driver
        self._state = driver.state
        self._queue = queue
        self._lifecycle = lifecycle
        self._features = features
        self._runtimes = runtimes
        self._last_seq = last_seq
        self._attendance = attendance

    @served
    async def prompt(
        self, text: str, *, id: str | None, files: list[str], images: list[bytes]
    ) -> int | None:
        draft = Draft(text=text, id=id, files=files, images=images, attendance=self._attendance())
        return await self._queue.accept(draft)

    @served
    async def steer(
        self, text: str, *, id: str | None, files: list[str], images: list[bytes]
    ) -> int | None:
        draft = Draft(
            text=text, id=id, files=files, images=images, steers=True, attendance=self._attendance()
        )
        return await self._queue.accept(draft)

    @served
    async def compact(self, hint: str) -> int | None:
        return await self._queue.compact(hint)

    @served
    async def cancel(self, reason: str, *, hold: bool) -> None:
        state = self._state
        turn = state.turn
        conversing = agent.conversing(state, self._features)
        stopped = await self._driver.submit(e.Cancel(reason, hold))
        ending = [record.id for record in stopped if isinstance(record, r.WorkEnded)]
        if conversing:
            await self._lifecycle.wake(resume=False)
        # A prompt that is sent meanwhile begins another turn, which is not waited for.
        await self._driver.until(lambda: turn is None or state.turn is not turn)
        if not self._driver.pending:
            await self._driver.until(lambda: not state.ledger.open_work.keys() & ending)

    @served
    async def recover(self) -> bool:
        async with self._queue.order:
            return await self._lifecycle.recover(self._attendance())

    @served
    async def suspend(self) -> None:
        await self._lifecycle.suspend(self._queue.order)

    @served
    async def idle(self) -> Result:
        async with self._queue.order:
            pass  # whatever was sent before this call has been accepted now
        await self._driver.until(lambda: not self._driver.busy)
        if (broken := self._driver.closed_by) and agent.conversing(self._state, self._features):
            raise broken
        return self._as_of_now(results.of_session(self._state))

    @served
    async def result(self, id: str) -> Result:
        async with self._queue.order:
            if id not in self._state.ledger.inputs:
                raise WirecodeError("INVALID", f'No prompt has the id "{id}".')

        def outcome() -> Result | None:
            return results.of_prompt(self._state, self._features, id)

        await self._driver.until(lambda: outcome() or self._driver.pending)
        if (result := outcome()) is None:
            raise WirecodeError("INVALID", "A crash left that prompt unfinished; recover it first.")
        return self._as_of_now(result)

    @served
    async def summaries(self) -> list[Summary]:
        return [summary for runtime in self._runtimes if (summary := runtime.summary())]

    @served
    async def unqueue(self, id: str) -> bool:
        waiting = id in self._state.inbox
        if waiting:
            await self._driver.log(r.QueueRemove(id))
        return waiting

    @served
    async def resume_queue(self) -> None:
        async with self._queue.order:
            await self._lifecycle.resume_queue(self._attendance())

    @served
    async def to_background(self) -> None:
        await self._driver.submit(e.Detach())

    def _as_of_now(self, result: Result) -> Result:
        result.seq = self._last_seq()  # a subagent's log may have the latest record
        return result
