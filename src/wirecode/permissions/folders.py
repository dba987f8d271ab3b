"""Where the next step of a command line runs, and what its words name there."""

import posixpath
from collections import deque
from contextlib import suppress

from wirecode.host.base import Stat
from wirecode.host.paths import expand_home
from wirecode.permissions.patterns import fits, is_literal, unescape
from wirecode.permissions.places import Places
from wirecode.permissions.shell import Part, is_system
from wirecode.permissions.words import MAX_PATH, UNKNOWN, Word

MAX_PATHS = 5000  # that one command names, after its wildcards are expanded
MAX_WALK = 5000  # entries checked in a folder that is searched or removed, nearest first
MAX_FOLDERS = 16  # that a command might be in after its `cd`s


class Folders:
    """The next step runs in one of `possible`, or, once `lost`, perhaps in one that is unknown."""

    def __init__(self, places: Places, possible: list[str], *, lost: bool = False) -> None:
        self._places = places
        self.possible = possible
        self.lost = lost

    def is_known(self, path: str, folder: str = "") -> bool:
        """Whether it surely means one of the places that `absolute` gives."""
        fixed = path.startswith(("/", "~")) or folder.startswith(("/", "~"))
        return bool(self.absolute(path, folder)) and (fixed or not self.lost)

    async def files(self, top: str) -> list[str]:
        """The files under a folder, nearest first."""
        found = []
        waiting = deque([top])
        seen = 0
        while waiting and seen < MAX_WALK:
            folder = waiting.popleft()
            for name, stat in (await self._entries(folder)).items():
                seen += 1
                if stat.kind != "dir":
                    found.append(posixpath.join(folder, name))
                elif name not in (".git", "node_modules", ".venv"):
                    waiting.append(posixpath.join(folder, name))
        return found

    async def move(self, part: Part, args: list[str]) -> None:
        known = len(args) == 1 and args[0][:1] not in "-+" and part.runs != "repeatedly"
        targets = [posixpath.normpath(path) for path in self.absolute(args[0])] if known else []
        arrives = (
            part.runs == "surely" and len(part.forms) == 1 and is_system(part.forms[0][0].text)
        )
        for target in targets:
            stat = await self.stat(target)
            arrives = arrives and stat is not None and stat.kind == "dir"
        folders = list(dict.fromkeys(targets if arrives and targets else self.possible + targets))
        self.possible = folders[:MAX_FOLDERS]
        self.lost = self.lost or not targets or len(folders) > MAX_FOLDERS

    def absolute(self, path: str, folder: str = "") -> list[str]:
        """Every place that `path` may mean; none if that cannot be told."""
        if UNKNOWN in path + folder or len(path) > MAX_PATH:
            return []
        if (path := expand_home(path, self._places.host.home)).startswith("/"):
            return [path]
        return [f"{base}/{path}" for base in (self.absolute(folder) if folder else self.possible)]

    async def expand(self, word: Word) -> list[str]:
        """The arguments that a word becomes, since a wildcard may find a secret or an option."""
        if is_literal(word.glob) or UNKNOWN in word.glob:
            return [word.text]
        found = [""]
        for name in word.glob.split("/"):
            if is_literal(name):
                found = [f"{path}{unescape(name)}/" for path in found]
                continue
            starts = found
            found = []
            for start in starts:
                places = self.absolute(start)
                if not places or len(found) > MAX_PATHS:
                    return [UNKNOWN]
                entries = {entry for place in places for entry in await self._entries(place)}
                found += [
                    f"{start}{entry}/"
                    for entry in sorted({"..", *entries})
                    if fits(name, entry) and (entry[0] != "." or unescape(name)[0] == ".")
                ]
        return [path[:-1] for path in found] or [word.text]

    async def real(self, path: str) -> str:
        return await self._places.host_of(path).realpath(path)

    async def stat(self, path: str) -> Stat | None:
        with suppress(OSError):
            return await self._places.host_of(path).stat(path)
        return None

    async def _entries(self, folder: str) -> dict[str, Stat]:
        with suppress(OSError):
            return await self._places.host_of(folder).listdir(folder)
        return {}
