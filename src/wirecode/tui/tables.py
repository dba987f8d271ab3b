"""A Markdown table: a grid where its words fit, and otherwise one record for each row."""

import re
from itertools import zip_longest
from typing import NamedTuple

from wirecode.tui import inline, style
from wirecode.tui.style import RESET, cells, dim, flow, hang
from wirecode.tui.theme import Role

READABLE = 14  # cells that a column needs before its text may wrap
LONGEST_WORD = 40  # a longer one, such as an address, may be broken


class Cell(NamedTuple):
    source: str
    align: str  # "left", "right" or "center"


def render(table: list[list[Cell]], width: int) -> list[str]:
    texts = [[_text(cell) for cell in row] for row in table]
    texts[0] = [style.under(f"\x1b[1m{Role.FUNCTION}", name) for name in texts[0]]
    if widths := _widths(texts, width):
        return _grid(texts, widths, [cell.align for cell in table[0]])
    return _records(texts, width)


def _text(cell: Cell) -> str:
    return " ".join(inline.styled(re.sub(r"<br ?/?>", " ", cell.source)))


def _widths(texts: list[list[str]], width: int) -> list[int] | None:
    """The widest columns give way first. None if a word would have to be broken."""
    columns = list(zip(*texts, strict=True))
    room = width - 3 * len(columns) - 1
    wanted = [max(1, *map(cells, column)) for column in columns]
    if sum(wanted) <= room:
        return wanted
    widths = []
    for column, most in zip(columns, wanted, strict=True):
        word = max(cells(word) for text in column for word in style.words(text) or [""])
        widths.append(min(most, max(READABLE, min(word, LONGEST_WORD))))
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):
        short = (n for n, most in enumerate(wanted) if widths[n] < most)
        widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _grid(texts: list[list[str]], widths: list[int], aligns: list[str]) -> list[str]:
    def rule(left: str, middle: str, right: str) -> str:
        return dim(left + middle.join("─" * (width + 2) for width in widths) + right)

    bar = dim("│")
    wrapped = [list(map(flow, row, widths)) for row in texts]
    is_tall = any(len(cell) > 1 for row in wrapped[1:] for cell in row)
    rows = [rule("╭", "┬", "╮")]
    for number, row in enumerate(wrapped):
        if number == 1 or (number and is_tall):
            rows.append(rule("├", "┼", "┤"))
        for parts in zip_longest(*row, fillvalue=""):
            rows.append(bar + bar.join(map(_padded, parts, widths, aligns)) + bar)
    return [*rows, rule("╰", "┴", "╯")]


def _padded(text: str, width: int, align: str) -> str:
    spare = width - cells(text)
    left = {"right": spare, "center": spare // 2}.get(align, 0)
    return f" {' ' * left}{text}{RESET}{' ' * (spare - left)} "


def _records(texts: list[list[str]], width: int) -> list[str]:
    names, *body = texts
    column = max(map(cells, names)) + 2
    rows: list[str] = []
    for record in body or [[""] * len(names)]:
        if rows:
            rows.append(dim("─" * min(width, style.NARROW)))
        for name, text in zip(names, record, strict=True):
            if column <= width // 2:
                rows += hang(name + " " * (column - cells(name)), [text], width)
            else:
                rows += hang("", [name], width) + hang("  ", [text], width)
    return rows
