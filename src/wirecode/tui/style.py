"""Rows of styled text, measured in terminal cells.

Only the terminal's own palette is used, and no background, so light and dark themes both work.
Text from outside passes `lines` or `label` before it is styled.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from wirecode.core.text import one_line, printable

Block = Callable[[int], list[str]]  # its rows, at a width
Paint = Callable[[str], str]

RESET = "\x1b[0m"
STYLE = re.compile(r"\x1b\[([\d;]*)m")
# What a reader sees as one character: a flag, or a base with its accents and joined emoji.
GLYPH = "[\U0001f1e6-\U0001f1ff]{2}|.(?:[\u0300-\u036f\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d.)*"
_NARROW = re.compile("[ -\u02ff…↑↓→↳─│●○◐✓✗❯∴━•\u2800-\u28ff]*")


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


def colourless(text: str) -> str:
    def kept(match: re.Match[str]) -> str:
        codes = ";".join(code for code in match[1].split(";") if len(code) < 2)
        return f"\x1b[{codes}m" if codes else ""

    return STYLE.sub(kept, text)


def lines(text: str) -> list[str]:
    return printable(text).expandtabs(4).split("\n")


def label(text: str, limit: int = 300) -> str:
    return printable(one_line(text, limit))


def cells(row: str) -> int:
    text = STYLE.sub("", row)
    if _NARROW.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


@lru_cache(512)
def wrap(line: str, width: int, words: bool = True) -> list[str]:
    """Rows of at most `width` cells that hold every character of `line`."""
    if cells(line) <= width:
        return [line]
    rows = [""]
    used = 0
    for word in re.findall(r"[^ ]* |[^ ]+", line) if words else [line]:
        fits = cells(word) <= width
        for piece in [word] if fits else re.findall(rf"\x1b\[[\d;]*m|{GLYPH}", word):
            size = cells(piece)
            if used and used + size > width:
                open_styles = STYLE.finditer(rows[-1].rpartition(RESET)[2])
                rows.append("".join(match[0] for match in open_styles))
                used = 0
            rows[-1] += piece
            used += size
    return rows


def fit(row: str, width: int) -> str:
    return row if cells(row) <= width else wrap(row, width - 1, False)[0] + "…" + RESET


def hang(mark: str, rows: list[str], width: int) -> list[str]:
    """`rows`, wrapped and indented to stand beside `mark`."""
    indent = cells(mark)
    wrapped = [part for row in rows for part in wrap(row, width - indent)]
    return [(" " * indent if n else mark) + row + RESET for n, row in enumerate(wrapped)]
