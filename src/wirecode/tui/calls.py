"""How a call looks: while it works, when it has ended, and in a run of reads and searches."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from wirecode.core.actions import Display, ToolKind
from wirecode.core.figures import dotted
from wirecode.core.text import counted
from wirecode.tui import blocks, shell, style
from wirecode.tui.style import bold, cells, dim, fit, green, hang, label, red

OUTPUT_ROWS = 3
FAILURE_ROWS = 10
REPORT_ROWS = 6
DIFF_LINES = 30
COMMAND_ROWS = 16
LIVE_COMMAND_ROWS = 3
LIVE_LOOKS = 6
SHELL = "!"  # the name on the card of a command of the user's
_EXIT = re.compile(
    r"(?s:.*)^(\[(Exit code \d+|Killed by signal \d+)\.(?: It took \d+ s\.)?\])$", re.M
)
_TOOK = re.compile(r"\n?\[It took \d+ s\.\]\Z")


class Card(Struct, frozen=True, kw_only=True):
    name: str
    subject: str
    kind: ToolKind = "other"
    facts: str = ""  # such as the time that it took
    display: Display = Display()
    failed: bool = False


def working(card: Card, width: int) -> list[str]:
    head = _head(style.yellow("○"), card, dim(label(card.facts)), LIVE_COMMAND_ROWS, width)
    output = card.display.body
    if card.name == SHELL:  # the user may have to read a question, and all that it is about
        return head + hang("  ", shell.frames(output), width)
    return head + shell.excerpt(output, OUTPUT_ROWS, from_end=True, failed=False, width=width)


def row(card: Card, width: int) -> list[str]:
    """How it ended, and none of its output."""
    return _head(red("✗") if card.failed else green("●"), card, dim(label(card.facts)), 1, width)


def result(card: Card, width: int) -> list[str]:
    display = card.display
    text = shell.result(display)
    outcome = style.tally(label(display.summary))
    if card.kind == "execute":  # what the model is told at the end belongs in the first row
        text = _TOOK.sub("", text)
        if card.failed and (ending := _EXIT.match(text)):
            outcome = red(ending[2].lower())
            text = text[: ending.start(1)] + text[ending.end(1) + 1 :]
        elif text == "[No output.]":
            outcome = dim("no output")
            text = ""
    detail = dim(" · ").join(filter(None, [outcome, dim(label(card.facts))]))
    head = _head(red("✗") if card.failed else green("●"), card, detail, COMMAND_ROWS, width)
    return head + _outcome(card, text, width)


def in_full(card: Card, width: int) -> list[str]:
    rows = blocks.body(card.display, width)
    if card.kind == "execute":
        return blocks.body(Display("command", body=card.subject), width) + rows
    return rows


def looks(cards: Sequence[Card], live: bool, width: int) -> list[str]:
    """Reads and searches that followed one another."""
    if len(cards) == 1:
        return result(cards[0], width)
    files = len({card.subject for card in cards if card.kind == "read"})
    searches = sum(card.kind == "search" for card in cards)
    facts = dotted(
        counted(files, "file") if files else None,
        {0: None, 1: "1 search"}.get(searches, f"{searches} searches"),
    )
    rows = []
    for (name, kind), run in groupby(cards, lambda card: (card.name, card.kind)):
        mark = f"{dim('  │')} {style.cyan(label(name, 20))} "
        if kind == "read":
            paths = dict.fromkeys(label(card.subject) for card in run)
            rows += _beside(mark, ", ".join(paths), width)
            continue
        for card in run:
            found = dim(f" · {label(card.display.summary)}") if card.display.summary else ""
            rows += _beside(mark, label(card.subject) + found, width)
    head = fit(f"{green('●')} {bold('Explored')}{dim(f' · {facts}')}", width)
    return [head, *(rows[-LIVE_LOOKS:] if live else rows)]


def _beside(mark: str, text: str, width: int) -> list[str]:
    first, *others = style.flow(text, max(2, width - cells(mark)))
    margin = dim("  │") + " " * (cells(mark) - 3)
    return [mark + first + style.RESET, *(margin + row + style.RESET for row in others)]


def _head(mark: str, card: Card, detail: str, most: int, width: int) -> list[str]:
    """The name, the subject and the outcome, in as many rows as they need up to `most`."""
    name = label(card.name)
    start = f"{mark} {red(bold(name)) if card.failed else bold(name)} "
    lines = shell.command(card.subject) if card.kind == "execute" else [label(card.subject)]
    if cells(start) > width // 3:
        lines = [start.partition(" ")[2] + lines[0], *lines[1:]]
        start = f"{mark} "
    rows = hang(start, lines[: most + 2], width)
    margin = " " * cells(start)
    if len(rows) > most + 1:
        rows[most:] = [margin + dim(f"… {counted(len(lines), 'line')} in all")]
    if not detail:
        return rows
    separator = dim(" · " if card.subject else "· ")
    if cells(rows[-1] + separator + detail) <= width:
        return [*rows[:-1], rows[-1] + separator + detail]
    return rows + hang(margin if width >= style.NARROW else "  ", [detail], width)


def _outcome(card: Card, text: str, width: int) -> list[str]:
    kind = card.display.kind
    if kind == "diff":
        from wirecode.tui import diffs

        return diffs.render(text, False, width, DIFF_LINES)
    if kind == "markdown":
        return _report(text, width)
    if card.display.summary and kind == "text":
        return []
    if card.failed and card.kind != "execute" and "\n" not in text.strip():
        return hang(red("  │ "), [label(text, 600)], width)  # a reason, to be read to its end
    most = FAILURE_ROWS if card.failed else OUTPUT_ROWS
    from_end = card.kind == "execute"
    return shell.excerpt(text, most, from_end=from_end, failed=card.failed, width=width)


def _report(text: str, width: int) -> list[str]:
    rows = blocks.markdown(text[: blocks.LIVE_TEXT], width - 2)
    rows = [row.removeprefix("  ") for row in rows if style.STYLE.sub("", row).strip()]
    if len(rows) > REPORT_ROWS + 1 or len(text) > blocks.LIVE_TEXT:
        rows[REPORT_ROWS:] = [dim("… and more (Ctrl-O)")]
    return [fit(dim("  │ ") + row, width) for row in rows]
