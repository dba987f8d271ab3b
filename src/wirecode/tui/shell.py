"""How a shell command and its output look."""

import re

from wirecode.core.actions import Display
from wirecode.core.text import counted, printable
from wirecode.tui import style
from wirecode.tui.style import RESET, Span, dim, red
from wirecode.tui.theme import Role

LONGEST_LINE = 1000  # characters that an excerpt looks at
LONGEST_COLOURED = 20_000  # characters of a command
WRAPPED_ROWS = 3  # for one line of a failure
_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)
    | (?P<document><<-?\ *['"]?(?P<end>\w+)['"]?(?P<after>.*)(?P<body>(?s:.*?))(?:^\s*(?P=end)$|\Z))
    | (?P<string>'[^']*'?|"(?:\\(?s:.)|[^"\\])*"?)
    | (?P<redirection>\d?[<>]+&?\d?)
    | (?P<separator>[|&;\n()`]+|\$\()
    | (?P<variable>\$\{?\w+\}?)
    | (?P<word>(?:\\(?s:.)|[^\s|&;()<>'"`$\\])+)
    | .""",
    re.VERBOSE | re.MULTILINE,
)
_ROLES = {"comment": Role.COMMENT, "string": Role.STRING, "variable": Role.NUMBER}
_ROLES |= {"redirection": Role.KEYWORD, "separator": Role.KEYWORD, "document": Role.STRING}
_BEFORE_COMMANDS = {"if", "then", "elif", "else", "while", "until", "do", "time", "sudo", "!", "{"}
_KEYWORDS = _BEFORE_COMMANDS | {"for", "done", "fi", "case", "esac", "}"}
_FAILURE = re.compile(
    r"^E {2,}|\b(?:FAIL(?:ED)?|ERROR|FATAL)\b|\w(?:Error|Exception)(?::|$)|\b[1-9]\d* failed\b"
    r"|\b(?i:error|fatal|panic)(?:\[\w+\]| TS\d+)?:"
)
_PADDING = re.compile(r"(?<=\S) {16,}")
_RULE = re.compile(r"([-=_─━])\1{7,}")
_FILLER = re.compile(r"\s*+(?:[-=_─━]{8,}+\s*+)?")
_COLOUR = re.compile(r"(\x1b\[[\d;]{0,64}m)")
# Colours and emphasis, but not what hides text or makes it blink.
_KEPT_CODE = re.compile(r"[34]8;5;\d{1,3}|[34]8;2(?:;\d{1,3}){3}|(\d+)")
_PLAIN_CODES = {0, 1, 2, 3, 4, 7, 9, 22, 23, 24, 27, 29, 39, 49}
_PLAIN_CODES |= {base + colour for base in (30, 40, 90, 100) for colour in range(8)}


def command(text: str) -> list[str]:
    """A row for each line. Programs stand out, which a lexer for scripts does not do."""
    text = "\n".join(style.lines(text.strip()))
    if len(text) > LONGEST_COLOURED:
        return text.split("\n")
    rows = [""]
    is_program = True  # the next word is
    for token in _TOKEN.finditer(text):
        role = _ROLES.get(token.lastgroup or "", "")
        if token["separator"]:
            is_program = not token[0].endswith(")")
        elif token["word"] and is_program:
            if token[0] in _KEYWORDS:
                role = Role.KEYWORD
            elif "=" not in token[0]:
                role = Role.FUNCTION
            is_program = token[0] in _BEFORE_COMMANDS or "=" in token[0]
        elif token[0].startswith("-"):
            role = Role.OPERATOR
        first, *others = (style.joined([Span(role, part)]) for part in token[0].split("\n"))
        rows[-1] += first
        rows += others
    return rows


def result(display: Display) -> str:
    """A result's text in the command's own colours, with what was added to it later."""
    plain = _COLOUR.sub("", display.coloured)
    if not display.body.startswith(plain):
        return display.body
    return display.coloured + display.body[len(plain) :]


def output(text: str) -> list[str]:
    """A row for each line, in the command's own colours. Any other control code is spelled out."""
    rows = []
    for line in text.split("\n"):
        parts = _COLOUR.split(_last_frame(line))
        row = "".join(_kept(part) if n % 2 else printable(part) for n, part in enumerate(parts))
        rows.append(_without_tabs(row))
    return rows


def excerpt(text: str, most: int, *, from_end: bool, failed: bool, width: int) -> list[str]:
    """Some `most` lines beside a bar. Those of a failure are bright, and its errors red."""
    every = text.strip("\n").split("\n") if text.strip() else []
    if len(every) > most + 1:
        every = [line for line in every if not _FILLER.fullmatch(line)]
    kept = every
    if len(every) > most + 1:  # a count of one line would take that line's room
        kept = every[-most:] if from_end else every[:most]
    rows = []
    for row in output("\n".join(_last_frame(line)[:LONGEST_LINE] for line in kept)) if kept else ():
        paint = _paint(row, failed)
        if style.cells(row) > width - 4:
            row = _PADDING.sub("  ", _RULE.sub(r"\1\1\1", row))
        rows += _rows(paint(row), WRAPPED_ROWS if failed else 1, width - 4)
    if left := len(every) - len(kept):
        count = style.fit(dim(f"… {counted(left, 'more line')} (Ctrl-O)"), width - 4)
        rows.insert(0 if from_end else len(rows), count)
    bar = red("  │ ") if failed else dim("  │ ")
    return [bar + row + RESET for row in rows]


def frames(text: str) -> list[str]:
    """The lines of a running command, each as it was last drawn."""
    return output("\n".join(map(_last_frame, text.split("\n")))) if text else []


def _paint(row: str, failed: bool) -> style.Paint:
    if "\x1b" in row:  # it has colours of its own
        return str
    if failed and _FAILURE.search(row):
        return red
    return str if failed and not _RULE.match(row) else dim


def _last_frame(line: str) -> str:
    """A progress bar redraws its line with returns; only the last state matters."""
    return line.rstrip("\r").rpartition("\r")[2]


def _rows(row: str, most: int, width: int) -> list[str]:
    rows = style.fold(row, width) if most > 1 else [row]
    if len(rows) > most:
        rows = [*rows[: most - 1], f"{rows[most - 1]} {rows[most].lstrip()}"]
    return [style.fit(each, width) for each in rows]


def _kept(sequence: str) -> str:
    found = _KEPT_CODE.finditer(sequence)
    codes = [code[0] for code in found if code[1] is None or int(code[1]) in _PLAIN_CODES]
    if not sequence.strip("\x1b[0m"):
        return RESET
    return f"\x1b[{';'.join(codes)}m" if codes else ""


def _without_tabs(row: str) -> str:
    first, *others = row.split("\t")
    column = style.cells(first)
    parts = [first]
    for part in others:
        parts.append(" " * (8 - column % 8) + part)
        column += style.cells(parts[-1])
    return "".join(parts)
