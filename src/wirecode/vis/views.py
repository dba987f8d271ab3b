"""What the page can ask about one session."""

import threading
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial

from msgspec import Raw, Struct, structs, to_builtins

from wirecode.core import codec, compaction, turn
from wirecode.core.errors import WirecodeError
from wirecode.core.records import MAIN
from wirecode.core.state import State
from wirecode.core.text import one_line, to_json
from wirecode.sdk.recording import Recordings
from wirecode.vis.outline import Outline

KEPT_SESSIONS = 4


class Query(Struct):
    at: int = 0  # a record's index
    agent: str = MAIN
    last: int = 1  # how many messages or diffs
    text: str = ""


class Views:
    """One session's recording, and the outline that grows with it. Only `news` reads the logs."""

    def __init__(self, recordings: Recordings, id: str) -> None:
        self.outline = Outline()
        self.recording = recordings.open(id, self.outline.add)

    def news(self, query: Query) -> object:
        """What a page that has the first `at` rows lacks."""
        self.recording.catch_up()
        main = self.recording.main
        subagents = (work for work in main.ledger.work.values() if work.kind == "agent")
        return {
            "rows": self.outline.rows[query.at :],
            "spans": [span for span in self.outline.spans if (span.end or span.start) >= query.at],
            "undone": self.recording.undone,
            "title": main.ledger.title,
            "folder": main.setup.ssh or main.setup.cwd,
            "agents": {work.id: f"{work.id} · {work.description}" for work in subagents},
            "damage": self.recording.damage(),
        }

    def context(self, query: Query) -> object:
        state = self._state(query)
        # The history stands in for the results of open calls, but no request is sent meanwhile.
        open_calls = {id: call for id, call in state.calls.items() if not call.result}
        sent, _, _ = compaction.request(state)
        messages = [message for message in sent if message.call_id not in open_calls]
        return {
            "count": len(messages),
            "tokens": state.tokens,
            "window": state.window,
            "system": state.setup.system,
            "tools": state.setup.tools,
            "last": messages[-query.last :],
            "open": [
                {"id": id, "name": call.call.name, "phase": call.phase}
                for id, call in open_calls.items()
            ],
        }

    def state(self, query: Query) -> object:
        """The state without its long lists, and with its phase and what features show."""
        state = self._state(query)
        features = self.recording.features
        phase = turn.phase(state, state.turn, features) if state.turn else None
        shown = [logic.shown(state) for logic in features.all]
        derived = {
            "phase": type(phase).__name__.lower() if phase else "idle",
            "ended": state.last_ended and state.last_ended.end,
            "badges": [each.badge for each in shown if each.badge],
            "checklist": [entry for each in shown for entry in each.checklist],
            "features": state.ledger.features | state.branch.features,
        }
        state.setup = structs.replace(state.setup, system="", tools=(), traits={})
        state.ledger = structs.replace(
            state.ledger, call_ids=set(), inputs={}, turns={}, features={}
        )
        state.past = structs.replace(state.past, spans=state.past.spans[-1:], heads={})
        state.branch = structs.replace(
            state.branch, history=None, turns=None, requests=None, files=None, features={}
        )
        # A feature may keep any immutable value in its slice.
        return to_builtins(derived | structs.asdict(state), enc_hook=repr)

    def diffs(self, query: Query) -> object:
        found = self.outline.diffs[: bisect_right(self.outline.diffs, query.at)]
        last = [(index, self.recording.records[index]) for index in found[-query.last :]]
        return {"count": len(found), "last": last}

    def record(self, query: Query) -> object:
        return Raw(codec.encode(self.recording.records[query.at]))

    def search(self, query: Query) -> object:
        """In what the records hold, and in what their rows show."""
        text = query.text.lower()
        rows = enumerate(self.outline.rows[query.at :], query.at)
        shown = [index for index, row in rows if text in row.text.lower()]
        return sorted({*shown, *self.recording.search(query.text, query.at)})

    def _state(self, query: Query) -> State:
        return self.recording.state_at(query.agent, self.recording.records[query.at].seq)


VIEWS: dict[str, Callable[[Views, Query], object]] = {
    "news": Views.news,
    "context": Views.context,
    "state": Views.state,
    "diffs": Views.diffs,
    "record": Views.record,
    "search": Views.search,
}


class Debugger:
    """Keeps the sessions that were last asked about. It answers one thread at a time."""

    def __init__(self, recordings: Recordings) -> None:
        self._views = lru_cache(KEPT_SESSIONS)(partial(Views, recordings))
        self._lock = threading.Lock()

    def answer(self, id: str, view: str, query: Query) -> bytes:
        try:
            with self._lock:
                return to_json(VIEWS[view](self._views(id), query))
        except FileNotFoundError:
            raise WirecodeError("NO_SESSION", f"Session {id} has been deleted.") from None
        except LookupError as error:
            problem = f"There is no such view, agent or record: {one_line(str(error), 60)}."
            raise WirecodeError("INVALID", problem) from None
