"""A user's Claude Code settings, rules, hooks, servers and provider, as ours."""

import os
from pathlib import Path
from typing import Any

import msgspec

from wirecode.config import claude_settings
from wirecode.config.files import read_whole
from wirecode.config.load import Table
from wirecode.config.schema import Hook
from wirecode.importer import claude_plugins, settings
from wirecode.importer.report import ImportReport

MAX_STATE_BYTES = 256 << 20
SETTINGS = ("settings.json", "settings.local.json")
COPIED = {
    "skills": ("skills", "skill"),
    "commands": ("commands", "command"),
    "agents": ("agents", "agent profile"),
    "CLAUDE.md": ("AGENTS.md", "instruction file"),
}
LEFT_BEHIND = {
    ".credentials.json": "logins are not imported; use an API key",
    "projects": "sessions and automatic memory are not imported",
    "output-styles": "Wirecode has no output styles; a profile can replace the prompt",
    "keybindings.json": "key bindings are not imported",
}
MODES: dict[str, Table] = {
    "default": {"default_permission_mode": "manual"},
    "acceptEdits": {"default_permission_mode": "edits"},
    "plan": {"default_plan_mode": True},
    "bypassPermissions": {"default_permission_mode": "yolo"},
}


def import_claude(
    source: Path, home: Path, report: ImportReport, *, is_read_in_place: bool
) -> None:
    for path in filter(Path.is_file, (source / name for name in SETTINGS)):
        with report.attempt(str(path)):
            anchor = "~/.claude" if is_read_in_place else str(source)
            settings.add_config(_config(path, anchor, report), home, report, str(path))
    for path in filter(Path.is_file, (source / ".claude.json", source.parent / ".claude.json")):
        with report.attempt(str(path)):
            _servers(path, home, report)
    claude_plugins.import_plugins(source, home, report, settings_files=SETTINGS)
    left_behind = dict(LEFT_BEHIND)
    if not is_read_in_place:
        left_behind["rules"] = "these instructions are not imported; add them to AGENTS.md"
        for name, (ours, kind) in COPIED.items():
            settings.copy_all(source / name, home / ours, home, kind, report)
    elif names := [name for name in (*COPIED, "rules") if (source / name).exists()]:
        report.notes.append(f"Read from {source} at each start, so not copied: {', '.join(names)}.")
    settings.note_left_behind(source, left_behind, report)


def hook_tables(hooks: list[Hook]) -> list[Table]:
    return [{k: value for k, value in msgspec.to_builtins(h).items() if value} for h in hooks]


def _config(path: Path, anchor: str, report: ImportReport) -> Table:
    data = read_whole(path)
    found = claude_settings.parse(data, str(path), anchor)
    document = claude_settings.read_json(data, str(path))
    report.notes += found.warnings
    rules = [{"decision": rule.decision, "pattern": rule.pattern} for rule in found.rules]
    config: Table = {"permission": {"rules": rules}, "hooks": hook_tables(found.hooks)}
    env = msgspec.convert(document.get("env") or {}, dict[str, Any])
    taken = {"env", "apiKeyHelper", "enabledPlugins", "extraKnownMarketplaces"}
    name, provider = _provider(env, document.get("apiKeyHelper"))
    if provider:
        config["providers"] = {name: provider}
    # A name such as "opus" says nothing of the version.
    model = str(env.pop("ANTHROPIC_MODEL", None) or document.get("model", "")).removesuffix("[1m]")
    if "-" in model:
        alias = config["default_model"] = f"{name}/{model}"
        config["models"] = {alias: {"provider": name, "model": model}}
        taken.add("model")
    elif "base_url" in provider:
        report.notes.append(f"Choose a model of {name} with --model {name}/MODEL.")
    if mode := MODES.get(str((document.get("permissions") or {}).get("defaultMode"))):
        config |= mode
        taken.add("permissions.defaultMode")
    unused = [key for key in found.unused if key not in taken] + [f"env.{key}" for key in env]
    if found.hooks_off:
        report.notes.append(f"{path} sets disableAllHooks, so its hooks are not imported.")
    if found.servers_off:
        unused.append("disabledMcpjsonServers")
    settings.note_unequalled(path, unused, report)
    return config


def _provider(env: dict[str, Any], key_command: object) -> tuple[str, Table]:
    """Its name and its table. The variables that it uses are taken out of `env`."""
    token = env.pop("ANTHROPIC_AUTH_TOKEN", None)
    fields = {
        "base_url": env.pop("ANTHROPIC_BASE_URL", None),
        "api_key": env.pop("ANTHROPIC_API_KEY", None) or token,
        "api_key_command": key_command,
        "custom_headers": token and {"Authorization": f"Bearer {token}"},
    }
    provider = {key: value for key, value in fields.items() if value}
    if "base_url" in provider:  # under Anthropic's name, it would be sent the key for Anthropic
        return "claude-gateway", {"type": "anthropic", **provider}
    return "anthropic", provider


def _servers(path: Path, home: Path, report: ImportReport) -> None:
    # The file also holds caches and history, so it is often past our limit for settings.
    text = read_whole(path, MAX_STATE_BYTES).decode("utf-8-sig")
    state = msgspec.json.decode(text.strip() or "{}", type=_State)
    settings.add_servers(state.servers, home, report)
    for folder, project in state.projects.items():
        if project.allowed:
            report.notes.append(f"{path}: the allowedTools of {folder} are not imported.")
        servers = dict(project.servers)
        for name in project.disabled:
            if isinstance(entry := (state.servers | servers).get(name), dict):
                servers[name] = entry | {"enabled": False}
        if servers and os.path.isdir(folder):
            settings.add_servers(servers, home, report, os.path.realpath(folder))
        elif names := ", ".join(project.servers):
            report.notes.append(f"{folder} is gone, so its MCP servers are not imported: {names}.")


class _Project(msgspec.Struct):
    servers: dict[str, Any] = msgspec.field(name="mcpServers", default_factory=dict)
    disabled: list[str] = msgspec.field(name="disabledMcpServers", default_factory=list)
    allowed: list[Any] = msgspec.field(name="allowedTools", default_factory=list)


class _State(_Project):
    projects: dict[str, _Project] = {}
