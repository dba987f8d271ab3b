"""One request to the model: whether it may be sent, and what its outcome leads to."""

from wirecode.core import compaction, replies
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.history import visible
from wirecode.core.logic import Features
from wirecode.core.state import Retrying, State, Turn
from wirecode.core.text import counted
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Media, Message, Reply, Text

ATTEMPTS = 3
BUSY_ATTEMPTS = 10
FIRST_DELAY_MS = 300
LONGEST_DELAY_MS = 5000
LONGEST_RETRY_AFTER_S = 3600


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
    if compaction.due(state):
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
            return spent + replies.records(state, reply, inputs)
        case e.Refused(error):
            return spent + _refused(state, turn, error, inputs)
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
    if retry := _retry(state, turn, ProviderError("transient", message), failure, inputs):
        return [retry]
    failed = r.StepFailed(failure, turn.attempts + 1)
    if turn.compaction.begin.trigger == "manual":
        return [failed, r.TurnStopping("failed", failure)]
    # Failing would leave a session that can never take another step.
    return [failed, r.CompactionShrink(compaction.WITHOUT_MODEL)]


def _refused(
    state: State, turn: Turn, error: ProviderError, inputs: e.DecisionInputs
) -> list[r.Record]:
    failure = r.Failure(f"PROVIDER_{error.kind.upper()}", str(error), error.status)
    if turn.stopping:
        return [r.StepFailed(failure)]
    if error.kind == "overflow":
        return [r.StepFailed(failure), *compaction.overflowed(state, turn, error.window)]
    if error.media and _has_media(state):
        return [r.StepFailed(failure), r.DropMedia()]
    if retry := _retry(state, turn, error, failure, inputs):
        return [retry]
    records: list[r.Record] = [r.StepFailed(failure, turn.attempts + 1)]
    if error.kind in ("auth", "quota"):  # each waiting prompt would meet the same refusal
        records.append(r.QueueHold(True))
    return [*records, r.TurnStopping("failed", failure)]


def _retry(
    state: State, turn: Turn, error: ProviderError, failure: r.Failure, inputs: e.DecisionInputs
) -> r.StepFailed | None:
    attempt = turn.attempts + 1
    allowed = state.ledger.limits.max_attempts or (BUSY_ATTEMPTS if error.busy else ATTEMPTS)
    if error.kind != "transient" or attempt >= allowed:
        return None
    if error.retry_after is None:
        delay = min(FIRST_DELAY_MS * 2 ** (attempt - 1) * (1 + inputs.jitter / 5), LONGEST_DELAY_MS)
    else:
        delay = min(error.retry_after, LONGEST_RETRY_AFTER_S) * 1000
    return r.StepFailed(failure, attempt, max_attempts=allowed, delay_ms=int(delay))


def _has_media(state: State) -> bool:
    sent = (link.item for link in visible(state) if link.seq >= state.branch.media_from)
    return any(isinstance(part, Media) for message in sent for part in message.content)
