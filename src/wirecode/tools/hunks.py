"""A patch's hunks applied to a file's text. Every byte outside the - and + lines stays."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from wirecode.core.text import clean, clip
from wirecode.tools import textfile
from wirecode.tools.base import ToolError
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


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(["", *lines, ""])


def apply(text: str, hunks: Sequence[Hunk]) -> str:
    """Raises ToolError for a hunk that fits nowhere, or in two places."""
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
    for hunk, at in zip(hunks, _places(lines, hunks), strict=True):
        textfile.refuse_loss("".join(lines[at : at + len(hunk.side("-"))]), _added(hunk))
        result += zip(lines[done:at], ends[done:at], strict=True)
        done = at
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
    return text[: len(text) - len(body)] + "".join(line + end for line, end in result)


def _added(hunk: Hunk) -> str:
    return "".join(line for sign, line in hunk.lines if sign == "+")


def _places(lines: list[str], hunks: Sequence[Hunk]) -> list[int]:
    """Where each hunk begins. They follow one another down the file."""
    spellings = (_Lines(lines, str), _Lines(lines, _loosely))
    places: list[int] = []
    done = 0
    rival: int | None = None  # a second place where the hunk before would fit
    for hunk in hunks:
        old = hunk.side("-")
        start = _past_anchors(lines, hunk, done)
        if hunk.at_end or not (old or hunk.anchors):
            start = max(start, len(lines) - len(old))
        fits = ((each, at) for each in spellings if (at := each.find(old, start)) is not None)
        spelling, at = next(fits, (None, start))
        if old and spelling is None:
            raise ToolError(_miss(lines, old, start))
        at = at if old else start
        if rival is not None and rival < at:
            break
        places.append(at)
        done = at + len(old)
        rival = spelling.find(old, at + 1) if spelling and old and not hunk.anchors else None
    if rival is not None:
        raise ToolError(
            f"A hunk fits at line {places[-1] + 1} and at line {rival + 1}. "
            "Give it more lines of context, or name its function after @@."
        )
    return places


def _past_anchors(lines: list[str], hunk: Hunk, start: int) -> int:
    """The first line at which a hunk may begin, when all before `start` is dealt with."""
    at = -1
    for anchor in hunk.anchors:
        # Several hunks may name the same heading, which the first has then passed.
        ahead = range(max(start, at + 1), len(lines))
        behind = range(start - 1, at, -1)
        whole = (i for span in (ahead, behind) for i in span if lines[i].strip() == anchor)
        begun = re.compile(rf"(?<!\w){re.escape(anchor)}(?!\w)")
        part = (i for span in (ahead, behind) for i in span if begun.search(lines[i]))
        if (found := next(whole, None)) is None and (found := next(part, None)) is None:
            raise ToolError(f"No line is like `@@ {clip(anchor, 200)}`.")
        at = found
    repeats_anchor = at >= 0 and hunk.side("-")[:1] == [lines[at]]
    return max(start, at if repeats_anchor else at + 1)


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
