"""The plugins that a session uses, and their hooks and servers in the form that we run."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.files import line
from wirecode.config.schema import Config, Hook
from wirecode.core.errors import WirecodeError
from wirecode.plugins import consent
from wirecode.plugins.install import read_installed
from wirecode.plugins.manifest import read_plugin
from wirecode.plugins.plugin import DATA_NAMES, ROOT_NAMES, Active, Plugin
from wirecode.plugins.store import Index, Store


class Server(Struct, frozen=True, kw_only=True):
    name: str
    entry: dict[str, Any]  # as in `mcp.json`
    expands: bool  # whether it may name variables of the user's environment


def load(home: str, folders: Sequence[str], project: str) -> tuple[list[Active], list[str]]:
    """The enabled plugins and those in `folders`, which win; and warnings."""
    store = Store(home)
    plugins: dict[str, Plugin] = {}
    warnings = []
    for folder in folders:
        if not os.path.isdir(folder):
            raise WirecodeError("INVALID", f"--plugin-dir: {folder} is not a folder.")
        plugin = read_plugin(os.path.realpath(folder))
        plugins[plugin.name] = plugin
        warnings += [f"plugin {plugin.name}: {note}" for note in plugin.passed_over]
    try:
        index = store.read()
    except WirecodeError as error:
        index = Index()
        warnings.append(f"{error}; no installed plugin is loaded")
    for name, record in sorted(index.plugins.items()):
        if name in plugins or not record.enabled:
            continue
        try:
            plugin = read_installed(store, name, record)
        except WirecodeError as error:
            warnings.append(f"plugin {name} is skipped: {error}")
            continue
        if set(consent.commands(plugin)) - set(record.agreed):
            plugin = replace(plugin, hooks=[], servers={})
            warnings.append(
                f"plugin {name} has commands that you have not agreed to, so its hooks and "
                f"servers are off. Run `wirecode plugin update {name}`."
            )
        plugins[name] = plugin
    active = [_activate(store, plugin, project) for plugin in plugins.values()]
    return active, [line(warning) for warning in warnings]


def _activate(store: Store, plugin: Plugin, project: str) -> Active:
    data = store.data(plugin.name)
    if plugin.hooks or plugin.servers:
        store.create_data(plugin.name)
    variables = dict.fromkeys(ROOT_NAMES, plugin.root) | dict.fromkeys(DATA_NAMES, data)
    return Active(plugin, variables | {"CLAUDE_PROJECT_DIR": project})


def add_to(config: Config, plugins: Sequence[Active]) -> None:
    config.hooks = [*config.hooks, *(hook for each in plugins for hook in hooks(each))]


def hooks(active: Active) -> list[Hook]:
    """Those in Kimi Code's format run in the plugin's folder, as they do there."""
    start = 'cd "$KIMI_PLUGIN_ROOT" || exit 1; ' if active.plugin.format == "Kimi Code" else ""
    return [
        replace(hook, command=start + hook.command, env=hook.env | active.variables)
        for hook in active.plugin.hooks
    ]


def servers(active: Active) -> list[Server]:
    """Named as in the agent that the plugin is for, since its skills and rules name their tools."""
    plugin = active.plugin
    prefix = f"plugin-{plugin.name}:" if plugin.format == "Kimi Code" else f"plugin:{plugin.name}:"
    return [
        Server(
            name=prefix + name,
            entry=_located(active, _filled(active, entry)),
            expands=plugin.format != "Agent Plugins",
        )
        for name, entry in plugin.servers.items()
    ]


def _filled(active: Active, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(active, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(active, item) for item in value]
    return active.fill(value) if isinstance(value, str) else value


def _located(active: Active, entry: dict[str, Any]) -> dict[str, Any]:
    """Relative paths start from the plugin, though Claude Code starts a server in the project."""
    root = active.plugin.root
    if not isinstance(command := entry.get("command"), str):
        return entry
    if "/" in command and not command.startswith(("$", "~")):
        entry["command"] = os.path.normpath(os.path.join(root, command))
    if entry.get("cwd") or active.plugin.format != "Claude Code":
        entry["cwd"] = os.path.normpath(os.path.join(root, str(entry.get("cwd") or "")))
    if isinstance(env := entry.get("env") or {}, dict):
        entry["env"] = env | active.variables
    return entry
