"""What one scan of a folder passes on to the next, so that it looks only at what changed. Pure.

A file is *settled* once git's index holds it and its last change lies in an earlier second. Any
later change to it then shows in `git diff-files`, and any entry that comes or goes shows in its
folder's change time. Settled files are summed up by folder. Every other entry is *watched*: each
scan looks at it afresh.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct


class Folder(Struct, frozen=True, omit_defaults=True):
    identity: str | None = None  # while it has this one, it has the same entries
    settled: str = ""  # each name followed by "/", since one string loads faster than many
    size: int = 0  # of the settled files
    modes: dict[str, int] = {}  # their unusual modes, by path
    watched: dict[str, str | None] = {}  # by name; a stored file has its change time


class Survey(Struct, frozen=True):
    """It belongs to one index, whose files are the settled ones and the stored watched ones."""

    terms: str = ""  # the settings that the scan went by
    folders: dict[str, Folder] = {}
    repositories: list[str] = msgspec.field(default_factory=lambda: [""])

    @classmethod
    def of_index(cls, paths: Iterable[str]) -> "Survey":
        """All that the index alone can tell, which spares no folder its listing."""
        names = defaultdict[str, list[str]](list)
        for path in paths:
            folder, _, name = path.rpartition("/")
            names[folder].append(name + "/")
        return cls(folders={name: Folder(settled="".join(names[name])) for name in names})

    def stored(self, passed_over: Mapping[str, Folder]) -> dict[str, str | None]:
        """The index's files, each watched one with its change time.

        The settled files of the folders `passed_over` are left out.
        """
        files: dict[str, str | None] = {}
        for name, folder in self.folders.items():
            prefix = name + "/" if name else ""
            if name not in passed_over:
                files |= {prefix + each: None for each in folder.settled.split("/")[:-1]}
            files |= {prefix + each: time for each, time in folder.watched.items() if time}
        return files

    # The standard library's JSON, unlike msgspec's, can spell names that are not UTF-8.
    def encode(self) -> str:
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":"))

    @classmethod
    def decode(cls, text: bytes) -> "Survey":
        return msgspec.convert(json.loads(text), cls)
