"""Text being typed: a caret, the usual line-editing keys, undo, and big pastes folded away."""

import re
from bisect import bisect_right
from collections import deque
from itertools import accumulate
from typing import NamedTuple

from wirecode.core.text import counted
from wirecode.tui import graphemes
from wirecode.tui.keys import Key
from wirecode.tui.style import cells, cyan, wrap

FOLD_LINES = 10
FOLD_CHARACTERS = 1000
LONGEST_UNFOLDED = 20_000
MOST_UNDOS = 200
GRAPHEME_REACH = 200  # characters beside the caret that are looked at to find one
PLACEHOLDER = r"\[(?:paste|image) #\d+: [\w ,×]{1,40}\]"


class Motion(NamedTuple):
    direction: int  # from the caret
    crosses: str | None  # a pattern, or None for one grapheme


_LEFT = Motion(-1, None)
_RIGHT = Motion(1, None)
_WORD_LEFT = Motion(-1, r"\w+\W*|\W+")
_WORD_RIGHT = Motion(1, r"\W*\w*")
_LINE_START = Motion(-1, ".+")
_LINE_END = Motion(1, ".+")
_MOVES = {
    "left": _LEFT,
    "ctrl-b": _LEFT,
    "right": _RIGHT,
    "ctrl-f": _RIGHT,
    "alt-b": _WORD_LEFT,
    "alt-left": _WORD_LEFT,
    "ctrl-left": _WORD_LEFT,
    "alt-f": _WORD_RIGHT,
    "alt-right": _WORD_RIGHT,
    "ctrl-right": _WORD_RIGHT,
    "home": _LINE_START,
    "ctrl-a": _LINE_START,
    "end": _LINE_END,
    "ctrl-e": _LINE_END,
    "ctrl-home": Motion(-1, "(?s).+"),
    "ctrl-end": Motion(1, "(?s).+"),
}
_ERASURES = {"backspace": _LEFT, "shift-backspace": _LEFT, "delete": _RIGHT, "ctrl-d": _RIGHT}
_CUTS = {  # which Ctrl-Y brings back
    "ctrl-w": Motion(-1, r"\S+\s*|\s+"),
    "ctrl-u": Motion(-1, ".+|\n"),
    "ctrl-k": Motion(1, ".+|\n"),
    "alt-backspace": _WORD_LEFT,
    "ctrl-backspace": _WORD_LEFT,
    "alt-d": _WORD_RIGHT,
    "alt-delete": _WORD_RIGHT,
    "ctrl-delete": _WORD_RIGHT,
}
# A terminal sends Ctrl-_ for Ctrl-/ and Ctrl-- too, unless it speaks the kitty protocol.
_UNDO = ("ctrl-_", "ctrl-/", "ctrl--", "shift-ctrl--", "super-z")
_REDO = ("alt-_", "shift-ctrl-z", "shift-super-z")


