"""Text as the characters that a reader sees: a base with its marks, a joined emoji or a flag."""

import re

_CONTROL = re.compile(r"([\x00-\x1f\x7f-\x9f])")
_SPACING_VOWELS = ("\u0e33", "\u0eb3")  # Thai and Lao; each has a cell, but belongs to its letter


def split(text: str) -> list[str]:
    if text.isascii():
        return list(text)
    from rich.cells import split_graphemes

    found: list[str] = []
    # rich groups by width, so it would join a line's end or a tab to the letter before it.
    for run in _CONTROL.split(text):
        first = len(found)
        spans, _ = split_graphemes(run)
        for start, end, _ in spans:
            grapheme = run[start:end]
            if len(found) > first and _joins(found[-1], grapheme):
                found[-1] += grapheme
            else:
                found.append(grapheme)
    return found


def _joins(before: str, after: str) -> bool:
    return after.startswith(_SPACING_VOWELS) or (_is_half_flag(before) and _is_half_flag(after))


def _is_half_flag(grapheme: str) -> bool:
    return len(grapheme) == 1 and "\U0001f1e6" <= grapheme <= "\U0001f1ff"
