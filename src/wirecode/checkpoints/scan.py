"""Walks a folder, and decides what of it a snapshot holds."""

import posixpath
from collections.abc import Collection, Sequence
from stat import S_IFDIR, S_ISDIR, S_ISREG

from msgspec import Struct

from wirecode.checkpoints.git import ANY_NAME, quote, together
from wirecode.checkpoints.ignored import MAX_FOLDER_ENTRIES, MB, Allowance
from wirecode.checkpoints.index import Index
from wirecode.checkpoints.manifest import SnapshotMeta, leaves, usual_mode
from wirecode.checkpoints.survey import Folder, Survey
from wirecode.checkpoints.workspace import Listings, LiveFiles, Status, stamp, storable
from wirecode.config.schema import CheckpointsConfig

SCAN_SECONDS = 15


class TooLarge(Exception):
    pass


class Found(Struct):
    """What a scan has met so far. Each path is to be stored, or else is in `unseen`."""

    files: dict[str, Status] = {}  # to be stored, besides the settled ones of `passed_over`
    passed_over: dict[str, Folder] = {}  # folders of which only the watched entries were looked at
    count: int = 0  # of all files that are to be stored
    size: int = 0
    listings: dict[str, dict[str, Status]] = {}  # the entries that were looked at, by folder
    folders: dict[str, Status] = {}  # each as it was before it was listed
    repositories: list[str] = []
    modes: dict[str, int] = {}
    unseen: set[str] = set()
    stamps: dict[str, str] = {}
    ignored: set[str] = set()
    left_out: list[str] = []  # too big or unreadable, and not ignored

    def leave(self, path: str, status: Status) -> None:
        self.unseen.add(path)
        self.stamps[path] = stamp(status)

    def meta(self, umask: int) -> SnapshotMeta:
        return SnapshotMeta(
            umask=umask,
            modes=self.modes,
            unseen=frozenset(self.unseen),
            stamps=self.stamps,
            ignored=frozenset(self.ignored - self.unseen),
        )


def identity(folder: Status) -> str:
    return f"{folder.inode} {folder.changed} {folder.written}"


def reliable_identity(folder: Status | None, device: str | None, second: int) -> str | None:
    """None unless its `device` keeps times. A change in the present `second` may hide another."""
    if folder and folder.inode.partition(":")[0] == device and float(folder.changed) < second:
        return identity(folder)
    return None


