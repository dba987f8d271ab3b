"""What a copy of a session logs first, so that nothing in it starts by itself."""

from collections.abc import Iterator, Mapping

from wirecode.core import calls, work
from wirecode.core import records as r
from wirecode.core.effects import Reported
from wirecode.core.history import reminder
from wirecode.core.logic import Features
from wirecode.core.state import State, wakes

FORKED = "the session was forked here"
UNFINISHED = "Undo does not cover the files of a turn that was running when it was forked."
CUT_OFF = (
    "The session was forked before this call had a result. It may have run in the original, so "
    "check its effects before you repeat it."
)


def carried_over(state: State, now: State, source: str) -> Iterator[r.Record]:
    """What a fork takes from the original as it is `now`, and not from the point of the fork."""
    yield r.SessionUpdate(now.ledger.title.removesuffix(" (fork)") + " (fork)", source)
    yield r.ConfigUpdate(sandbox=now.setup.sandbox)
    if mode := now.ledger.mode:
        yield r.SetMode(mode.mode, mode.headless)
    if state.ledger.hosting:
        yield r.HostingUpdate(None)
    # The files hold all that its turns went on to do, so undoing them must cover that too.
    closed = sum(span.after is not None for span in state.past.spans)
    for span in now.past.spans[closed:]:
        if span.turn <= state.ledger.last_turn:
            note = span.note if span.after else UNFINISHED
            # With one end alone, an undo would take the original's later work for this turn's.
            before = span.before if span.after else ""
            yield r.Checkpoint(
                span.turn,
                "before",
                before,
                note=note,
                guests=span.guests,
                named_only=span.named_only,
            )
            yield r.Checkpoint(span.turn, "after", span.after or "", note=note)


def closing(states: Mapping[str, State], features: Features) -> Iterator[r.Record]:
    """Unlike recovery this resumes nothing, since the original may have run it already."""
    main = states[r.MAIN]
    for logic in features.all:
        yield from logic.on_fork(main)
    if main.past.rewinding:
        yield r.Rewind()
    for each in main.ledger.open_work.values():
        yield from work.last_records(each, Reported(), ("cancelled", FORKED))
        if each.background and each.kind != "shell":
            yield note(each.id, f"Background task {each.id} stayed with the original of this fork.")
    for agent, state in states.items():
        for record in _closing_turn(state):
            record.agent = agent
            yield record


def note(id: str, text: str) -> r.Record:
    return r.TurnSteer(f"fork/{id}", reminder(text).content, origin="reminder", wakes=False)


def _closing_turn(state: State) -> Iterator[r.Record]:
    for id, item in state.inbox.items():
        if wakes(item):
            yield r.QueueRemove(id)
    for id, call in state.calls.items():
        if not call.result:
            yield r.LoopEvent(calls.error(id, CUT_OFF))
    if state.turn:
        end = state.turn.stopping or r.TurnStopping("cancelled", reason=FORKED)
        yield r.TurnEnded(state.turn.id, end.status, error=end.error, reason=end.reason)
