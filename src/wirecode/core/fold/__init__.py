"""`apply`: the only thing that changes state, live and on replay alike.

It accepts any record in any state, so a log with a damaged line still gives a valid history.
Each module here folds one family of records.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.fold import calls, settings, steps, turns, undo, work
from wirecode.core.logic import NO_FEATURES, Features, Logic
from wirecode.core.state import State

_FOLDS: dict[type[r.Record], Callable[[State, Any], None]] = {
    kind: module.apply for module in (calls, settings, steps, undo, work) for kind in module.RECORDS
}


def replay(
    records: Iterable[r.Record], features: Features = NO_FEATURES, earlier: State | None = None
) -> State:
    state = earlier or State()
    for record in records:
        apply(state, record, features)
    return state


def apply(state: State, record: r.Record, features: Features = NO_FEATURES) -> None:
    if type(record) is r.Unknown:
        record = features.recognise(record)
    kind = type(record)
    for logic in features.followers.get(kind, ()):
        _follow(state, record, logic)
    state.seq = record.seq
    state.time = record.time
    if fold := _FOLDS.get(kind):
        fold(state, record)
    elif kind in turns.RECORDS:
        turns.apply(state, record, features)
    if state.calls or kind is r.StepBegin or kind is r.WorkEnded:
        _note_work(state, record)


def _follow(state: State, record: r.Record, logic: Logic[Any]) -> None:
    before = logic.of(state)
    after = logic.apply(before, record, state)
    if after is before:
        return
    if logic.rewinds:
        slices = state.branch.features | {logic.name: after}
        state.branch = replace(state.branch, features=slices)
    else:
        state.ledger.features[logic.name] = after


def _note_work(state: State, record: r.Record) -> None:
    # A crashed session logs settings when it is merely opened, and a cancel before it is rewound.
    stops_work = isinstance(record, r.WorkEnded) and record.status == "cancelled"
    cancels = stops_work or isinstance(record, r.QueueHold | r.TurnStopping)
    if type(record) not in settings.RECORDS and not cancels:
        state.worked_at = record.time