class Scanner:
    """Scans one folder. It finds the same with a survey as without, only sooner."""

    def __init__(self, live: LiveFiles, exclude: set[str], limits: CheckpointsConfig) -> None:
        self.live = live
        self.terms = repr((live.root, live.user, live.umask, limits.max_file_mb, sorted(exclude)))
        self._exclude = exclude
        self.limits = limits

    async def scan(self, index: Index) -> Found:
        """It opens the index meanwhile."""
        live = self.live
        await index.read_survey()
        last = index.survey if index.survey.terms == self.terms else Survey()
        known = {name: folder for name, folder in last.folders.items() if folder.identity}
        watched = {posixpath.join(name, each) for name in known for each in known[name].watched}
        # The folders of the last scan are read at once; only new ones cost a round trip a level.
        _, rules, statuses, listings = await together(
            index.open(),
            self._ignored(last.repositories),
            live.statuses(watched.union(known, [""])),
            live.listings({"", *last.folders} - known.keys()),
        )
        same = _unchanged(known, statuses, index.touched) if index.survey is last else {}
        listings |= await live.listings(known.keys() - same.keys())
        for name, folder in same.items():
            listings[name] = {each: statuses[posixpath.join(name, each)] for each in folder.watched}
        found = Found(folders={"": statuses[""]} if "" in statuses else {})
        await self._walk(found, listings, rules, same)
        return found

    async def _walk(
        self, found: Found, listings: Listings, rules: dict[str, set[str]], same: dict[str, Folder]
    ) -> None:
        """For the folders that are the `same`, `listings` has only the watched entries."""
        live = self.live
        # What a home folder's repository ignores is other programs' state, and no project's.
        allowance = None if live.root == live.shell.host.home else Allowance()
        newly_ignoring: set[str] = set()
        level = {"": 0}
        while level:
            listings |= await live.listings([name for name in level if name not in listings])
            tops = [name for name in level if not name or ".git" in (listings[name] or ())]
            rules |= await self._ignored([name for name in tops if name not in rules])
            for top in tops:
                found.ignored |= rules[top]
                newly_ignoring |= _with_settled(same, rules[top])
            found.repositories += tops
            outdated = [
                name
                for name in level.keys() & same.keys()
                if name in newly_ignoring or (name in found.ignored and same[name].settled)
            ]
            listings |= await live.listings(outdated)
            for name in (level.keys() & same.keys()).difference(outdated):
                found.passed_over[name] = same[name]
            below: dict[str, Status] = {}
            for folder, mode in level.items():
                below |= self._sort(folder, mode, listings[folder], found, allowance)
            uncounted = [
                path
                for path in below
                if path in found.ignored and posixpath.dirname(path) not in found.ignored
            ]
            small = await live.small_folders(uncounted, MAX_FOLDER_ENTRIES)
            for path in set(uncounted).difference(small):
                found.leave(path, below.pop(path))
            self._check_size(found, len(below))
            found.folders |= below
            level = {path: status.mode for path, status in below.items()}

    def _sort(
        self,
        folder: str,
        folder_mode: int,
        listing: dict[str, Status] | None,
        found: Found,
        allowance: Allowance | None,
    ) -> dict[str, Status]:
        """Put a folder's entries into `found`. Returns the folders in it that may be entered."""
        if listing is None:
            found.unseen.add(folder)
            found.left_out.append(folder or ".")
            return {}
        found.listings[folder] = listing
        prefix = folder + "/" if folder else ""
        stored = found.count
        if summary := found.passed_over.get(folder):
            found.count += summary.settled.count("/")
            found.size += summary.size
            found.modes |= summary.modes
        below = {}
        for name, status in sorted(listing.items()):
            path = prefix + name
            mode = status.mode
            size = status.size
            if folder in found.ignored:
                found.ignored.add(path)
            ignored = path in found.ignored
            if path in self._exclude or not storable(name, mode) or (ignored and not allowance):
                found.unseen.add(path)
            elif S_ISDIR(mode):
                if ignored and allowance and not allowance.take_folder(name):
                    found.leave(path, status)
                else:
                    below[path] = status
            elif size > self.limits.max_file_mb * MB or not self.live.may(status, 0o4):
                found.leave(path, status)
                if not ignored:
                    found.left_out.append(path)
            elif ignored and allowance and not allowance.take_file(size):
                found.leave(path, status)
            else:
                found.files[path] = status
                found.count += 1
                found.size += size
                if S_ISREG(mode) and mode != usual_mode(mode, self.live.umask):
                    found.modes[path] = mode
        usual = folder_mode == usual_mode(S_IFDIR, self.live.umask)
        if folder and (found.count == stored or not usual):
            found.modes[folder] = folder_mode
        return below

    def _check_size(self, found: Found, more_folders: int) -> None:
        limits = self.limits
        if max(found.count, len(found.listings) + more_folders) > limits.max_files:
            raise TooLarge(f"more than {limits.max_files:,} files (checkpoints.max_files)")
        if found.size > limits.max_store_mb * MB // 2:
            raise TooLarge(f"more than half of checkpoints.max_store_mb ({limits.max_store_mb})")

    async def _ignored(self, repositories: Sequence[str]) -> dict[str, set[str]]:
        """What each ignores, by its own rules: that keeps the files it tracks in spite of them."""
        if not repositories:
            return {}
        script = f"""
        ours={quote(self.live.archive.folder)}
        list() {{
          git -c core.precomposeUnicode=false "$@" ls-files -zoi --directory --exclude-standard
        }}
        by_its_rules() {{
          # Git reads a repository of another owner's only if it is named outright.
          if [ -e .git ]; then list || list --git-dir=.git --work-tree=.
          # A folder that an outer repository ignores as a whole is taken on its own.
          else ! git check-ignore -q {ANY_NAME} && list
          fi
        }}
        for folder in {quote(*map(self.live.absolute, repositories))}; do
          if cd "$folder"; then
            by_its_rules || GIT_INDEX_FILE="$ours"/none list --git-dir="$ours" --work-tree=.
          fi
          printf '//\\0'
        done"""
        parts = (await self.live.shell.run(script)).split("//\0")
        # Git also names a folder that merely holds nothing but ignored files.
        return {
            top: leaves(posixpath.join(top, name.rstrip("/")) for name in part.split("\0")[:-1])
            for top, part in zip(repositories, parts, strict=False)
        }


def _unchanged(
    known: dict[str, Folder], statuses: dict[str, Status], touched: Collection[str]
) -> dict[str, Folder]:
    """The folders that have the same entries as before, and whose settled files are untouched."""
    changed = _with_settled(known, touched)
    return {
        name: folder
        for name, folder in known.items()
        if name not in changed
        and name in statuses
        and identity(statuses[name]) == folder.identity
        and all(posixpath.join(name, each) in statuses for each in folder.watched)
    }


def _with_settled(known: dict[str, Folder], paths: Collection[str]) -> set[str]:
    """The folders in which one of these paths is a settled file."""
    places = (path.rpartition("/") for path in paths)
    return {at for at, _, name in places if at in known and name not in known[at].watched}
