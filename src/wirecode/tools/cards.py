"""A cache of how each tool is offered, so that its module loads only when it is called."""

import os
import sys
from contextlib import suppress
from functools import cache

import msgspec

from wirecode.journal.files import make_folder, write_private
from wirecode.journal.stamps import code_stamp
from wirecode.tools.entry import ToolEntry
from wirecode.tools.table import Card, card_of

LARGEST_CACHE = 1 << 20  # bytes


class Cards:
    """A stored card is used only while no file has changed in its tool's package or in this one."""

    def __init__(self, home: str) -> None:
        self._path = f"{home}/cache/tools.json"
        self._stored: dict[str, tuple[str, Card]] = {}  # by module, each with its stamp
        with suppress(OSError, ValueError, RecursionError), open(self._path, "rb") as file:
            text = file.read(LARGEST_CACHE)
            self._stored = msgspec.json.decode(text, type=dict[str, tuple[str, Card]])

    def of(self, entry: ToolEntry) -> Card:
        package = entry.module.rpartition(".")[0]
        if package not in sys.modules:  # so there is no telling where its files are
            return card_of(entry)
        stamp = f"{_stamp(__package__)} {_stamp(package)}"
        if entry.module not in self._stored or self._stored[entry.module][0] != stamp:
            self._stored[entry.module] = (stamp, card_of(entry))
            with suppress(OSError):
                make_folder(os.path.dirname(self._path))
                write_private(self._path, msgspec.json.encode(self._stored), sync=False)
        return self._stored[entry.module][1]


@cache
def _stamp(package: str) -> str:
    return code_stamp(*sys.modules[package].__path__)
