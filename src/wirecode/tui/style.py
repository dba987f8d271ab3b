"""Rows of styled text, measured in terminal cells.

Marks and messages use the terminal's own palette. Tints and syntax colours are roles; see `theme`.
Text from outside passes `lines` or `label` before it is styled.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from wirecode.core.text import one_line, printable
from wirecode.tui import graphemes
from wirecode.tui.theme import Role

Block = Callable[[int], list[str]]  # its rows, at a width
Paint = Callable[[str], str]

NARROW = 60  # columns, below which margins give way
RESET = "\x1b[0m"
STYLE = re.compile(r"\x1b\[([\d;]*)m")
_ONE_CELL = re.compile("[ -\u02ff–—‘’“”…↑↓→↳●○◆◐◦✓✗❯∴⋮•\u2500-\u259f\u2800-\u28ff]*")
# Chinese and Japanese have no spaces. A row may end at any character, but not begin with a stop.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_STOPS = "、。，．：；！？）」』】》〉ー…,.:;!?)"
_ANY_WORD = f"[（「『【《〈]*(?:[{_UNSPACED}][{_STOPS}]*|[^ {_UNSPACED}]+[{_STOPS}]*) *| +"
_SPACED_WORD = "[^ ]+ *| +"  # the same below those scripts, whose ranges are slow to compile


class Span(NamedTuple):
    codes: str
    text: str


def _style(code: str) -> Paint:
    return lambda text: f"\x1b[{code}m{text}{RESET}" if text else ""


bold = _style("1")
dim = _style("2")
aside = _style("2;3")
accent = _style("1;36")
red = _style("31")
green = _style("32")
yellow = _style("33")
magenta = _style("35")
cyan = _style("36")


def joined(spans: Iterable[Span]) -> str:
    return "".join(f"{codes}{text}{RESET}" if codes else text for codes, text in spans)


def under(codes: str, row: str) -> str:
    """`row` with `codes` in force wherever its own styles end."""
    return codes + row.replace(RESET, RESET + codes) + RESET


def banded(background: str, row: str) -> str:
    """`row` on a background that reaches the right edge, with no spaces to copy or to rewrap."""
    return background + Role.FILL + under(background, row)


def tally(summary: str) -> str:
    """A remark such as "+3 -1 in 2 files", with its counts in colour."""
    if counts := re.fullmatch(r"(.*?)(\+\d+) (-\d+)(.*)", summary):
        return f"{dim(counts[1])}{green(counts[2])} {red(counts[3])}{dim(counts[4])}"
    return dim(summary)


def lines(text: str) -> list[str]:
    return printable(text).expandtabs(4).split("\n")


def label(text: str, limit: int = 300) -> str:
    return printable(one_line(text, limit))


def cells(row: str) -> int:
    text = STYLE.sub("", row)
    if _ONE_CELL.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


@lru_cache(512)
def wrap(line: str, width: int, at_spaces: bool = True) -> list[str]:
    """Rows of at most `width` cells that hold every character of `line`."""
    if cells(line) <= width:
        return [line]
    return _pack(re.findall(r"[^ ]* |[^ ]+", line) if at_spaces else [line], width, str)


def _split(line: str) -> list[str]:
    """Each word with the spaces after it."""
    spaced = line.isascii() or max(line) < _UNSPACED[0]
    return re.findall(_SPACED_WORD if spaced else _ANY_WORD, line)


def words(line: str) -> list[str]:
    """The parts of prose between which a row may end."""
    return [word.rstrip(" ") for word in _split(line)]


@lru_cache(512)
def flow(line: str, width: int, indent: int = 0) -> list[str]:
    """Prose in rows of at most `width` cells. The spaces at which it breaks are dropped.

    Each row after the first begins with `indent` spaces.
    """
    if cells(line) <= width:
        return [line]
    return [row.rstrip(" ") for row in _pack(_split(line), width, str.rstrip, indent)]


def fold(line: str, width: int) -> list[str]:
    """A line of code or output in rows of at most `width` cells, which keep its indentation."""
    text = STYLE.sub("", line)
    indent = len(text) - len(text.lstrip(" "))
    if indent > width // 2:
        return wrap(line, width, False)
    return flow(line, width, indent)


def _pack(parts: list[str], width: int, needed: Paint, indent: int = 0) -> list[str]:
    """`needed` gives the part of a word that has to fit in its row."""
    rows = [""]
    used = 0
    for word in parts:
        fits = cells(needed(word)) <= width - indent
        for piece in [word] if fits else _unbreakable(word):
            size = cells(needed(piece))
            if used > indent and size and used + size > width:
                open_styles = STYLE.finditer(rows[-1].rpartition(RESET)[2])
                codes = "".join(dict.fromkeys(match[0] for match in open_styles))
                rows.append(" " * indent + codes)
                used = indent
            rows[-1] += piece
            used += cells(piece)
    return rows


def _unbreakable(word: str) -> list[str]:
    """Its style codes and its graphemes."""
    pieces = []
    for n, part in enumerate(STYLE.split(word)):
        pieces += [f"\x1b[{part}m"] if n % 2 else graphemes.split(part)
    return pieces


def fit(row: str, width: int) -> str:
    return row if cells(row) <= width else wrap(row, width - 1, False)[0] + "…" + RESET


def hang(mark: str, rows: list[str], width: int) -> list[str]:
    """`rows`, wrapped and indented to stand beside `mark`."""
    indent = cells(mark)
    wrapped = [part for row in rows for part in flow(row, width - indent)]
    return [(" " * indent if n else mark) + row + RESET for n, row in enumerate(wrapped)]
