"""How one prompt ended, with all that it caused."""

import msgspec

from wirecode.core import records as r
from wirecode.core import work
from wirecode.core.logic import Features
from wirecode.core.state import State, TurnSummary, Work, wakes
from wirecode.core.views import Result


def of_prompt(state: State, features: Features, id: str) -> Result | None:
    """None while the input with this id, or anything that it led to, is still to be answered."""
    turn = state.ledger.inputs[id]
    if turn is None:
        return Result(state.seq, status="cancelled", reason="it was taken back or refused")
    if turn == 0:
        return _held(state) if state.held and not state.turn else None
    root = state.ledger.turns[turn].root
    latest = state.ledger.turns[state.ledger.turns[root].latest]
    if latest.end is None or _goes_on(state, features, root):
        return None
    if latest.end.status == "completed" and (stopped := _stopped_since(state, root, latest.end)):
        return Result(state.seq, latest.answer, status="cancelled", reason=stopped.reason)
    return _result(state, latest)


def of_session(state: State) -> Result:
    """How the latest turn ended, whoever asked for it."""
    latest = state.last_ended
    return _result(state, latest) if latest else Result(state.seq)


def attendance(state: State, turn: int) -> r.Attendance:
    """What the sender of the prompt behind a turn will answer."""
    summary = state.ledger.turns.get(turn)
    return state.ledger.turns[summary.root].attendance if summary else ()


def _goes_on(state: State, features: Features, root: int) -> bool:
    def caused(turn: int) -> bool:
        return turn in state.ledger.turns and state.ledger.turns[turn].root == root

    if any(
        work.keeps_busy(each) and caused(each.cause) for each in state.ledger.open_work.values()
    ):
        return True
    if not state.held and any(wakes(item) and caused(item.cause) for item in state.inbox.values()):
        return True
    if (span := state.past.open_span) and caused(span.turn) and not state.ledger.open_work:
        return True  # its closing checkpoint is being taken
    return caused(state.ledger.last_turn) and features.want_turns(state)


def _stopped_since(state: State, root: int, end: r.TurnEnded) -> Work | None:
    """A subagent that the prompt was still waiting for when somebody stopped it."""
    for each in state.ledger.work.values():
        if each.kind == "agent" and each.status == "cancelled" and each.ended > end.seq:
            cause = state.ledger.turns.get(each.cause)
            if each.owner == r.MAIN and cause and cause.root == root:
                return each
    return None


def _held(state: State) -> Result:
    before = of_session(state)
    why = before.error.message if before.error else before.reason
    message = f"The prompt waits in the queue, which is held: {why}"
    if before.error:
        return Result(state.seq, status="failed", error=r.Failure(before.error.code, message))
    return Result(state.seq, status="cancelled", reason=f"the queue is held ({why})")


def _result(state: State, summary: TurnSummary) -> Result:
    assert summary.end
    end = summary.end
    return Result(
        state.seq,
        end.output or summary.answer,
        status=end.status,
        error=end.error,
        reason=end.reason,
        structured_output=msgspec.json.decode(end.output) if end.output else None,
    )
