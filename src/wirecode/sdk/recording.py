"""Internal. Stored sessions without an engine: followed as they grow, and folded to any record."""

import os
from bisect import bisect_right
from collections.abc import Callable
from copy import copy
from typing import Any

from msgspec import Struct

from wirecode.core import codec
from wirecode.core import records as r
from wirecode.core.fold import apply
from wirecode.core.items import AnyItem, TurnStart
from wirecode.core.logic import Features
from wirecode.core.state import Branch, State
from wirecode.core.text import to_json
from wirecode.core.transcript import Transcript
from wirecode.core.views import SessionInfo
from wirecode.features import table
from wirecode.journal import catalog, reader
from wirecode.journal.files import load_blob

# Gets each record, the items that it changed, and its agent's state with the record applied.
Observer = Callable[[r.Record, list[AnyItem], State], None]
_SHARED = frozenset({str, int, bool, tuple, type(None), Branch})  # most values; none can change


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

    def add(self, record: r.Record, state: State) -> None:
        """`state` has `record` applied."""
        self._records.append(record)
        count = len(self._records)
        # A ledger grows with its log, so a fixed stride would take quadratic memory.
        if count - self._snapshots[-1][0] >= max(200, count // 20):
            self._snapshots.append((count, _copy(state, {})))

    def state_at(self, seq: int) -> State:
        end = bisect_right(self._records, seq, key=lambda record: record.seq)
        start, snapshot = next(entry for entry in reversed(self._snapshots) if entry[0] <= end)
        state: State = _copy(snapshot, {})
        for record in self._records[start:end]:
            apply(state, record, self._features)
        return state


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Copies what the fold changes in place. Branches and records are shared.

    What the state holds in two places stays one thing, by way of `copies`.
    """
    if type(value) in _SHARED:
        return value
    if isinstance(value, dict):
        return {key: _copy(item, copies) for key, item in value.items()}
    if isinstance(value, list):
        return [_copy(item, copies) for item in value]
    if isinstance(value, set):
        return value.copy()
    if not isinstance(value, Struct) or isinstance(value, r.Record):
        return value
    if value.__struct_config__.frozen:
        return value
    if id(value) not in copies:
        copies[id(value)] = twin = copy(value)
        for name in value.__struct_fields__:
            setattr(twin, name, _copy(getattr(value, name), copies))
    return copies[id(value)]


class Recording:
    """Holds the records of all agents in the order of their `seq`, and only ever adds to them."""

    def __init__(self, folder: str, features: Features, observer: Observer) -> None:
        self.features = features
        self.records: list[r.Record] = []
        self.undone: set[int] = set()  # the `seq` of each turn that a rewind took back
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
                starts = (item for item in self._transcript.items() if isinstance(item, TurnStart))
                self.undone = {start.seq for start in starts if start.undone}

    def _read_into(self, new: list[tuple[Track, r.Record]]) -> bool:
        known = len(new)
        for agent in reader.agents(self._folder):
            if agent not in self._tracks:
                self._tracks[agent] = Track(reader.Log(self._folder, agent), self.features)
            track = self._tracks[agent]
            new.extend((track, record) for record in track.log)
        return len(new) > known

    def _add(self, track: Track, record: r.Record) -> None:
        changed = self._transcript.add(record)
        state = self._transcript.states[record.agent]
        track.add(record, state)
        self.records.append(record)
        self._observer(record, changed, state)

    def state_at(self, agent: str, seq: int) -> State:
        """A copy, which the caller may change."""
        return self._tracks[agent].state_at(seq)

    def damage(self) -> list[str]:
        """The first few skipped lines of each log."""
        logs = [track.log for track in self._tracks.values()]
        skipped = ((log.path, line) for log in logs for line in log.damage.skipped[:3])
        return [f"{path}: skipped line {line}" for path, line in skipped]

    def blob(self, name: str) -> bytes:
        return load_blob(self._folder, name)

    def search(self, text: str, start: int) -> list[int]:
        """The records from `start` on whose JSON holds `text`, as typed or as JSON escapes it."""
        plain = text.lower()
        escaped = to_json(text).decode()[1:-1].lower()
        lines = (codec.encode(record).decode().lower() for record in self.records[start:])
        return [i for i, line in enumerate(lines, start) if plain in line or escaped in line]
