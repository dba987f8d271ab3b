"""Folds checkpoints and rewinds."""

from wirecode.core import records as r
from wirecode.core.state import Span, State, Undone

RECORDS = (r.Checkpoint, r.RewindBegin, r.Rewind)


def apply(state: State, record: r.Record) -> None:
    match record:
        case r.Checkpoint():
            _checkpoint(state, record)
        case r.RewindBegin():
            state.past.rewinding = record
            state.past.restores.append(record)
        case r.Rewind():
            _rewind(state, record)


def _checkpoint(state: State, record: r.Checkpoint) -> None:
    span = state.past.open_span
    if span and span.turn != record.turn:  # the line that closed it is damaged
        span.after = ""
        span = None
    if span is None:
        span = Span(record.turn, "", seq=record.seq, time=record.time, clock=record.clock)
        state.past.spans.append(span)
    span.covered.update(record.paths)
    span.mentioned.update(record.mentioned)
    span.targets.update(record.targets)
    span.guests.update(record.guests)
    span.note = record.note or span.note
    if record.phase == "after":
        span.after = record.snapshot
        span.ended = record.time
    else:
        span.before = record.snapshot
        span.named_only = record.named_only
        span.silent_since = None
        state.worked_at = record.time


def _rewind(state: State, record: r.Rewind) -> None:
    past = state.past
    past.heads[record.seq] = state.branch
    if record.to is not None:
        state.branch = past.heads.get(record.to, state.branch)
    if not record.redo:
        past.undone.append(Undone(record, past.rewinding, _drop_input(state, record)))
    elif past.undone:
        state.inbox |= {item.id: item for item in past.undone.pop().dropped}
    for span in past.spans:
        if record.redo and span.after == "" and span.turn in record.turns:
            span.ended = record.time  # its files have just been written again
    past.rewinding = None


def _drop_input(state: State, record: r.Rewind) -> list[r.Input]:
    """The model must not hear of work that, for all it now knows, it never began."""
    if record.to is None or record.agent != r.MAIN:
        return []
    dropped = [item for item in state.inbox.values() if item.cause in record.turns]
    for item in dropped:
        del state.inbox[item.id]
    return dropped
