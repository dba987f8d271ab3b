"""Plans a restore, and carries it out without harm to what others have changed."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from wirecode.checkpoints.changes import (
    ANOTHER_SESSIONS,
    CHANGED_SINCE,
    NOT_COVERED,
    ONLY_COPY,
    History,
    Stretch,
    read_history,
)
from wirecode.checkpoints.manifest import (
    ABSENT,
    Changes,
    PathState,
    SnapshotMeta,
    compare,
    feasible,
    leaves,
    parents,
    with_parents,
)
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean

PREVIEW_BYTES = 100_000
DIFF_BYTES = 10_000_000
MOST_NAMED = 5  # folders in one note
NOT_EMPTY = "holds other files"
FAILED = "could not be written"


class RestorePlan(Struct, frozen=True, kw_only=True):
    source: str = ""
    target: str = ""
    restore: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()  # among `restore`
    unnamed: tuple[str, ...] = ()  # among `restore`: changed while a command ran
    left: dict[str, str] = {}  # each with the reason
    diff: str = ""
    notes: tuple[str, ...] = ()
    complete: bool = True  # all is back, except what is left for somebody else's sake


async def plan_undo(
    live: LiveFiles, stretches: Sequence[Stretch], chosen: Collection[str] | None = None
) -> RestorePlan:
    """What taking back these stretches would do now, to all paths or to those in `chosen`."""
    history = await read_history(live, stretches)
    notes = _notes(history)
    if history.ends_without_folder and not await live.shell.host.stat(live.root):
        notes.append(f"The folder {live.root} is gone, and is made anew.")
    elif history.undo:
        await _need_folder(live)
    picked = _picked([*history.undo, *history.left], chosen)
    undo = {name: pair for name, pair in history.undo.items() if name in picked}
    reasons = {name: reason for name, reason in history.left.items() if name in picked}
    safe, now = await _check(live, {name: undo[name] for name in undo.keys() - reasons.keys()})
    blocked = undo.keys() - safe.keys() - reasons.keys()
    reasons |= {name: _why_not(undo[name], now[name]) for name in blocked}
    left = _named(undo, reasons) - safe.keys()
    # What is already as it was is left out, or a redo would change it.
    todo = {name: (now[name] or old, new) for name, (old, new) in safe.items() if now[name] != new}
    unrecorded = history.pruned or history.partial or history.lost & picked
    in_vain = not _named(todo) and CHANGED_SINCE in map(reasons.get, left)
    if undo and not todo and await _made_since(live, stretches[-1].began):
        notes.append(
            f"The folder {live.root} is newer than the turn, and nothing in it was restored."
            " If the project has been renamed, move it back, redo, and rewind again."
        )
        in_vain = True
    source, target = await _save(live, todo)
    return RestorePlan(
        source=source,
        target=target,
        restore=shown(_named(todo)),
        deleted=_deleted(todo),
        unnamed=shown(_named(todo) & history.unnamed),
        left={clean(name): reasons[name] for name in sorted(left)},
        diff=await live.archive.diff(todo, PREVIEW_BYTES) if todo else "",
        notes=tuple(notes),
        complete=not (unrecorded or in_vain) and {FAILED, ONLY_COPY}.isdisjoint(reasons.values()),
    )


async def plan_return(live: LiveFiles, id: str, chosen: Collection[str] | None) -> RestorePlan:
    """Put back the files that snapshot `id` holds. What is in their place is stored first."""
    await _need_folder(live)
    held = {name: each for name, each in (await live.archive.meta(id)).extra.items() if each.blob}
    names = _picked(held, chosen) & held.keys()
    now, _ = await live.look(with_parents(names), keep=True)
    wanted = {name: (now[name] or ABSENT, held[name]) for name in names if now[name] != held[name]}
    safe, _ = await _check(live, wanted)
    source, target = await _save(live, safe)
    return RestorePlan(
        source=source,
        target=target,
        restore=shown(safe),
        left=dict.fromkeys(shown(wanted.keys() - safe.keys()), FAILED),
        diff=await live.archive.diff(safe, PREVIEW_BYTES),
        complete=len(safe) == len(wanted),
    )


async def plan_redo(live: LiveFiles, source: str, target: str) -> RestorePlan:
    """What `apply` would do now."""
    await _need_folder(live)
    return await _restore(live, source, target, writes=False)


async def apply(live: LiveFiles, source: str, target: str) -> RestorePlan:
    """Make each path that is as in `source` as in `target`. A repeat finishes a broken run."""
    return await _restore(live, source, target, writes=True)


async def _restore(live: LiveFiles, source: str, target: str, *, writes: bool) -> RestorePlan:
    changes = await between(live, source, target)
    if not changes:
        return RestorePlan(source=source, target=target)
    safe, now = await _check(live, changes)
    # This fails if any content is missing, so it comes before the first write.
    diff = await live.archive.diff(safe, PREVIEW_BYTES)
    if writes:
        safe = await write(live, changes)
    named = _named(changes)
    left = {clean(name): _why_not(changes[name], now[name]) for name in sorted(named - safe.keys())}
    return RestorePlan(
        source=source,
        target=target,
        restore=shown(named & safe.keys()),
        deleted=_deleted({name: safe[name] for name in named & safe.keys()}),
        left=left,
        diff=diff,
        complete=FAILED not in left.values(),
    )


async def patch(live: LiveFiles, stretches: Sequence[Stretch]) -> str:
    """One patch for what these stretches changed."""
    history = await read_history(live, stretches)
    changes = {
        name: (old, new)
        for name, (new, old) in history.undo.items()
        if name not in history.by_products and history.left.get(name) != ANOTHER_SESSIONS
    }
    text = await live.archive.diff(changes, DIFF_BYTES, "--binary") if changes else ""
    gone = [f"[turn {turn} is left out: its checkpoint is gone]\n" for turn in history.pruned]
    return "".join(dict.fromkeys(gone)) + text


async def between(live: LiveFiles, before: str, after: str) -> Changes:
    if before == after or not (before and after):
        return {}
    return compare(*await live.archive.manifests(before, after))


async def write(live: LiveFiles, changes: Changes) -> Changes:
    """Make the changes that are safe; those that hold afterwards."""
    await live.sweep(changes)
    # Where letter case is ignored, the old name of a renamed file is free only on a second pass.
    for last in False, False, True:
        safe, now = await _check(live, changes)
        todo = {
            name: (now[name] or old, new) for name, (old, new) in safe.items() if now[name] != new
        }
        if last or not todo:
            break
        await live.change(todo)
    return {name: pair for name, pair in safe.items() if name not in todo}


async def _need_folder(live: LiveFiles) -> None:
    if not await live.shell.host.stat(live.root):
        message = (
            f"The project's folder {live.root} has been renamed or removed, so nothing was changed."
            " Move it back, or make that path a symlink to it, and try again."
        )
        raise WirecodeError("REWIND_FAILED", message)


async def _made_since(live: LiveFiles, time: float | None) -> bool:
    """Whether the project's folder came to be after that time, where its file system can tell."""
    times = (await live.times([""])).get("")
    return times is not None and time is not None and times.born > time


