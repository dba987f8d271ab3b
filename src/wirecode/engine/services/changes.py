"""Waiting for something to become true of a session."""

import asyncio
from collections.abc import Callable


class Changes:
    """A condition variable. Whoever changes what a waiter may be looking at calls `announce`."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._announced = False

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            future = asyncio.get_running_loop().create_future()
            self._waiters[future] = condition
            try:
                await future
            finally:
                del self._waiters[future]

    def announce(self) -> None:
        """The waiters look once for all that happens in one round of the event loop."""
        if self._waiters and not self._announced:
            self._announced = True
            asyncio.get_running_loop().call_soon(self._wake)

    def _wake(self) -> None:
        self._announced = False
        for future, condition in self._waiters.items():
            if not future.done() and condition():
                future.set_result(None)
