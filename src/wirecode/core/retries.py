"""After a failure that time may cure: wait and try again, let another model take over, or stop."""

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.state import Setup, State, Turn
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Model

ATTEMPTS = 3
BUSY_ATTEMPTS = 16  # their waits add up to more than four minutes
FIRST_DELAY_MS = 300
LONGEST_BACKOFF_MS = 30_000
LONGEST_ATTENDED_WAIT_MS = 600_000  # somebody who is there would rather choose another model
LONGEST_WAIT_MS = 86_400_000
TAKE_OVER_AFTER_MS = 30_000


def retry(
    state: State,
    turn: Turn,
    error: ProviderError,
    failure: r.Failure,
    inputs: e.DecisionInputs,
    *,
    attended: bool,
) -> r.StepFailed | None:
    """The record that announces another attempt, if there is to be one."""
    attempt = turn.attempts + 1
    allowed = state.ledger.limits.max_attempts or (BUSY_ATTEMPTS if error.busy else ATTEMPTS)
    if not error.passes or attempt >= allowed:
        return None
    backoff = min(FIRST_DELAY_MS * 2 ** min(attempt - 1, 16), LONGEST_BACKOFF_MS)
    # Servers suggest waits that are too short, such as a second for a limit on each minute.
    delay = max(backoff * (1 + inputs.jitter() / 5), (error.retry_after or 0) * 1000)
    if delay > (LONGEST_ATTENDED_WAIT_MS if attended else LONGEST_WAIT_MS):
        return None
    return r.StepFailed(failure, attempt, max_attempts=allowed, delay_ms=int(delay))


def takeover(
    state: State, turn: Turn, error: ProviderError, again: r.StepFailed | None, now: int
) -> r.Takeover | None:
    """The next model's turn has come if the attempt that is planned would be too late."""
    model = next_model(state)
    # A refused key passes while a new one can be fetched, and no other model may hide that.
    if model is None or not error.passes or error.status in (400, 401, 403):
        return None
    if again and now + again.delay_ms - turn.asked_at <= TAKE_OVER_AFTER_MS:
        return None
    return r.Takeover(model, str(error))


def next_model(state: State) -> Model | None:
    """The first fallback that this turn has not tried."""
    setup = state.setup
    tried = [model.alias for model in (*setup.replaced, setup.model) if model]
    return next((model for model in setup.fallbacks if model.alias not in tried), None)


def inherited(parent: Setup, child: Setup) -> list[r.Record]:
    """What spares a subagent the refusals and outages that its parent is ready for."""
    records: list[r.Record] = [
        r.Learned(subject, lesson, inherited=True)
        for subject, lessons in parent.learned.items()
        for lesson in lessons
        if lesson not in child.learned.get(subject, ())
    ]
    if parent.fallbacks != child.fallbacks:
        records.append(r.Fallbacks(parent.fallbacks))
    return records
