"""A patch's hunks applied to a file's text. Every byte outside the - and + lines stays."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from msgspec import Struct

from wirecode.core.text import clean, clip
from wirecode.tools import textfile
from wirecode.tools.base import ToolError
from wirecode.tools.indentation import indent_of
from wirecode.tools.patch import Hunk

_PLAIN = str.maketrans("‘’“”–—\xa0", "''\"\"-- ")


def _loosely(line: str) -> str:
    """Indentation is never forgiven, since the + lines would then be indented wrongly."""
    return clean(line).translate(_PLAIN).rstrip()


class _Lines:
    """A file's lines in one spelling, joined so that a search takes linear time."""

    def __init__(self, lines: Sequence[str], spell: Callable[[str], str]) -> None:
        spelled = [spell(line) for line in lines]
        self._spell = spell
        self._text = _joined(spelled)
        self._starts = [0, *accumulate(len(line) + 1 for line in spelled)]
        self._numbers = {start: number for number, start in enumerate(self._starts)}

    def find(self, wanted: Sequence[str], start: int) -> int | None:
        """The index of the first run of `wanted` from line `start` on."""
        if start >= len(self._starts):
            return None
        needle = _joined([self._spell(line) for line in wanted])
        return self._numbers.get(self._text.find(needle, self._starts[start]))


class _Place(Struct, frozen=True):
    at: int  # the index of a hunk's first line
    doubt: str | None = None  # why the model should see the result


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(["", *lines, ""])


def apply(text: str, hunks: Sequence[Hunk]) -> tuple[str, list[str]]:
    """The new text, and a note with the result of each hunk that may not be where it was meant.

    Raises ToolError for a hunk that fits nowhere, or in two places.
    """
    hunks = [hunk for hunk in hunks if hunk.lines]
    body = text.removeprefix(textfile.BOM)
    pieces = re.split("(\r)" if textfile.cr_only(body) else "(\r?\n)", body)
    lines = pieces[0::2]
    ends = pieces[1::2]
    unended = bool(lines[-1])
    if unended:
        ends.append(ends[-1] if ends else "\n")
    else:
        lines.pop()

    result: list[tuple[str, str]] = []
    done = 0
    doubted: list[tuple[str, int, int]] = []  # why, and which lines of the result
    for hunk, place in zip(hunks, _places(lines, hunks), strict=True):
        at = place.at
        textfile.refuse_loss("".join(lines[at : at + len(hunk.side("-"))]), _added(hunk))
        result += zip(lines[done:at], ends[done:at], strict=True)
        done = at
        if place.doubt:
            doubted.append((place.doubt, len(result) - 1, len(result) + len(hunk.side("+")) + 1))
        for sign, line in hunk.lines:
            if sign == "+":  # it ends like the line that it replaces or follows
                result.append((line, ends[max(done - 1, 0)] if ends else "\n"))
                continue
            if sign == " ":
                result.append((lines[done], ends[done]))
            done += 1
    result += zip(lines[done:], ends[done:], strict=True)
    if unended and result:
        result[-1] = (result[-1][0], "")
    shown = [line for line, _ in result]
    notes = [
        f"{doubt} The result:\n{textfile.excerpt(shown, start, end)}"
        for doubt, start, end in doubted
    ]
    return text[: len(text) - len(body)] + "".join(line + end for line, end in result), notes


def _added(hunk: Hunk) -> str:
    return "".join(line for sign, line in hunk.lines if sign == "+")


def _places(lines: list[str], hunks: Sequence[Hunk]) -> list[_Place]:
    """Where each hunk begins. They follow one another down the file."""
    spellings = (_Lines(lines, str), _Lines(lines, _loosely))
    places: list[_Place] = []
    done = 0
    rival: int | None = None  # a second place where the hunk before would fit
    for hunk in hunks:
        place, next_rival = _place(lines, spellings, hunk, done=done)
        if rival is not None and rival < place.at:
            break
        places.append(place)
        done = place.at + len(hunk.side("-"))
        rival = next_rival
    if rival is not None:
        first, second = sorted((places[-1].at + 1, rival + 1))
        raise ToolError(
            f"A hunk fits at line {first} and at line {second}. "
            "Give it more lines of context, or name its class and its function in two @@ lines."
        )
    return places


