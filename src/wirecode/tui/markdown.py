"""Markdown as rows. This module is slow to import, so it is first used in a thread."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from pygments.token import Token  # type: ignore[import-untyped]
from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, Markdown, TableElement
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table
from rich.theme import Theme

from wirecode.tui.style import dim, lines

LONGEST_STYLED = 100_000  # characters in one paragraph or code block
# Without HTML, references and entities: `<T>` and `[1]: URL` would vanish, and `&#x202e;` would
# become a control code.
_PARSER = MarkdownIt("js-default").disable(["entity", "reference"])
# Marks that a programmer means literally: `__init__.py`, `2*3*4`, `src/*.py` and `src/**/test`.
_LITERAL = re.compile(r"__+|(?<=[\w)])\*+(?=[\w(])|(?<=/)\*(?!\*)|(?<=/)\*\*(?=/)", re.ASCII)
_STYLES = dict.fromkeys(("h1", "h2", "h3", "h4", "table.header"), "bold")
_STYLES |= dict.fromkeys(("code", "link", "item.bullet", "item.number"), "cyan")
_STYLES |= dict.fromkeys(("link_url", "block_quote", "hr", "table.border"), "dim")
_THEME = Theme({f"markdown.{name}": style for name, style in _STYLES.items()})
_CODE = ANSISyntaxTheme(
    {
        Token.Comment: Style(dim=True, italic=True),
        Token.Keyword: Style(color="magenta"),
        Token.Operator.Word: Style(color="magenta"),
        Token.String: Style(color="green"),
        Token.Number: Style(color="yellow"),
        Token.Name.Builtin: Style(color="cyan"),
        Token.Name.Tag: Style(color="cyan"),
        Token.Name.Function: Style(color="cyan", bold=True),
        Token.Name.Class: Style(color="cyan", bold=True),
        Token.Generic.Inserted: Style(color="green"),
        Token.Generic.Deleted: Style(color="red"),
    }
)


def _keep_literal(state: StateInline, silent: bool) -> bool:
    if match := _LITERAL.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


_PARSER.inline.ruler.before("emphasis", "literal", _keep_literal)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.box = box.ROUNDED
            table.pad_edge = True
            table.collapse_padding = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading, "table_open": _Table}


@lru_cache(64)
def render(text: str, width: int) -> list[str]:
    """One paragraph, list, table or fenced code block."""
    rows = lines(text.strip("\n"))
    if len(text) > LONGEST_STYLED:
        return rows
    console = Console(
        width=width, height=1, color_system="standard", force_terminal=True, theme=_THEME
    )
    fence = re.match(r"( *)(`{3,}|~{3,}) *([^\s`]*)[^`]*$", rows[0])
    with console.capture() as capture:
        if fence:  # no gutter and no wrapping, so that what is copied from the screen runs
            closed = len(rows) > 1 and rows[-1].strip().startswith(fence[2])
            inside = rows[1:-1] if closed else rows[1:]
            code = "\n".join(row.removeprefix(fence[1]) for row in inside)
            console.print(Syntax("", fence[3], theme=_CODE).highlight(code), soft_wrap=True)
        else:
            document = _Markdown("", "ansi_light", hyperlinks=False)
            document.parsed = _PARSER.parse("\n".join(rows))
            for token in (child for block in document.parsed for child in block.children or ()):
                token.type = token.type.replace("softbreak", "hardbreak")  # as in any chat
            console.print(document)
    rows = [row.rstrip() for row in capture.get().split("\n")]
    rows = "\n".join(rows).strip("\n").split("\n")
    if fence:
        rule = min(width, 40)
        return [dim(f"{fence[3]} ".lstrip().ljust(rule, "─")), *rows, dim("─" * rule)]
    return rows
