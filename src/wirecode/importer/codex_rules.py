"""codex's `.rules` files. They are programs, of which only literal `prefix_rule` calls are read."""

import ast
import shlex
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from wirecode.config.files import decode, mistake, read_whole
from wirecode.config.load import Table
from wirecode.importer.report import ImportReport
from wirecode.permissions.patterns import escape

_DECISIONS = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}
MOST_PREFIXES = 256


class _PrefixRule(Struct):
    pattern: Annotated[list[str | list[str]], Meta(min_length=1)]
    decision: Literal["allow", "prompt", "forbidden"] = "allow"
    justification: str = ""


def read_rules(path: Path, report: ImportReport) -> list[Table]:
    try:
        statements = ast.parse(decode(read_whole(path), str(path)).lstrip(" ")).body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise mistake(str(path), f"cannot be read: {error}") from None
    rules = []
    for statement in statements:
        try:
            rules += _rules(statement)
        except (ValueError, TypeError) as error:
            report.failures.append(f"{path}: line {statement.lineno} is left out: {error}")
    return rules


def _rules(statement: ast.stmt) -> list[Table]:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
            fields = {each.arg: ast.literal_eval(each.value) for each in keywords}
        case _:
            raise ValueError("it is not a plain prefix_rule(pattern=...)")
    rule = msgspec.convert(fields, _PrefixRule)
    prefixes: list[list[str]] = [[]]
    for word in rule.pattern:
        choices = [word] if isinstance(word, str) else word
        prefixes = [[*prefix, choice] for prefix in prefixes for choice in choices]
        if len(prefixes) > MOST_PREFIXES:
            raise ValueError(f"it stands for more than {MOST_PREFIXES} commands")
    reason = {"reason": rule.justification} if rule.justification else {}
    decision = _DECISIONS[rule.decision]
    return [
        {"decision": decision, "pattern": f"Bash({escape(shlex.join(prefix))} *)", **reason}
        for prefix in prefixes
    ]
