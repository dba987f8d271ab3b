"""The turn machine. `phase` names the state that a turn is in, and `proceed` acts on that."""

from msgspec import Struct

from wirecode.core import calls, compaction, replies, steps, undo
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.history import last_reply, reminder, visible
from wirecode.core.logic import Features
from wirecode.core.reminders import news
from wirecode.core.state import Answered, Compaction, Retrying, State, Thinking, Turn
from wirecode.llm.messages import UNFINISHED, Finish, text_of

SAY_MORE = (
    "Your last message is all that the requester will see, and it is very short. "
    "Write it again in full: what you did, what you found, and where."
)


class Opening(Struct, frozen=True):
    """The turn's prompt has yet to reach the model."""

    input: r.Input


class Preparing(Struct, frozen=True):
    """The model owes a reply, and nothing is in flight."""


class Acting(Struct, frozen=True):
    """The last reply has calls without a result."""


class Compacting(Struct, frozen=True):
    """The history is to be summarised, and no request for that is in flight."""

    compaction: Compaction


class Concluding(Struct, frozen=True):
    """Nothing is left to do, unless something objects."""

    finish: Finish | None  # None in a turn that the model does not answer


class Stopping(Struct, frozen=True):
    """The outcome is known, and what still runs is being ended."""

    end: r.TurnStopping


Phase = Opening | Preparing | Thinking | Retrying | Acting | Compacting | Concluding | Stopping


def phase(state: State, turn: Turn, features: Features) -> Phase:
    """An outcome overrides everything; after that, whatever is in flight comes first."""
    if turn.stopping:
        return Stopping(turn.stopping)
    if state.calls:
        return Acting()
    if isinstance(turn.step, Thinking | Retrying):
        return turn.step
    if turn.compaction:
        return Compacting(turn.compaction)
    if turn.opening:
        return Opening(turn.opening)
    if not features.origin(turn.origin).answered:
        return Concluding(None)
    if isinstance(turn.step, Answered):
        steered = any(steer.wakes for steer in steers(state))
        if turn.step.finish == "filtered" or not steered:
            return Concluding(turn.step.finish)
    return Preparing()


def proceed(state: State, turn: Turn, inputs: e.DecisionInputs, features: Features) -> e.Decision:
    match phase(state, turn, features):
        case Opening(input) if not features.origin(input.origin).answered:
            return e.Decision(_compact_on_request(state, input))
        case Opening() | Preparing():
            return _prepare(state, turn, inputs, features)
        case Thinking(seq):
            return e.Decision(effects=[e.AskModel(seq)])
        case Retrying(until) if inputs.now < until:
            return e.Decision(effects=[e.WakeAt(until)])
        case Retrying():
            return steps.begin(state, turn, inputs)
        case Acting():
            return calls.proceed(state)
        case Compacting(current):
            records = compaction.without_request(state, current, features)
            return e.Decision(records) if records else steps.begin(state, turn, inputs)
        case Concluding(finish):
            return _conclude(state, turn, finish, inputs)
        case Stopping(end):
            return _stop(state, turn, end, features)


def done(
    state: State,
    turn: Turn,
    effect: e.TurnEffect,
    outcome: e.Outcome,
    inputs: e.DecisionInputs,
    features: Features,
) -> list[r.Record]:
    match effect, outcome:
        case e.AskModel(), e.Replied() | e.Refused() | e.Interrupted():
            return steps.done(state, turn, outcome, inputs, features)
        case e.Survey(), e.Surveyed(update, news):
            return [record for record in (update, news) if record]
        case e.CheckInput(id), e.Accepted(context):
            return [*map(r.AppendMessage, context), r.Deliver(id)]
        case e.CheckInput(id), e.Blocked(reason):
            ends_turn = [steps.fail("PROMPT_BLOCKED", reason)] if turn.opening else []
            return [*ends_turn, r.QueueRemove(id)]
        case e.CheckStop(), e.Objected(text, origin):
            return [r.AppendMessage(reminder(text, origin))]
        case e.CheckStop(), e.Checked(output):
            return [r.TurnStopping("completed", output=output)]
        case e.CheckStop(), None:
            return [r.TurnStopping("completed")]
        case _, e.Interrupted():
            return []  # by a full disk; the state still asks for the effect
        case _, r.Failure() as failure:
            records: list[r.Record] = []
            if isinstance(turn.step, Thinking):
                records.append(r.StepFailed(failure))
            if not turn.stopping:
                records.append(r.TurnStopping("failed", failure))
            return records
    raise AssertionError(f"{effect} cannot end with {outcome}")


