"""Signals that the event loop handles."""

import _signal  # type: ignore[import-not-found]
import asyncio
from collections.abc import Callable


def on_signal(number: int, handle: Callable[..., object], *arguments: object) -> None:
    if number == _signal.SIGINT:
        # `signal` formats the handler that is replaced. For asyncio's own, that imports `inspect`.
        _signal.signal(number, _signal.default_int_handler)
    asyncio.get_running_loop().add_signal_handler(number, handle, *arguments)
