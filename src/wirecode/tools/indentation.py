"""Indentation that the model got wrong: put right where that has one meaning, else refused."""

import re
from itertools import pairwise
from math import gcd

from wirecode.tools.base import ToolError

_OPENS_BLOCK = re.compile(
    r"\s*+(async|if|elif|else|for|while|try|except|finally|with|def|class|match)\b.*:$|.*[{(\[]$"
)
_CLOSES_BLOCK = re.compile(r"\s*+([})\]]|</|(end|fi|done|esac|else|elif|except|finally)\b)")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def describe(indent: str) -> str:
    counts = {"tab": indent.count("\t"), "space": indent.count(" ")}
    parts = [f"{n} {noun if n == 1 else noun + 's'}" for noun, n in counts.items() if n]
    return " and ".join(parts) or "nothing"


def _width(line: str) -> int:
    return len(indent_of(line).expandtabs(4))


def is_relative(old: str, new: str, skipped: str, following: str) -> bool:
    """Whether the later lines of `new` lack the indentation that the match of `old` `skipped`.

    Models write them either as they are to stand in the file, or as if the line had only the
    indentation of `old`. `following` is the file's next line that is not blank.
    """
    first, *rest = new.split("\n")
    later = [line for line in rest if line.strip()]
    if not later or not old.strip() or not first.strip() or old.partition("\n")[2].strip():
        return False
    actual = _width(skipped + old)
    second = _width(later[0])
    block_ends = _width(following) < actual
    if _OPENS_BLOCK.match(first.rstrip()) and not _CLOSES_BLOCK.match(later[0]):
        if second > _width(skipped + first) and not indent_of(old):
            return False
    elif second != _width(first):
        return False
    elif not indent_of(old):
        if _CLOSES_BLOCK.match(later[0]) or (block_ends and not rest[0].strip()):
            return False
        if block_ends and first.strip() == old.strip():  # the added line may be meant to leave it
            raise _unclear(skipped + indent_of(old))
    indents = "".join(map(indent_of, later))
    if min(map(_width, later)) < _width(old) or len(set(skipped + indents)) > 1:
        raise _unclear(skipped + indent_of(old))
    return True


def looks_wrong(old: str, new: str, skipped: str) -> bool:
    """Whether `new`, written as it is after `skipped`, may not sit where the model thinks."""
    first, *rest = new.split("\n")
    later = [line for line in rest if line.strip()]
    if first.strip() and indent_of(first) != indent_of(old):
        return True
    if not later or old.partition("\n")[2].strip():
        return False
    return bool(indent_of(old)) or min(map(_width, later)) < _width(skipped + old)


def shift(new: str, skipped: str) -> str:
    return re.sub(r"\n(?=[ \t]*+\S)", f"\n{skipped}", new)


def _unclear(indent: str) -> ToolError:
    return ToolError(
        f"That line is indented by {describe(indent)}, and old_string starts inside or after its "
        "indentation, so it is unclear where the new lines belong. Give every line of old_string "
        "and new_string its full indentation."
    )


def with_tabs(text: str, width: int) -> str:
    return re.sub(rf"(?m)^(?: {{{width}}})+", lambda match: "\t" * (len(match[0]) // width), text)


def tab_widths(text: str) -> tuple[int, ...]:
    """How many of the spaces that indent `text` may stand for a tab."""
    step = gcd(*(_width(line) for line in text.split("\n") if line.strip()))
    return (4, 8) if step % 4 == 0 else (4, 8, 2)


def reindent(old: str, new: str, actual: list[str]) -> tuple[str, str] | None:
    """Both texts as the file indents them, given the `actual` indent of each full line of `old`.

    None unless `old` nests as the file does and each line of `new` has one place in that.
    """
    given = [_width(line) for line in old.split("\n") if line.strip()]
    pairs = sorted(set(zip(given, actual, strict=True)))
    if any(a == b or len(x) >= len(y) for (a, x), (b, y) in pairwise(pairs)):
        return None
    known = dict(pairs)
    widths = sorted({*given, *(_width(line) for line in new.split("\n") if line.strip())})
    if len(pairs) > 1:
        step = pairs[1][0] - pairs[0][0]
        unit = pairs[1][1].removeprefix(pairs[0][1])
    else:
        step = min((b - a for a, b in pairwise(widths)), default=1)
        unit = (
            "\t" if "\t" in (actual[0] or "".join(map(indent_of, new.split("\n")))) else " " * step
        )
    for width in sorted(set(widths) - set(known)):
        if width < pairs[0][0]:  # it leaves the block, by a distance that `old` does not show
            return None
        below, indent = max(pair for pair in pairs if pair[0] < width)
        levels, rest = divmod(width - below, step)
        if rest and unit != " " * step:
            return None
        known[width] = indent + unit * levels + " " * rest
    if any(len(known[a]) >= len(known[b]) for a, b in pairwise(widths)):
        return None

    def convert(text: str) -> str:
        return re.sub(r"(?m)^[ \t]*+(?=.*\S)", lambda match: known[_width(match[0])], text)

    return convert(old), convert(new)
