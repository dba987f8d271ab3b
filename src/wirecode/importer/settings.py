"""Another agent's settings, added to ours. Where both have one, ours stays."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from wirecode.config import edit
from wirecode.config.endpoints import preset_for
from wirecode.config.load import Table, check, parse_toml, read_config
from wirecode.config.schema import Provider, Rule
from wirecode.features.mcp import settings as mcp
from wirecode.importer.report import ImportReport
from wirecode.journal.files import make_folder
from wirecode.permissions.patterns import read_pattern

COPIED = {
    "skills": "skill",
    "agents": "agent profile",
    "AGENTS.md": "instruction file",
    "SYSTEM.md": "instruction file",
}
LEFT_BEHIND = {
    "credentials": "logins are not imported; use an API key, and `wirecode mcp login` for servers",
    "workspace-trust": "trust is not imported; run `wirecode trust` in each project",
    "tui.toml": "settings of the terminal UI are not imported",
    "themes": "themes are not imported",
}
_KINDS = {"providers": "provider", "models": "model", "hooks": "hook", "rules": "permission rule"}


def import_settings(source: Path, home: Path, report: ImportReport) -> None:
    with report.attempt(f"{source}/config.toml"):
        path = f"{source}/config.toml"
        add_config(parse_toml(read_config(path), path), home, report, path)
    with report.attempt(f"{source}/mcp.json"):
        add_servers(mcp.read_document(f"{source}/mcp.json")["mcpServers"], home, report)
    for name, kind in COPIED.items():
        copy_all(source / name, home / name, home, kind, report)
    note_left_behind(source, LEFT_BEHIND, report)


def copy_all(top: Path, target: Path, home: Path, kind: str, report: ImportReport) -> None:
    for path in _items(top):
        with report.attempt(str(path)):
            _copy(path, target / path.relative_to(top), home, kind, report)


def note_left_behind(source: Path, reasons: dict[str, str], report: ImportReport) -> None:
    for name, why in reasons.items():
        if (source / name).is_file() or any(source.glob(f"{name}/*")):
            report.notes.append(f"{source / name}: {why}.")


def note_unequalled(path: Path, keys: list[str], report: ImportReport) -> None:
    if keys:
        report.notes.append(f"{path}: Wirecode has no equal of {', '.join(keys)}.")


def _is_new(kind: str, name: str, theirs: object, ours: object, report: ImportReport) -> bool:
    (report.taken if ours is None else report.present)[kind] += 1
    if ours not in (None, theirs):
        report.notes.append(f"{name} differs here, and stays as it is.")
    return ours is None


def _known(raw: Table, path: str) -> tuple[Table, list[str]]:
    """What a `config.toml` spells out and we know, and a warning for each other key."""
    config, warnings = check(raw, path)
    return _spelled(raw, msgspec.to_builtins(config)), warnings


def _spelled(raw: Any, checked: Any) -> Any:
    if isinstance(checked, dict):
        return {key: _spelled(value, checked[key]) for key, value in raw.items() if key in checked}
    return list(map(_spelled, raw, checked)) if isinstance(checked, list) else checked


def add_config(raw: Table, home: Path, report: ImportReport, source: str) -> None:
    """`raw` has the shape of our `config.toml`, and comes from the file `source`."""
    theirs, warnings = _known(raw, source)
    path = f"{home}/config.toml"
    ours, _ = _known(parse_toml(read_config(path), path), path)
    for rule in theirs.get("permission", {}).get("rules", []):
        read_pattern(rule["pattern"])  # one that cannot be read would keep every session shut
    report.notes += warnings
    _drop_unusable(theirs, ours, report)
    hooks = _new_entries("hooks", theirs, ours, report)
    rules = _new_entries("rules", theirs.get("permission", {}), ours.get("permission", {}), report)
    if report.failures and theirs.get("default_permission_mode", "manual") != "manual":
        del theirs["default_permission_mode"]
        report.notes.append(f"{source}: its mode is left out, since some rules may be missing.")
    values = []
    for table, given in theirs.items():
        nested = isinstance(given, dict)
        for key, value in given.items() if nested else [(table, given)]:
            kind = _KINDS.get(table, "setting")
            name = f"{table}.{key}" if nested else key
            present = (ours.get(table, {}) if nested else ours).get(key)
            if _is_new(kind, name, value, present, report):
                values.append((table if nested else "", key, value))
    if report.dry_run or not (values or hooks or rules):
        return
    # Rules go first, so that a failure cannot leave a looser mode here without its deny rules.
    edit.add_rules(str(home), [Rule(**rule) for rule in rules])
    with edit.edit(str(home)) as document:
        for table, key, value in values:
            if table:
                edit.add(document, table, key, value)
            else:
                document[key] = value
        if "hooks" in document:
            document["hooks"].extend(hooks)
        elif hooks:
            document["hooks"] = hooks


def _new_entries(key: str, theirs: Table, ours: Table, report: ImportReport) -> list[Table]:
    """The hooks or rules that only `theirs` has. All are taken out of it."""

    def identity(entry: Table) -> tuple[str, ...]:
        keys = ("event", "matcher", "condition", "command", "decision", "pattern")
        return tuple(entry.get(key, "") for key in keys)

    known = {identity(entry): entry for entry in ours.get(key, [])}
    entries = {identity(entry): entry for entry in theirs.pop(key, [])}
    return [
        entry
        for id, entry in entries.items()
        if _is_new(_KINDS[key], " ".join(filter(None, id)), entry, known.get(id), report)
    ]


def _drop_unusable(theirs: Table, ours: Table, report: ImportReport) -> None:
    """Leave out logins and providers whose name means another server here, with their models."""
    providers = theirs.get("providers", {})
    models = theirs.get("models", {})
    # A preset that our settings use without defining it is ours as well.
    used = [entry["provider"] for entry in ours.get("models", {}).values()]
    used += ours.get("default_model", "").split("/")[:-1][:1]
    present = {name: {} for name in used} | ours.get("providers", {})
    for name, provider in list(providers.items()):
        has_key = any(provider.get(key) for key in ("api_key", "api_key_env", "env"))
        if provider.pop("oauth", None) is not None and not has_key and name not in present:
            why = "is an account login, and needs an API key here"
        elif name in present and _address(name, present[name]) != _address(name, provider):
            why = "names another server here"
        else:
            continue
        aliases = [alias for alias, entry in models.items() if entry["provider"] == name]
        report.notes.append(f"provider {name} {why}; left out: {', '.join([name, *aliases])}.")
        del providers[name]
        for alias in aliases:
            if theirs.get("default_model") in (alias, *models.pop(alias).get("aliases", ())):
                del theirs["default_model"]
    search = theirs.get("services", {}).get("moonshot_search")
    if search is not None and not (search.get("api_key") or search.get("custom_headers")):
        report.notes.append("services.moonshot_search has no API key, and is left out.")
        del theirs["services"]


def _address(name: str, table: Table) -> str:
    provider = Provider(**table)
    preset = preset_for(name, provider)
    url = provider.base_url or provider.env.get(preset.base_url_var) or preset.base_url
    return url.rstrip("/")


def add_servers(theirs: Table, home: Path, report: ImportReport, folder: str | None = None) -> None:
    """With a `folder`, they serve only the sessions there."""
    path = f"{home}/mcp.json"
    ours = mcp.entries_for(mcp.read_document(path), folder, path)
    new = {
        name: entry
        for name, entry in theirs.items()
        if _is_new("MCP server", f"MCP server {name}", entry, ours.get(name), report)
    }
    if new and not report.dry_run:
        with mcp.editing(str(home), folder) as entries:
            entries.update(new | entries)


def _items(path: Path, depth: int = 0) -> list[Path]:
    """What is copied as one: a file, a link, or a skill with everything in its folder."""
    children = sorted(path.glob("[!.]*"))
    is_skill = any(child.name.lower() == "skill.md" for child in children)
    if not children or (depth and (is_skill or path.is_symlink())):
        return [path] if children or os.path.isfile(path) else []
    return [item for child in children for item in _items(child, depth + 1)]


def _copy(path: Path, target: Path, home: Path, kind: str, report: ImportReport) -> None:
    if not _is_new(kind, str(target), _contents(path), _contents(target), report) or report.dry_run:
        return
    make_folder(str(target.parent))
    with TemporaryDirectory(prefix=".import-", dir=home) as scratch:
        draft = Path(scratch, "copy")
        if path.is_symlink():  # into a repository of dotfiles, say
            draft.symlink_to(path.resolve())
        elif path.is_dir():
            shutil.copytree(path, draft, symlinks=True)
        else:
            shutil.copy(path, draft)
        draft.rename(target)


def _contents(path: Path) -> list[bytes] | None:
    """The digest of a file, or those of a folder's Markdown files; None when it is absent."""
    if not os.path.lexists(path):
        return None
    return [_digest(file) for file in (path, *sorted(path.glob("*.md"))) if file.is_file()]


def _digest(path: Path) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
