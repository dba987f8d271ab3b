"""What some turns changed, and which of that is theirs to take back."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wirecode.checkpoints.ignored import NEVER_ENTERED
from wirecode.checkpoints.manifest import (
    ABSENT,
    Changes,
    Manifest,
    chain,
    compare,
    gaps,
    parents,
    with_parents,
)
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError

CHANGED_SINCE = "changed since"
NOT_COVERED = "not covered"
ANOTHER_SESSIONS = "another session changed it"
ONLY_COPY = "may be the only copy of something that was not covered"

_PACKED = re.compile(r"\.(tar|t?gz|t?bz2?|t?xz|zst|lz4|lzma|zip|7z|rar|gpg|age|enc)$", re.I)


class Stretch(Struct, frozen=True):
    """Two snapshots, and what is known about who changed what between them. Paths are absolute."""

    before: str
    after: str
    turn: int = 0
    began: float | None = None  # by the workspace's clock
    only: frozenset[str] | None = None  # the paths that are to be taken back; None for all
    without: frozenset[str] = frozenset()  # those of turns that stay
    written: frozenset[str] = frozenset()  # by calls that name what they change
    targets: frozenset[str] = frozenset()  # that commands were seen to write
    ran_commands: bool = True
    foreign: frozenset[str] = frozenset()  # claimed by other sessions


class History(Struct):
    """`undo` leads from the state after all stretches to the state before them."""

    undo: Changes = {}
    left: dict[str, str] = {}  # paths that must stay as they are, each with the reason
    lost: set[str] = set()  # those of them whose earlier content no snapshot holds
    unnamed: set[str] = set()  # changed while a command ran, which is all that is known
    by_products: set[str] = set()  # ignored, and named by no call
    unwatched: set[str] = set()  # folders in which a command's changes would go unnoticed
    pruned: list[int] = []  # turns
    heads: list[str] = []  # where HEAD was and where it went, if it moved
    ends_without_folder: bool = False
    partial: bool = False  # a command ran while the workspace was not covered as a whole


async def read_history(live: LiveFiles, stretches: Sequence[Stretch]) -> History:
    """The stretches come oldest first. One whose snapshots are gone costs only its own changes."""
    history = History()
    for stretch in stretches:
        try:
            before, after = await live.archive.manifests(stretch.before, stretch.after)
        except WirecodeError as error:
            if error.code != "CHECKPOINT_GONE":
                raise
            history.pruned.append(stretch.turn)
        else:
            await _add(history, live, stretch, before, after)
    history.undo = {name: (old, new) for name, (old, new) in history.undo.items() if old != new}
    return history


async def _add(
    history: History, live: LiveFiles, stretch: Stretch, before: Manifest, after: Manifest
) -> None:
    changes = compare(before, after)
    uncovered = gaps(before, after)
    ours = {*changes, *uncovered} - with_parents(map(live.name, stretch.without))
    if stretch.only is not None:
        ours &= with_parents(map(live.name, stretch.only))
    changes = {name: pair for name, pair in changes.items() if name in ours}
    lost = {name for name in ours if uncovered.get(name) == "lost"}
    written = set(map(live.name, stretch.written))
    unnamed = changes.keys() - written - set(map(live.name, stretch.targets))
    foreign = ours.intersection(map(live.name, stretch.foreign))
    # What is in a folder that another session copied, moved or removed went with that folder.
    foreign |= {name for name in unnamed if not foreign.isdisjoint(parents(name))}

    broken = chain(history.undo, changes)
    created = {name: new.blob for name, (old, new) in changes.items() if old == ABSENT and new.blob}
    fresh = _not_in(before, {name: created[name] for name in created.keys() - written})
    suspects = {name: fresh[name] for name in await _brought_in(live, fresh, lost, stretch.began)}
    if suspects:  # which is rare, and only then is all of the snapshot read
        suspects = _not_in(await live.archive.manifest(stretch.before), suspects)
    history.left |= dict.fromkeys(broken, CHANGED_SINCE)
    history.left |= dict.fromkeys(ours & uncovered.keys(), NOT_COVERED)
    history.left |= dict.fromkeys(suspects, ONLY_COPY)
    history.left |= dict.fromkeys(foreign, ANOTHER_SESSIONS)
    history.lost |= lost - foreign
    history.unnamed |= unnamed
    history.by_products |= unnamed & (before.meta.ignored | after.meta.ignored)
    history.partial |= stretch.ran_commands and "" in before.meta.unseen | after.meta.unseen
    if stretch.ran_commands:
        history.unwatched |= _closed_folders(before)
    history.ends_without_folder = after.meta.folder_is_gone
    if before.meta.head and after.meta.head and before.meta.head != after.meta.head:
        history.heads = [history.heads[0] if history.heads else before.meta.head, after.meta.head]


def _not_in(snapshot: Manifest, blobs: dict[str, str]) -> dict[str, str]:
    """Those files whose content the snapshot has under no name."""
    stored = {entry.blob for entry in snapshot.entries.values()}
    return {name: blob for name, blob in blobs.items() if blob not in stored}


def _closed_folders(snapshot: Manifest) -> set[str]:
    """Those that it did not enter, apart from the ones that only programs fill."""
    folders = (name for name, stamp in snapshot.meta.stamps.items() if stamp.endswith("/"))
    return {name for name in folders if posixpath.basename(name) not in NEVER_ENTERED}


async def _brought_in(
    live: LiveFiles, fresh: Iterable[str], lost: set[str], began: float | None
) -> list[str]:
    """Those of the `fresh` files that were moved or packed out of a place that was not covered."""
    stems = {posixpath.basename(name).lstrip(".").partition(".")[0] for name in lost}
    found = []
    for name, times in (await live.times(fresh)).items():
        base = posixpath.basename(name)
        # A copy can keep the time of the last write, but only a move keeps that of the birth.
        old = began is not None and times.written < began
        moved = old and (bool(lost) or 0 < times.born < (began or 0))
        packed = lost and (_PACKED.search(base) or base.lstrip(".").partition(".")[0] in stems)
        if moved or packed:
            found.append(name)
    return found
