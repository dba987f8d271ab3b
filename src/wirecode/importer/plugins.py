"""Kimi Code's plugins, and what the import of any agent's plugins shares.

The user agreed to them there, so their commands are only shown.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wirecode.importer.report import ImportReport
from wirecode.plugins import install, sources
from wirecode.plugins.files import checked_name, read_object
from wirecode.plugins.store import Store


class _Switch(Struct):
    enabled: bool = True


class _Capabilities(Struct, rename="camel"):
    mcp_servers: dict[str, _Switch] = {}


class _Entry(Struct, rename="camel"):
    id: str
    root: str = ""
    enabled: bool = True
    original_source: str | None = None
    capabilities: _Capabilities | None = None


def import_plugins(source: Path, home: Path, report: ImportReport) -> None:
    path = source / "plugins/installed.json"
    entries = []
    if path.exists():
        with report.attempt(str(path)):
            entries = msgspec.convert(read_object(str(path)).get("plugins", []), list[_Entry])
    for entry in entries:
        with report.attempt(f"plugin {entry.id}"), store_for(home, report.dry_run) as store:
            name = checked_name(entry.id, str(path))
            if name in Store(str(home)).read().plugins:
                report.present["plugin"] += 1
                continue
            copy = source / "plugins/managed" / name  # `root` is stale if the folder was moved
            _import(store, entry, str(copy) if copy.is_dir() else entry.root, report)


@contextmanager
def store_for(home: Path, dry_run: bool) -> Iterator[Store]:
    with TemporaryDirectory() as elsewhere:
        yield Store(elsewhere if dry_run else str(home))


def _import(store: Store, entry: _Entry, folder: str, report: ImportReport) -> None:
    with install.stage(store, sources.Folder(folder), env={}) as staged:
        switches = (entry.capabilities or _Capabilities()).mcp_servers
        record = replace(
            staged.record,
            source=_origin(entry) or staged.record.source,
            enabled=entry.enabled,
            servers_off=[server for server, switch in switches.items() if not switch.enabled],
        )
        adopt(store, replace(staged, record=record), report)


def adopt(store: Store, staged: install.Staged, report: ImportReport) -> None:
    if staged.earlier:
        report.present["plugin"] += 1
        return
    install.finish(store, staged)
    name = staged.plugin.name
    record = staged.record
    report.taken["plugin"] += 1
    report.notes += [f"plugin {name} has the {command}" for command in record.agreed]
    passed_over = (*record.left_out, *staged.plugin.passed_over)
    report.notes += [f"plugin {name}: {note}." for note in passed_over]


def _origin(entry: _Entry) -> sources.Source | None:
    """Where an update comes from. An archive's address is of no use to us."""
    origin = entry.original_source or ""
    if origin.startswith("/"):
        return sources.Folder(origin)
    return None if origin.lower().endswith(sources.ARCHIVES) else sources.repository(origin)