def _place(
    lines: list[str], spellings: Sequence[_Lines], hunk: Hunk, done: int
) -> tuple[_Place, int | None]:
    """Where a hunk begins when all before `done` is dealt with, and where else it could."""
    old = hunk.side("-")
    if not old and not hunk.anchors:
        return _by_number(lines, hunk, done), None
    anchored = [_lines_like(lines, anchor) for anchor in hunk.anchors]
    heading = _heading(anchored, done)
    start = max(done, _first_under(heading, lines, old))
    if hunk.at_end:
        start = max(start, len(lines) - len(old))
    fits = ((each, at) for each in spellings if (at := each.find(old, start)) is not None)
    spelling, at = next(fits, (None, start))
    if spelling is None:
        raise ToolError(_miss(lines, old, start))

    doubts = []
    if spelling is not spellings[0]:
        doubts.append("A hunk matched apart from quotes, dashes or spaces.")
    if anchored and _leaves_block(lines, heading, hunk, at=at):
        doubts.append(f"A hunk matched outside the block of `@@ {clip(hunk.anchors[-1], 200)}`.")
    place = _Place(at, " ".join(doubts) or None)
    if hunk.at_end:
        return place, None
    # A rival needs the anchors too: those that an earlier hunk has passed, or a later set.
    for since, floor in ((0, done), (at + 1 if old else at, at + 1)):
        other = _heading_from(anchored, since)
        if other is None or (anchored and other == heading) or (not old and other < done):
            continue
        rival = spelling.find(old, max(floor, _first_under(other, lines, old)))
        if rival is not None and rival != at:
            return place, rival
    return place, None


def _by_number(lines: list[str], hunk: Hunk, done: int) -> _Place:
    """The place of a hunk that has only + lines and no anchor."""
    if hunk.after_line is None or hunk.at_end:
        return _Place(len(lines))
    if not done <= hunk.after_line <= len(lines):
        raise ToolError(
            f"A hunk is to follow line {hunk.after_line}, which is past the file's end or above "
            "the hunk before. Give it lines of context."
        )
    return _Place(hunk.after_line, "A hunk without context was placed by its line number.")


def _lines_like(lines: list[str], anchor: str) -> list[int]:
    """The lines that are `anchor`, or else those that hold it."""
    begun = re.compile(rf"(?<!\w){re.escape(anchor)}(?!\w)")
    holding = [at for at, line in enumerate(lines) if anchor in line and begun.search(line)]
    if not holding:
        raise ToolError(f"No line is like `@@ {clip(anchor, 200)}`.")
    return [at for at in holding if lines[at].strip() == anchor] or holding


def _heading(anchored: list[list[int]], done: int) -> int:
    """The line of a hunk's last anchor, given the lines like each; -1 if it has none."""
    heading = -1
    for candidates in anchored:
        below = [at for at in candidates if at > heading]
        if not below:
            raise ToolError("The @@ lines of a hunk are not in the file in that order.")
        # Several hunks may name the same heading, which the first has then passed.
        heading = next((at for at in below if at >= done), below[-1])
    return heading


def _heading_from(anchored: list[list[int]], start: int) -> int | None:
    """The same, if all the anchors occur from line `start` on."""
    heading = start - 1
    for candidates in anchored:
        if candidates[-1] <= heading:
            return None
        heading = next(at for at in candidates if at > heading)
    return heading if anchored else -1


def _first_under(heading: int, lines: list[str], old: list[str]) -> int:
    """The first line at which a hunk may begin. It may repeat its heading."""
    return heading if heading >= 0 and old[:1] == [lines[heading]] else heading + 1


def _leaves_block(lines: list[str], heading: int, hunk: Hunk, at: int) -> bool:
    """Whether a line as shallow as the heading comes between it and the hunk's last change."""
    signs = "".join(sign for sign, _ in hunk.lines).rstrip(" ").replace("+", "")
    depth = len(indent_of(lines[heading]))
    return any(
        len(indent_of(line)) <= depth and line.strip()[:1] not in ("", ")", "{")
        for line in lines[heading + 1 : at + len(signs)]
    )


def _miss(lines: list[str], old: list[str], start: int) -> str:
    wanted = clip("\n".join(old), 1000)
    bare = _Lines(lines, lambda line: _loosely(line).lstrip())
    if (at := bare.find(old, start)) is not None:
        shown = clean(clip("\n".join(lines[at : at + len(old)]), 1000))
        return f"A hunk is indented differently from the file, which has at line {at + 1}:\n{shown}"
    if (at := bare.find(old, 0)) is not None:
        return (
            f"These lines are at line {at + 1}, but the hunk before, an @@ line or "
            f"`*** End of File` puts them after line {start}:\n{wanted}"
        )
    return f"These lines were not found. Read the file again.\n{wanted}"
