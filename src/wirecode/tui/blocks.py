"""How each kind of block looks. Every function takes the width last, to be bound into a `Block`.

What renders Markdown, diffs and commands is imported when the first of its kind is shown.
"""

import re
from collections.abc import Sequence

from wirecode.core.actions import Display
from wirecode.core.text import counted
from wirecode.tui import style
from wirecode.tui.style import aside, bold, dim, fit, hang, label, lines
from wirecode.tui.theme import Role

PROMPT_ROWS = 12
THINKING_ROWS = 3
LIVE_TEXT = 4000  # characters that are kept of something that is still growing
MUSED_TEXT = 500  # characters that are laid out to show the end of reasoning
ANSWER = style.accent("◆ ")


def markdown(text: str, width: int) -> list[str]:
    from wirecode.tui.markdown import Document

    return [row.text for row in Document(lines(text.rstrip()), width).rows]


def diff(text: str, names: bool, width: int) -> list[str]:
    from wirecode.tui import diffs

    return diffs.render(text, names, width)


def body(display: Display, width: int) -> list[str]:
    """A preview or a result, in full."""
    from wirecode.tui import shell

    if display.kind == "diff":
        return diff(display.body, False, width)
    if display.kind == "markdown":
        return markdown(display.body, width)
    if display.kind == "command":
        return hang(dim("  $ "), shell.command(display.body), width)
    rows = shell.output(shell.result(display)) if display.coloured else lines(display.body)
    return hang("  ", rows, width)


def note(text: str, paint: style.Paint, mark: str, width: int) -> list[str]:
    return ["", *hang(paint(mark), [paint(line) for line in lines(text)], width)]


def prompt(text: str, width: int) -> list[str]:
    rows = hang(style.accent("❯ "), [bold(line) for line in lines(text[:4000].rstrip())], width)
    if len(rows) > PROMPT_ROWS or len(text) > 4000:
        size = f"{counted(len(text.splitlines()), 'line')}, {counted(len(text), 'character')}"
        rows[PROMPT_ROWS // 2 :] = [dim(f"  … {size} in all")]
    return ["", *(style.banded(Role.BAND, row) for row in rows)]


def side_answer(question: str, answer: str, width: int) -> list[str]:
    """Beside a bar, since it is no part of the conversation."""
    rows = [*style.flow(bold(label(f"/btw {question}")), width - 2), *markdown(answer, width - 2)]
    return ["", *(style.magenta("┃ ") + row for row in rows)]


def unmarked(text: str) -> str:
    """Reasoning without the marks around its titles."""
    text = re.sub(r"(?m)^\*\*([^*\n]{1,200}?)[.:]?\*\*$(?=\s*\S)", r"\1:", text)
    return re.sub(r"(?<![\w/])\*\*(?=[\w`])|(?<=[\w`.:?!)])\*\*(?![\w/])", "", text)


def thinking(text: str, width: int) -> list[str]:
    """The start of reasoning that has ended."""
    rows = style.flow(label(unmarked(text[:LIVE_TEXT]), LIVE_TEXT), width - 2)
    if len(rows) > THINKING_ROWS:
        last = THINKING_ROWS - 1
        rows = [*rows[:last], fit(f"{rows[last]} {rows[last + 1]}", width - 2)]
    return ["", *hang(aside("∴ "), [aside(row) for row in rows], width)]


def musing(text: str, width: int) -> list[str]:
    """The end of reasoning that is still streaming."""
    start = max(0, len(text) // MUSED_TEXT - 1) * MUSED_TEXT
    rows = style.flow(label(unmarked(text[start:]), 2 * MUSED_TEXT), width - 2)[-THINKING_ROWS:]
    return ["", *hang(aside("∴ "), [aside(row) for row in rows], width)]


def reasoning(text: str, width: int) -> list[str]:
    return note(unmarked(text).strip(), aside, "∴ ", width)


def table(title: str, rows: Sequence[tuple[str, str]], width: int) -> list[str]:
    names = [fit(label(name), width // 2) for name, _ in rows]
    column = max(map(style.cells, names), default=0) + 2
    shown = ["", bold(label(title))]
    for name, (_, text) in zip(names, rows, strict=True):
        shown += hang(
            f"  {style.cyan(name)}" + " " * (column - style.cells(name)), [label(text)], width
        )
    return shown
