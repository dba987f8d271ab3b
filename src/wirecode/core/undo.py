"""Whose changes a checkpoint holds, and how far back a rewind can go."""

from collections.abc import Collection

from msgspec import Struct

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import Span, State, walk
from wirecode.core.views import RewindPoint, Version
from wirecode.llm.messages import text_of

COMMAND_MS = 5 * 60_000  # how long after the log's last record open work may have gone on


def has_work(state: State, turn: int) -> bool:
    """Whether anything that a turn began in the background may still change files."""
    return any(work.cause == turn for work in state.ledger.open_work.values())


def may_change(state: State, id: int) -> bool:
    """Whether a turn, or any of its descendants, is still at work."""
    turn = state.turn
    running = turn is not None and turn.id == id and (bool(state.calls) or not turn.stopping)
    return running or has_work(state, id)


def closing(state: State) -> e.CloseSpan | None:
    """A span ends as soon as one of the turns that own its paths is done."""
    span = state.past.open_span
    if span is None or all(may_change(state, turn) for turn in span.owners):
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
    work = state.ledger.open_work.values()
    if span.clock is None and any(each.kind == "agent" for each in work):
        return None  # version 1 logged nothing here for a subagent's calls
    return state.worked_at + (COMMAND_MS if state.calls or work else 0)


def restored_turns(state: State) -> set[int]:
    """The turns whose files alone were taken back."""
    undone = (each.rewind.turns for each in state.past.undone if each.rewind.to is None)
    return state.past.restored.union(*undone)


def turns_since(state: State, seq: int) -> tuple[int, ...]:
    """The turns on the branch from the record numbered `seq` on, oldest first."""
    return tuple(link.item.turn for link in walk(state.branch.turns, seq))[::-1]


def spans_of(state: State, turns: Collection[int]) -> list[Span]:
    """The spans in which these turns own a path, oldest first."""
    wanted = set(turns)
    return [span for span in state.past.spans if span.owners & wanted]


def next_snapshot(state: State, span: Span) -> str | None:
    """The first that was taken after the span, unless files were restored in between."""
    later = next((each for each in state.past.spans if each.seq > span.seq and each.before), None)
    if later is None or any(span.seq < begin.seq < later.seq for begin in state.past.restores):
        return None
    return later.before


def changed_files(span: Span) -> bool:
    return bool(span.before) and span.after != span.before


def points(state: State, features: Features) -> list[RewindPoint]:
    """The prompts that a rewind can go back to, the latest first."""
    changing = {turn for span in state.past.spans if changed_files(span) for turn in span.owners}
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


def latest_turns(state: State, features: Features, count: int) -> set[int]:
    """Those of the last `count` prompts, or of all for 0, whose files have not been taken back."""
    latest = points(state, features)[:count]
    return set(turns_since(state, latest[-1].seq if latest else 0)) - restored_turns(state)


def turns_by_prompt(state: State, features: Features) -> dict[int, set[int]]:
    """Each prompt's turn, oldest first, with those that followed before the next prompt."""
    firsts = {point.turn for point in points(state, features)}
    groups: dict[int, set[int]] = {}
    group: set[int] = set()
    for turn in turns_since(state, 0):
        if turn in firsts:
            group = groups[turn] = set()
        group.add(turn)
    return groups


def versions(state: State, features: Features) -> list[Version]:
    """The files at each point where they differ, oldest first, without what was taken back."""
    prompts = {point.turn: point.prompt for point in points(state, features)}
    groups = turns_by_prompt(state, features).items()
    firsts = {turn: first for first, turns in groups for turn in turns}
    found: list[Version] = []
    for span in spans_of(state, firsts.keys() - restored_turns(state)):
        if span.turn not in firsts or not (span.after and changed_files(span)):
            continue
        turn = firsts[span.turn]
        if not found or found[-1].snapshot != span.before:
            before = Version(snapshot=span.before, turn=turn, prompt=prompts[turn], by_turn=False)
            found.append(before)
        elif found[-1].turn == turn:
            found.pop()
        found.append(Version(snapshot=span.after, turn=turn, prompt=prompts[turn], by_turn=True))
    return found


class StepBack(Struct, frozen=True):
    """One prompt that a rewind can take back."""

    prompt: str
    seq: int | None = None  # where it began in the conversation
    dropped: tuple[int, ...] = ()  # or its turns, if they have left the conversation already


def steps_back(state: State, features: Features, *, conversation: bool) -> list[StepBack]:
    """The latest first. For files alone, that starts with what just left only the conversation."""
    if conversation:
        return [StepBack(point.prompt, point.seq) for point in points(state, features)]
    restored = restored_turns(state)
    rewinds = (each.rewind for each in state.past.undone if each.rewind.keeps_files)
    steps = [StepBack("", dropped=each.turns) for each in rewinds if set(each.turns) - restored]
    left = (point for point in points(state, features) if point.turn not in restored)
    return steps + [StepBack(point.prompt, point.seq) for point in left]


def turns_back(state: State, steps: list[StepBack]) -> tuple[int, ...]:
    """The turns that these steps take back, oldest first."""
    seq = steps[-1].seq
    on_branch = () if seq is None else turns_since(state, seq)
    return tuple(sorted({*on_branch, *(turn for step in steps for turn in step.dropped)}))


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
    spans = (span for span in state.past.spans if span.turn in causes)
    unnamed = (span.turn for span in spans if span.targets or not span.named_only)
    return sorted(set(unnamed)) if causes else []
