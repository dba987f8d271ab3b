"""Installing, in two steps with the user's answer between them. Neither runs any of the plugin."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wirecode.core.errors import WirecodeError
from wirecode.plugins import consent, markets, sources
from wirecode.plugins.contents import contents_of
from wirecode.plugins.files import copy_tree
from wirecode.plugins.manifest import find_manifest, read_plugin
from wirecode.plugins.plugin import Plugin
from wirecode.plugins.sources import Listed, Source
from wirecode.plugins.store import Installed, Store


class Staged(Struct, frozen=True, kw_only=True):
    """A copy that is ready. What the user is shown is read from it, not from its source."""

    plugin: Plugin
    record: Installed
    earlier: Installed | None  # what it would replace
    changed_scripts: list[str]

    @property
    def needs_consent(self) -> bool:
        agreed = self.earlier.agreed if self.earlier else []
        return bool(self.changed_scripts or set(self.record.agreed) - set(agreed))

    @property
    def digest(self) -> str:
        """Stands for what was shown, when the answer comes in a later command."""
        shown = [self.record.agreed, consent.scripts(self.plugin)]
        return hashlib.sha256(msgspec.json.encode(shown)).hexdigest()[:32]


@contextmanager
def stage(
    store: Store, source: Source, env: Mapping[str, str], *, entry: Mapping[str, Any] = {}
) -> Iterator[Staged]:
    """`entry` is what a marketplace says of a source that is not named through one."""
    index = store.read()
    market_commit = None
    if isinstance(source, Listed):
        catalogue = markets.catalogue(store, source.market)
        entry = catalogue.entry(source.name)
        origin = catalogue.source(source.name)
        market_commit = index.market(source.market).commit
    else:
        origin = source
    with store.scratch() as scratch:
        folder, commit = sources.obtain(origin, scratch, env)
        if not (entry or find_manifest(folder)) and markets.find_catalogue(folder):
            hint = "add it with `wirecode plugin marketplace add`, then install NAME@MARKET"
            raise WirecodeError("PLUGIN", f"{source} is a marketplace; {hint}.")
        copy = f"{scratch}/copy"
        left_out = copy_tree(folder, copy, store.folder)
        try:
            plugin = read_plugin(copy, entry, sources.last_word(origin))
        except WirecodeError as error:
            raise WirecodeError("PLUGIN", error.message.replace(copy, str(source))) from None
        record = Installed(
            source=source,
            commit=commit or market_commit,
            agreed=consent.commands(plugin)
            + consent.allowances(plugin, contents_of(plugin).skills),
            entry=dict(entry),
            left_out=left_out,
        )
        earlier = index.plugins.get(plugin.name)
        changed = _changed_scripts(store, plugin, earlier) if earlier else []
        yield Staged(plugin=plugin, record=record, earlier=earlier, changed_scripts=changed)


def finish(store: Store, staged: Staged) -> None:
    name = staged.plugin.name
    with store.editing() as index:
        if earlier := index.plugins.get(name):
            staged.record.enabled = earlier.enabled
            staged.record.servers_off = earlier.servers_off
        store.place(staged.plugin.root, store.root(name))
        index.plugins[name] = staged.record


def remove(store: Store, name: str) -> None:
    """Its data stays, if it has any."""
    with store.editing() as index:
        index.plugin(name)
        del index.plugins[name]
        store.place(None, store.root(name))
    with suppress(OSError):
        os.rmdir(store.data(name))


def read_installed(store: Store, name: str, record: Installed) -> Plugin:
    if not os.path.isdir(store.root(name)):
        raise WirecodeError("PLUGIN", f"its copy is gone; run `wirecode plugin update {name}`")
    plugin = read_plugin(store.root(name), record.entry, name)
    servers = {key: each for key, each in plugin.servers.items() if key not in record.servers_off}
    return replace(plugin, servers=servers)


def _changed_scripts(store: Store, plugin: Plugin, earlier: Installed) -> list[str]:
    before: dict[str, str] = {}
    with suppress(WirecodeError):  # a broken copy vouches for nothing
        before = consent.scripts(read_installed(store, plugin.name, earlier))
    return [path for path, digest in consent.scripts(plugin).items() if before.get(path) != digest]
