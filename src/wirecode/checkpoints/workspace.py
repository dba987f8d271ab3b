"""Reads and changes many of a workspace's paths at once, with `find`, `stat` and git."""

import posixpath
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import asynccontextmanager
from itertools import groupby
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from msgspec import Struct

from wirecode.checkpoints.archive import OWN_OBJECTS, Archive
from wirecode.checkpoints.git import feed, quote
from wirecode.checkpoints.manifest import ABSENT, LINK, Changes, PathState, parents

STAGE = ".wirecode-restoring"
# Those that are known to keep change times, also a folder's. `stat` calls ext4 "ext2/ext3".
KEEP_TIMES = {"ext2/ext3", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlayfs"}


class Status(Struct, frozen=True, gc=False):
    mode: int
    size: int
    owner: int
    written: str  # in seconds, with nine decimals
    changed: str  # written, moved or given another mode
    inode: str  # of a folder, after its device and a colon


Listings = dict[str, dict[str, Status] | None]  # None for a folder that we may not read


class Times(NamedTuple):
    """In seconds, by the clock of the workspace's machine."""

    born: float  # 0 where the file system does not say
    written: float
    changed: float  # written, moved or given another mode


class LiveFiles:
    """The workspace as it is on the host now. It remembers nothing about any file."""

    def __init__(self, archive: Archive, root: str, user: int, umask: int) -> None:
        self.archive = archive
        self.root = root
        self.user = user
        self.umask = umask
        self.shell = archive.shell
        self._device: str | None = None
        # No path holds "//", so it ends a row whatever the name, and every `stat` can print it.
        if self.shell.host.system == "Darwin":
            self._stat = "stat -f '%Xp %z %u %Fm %Fc %d:%i %N//'"
            self._times = "stat -f '%FB %Fm %Fc %N//'"
        else:
            self._stat = "stat -c '%f %s %u %.9Y %.9Z %d:%i %n//'"
            self._times = "stat -c '%.9W %.9Y %.9Z %n//'"

    def name(self, path: str) -> str:
        return path.removeprefix(self.root.rstrip("/") + "/")

    def absolute(self, name: str) -> str:
        return posixpath.join(self.root, name) if name else self.root

    def may(self, status: Status, access: int) -> bool:
        wanted = access << 6 if status.owner == self.user else access
        return self.user == 0 or bool(status.mode & wanted)

    async def _rows(self, script: str, cwd: str = "/") -> Iterator[tuple[str, Status]]:
        """What `stat` prints, after each path."""
        return _statuses(await self.shell.run(script, cwd))

    async def device_that_keeps_times(self) -> str | None:
        """The workspace's device, unless a change there might not show in any time."""
        if self._device:
            return self._device
        if self.shell.host.system == "Darwin":
            script = "df -T apfs . | grep -q '^/' && stat -f %d . || :"
        else:
            known = "|".join(sorted(KEEP_TIMES))
            script = f"case $(stat -f -c %T .) in {known}) stat -c %d .; esac"
        self._device = (await self.shell.run(script, self.root)).strip() or None
        return self._device

    async def listings(self, folders: Collection[str]) -> Listings:
        found: dict[str, dict[str, Status]] = {_start(name): {} for name in folders}
        refused = set()
        for path, status in _statuses(await self.listing_rows(folders)):
            if path[0] == "!":
                refused.add(path[1:])
            else:
                folder, _, name = path.rpartition("/")
                found[folder][name] = status
        return {name: None if _start(name) in refused else found[_start(name)] for name in folders}

    async def listing_rows(self, folders: Collection[str], spool: str = "") -> str:
        """What `stat` prints of their entries, and a row with a "!" for each that is refused.

        By way of a file `spool`, the work goes on while we are too busy to read.
        """
        if not folders:
            return ""
        script = f"""
        for each; do
          [ -r "$each" ] && [ -x "$each" ] || printf '%s//\\n' "0 0 0 0 0 0 !$each"
        done
        find "$@" -mindepth 1 -maxdepth 1 -exec {self._stat} {{}} + || :"""
        cwd = "/" if all(name[:1] == "/" for name in folders) else self.root  # which may be gone
        command = f"xargs -0 sh -c {quote(script)} sh"
        if spool:
            command += f" >{quote(spool)}; cat {quote(spool)}"
        return await self.shell.run("umask 077; " + feed(map(_start, folders), command), cwd)

    async def small_folders(self, names: Collection[str], most: int) -> dict[str, list[str]]:
        """The folders among these that have at most `most` entries, each with all their paths.

        A larger one is read no further than that.
        """
        if not names:
            return {}
        script = f"""
        for each in {quote(*map(self.absolute, names))}; do
          if [ -d "$each" ]; then
            find "$each" -print0 | tr '\\n\\0' '\\0\\n' | head -n {most + 2}
          fi
          echo //
        done"""
        parts = (await self.shell.run(script)).split("//\n")
        found = {name: part.split("\n")[:-1] for name, part in zip(names, parts, strict=False)}
        return {
            name: [path.replace("\0", "\n") for path in paths[1:]]
            for name, paths in found.items()
            if 0 < len(paths) <= most + 1
        }

    async def statuses(self, names: Iterable[str]) -> dict[str, Status]:
        """Of those that exist."""
        paths = {self.absolute(name): name for name in names}
        rows = await self._rows(feed(paths, f"xargs -0 {self._stat} || :")) if paths else ()
        return {paths[path]: status for path, status in rows}

    async def too_large(self, names: Iterable[str], each: int, total: int) -> dict[str, str]:
        """The stamps of the files that are over `each` bytes, or too large to fit in `total`."""
        found = {}
        statuses = await self.statuses(names)
        for name, status in sorted(statuses.items(), key=lambda item: item[1].size):
            total -= status.size
            if S_ISREG(status.mode) and (status.size > each or total < 0):
                found[name] = stamp(status)
        return found

    async def times(self, names: Iterable[str]) -> dict[str, Times]:
        """Of those that exist."""
        paths = {self.absolute(name): name for name in names}
        output = await self.shell.run(feed(paths, f"xargs -0 {self._times} || :")) if paths else ""
        rows = (row.split(" ", 3) for row in output.split("//\n")[:-1])
        return {paths[path]: Times(*map(_seconds, times)) for *times, path in rows}

    @asynccontextmanager
    async def snapshotting(self) -> AsyncIterator[tuple[float, str]]:
        """`Archive.writing`, with the time that a file written now gets, and where HEAD is."""
        script = f"""
        {self._times} "$running"
        cd {quote(self.root)} && git rev-parse HEAD --abbrev-ref HEAD -- || :
        """
        async with self.archive.writing(script) as output:
            times, _, head = output.partition("//\n")
            yield _seconds(times.split()[1]), _head(head)

    async def look(
        self, names: Collection[str], *, keep: bool = False
    ) -> tuple[dict[str, PathState | None], set[str]]:
        """What is at each path now, None if we cannot tell, and the folders we may not write in.

        `names` must include their parents. With `keep` the content is stored.
        """
        found = await self.statuses([*names, ""])
        now: dict[str, PathState | None] = {}
        files = {}
        for name in sorted(names):
            above = [found[parent] for parent in parents(name) if parent in found]
            if not all(S_ISDIR(status.mode) for status in above):
                now[name] = ABSENT
            elif ".git" in name.lower().split("/") or not all(self.may(s, 0o1) for s in above):
                now[name] = None
            elif name not in found:
                now[name] = ABSENT
            elif S_ISDIR(mode := found[name].mode):
                now[name] = PathState(mode)
            else:
                now[name] = None
                if storable(posixpath.basename(name), mode) and self.may(found[name], 0o4):
                    files[self.absolute(name)[1:]] = name
        if files:
            add = f"git update-index --add --remove {'' if keep else '--info-only'} -z --stdin"
            script = f"{self.archive.using()}{OWN_OBJECTS}\n{feed(files, add)}git ls-files -sz"
            for line in (await self.shell.run(script)).split("\0")[:-1]:
                name = files[line[50:]]
                mode = found[name].mode
                now[name] = PathState(LINK if S_ISLNK(mode) else mode, line[7:47])
        return now, {name for name, status in found.items() if not self.may(status, 0o2)}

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


def _head(names: str) -> str:
    match names.split():
        case [commit, "HEAD", "--"]:
            return commit[:8]
        case [commit, branch, "--"]:
            return f"{branch} ({commit[:8]})"
    return ""


def _start(folder: str) -> str:
    """As `find` is given it."""
    return folder if folder[:1] == "/" else f"./{folder}".rstrip("/")


def _statuses(output: str) -> Iterator[tuple[str, Status]]:
    """Row by row, and with equal times held once, since there may be one for every file."""
    times: dict[str, str] = {}
    for row in re.finditer(r"(?s)(\S+) (\S+) (\S+) (\S+) (\S+) (\S+) (.*?)//\n", output):
        mode, size, owner, written, changed, inode, path = row.groups()
        status = Status(
            mode=(kind := int(mode, 16)),
            size=int(size),
            owner=int(owner),
            written=times.setdefault(written, written),
            changed=times.setdefault(changed, changed),
            inode=inode if S_ISDIR(kind) else "",
        )
        yield path, status


def stamp(status: Status) -> str:
    """Differs once the file, or the list of the folder's entries, has changed."""
    return f"{status.written}/" if S_ISDIR(status.mode) else f"{status.written} {status.size}"


def _seconds(text: str) -> float:
    return float(text) if text[:1].isdigit() else 0


def storable(name: str, mode: int) -> bool:
    """Git's index takes no `.git`, no `.gitmodules` that is a link, and no pipe or device."""
    if name.lower() in (".git", STAGE):
        return False
    return S_ISREG(mode) or S_ISDIR(mode) or (S_ISLNK(mode) and name.lower() != ".gitmodules")
