"""Whose changes a checkpoint holds, and how far back a rewind can go."""

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import Span, State, walk
from wirecode.core.views import RewindPoint
from wirecode.llm.messages import text_of

COMMAND_MS = 5 * 60_000  # how long after the log's last record an open call may have been at work


def has_work(state: State, turn: int) -> bool:
    """Whether anything that a turn began in the background may still change files."""
    return any(work.cause == turn for work in state.ledger.open_work.values())


def closing(state: State) -> e.CloseSpan | None:
    """A span ends when its turn and the last of that turn's descendants have."""
    span, turn = state.past.open_span, state.turn
    if span is None or has_work(state, span.turn):
        return None
    if turn and turn.id == span.turn and (state.calls or not turn.stopping):
        return None
    return e.CloseSpan(len(state.past.spans))


def closed(state: State, outcome: e.Outcome) -> list[r.Record]:
    """The effect logs its own checkpoints. If it broke, the span must end all the same."""
    span = state.past.open_span
    if span and isinstance(outcome, r.Failure):
        return [
            r.Checkpoint(span.turn, "after", "", note=f"A checkpoint failed: {outcome.message}")
        ]
    return []


def silent_since(state: State, span: Span) -> int | None:
    """From when on a session that crashed changed nothing more; None if its log cannot tell."""
    if span.silent_since is not None:  # it has done nothing since an earlier crash
        return span.silent_since
    if state.ledger.open_work:
        return None
    return state.worked_at + (COMMAND_MS if state.calls else 0)


def restored_turns(state: State) -> set[int]:
    """The turns whose files alone were taken back."""
    undone = (each.rewind.turns for each in state.past.undone if each.rewind.to is None)
    return state.past.restored.union(*undone)


def turns_since(state: State, seq: int) -> tuple[int, ...]:
    """The turns on the branch from the record numbered `seq` on, oldest first."""
    return tuple(link.item.turn for link in walk(state.branch.turns, seq))[::-1]


def spans_of(state: State, turns: tuple[int, ...]) -> list[Span]:
    """The spans that undoing these turns would take back, oldest first."""
    wanted = set(turns) - restored_turns(state)
    return [span for span in state.past.spans if span.turn in wanted]


def changed_files(span: Span) -> bool:
    return bool(span.before) and span.after not in ("", span.before)


def points(state: State, features: Features) -> list[RewindPoint]:
    """The prompts that a rewind can go back to, the latest first."""
    changing = {span.turn for span in state.past.spans if changed_files(span)}
    changing -= restored_turns(state)
    found = []
    changed = False
    for link in walk(state.branch.turns):
        start = link.item
        changed = changed or start.turn in changing
        if features.origin(start.input.origin).request or link.parent is None:
            point = RewindPoint(
                turn=start.turn,
                seq=link.seq,
                time=start.input.time,
                prompt=text_of(start.input.input[:1]),
                changed_files=changed,
            )
            found.append(point)
            changed = False
    return found


def latest_spans(state: State, features: Features, count: int) -> list[Span]:
    """The spans of the last `count` prompts; of all of them for 0."""
    latest = points(state, features)[:count]
    return spans_of(state, turns_since(state, latest[-1].seq if latest else 0))


def follow_main(child: State, main: State) -> list[r.Record]:
    """What takes a subagent back to before the assignments that were undone with their turns."""
    kept = main.branch.turn_ids()
    undone = [
        link
        for link in walk(child.branch.turns)
        if link.item.input.cause and link.item.input.cause not in kept
    ]
    if not undone:
        return []
    return [r.Rewind(to=undone[-1].seq, turns=turns_since(child, undone[-1].seq))]


def changing_commands(state: State) -> list[int]:
    """The turn behind each background command that may be changing files."""
    causes = {work.cause for work in state.ledger.open_work.values() if work.kind == "process"}
    # A command that only reads opened no span, or none that has to take in unnamed changes.
    unnamed = (
        span.turn for span in state.past.spans if span.turn in causes and not span.named_only
    )
    return sorted(set(unnamed)) if causes else []
