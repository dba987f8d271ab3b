"""One page of numbered lines from a text of any size, which arrives in chunks."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from msgspec import Struct

from wirecode.tools.coverage import END, START, Position, Span

KEPT_CHARS = 2**21  # of one line; the rest is only counted
BLOB_CHARS_SHOWN = 24
WRAPPED_LINES_SHOWN = 8  # of base64 that is wrapped over many
WRAPPED_LINES_PASSED = 200_000  # a page ends after so many, however much room is left
SHORTEST_WRAPPED = 60  # a shorter line is never left out or shortened for being base64
SHORTEST_BLOB = 400

_WRAPPED = re.compile(rf"[A-Za-z0-9+/]{{{SHORTEST_WRAPPED},76}}")
_WRAPPED_LINE = re.compile(f"\n{_WRAPPED.pattern}\n")
_BLOB = rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{SHORTEST_BLOB},}}+"


class LinePage(Struct):
    rows: list[str] = []
    spans: list[Span] = []  # what the rows show of the text
    next: Position | None = None  # where to read on
    shortened: bool = False  # some row leaves out a part of its line

    def cover(self, start: Position, end: Position) -> None:
        if self.spans and self.spans[-1][1] == start:
            start = self.spans.pop()[0]
        self.spans.append((start, end))


class _WrappedRun:
    """Counts the latest lines, as long as they are base64 and all of one width."""

    def __init__(self) -> None:
        self.lines = 0
        self._width = 0

    def take(self, line: str) -> int:
        """How many lines of the run are left out, if this is one of them."""
        if len(line) < SHORTEST_WRAPPED or " " in line:
            self.lines = 0
            return 0
        if len(line) != self._width:
            self.lines = 0
        self._width = len(line)
        # Once a run has shown what it is, it may also hold a stretch of zeros.
        is_known = self.lines >= WRAPPED_LINES_SHOWN
        if _WRAPPED.fullmatch(line) and (is_known or _looks_encoded(line)):
            self.lines += 1
        else:
            self.lines = 0
        return max(self.lines - WRAPPED_LINES_SHOWN, 0)


async def survey(chunks: AsyncIterator[str]) -> tuple[int, bool]:
    """How many lines there are, and whether there is a NUL."""
    count = 0
    last = "\n"
    has_nul = False
    async for chunk in chunks:
        count += chunk.count("\n")
        last = chunk[-1:] or last
        has_nul = has_nul or "\0" in chunk
    return count + (last != "\n"), has_nul


async def page(
    chunks: AsyncIterator[str], start: Position, count: int, budget: int, line_chars: int | None
) -> LinePage:
    """Up to `count` lines (0 is any number) in `budget` characters.

    With `line_chars`, long lines and base64 are shortened so that they do not crowd out the rest.
    """
    result = LinePage()
    first, column = start
    number = first
    wrapped = _WrappedRun()
    async with aclosing(_lines(chunks, number - 1, column)) as lines:
        async for line, length in lines:
            if (count and number == first + count) or wrapped.lines == WRAPPED_LINES_PASSED:
                result.next = (number, 0)
                return result
            if line_chars and (passed := wrapped.take(line)):
                gap = f"[… more base64, to line {number}. max_chars shows it.]"
                if passed > 1:
                    budget += len(result.rows.pop())
                result.rows.append(gap)
                budget -= len(gap)
                number += 1
                continue
            prefix = f"{number}\t"
            shown = line
            intact = length
            if line_chars and not column and (length >= SHORTEST_BLOB or length > line_chars):
                shown, intact = _shorten(line, length, line_chars)
            row = prefix + shown
            size = len(row)
            if size > budget and result.rows:
                result.next = (number, 0)
                return result
            if size > budget or (intact == length > len(line)):
                part = line[: budget - len(prefix)]
                result.rows.append(prefix + part)
                result.next = (number, column + len(part))
                result.cover((number, column), result.next)
                return result
            result.rows.append(row)
            result.cover((number, column), (number, intact) if intact < length else (number + 1, 0))
            result.shortened = result.shortened or intact < length
            budget -= size + 1
            number += 1
            column = 0
    result.cover((number, 0), END)
    return result


def plain_page(text: str, budget: int, line_chars: int) -> LinePage | None:
    """What `page` makes of a whole text, found faster. None if anything may have to be left out."""
    if len(text) > budget or not text or "\r" in text or _WRAPPED_LINE.search(f"\n{text}\n"):
        return None
    lines = text.removesuffix("\n").split("\n")
    rows = [f"{number}\t{line}" for number, line in enumerate(lines, 1)]
    fits = sum(map(len, rows)) + len(rows) <= budget
    if not fits or max(map(len, lines)) >= min(SHORTEST_BLOB, line_chars):
        return None
    return LinePage(rows, [(START, END)])


async def _lines(
    chunks: AsyncIterator[str], skip: int, column: int
) -> AsyncGenerator[tuple[str, int]]:
    """Each line's start and full length, after `skip` lines and `column` characters of the next."""
    line = ""
    length = 0
    last = ""  # the last character of the line so far
    async for chunk in chunks:
        if skip and (count := chunk.count("\n")) < skip:
            skip -= count
            continue
        pieces = chunk.split("\n")[skip:]
        skip = 0
        whole = pieces[1:-1]  # the first piece ends a line, and the last begins one
        del pieces[1:-1]
        for index, piece in enumerate(pieces):
            if index:
                length = max(length - 1, 0) if last == "\r" else length
                yield line[:length], length
                for each in whole:
                    each = each.removesuffix("\r")
                    yield each[:KEPT_CHARS], len(each)
                line = last = ""
                length = column = 0
            last = piece[-1:] or last
            wanted = piece[column:]
            column = max(column - len(piece), 0)
            line += wanted[: KEPT_CHARS - len(line)]
            length += len(wanted)
    if last:
        yield line, length


def _shorten(line: str, length: int, limit: int) -> tuple[str, int]:
    """About `limit` characters for a line, and how many from its start are shown unbroken."""
    shown = ""
    done = 0
    gaps = []
    for blob in re.finditer(_BLOB, line):
        cut = blob.start() + BLOB_CHARS_SHOWN
        if len(shown) + cut - done > limit:
            break
        if _looks_encoded(blob[0]):
            shown += line[done:cut] + _gap(cut, blob.end(), "of base64 ")
            gaps.append(cut)
            done = blob.end()
    cut = min(done + max(limit - len(shown), 0), len(line))
    shown += line[done:cut]
    if cut < length:
        shown += _gap(cut, length, "")
    return shown, min([*gaps, cut])


def _looks_encoded(run: str) -> bool:
    """False for a number, a hash or a repetition."""
    return re.search("[A-Z]", run) is not None and len(set(run)) > 20


def _gap(start: int, end: int, kind: str) -> str:
    return f"[… {end - start:,} characters {kind}from column {start}]"
