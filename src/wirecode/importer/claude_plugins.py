"""Claude Code's marketplaces and plugins, from the copies that it keeps. Nothing is fetched."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wirecode.core.errors import WirecodeError
from wirecode.importer.plugins import adopt, store_for
from wirecode.importer.report import ImportReport
from wirecode.plugins import install, markets, sources
from wirecode.plugins.files import checked_name, copy_tree, read_object
from wirecode.plugins.store import Market, Store


class _Market(Struct, rename="camel"):
    source: dict[str, Any]
    install_location: str = ""


class _Copy(Struct, rename="camel"):
    install_path: str
    scope: str = "user"
    project_path: str | None = None
    git_commit_sha: str | None = None


def import_plugins(
    source: Path, home: Path, report: ImportReport, *, settings_files: Sequence[str]
) -> None:
    top = source / "plugins"
    switches: dict[str, Any] = {}
    for name in settings_files:
        with suppress(WirecodeError, OSError, ValueError):  # the import of settings reports it
            switches |= _table(source / name, "enabledPlugins")
    known: dict[str, Any] = {}
    installed: dict[str, Any] = {}
    with report.attempt(str(path := top / "known_marketplaces.json")):
        known = _table(path)
    with report.attempt(str(path := top / "installed_plugins.json")):
        installed = _table(path, "plugins")
    here = Store(str(home))
    catalogues: dict[str, markets.Catalogue] = {}
    with store_for(home, report.dry_run) as store:
        for name, written in known.items():
            with report.attempt(f"marketplace {name}"):
                market = msgspec.convert(written, _Market)
                if found := _import_market(store, here, top, name, market, report):
                    catalogues[name] = found
        for id, written in installed.items():
            with report.attempt(f"plugin {id}"):
                name, _, listed_by = id.partition("@")
                listed = sources.Listed(checked_name(name, id), listed_by.lower())
                if earlier := here.read().plugins.get(listed.name):
                    report.present["plugin"] += 1
                    if earlier.source != listed:
                        report.notes.append(f"{id} is left out: {name} is from {earlier.source}.")
                elif copy := _chosen(written):
                    _import_plugin(
                        store,
                        listed,
                        replace(copy, install_path=_present(copy.install_path, top)),
                        catalogue=catalogues.get(listed_by),
                        enabled=bool(switches.get(id)),
                        report=report,
                    )
    for id in switches:
        if switches[id] and id not in installed:
            report.notes.append(f"Claude Code has no copy of {id}; use `wirecode plugin install`.")


def _table(path: Path, key: str | None = None) -> dict[str, Any]:
    document = read_object(str(path)) if path.exists() else {}
    return msgspec.convert(document.get(key) or {} if key else document, dict[str, Any])


def _chosen(written: object) -> _Copy | None:
    """The user's own copy, or else a project's. An older file lists only one."""
    copies = msgspec.convert(written if isinstance(written, list) else [written], list[_Copy])
    return min(copies, key=lambda copy: copy.scope != "user", default=None)


def _present(stored: str, top: Path) -> str:
    """Claude Code stores absolute paths, which are stale once its folder has been moved."""
    _, found, rest = stored.partition("/plugins/")
    return str(top / rest) if found and not os.path.isdir(stored) else stored


def _import_market(
    store: Store, here: Store, top: Path, name: str, market: _Market, report: ImportReport
) -> markets.Catalogue | None:
    folder = _present(market.install_location, top)
    origin = _origin(market.source, folder)
    if origin is None or not os.path.isdir(folder):
        why = "its folder is gone" if origin else "only folders and git repositories are"
        report.notes.append(f"The marketplace {name} is not imported: {why}.")
        return None
    catalogue = markets.read_catalogue(folder, name)
    name = checked_name(name, str(top))
    if name in here.read().markets:
        report.present["marketplace"] += 1
        return catalogue
    with store.scratch() as scratch, store.editing() as index:
        if isinstance(origin, sources.Repository):
            copy_tree(folder, f"{scratch}/copy", store.folder)
            store.place(f"{scratch}/copy", store.market_root(name))
        index.markets[name] = Market(origin)
    report.taken["marketplace"] += 1
    return catalogue


def _origin(written: dict[str, Any], folder: str) -> sources.Folder | sources.Repository | None:
    """Where an update comes from."""
    if written.get("source") in ("directory", "local"):
        return sources.Folder(folder)
    if written.get("source") not in ("github", "git"):
        return None
    found = sources.repository(str(written.get("repo") or written.get("url")))
    return found and replace(found, ref=str(written.get("ref") or found.ref))


def _import_plugin(
    store: Store,
    listed: sources.Listed,
    copy: _Copy,
    *,
    catalogue: markets.Catalogue | None,
    enabled: bool,
    report: ImportReport,
) -> None:
    if not os.path.isdir(copy.install_path):
        report.notes.append(
            f"Claude Code's copy of {listed} is gone; use `wirecode plugin install`."
        )
        return
    entry = catalogue.entries.get(listed.name) if catalogue else None
    folder = sources.Folder(copy.install_path)
    with install.stage(store, folder, env={}, entry=entry or {"name": listed.name}) as staged:
        for_all = copy.scope == "user"
        record = replace(
            staged.record, source=listed, commit=copy.git_commit_sha, enabled=enabled and for_all
        )
        adopt(store, replace(staged, record=record), report)
    if not (for_all or staged.earlier):
        why = f"was installed for {copy.project_path or 'one project'} only, so it is disabled"
        how = f"`wirecode plugin enable {staged.plugin.name}` turns it on everywhere"
        report.notes.append(f"plugin {listed} {why}; {how}.")
