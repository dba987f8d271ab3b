"""Folds the queue of inputs, and the start and end of turns."""

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core import undo
from wirecode.core.fold.branch import append, change, close_step
from wirecode.core.fold.settings import forget_passing_lessons
from wirecode.core.fold.steps import owe_reply
from wirecode.core.history import last_reply
from wirecode.core.logic import Features
from wirecode.core.state import Link, State, Turn, TurnStart, TurnSummary
from wirecode.core.text import one_line
from wirecode.llm.messages import Message, text_of

RECORDS = frozenset(
    {
        r.TurnPrompt,
        r.TurnSteer,
        r.TurnStarted,
        r.Deliver,
        r.QueueRemove,
        r.QueueHold,
        r.TurnStopping,
        r.TurnEnded,
        r.HandedOver,
        r.Recovered,
    }
)


def apply(state: State, record: r.Record, features: Features) -> None:
    turn = state.turn
    match record:
        case r.TurnPrompt() | r.TurnSteer():
            _accept(state, record, features.origin(record.origin).typed)
        case r.TurnStarted():
            _start(state, record)
        case r.Deliver(id):
            _deliver(state, id, features)
        case r.QueueRemove(id):
            if state.inbox.pop(id, None):
                state.ledger.inputs[id] = None
            if turn and turn.opening and turn.opening.id == id:
                turn.opening = None
        case r.QueueHold(held):
            state.held = held
        case r.TurnStopping() if turn:
            turn.stopping = record
        case r.TurnEnded():
            _end(state, record)
        case r.HandedOver():
            state.handed_over = True
        case r.Recovered(attendance):
            _recovered(state, attendance)


def _accept(state: State, item: r.Input, typed: bool) -> None:
    ledger = state.ledger
    ledger.inputs[item.id] = 0
    if typed:
        ledger.last_prompt = one_line(text_of(item.input[:1]))
        ledger.title = ledger.title or one_line(ledger.last_prompt, 80)
    if state.held and (typed or isinstance(item, r.TurnPrompt)):
        # Whoever held the queue is correcting course, so this goes first.
        state.inbox = {item.id: item} | state.inbox
        state.held = False
    else:
        state.inbox[item.id] = item


def _start(state: State, record: r.TurnStarted) -> None:
    close_step(state)
    ledger, past, id = state.ledger, state.past, record.turn
    opening = state.inbox.pop(record.prompt, None)
    state.turn = Turn(
        id, record.seq, record.time, origin=opening.origin if opening else "", opening=opening
    )
    ledger.last_turn = id
    ledger.inputs[record.prompt] = id
    # A subagent's input names a turn of the main agent's, and is a root in its own log.
    if opening and opening.agent == r.MAIN and (cause := ledger.turns.get(opening.cause)):
        ledger.turns[id] = TurnSummary(cause.root, id)
        ledger.turns[cause.root].latest = id
    else:
        ledger.turns[id] = TurnSummary(id, id, opening.attendance if opening else ())
    past.heads[record.seq] = state.branch
    past.restored = undo.restored_turns(state)
    past.undone = []
    past.rewinding = None  # no turn begins during a rewind, so the line that ended it is damaged
    if opening:
        change(state, turns=Link(record.seq, TurnStart(id, opening), state.branch.turns))


def _deliver(state: State, id: str, features: Features) -> None:
    turn = state.turn
    item = state.inbox.pop(id, None) or (turn.opening if turn else None)
    if item is None:
        return
    append(state, Message("user", item.input, item.origin), state.seq)
    if features.origin(item.origin).request:
        change(state, requests=Link(state.seq, item, state.branch.requests))
    for seen in item.seen:
        change(state, files=Link(state.seq, seen, state.branch.files))
    if turn:
        state.ledger.inputs[item.id] = turn.id
        owe_reply(turn)
        if item.terms:
            turn.allowed += item.terms.allowed
        if item is turn.opening:
            turn.opening = None


def _end(state: State, record: r.TurnEnded) -> None:
    close_step(state)
    state.turn = None
    forget_passing_lessons(state.setup)
    id = record.turn
    summary = state.ledger.turns.setdefault(id, TurnSummary(id, id))
    summary.end = record
    summary.answer = last_reply(state.branch)
    span = state.past.open_span
    if span and span.turn == id and not undo.has_work(state, id):
        span.after = ""  # no closing checkpoint was taken
        span.ended = record.time


def _recovered(state: State, attendance: r.Attendance | None) -> None:
    if span := state.past.open_span:
        span.silent_since = undo.silent_since(state, span)
        span.crashed = span.crashed or not state.handed_over
    state.handed_over = False
    if attendance is None:
        return
    for summary in state.ledger.turns.values():
        summary.attendance = attendance
    state.inbox = {id: replace(item, attendance=attendance) for id, item in state.inbox.items()}
