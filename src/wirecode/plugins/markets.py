"""Marketplaces: lists of plugins, each with where it comes from."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from wirecode.config.files import mistake
from wirecode.core.errors import WirecodeError
from wirecode.plugins import sources
from wirecode.plugins.files import checked_name, inside, read_object
from wirecode.plugins.sources import Folder, Repository
from wirecode.plugins.store import Market, Store

# Of several, the first counts.
FILES = (
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
    ".kimi-plugin/marketplace.json",
    "marketplace.json",
)


class Catalogue(Struct, frozen=True, kw_only=True):
    name: str
    root: str
    base: str  # what a bare relative source starts from
    entries: dict[str, dict[str, Any]]

    def entry(self, name: str) -> dict[str, Any]:
        if name not in self.entries:
            hint = f"`wirecode plugin marketplace list {self.name}` shows what it has"
            raise WirecodeError("PLUGIN", f'{self.name} has no plugin "{name}"; {hint}.')
        return self.entries[name]

    def source(self, name: str) -> Folder | Repository:
        written = self.entry(name).get("source")
        if isinstance(written, dict) and isinstance(written.get("source"), str):
            written = written | {"source": written["source"].strip().lower()}
        match written:
            case str(path) | {"source": "local", "path": str(path)} if ":" not in path:
                return self._folder(path)
            case {"source": "url", "url": str(path)} if path.startswith("."):
                return self._folder(path)
            case str(url) if found := sources.repository(url):
                return found
            case {"source": "github" | "url" | "git" | "git-subdir", **rest}:
                if found := sources.repository(str(rest.get("repo") or rest.get("url"))):
                    ref = rest.get("sha") or rest.get("ref") or found.ref
                    return Repository(found.url, str(ref), str(rest.get("path") or found.path))
            case {"source": str(kind)}:
                problem = f'{name} comes from "{kind}", and only folders and git are fetched'
                raise mistake(self.name, problem)
        raise mistake(self.name, f'the "source" of {name} is not a path or a git repository')

    def _folder(self, path: str) -> Folder:
        folder = inside(self.root, os.path.join(self.base, path))
        return Folder(folder if os.path.isdir(folder) else inside(self.root, path))


def find_catalogue(root: str) -> str | None:
    return next((name for name in FILES if os.path.isfile(f"{root}/{name}")), None)


def read_catalogue(root: str, default_name: str) -> Catalogue:
    if (file := find_catalogue(root)) is None:
        raise mistake(default_name, f"is not a marketplace: it has no {FILES[0]} or the like")
    path = inside(root, file)
    document = read_object(path)
    if not isinstance(listed := document.get("plugins"), list):
        raise mistake(path, 'needs a list of "plugins"')
    entries = {}
    for number, entry in enumerate(listed, 1):
        match entry:
            case {"name": str(name)} | {"id": str(name)}:
                name = "-".join(name.lower().split())
                entries[name] = {k: v for k, v in entry.items() if v is not None} | {"name": name}
            case _:
                raise mistake(path, f'plugin number {number} needs a "name"')
    metadata = document.get("metadata")
    return Catalogue(
        name=checked_name(str(document.get("name") or default_name), path),
        root=root,
        base=str(metadata.get("pluginRoot", "")) if isinstance(metadata, dict) else "",
        entries=entries,
    )


def catalogue(store: Store, name: str) -> Catalogue:
    """A folder is read where it is, and a repository from our copy."""
    source = store.read().market(name).source
    return read_catalogue(
        source.path if isinstance(source, Folder) else store.market_root(name), name
    )


def add(store: Store, source: Folder | Repository, env: Mapping[str, str]) -> Catalogue:
    """Adding one again brings it up to date."""
    with store.scratch() as scratch:
        root, commit = sources.obtain(source, scratch, env)
        found = read_catalogue(root, sources.last_word(source))
        with store.editing() as index:
            earlier = index.markets.get(found.name)
            if earlier and earlier.source != source:
                problem = f"A marketplace called {found.name} was added from {earlier.source}"
                raise WirecodeError("PLUGIN", f"{problem}; remove it first.")
            if commit:
                store.place(root, store.market_root(found.name))
            index.markets[found.name] = Market(source, commit)
    return found


def remove(store: Store, name: str) -> None:
    with store.editing() as index:
        index.market(name)
        del index.markets[name]
        store.place(None, store.market_root(name))