class Editor:
    """The caret is between `before` and `after`, and never inside a placeholder or a grapheme.

    Every change can be undone. Typing a word, or a run of erasures, counts as one.
    """

    def __init__(self, text: str = "") -> None:
        self.before = text
        self.after = ""
        self._pastes: dict[str, str] = {}
        self._cut = ""
        self._undos: deque[tuple[str, str]] = deque(maxlen=MOST_UNDOS)
        self._redos: deque[tuple[str, str]] = deque()
        self._doing: str | None = None  # what the last key did, if the next one can add to it
        self._width = 80  # at which it was last shown

    @property
    def text(self) -> str:
        return self.before + self.after

    @property
    def value(self) -> str:
        """The text with its pastes in full."""
        return re.sub(PLACEHOLDER, self._unfold, self.text)

    def set(self, text: str) -> None:
        self._change(self._fold(text) if len(text) > LONGEST_UNFOLDED else text, "")

    def insert(self, text: str, *, replacing: str = "") -> None:
        """`replacing` is what stands right before the caret."""
        self._change(self.before.removesuffix(replacing) + text, self.after)

    def press(self, key: Key) -> None:
        name, text = key
        if name in _MOVES:
            self._go(self._reach(_MOVES[name]))
        elif name in _ERASURES:
            self._erase(_ERASURES[name])
        elif name in _CUTS:
            self._cut_out(_CUTS[name])
        elif name in _UNDO:
            self._travel(self._undos, self._redos)
        elif name in _REDO:
            self._travel(self._redos, self._undos)
        elif name == "ctrl-y":
            self.insert(self._cut)
        elif name == "tab":
            self._change(re.sub(rf"{PLACEHOLDER}\Z", self._unfold, self.before), self.after)
        elif name == "text":
            if self.before[-1:].isspace() and not text.isspace():
                self._doing = None
            self._change(self.before + text, self.after, "typing")
        elif name == "paste":
            big = text.count("\n") > FOLD_LINES or len(text) > FOLD_CHARACTERS
            self.insert(self._fold(text) if big else text)

    def change_row(self, step: int) -> bool:
        """Move a row of the screen up (-1) or down (1); False if there is none."""
        rows, starts, (y, x) = _lay_out(self.before, self.after, self._width)
        if not 0 <= y + step < len(rows):
            return False
        glyphs = graphemes.split(rows[y + step])[:-1]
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
        rows = [re.sub(PLACEHOLDER, lambda m: cyan(m[0]), row) for row in rows[top : top + height]]
        return rows, (y - top, x)

    def _change(self, before: str, after: str, doing: str | None = None) -> None:
        if (before, after) == (self.before, self.after):
            return
        if doing is None or doing != self._doing:
            self._undos.append((self.before, self.after))
        self._redos.clear()
        self._doing = doing
        self.before = before
        self.after = after

    def _travel(self, source: deque[tuple[str, str]], keep: deque[tuple[str, str]]) -> None:
        if source:
            keep.append((self.before, self.after))
            self.before, self.after = source.pop()
            self._doing = None

    def _erase(self, motion: Motion) -> None:
        erased = self._remove(motion, "erasing")
        if re.fullmatch(PLACEHOLDER, erased):  # one key has taken much
            self._cut = erased

    def _cut_out(self, motion: Motion) -> None:
        """Cuts that follow one another come back together."""
        earlier = self._cut if self._doing == "cutting" else ""
        if cut := self._remove(motion, "cutting"):
            self._cut = cut + earlier if motion.direction < 0 else earlier + cut

    def _remove(self, motion: Motion, doing: str) -> str:
        text = self.text
        start, end = sorted((len(self.before), self._reach(motion)))
        self._change(text[:start], text[end:], doing)
        return text[start:end]

    def _fold(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        placeholder = f"[paste #{len(self._pastes) + 1}: {size}]"
        self._pastes[placeholder] = text
        return placeholder

    def _unfold(self, placeholder: re.Match[str]) -> str:
        return self._pastes.get(placeholder[0], placeholder[0])

    def _go(self, at: int) -> None:
        text = self.text
        self.before = text[:at]
        self.after = text[at:]
        self._doing = None

    def _reach(self, motion: Motion) -> int:
        """Where in the text the motion ends."""
        side = self.after if motion.direction > 0 else self.before
        crossed = _crossed(side, motion)
        return self._outside(len(self.before) + motion.direction * len(crossed))

    def _outside(self, at: int) -> int:
        """`at`, or the far side of the placeholder there: half of one would lose its paste."""
        for match in re.finditer(PLACEHOLDER, self.text):
            if match.start() < at < match.end():
                return match.start() if at < len(self.before) else match.end()
        return at


def _crossed(side: str, motion: Motion) -> str:
    """What the motion passes over, of the text on its side of the caret."""
    direction, pattern = motion
    if pattern is None and direction > 0:
        return "".join(graphemes.split(side[:GRAPHEME_REACH])[:1])
    if pattern is None:
        return "".join(graphemes.split(side[-GRAPHEME_REACH:])[-1:])
    # A mark is no word character, but it belongs to the word of its letter.
    if direction > 0:
        side = side[:LONGEST_UNFOLDED]
        found = re.match(pattern, _unmarked(side))
        return side[: found.end()] if found else ""
    side = side[-LONGEST_UNFOLDED:]
    runs = list(re.finditer(pattern, _unmarked(side)))
    return side[runs[-1].start() :] if runs and runs[-1].end() == len(side) else ""


def _unmarked(text: str) -> str:
    """`text` with each grapheme filled by its first character."""
    if text.isascii():
        return text
    return "".join(each[0] * len(each) for each in graphemes.split(text))


def _lay_out(before: str, after: str, width: int) -> tuple[list[str], list[int], tuple[int, int]]:
    """The rows, where in the text each starts, and the caret's row and column."""
    shown = (before + after).replace("\t", "→")
    shown = re.sub("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "·", shown)
    # The space stands for the line's end, where the caret needs a cell.
    rows = [row for line in shown.split("\n") for row in wrap(f"{line} ", width)]
    starts = [0, *accumulate(map(len, rows))]
    y = bisect_right(starts, len(before)) - 1
    return rows, starts, (y, cells(rows[y][: len(before) - starts[y]]))
