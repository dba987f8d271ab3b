"""One task from checkout to check. Doing it again with the same ticket goes on where it was."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec

from wirecode.batch.checkout import TaskCheckout
from wirecode.batch.results import Result, Tokens
from wirecode.batch.tasks import Task
from wirecode.core import records as r
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session

# These say nothing about the task, so it gets no result and the next run goes on with it.
PASSING = ("BUDGET", "PROVIDER_AUTH", "PROVIDER_QUOTA", "PROVIDER_TRANSIENT")
LASTING = ("CHECKOUT_FAILED", "PATCH_FAILED", "NO_SESSION")  # outside a turn, only these end a task
OVER_BUDGET = r.Failure("BUDGET", "The batch has used its budget.")
GO_ON = "You were interrupted. Go on with the task from where you stopped."


class Order(msgspec.Struct):
    """All that a worker is told. It has its own configuration and keys."""

    task: Task
    ticket: str
    options: dict[str, Any]
    check_timeout: float


Run = Callable[[Order], Awaitable[Result]]
Exhausted = Callable[[Result], Awaitable[bool]]  # asks the batch's `Budget`


async def work(order: Order, env: Mapping[str, str], exhausted: Exhausted) -> Result:
    result = Result(order.task.id, "unfinished", OVER_BUDGET)
    try:
        if not await exhausted(result):
            async with Harness(cwd="/", env=env) as harness:
                await _attempt(order, harness, exhausted, result)
    except (WirecodeError, OSError) as error:
        result.error = r.Failure(getattr(error, "code", "IO"), str(error))
        result.status = "failed" if result.error.code in LASTING else "unfinished"
    return result


async def _attempt(order: Order, harness: Harness, exhausted: Exhausted, result: Result) -> None:
    """Fills in `result` as it goes, so that a failure keeps what is known by then."""
    task = order.task
    checkout = TaskCheckout(harness, task, order.ticket)
    session = await checkout.open(order.options)
    result.session_id = session.id
    result.cwd = checkout.cwd
    result.warnings = list(session.notices)

    async def over_budget() -> bool:
        status = await session.status()
        result.usage = msgspec.convert(status.usage, Tokens, from_attributes=True)
        result.cost = status.cost
        return await exhausted(result)

    await session.recover()
    end = await _idle(session, over_budget)
    if not (_is_final(end) or await over_budget()):
        await (session.prompt(GO_ON) if end.status else session.prompt(task.prompt, id="task"))
        end = await _idle(session, over_budget)
    if not _is_final(end):
        result.error = end.error or OVER_BUDGET
        return
    patch = await checkout.patch(session)
    result.check = await checkout.check(session, order.check_timeout)
    result.status = "completed" if end.status == "completed" else "failed"
    result.error = end.error
    result.answer = end.text
    result.patch = patch


def _is_final(end: views.Result) -> bool:
    return end.status == "completed" or bool(end.error and end.error.code not in PASSING)


async def _idle(session: Session, over_budget: Callable[[], Awaitable[bool]]) -> views.Result:
    """Wait for the session's end, asking the budget at each step and once more after the last."""
    stepped = asyncio.Event()
    session.on_event(lambda event: stepped.set() if isinstance(event, r.StepBegin) else None)
    ended = asyncio.create_task(session.idle())
    ended.add_done_callback(lambda _: stepped.set())
    last = False
    while not last:
        await stepped.wait()
        stepped.clear()
        last = ended.done()
        if await over_budget():
            await session.cancel("the batch has used its budget", hold=True)
    return ended.result()
