"""Signals that the event loop handles, in this process alone.

A fork, such as a worker of an extension's process pool, would inherit the handlers. It could then
not be ended, and on Python 3.11 a signal that was meant for it would end our run.
"""

import _signal  # type: ignore[import-not-found]
import asyncio
import os
from collections.abc import Callable

_handled: set[int] = set()


def on_signal(number: int, handle: Callable[..., object], *arguments: object) -> None:
    if number == _signal.SIGINT:
        # `signal` formats the handler that is replaced. For asyncio's own, that imports `inspect`.
        _signal.signal(number, _signal.default_int_handler)
    asyncio.get_running_loop().add_signal_handler(number, handle, *arguments)
    _handled.add(number)


def _hold() -> None:
    """A fork may be sent a signal before it has run at all."""
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _handled)


def _release() -> None:
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _handled)


def _drop_handlers() -> None:
    _signal.set_wakeup_fd(-1)
    for number in _handled:
        _signal.signal(number, _signal.SIG_DFL)
    _release()


os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_drop_handlers)
