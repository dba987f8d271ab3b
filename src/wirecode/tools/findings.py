"""Which lines of a linter's output are new, although a change has moved the old ones."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence

from wirecode.tools.diff import shared_ends
from wirecode.tools.textfile import Change

Key = tuple[str, int | None]  # what a line says, and the line number that it names

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Quoted source and its underlining, which differ whenever a neighbouring line does.
_EXCERPT = re.compile(r"[\s>]*+(\d*+\s*+[|│]|\d++ [+-]( |$)|[\s^~]*+$)|\s++- ")
_PLACE = re.compile(r"(?:[^\s\d][:(]|\.\w{1,9}:|\b[Ll]ine |^\s*+(?=\d+:))(\d{1,9})\b")


def parse(output: str) -> list[str]:
    """One line for each thing that a linter says."""
    lines: list[str] = []
    for line in _COLOUR.sub("", output).splitlines():
        if lines and line.lstrip().startswith("--> "):  # the place of the line above
            lines[-1] = f"{line.strip().removeprefix('--> ')}: {lines[-1]}"
        elif not _EXCERPT.match(line):
            lines.append(line)
    return lines


def has_place(line: str) -> bool:
    return _line_number(line) is not None


def new(before: list[str], after: list[str], changes: Sequence[Change]) -> list[str]:
    """The lines of `after` that no line of `before` accounts for."""
    moves = {posixpath.basename(change.path): _mover(change) for change in changes}

    def expected(line: str) -> int | None:
        number = _line_number(line)
        move = next((move for name, move in moves.items() if name in line), None)
        return move(number) if move and number else number

    # Pair by place first, so that of two equal complaints the right one is called new.
    placed = Counter((_wording(line), expected(line)) for line in before)
    unplaced = [line for line in after if not _take(placed, (_wording(line), _line_number(line)))]
    worded = Counter[Key]((wording, None) for wording, _ in placed.elements())
    return [line for line in unplaced if not _take(worded, (_wording(line), None))]


def _take(counts: Counter[Key], key: Key) -> bool:
    if counts[key] == 0:
        return False
    counts[key] -= 1
    return True


def _wording(line: str) -> str:
    """`line` without what changes by itself: places, counts, timings and plurals."""
    singular = re.sub(r"\b(error|warning|problem|issue|file)s\b", r"\1", line)
    return " ".join(re.sub(r"(?<!\w)\d+", "", singular).split())


def _line_number(line: str) -> int | None:
    found = _PLACE.search(line)
    return int(found[1]) if found else None


def _mover(change: Change) -> Callable[[int], int]:
    """Where a line of the old file is in the new one."""
    old = (change.old or b"").split(b"\n")
    new = change.new.split(b"\n")
    _, tail = shared_ends(old, new)
    return lambda number: number + len(new) - len(old) if number > len(old) - tail else number
