"""Work that goes on beside the input, and the signals that it gives to the frame loop."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from wirecode.core.errors import WirecodeError

UiJob = Coroutine[Any, Any, Any]


class Refresh:
    """What the next frame has to bring up to date. Any number of requests make one frame."""

    def __init__(self) -> None:
        self.wanted = asyncio.Event()
        self.stale = False  # the session's status has to be fetched again

    def screen(self) -> None:
        self.wanted.set()

    def status(self) -> None:
        self.stale = True
        self.wanted.set()


class UiJobs:
    """No job fails unseen: a user's mistake is shown, and a bug of ours ends the UI."""

    def __init__(self, show_error: Callable[[Exception], None], refresh: Refresh) -> None:
        self.ended: asyncio.Future[int | Exception] = asyncio.get_running_loop().create_future()
        self.next_command: list[str] = []  # of Wirecode's, to take this process's place
        self.outlasting: asyncio.Task[None] | None = None  # goes on if the terminal is lost
        self.detached = False  # the server has taken the session over
        self._show_error = show_error
        self._refresh = refresh
        self._tasks: set[asyncio.Task[None]] = set()

    def quit(self, outcome: int | Exception = 0) -> None:
        if not self.ended.done():
            self.ended.set_result(outcome)

    def spawn(self, job: UiJob) -> asyncio.Task[None]:
        task = asyncio.create_task(self._guarded(job))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: job.close())  # in case it never began
        return task

    async def _guarded(self, job: UiJob) -> None:
        try:
            await job
        except (WirecodeError, OSError) as error:
            self._show_error(error)
        except Exception as error:
            self.quit(error)
        self._refresh.status()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
