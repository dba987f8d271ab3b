"""How each kind of block looks. Every function takes the width last, to be bound into a `Block`."""

import re
from collections.abc import Sequence

from wirecode.core.actions import Display
from wirecode.core.text import counted
from wirecode.tui import style
from wirecode.tui.style import bold, dim, fit, green, hang, label, lines, red

PROMPT_ROWS = 12
OUTPUT_ROWS = 3
DIFF_ROWS = 30
LIVE_TEXT = 4000  # characters that are kept of something that is still growing
_FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,})")


def paragraphs(text: str) -> list[str]:
    """`text` cut into pieces of Markdown that render alone. Only the last can still grow."""
    pieces: list[list[str]] = [[]]
    fence = None  # that opened the code block which we are in
    ended = False  # a code block, on the line before
    for line in re.findall(r".*\n|.+", text):
        marker = _FENCE.match(line)
        if fence:
            ended = bool(marker and marker[1].startswith(fence) and marker[1] == line.strip())
            fence = None if ended else fence
        elif line.strip():
            after_gap = pieces[-1] and not pieces[-1][-1].strip() and not line[0].isspace()
            if marker or ended or after_gap:
                pieces.append([])
            fence = marker[1] if marker else None
            ended = False
        pieces[-1].append(line)
    return ["".join(piece) for piece in pieces if piece]


def markdown(text: str, width: int) -> list[str]:
    from wirecode.tui.markdown import render

    pieces = filter(str.strip, paragraphs(text))
    return [row for piece in pieces for row in ("", *render(piece, width))]


def note(text: str, paint: style.Paint, mark: str, width: int) -> list[str]:
    return ["", *hang(paint(mark), [paint(line) for line in lines(text)], width)]


def prompt(text: str, width: int) -> list[str]:
    rows = hang(style.accent("❯ "), [bold(line) for line in lines(text[:4000].rstrip())], width)
    if len(rows) > PROMPT_ROWS or len(text) > 4000:
        size = f"{counted(len(text.splitlines()), 'line')}, {counted(len(text), 'character')}"
        rows[PROMPT_ROWS // 2 :] = [dim(f"  … {size} in all")]
    return ["", *rows]


def thinking(text: str, width: int) -> list[str]:
    return ["", fit(style.aside(f"∴ {label(text)}"), width)]


def musing(text: str, width: int) -> list[str]:
    """The end of reasoning that is still streaming."""
    start = max(0, len(text) // LIVE_TEXT - 1) * LIVE_TEXT
    rows = style.wrap(label(text[start:], 2 * LIVE_TEXT), width - 2)[-2:]
    return ["", *hang(style.aside("∴ "), [style.aside(row) for row in rows], width)]


def table(title: str, rows: Sequence[tuple[str, str]], width: int) -> list[str]:
    names = [fit(label(name), width // 2) for name, _ in rows]
    column = max(map(style.cells, names), default=0) + 2
    shown = ["", bold(label(title))]
    for name, (_, text) in zip(names, rows, strict=True):
        shown += hang(
            f"  {style.cyan(name)}" + " " * (column - style.cells(name)), [label(text)], width
        )
    return shown


def diff(text: str, names: bool, width: int) -> list[str]:
    """A unified diff, with each line's number in its file."""
    rows: list[str] = []
    old = new = 0  # the next line's number on each side
    old_left = new_left = 0  # lines of the hunk
    path = None  # of the file whose first hunk is to come
    for line in lines(text.removesuffix("\n")):
        sign = line[:1]
        if hunk := re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            if not path:
                rows.append(dim("    …"))
            elif names:
                rows.append(bold(path))
            path = None
        elif sign in "+- " and (old_left > 0 or new_left > 0):
            paint = {"+": green, "-": red}.get(sign, str)
            gutter = dim(f"{old if sign == '-' else new:>5} ") + paint(f"{sign} ")
            rows += hang(gutter, [paint(line[1:])], width)
            if sign != "+":
                old += 1
                old_left -= 1
            if sign != "-":
                new += 1
                new_left -= 1
        elif line.startswith(("--- ", "+++ ")):
            path = path if line.endswith("/dev/null") else re.sub("^[ab]/", "", line[4:])
        elif line.startswith("diff "):
            path = line.rpartition(" b/")[2]
        elif line.startswith(("\\", "Binary", "new mode")):
            rows.append(dim(f"      {line}" if sign == "\\" else f"{path or ''}: {line}"))
    return rows


def body(display: Display, width: int) -> list[str]:
    """A preview or a result, in full."""
    if display.kind == "diff":
        return diff(display.body, False, width)
    return hang(dim("  $ ") if display.kind == "command" else "  ", lines(display.body), width)


def card(mark: str, name: str, subject: str, detail: str, width: int) -> str:
    """A call's first row. The subject gives way, so that the outcome stays in sight."""
    detail = dim(f" · {label(detail, width // 2 + 10)}") if detail else ""
    head = f"{mark} {bold(label(name))} {label(subject)}".rstrip()
    return fit(head, width - style.cells(detail)) + detail


def excerpt(text: str, from_end: bool, width: int) -> list[str]:
    every = text.strip("\n").split("\n") if text.strip() else []
    kept = every[-OUTPUT_ROWS:] if from_end else every[:OUTPUT_ROWS]
    # A progress bar redraws its line with returns; only the last state matters.
    kept = [lines(line.rstrip("\r").rpartition("\r")[2][:1000])[0] for line in kept]
    if left := len(every) - len(kept):
        kept.insert(0 if from_end else OUTPUT_ROWS, f"… {counted(left, 'more line')} (Ctrl-O)")
    return [fit(dim(f"  │ {line}"), width) for line in kept]


def working(name: str, subject: str, facts: str, output: str, width: int) -> list[str]:
    return [card(style.yellow("○"), name, subject, facts, width), *excerpt(output, True, width)]


def result(name: str, subject: str, display: Display, failed: bool, width: int) -> list[str]:
    head = card(red("✗") if failed else green("●"), name, subject, display.summary, width)
    if display.kind == "diff":
        rows = diff(display.body, False, width)
        if len(rows) > DIFF_ROWS + 1:
            rows[DIFF_ROWS:] = [dim(f"    … {len(rows) - DIFF_ROWS} more rows (Ctrl-O)")]
        return [head, *rows]
    if display.summary and display.kind == "text":
        return [head]
    if failed and len(display.body.strip().splitlines()) == 1:  # a reason, to be read to its end
        return [head, *hang("  ", [dim(label(display.body, 600))], width)]
    return [head, *excerpt(display.body, display.kind == "text", width)]
