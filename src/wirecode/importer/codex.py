"""A user's codex settings, providers, servers, rules, hooks and prompts, as ours."""

from pathlib import Path
from typing import Any

import msgspec

from wirecode.config import claude_hooks
from wirecode.config.claude_settings import read_json
from wirecode.config.files import read_whole
from wirecode.config.load import Table, parse_toml, read_config
from wirecode.importer import settings
from wirecode.importer.claude import hook_tables
from wirecode.importer.codex_rules import read_rules
from wirecode.importer.report import ImportReport

COPIED = {
    "skills": ("skills", "skill"),
    "prompts": ("commands", "command"),
    "AGENTS.md": ("AGENTS.md", "instruction file"),
}
LEFT_BEHIND = {
    "auth.json": "logins and stored keys are not imported; set OPENAI_API_KEY",
    "sessions": "sessions are not imported",
    "plugins": "plugins are not imported; add each with `wirecode plugin install`",
    "agents": "agents in TOML are not imported; write each as a profile",
    "AGENTS.override.md": "it is not imported; add what you need to AGENTS.md",
}
_PROVIDER_KEYS = {
    "base_url": "base_url",
    "env_key": "api_key_env",
    "experimental_bearer_token": "api_key",
    "http_headers": "custom_headers",
}
_SERVER_KEYS = {
    **{key: key for key in ("command", "args", "env", "cwd", "url", "enabled")},
    "http_headers": "headers",
    "bearer_token_env_var": "bearerTokenEnvVar",
    "enabled_tools": "enabledTools",
    "disabled_tools": "disabledTools",
    "startup_timeout_ms": "startupTimeoutMs",
}
_SERVER_SECONDS = {"startup_timeout_sec": "startupTimeoutMs", "tool_timeout_sec": "toolTimeoutMs"}
_MODES = {"untrusted": "manual", "on-request": "manual", "on-failure": "manual", "never": "yolo"}


def import_codex(source: Path, home: Path, report: ImportReport) -> None:
    # Rules go first, so that a failure cannot leave a looser mode here without them.
    for path in sorted(source.glob("rules/*.rules")):
        with report.attempt(str(path)):
            rules = read_rules(path, report)
            settings.add_config({"permission": {"rules": rules}}, home, report, str(path))
    path = source / "config.toml"
    with report.attempt(str(path)):
        theirs = parse_toml(read_config(str(path)), str(path))
        unused: list[str] = []
        config = _config(theirs, unused)
        tables = _tables(theirs, "mcp_servers")
        servers = {name: _server(name, table, unused) for name, table in tables.items()}
        config["hooks"] = _hooks(theirs.pop("hooks", None), path, report)
        settings.add_config(config, home, report, str(path))
        settings.add_servers(servers, home, report)
        settings.note_unequalled(path, [*theirs, *unused], report)
    if (path := source / "hooks.json").is_file():
        with report.attempt(str(path)):
            hooks = _hooks(read_json(read_whole(path), str(path)).get("hooks"), path, report)
            settings.add_config({"hooks": hooks}, home, report, str(path))
    for name, (ours, kind) in COPIED.items():
        settings.copy_all(source / name, home / ours, home, kind, report)
    settings.note_left_behind(source, LEFT_BEHIND, report)


def _tables(theirs: Table, key: str) -> dict[str, Table]:
    return msgspec.convert(theirs.pop(key, {}), dict[str, dict[str, Any]])


def _hooks(events: object, path: Path, report: ImportReport) -> list[Table]:
    """They have the same form as Claude Code's."""
    hooks, warnings = claude_hooks.parse(events, str(path))
    report.notes += warnings
    return hook_tables(hooks)


def _config(theirs: Table, unused: list[str]) -> Table:
    """What is translated is taken out of `theirs`."""
    if "profile" in theirs:
        theirs |= _tables(dict(theirs), "profiles").get(str(theirs.pop("profile")), {})
    tables = _tables(theirs, "model_providers")
    providers = {name: _provider(name, table, unused) for name, table in tables.items()}
    if "openai_base_url" in theirs:
        providers["openai"] = {"base_url": theirs.pop("openai_base_url")}
    config: Table = {"providers": providers}
    if "model" in theirs:
        entry = {"provider": theirs.pop("model_provider", "openai"), "model": theirs.pop("model")}
        if "model_context_window" in theirs:
            entry["max_context_size"] = theirs.pop("model_context_window")
        if "model_reasoning_effort" in theirs:
            entry["default_effort"] = theirs.pop("model_reasoning_effort")
        alias = f"{entry['provider']}/{entry['model']}"
        config |= {"default_model": alias, "models": {alias: entry}}
    sandbox = theirs.get("sandbox_mode")
    if sandbox in ("workspace-write", "danger-full-access"):
        config["sandbox"] = {"enabled": theirs.pop("sandbox_mode") == "workspace-write"}
        options = msgspec.convert(theirs.pop("sandbox_workspace_write", {}), dict[str, Any])
        if options.pop("network_access", False):
            config["sandbox"]["network"] = True
        unused += [f"sandbox_workspace_write.{key}" for key in options]
    # There, "never" is only as free as the sandbox, which is read-only unless it is set.
    mode = _MODES.get(str(theirs.get("approval_policy")))
    if mode == "manual" or (mode and "sandbox" in config):
        config["default_permission_mode"] = mode
        del theirs["approval_policy"]
    return config


def _provider(name: str, table: Table, unused: list[str]) -> Table:
    table.pop("name", None)  # for display
    kind = "openai" if table.pop("wire_api", None) == "chat" else "openai_responses"
    fields = {ours: table.pop(key) for key, ours in _PROVIDER_KEYS.items() if key in table}
    unused += [f"model_providers.{name}.{key}" for key in table]
    return {"type": kind, **fields}


def _server(name: str, table: Table, unused: list[str]) -> Table:
    entry = {ours: table.pop(key) for key, ours in _SERVER_KEYS.items() if key in table}
    for key, ours in _SERVER_SECONDS.items():
        if key in table:
            entry[ours] = round(1000 * msgspec.convert(table.pop(key), float))
    for header, variable in msgspec.convert(table.pop("env_http_headers", {}), dict).items():
        entry["headers"] = {**entry.get("headers", {}), header: f"${{{variable}}}"}
    for variable in msgspec.convert(table.pop("env_vars", []), list[str]):
        entry["env"] = {**entry.get("env", {}), variable: f"${{{variable}:-}}"}
    unused += [f"mcp_servers.{name}.{key}" for key in table]
    return entry
