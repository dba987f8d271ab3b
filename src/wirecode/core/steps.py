"""One request to the model: whether it may be sent, and what its outcome leads to."""

from msgspec.structs import replace

from wirecode.core import compaction, replies, retries
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.figures import span
from wirecode.core.history import awaits_standalone, visible
from wirecode.core.logic import Features
from wirecode.core.state import Retrying, State, Turn
from wirecode.core.text import counted
from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import subject
from wirecode.llm.messages import Media, Message, Reply, Text

MOST_LESSONS = 64  # for one model


def fail(code: str, message: str) -> r.Record:
    return r.TurnStopping("failed", r.Failure(code, message))


def begin(state: State, turn: Turn, inputs: e.DecisionInputs) -> e.Decision:
    """The only way to a `step.begin`, for first tries, retries and summaries alike."""
    limits = state.ledger.limits
    if budget := spent_budget(limits, inputs.spending):
        spent = fail("BUDGET", f"The session has used its budget of {budget}.")
        return e.Decision([r.QueueHold(True), spent])
    if not inputs.surveyed():
        return e.Decision(effects=[e.Survey()])
    if turn.compaction or isinstance(turn.step, Retrying):
        return e.Decision([r.StepBegin()])
    if limits.max_steps and turn.steps >= limits.max_steps:
        message = f"The turn was interrupted at its limit of {counted(turn.steps, 'step')}."
        return e.Decision([fail("MAX_STEPS", message)])
    if compaction.due(state) and not awaits_standalone(state):
        return e.Decision([compaction.begin(turn, "auto")])
    return e.Decision([r.StepBegin()])


def spent_budget(limits: r.Limits, spending: e.Spending) -> str | None:
    """The budget that all agents together have used up, in words."""
    if limits.max_tokens and spending.usage.input + spending.usage.output >= limits.max_tokens:
        return f"{limits.max_tokens:,} tokens"
    if limits.max_cost and (spending.cost or 0) >= limits.max_cost:
        return f"${limits.max_cost:g}"
    return None


def done(
    state: State,
    turn: Turn,
    outcome: e.Replied | e.Refused | e.Interrupted,
    inputs: e.DecisionInputs,
    features: Features,
) -> list[r.Record]:
    # Usage goes first: the tokens are spent whatever becomes of the reply.
    spent: list[r.Record] = [outcome.usage] if outcome.usage else []
    match outcome:
        case e.Replied(reply) if turn.compaction:
            return spent + _summarised(state, turn, reply, inputs, features)
        case e.Replied(reply):
            for logic in features.all:
                if not turn.stopping and (records := logic.read_reply(state, reply)):
                    return [*spent, *records]
            return spent + replies.records(state, reply, inputs)
        case e.Refused(error) if error.empty and turn.steps and not turn.compaction:
            # A model that takes its work for done says nothing again, until it is spoken to.
            return [*spent, r.AppendMessage(Message("assistant", ()), "completed")]
        case e.Refused():
            return spent + _refused(state, turn, outcome, inputs, features)
        case e.Interrupted(partial) if partial.strip() and not turn.compaction:
            return [*spent, r.AppendMessage(Message("assistant", (Text(partial),)))]
        case _:
            return [*spent, r.StepFailed(r.Failure("INTERRUPTED", "The request was cancelled."))]


def _summarised(
    state: State, turn: Turn, reply: Reply, inputs: e.DecisionInputs, features: Features
) -> list[r.Record]:
    assert turn.compaction
    if replies.is_summary(reply):
        return [compaction.complete(state, turn.compaction, reply.message.text, features)]
    message = "The model's summary was a tool call, empty or cut off."
    failure = r.Failure(replies.BAD_SUMMARY, message)
    if turn.stopping:
        return [r.StepFailed(failure)]
    error = ProviderError("transient", message)
    if retry := retries.retry(state, turn, error, failure, inputs, attended=False):
        return [retry]
    failed = r.StepFailed(failure, turn.attempts + 1)
    if turn.compaction.begin.trigger == "manual":
        return [failed, r.TurnStopping("failed", failure)]
    # Failing would leave a session that can never take another step.
    return [failed, r.CompactionShrink(compaction.WITHOUT_MODEL)]


def _refused(
    state: State, turn: Turn, refused: e.Refused, inputs: e.DecisionInputs, features: Features
) -> list[r.Record]:
    error = refused.error
    failure = r.Failure(f"PROVIDER_{error.kind.upper()}", str(error), error.status)
    if turn.stopping:
        return [r.StepFailed(failure)]
    if changes := _change_of_request(state, turn, refused):
        return [r.StepFailed(failure), *changes]
    attended = inputs.attended() and not features.want_turns(state)
    again = retries.retry(state, turn, error, failure, inputs, attended=attended)
    if takeover := retries.takeover(state, turn, error, again, now=inputs.now):
        return [r.StepFailed(failure), takeover]
    if again:
        return [again]
    records: list[r.Record] = [r.StepFailed(failure, turn.attempts + 1)]
    if error.passes and (wait := error.retry_after or 0) > 60:
        failure = replace(failure, message=f"{error} (The limit ends in {span(wait)}.)")
    if error.kind in ("auth", "quota"):  # each waiting prompt would meet the same refusal
        records.append(r.QueueHold(True))
    return [*records, r.TurnStopping("failed", failure)]


def _change_of_request(state: State, turn: Turn, refused: e.Refused) -> list[r.Record]:
    """What makes the next request one that the server may take, if anything does."""
    error = refused.error
    setup = state.setup
    if refused.lesson and setup.model and len(setup.lessons) < MOST_LESSONS:
        return [r.Learned(subject(setup.model), refused.lesson)]
    if error.signature and _has_signatures(state):
        return [r.DropReasoning()]
    if error.media and _has_media(state):
        return [r.DropMedia()]
    if error.kind == "overflow" or error.too_long == "yes":
        return compaction.overflowed(state, turn, error.window)
    if error.too_long == "perhaps":
        return compaction.perhaps_overflowed(state, turn)
    return []


def _has_signatures(state: State) -> bool:
    sent = (link.item for link in visible(state) if link.seq >= state.epoch)
    return any(part.opaque for message in sent for part in message.content)


def _has_media(state: State) -> bool:
    sent = (link.item for link in visible(state) if link.seq >= state.branch.media_from)
    return any(isinstance(part, Media) for message in sent for part in message.content)
