"""Searching for a long pattern without trying it at every place in a repetitive text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate


class Finder:
    """Skips ahead with a plain search, which takes linear time, and only then tries `pattern`.

    `spell` gives a text's lines in one spelling, in which every match of `pattern` holds `wanted`.
    It may shorten a line at its end, and also at its start if matches are `whole_lines`.
    """

    def __init__(
        self,
        text: str,
        pattern: re.Pattern[str],
        spell: Callable[[str], list[str]],
        *,
        wanted: str,
        whole_lines: bool = False,
    ) -> None:
        lines = spell(text)
        self._text = text
        self._pattern = pattern
        self._whole_lines = whole_lines
        self._wanted = "\n".join(spell(wanted))
        self._spelled = "\n".join(lines)
        self._starts = _starts(text.split("\n"))
        self._spelled_starts = _starts(lines)

    def search(self, start: int) -> re.Match[str] | None:
        since = _moved(min(start, len(self._text)), self._starts, self._spelled_starts)
        found = self._spelled.find(self._wanted, since)
        if found < 0:
            return None
        earliest = _moved(found, self._spelled_starts, self._starts)
        if self._whole_lines:
            earliest = self._text.rfind("\n", 0, earliest) + 1
        return self._pattern.search(self._text, max(start, earliest))

    def matches(self) -> Iterator[re.Match[str]]:
        match = self.search(0)
        while match:
            yield match
            match = self.search(max(match.end(), match.start() + 1))


def _starts(lines: list[str]) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in lines)]


def _moved(position: int, starts: list[int], other_starts: list[int]) -> int:
    """The same line and column in the other spelling, or the end of a line that is shorter."""
    line = bisect_right(starts, position) - 1
    return min(other_starts[line] + position - starts[line], other_starts[line + 1] - 1)
