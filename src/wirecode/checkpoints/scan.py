"""Walks a folder, and decides what of it a snapshot holds."""

import asyncio
import posixpath
from collections.abc import Sequence
from stat import S_IFDIR, S_ISDIR, S_ISREG

from msgspec import Struct

from wirecode.checkpoints.git import ANY_NAME, quote
from wirecode.checkpoints.ignored import MAX_FOLDER_ENTRIES, MB, Allowance
from wirecode.checkpoints.manifest import SnapshotMeta, leaves, usual_mode
from wirecode.checkpoints.workspace import LiveFiles, Status, stamp, storable
from wirecode.config.schema import CheckpointsConfig


class TooLarge(Exception):
    pass


class Found(Struct):
    """What a scan has met so far. Each path is to be stored, or else is in `unseen`."""

    files: list[str] = []
    size: int = 0
    folders: list[str] = []
    modes: dict[str, int] = {}
    unseen: set[str] = set()
    stamps: dict[str, str] = {}
    ignored: set[str] = set()
    left_out: list[str] = []  # too big or unreadable, and not ignored

    def leave(self, path: str, status: Status) -> None:
        self.unseen.add(path)
        self.stamps[path] = stamp(status)


class Scanner:
    """Scans one folder, again and again.

    The folders and repositories of the last scan only tell the next one where to start looking.
    """

    def __init__(self, live: LiveFiles, exclude: set[str], limits: CheckpointsConfig) -> None:
        self.live = live
        self._exclude = exclude
        self._limits = limits
        self._folders = [""]
        self._repositories = [""]

    async def scan(self) -> tuple[Found, SnapshotMeta]:
        live = self.live
        # The folders of the last scan are read at once; only new ones cost a round trip a level.
        listings, rules = await asyncio.gather(
            live.listings(self._folders), self._ignored(self._repositories)
        )
        found = Found()
        # What a home folder's repository ignores is other programs' state, and no project's.
        allowance = None if live.root == live.shell.host.home else Allowance()
        repositories = []
        level = {"": 0}
        while level:
            listings |= await live.listings([name for name in level if name not in listings])
            tops = [name for name in level if not name or ".git" in (listings[name] or ())]
            rules |= await self._ignored([name for name in tops if name not in rules])
            found.ignored.update(*(rules[name] for name in tops))
            repositories += tops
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
            level = {path: status[0] for path, status in below.items()}
        self._folders = found.folders or [""]
        self._repositories = repositories
        meta = SnapshotMeta(
            umask=live.umask,
            modes=found.modes,
            unseen=frozenset(found.unseen),
            stamps=found.stamps,
            ignored=frozenset(found.ignored - found.unseen),
        )
        return found, meta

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
        found.folders.append(folder)
        prefix = folder + "/" if folder else ""
        stored = len(found.files)
        below = {}
        for name, status in sorted(listing.items()):
            path = prefix + name
            mode, size, _, _ = status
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
            elif size > self._limits.max_file_mb * MB or not self.live.may(status, 0o4):
                found.leave(path, status)
                if not ignored:
                    found.left_out.append(path)
            elif ignored and allowance and not allowance.take_file(size):
                found.leave(path, status)
            else:
                found.files.append(path)
                found.size += size
                if S_ISREG(mode) and mode != usual_mode(mode, self.live.umask):
                    found.modes[path] = mode
        usual = folder_mode == usual_mode(S_IFDIR, self.live.umask)
        if folder and (len(found.files) == stored or not usual):
            found.modes[folder] = folder_mode
        return below

    def _check_size(self, found: Found, more_folders: int) -> None:
        limits = self._limits
        if max(len(found.files), len(found.folders) + more_folders) > limits.max_files:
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
