"""The turn machine: thinking, acting, retrying and compacting, until it ends one of three ways."""

from wirecode.core import calls, compaction, goal, news, repeats, replies
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.history import last_reply, reminder, visible
from wirecode.core.state import BAD_SUMMARY, State, Turn
from wirecode.core.text import counted
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import UNFINISHED, Media, Message, Text, text_of

ATTEMPTS, BUSY_ATTEMPTS = 3, 10
FIRST_DELAY_MS, LONGEST_DELAY_MS = 300, 5000
LONGEST_RETRY_AFTER_S = 3600
BEFORE_STEP = (goal.before_step, repeats.before_step, news.before_step)


def fail(code: str, message: str) -> r.Record:
    return r.TurnStopping("failed", r.Failure(code, message))


def proceed(state: State, turn: Turn, world: e.World) -> e.Decision:
    if turn.stopping:
        return _stop(state, turn, turn.stopping, world)
    if state.calls:
        return calls.proceed(state)
    if turn.request:
        return e.Decision(effects=[e.Request(turn.request)])
    if turn.retry:
        return e.Decision(effects=[e.Wait(turn.retry.seq, turn.retry.delay_ms)])
    if turn.compaction:
        return e.Decision(compaction.proceed(state, turn, world.limits))
    if turn.origin == "compact":
        if turn.opening:
            return e.Decision(effects=[e.Screen(turn.opening.id)])
        return e.Decision([r.TurnStopping("completed")])
    if turn.finish == "filtered":
        return e.Decision([fail("FILTERED", UNFINISHED["filtered"])])
    steers = [item for item in state.inbox.values() if isinstance(item, r.TurnSteer)]
    if turn.finish and not any(steer.wakes for steer in steers):
        return _conclude(state, turn, world)
    if not world.briefed:
        return e.Decision(effects=[e.Brief()])
    for feature in BEFORE_STEP:
        if records := feature(state, turn, world):
            return e.Decision(records)
    if notes := [steer for steer in steers if not steer.wakes]:
        return e.Decision([r.Deliver(note.id) for note in notes])
    if item := turn.opening or next(iter(steers), None):
        return e.Decision(effects=[e.Screen(item.id)])
    if world.spent:
        spent = fail("BUDGET", f"The session has used its budget of {world.spent}.")
        return e.Decision([r.QueueHold(True), spent])
    return e.Decision([_next_step(state, turn, world.limits)])


def _next_step(state: State, turn: Turn, limits: e.Limits) -> r.Record:
    if limits.max_steps and turn.steps >= limits.max_steps:
        limit = counted(turn.steps, "step")
        return fail("MAX_STEPS", f"The turn was interrupted at its limit of {limit}.")
    if compaction.due(state, limits):
        return compaction.begin(turn, "auto")
    return r.StepBegin()


def _conclude(state: State, turn: Turn, world: e.World) -> e.Decision:
    if unfinished := replies.try_again(state, turn, world):
        return e.Decision([unfinished])
    if len(last_reply(state)) < world.limits.min_answer and "say_more" not in turn.nudged:
        text = (
            "Your last message is all that the requester will see, and it is very short. "
            "Write it again in full: what you did, what you found, and where."
        )
        return e.Decision([r.AppendMessage(reminder(text, "say_more"))])
    return e.Decision(effects=[e.Review(state.branch.history.seq if state.branch.history else 0)])


def _stop(state: State, turn: Turn, end: r.TurnStopping, world: e.World) -> e.Decision:
    if state.calls:
        return calls.stop(state)
    if turn.request:
        return e.Decision(effects=[e.Request(turn.request)], stop=True)
    if turn.compaction:
        return e.Decision([r.CompactionCancel("the turn ended")])
    if turn.opening and turn.origin != "compact" and not world.limits.screened:
        return e.Decision([r.Deliver(turn.opening.id)])
    return e.Decision(goal.at_turn_end(state, end, world), [e.Settle(turn.id)])


