"""The manifests of Kimi Code, Claude Code, codex and Agent Plugins, read into a `Plugin`."""

import os
from collections.abc import Mapping
from typing import Any

from wirecode.config import claude_hooks
from wirecode.config.files import mistake
from wirecode.config.load import check
from wirecode.config.schema import Hook
from wirecode.plugins.files import checked_name, inside, read_object, read_text
from wirecode.plugins.plugin import ROOT_NAMES, Format, Plugin

# Of several, the first counts.
MANIFESTS: dict[str, Format] = {
    "kimi.plugin.json": "Kimi Code",
    ".kimi-plugin/plugin.json": "Kimi Code",
    ".claude-plugin/plugin.json": "Claude Code",
    ".codex-plugin/plugin.json": "codex",
    "plugin.json": "Claude Code",  # unless it names the schema of Agent Plugins
}
MAX_PROMPT = 32_768

_SCHEMAS = "https://agent-plugins.org/schemas/"
_USED = frozenset({
    "name", "version", "description", "skills", "commands", "agents", "hooks", "mcpServers",
    "sessionStart", "skillInstructions", "systemPrompt", "systemPromptPath",
})  # fmt: skip
_FOR_DISPLAY = frozenset({
    "$schema", "author", "category", "displayName", "homepage", "id", "interface", "keywords",
    "license", "logo", "policy", "repository", "source", "strict", "tags", "tier",
})  # fmt: skip
_UNUSED_FILES = (".lsp.json", "bin", "monitors", "output-styles", "settings.json", "themes")


def find_manifest(root: str) -> str | None:
    return next((name for name in MANIFESTS if os.path.lexists(f"{root}/{name}")), None)


def read_plugin(root: str, entry: Mapping[str, Any] = {}, default_name: str = "") -> Plugin:
    """`entry` is what a marketplace says of the plugin. It fills in what the manifest lacks."""
    file = find_manifest(root)
    own = read_object(inside(root, file)) if file else {}
    path = f"{root}/{file}" if file else root
    format = MANIFESTS[file] if file else "Claude Code"
    if file == "plugin.json" and str(own.get("$schema")).startswith(_SCHEMAS):
        format = "Agent Plugins"
    fields = {**own, **entry} if entry.get("strict") is False else {**entry, **own}
    manifest = _Manifest(root, path, format, fields=fields)
    name = entry.get("name") or manifest.text("name")
    if file and not name:
        raise mistake(path, 'needs a "name"')
    plugin = manifest.read(checked_name(name or default_name or os.path.basename(root), path))
    parts = (plugin.skills, plugin.commands, plugin.agents, plugin.hooks, plugin.servers)
    if not (file or entry or any(parts)):
        raise mistake(root, "is not a plugin: it has no manifest, skills, commands or agents")
    return plugin


