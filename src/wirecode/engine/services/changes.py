"""Waiting for something to become true of a session."""

import asyncio
from collections.abc import Callable


class Changes:
    """A condition variable. Whoever changes what a waiter may be looking at calls `announce`."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            future = asyncio.get_running_loop().create_future()
            self._waiters[future] = condition
            try:
                await future
            finally:
                del self._waiters[future]

    def announce(self) -> None:
        for future, condition in self._waiters.items():
            if not future.done() and condition():
                future.set_result(None)