def done(
    state: State, turn: Turn, effect: e.Effect, outcome: e.Outcome, world: e.World
) -> list[r.Record]:
    match effect, outcome:
        case e.Request(), e.Replied(reply, usage):
            # Usage goes first: the tokens are spent even if the tools are cancelled.
            spent: list[r.Record] = [usage] if usage else []
            if turn.compaction:
                return spent + _summarised(state, turn, outcome, world)
            return spent + replies.records(state, reply, world)
        case e.Request(), e.Refused(error, usage):
            return [*([usage] if usage else []), *_refused(state, turn, error, world)]
        case e.Request(), e.Interrupted(partial):
            if partial.strip() and not turn.compaction:
                return [r.AppendMessage(Message("assistant", (Text(partial),)))]
            return [r.StepFailed(r.Failure("INTERRUPTED", "The request was cancelled."))]
        case e.Wait(), None:
            return [r.StepBegin()]
        case e.Brief(), r.News() | None:
            return [outcome] if outcome else []
        case e.Screen(id), e.Screened():
            return _screened(state, turn, id, outcome)
        case e.Review(), e.Objected(text, origin):
            return [r.AppendMessage(reminder(text, origin))]
        case e.Review(), None:
            return [r.TurnStopping("completed")]
        case e.Settle(), _:
            assert turn.stopping
            end = turn.stopping
            ended = r.TurnEnded(turn.id, end.status, end.error, end.reason)
            if end.status == "cancelled" and turn.steps:
                told = reminder(f"That turn was cut short ({end.reason}).")
                return [r.AppendMessage(told), ended]
            return [ended]
        case _, r.Failure() as failure:
            closed: list[r.Record] = [r.StepFailed(failure)] if turn.request else []
            return closed + ([] if turn.stopping else [r.TurnStopping("failed", failure)])
    raise AssertionError(f"{effect} cannot end with {outcome}")


def _screened(state: State, turn: Turn, id: str, outcome: e.Screened) -> list[r.Record]:
    if turn.origin == "compact" and turn.opening:
        if not any(link.item.role == "assistant" for link in visible(state)):
            return [fail("NOTHING_TO_COMPACT", "There is nothing to compact yet.")]
        return [r.CompactionBegin("manual", text_of(turn.opening.input)), r.QueueRemove(id)]
    if outcome.blocked and turn.opening:
        blocked = fail("PROMPT_BLOCKED", f"A hook blocked the prompt: {outcome.blocked}")
        return [blocked, r.QueueRemove(id)]
    if outcome.blocked:
        return [r.QueueRemove(id)]
    context = Message("user", (Text(outcome.context),), "hook")
    return [*([r.AppendMessage(context)] if outcome.context else []), r.Deliver(id)]


def _summarised(state: State, turn: Turn, outcome: e.Replied, world: e.World) -> list[r.Record]:
    assert turn.compaction
    reply = outcome.reply
    if replies.is_summary(reply):
        return [compaction.complete(state, turn, reply.message.text, world.limits)]
    error = ProviderError("transient", "The model's summary was a tool call, empty or cut off.")
    records = _refused(state, turn, error, world, BAD_SUMMARY)
    if len(records) > 1 and turn.compaction.trigger != "manual":
        # Out of attempts. Failing would leave a session that can never take another step.
        return [records[0], r.CompactionShrink(compaction.WITHOUT_MODEL)]
    return records


def _refused(
    state: State, turn: Turn, error: ProviderError, world: e.World, code: str | None = None
) -> list[r.Record]:
    failure = r.Failure(code or f"PROVIDER_{error.kind.upper()}", str(error), error.status)
    attempt = turn.attempts + 1
    allowed = world.limits.max_attempts or (BUSY_ATTEMPTS if error.busy else ATTEMPTS)
    if turn.stopping:
        return [r.StepFailed(failure)]
    if error.kind == "overflow":
        return [r.StepFailed(failure), *compaction.overflowed(state, turn, error.window)]
    if error.media and _has_media(state):
        return [r.StepFailed(failure), r.DropMedia()]
    if error.kind == "transient" and attempt < allowed:
        backoff = min(
            FIRST_DELAY_MS * 2 ** (attempt - 1) * (1 + world.jitter / 5), LONGEST_DELAY_MS
        )
        asked = error.retry_after
        delay = backoff if asked is None else min(asked, LONGEST_RETRY_AFTER_S) * 1000
        return [r.StepFailed(failure, attempt, allowed, int(delay))]
    return [r.StepFailed(failure, attempt), r.TurnStopping("failed", failure)]


def _has_media(state: State) -> bool:
    sent = (link.item for link in visible(state) if link.seq >= state.branch.media_from)
    return any(isinstance(part, Media) for message in sent for part in message.content)
