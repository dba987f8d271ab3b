"""Claude Code's `settings.json`: its rules and hooks, and what it holds besides."""

import json
import os
import re
from typing import Any, Literal

from msgspec import Struct

from wirecode.config.files import decode, line, mistake
from wirecode.config.schema import Hook, Rule

DECISIONS: tuple[Literal["deny", "ask", "allow"], ...] = ("deny", "ask", "allow")
_RULE = re.compile(r"([^\s()]+)\s*(?:\((.*)\))?", re.S)
_PATH_TOOLS = ("Read", "Edit", "Write", "MultiEdit", "NotebookEdit")


class Settings(Struct, frozen=True, kw_only=True):
    rules: list[Rule]
    hooks: list[Hook]
    hooks_off: bool  # holds for the files beside it too
    servers_off: list[str]  # of those in `.mcp.json`
    unused: list[str]  # the keys that mean nothing here
    warnings: list[str]

    @property
    def allowing(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.decision == "allow"]


def read_json(data: bytes, path: str) -> dict[str, Any]:
    try:
        document = json.loads(decode(data, path).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise mistake(path, f"is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise mistake(path, "must be a JSON object")
    return document


def parse(data: bytes, path: str, anchor: str = ".") -> Settings:
    """`anchor` is the folder that a rule's `/path` starts at."""
    from wirecode.config import claude_hooks

    document = read_json(data, path)
    permissions = document.pop("permissions", None) or {}
    if not isinstance(permissions, dict):
        raise mistake(path, '"permissions" must be an object')
    rules = []
    warnings = []
    for decision in DECISIONS:
        written = permissions.pop(decision, None) or []
        if not isinstance(written, list) or not all(isinstance(each, str) for each in written):
            raise mistake(path, f'"permissions.{decision}" must be a list of rules')
        for text in written:
            if shape := _RULE.fullmatch(text.strip()):
                rules += [Rule(decision, each) for each in _patterns(shape, decision, anchor)]
            elif decision == "allow":
                warnings.append(line(f"{path}: the allow rule {text} is not Tool(argument)"))
            else:
                raise mistake(path, f"the {decision} rule {text} is not Tool or Tool(argument)")
    events = document.pop("hooks", None)
    hooks_off = bool(document.pop("disableAllHooks", False))
    hooks, about_hooks = claude_hooks.parse(None if hooks_off else events, path)
    servers_off = []
    if isinstance(document.get("disabledMcpjsonServers"), list):
        servers_off = list(map(str, document.pop("disabledMcpjsonServers")))
    document.pop("$schema", None)
    unused = [*document, *(f"permissions.{key}" for key in permissions)]
    return Settings(
        rules=rules,
        hooks=hooks,
        hooks_off=hooks_off,
        servers_off=servers_off,
        unused=unused,
        warnings=warnings + about_hooks,
    )


def _patterns(shape: re.Match[str], decision: str, anchor: str) -> list[str]:
    tool = shape[1]
    argument = (shape[2] or "").strip()
    if not argument:
        return [tool]
    if tool not in _PATH_TOOLS or not re.match("/(?!/)", argument):
        return [f"{tool}({argument})"]
    patterns = [f"{tool}({anchor}{argument})"]
    # There, only `//` starts at the root. Whoever denies /etc/passwd still means that file.
    top = argument.split("/")[1]
    if decision != "allow" and top and os.path.isdir(f"/{top}"):
        patterns.append(f"{tool}({argument})")
    return patterns
