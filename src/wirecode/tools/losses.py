"""What replacing a file's text would drop from it, when that looks like an accident."""

import builtins
import re
import symtable
import warnings

from msgspec import Struct

from wirecode.core.text import counted, one_line
from wirecode.tools.indentation import indent_of

NAMES_SHOWN = 8
MOST_PARSED = 2**20  # characters

_DEFINITION = re.compile(
    r"\s*+(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|static|abstract) )*+"
    r"(?:(?:def|class|function\*?|fn|fun|func(?: \([^()]*\))?|struct|enum|interface|trait) (\w++)"
    r"\s*+(?:[(:{<\[]|extends|implements|$)"
    r"|const (\w++) = (?:async )?(?:function\b|\([^()]*\) =>)"
    r"|(\w++)\(\) \{)"
)
_COMMENT = r"(?:#|//|/\*|\{/\*|<!--|--|;|\[|\()"
_OMISSION = (
    r"\b(rest|remainder) of\b|\b(unchanged|omitted)\b|\bsame as (before|above)\b|\bas before\b"
    r"|\b(existing|remaining|previous|original|other) "
    r"(code|content|lines|functions|methods|tests|imports)\b|\b(remains?|stays?) the same\b"
)
_PLAIN_OMISSION = (
    r"\b(rest|remainder|remaining|existing)\b.*\b(unchanged|omitted|the same|as before)\W*$"
)


class Loss(Struct, frozen=True):
    what: str  # completes "This would ..."
    lines: list[str]  # of the old text, to put back


def loss(before: str, after: str) -> Loss | None:
    old = [line.rstrip() for line in before.splitlines() if line.strip()]
    new = [line.rstrip() for line in after.splitlines() if line.strip()]
    kept = {line.strip() for line in new}
    gone = [line for line in old if line.strip() not in kept]
    if gone and (line := placeholder(before, after)):
        return Loss(f"put `{line}` in the place of {counted(len(gone), 'real line')}", gone)
    old_names = _definitions(old)
    new_names = _definitions(new)
    if len(new_names) < len(old_names):  # renaming loses nothing
        names = [name for name in old_names if name not in new_names]
        lost = {at for name in names[:NAMES_SHOWN] for at in _block(old, old_names[name])}
        return Loss(f"delete {_listed(names)}", [old[at] for at in sorted(lost)])
    if names := _orphaned(before, after):
        lines = [line for line in gone if not set(names).isdisjoint(re.findall(r"\w+", line))]
        return Loss(f"delete {_listed(names)}, which the file still uses", lines)
    fewer = len(old) - len(new)
    if (fewer >= 4 and fewer >= len(old) / 2) or (fewer >= 20 and fewer >= len(old) / 4):
        return Loss(f"shrink it from {len(old):,} to {counted(len(new), 'line')}", gone)
    if len(before) > 1000 and len(after) < len(before) / 2:
        return Loss(f"shrink it from {len(before):,} to {len(after):,} characters", gone)
    return None


def placeholder(before: str, after: str) -> str | None:
    """A new line such as `# ... rest unchanged`, which stands for text instead of being it."""
    known = {line.strip() for line in before.splitlines()}
    shorter = len(after) < len(before)
    for line in map(str.strip, after.splitlines()):
        if line in known or len(line) > 120:
            continue
        dots = re.search(r"^\W*(\.\.\.|…)|(\.\.\.|…)\W*$", line)
        comment = re.match(_COMMENT, line)
        words = re.search(_OMISSION, line, re.IGNORECASE)
        plainly = re.search(_PLAIN_OMISSION, line, re.IGNORECASE)
        if (words and dots) or (comment and (plainly or (shorter and (words or dots)))):
            return one_line(line)
    return None


def placeholder_note(old: str, new: str) -> str | None:
    """A warning for a change to a part of a file."""
    if line := placeholder(old, new):
        return f"`{line}` was written as it is. If it stands for real lines, put them back."
    return None


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(f"`{name}`" for name in names[:NAMES_SHOWN]) + more


def undefined(text: str) -> set[str]:
    """The names that Python text uses, but does not define or import."""
    bound, used = _globals(text)
    return {name for name in used - bound - set(dir(builtins)) if not name.startswith("__")}


def _orphaned(before: str, after: str) -> list[str]:
    """The names that Python text no longer defines or imports, but still uses."""
    return sorted(_globals(before)[0] & undefined(after))


def _globals(text: str) -> tuple[set[str], set[str]]:
    """The module's names that are bound, and those that are used. Empty, if we cannot tell."""
    if len(text) > MOST_PARSED:
        return set(), set()
    warnings.filterwarnings("ignore", module="<changed file>")  # they would reach the terminal
    try:
        scopes = [symtable.symtable(text.removeprefix("\ufeff"), "<changed file>", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set(), set()
    for scope in scopes:
        scopes += scope.get_children()
    names = [each for scope in scopes for each in scope.get_symbols() if each.is_global()]
    bound = {each.get_name() for each in names if each.is_assigned() or each.is_imported()}
    used = {each.get_name() for each in names if each.is_referenced()}
    return bound, set() if re.search(r"\bimport \*", text) else used


def _definitions(lines: list[str]) -> dict[str, int]:
    """The index of the line that defines each function or type."""
    found = ((at, _DEFINITION.match(line)) for at, line in enumerate(lines))
    return {match[match.lastindex or 0]: at for at, match in found if match}


def _block(lines: list[str], start: int) -> range:
    depth = len(indent_of(lines[start]))
    for end in range(start + 1, len(lines)):
        if len(indent_of(lines[end])) <= depth and not re.match(r"\s*([})\]]|end\b)", lines[end]):
            return range(start, end)
    return range(start, len(lines))
