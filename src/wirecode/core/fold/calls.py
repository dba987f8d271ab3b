"""Folds what happens to the calls of the open step."""

from wirecode.core import records as r
from wirecode.core.fold.branch import change, close_step
from wirecode.core.state import Ask, Link, State
from wirecode.llm.messages import Message

RECORDS = (
    r.LoopEvent,
    r.CallAdvised,
    r.CallDetached,
    r.FileSeen,
    r.ApprovalAsked,
    r.QuestionAsked,
    r.ApprovalAnswered,
    r.QuestionAnswered,
)


def apply(state: State, record: r.Record) -> None:
    match record:
        case r.LoopEvent(event):
            _call_event(state, event)
        case r.FileSeen():
            change(state, files=Link(record.seq, record, state.branch.files))
        case r.CallAdvised(id) if call := state.calls.get(id):
            call.advice = record
            call.call = record.call or call.call
        case r.CallDetached(id) if id in state.calls:
            state.calls[id].detached = True
        case r.ApprovalAsked() | r.QuestionAsked():
            _ask(state, record)
        case r.ApprovalAnswered() | r.QuestionAnswered():
            _answer(state, record)


def _call_event(state: State, event: r.CallStarted | r.CallResult) -> None:
    call = state.calls.get(event.id)
    if call is None or call.result:
        return
    if isinstance(event, r.CallStarted):
        call.phase = "running"
        call.began = state.time
        call.rejoins = event.rejoins
        return
    call.phase = "done"
    call.result = Message("tool", event.content, call_id=event.id, is_error=event.is_error)
    state.asks = {id: ask for id, ask in state.asks.items() if ask.call_id != event.id}
    if all(other.result for other in state.calls.values()):
        close_step(state)


def _ask(state: State, record: Ask) -> None:
    if call := state.calls.get(record.call_id):
        state.asks[record.id] = record
        if isinstance(record, r.ApprovalAsked):
            call.phase = "awaiting approval"
            call.asked.append(record)


def _answer(state: State, record: r.ApprovalAnswered | r.QuestionAnswered) -> None:
    if (asked := state.asks.pop(record.id, None)) is None:
        return
    call = state.calls[asked.call_id]
    if isinstance(record, r.QuestionAnswered):
        call.answers[record.id] = record
    elif record.decision != "approved":
        call.phase = "gating"  # a rejection's result is the next record
    else:
        call.phase = "queued"
        if record.scope in ("session", "always", "everywhere") and isinstance(
            asked, r.ApprovalAsked
        ):
            state.ledger.grants.extend(asked.rules)
