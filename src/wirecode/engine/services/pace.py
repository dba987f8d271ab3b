"""Fewer requests at once while a provider pushes back."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from wirecode.llm.errors import ProviderError

REPLIES_PER_PLACE = 5  # in a row, after which one more request at once is tried


class Pace:
    """How many requests one model takes at once. There is no limit until it refuses one.

    The limit then is the number that were still under way, so a burst of refusals finds it.
    """

    def __init__(self, on_first_refusal: Callable[[], None]) -> None:
        self._on_first_refusal = on_first_refusal
        self._limit: int | None = None
        self._under_way = 0
        self._replies = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
            yield
            self._replied()
        except ProviderError as error:
            if error.busy:
                self._refused()
            raise
        finally:
            if not turn.cancelled():
                self._under_way -= 1
            self._admit()

    def _admit(self) -> None:
        while self._waiting and (self._limit is None or self._under_way < self._limit):
            if not (turn := self._waiting.popleft()).cancelled():
                self._under_way += 1
                turn.set_result(None)

    def _replied(self) -> None:
        self._replies += 1
        if self._limit and self._waiting and self._replies >= REPLIES_PER_PLACE:
            self._limit += 1
            self._replies = 0

    def _refused(self) -> None:
        if self._limit is None:
            self._on_first_refusal()
        self._limit = max(1, self._under_way - 1)
        self._replies = 0
