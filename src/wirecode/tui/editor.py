"""Text being typed: a caret, the usual line-editing keys, and big pastes folded away."""

import re
from bisect import bisect_right
from itertools import accumulate

from wirecode.core.text import counted
from wirecode.tui.keys import Key
from wirecode.tui.style import GLYPH, cells, cyan, wrap

FOLD_LINES = 10
FOLD_CHARACTERS = 1000
LONGEST_UNFOLDED = 20_000
_PLACEHOLDER = r"\[paste #\d+: [\d,]+ \w+\]"
# A motion is a direction from the caret, and the pattern of what it crosses.
_Motion = tuple[int, str]
_LEFT = (-1, f"{GLYPH}|\n")
_RIGHT = (1, f"{GLYPH}|\n")
_WORD_LEFT = (-1, r"\w+\W*|\W+")
_WORD_RIGHT = (1, r"\W*\w*")
_MOVES = {"left": _LEFT, "ctrl-b": _LEFT, "right": _RIGHT, "ctrl-f": _RIGHT}
_MOVES |= {"home": (-1, ".+"), "ctrl-a": (-1, ".+"), "end": (1, ".+"), "ctrl-e": (1, ".+")}
_MOVES |= {"ctrl-home": (-1, "(?s).+"), "ctrl-end": (1, "(?s).+")}
_MOVES |= dict.fromkeys(("alt-b", "alt-left", "ctrl-left"), _WORD_LEFT)
_MOVES |= dict.fromkeys(("alt-f", "alt-right", "ctrl-right"), _WORD_RIGHT)
_CUTS = {"backspace": _LEFT, "shift-backspace": _LEFT, "delete": _RIGHT, "ctrl-d": _RIGHT}
_CUTS |= {"ctrl-w": (-1, r"\S+\s*|\s+"), "ctrl-u": (-1, ".+|\n"), "ctrl-k": (1, ".+|\n")}
_CUTS |= dict.fromkeys(("alt-backspace", "ctrl-backspace"), _WORD_LEFT)
_CUTS |= dict.fromkeys(("alt-d", "alt-delete", "ctrl-delete"), _WORD_RIGHT)


class Editor:
    """The caret is between `before` and `after`, and never inside a paste's placeholder."""

    def __init__(self, text: str = "") -> None:
        self.before = text
        self.after = ""
        self._pastes: dict[str, str] = {}
        self._cut = ""
        self._width = 80  # at which it was last shown

    @property
    def text(self) -> str:
        return self.before + self.after

    @property
    def value(self) -> str:
        """The text with its pastes in full."""
        return re.sub(_PLACEHOLDER, self._unfold, self.text)

    def set(self, text: str) -> None:
        self.before = self._fold(text) if len(text) > LONGEST_UNFOLDED else text
        self.after = ""

    def press(self, key: Key) -> None:
        name, text = key
        if name in _MOVES:
            self._go(self._reach(_MOVES[name]))
        elif name in _CUTS:
            start, end = sorted((len(self.before), self._reach(_CUTS[name])))
            self._cut = self.text[start:end] if end - start > 1 else self._cut
            self.before, self.after = self.text[:start], self.text[end:]
        elif name == "ctrl-y":
            self.before += self._cut
        elif name == "tab":
            self.before = re.sub(rf"{_PLACEHOLDER}\Z", self._unfold, self.before)
        else:
            big = text.count("\n") > FOLD_LINES or len(text) > FOLD_CHARACTERS
            self.before += self._fold(text) if big else text

    def change_row(self, step: int) -> bool:
        """Move a row of the screen up (-1) or down (1); False if there is none."""
        rows, starts, (y, x) = _lay_out(self.before, self.after, self._width)
        if not 0 <= y + step < len(rows):
            return False
        glyphs = re.findall(GLYPH, rows[y + step])[:-1]
        passed = bisect_right(list(accumulate(map(cells, glyphs))), x)
        self._go(self._outside(starts[y + step] + len("".join(glyphs[:passed]))))
        return True

    def view(self, width: int, height: int) -> tuple[list[str], tuple[int, int]]:
        """The rows around the caret, and its row and column among them."""
        self._width = width
        reach = width * height
        before = "\n".join(self.before.split("\n")[-height:])
        before = before[max(0, len(before) // reach - 1) * reach :]  # in jumps, so rows stay put
        rows, _, (y, x) = _lay_out(before, self.after[:reach], width)
        top = max(0, y + 1 - height)
        rows = [re.sub(_PLACEHOLDER, lambda m: cyan(m[0]), row) for row in rows[top : top + height]]
        return rows, (y - top, x)

    def _fold(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        placeholder = f"[paste #{len(self._pastes) + 1}: {size}]"
        self._pastes[placeholder] = text
        return placeholder

    def _unfold(self, placeholder: re.Match[str]) -> str:
        return self._pastes.get(placeholder[0], placeholder[0])

    def _go(self, at: int) -> None:
        self.before, self.after = self.text[:at], self.text[at:]

    def _reach(self, motion: _Motion) -> int:
        direction, pattern = motion
        if direction > 0:
            crossed = match[0] if (match := re.match(pattern, self.after)) else ""
        else:
            found = re.findall(pattern, self.before[-LONGEST_UNFOLDED:])
            crossed = found[-1] if found and self.before.endswith(found[-1]) else ""
        return self._outside(len(self.before) + direction * len(crossed))

    def _outside(self, at: int) -> int:
        """`at`, or the far side of the placeholder there: half of one would lose its paste."""
        for match in re.finditer(_PLACEHOLDER, self.text):
            if match.start() < at < match.end():
                return match.start() if at < len(self.before) else match.end()
        return at


def _lay_out(before: str, after: str, width: int) -> tuple[list[str], list[int], tuple[int, int]]:
    """The rows, where in the text each starts, and the caret's row and column."""
    shown = (before + after).replace("\t", "→")
    shown = re.sub("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "·", shown)
    # The space stands for the line's end, where the caret needs a cell.
    rows = [row for line in shown.split("\n") for row in wrap(f"{line} ", width)]
    starts = [0, *accumulate(map(len, rows))]
    y = bisect_right(starts, len(before)) - 1
    return rows, starts, (y, cells(rows[y][: len(before) - starts[y]]))
