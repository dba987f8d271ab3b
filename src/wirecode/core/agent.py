"""The agent machine: idle, running or cancelling. It owns the queue, and joins the other machines.

`decide` turns a trigger into records. `proceed` then says what follows from the state alone, so
a log that was cut at any record goes on from there by the same rules as a live one.
"""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import asdict

from wirecode.core import calls, turn, undo, work
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import State, Thinking

_SIDE_BY_SIDE = frozenset(get_args(e.CallEffect | e.WorkEffect))


def decide(
    state: State, trigger: e.Trigger, inputs: e.DecisionInputs, features: Features
) -> Sequence[r.Record]:
    match trigger:
        case e.Done(effect, outcome):
            return _done(state, effect, outcome, inputs, features)
        case e.Append(records) | e.Spawn(records):
            return records
        case e.Submit(item):
            return _submit(state, item, features)
        case e.Answer(record):
            return calls.answer(state, record)
        case e.Detach():
            return calls.detach(state)
        case e.Cancel():
            return [*_cancel(state, trigger, features), *work.cancel(state, trigger)]
        case e.StopWork(id, reason):
            return work.stop(state, id, reason)
        case e.Recover():
            return _recover(state, trigger, features)


def is_independent(trigger: e.Trigger) -> bool:
    """Whether it concerns one call or piece of work alone. Several such can be decided at once."""
    if type(trigger) is e.Done:
        return type(trigger.effect) in _SIDE_BY_SIDE
    return type(trigger) is e.Spawn


def proceed(state: State, inputs: e.DecisionInputs, features: Features) -> e.Decision:
    of_work = work.proceed(state, inputs) if state.ledger.open_work else e.Decision()
    if of_work.records:
        return of_work
    if state.turn:
        own = turn.proceed(state, state.turn, inputs, features)
    else:
        own = _idle(state, inputs, features)
    if own.records:
        return own
    effects = [*own.effects, *of_work.effects]
    if closing := undo.closing(state):
        effects.append(closing)
    return e.Decision(effects=effects, interrupted=own.interrupted)


def conversing(state: State, features: Features) -> bool:
    """Whether a turn runs, or another is about to."""
    return bool(state.turn or state.next_input) or features.want_turns(state)


def busy(state: State, features: Features) -> bool:
    """Whether an agent that is allowed to act has anything to do that comes to an end by itself."""
    return (
        conversing(state, features)
        or any(map(work.keeps_busy, state.ledger.open_work.values()))
        or undo.closing(state) is not None
    )


def unfinished(state: State, features: Features, through: int | None = None) -> bool:
    """Whether a crash now, or one at the record numbered `through`, leaves anything to recover."""
    open_work = state.ledger.open_work.values()
    return (
        conversing(state, features)
        or any(through is None or each.seq <= through for each in open_work)
        or bool(state.past.open_span or state.past.rewinding)
    )


def _idle(state: State, inputs: e.DecisionInputs, features: Features) -> e.Decision:
    if item := state.next_input:
        if _notice_is_near(state):
            return e.Decision()
        started = r.TurnStarted(state.ledger.last_turn + 1, item.id)
        if item.terms and item.terms.model:
            return e.Decision([started, r.Takeover(item.terms.model, "", wanted=True)])
        return e.Decision([started])
    for logic in features.all:
        if records := logic.when_idle(state, inputs):
            return e.Decision(records)
    times = [time for logic in features.all if (time := logic.wake_at(state)) is not None]
    return e.Decision(effects=[e.WakeAt(min(times))] if times else [])


def _notice_is_near(state: State) -> bool:
    """Work that was stopped may still be writing, and the next turn should know that it ended."""
    open_work = state.ledger.open_work.values()
    return any(each.status == "cancelled" and each.kind != "shell" for each in open_work)


def _done(
    state: State,
    effect: e.Effect,
    outcome: e.Outcome,
    inputs: e.DecisionInputs,
    features: Features,
) -> Sequence[r.Record]:
    match effect:
        case e.Admit() | e.Run():
            return calls.done(state, effect, outcome)
        case e.StartWork() | e.AwaitWork() | e.ReportWork():
            return work.done(state, effect, outcome)
        case e.CloseSpan():
            return undo.closed(state, outcome)
        case e.WakeAt():
            return ()
    assert state.turn, f"{effect} finished outside a turn"
    return turn.done(state, state.turn, effect, outcome, inputs, features)


def _submit(state: State, item: r.Input, features: Features) -> list[r.Record]:
    if item.id in state.ledger.inputs:
        return []  # a client that lost our answer has sent it again
    waits_for_turn = isinstance(item, r.TurnPrompt) and features.origin(item.origin).typed
    if waits_for_turn and features.want_turns(state):
        return [r.TurnSteer(**asdict(item))]  # a turn of its own might never come
    return [item]


def _cancel(state: State, trigger: e.Cancel, features: Features) -> list[r.Record]:
    records = [each for logic in features.all for each in logic.on_cancel(state, trigger.reason)]
    could_start = conversing(state, features) or (trigger.all_work and state.ledger.open_work)
    if trigger.hold and could_start and not state.held:
        records.append(r.QueueHold(True))
    if state.turn and not state.turn.stopping:
        records.append(r.TurnStopping("cancelled", reason=trigger.reason))
    return records


def _recover(state: State, trigger: e.Recover, features: Features) -> list[r.Record]:
    if not unfinished(state, features, trigger.through):
        return []
    running = state.turn
    records: list[r.Record] = [r.Recovered(trigger.attendance)] if trigger.through else []
    # A turn whose prompt the model never saw has nothing to close, and simply runs.
    closes = not trigger.resume and not (running and running.opening)
    if closes:
        records += _cancel(state, e.Cancel(work.CRASHED), features)
    if running and isinstance(running.step, Thinking):
        how = "when the session moved" if state.handed_over else "in a crash"
        records.append(r.StepFailed(r.Failure("INTERRUPTED", f"The reply was lost {how}.")))
    goes_on = trigger.resume and not (running and running.stopping)
    return [*records, *calls.recover(state, trigger, goes_on), *work.recover(state, trigger)]
