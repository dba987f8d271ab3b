"""Markdown as rows. This module is slow to import, so it is first used in a thread."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from wirecode.tui import inline, style, tables
from wirecode.tui.style import RESET, cells, cyan, dim
from wirecode.tui.theme import Role

MARGIN = "  "
LEAST_WIDTH = 6  # for text, however deep it is nested
# Blocks only, and without references: `[1]: URL` would vanish.
_PARSER = MarkdownIt("js-default").disable(["inline", "text_join", "reference"])
_HEADINGS = {"h1": f"\x1b[1;4m{Role.FUNCTION}", "h2": f"\x1b[1m{Role.FUNCTION}", "h3": "\x1b[1m"}
_MINOR_HEADING = "\x1b[1;3m"
_BULLETS = "•◦"

Numbers = dict[tuple[int, int], int]  # of list items, by their line and depth


class Row(NamedTuple):
    text: str
    line: int  # of the source, where its paragraph, table or line of code begins
    # If the source may be cut above this row: the lines that open what the row is inside.
    inside: tuple[int, ...] | None = None


class _Container(Struct):
    """A list, an item or a quotation that is open."""

    line: int
    first: str = ""  # what stands before its first row
    rest: str = ""
    begun: bool = False
    number: int = -1  # of a list's latest item


class Document:
    """The rows of some lines of Markdown. More lines change only the rows of the last block.

    `mark` stands before the first row. `numbers` are those that items had in a longer source.
    """

    def __init__(
        self,
        lines: Sequence[str],
        width: int,
        mark: str = MARGIN,
        numbers: Numbers | None = None,
        highlights: bool = True,
    ) -> None:
        self.rows: list[Row] = []
        self.numbers = dict(numbers or {})
        self._lines = lines
        self._width = width
        self._highlights = highlights
        self._open = [_Container(0, mark, MARGIN)]
        self._start: Token | None = None  # the outermost block that has no row yet
        tokens = iter(_PARSER.parse("".join(f"{line}\n" for line in lines)))
        for token in tokens:
            self._read(token, tokens)

    def _read(self, token: Token, following: Iterator[Token]) -> None:
        line = token.map[0] if token.map else 0
        if token.map and self._start is None:
            self._start = token
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                self._open.append(_Container(line))
            case "list_item_open":
                mark = f"{self._item_mark(token, line)} "
                self._open.append(_Container(line, cyan(mark), " " * len(mark)))
            case "blockquote_open":
                self._open.append(_Container(line, dim("▎ "), dim("▎ ")))
            case (
                "bullet_list_close" | "ordered_list_close" | "list_item_close" | "blockquote_close"
            ):
                if not self._open[-1].begun:
                    self._add([""], self._open[-1].line)
                self._open.pop()
            case "paragraph_open":
                self._add_prose(inline.styled(next(following).content), line)
            case "heading_open":
                codes = _HEADINGS.get(token.tag, _MINOR_HEADING)
                rows = inline.styled(next(following).content)
                self._add_prose([style.under(codes, row) for row in rows], line)
            case "hr":
                self._add([dim("─" * min(self._room, style.NARROW))], line)
            case "table_open":
                self._add(tables.render(_table(following), self._room), line)
            case "code_block":
                self._add([MARGIN + row for row in token.content.split("\n")[:-1]], line)
            case "fence":
                self._add_code(token, line)

    def _item_mark(self, token: Token, line: int) -> str:
        if not token.info:
            return _BULLETS[token.level // 2 % len(_BULLETS)]
        parent = self._open[-1]
        counted = max(int(token.info), parent.number + 1)
        parent.number = self.numbers.setdefault((line, token.level), counted)
        return f"{parent.number}."

    @property
    def _room(self) -> int:
        return max(LEAST_WIDTH, self._width - sum(cells(each.rest) for each in self._open))

    def _inside(self) -> tuple[int, ...]:
        return tuple(each.line for each in self._open[1:])

    def _add_prose(self, rows: list[str], line: int) -> None:
        room = self._room
        self._add([part + RESET for row in rows for part in style.flow(row, room)], line)

    def _add(self, rows: list[str], line: int) -> None:
        """Add a block's rows, after a gap if it is outermost or has one in the source."""
        inside: tuple[int, ...] | None = self._inside()
        if start := self._start:
            line = start.map[0] if start.map else line
            if start.level == 0 or (line and is_blank(self._lines[line - 1])):
                margin = "".join(each.rest for each in self._open if each.begun)
                self.rows.append(Row(margin.rstrip(), line, inside))
                inside = None
            self._start = None
        for row in rows:
            margin = "".join(each.rest if each.begun else each.first for each in self._open)
            self.rows.append(Row(margin + row, line, inside))
            inside = None
            for each in self._open:
                each.begun = True

    def _add_code(self, token: Token, line: int) -> None:
        """With no margin and no wrapping, so that what is copied from the screen runs."""
        from wirecode.tui import highlight

        language = token.info.strip().partition(" ")[0]
        lexer = highlight.for_language(language.lower()) if self._highlights else None
        code = highlight.coloured(token.content.split("\n")[:-1], lexer)
        self._add([dim(language or "code")], line)
        title = self.rows[-1]
        self.rows[-1] = title._replace(text=style.banded(Role.SLAB, title.text.lstrip()))
        opening = (*self._inside(), line)
        outside = line  # the latest line that began outside any string or comment
        for number, (spans, continues) in enumerate(code, line + 1):
            outside = outside if continues else number
            row = style.banded(Role.SLAB, style.joined(spans))
            if (size := cells(row)) > self._width and size % self._width:  # the terminal wraps it
                row += style.banded(Role.SLAB, "")
            self.rows.append(Row(row, number, (*opening, outside)))


def is_blank(line: str) -> bool:
    return not line.strip("> ")


def _table(tokens: Iterator[Token]) -> list[list[tables.Cell]]:
    table: list[list[tables.Cell]] = []
    align = "left"
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            table.append([])
        elif token.type in ("th_open", "td_open"):
            align = str(token.attrs.get("style", "left")).rpartition(":")[2]
        elif token.type == "inline":
            table[-1].append(tables.Cell(token.content, align))
    return table
