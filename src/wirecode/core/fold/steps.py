"""Folds requests, replies and compactions."""

from wirecode.core import records as r
from wirecode.core.fold.branch import append, change, close_step
from wirecode.core.history import awaits_standalone
from wirecode.core.replies import BAD_SUMMARY, TRY_AGAIN
from wirecode.core.state import Answered, Call, Compaction, Retrying, State, Thinking, Turn
from wirecode.llm.messages import Message, Text

RECORDS = (
    r.StepBegin,
    r.UsageRecord,
    r.AppendMessage,
    r.News,
    r.StepFailed,
    r.CompactionBegin,
    r.CompactionShrink,
    r.CompactionComplete,
    r.CompactionCancel,
    r.DropMedia,
    r.DropReasoning,
)


def apply(state: State, record: r.Record) -> None:
    # The history comes first, and changes even where a damaged line has hidden the turn.
    _history(state, record)
    if state.turn:
        _turn(state, state.turn, record)


def _history(state: State, record: r.Record) -> None:
    turn = state.turn
    request = turn.step if turn and isinstance(turn.step, Thinking) else None
    match record:
        case r.StepBegin():
            close_step(state)
            if turn and turn.opening:  # the line that delivered it is damaged
                append(state, Message("user", turn.opening.input, turn.origin), record.seq)
                turn.opening = None
        case r.UsageRecord(usage=usage, cost=cost):
            state.ledger.usage += usage
            if cost is not None:
                state.ledger.cost = (state.ledger.cost or 0) + cost
            apart = record.aside or awaits_standalone(state)  # from the conversation
            if usage.input and turn and request and not (turn.compaction or apart):
                change(state, measured=usage.input, unmeasured=0)
        case r.AppendMessage(message) if message.role == "assistant":
            # A reply belongs to the epoch of its request, whatever changed while it streamed.
            append(state, message, request.seq if request else record.seq)
            state.calls = {call.id: Call(call, record.seq) for call in message.calls}
            state.ledger.call_ids.update(state.calls)
        case r.AppendMessage(message):
            append(state, message, record.seq)
        case r.News(topic, value, text):
            if text:
                append(state, Message("user", (Text(text),), "reminder"), record.seq)
            change(state, told=state.branch.told | {topic: value})
        case r.CompactionComplete(tokens_after=tokens):
            change(state, summary=record, epoch=record.seq, told={}, measured=tokens, unmeasured=0)
        case r.DropMedia():
            change(state, media_from=record.seq, epoch=record.seq)
        case r.DropReasoning():
            change(state, epoch=record.seq)


def _turn(state: State, turn: Turn, record: r.Record) -> None:
    match record:
        case r.StepBegin():
            if not isinstance(turn.step, Retrying):
                turn.asked_at = record.time
            turn.step = Thinking(record.seq)
        case r.AppendMessage(message, finish) if message.role == "assistant":
            goes_on = bool(state.calls) or finish == "paused"
            turn.step = Answered(finish) if finish and not goes_on else None
            turn.steps += 1
            turn.attempts = 0
            turn.compactions = 0
            if state.calls:
                turn.nudged.pop(TRY_AGAIN, None)
        case r.AppendMessage(message):
            turn.nudged[message.origin] = turn.nudged.get(message.origin, 0) + 1
            owe_reply(turn)
        case r.StepFailed(error, attempt, max_attempts, delay_ms):
            turn.step = Retrying(record.time + delay_ms) if max_attempts else None
            turn.attempts = attempt
            if turn.compaction and error.code == BAD_SUMMARY:
                turn.compaction.refused += 1
        case r.CompactionBegin():
            turn.compaction = Compaction(record)
            turn.compactions += 1
            turn.attempts = 0
        case r.CompactionShrink(stage) if turn.compaction:
            turn.compaction.stage = stage
        case r.CompactionComplete() | r.CompactionCancel():
            turn.compaction = None
            turn.step = None
            turn.attempts = 0


def owe_reply(turn: Turn) -> None:
    """The model has been told something after its answer, so that was not its last word."""
    if isinstance(turn.step, Answered):
        turn.step = None
