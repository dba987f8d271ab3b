"""The clients that listen to a session, and the work that they do for it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence

from wirecode.core.errors import WirecodeError
from wirecode.core.events import ClientRequest
from wirecode.core.text import to_json
from wirecode.tools.base import ToolError

MOST_BUFFERED = 8 * 2**20  # bytes for one client; past that it reads the log instead
LONGEST_WAIT_S = 0.01  # of an event that is not urgent, for others to go with it


class Client:
    """One listener's unsent events and open requests.

    Events are dropped once too many wait, and the client is then `behind`. Requests never are.
    """

    def __init__(self, *, wants_items: bool, wants_records: bool, wants_progress: bool) -> None:
        self.wants_items = wants_items
        self.wants_records = wants_records
        self.wants_progress = wants_progress
        self.woken = asyncio.Event()
        self.on_leave: list[Callable[[], object]] = []
        self._lines: list[bytes] = []
        self._size = 0
        self._unsent: dict[str, bytes] = {}
        self._outcomes: dict[str, asyncio.Future[str]] = {}
        self._gone = False
        self._alarm: asyncio.TimerHandle | None = None

    @property
    def behind(self) -> bool:
        return self._size > MOST_BUFFERED

    def send(self, lines: Sequence[bytes], *, urgent: bool) -> None:
        if lines:
            self._size += sum(map(len, lines))
            if not self.behind:
                self._lines += lines
        if urgent:
            self.woken.set()
        elif not self._alarm:
            self._alarm = asyncio.get_running_loop().call_later(LONGEST_WAIT_S, self.woken.set)

    def drop_events(self) -> None:
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None
        self._lines = []
        self._size = 0

    def take(self) -> list[bytes]:
        lines = [*self._lines, *self._unsent.values()]
        self.drop_events()
        self._unsent = {}
        return lines

    async def run(self, request: ClientRequest) -> str:
        if self._gone:
            raise ToolError("The program that runs this tool has disconnected.")
        outcome = self._outcomes[request.id] = asyncio.Future[str]()
        self._unsent[request.id] = to_json(request)
        self.woken.set()
        try:
            return await outcome
        finally:
            self._unsent.pop(request.id, None)
            del self._outcomes[request.id]

    def finish(self, id: str, text: str, failed: bool) -> None:
        outcome = self._outcomes.get(id)
        if outcome is None or outcome.done():
            return
        if failed:
            outcome.set_exception(ToolError(text))
        else:
            outcome.set_result(text)

    def leave(self) -> None:
        self._gone = True
        for id in self._outcomes:
            self.finish(id, "Outcome unknown: the tool's program disconnected.", failed=True)
        for callback in self.on_leave:
            callback()


class Clients:
    """Those that listen now, each under a name of its own choice."""

    def __init__(self) -> None:
        self._by_name: dict[str, Client] = {}

    def __iter__(self) -> Iterator[Client]:
        return iter(self._by_name.values())

    def add(
        self,
        name: str,
        wants_items: bool,
        *,
        wants_records: bool = True,
        wants_progress: bool = True,
    ) -> Client:
        if name in self._by_name:
            raise WirecodeError("INVALID", f'A client "{name}" is listening already.')
        self._by_name[name] = Client(
            wants_items=wants_items, wants_records=wants_records, wants_progress=wants_progress
        )
        return self._by_name[name]

    def named(self, name: str) -> Client:
        if name not in self._by_name:
            raise WirecodeError("INVALID", f'No client "{name}" is listening.')
        return self._by_name[name]

    def remove(self, name: str) -> None:
        self._by_name.pop(name).leave()
