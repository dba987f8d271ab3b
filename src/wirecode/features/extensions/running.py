"""Runs an extension's functions so that none can freeze, end or write over the session."""

import asyncio
import contextvars
import inspect
import os
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from wirecode.core.text import one_line
from wirecode.extensions import ToolError
from wirecode.features.extensions import streams

PATIENCE_S = 30  # for everything but a tool or a command
MOST_LINES = 200  # that one extension may print in a session


class Failed(Exception):
    """The message is one line, with the cause and where it arose."""


class Runner:
    """Whatever the code does, `call` returns or raises `Failed`, unless it is itself cancelled."""

    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        self._name = name
        self._say = say
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.current_thread()
        self._outside = contextvars.copy_context()
        self._streams = streams.make(self._heard)
        self._files: set[str] = set()
        self._lines = 0

    def owns(self, path: str) -> None:
        self._files.add(path)
        streams.by_file[path] = self._streams

    async def call(self, function: Callable[[], Any], patience: float | None = PATIENCE_S) -> Any:
        streams.divert()
        token = streams.running.set(self._streams)
        limit = asyncio.timeout(patience)
        try:
            async with limit:
                is_async = inspect.iscoroutinefunction(function)
                value = function() if is_async else await _in_thread(function)
                return await value if inspect.isawaitable(value) else value
        except BaseException as error:
            task = asyncio.current_task()
            if isinstance(error, GeneratorExit) or (task and task.cancelling()):
                raise
            if limit.expired():
                raise Failed(f"it took more than {patience} s") from None
            raise Failed(self._explain(error)) from None
        finally:
            streams.running.reset(token)
            streams.end_line(self._streams)

    def on_loop(self, action: Callable[[], object]) -> None:
        """Do something of the engine's, from whichever thread, and wait until it is done."""
        outside = self._outside.copy()  # or the tasks that it starts would count as the extension's
        if threading.current_thread() is self._loop_thread:
            outside.run(action)
            return
        done = Future[object]()
        self._loop.call_soon_threadsafe(_settle, done, action, context=outside)
        done.result()

    def _heard(self, line: str) -> None:
        self._lines += 1
        if self._lines > MOST_LINES:
            return
        if self._lines == MOST_LINES:
            line += f" (that is {MOST_LINES} lines; no more are shown)"
        with suppress(RuntimeError):  # a thread has outlived the engine
            self.on_loop(lambda: self._say(f"{self._name}: {line}"))

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, ToolError):
            return str(error)
        if isinstance(error, SystemExit):
            cause = f"it called sys.exit({error.code!r})"
        else:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename in self._files]
        where = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
        return one_line(cause, 2000) + where


async def _in_thread(function: Callable[[], Any]) -> Any:
    """Unlike `asyncio.to_thread`, this does not keep the process from ending."""
    done = Future[Any]()
    run = contextvars.copy_context().run
    threading.Thread(target=run, args=(_settle, done, function), daemon=True).start()
    return await asyncio.wrap_future(done)


def _settle(done: Future[Any], function: Callable[[], Any]) -> None:
    if done.set_running_or_notify_cancel():
        try:
            done.set_result(function())
        except StopIteration:  # which no future of asyncio's can hold
            done.set_exception(RuntimeError("it raised StopIteration"))
        except BaseException as error:
            done.set_exception(error)
