"""Tells when a request has gone quiet."""

import asyncio
from collections.abc import Callable

QUIET_S: float = 30


class Silence:
    """While it is entered, calls `tell` with the seconds of silence, every `QUIET_S` of them.

    Each silence that was told of is followed by one call with None.
    """

    def __init__(self, tell: Callable[[float | None], None]) -> None:
        self._tell = tell
        self._loop = asyncio.get_running_loop()
        self._heard_at = self._loop.time()
        self._told = False

    def __enter__(self) -> "Silence":
        self._timer = self._loop.call_later(QUIET_S, self._check)
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self.heard()

    def heard(self) -> None:
        self._heard_at = self._loop.time()
        if self._told:
            self._told = False
            self._tell(None)

    def _check(self) -> None:
        quiet_for = self._loop.time() - self._heard_at
        if quiet_for >= QUIET_S:
            self._told = True
            self._tell(quiet_for)
        self._timer = self._loop.call_later(QUIET_S - quiet_for % QUIET_S, self._check)
