"""What a snapshot knows about each path, and what follows from comparing two. Pure.

A path is relative inside the workspace and absolute outside it.
"""

from collections.abc import Iterable, Iterator, Mapping
from stat import S_IFDIR, S_IFLNK, S_IFREG, S_ISDIR, S_ISLNK, S_ISREG
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wirecode.checkpoints.ignored import CACHES


class PathState(NamedTuple):
    mode: int  # kind and permissions
    blob: str = ""

    @property
    def is_folder(self) -> bool:
        return S_ISDIR(self.mode)

    def index_line(self, path: str) -> str:
        mode = "120000" if S_ISLNK(self.mode) else "100755" if self.mode & 0o100 else "100644"
        return f"{mode} {self.blob}\t{path}"


ABSENT = PathState(0)
LINK = S_IFLNK | 0o777
Changes = dict[str, tuple[PathState, PathState]]


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, short of the workspace and of `/`."""
    while path := path.rpartition("/")[0]:
        yield path


def with_parents(paths: Iterable[str]) -> set[str]:
    return {each for path in paths for each in (path, *parents(path))}


def usual_mode(mode: int, umask: int) -> int:
    """The mode that a snapshot assumes where it has only what git keeps of `mode`."""
    if S_ISREG(mode):
        return S_IFREG | (0o777 if mode & 0o100 else 0o666) & ~umask
    return LINK if S_ISLNK(mode) else S_IFDIR | 0o777 & ~umask


class SnapshotMeta(Struct):
    """All that a snapshot holds besides git's tree of the workspace. Stored as JSON."""

    umask: int = 0
    modes: dict[str, int] = {}  # unusual modes, and folders that no covered path implies
    unseen: frozenset[str] = frozenset([""])  # not covered, with all below; "" is the workspace
    extra: dict[str, PathState] = {}  # covered on request
    folders: dict[str, str] = {}  # further folders that are covered, each with git's tree of it
    stamps: dict[str, str] = {}  # of unseen paths, to tell that they changed; a folder's ends in /
    ignored: frozenset[str] = frozenset()  # covered although git ignores them
    head: str = ""  # the branch and commit of the workspace's repository
    commit: str = ""  # of an outline: the files that it does not cover were as in this one

    @property
    def has_all_files(self) -> bool:
        return "" not in self.unseen or bool(self.commit)

    @property
    def folder_is_gone(self) -> bool:
        return not (self.umask or self.unseen or self.modes)

    def covers(self, path: str) -> bool:
        if path in self.extra:
            return True
        for each in (path, *parents(path)):
            if each in self.unseen:
                return False
            if each in self.folders:
                return True
        return not path.startswith("/") and "" not in self.unseen

    def with_folder(self, name: str, tree: str, inner: "SnapshotMeta") -> "SnapshotMeta":
        """With a further folder, whose own scan gave `inner`."""

        def placed(path: str) -> str:
            return f"{name}/{path}" if path else name

        return replace(
            self,
            folders=self.folders | {name: tree},
            modes=self.modes | {placed(path): mode for path, mode in inner.modes.items()},
            unseen=(self.unseen - {name}).union(map(placed, inner.unseen)),
            stamps=self.stamps | {placed(path): stamp for path, stamp in inner.stamps.items()},
            ignored=self.ignored.union(map(placed, inner.ignored)),
        )


class Manifest:
    """The paths of one snapshot: all, or those that matter beside one other snapshot.

    A path without an entry is absent only if `meta` covers it.
    """

    def __init__(self, meta: SnapshotMeta, listings: Mapping[str, str]) -> None:
        """`listings` has the output of `git ls-tree -z`, by the prefix that its paths lack."""
        self.meta = meta
        self.entries: dict[str, PathState] = {}
        folders = set()
        for prefix, listing in listings.items():
            for line in listing.split("\0")[:-1]:
                path = prefix + line[53:]
                if line.startswith("04"):
                    folders.add(path)
                    continue
                mode = meta.modes.get(path) or usual_mode(int(line[:6], 8), meta.umask)
                self.entries[path] = PathState(mode, line[12:52])
        folders.update(path.rpartition("/")[0] for path in self.entries)
        folders.update(path for path, mode in meta.modes.items() if S_ISDIR(mode))
        folders.update(path for path, tree in meta.folders.items() if tree)
        for path in filter(meta.covers, with_parents(folders) - {""}):
            self.entries[path] = PathState(meta.modes.get(path) or usual_mode(S_IFDIR, meta.umask))
        self.entries.update(meta.extra)

    def get(self, path: str) -> PathState | None:
        """None where the snapshot cannot tell, which is never to be taken for absence."""
        if entry := self.entries.get(path):
            return entry
        if self.meta.covers(path) or ABSENT in map(self.entries.get, parents(path)):
            return ABSENT
        return None