class _Manifest:
    """One reading of one manifest. Each part that cannot be used adds a line to `_notes`."""

    def __init__(self, root: str, path: str, format: Format, fields: dict[str, Any]) -> None:
        self._root = root
        self._path = path
        self._format = format
        self._fields = fields
        self._notes: list[str] = []

    def read(self, name: str) -> Plugin:
        self._note_unused()
        return Plugin(
            name=name,
            root=self._root,
            format=self._format,
            version=self.text("version"),
            description=self.text("description"),
            skills=self._places("skills") or self._existing("SKILL.md"),
            commands=self._places("commands"),
            agents=self._places("agents"),
            hooks=self._hooks(),
            servers=self._servers(),
            prompt=self._prompt(),
            opening_skill=self._opening_skill(),
            skill_note=self.text("skillInstructions"),
            passed_over=self._notes,
        )

    def text(self, key: str) -> str:
        value = self._fields.get(key, "")
        if isinstance(value, dict | list):
            raise mistake(self._path, f'"{key}" must be text')
        return str(value).strip()

    def _note_unused(self) -> None:
        keys = [f'"{key}"' for key in self._fields if key not in _USED | _FOR_DISPLAY]
        files = [name for name in _UNUSED_FILES if os.path.exists(f"{self._root}/{name}")]
        if unused := keys + (files if self._format == "Claude Code" else []):
            self._notes.append(f"Wirecode has no use for {', '.join(unused)}")

    def _existing(self, relative: str) -> list[str]:
        found = os.path.exists(f"{self._root}/{relative}")
        return [inside(self._root, relative)] if found else []

    def _named(self, key: str, relative: object) -> list[str]:
        if not isinstance(relative, str):
            raise mistake(self._path, f'"{key}" must be a path or a list of paths')
        if os.path.exists(path := inside(self._root, relative)):
            return [path]
        self._notes.append(f'"{key}" names {relative}, which does not exist')
        return []

    def _values(self, key: str) -> list[Any]:
        value = self._fields.get(key, [])
        return value if isinstance(value, list) else [value]

    def _uses_default(self, key: str) -> bool:
        """In Claude Code, some keys add to their usual place. All others replace it."""
        adds = self._format == "Claude Code" and key in ("skills", "hooks", "mcpServers")
        if self._fields.get("strict") is False and key in self._fields:
            return False  # several entries of a marketplace may pick from one folder
        return adds or key not in self._fields

    def _places(self, key: str) -> list[str]:
        paths = [path for value in self._values(key) for path in self._named(key, value)]
        return paths + (self._existing(key) if self._uses_default(key) else [])

    def _documents(self, key: str, default: str | None) -> dict[str, dict[str, Any]]:
        """The objects that a key gives inline or by path, under the name of where they are."""
        documents = {}
        paths = self._existing(default) if default and self._uses_default(key) else []
        for number, value in enumerate(self._values(key), 1):
            if isinstance(value, dict):
                documents[f'"{key}" {number}'] = value
            else:
                paths += self._named(key, value)
        return documents | {os.path.relpath(path, self._root): read_object(path) for path in paths}

    def _hooks(self) -> list[Hook]:
        if self._format == "Kimi Code":
            return check({"hooks": self._values("hooks")}, self._path)[0].hooks
        hooks: list[Hook] = []
        usual = "hooks/hooks.json"
        if self._format == "codex" and not self._existing(usual):
            usual = "hooks.json"
        for source, document in self._documents("hooks", usual).items():
            found, warnings = claude_hooks.parse(document.get("hooks", document), source)
            hooks += found
            self._notes += warnings
        return hooks

    def _servers(self) -> dict[str, dict[str, Any]]:
        usual = {"Kimi Code": None, "Agent Plugins": "mcp.json"}.get(self._format, ".mcp.json")
        servers = {}
        for source, document in self._documents("mcpServers", usual).items():
            entries = document.get("mcpServers", document)
            if not isinstance(entries, dict):
                raise mistake(self._root, f'{source}: "mcpServers" must be an object')
            for name, entry in entries.items():
                if isinstance(entry, dict) and (entry.get("command") or entry.get("url")):
                    self._check_paths(entry)
                    servers[name] = entry
                elif name != "$schema":
                    self._notes.append(f'{source}: server "{name}" has no "command" or "url"')
        return servers

    def _check_paths(self, server: dict[str, Any]) -> None:
        for key in ("command", "cwd"):
            path = str(server.get(key) or "")
            for name in ROOT_NAMES:
                path = path.replace(f"${{{name}}}", ".")
            if not (key == "command" and path.startswith("/")):  # a program of the system's
                inside(self._root, path)

    def _prompt(self) -> str:
        file = self.text("systemPromptPath")
        paths = self._named("systemPromptPath", file) if file else []
        parts = [self.text("systemPrompt"), *(read_text(path).strip() for path in paths)]
        if any(len(part) > MAX_PROMPT for part in parts):
            raise mistake(self._path, f"its system prompt is over {MAX_PROMPT:,} characters")
        return "\n\n".join(filter(None, parts))

    def _opening_skill(self) -> str:
        match self._fields.get("sessionStart"):
            case None:
                return ""
            case {"skill": str(name)}:
                return name.strip().lower()
        raise mistake(self._path, '"sessionStart" must look like {"skill": "NAME"}')
