"""Hands each event to the clients that listen."""

from collections import deque
from collections.abc import Sequence

from wirecode.core import events
from wirecode.core import items as i
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.projection import is_progress, project
from wirecode.core.state import State
from wirecode.core.text import to_json
from wirecode.engine.services.clients import Clients

KEPT_OUTPUT = 16_000  # characters of a running command's output, for a client that joins
KEPT_NOTICES = 20  # that nobody has heard
_STREAMED = (events.AssistantDelta, events.ThinkingDelta, events.CallDelta, events.ToolProgress)


class Feed:
    """Never waits for a client. It keeps what has streamed until a record holds the whole of it.

    The routine events of a step are not urgent, so clients draw them after the next request left.
    """

    def __init__(self, clients: Clients, features: Features) -> None:
        self._clients = clients
        self._features = features
        self._text: dict[str, list[str]] = {}  # by agent
        self._thinking: dict[str, list[str]] = {}
        self._output: dict[tuple[str, str], str] = {}  # by agent and call
        self._unheard: deque[str] = deque(maxlen=KEPT_NOTICES)

    def publish(self, record: r.Record, state: State) -> None:
        """`state` is that of the record's agent, just before the record."""
        if type(record) is r.LoopEvent and type(record.event) is r.CallResult:
            self._output.pop((record.agent, record.event.id), None)
        elif type(record) is r.ShellEnded:
            self._output.pop((record.agent, record.id), None)
        elif type(record) in (r.AppendMessage, r.StepFailed):
            self._text.pop(record.agent, None)
            self._thinking.pop(record.agent, None)
        updates = None
        for client in self._clients:
            lines = [to_json(record)] if client.wants_records else []
            if client.wants_items and (client.wants_progress or not is_progress(record)):
                if updates is None:
                    updates = item_lines(project(state, record, self._features))
                lines += updates
            client.send(lines, urgent=bool(lines) and type(record) not in r.ROUTINE)

    def emit(self, event: r.Event) -> None:
        """Send a transient event."""
        match event:
            case events.AssistantDelta(text):
                self._text.setdefault(event.agent, []).append(text)
            case events.ThinkingDelta(text):
                self._thinking.setdefault(event.agent, []).append(text)
            case events.ToolProgress(id, text):
                key = (event.agent, id)
                self._output[key] = (self._output.get(key, "") + text)[-KEPT_OUTPUT:]
            case events.Notice(text, code="") if not any(self._clients):
                self._unheard.append(text)
        urgent = not isinstance(event, events.CallDelta | events.ToolProgress)
        for client in self._clients:
            if client.wants_progress or not isinstance(event, _STREAMED):
                client.send([to_json(event)], urgent=urgent)

    def flush(self) -> None:
        """Hand over now what is not urgent."""
        for client in self._clients:
            client.woken.set()

    def notice(self, text: str) -> None:
        self.emit(events.Notice(text))

    def repeat_unheard(self) -> None:
        """A client can listen only once the session is open, and something may fail before that."""
        while self._unheard and any(self._clients):
            self.notice(self._unheard.popleft())

    def fill(self, item: i.AnyItem) -> i.AnyItem:
        """An unfinished item, with all that has streamed for it so far."""
        if isinstance(item, i.Reply):
            item.text = "".join(self._text.get(item.agent, ()))
            item.thinking = "".join(self._thinking.get(item.agent, ()))
        elif isinstance(item, i.Call | i.Shell):
            item.output = self._output.get((item.agent, item.call_id), "")
        return item


def item_lines(items: Sequence[i.AnyItem]) -> list[bytes]:
    return [to_json(events.ItemUpdate(item, agent=item.agent)) for item in items]
