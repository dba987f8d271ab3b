"""Takes a large repository's first snapshot while the session waits for the model or the user."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from wirecode.core.errors import WirecodeError

PAUSE_SECONDS = 0.3  # a shorter wait would hide little, and be made longer by it


class HeadStart:
    """Runs `work` at most once, in the first wait that lasts.

    No turn is measured from that snapshot. It leaves an index, so the next one has little to do.
    """

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def has_begun(self) -> bool:
        return self._task is not None

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        if not (self._timer or self._task):
            self._timer = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._begin)
        try:
            yield
        finally:
            self._call_off()

    async def finish(self) -> None:
        """Before another scan, which would otherwise do the same work beside it."""
        self._call_off()
        if self._task:
            await asyncio.wait([self._task])

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
        await self.finish()

    def _call_off(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _begin(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        with suppress(WirecodeError, OSError):  # the first checkpoint will say why
            await self._work()
