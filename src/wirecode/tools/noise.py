"""Output without what would only fill the model's window. Pure, and flat in memory.

`tidy` does it all for a finished text. A stream goes through a `VirtualScreen`, has its keys
removed, and then enters an `Excerpt`: in that order, no escape or cut can disguise a key.
"""

import copy
import re
from collections.abc import Callable

REACH = 100  # lines that a redraw can go back
SCREEN_CHARS = 65_536  # past this, what is on the screen can no longer be redrawn
LONGEST_LINE = 2000
HELD_LINE = 262_144  # of a longer line, only this much of each end is looked at
FEW_LINES = 3

_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,64}m")
_CONTROL = re.compile(
    r"""[\r\x08\x07]
    | \x1b\[ (?P<numbers>[0-?]{0,64}) [ -/]{0,4} (?P<verb>[@-~])
    | \x1b[]P^_X] [^\x07\x1b\n]{0,4096} (?:\x07|\x1b\\)  # a title, a link's address, a picture
    | \x1b [ -/]{0,4} [0-~]?""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[]P^_X][^\x07\x1b\n]{0,4096}\x1b?|[ -/]{0,4})\Z"
)
_JUNK = "\x00-\x08\x0e-\x1f\x7f\ufffd"
_BINARY = re.compile(f"[{_JUNK}](?:[^{_JUNK}]{{0,12}}+[{_JUNK}]){{24,}}+")
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{1000,}+=*|(?:^[\w+/]{60,76}\n){30,}+", re.A | re.M)
_JSON = re.compile(r'\s*(?:\[\s*[]["{\d-]|\{\s*").*[]}],?\s*', re.S)


def tidy(text: str, room: int, redact: Callable[[str], str]) -> tuple[str, bool]:
    """`text` in about `room` characters, and whether anything but drawing was left out."""
    screen = VirtualScreen()
    excerpt = Excerpt(room)
    excerpt.add(redact(screen.feed(redact(text)) + screen.showing()))
    return excerpt.text()


def without_escapes(text: str) -> str:
    """`text` for a live view, which draws its own carriage returns."""
    return _CONTROL.sub(lambda control: "\r" if control[0] == "\r" else "", text)


class VirtualScreen:
    """Text as a terminal would leave it: no escapes, and of each line only the last frame.

    All that `feed` has returned, followed by `showing`, is the text so far. Only `showing` can
    still change. Writing in the middle of a line drops its rest, so frames never blend.
    """

    def __init__(self) -> None:
        self._lines = [""]
        self._row = 0
        self._column = 0
        self._escape = ""  # the start of one, which the next piece may complete

    def feed(self, text: str) -> str:
        """Take the next piece, and return the text that has become final."""
        text = self._escape + text
        if "\x1b" in text:
            unfinished = _UNFINISHED.search(text)
            self._escape = unfinished[0] if unfinished else ""
            text = _COLOUR.sub("", text.removesuffix(self._escape))
        text = text.replace("\r\n", "\n")
        final = []
        start = 0
        drawn = any(code in text for code in "\r\b\a\x1b")  # far quicker than the pattern
        for control in _CONTROL.finditer(text) if drawn else ():
            final.append(self._write(text[start : control.start()]))
            self._obey(control)
            start = control.end()
        final.append(self._write(text[start:]))
        if sum(map(len, self._lines)) > SCREEN_CHARS:
            final.append(self.showing())
            self._lines = [""]
            self._row = self._column = 0
        return "".join(final)

    def showing(self) -> str:
        return "\n".join(self._lines)

    def _write(self, text: str) -> str:
        """Put plain text at the cursor, and return what scrolls out of reach."""
        while self._row < len(self._lines) - 1 and "\n" in text:
            line, _, text = text.partition("\n")
            self._put(line)
            self._row += 1
            self._column = 0
        line, newline, rest = text.partition("\n")
        self._put(line)
        if not newline:
            return ""
        self._lines += rest.rsplit("\n", REACH)
        gone = self._lines[:-REACH]
        del self._lines[:-REACH]
        self._row = len(self._lines) - 1
        self._column = len(self._lines[-1])
        return "".join(f"{line}\n" for line in gone)

    def _put(self, text: str) -> None:
        if text:
            before = self._lines[self._row][: self._column].ljust(self._column)
            self._lines[self._row] = before + text
            self._column += len(text)

    def _obey(self, control: re.Match[str]) -> None:
        numbers = control["numbers"] or ""
        number = min(int(numbers), LONGEST_LINE) if numbers.isdigit() else 0
        steps = max(number, 1)
        verb = control["verb"] or control[0]
        match verb:
            case "\r" | "G":
                self._column = steps - 1
            case "\b" | "D":
                self._column = max(self._column - steps, 0)
            case "C":
                self._column = min(self._column + steps, len(self._lines[self._row]) + REACH)
            case "A" | "F":
                self._row = max(self._row - steps, 0)
            case "B" | "E":
                self._row = min(self._row + steps, len(self._lines) - 1)
            case "K":
                self._lines[self._row] = "" if number else self._lines[self._row][: self._column]
            case "J" if not number:
                self._lines[self._row :] = [self._lines[self._row][: self._column]]
            case "H" | "f":  # a jump, as after clearing the screen: what was there is kept
                if self._lines[-1]:
                    self._lines.append("")
                self._row = len(self._lines) - 1
                self._column = 0
        if verb in ("E", "F"):
            self._column = 0


class Excerpt:
    """The head and tail of a stream, without the bulk of its long lines and encoded data.

    However much is added, it holds `room` characters of finished lines, and one line's two ends.
    """

    def __init__(self, room: int) -> None:
        self.room = room
        self._longest = min(LONGEST_LINE, room // 3)  # a longer line is shortened
        self._start = ""  # as it came, to one character more than fits
        self._head = ""
        self._tail = ""
        self._between = 0  # characters dropped between head and tail
        self._line = ""  # the unfinished one
        self._gap = 0  # characters dropped from its middle

    def add(self, text: str) -> None:
        self._start += text[: self.room + 1 - len(self._start)]
        first, newline, rest = text.partition("\n")
        self._line += first
        if newline:
            lines, last_newline, unfinished = rest.rpartition("\n")
            self._end_line()
            self._keep(newline + self._shorten_lines(lines) + last_newline)
            self._line = unfinished
        if (excess := len(self._line) - 2 * HELD_LINE) > 0:
            self._gap += excess
            self._line = self._line[:HELD_LINE] + self._line[-HELD_LINE:]

    def text(self, more: str = "") -> tuple[str, bool]:
        """The excerpt as it would be with `more` added, and whether it leaves anything out."""
        start = self._start + more[: self.room + 1 - len(self._start)]
        # With few lines around it, a long line is what was asked for.
        asked_for = len(start) <= self.room and start.count("\n") <= FEW_LINES
        is_whole = asked_for or len(start) <= self._longest
        text = _collapse(start if is_whole else self._cut(more))
        return text, text != start or len(text) > self.room

    def _cut(self, more: str) -> str:
        ended = copy.copy(self)
        ended.add(more)
        ended._end_line()
        if ended._between:
            return f"{ended._head}\n[{ended._between:,} characters left out]\n{ended._tail}"
        return ended._head + ended._tail

    def _end_line(self) -> None:
        self._keep(self._shorten(self._line, self._gap))
        self._line = ""
        self._gap = 0

    def _keep(self, text: str) -> None:
        # The end gets the larger share: that is where a summary or an error is.
        head_room = self.room // 3
        free = head_room - len(self._head)
        self._head += text[:free]
        tail = self._tail + text[free:]
        self._tail = tail[head_room - self.room :]
        self._between += len(tail) - len(self._tail)

    def _shorten_lines(self, text: str) -> str:
        """Strides over the short lines, of which a flood has millions."""
        longest = self._longest
        pieces = []
        done = at = 0
        while at + longest < len(text):
            if (newline := text.rfind("\n", at, at + longest + 1)) >= 0:
                at = newline + 1
                continue
            end = text.find("\n", at)
            end = len(text) if end < 0 else end
            pieces += [text[done:at], self._shorten(text[at:end], 0)]
            done = at = end
        return "".join(pieces) + text[done:]

    def _shorten(self, line: str, gap: int) -> str:
        longest = self._longest
        if len(line) <= longest:
            return line
        if _JSON.fullmatch(line):  # data that somebody asked for, unlike minified code
            longest = self.room - 100
        if not gap and len(collapsed := _collapse(line)) <= longest:
            return collapsed
        end = longest // 4
        left_out = len(line) + gap - longest
        return f"{line[: longest - end]}[{left_out:,} characters left out]{line[-end:]}"


def _collapse(text: str) -> str:
    return _BASE64.sub(_base64, _BINARY.sub(_binary, text))


def _binary(match: re.Match[str]) -> str:
    run = match[0]
    if "\0\0" not in run and set(re.findall(f"[{_JUNK}]", run)) == {"\0"}:
        return run  # names, as from `find -print0`
    return f"[{len(run):,} characters of binary data]"


def _base64(match: re.Match[str]) -> str:
    run = match[0]
    if len(set(run)) < 50:
        return run  # hashes, digits or a rule of dashes
    end = "\n" if run.endswith("\n") else ""
    return f"{run[:40]}[{len(run) - 40:,} more characters of base64]{end}"