def to_look_up(before: SnapshotMeta, after: SnapshotMeta) -> set[str]:
    """The paths at which two snapshots may differ although git's trees of them agree."""
    paths = {path for path, _ in before.modes.items() ^ after.modes.items()}
    paths.update(path for path, _ in before.folders.items() ^ after.folders.items())
    return paths.union(before.extra, after.extra, before.unseen ^ after.unseen) - {""}


def compare(before: Manifest, after: Manifest) -> Changes:
    """What changed among the paths that both cover."""
    changes: Changes = {}
    for path, _ in before.entries.items() ^ after.entries.items():
        old = before.get(path)
        new = after.get(path)
        if old and new and old != new:
            changes[path] = old, new
    return changes


def gaps(before: Manifest, after: Manifest) -> dict[str, Literal["lost", "stays"]]:
    """What changed although one of the two does not cover it.

    It is "lost" if what was there cannot be put back. Else it is new, or a folder that was used.
    """
    found: dict[str, Literal["lost", "stays"]] = {}
    for path in (before.meta.unseen | after.meta.unseen) - {""}:
        old = before.get(path)
        new = after.get(path)
        stamp = before.meta.stamps.get(path)
        untouched = stamp == after.meta.stamps.get(path) and (stamp or not (old or new))
        if untouched or path.rpartition("/")[2] in CACHES:
            continue
        if not (old or stamp) and (path in after.meta.ignored or path in after.meta.stamps):
            continue  # version 1 neither stored nor stamped these, so only their removal shows
        if (old and old.is_folder) or (stamp and stamp.endswith("/")):
            # A folder that was stored whole because a command named it has entries of its own.
            stored = old and any(name.startswith(path + "/") for name in before.meta.extra)
            if not (new == ABSENT and stored):
                found[path] = "lost" if new == ABSENT else "stays"
        elif not (old and new) and (old or path in before.meta.unseen):
            found[path] = "stays" if old == ABSENT else "lost"
    return found


def chain(undo: Changes, turn: Changes) -> set[str]:
    """Add a later turn to `undo`. Returns what somebody else changed in between."""
    broken = set()
    for path, (old, new) in turn.items():
        latest, first = undo.get(path, (old, old))
        if old not in (latest, first):  # putting it back as it was at first is no new work
            broken.add(path)
        undo[path] = new, first
    return broken


def feasible(
    changes: Changes,
    now: Mapping[str, PathState | None],
    contents: Mapping[str, Iterable[str]],
    locked: set[str],
) -> Changes:
    """The changes that are done or can be without harm to anything else.

    `contents` lists the folders that have to go, and `locked` those that we cannot write in.
    """
    safe: Changes = {}
    for path in sorted(changes, reverse=True):  # what is in a folder comes before the folder
        old, new = changes[path]
        # A file cannot become a folder in one step, so a crash may have left neither.
        between = now[path] == ABSENT and old.is_folder != new.is_folder
        emptied = new.is_folder or all(f"{path}/{name}" in safe for name in contents.get(path, ()))
        if now[path] == new or ((now[path] == old or between) and emptied):
            safe[path] = old, new
    for path in sorted(safe):
        if now[path] == safe[path][1]:
            continue
        if (folder := path.rpartition("/")[0]) in locked and folder not in safe:
            del safe[path]
            continue
        for parent in parents(path):
            entry = safe[parent][1] if parent in safe else now[parent]
            if safe[path][1] == ABSENT:
                entry = now[parent]
            if not entry or entry.blob:  # never through a symlink, nor in place of a file
                del safe[path]
                break
    return safe


def leaves(paths: Iterable[str]) -> set[str]:
    """`paths` without the folders that the rest imply."""
    chosen = set(paths)
    return chosen - {parent for path in chosen for parent in parents(path)}
