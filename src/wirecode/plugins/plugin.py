"""A plugin in one form, whichever agent its manifest was written for."""

import re
from typing import Any, Literal

from msgspec import Struct

from wirecode.config.schema import Hook

Format = Literal["Kimi Code", "Claude Code", "codex", "Agent Plugins"]

ROOT_NAMES = ("CLAUDE_PLUGIN_ROOT", "KIMI_PLUGIN_ROOT", "PLUGIN_ROOT")
DATA_NAMES = ("CLAUDE_PLUGIN_DATA", "PLUGIN_DATA")


class Plugin(Struct, frozen=True, kw_only=True):
    """Paths are absolute and inside `root`. Hooks and servers are as their author wrote them."""

    name: str
    root: str
    format: Format
    version: str
    description: str
    skills: list[str]  # folders and files
    commands: list[str]
    agents: list[str]
    hooks: list[Hook]
    servers: dict[str, dict[str, Any]]
    prompt: str  # for the system prompt
    opening_skill: str  # its text goes there too
    skill_note: str  # added to each skill
    passed_over: list[str]


class Active(Struct, frozen=True):
    """A plugin that is in use, with the variables that its texts and commands may name."""

    plugin: Plugin
    variables: dict[str, str]

    def fill(self, text: str) -> str:
        """Any other `${name}` stays, and values are not scanned again."""
        return re.sub(r"\$\{(\w+)\}", lambda match: self.variables.get(match[1], match[0]), text)
