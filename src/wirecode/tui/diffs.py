"""A unified diff as rows: numbered, tinted, in syntax colour, with the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from msgspec import Struct

from wirecode.core.text import counted
from wirecode.tui import highlight, style
from wirecode.tui.style import RESET, Span, bold, dim, green, hang, red
from wirecode.tui.theme import Role

MOST_COLOURED = 3000  # lines; those after them are only tinted
MOST_WORDS = 200  # in a line whose changed words are marked
LOOK_AHEAD = 4  # added lines among which a removed line's new form is sought
ALIKE = 0.5  # the share of two lines that must be the same, for one to be an edit of the other
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_WORD = re.compile(r"[A-Za-z0-9_]+| +|.")
_TINTS = {"+": Role.ADDED, "-": Role.REMOVED}
_MARKS = {"+": Role.ADDED_WORD, "-": Role.REMOVED_WORD}
_SIGNS = {"+": green("+"), "-": red("-")}


class Line(Struct):
    sign: str  # "+", "-", " ", or "\\" for a remark
    number: int
    text: str
    spans: list[Span] = []
    changed: list[range] = []  # of `text`


class File(Struct):
    path: str
    hunks: list[list[Line]] = []
    remarks: list[str] = []


def render(text: str, names: bool, width: int, most: int | None = None) -> list[str]:
    """Files are named if `names` or if there are several. Lines past `most` are only counted."""
    files = _parse(text)
    if not files:
        return hang("  ", style.lines(text.rstrip()), width) if text.strip() else []
    every = [line for file in files for hunk in file.hunks for line in hunk]
    digits = len(str(max((line.number for line in every), default=0)))
    gutter = max(digits, 5) if width >= style.NARROW else digits + 1
    room = len(every) if most is None or len(every) <= most + 1 else most
    rows: list[str] = []
    shown = 0
    for file in files:
        if shown == room < len(every):
            break
        if names or len(files) > 1 or file.remarks:
            rows += ["", *_heading(file, width)] if rows else _heading(file, width)
        for number, whole in enumerate(file.hunks):
            hunk = whole[: room - shown]
            if hunk and number:
                rows.append(dim("⋮".rjust(gutter)))
            if hunk and shown < MOST_COLOURED:
                _colour(hunk[:MOST_COLOURED], file.path)
                _mark_words(hunk[:MOST_COLOURED])
            rows += [row for line in hunk for row in _rows(line, gutter, width)]
            shown += len(hunk)
    if left := len(every) - shown:
        rows.append(dim(f"{'…':>{gutter}} {counted(left, 'more line')} (Ctrl-O)"))
    return rows


def _parse(text: str) -> list[File]:
    files: list[File] = []
    old = new = 0  # the next line's number on each side
    old_left = new_left = 0  # lines of the hunk
    announced = False  # a "diff" line has begun the file whose "---" line is to come
    for line in style.lines(text.removesuffix("\n")):
        sign = line[:1] or " "
        if sign in "+- " and (old_left > 0 or new_left > 0):
            files[-1].hunks[-1].append(Line(sign, old if sign == "-" else new, line[1:]))
            if sign != "+":
                old += 1
                old_left -= 1
            if sign != "-":
                new += 1
                new_left -= 1
        elif line.startswith("diff "):
            files.append(File(line.rpartition(" b/")[2]))
            announced = True
        elif line.startswith("--- "):
            if not announced:
                files.append(File(line[4:].rstrip().removeprefix("a/")))
            announced = False
        elif not files:
            continue
        elif line.startswith("+++ ") and not line.endswith("/dev/null"):
            files[-1].path = line[4:].rstrip().removeprefix("b/")
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            files[-1].hunks.append([])
        elif sign == "\\" and files[-1].hunks:
            files[-1].hunks[-1].append(Line(sign, 0, line[2:]))
            if not line.startswith("\\ No newline"):  # the hunk was cut short
                old_left = new_left = 0
        elif line.startswith(("Binary", "new mode", "new file", "deleted file", "rename from")):
            files[-1].remarks.append(re.sub(r"(?<=file) mode \d+", "", line))
    return files


def _heading(file: File, width: int) -> list[str]:
    signs = [line.sign for hunk in file.hunks for line in hunk]
    parts = [bold(file.path), *map(dim, file.remarks)]
    if signs:
        parts.append(style.tally(f"+{signs.count('+')} -{signs.count('-')}"))
    return hang("  ", [dim(" · ").join(parts)], width)


def _colour(hunk: list[Line], path: str) -> None:
    """Each side is lexed by itself, as the two together are no program."""
    lexer = highlight.for_file(path)
    for signs in ("- ", "+ "):
        side = [line for line in hunk if line.sign in signs]
        coloured = highlight.coloured([line.text for line in side], lexer)
        for line, (spans, _) in zip(side, coloured, strict=True):
            line.spans = spans


def _mark_words(hunk: list[Line]) -> None:
    signed = (line for line in hunk if line.sign != "\\")
    runs = [list(run) for _, run in groupby(signed, lambda line: line.sign)]
    for removed, added in pairwise(runs):
        if (removed[0].sign, added[0].sign) != ("-", "+"):
            continue
        unpaired = 0
        for old in removed:
            for number, new in enumerate(added[unpaired : unpaired + LOOK_AHEAD], unpaired):
                if _compare(old, new):
                    unpaired = number + 1
                    break


def _compare(old: Line, new: Line) -> bool:
    """Mark what differs, if one line is an edit of the other. Returns whether it is."""
    before = _WORD.findall(old.text)
    after = _WORD.findall(new.text)
    if max(len(before), len(after)) > MOST_WORDS:
        return False
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    # A lone space between two changed words belongs to the change.
    blocks = [each for each in blocks if before[each.a : each.a + each.size] != [" "]]
    same = sum(len("".join(before[a : a + size]).strip()) for a, _, size in blocks)
    if 2 * same < ALIKE * (len(old.text.strip()) + len(new.text.strip())):
        return False
    old.changed = list(_gaps(before, [(a, size) for a, _, size in blocks]))
    new.changed = list(_gaps(after, [(b, size) for _, b, size in blocks]))
    return True


def _gaps(words: list[str], kept: list[tuple[int, int]]) -> Iterator[range]:
    """The characters between the runs of words that are `kept`."""
    end = 0
    for start, size in kept:
        if start > end:
            yield range(len("".join(words[:end])), len("".join(words[:start])))
        end = start + size


def _rows(line: Line, gutter: int, width: int) -> list[str]:
    if line.sign == "\\":
        return hang(" " * (gutter + 3), [dim(line.text)], width)
    tint = _TINTS.get(line.sign, "")
    first = f"{dim(f'{line.number:>{gutter}}')} {_SIGNS.get(line.sign, ' ')} "
    rows: list[str] = []
    for part in style.fold(style.joined(_tinted(line)), max(2, width - gutter - 3)):
        margin = " " * (gutter + 3) if rows else first
        margin += part[: len(part) - len(part.lstrip(" "))]  # a wrapped row's indentation
        rows.append((style.banded(tint, margin) if tint else margin) + part.lstrip(" ") + RESET)
    return rows


def _tinted(line: Line) -> Iterator[Span]:
    """The tint comes last: in 16 colours it is the text's colour, and must win."""
    edges = [edge for changed in line.changed for edge in (changed.start, changed.stop)]
    at = 0
    for colour, text in line.spans or [Span("", line.text)]:
        cuts = [0, *(edge - at for edge in edges if at < edge < at + len(text)), len(text)]
        for start, stop in pairwise(cuts):
            is_changed = any(at + start in changed for changed in line.changed)
            tint = (_MARKS if is_changed else _TINTS).get(line.sign, "")
            yield Span(colour + tint, text[start:stop])
        at += len(text)
