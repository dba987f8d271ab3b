"""Markdown that is still being written, at a cost for each frame that does not grow with it."""

from wirecode.tui import style
from wirecode.tui.markdown import MARGIN, Document, Numbers, Row, is_blank

LIVE_ROWS = 8  # up to which nothing is printed, so that a short attempt can be withdrawn
LATER_ROWS = 3  # that stay live once printing has begun
HEAD_LINES = 2  # of a long table or paragraph, which shows its head and its end until it is whole
END_LINES = 8
END_CHARACTERS = 1000  # the same for one long line
TRIES = 2


class Stream:
    """What `advance` and `finish` return adds up to the rows of the whole text, each once.

    Printed lines are forgotten, but for the few that open a list or a code block which goes on.
    Those stay at the start of `_lines`, so that the rest is read as it would be in the whole.
    """

    def __init__(self, mark: str) -> None:
        self.live: list[str] = []  # the rows that are not printed yet
        self.printed = 0  # lines of the text
        self._mark = mark
        self._read = ""  # the text's complete lines
        self._lines: list[str] = []
        self._kept = 0  # how many of `_lines` are printed already
        self._numbers: Numbers = {}
        self._hidden: range | None = None  # the middle of a long block, in `_lines`

    def advance(self, text: str, width: int) -> list[str]:
        """Take the text so far, and return the rows that have become final."""
        end = self._take(text)
        if not end.strip("`~ "):  # a fence is on its way
            end = ""
        end = end[max(0, len(end) // END_CHARACTERS - 1) * END_CHARACTERS :]
        if self._hidden and self._show_ends(self._hidden, end, width):
            return []
        self._hidden = None
        document = Document(_with(self._lines, end), width, self._mark, self._numbers)
        rows = _from_line(self._kept, document)
        is_tall = len(rows) > (LATER_ROWS if self.printed else LIVE_ROWS)
        final = self._cut(document, end, width) if is_tall else 0
        self.live = [row.text for row in rows[final:]]
        if rows and not final:
            self._hidden = range(rows[-1].line + HEAD_LINES, len(self._lines) - END_LINES)
        return [row.text for row in rows[:final]]

    def finish(self, text: str, width: int) -> list[str]:
        end = self._take(text)
        document = Document(_with(self._lines, end), width, self._mark, self._numbers)
        return [row.text for row in _from_line(self._kept, document)]

    def _take(self, text: str) -> str:
        """Add the lines that are new, and return the unfinished one."""
        if not text.startswith(self._read):
            self._go_back(text)
        complete = text.rfind("\n") + 1
        if complete > len(self._read):
            self._lines += style.lines(text[len(self._read) : complete])[:-1]
            self._read = text[:complete]
        return style.lines(text[complete:])[0]

    def _go_back(self, text: str) -> None:
        """The whole reply can differ from what was streamed, as when a call is taken out of it."""
        self._read = "".join(f"{line}\n" for line in self._read.split("\n")[: self.printed])
        if not text.startswith(self._read):
            self._read = ""
            self.printed = self._kept = 0
        del self._lines[self._kept :]
        self._numbers = {at: n for at, n in self._numbers.items() if at[0] <= self._kept}
        self._hidden = None

    def _show_ends(self, hidden: range, end: str, width: int) -> bool:
        """Show a long block without its middle. Returns False once another block follows it."""
        lines = self._lines[: hidden.start] + self._lines[hidden.stop :]
        document = Document(_with(lines, end), width, self._mark, self._numbers)
        rows = _from_line(self._kept, document)
        if any(hidden.start <= row.line < len(lines) for row in rows):
            return False
        self.live = [row.text for row in rows]
        self._hidden = range(hidden.start, len(self._lines) - END_LINES)
        return True

    def _cut(self, document: Document, end: str, width: int) -> int:
        """Forget as many lines as can be, and return the number of their rows."""
        rows = _from_line(self._kept, document)
        # What a line is can depend on the next, as a table's head does.
        settled = range(self._kept + 1, len(self._lines) - 1)
        places = [n for n, row in enumerate(rows) if row.inside is not None and row.line in settled]
        for place in reversed(places[-TRIES:]):
            line = rows[place].line
            kept = self._opening(rows[place])
            lines = [self._lines[n] for n in kept] + self._lines[line:]
            moved = {old: new for new, old in enumerate([*kept, line])}
            known = document.numbers.items()
            numbers = {(moved[at], depth): n for (at, depth), n in known if at in moved}
            trial = Document(_with(lines, end), width, MARGIN, numbers, highlights=False)
            rest = _from_line(len(kept), trial)
            if place and _plain(rest) == _plain(rows[place:]):
                self.printed += line - self._kept
                self._lines = lines
                self._kept = len(kept)
                self._numbers = numbers
                self._mark = MARGIN
                return place
        return 0

    def _opening(self, row: Row) -> list[int]:
        """The lines above `row` without which it would be read differently."""
        needed = {*(row.inside or ()), row.line}
        gaps = {line - 1 for line in needed if line and is_blank(self._lines[line - 1])}
        return sorted((needed | gaps) - {row.line})


def _with(lines: list[str], end: str) -> list[str]:
    return [*lines, end] if end else lines


def _from_line(first: int, document: Document) -> list[Row]:
    return [row for row in document.rows if row.line >= first]


def _plain(rows: list[Row]) -> list[str]:
    return [style.STYLE.sub("", row.text) for row in rows]
