"""`plugins/` in the home folder: the copies, and `installed.json`, which lists them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from wirecode.config.files import mistake, read_whole
from wirecode.core.errors import WirecodeError
from wirecode.host import files
from wirecode.plugins.files import checked_name
from wirecode.plugins.sources import Folder, Repository, Source

MAX_INDEX_BYTES = 16 << 20


class Installed(Struct, kw_only=True):
    source: Source
    commit: str | None = None  # a folder has none
    enabled: bool = True
    agreed: list[str] = []  # the commands that the user was shown
    entry: dict[str, Any] = {}  # what its marketplace says of it
    servers_off: list[str] = []  # as an import found them
    left_out: list[str] = []  # of the copy


class Market(Struct):
    source: Folder | Repository
    commit: str | None = None


class Index(Struct):
    plugins: dict[str, Installed] = {}
    markets: dict[str, Market] = {}

    def plugin(self, name: str) -> Installed:
        if name not in self.plugins:
            known = ", ".join(self.plugins) or "none"
            raise WirecodeError("PLUGIN", f'There is no plugin "{name}" (installed: {known}).')
        return self.plugins[name]

    def market(self, name: str) -> Market:
        if name not in self.markets:
            known = ", ".join(self.markets) or "none"
            hint = "`wirecode plugin marketplace add SOURCE` adds one"
            raise WirecodeError("PLUGIN", f'There is no marketplace "{name}" ({known}); {hint}.')
        return self.markets[name]


class Store:
    """The index changes under a lock and in one step, and a copy is whole before it is listed."""

    def __init__(self, home: str) -> None:
        self.folder = f"{home}/plugins"
        self._home = home
        self._index = f"{self.folder}/installed.json"

    def root(self, name: str) -> str:
        return f"{self.folder}/copies/{name}"

    def data(self, name: str) -> str:
        return f"{self.folder}/data/{name}"

    def create_data(self, name: str) -> None:
        self._create()
        os.makedirs(self.data(name), 0o700, exist_ok=True)

    def market_root(self, name: str) -> str:
        return f"{self.folder}/marketplaces/{name}"

    def read(self) -> Index:
        try:
            text = read_whole(self._index, MAX_INDEX_BYTES).decode("utf-8-sig")
            index = msgspec.json.decode(text, type=Index)
        except FileNotFoundError:
            return Index()
        except (OSError, ValueError, RecursionError) as error:
            raise mistake(self._index, f"cannot be read: {error}") from None
        for name in (*index.plugins, *index.markets):
            checked_name(name, self._index)
        return index

    @contextmanager
    def editing(self) -> Iterator[Index]:
        self._create()
        with open(f"{self.folder}/lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            index = self.read()
            yield index
            if index.plugins or index.markets:
                data = msgspec.json.format(msgspec.json.encode(index)) + b"\n"
                files.write(self._index, data, 0o600, backups=None)
            elif os.path.exists(self._index):
                os.unlink(self._index)  # a start then loads none of this package

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """A folder on the same disk, for what is not installed yet or no longer."""
        from tempfile import TemporaryDirectory

        self._create()
        with TemporaryDirectory(prefix="tmp-", dir=self.folder) as folder:
            yield folder

    def place(self, ready: str | None, path: str) -> None:
        """Replace the folder at `path` with `ready`, or with nothing."""
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with self.scratch() as discarded:
            if os.path.lexists(path):
                os.rename(path, f"{discarded}/old")
            if ready:
                os.rename(ready, path)

    def _create(self) -> None:
        os.makedirs(self._home, 0o700, exist_ok=True)
        os.makedirs(self.folder, 0o700, exist_ok=True)