async def _check(live: LiveFiles, changes: Changes) -> tuple[Changes, dict[str, PathState | None]]:
    if not changes:
        return {}, {}
    now, locked = await live.look(with_parents(changes))
    going = [
        name
        for name, (_, new) in changes.items()
        if (entry := now[name]) and entry.is_folder and not new.is_folder
    ]
    contents = {name: names or () for name, names in (await live.listings(going)).items()}
    return feasible(changes, now, contents, locked=locked), now


async def _save(live: LiveFiles, changes: Changes) -> list[str]:
    """The two sides of `changes`, each as a snapshot."""
    if not changes:
        return ["", ""]
    sides = ({name: pair[side] for name, pair in changes.items()} for side in (0, 1))
    return [await live.archive.save(SnapshotMeta(extra=side)) for side in sides]


def _picked(names: Collection[str], chosen: Collection[str] | None) -> set[str]:
    """Those at or below the `chosen` ones, with the folders above them."""
    if chosen is None:
        return set(names)
    picked: set[str] = set()
    lineage = {name: {"", clean(name), *parents(clean(name))} for name in names}
    for choice in chosen:
        if not (below := [name for name in names if choice in lineage[name]]):
            message = f"No change to {choice} is on record there, so nothing was changed."
            raise WirecodeError("NOTHING_TO_UNDO", message)
        picked.update(below)
    return with_parents(picked)


def _why_not(change: tuple[PathState, PathState], now: PathState | None) -> str:
    if now is None:
        return NOT_COVERED
    if now != change[0]:
        return CHANGED_SINCE
    return NOT_EMPTY if now.is_folder else FAILED


def _notes(history: History) -> list[str]:
    notes = [
        f"The files of turn {turn} stay as they are: its checkpoint is no longer stored."
        for turn in dict.fromkeys(history.pruned)
    ]
    if folders := shown(history.unwatched - history.left.keys()):
        more = f" and {len(folders) - MOST_NAMED:,} more" if len(folders) > MOST_NAMED else ""
        notes.append(
            f"Undo does not cover {', '.join(folders[:MOST_NAMED])}{more}: whatever a command"
            " changed there without naming it stays."
        )
    if len(set(history.heads)) > 1:
        was, went = map(clean, history.heads)
        notes.append(
            f"Git's HEAD moved from {was} to {went}. Undo does not move it back, so restored files"
            " show as uncommitted changes."
        )
    return notes


def _named(changes: Changes, others: Iterable[str] = ()) -> set[str]:
    """The paths worth telling the user about: not the folders that merely come or go with them."""
    files = {name for name, (old, new) in changes.items() if old.blob or new.blob}
    return files | leaves([*changes, *others])


def _deleted(changes: Changes) -> tuple[str, ...]:
    return shown(name for name in _named(changes) if changes[name][1] == ABSENT)


def shown(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(clean, names)))