def steers(state: State) -> list[r.TurnSteer]:
    """What the running turn takes in. What another prompt waits for gets a turn of its own."""
    turns = state.ledger.turns

    def is_foreign(steer: r.TurnSteer) -> bool:
        cause = turns.get(steer.cause) if steer.awaited else None
        return cause is not None and cause.root != turns[state.ledger.last_turn].root

    waiting = (item for item in state.inbox.values() if isinstance(item, r.TurnSteer))
    return [steer for steer in waiting if not is_foreign(steer)]


def _compact_on_request(state: State, request: r.Input) -> list[r.Record]:
    if not any(link.item.role == "assistant" for link in visible(state)):
        return [steps.fail("NOTHING_TO_COMPACT", "There is nothing to compact yet.")]
    return [r.CompactionBegin("manual", text_of(request.input)), r.QueueRemove(request.id)]


def _prepare(state: State, turn: Turn, inputs: e.DecisionInputs, features: Features) -> e.Decision:
    """Tell the model what is new, then what it is asked, and then send the request."""
    if not inputs.surveyed():
        return e.Decision(effects=[e.Survey()])
    for logic in features.all:
        if records := logic.before_step(state, turn, inputs):
            return e.Decision(records)
    if (day := inputs.new_day()) and (told := news(state, "date", day, f"Today is {day}.")):
        return e.Decision(told)
    waiting = steers(state)
    if notes := [steer for steer in waiting if not steer.wakes]:
        return e.Decision([r.Deliver(note.id) for note in notes])
    if item := turn.opening or next(iter(waiting), None):
        if not features.origin(item.origin).screened:
            return e.Decision([r.Deliver(item.id)])
        return e.Decision(effects=[e.CheckInput(item.id)])
    return steps.begin(state, turn, inputs)


def _conclude(
    state: State, turn: Turn, finish: Finish | None, inputs: e.DecisionInputs
) -> e.Decision:
    if finish is None:
        return e.Decision([r.TurnStopping("completed")])
    if finish == "filtered":
        return e.Decision([steps.fail("FILTERED", UNFINISHED["filtered"])])
    if unfinished := replies.try_again(state, turn, finish, inputs):
        return e.Decision([unfinished])
    too_short = len(last_reply(state.branch)) < state.ledger.limits.min_answer
    if too_short and "say_more" not in turn.nudged:
        return e.Decision([r.AppendMessage(reminder(SAY_MORE, "say_more"))])
    if not inputs.checks_stop():
        return e.Decision([r.TurnStopping("completed")])
    newest = state.branch.history
    return e.Decision(effects=[e.CheckStop(newest.seq if newest else 0)])


def _stop(state: State, turn: Turn, end: r.TurnStopping, features: Features) -> e.Decision:
    if state.calls:
        return calls.stop(state)
    if isinstance(turn.step, Thinking):
        return e.Decision(interrupted=[e.AskModel(turn.step.seq)])
    if turn.compaction:
        return e.Decision([r.CompactionCancel("the turn ended")])
    if turn.opening:
        origin = features.origin(turn.opening.origin)
        if origin.answered and not (origin.screened and state.ledger.limits.screened):
            return e.Decision([r.Deliver(turn.opening.id)])  # a prompt is never lost to a cancel
    for logic in features.all:
        if records := logic.at_turn_end(state, end):
            return e.Decision(records)
    open_work = state.ledger.open_work.values()
    if undo.closing(state) or any(w.owner == r.MAIN and not w.background for w in open_work):
        return e.Decision()  # for the other machines
    if state.setup.replaced:
        return e.Decision([r.Handback()])
    ended = r.TurnEnded(turn.id, end.status, error=end.error, reason=end.reason, output=end.output)
    if end.status == "cancelled" and turn.steps:
        told = reminder(f"That turn was cut short ({end.reason}).")
        return e.Decision([r.AppendMessage(told), ended])
    return e.Decision([ended])
