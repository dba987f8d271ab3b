"""Internal. Stored sessions without an engine: followed as they grow, and folded to any record."""

import os
from bisect import bisect_right
from collections.abc import Callable
from copy import copy
from functools import cache
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from wirecode.core import codec
from wirecode.core import records as r
from wirecode.core.fold import apply
from wirecode.core.items import AnyItem, Subagent, TurnStart
from wirecode.core.logic import Features
from wirecode.core.state import Branch, State
from wirecode.core.text import to_json
from wirecode.core.transcript import Transcript
from wirecode.core.views import SessionInfo
from wirecode.features import table
from wirecode.journal import catalog, layout, reader
from wirecode.journal.files import load_blob
from wirecode.llm.messages import text_of

# Gets each record, the items that it changed, and its agent's state with the record applied.
Observer = Callable[[r.Record, list[AnyItem], State], None]
# Nearly all of a log. They come without their items, which would double the time to read it.
UNPROJECTED = frozenset({r.StepBegin, r.UsageRecord, r.AppendMessage, r.LoopEvent, r.FileSeen})
SHORTEST_STRIDE = 120  # records between snapshots
_SHARED = frozenset({str, int, bool, tuple, type(None), Branch})  # most values; none can change


def gist_of(result: r.CallResult) -> str:
    return (result.display and result.display.summary) or text_of(result.content)


class Recordings:
    """The sessions of one home. Nothing here changes a log or takes a lock."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._features = table.logic()

    def sessions(self) -> list[SessionInfo]:
        return list(catalog.sessions(self._home, None, self._features))

    def full_id(self, id: str, cwd: str) -> str:
        """Of the session whose id starts so or, without an id, of `cwd`'s latest."""
        return os.path.basename(catalog.find(self._home, cwd, id, self._features))

    def blob(self, id: str, name: str) -> bytes:
        return load_blob(catalog.find(self._home, "", id, self._features), name)

    def open(self, id: str, observer: Observer) -> "Recording":
        folder = catalog.find(self._home, "", id, self._features)
        recording = Recording(folder, self._features, observer)
        recording.catch_up()
        return recording


class Track:
    """One agent's records, with enough snapshots that any state is a short replay away."""

    def __init__(self, log: reader.Log, features: Features) -> None:
        self.log = log
        self._features = features
        self._records: list[r.Record] = []
        self._snapshots = [(0, State())]  # each after so many records
        self._next_snapshot = SHORTEST_STRIDE

    def add(self, record: r.Record, state: State) -> None:
        """`state` has `record` applied."""
        self._records.append(record)
        count = len(self._records)
        if count >= self._next_snapshot:
            # The fold never reads the ids of calls, and they are most of a long session's state.
            ledger = replace(state.ledger, call_ids=set())
            self._snapshots.append((count, _copy(replace(state, ledger=ledger), {})))
            # The rest grows too, so a fixed stride would take quadratic memory.
            size = len(ledger.inputs) + len(ledger.work) + len(state.past.spans)
            self._next_snapshot = count + SHORTEST_STRIDE + size

    def state_at(self, seq: int) -> State:
        end = bisect_right(self._records, seq, key=lambda record: record.seq)
        start, snapshot = self._snapshots[bisect_right(self._snapshots, end, key=itemgetter(0)) - 1]
        state: State = _copy(snapshot, {})
        for record in self._records[start:end]:
            apply(state, record, self._features)
        return state


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Copies what the fold changes in place. Branches and records are shared.

    What the state holds in two places stays one thing, by way of `copies`.
    """
    kind: Any = type(value)
    if kind is dict:
        return {k: v if type(v) in _SHARED else _copy(v, copies) for k, v in value.items()}
    if kind is list:
        return [_copy(item, copies) for item in value]
    if kind is set:
        return value.copy()
    if not _is_mutable(kind):
        return value
    if id(value) not in copies:
        copies[id(value)] = twin = copy(value)
        for name, part in zip(value.__struct_fields__, astuple(value), strict=True):
            if type(part) not in _SHARED:
                setattr(twin, name, _copy(part, copies))
    return copies[id(value)]


@cache
def _is_mutable(kind: type) -> bool:
    if not issubclass(kind, Struct) or issubclass(kind, r.Record):
        return False
    return not kind.__struct_config__.frozen


class Recording:
    """Holds the records of all agents in the order of their `seq`, and only ever adds to them."""

    def __init__(self, folder: str, features: Features, observer: Observer) -> None:
        self.features = features
        self.records: list[r.Record] = []
        self.undone: set[int] = set()  # the `seq` of each turn and assignment that was rewound
        self._folder = folder
        self._observer = observer
        self._tracks: dict[str, Track] = {}
        self._transcript = Transcript(features)

    @property
    def main(self) -> State:
        """The main agent's latest state."""
        return self._transcript.states[r.MAIN]

    def catch_up(self) -> None:
        new: list[tuple[Track, r.Record]] = []
        try:
            # A record can land in one log while we read another. Only a pass that finds
            # nothing shows that no earlier record is still to come.
            while self._read_into(new):
                pass
        finally:  # no log gives a record twice
            for track, record in sorted(new, key=lambda entry: entry[1].seq):
                self._add(track, record)
            if any(isinstance(record, r.Rewind) for _, record in new):
                undone = (item for item in self._transcript.items() if item.undone)
                self.undone = {i.seq for i in undone if isinstance(i, TurnStart | Subagent)}

    def _read_into(self, new: list[tuple[Track, r.Record]]) -> bool:
        known = len(new)
        for agent in layout.agents(self._folder):
            if agent not in self._tracks:
                self._tracks[agent] = Track(reader.Log(self._folder, agent), self.features)
            track = self._tracks[agent]
            new += [(track, record) for record in track.log]
        return len(new) > known

    def _add(self, track: Track, record: r.Record) -> None:
        state = self._transcript.states[record.agent]
        changed: list[AnyItem] = []
        if type(record) in UNPROJECTED:
            apply(state, record, self.features)
        else:
            changed = self._transcript.add(record)
        track.add(record, state)
        self.records.append(record)
        self._observer(record, changed, state)

    def state_at(self, agent: str, seq: int) -> State:
        """A copy, which the caller may change. It lacks the ids of earlier calls."""
        return self._tracks[agent].state_at(seq)

    def damage(self) -> list[str]:
        """The first few skipped lines of each log."""
        logs = [track.log for track in self._tracks.values()]
        skipped = ((log.path, line) for log in logs for line in log.damage.skipped[:3])
        return [f"{path}: skipped line {line}" for path, line in skipped]

    def search(self, text: str, start: int) -> list[int]:
        """The records from `start` on whose JSON holds `text`, as typed or as JSON escapes it."""
        plain = text.lower()
        escaped = to_json(text).decode()[1:-1].lower()
        lines = (codec.encode(record).decode().lower() for record in self.records[start:])
        return [i for i, line in enumerate(lines, start) if plain in line or escaped in line]
