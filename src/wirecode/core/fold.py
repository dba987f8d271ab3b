"""`apply`: the only thing that changes state, live and on replay alike.

It accepts any record in any state, so a log with a damaged line still gives a valid history.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import json
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.history import estimate, message_tokens, result_or_unknown
from wirecode.core.state import (
    BAD_SUMMARY,
    TRY_AGAIN,
    Call,
    GoalSpent,
    Input,
    Ledger,
    Link,
    State,
    Turn,
)
from wirecode.core.text import one_line
from wirecode.llm.messages import Message, Text, text_of
from wirecode.llm.model import Model


def replay(records: Iterable[r.Record]) -> State:
    state = State()
    for record in records:
        apply(state, record)
    return state


def apply(state: State, record: r.Record) -> None:
    ledger = state.ledger
    turn = state.turn or Turn(0, 0)
    pursuing = ledger.goal is not None and ledger.goal.status == "active"
    if pursuing and state.turn:
        ledger.goal_spent.ms += max(0, record.time - state.time)
    state.seq, state.time = record.seq, record.time
    match record:
        case r.LoopEvent(event):
            _call_event(state, event)
        case r.StepBegin():
            _close_step(state)
            if turn.opening:  # the line that delivered it is damaged
                _deliver(state, turn, turn.opening.id)
            turn.request, turn.retry = record.seq, None
        case r.UsageRecord(usage=usage, cost=cost):
            ledger.usage += usage
            if pursuing:
                ledger.goal_spent.tokens += usage.output
            if cost is not None:
                ledger.cost = (ledger.cost or 0) + cost
            if usage.input and turn.request and not turn.compaction:
                _change(state, measured=usage.input, unmeasured=0)
        case r.AppendMessage(message) if message.role == "assistant":
            # A reply belongs to the epoch of its request, whatever changed while it streamed.
            _append(state, message, turn.request or record.seq)
            state.calls = {call.id: Call(call) for call in message.calls}
            ledger.call_ids.update(state.calls)
            turn.finish = None if state.calls or record.finish == "paused" else record.finish
            turn.request = turn.attempts = turn.compactions = 0
            turn.steps += 1
            if state.calls:
                turn.nudged.pop(TRY_AGAIN, None)
        case r.AppendMessage(message):
            _append(state, message, record.seq)
            turn.finish = None
            turn.nudged[message.origin] = turn.nudged.get(message.origin, 0) + 1
        case r.News(topic, value, text):
            _append(state, Message("user", (Text(text),), "reminder"), record.seq)
            _change(state, told=state.branch.told | {topic: value})
        case r.FileSeen():
            _change(state, files=Link(record.seq, record, state.branch.files))
        case r.StepFailed():
            turn.request, turn.attempts = 0, record.attempt
            turn.retry = record if record.max_attempts else None
            if record.error.code == BAD_SUMMARY:
                turn.bad_summaries += 1
        case r.TurnPrompt() | r.TurnSteer():
            _accept(state, record)
        case r.TurnStarted():
            _close_step(state)
            opening = state.inbox.pop(record.prompt, None)
            state.turn = Turn(record.turn, record.seq, opening.origin if opening else "", opening)
            ledger.turns = record.turn
            if pursuing:
                ledger.goal_spent.turns += 1
            ledger.heads[record.seq] = state.branch
            ledger.restored.update(*(undo.turns for undo, _ in ledger.undone if undo.to is None))
            ledger.undone = []
            if opening:
                _change(state, turns=Link(record.seq, (record.turn, opening), state.branch.turns))
        case r.Deliver(id):
            _deliver(state, turn, id)
        case r.QueueRemove(id):
            state.inbox.pop(id, None)
            if turn.opening and turn.opening.id == id:
                turn.opening = None
        case r.QueueHold(held):
            state.held = held
        case r.TurnStopping():
            turn.stopping = record
        case r.TurnEnded():
            _close_step(state)
            state.turn, ledger.last_end = None, record
        case r.ApprovalAsked() | r.QuestionAsked() | r.ApprovalAnswered() | r.QuestionAnswered():
            _ask(state, record)
        case r.CompactionBegin():
            turn.compaction = record
            turn.stage = turn.attempts = turn.bad_summaries = 0
            turn.compactions += 1
        case r.CompactionShrink(stage):
            turn.stage = stage
        case r.CompactionComplete() | r.CompactionCancel():
            turn.compaction = turn.retry = None
            turn.request = turn.attempts = 0
            if isinstance(record, r.CompactionComplete):
                _change(state, summary=record, epoch=record.seq, told={})
                _change(state, measured=record.tokens_after, unmeasured=0)
        case r.DropMedia():
            _change(state, media_from=record.seq, epoch=record.seq)
        case r.TodosUpdate(todos):
            _change(state, todos=todos)
        case r.PlanUpdate(active):
            _change(state, plan=active)
        case r.Rewind():
            _rewind(state, record)
        case _:
            _book(ledger, record)


def _change(state: State, **changes: Any) -> None:
    state.branch = replace(state.branch, **changes)


def _append(state: State, message: Message, seq: int) -> None:
    _close_step(state)
    branch = state.branch
    state.branch = replace(
        branch,
        history=Link(seq, message, branch.history),
        unmeasured=branch.unmeasured + message_tokens(message),
    )


def _close_step(state: State) -> None:
    """Results arrive as they finish, and enter the history together, in call order."""
    if state.calls:
        calls, state.calls, state.asks = state.calls, {}, {}
        seq = state.branch.history.seq if state.branch.history else 0
        for call in calls.values():
            _append(state, result_or_unknown(call), seq)


def _call_event(state: State, event: r.CallStarted | r.CallResult) -> None:
    call = state.calls.get(event.id)
    if call is None or call.result:
        return
    if isinstance(event, r.CallStarted):
        call.phase, call.rejoins = "running", event.rejoins
        return
    call.phase = "done"
    call.result = Message("tool", event.content, call_id=event.id, is_error=event.is_error)
    state.asks = {id: ask for id, ask in state.asks.items() if ask.call_id != event.id}
    if all(other.result for other in state.calls.values()):
        _close_step(state)


def _accept(state: State, item: Input) -> None:
    ledger = state.ledger
    ledger.input_ids.add(item.id)
    if item.origin == "user":
        ledger.last_prompt = one_line(text_of(item.input[:1]))
        ledger.title = ledger.title or one_line(ledger.last_prompt, 80)
    if state.held and (isinstance(item, r.TurnPrompt) or item.origin == "user"):
        # Whoever held the queue is correcting course, so this goes first.
        state.inbox, state.held = {item.id: item} | state.inbox, False
    else:
        state.inbox[item.id] = item


def _deliver(state: State, turn: Turn, id: str) -> None:
    if item := state.inbox.pop(id, None) or turn.opening:
        _append(state, Message("user", item.input, item.origin), state.seq)
        turn.finish = None
    if item is turn.opening:
        turn.opening = None


def _ask(
    state: State,
    record: r.ApprovalAsked | r.QuestionAsked | r.ApprovalAnswered | r.QuestionAnswered,
) -> None:
    if isinstance(record, r.ApprovalAsked | r.QuestionAsked):
        if call := state.calls.get(record.call_id):
            state.asks[record.id] = record
            if isinstance(record, r.ApprovalAsked):
                call.phase = "awaiting approval"
                call.asked.append(record)
        return
    if (asked := state.asks.pop(record.id, None)) is None:
        return
    call = state.calls[asked.call_id]
    if isinstance(record, r.QuestionAnswered):
        call.answers[record.id] = record
    elif record.decision != "approved":
        call.phase = "gating"  # a rejection's result is the next record
    else:
        call.phase = "queued"
        if record.scope != "once" and isinstance(asked, r.ApprovalAsked):
            state.ledger.grants.extend(asked.rules)


def _rewind(state: State, record: r.Rewind) -> None:
    ledger = state.ledger
    ledger.heads[record.seq] = state.branch
    if record.to is not None:
        state.branch = ledger.heads.get(record.to, state.branch)
    if record.redo:
        del ledger.undone[-1:]
    else:
        ledger.undone.append((record, ledger.rewinding))
    ledger.rewinding = None


def _book(ledger: Ledger, record: r.Record) -> None:
    """Records that concern the ledger alone."""
    match record:
        case r.ConfigUpdate():
            ledger.created = ledger.created or record.time
            was, now = ledger.model, record.model
            if was and now and (was.alias, was.window) != (now.alias, now.window):
                ledger.window = 0
            if record.cwd:
                ledger.cwds.insert(0, record.cwd)
            adopted = _adopts_reasoning(was, now)
            _update(ledger, record)
            if (record.model, record.system, record.tools) != (None, None, None):
                ledger.epoch = ledger.epoch if adopted else record.seq
                ledger.overhead = estimate(ledger.system) + len(json.encode(ledger.tools)) // 4
        case r.SessionUpdate():
            _update(ledger, record)
        case r.SetMode():
            ledger.mode = record
        case r.WindowLearned(tokens):
            ledger.window = tokens
        case r.GoalUpdate(goal):
            if goal and (ledger.goal is None or goal.id != ledger.goal.id):
                ledger.goal_spent = GoalSpent()
            ledger.goal = goal
        case r.AgentSpawned(id):
            ledger.children[id] = record
            ledger.finished.pop(id, None)
        case r.AgentFinished(id):
            ledger.finished[id] = record
        case r.TaskStarted(id):
            ledger.tasks[id] = record
            ledger.ended.pop(id, None)
        case r.TaskEnded(id):
            ledger.ended[id] = record
        case r.Checkpoint(turn, phase, snapshot, note, paths):
            ledger.covered.setdefault(turn, set()).update(paths)
            ledger.uncovered[turn] = note or ledger.uncovered.get(turn, "")
            ledger.checkpoints[turn, phase] = snapshot
        case r.RewindBegin():
            ledger.rewinding = record


def _adopts_reasoning(was: Model | None, now: Model | None) -> bool:
    """An imported session names only an alias. Its reasoning stays valid where it is plain text."""
    if was is None or now is None or was.name or was.alias != now.alias:
        return False
    claude = any(word in now.name.lower() for word in ("claude", "opus", "sonnet", "haiku"))
    return now.type in ("kimi", "openai", "anthropic") and not claude


def _update(ledger: Ledger, record: r.ConfigUpdate | r.SessionUpdate) -> None:
    for name in type(record).__match_args__:
        if (value := getattr(record, name)) is not None:
            setattr(ledger, name, value)
