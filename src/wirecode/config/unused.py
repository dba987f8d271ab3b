"""Other agents' files that are there, and that a session does not use as they are."""

import os

from wirecode.config.files import read
from wirecode.config.schema import Config
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.host.base import Host

IN_PROJECT = {
    ".codex/config.toml": "a project's settings go in .wirecode/config.toml",
    ".codex/rules": "a project's rules go in .wirecode/config.toml",
    ".codex/hooks.json": "a project's hooks go in .wirecode/config.toml",
    "AGENTS.override.md": "AGENTS.md is used instead",
    ".claude/output-styles": "Wirecode has no output styles",
}
IN_HOME = {
    "claude": (".claude.json",),
    "codex": (".codex/config.toml", ".codex/AGENTS.md"),
}


def import_mark(home: str, agent: str) -> str:
    """The file that says that the user has been told what this agent's set-up holds."""
    return f"{home}/imported/{agent}"


async def unused_files(local: Host, host: Host, home: str, root: str, config: Config) -> list[str]:
    found = []
    for name, why in IN_PROJECT.items() if root != host.home else ():
        if await _exists(host, f"{root}/{name}"):
            found.append(f"{root}/{name}: {why}")
    for agent, names in IN_HOME.items():
        paths = [f"{local.home}/{name}" for name in names]
        present = [path for path in paths if await _exists(local, path)]
        if present and not os.path.exists(import_mark(home, agent)):
            found.append(f"{present[0]}: run `wirecode import {agent}`")
    return found + await _not_imported(local, config)


async def _not_imported(local: Host, config: Config) -> list[str]:
    """The user's own allow rules and hooks were written for another agent, so they must say so."""
    path = f"{local.home}/.claude/settings.json"
    try:
        if not (data := await read(local, path)):
            return []
        from wirecode.config.claude_settings import parse

        settings = parse(data, path, anchor="~/.claude")
    except WirecodeError:  # which the rule book reports
        return []
    amounts = {
        "allow rule": sum(rule not in config.permission.rules for rule in settings.allowing),
        "hook": sum(hook not in config.hooks for hook in settings.hooks),
    }
    missing = " and ".join(counted(amount, kind) for kind, amount in amounts.items() if amount)
    return [f"{missing} in {path}: run `wirecode import claude`"] if missing else []


async def _exists(host: Host, path: str) -> bool:
    try:
        return await host.stat(path) is not None
    except OSError:
        return False
