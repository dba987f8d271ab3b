"""Deny and ask rules under a name that nothing reads. To ignore them would void a guard."""

import re
from typing import Any

from wirecode.config.files import mistake
from wirecode.config.load import Table

_ANYWHERE = {"deny": r"deny|denied|denies|deny_?list", "ask": r"asks?"}
# In a table that is meant to hold rules, a looser likeness is enough.
_AMONG_RULES = {
    "deny": r".*(den[yi]|block|forbid|disallow|reject).*|d[eny]{2,4}",
    "ask": r"(.*[_-]|always)?(ask|confirm|prompt).*|aks",
}


def refuse_misspelt(tables: Table, path: str) -> None:
    """`tables` come from `parse_toml`, which has moved each sound rule to `permission.rules`."""
    waiting = list(tables.items())
    for key, value in waiting:
        if key != "permission.rules" and (spelling := _right_spelling(key, value)):
            raise mistake(path, f"{key} is not a setting; write {spelling}")
        if isinstance(value, dict):
            waiting += [(f"{key}.{name}", inner) for name, inner in value.items()]


def _right_spelling(key: str, value: Any) -> str | None:
    """None unless `value` holds deny or ask rules."""
    entries = value if isinstance(value, list) else [value]
    if any(map(_is_tightening_rule, entries)):
        return "each rule under [[permission.rules]]"
    table, _, name = key.lower().rpartition(".")
    among_rules = table.startswith("permis")
    if value and isinstance(value, list | str if among_rules else list):
        for decision, names in (_AMONG_RULES if among_rules else _ANYWHERE).items():
            if re.fullmatch(names, name):
                return f"{decision} = [...] under [permission]"
    return None


def _is_tightening_rule(entry: Any) -> bool:
    if not isinstance(entry, dict) or entry.keys().isdisjoint(("pattern", "tool")):
        return False
    return str(entry.get("decision")).strip().lower() in ("deny", "ask")
