"""Reads and changes many of a workspace's paths at once, with `find`, `stat` and git."""

import asyncio
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from stat import S_IFDIR, S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from wirecode.checkpoints.archive import Archive
from wirecode.checkpoints.git import feed, quote
from wirecode.checkpoints.manifest import (
    ABSENT,
    LINK,
    Changes,
    PathState,
    SnapshotMeta,
    leaves,
    parents,
    usual_mode,
)
from wirecode.config.schema import CheckpointsConfig

MB = 1 << 20
STAGE = ".wirecode-restoring"
Status = tuple[int, int, int]  # mode, size, owner
Listings = dict[str, dict[str, Status] | None]  # None for a folder that we may not read


class TooLarge(Exception):
    pass


class LiveFiles:
    """The workspace as it is on the host now.

    The folders and repositories of the last scan only tell the next one where to start looking.
    """

    def __init__(self, archive: Archive, root: str, user: int, umask: int) -> None:
        self.archive = archive
        self.root = root
        self.user = user
        self.umask = umask
        self.shell = archive.shell
        # No path holds "//", so it ends a row whatever the name, and every `stat` can print it.
        darwin = self.shell.host.system == "Darwin"
        self._stat = "stat -f '%Xp %z %u %N//'" if darwin else "stat -c '%f %s %u %n//'"
        self._folders = [""]
        self._repositories = [""]

    def name(self, path: str) -> str:
        return path.removeprefix(self.root.rstrip("/") + "/")

    def absolute(self, name: str) -> str:
        return posixpath.join(self.root, name) if name else self.root

    def _may(self, status: Status, access: int) -> bool:
        mode, _, owner = status
        return self.user == 0 or bool(mode & (access << 6 if owner == self.user else access))

    async def _rows(self, script: str, cwd: str = "/") -> list[list[str]]:
        output = await self.shell.run(script, cwd)
        return [row.split(" ", 3) for row in output.split("//\n")[:-1]]

    async def listings(self, folders: Collection[str]) -> Listings:
        if not folders:
            return {}
        script = f"""
        for each; do [ -r "$each" ] && [ -x "$each" ] || printf '%s//\\n' "! ! ! $each"; done
        find "$@" -mindepth 1 -maxdepth 1 -exec {self._stat} {{}} + || :"""
        starts = {name if name[:1] == "/" else f"./{name}".rstrip("/"): name for name in folders}
        found: dict[str, dict[str, Status]] = {start: {} for start in starts}
        refused = set()
        rows = await self._rows(feed(starts, f"xargs -0 sh -c {quote(script)} sh"), self.root)
        for mode, size, owner, path in rows:
            if mode == "!":
                refused.add(path)
            else:
                folder, _, name = path.rpartition("/")
                found[folder][name] = int(mode, 16), int(size), int(owner)
        return {name: None if start in refused else found[start] for start, name in starts.items()}

    async def _ignored(self, repositories: Sequence[str]) -> dict[str, set[str]]:
        """What each ignores, by its own rules: that keeps the files it tracks in spite of them."""
        if not repositories:
            return {}
        script = f"""
        ours={quote(self.archive.folder)}
        list() {{
          git -c core.precomposeUnicode=false "$@" ls-files -zoi --directory --exclude-standard
        }}
        for folder in {quote(*map(self.absolute, repositories))}; do
          if cd "$folder"; then
            # A folder that an outer repository ignores as a whole is taken on its own.
            {{ [ -e .git ] || ! git check-ignore -q .; }} && list ||
              GIT_INDEX_FILE="$ours"/none list --git-dir="$ours" --work-tree=.
          fi
          printf '//\\0'
        done"""
        parts = (await self.shell.run(script)).split("//\0")
        # Git also names a folder that merely holds nothing but ignored files.
        return {
            top: leaves(posixpath.join(top, name.rstrip("/")) for name in part.split("\0")[:-1])
            for top, part in zip(repositories, parts, strict=False)
        }

    async def scan(
        self, exclude: set[str], limits: CheckpointsConfig
    ) -> tuple[list[str], SnapshotMeta, list[str]]:
        """The files to store, notes on the rest, and the files that are too big or unreadable."""
        # The folders of the last scan are read at once; only new ones cost a round trip a level.
        listings, rules = await asyncio.gather(
            self.listings(self._folders), self._ignored(self._repositories)
        )
        files: list[str] = []
        left_out = []
        folders = []
        repositories = []
        total = 0
        modes = {}
        unseen = set()
        ignored = set(exclude)
        level = {"": 0}
        while level:
            listings |= await self.listings([name for name in level if name not in listings])
            tops = [name for name in level if not name or ".git" in (listings[name] or ())]
            rules |= await self._ignored([name for name in tops if name not in rules])
            ignored.update(*(rules[name] for name in tops))
            repositories += tops
            below = {}
            for folder, folder_mode in level.items():
                if (listing := listings[folder]) is None:
                    unseen.add(folder)
                    left_out.append(folder or ".")
                    continue
                folders.append(folder)
                prefix = folder and folder + "/"
                stored = len(files)
                for name, status in listing.items():
                    path = prefix + name
                    mode, size, _ = status
                    if path in ignored or not _storable(name, mode):
                        unseen.add(path)
                    elif S_ISDIR(mode):
                        below[path] = mode
                    elif size > limits.max_file_mb * MB or not self._may(status, 0o4):
                        unseen.add(path)
                        left_out.append(path)
                    else:
                        files.append(path)
                        total += size
                        if S_ISREG(mode) and mode != usual_mode(mode, self.umask):
                            modes[path] = mode
                usual = folder_mode == usual_mode(S_IFDIR, self.umask)
                if folder and (len(files) == stored or not usual):
                    modes[folder] = folder_mode
            if max(len(files), len(folders) + len(below)) > limits.max_files:
                raise TooLarge(f"more than {limits.max_files:,} files (checkpoints.max_files)")
            if total > limits.max_store_mb * MB // 2:
                raise TooLarge(
                    f"more than half of checkpoints.max_store_mb ({limits.max_store_mb})"
                )
            level = below
        self._folders = folders or [""]
        self._repositories = repositories
        return files, SnapshotMeta(self.umask, modes, frozenset(unseen)), left_out

    async def look(
        self, names: Collection[str], *, keep: bool = False
    ) -> tuple[dict[str, PathState | None], set[str]]:
        """What is at each path now, None if we cannot tell, and the folders we may not write in.

        `names` must include their parents. With `keep` the content is stored.
        """
        paths = {self.absolute(name): name for name in (*names, "")}
        rows = await self._rows(feed(paths, f"xargs -0 {self._stat} || :"))
        found = {paths[path]: (int(mode, 16), 0, int(owner)) for mode, _, owner, path in rows}
        now: dict[str, PathState | None] = {}
        files = {}
        for name in sorted(names):
            above = [found[parent] for parent in parents(name) if parent in found]
            if not all(S_ISDIR(mode) for mode, _, _ in above):
                now[name] = ABSENT
            elif ".git" in name.lower().split("/") or not all(self._may(s, 0o1) for s in above):
                now[name] = None
            elif name not in found:
                now[name] = ABSENT
            elif S_ISDIR(mode := found[name][0]):
                now[name] = PathState(mode)
            else:
                now[name] = None
                if _storable(posixpath.basename(name), mode) and self._may(found[name], 0o4):
                    files[self.absolute(name)[1:]] = name
        if files:
            add = f"git update-index --add --remove {'' if keep else '--info-only'} -z --stdin"
            script = self.archive.using() + feed(files, add) + "git ls-files -sz"
            for line in (await self.shell.run(script)).split("\0")[:-1]:
                name = files[line[50:]]
                mode = found[name][0]
                now[name] = PathState(LINK if S_ISLNK(mode) else mode, line[7:47])
        return now, {name for name, status in found.items() if not self._may(status, 0o2)}

    async def recent(self, names: Iterable[str], minutes: int) -> set[str]:
        """Those that were written or moved in the last `minutes`, by their own machine's clock."""
        find = quote(f'find "$@" -prune -cmin -{minutes} -print0')
        script = feed(map(self.absolute, names), f"xargs -0 sh -c {find} sh || :")
        return set(map(self.name, (await self.shell.run(script)).split("\0")[:-1]))

    async def sweep(self, names: Iterable[str]) -> None:
        """Remove what an interrupted `change` left behind."""
        stages = {posixpath.join(posixpath.dirname(self.absolute(name)), STAGE) for name in names}
        await self.shell.run(feed(stages, "xargs -0 rm -rf || :"))

    async def change(self, changes: Changes) -> None:
        """Take paths from their present state to another.

        New content is put together in a folder `STAGE` beside its place, then renamed into it.
        """
        unlink = []
        rmdir = []
        opened = []
        lines = []
        closed, staged, moves = (defaultdict[str, list[str]](list) for _ in range(3))
        for name, (old, new) in sorted(changes.items(), reverse=True):
            path = self.absolute(name)
            folder, base = posixpath.split(path)
            if old.is_folder and not new.is_folder:
                rmdir.append(path)
            elif old.blob and not new.blob:
                unlink.append(path)
            if new.is_folder:
                opened.append((path, f"{S_IMODE(new.mode) | 0o700:o}"))
                closed[f"{S_IMODE(new.mode):05o}"].append(path)
            elif new.blob:
                temporary = posixpath.join(folder, STAGE, base)
                lines.append(new.index_line(temporary[1:]))
                moves[folder].append(temporary)
                if S_ISREG(new.mode):
                    staged[f"{S_IMODE(new.mode):o}"].append(temporary)
        existing = [self.absolute(name) for name, (old, _) in changes.items() if old.is_folder]
        steps = [
            feed(existing, "xargs -0 chmod u+rwx || :"),
            feed(unlink, "xargs -0 rm -f || :"),
            feed(rmdir, "xargs -0 rmdir || :"),
            *(
                feed((path for path, _ in run), f"xargs -0 mkdir -p -m {mode}")
                for mode, run in groupby(reversed(opened), key=lambda pair: pair[1])
            ),
            feed(moves, "xargs -0 mkdir -p"),
            self.archive.using(),
            feed(lines[::-1], "git update-index -z --index-info"),
            "git checkout-index -af\n",
            *(feed(paths, f"xargs -0 chmod {mode}") for mode, paths in staged.items()),
            *(
                f"mv -f {quote(*paths[start : start + 100], folder)} || :\n"
                for folder, paths in moves.items()
                for start in range(0, len(paths), 100)
            ),
            feed((posixpath.join(folder, STAGE) for folder in moves), "xargs -0 rm -rf"),
            *(feed(paths, f"xargs -0 chmod {mode} || :") for mode, paths in closed.items()),
        ]
        await self.shell.run("".join(steps))


def _storable(name: str, mode: int) -> bool:
    """Git's index takes no `.git`, no `.gitmodules` that is a link, and no pipe or device."""
    if name.lower() in (".git", STAGE):
        return False
    return S_ISREG(mode) or S_ISDIR(mode) or (S_ISLNK(mode) and name.lower() != ".gitmodules")
