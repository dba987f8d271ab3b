"""Replace a piece of a text and leave every other character as it was.

Every way of matching is a pattern over the file's own text, so no normalised copy can be saved.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from wirecode.tools import indentation, misses, textfile
from wirecode.tools.base import ToolError
from wirecode.tools.diff import shared_ends
from wirecode.tools.finder import Finder

# What a character of `old_string` may stand for. Read shows CRLF as LF and invalid bytes as U+FFFD.
_NEWLINE = r"(?:\r\n|(?<!\r)\n)"
_QUOTES = ("'‘’", '"“”')
_DASHES = "-–—"
_AS_SHOWN = {"\n": _NEWLINE, "\ufffd": f"(?:\ufffd|{textfile.INVALID})"}
_LOOSE = _AS_SHOWN | {
    "\n": rf"(?<![ \t])[ \t]*{_NEWLINE}",
    **{char: f"[{alike}]" for alike in (*_QUOTES, _DASHES) for char in alike},
    " ": "[ \xa0]",
}
_LINE_START = r"(?<![^\n\ufeff])"
_NUMBER = r"(?m)^ *+\d++[\t→]"  # as Read, or another agent's, puts it before a line


class NotFound(ToolError):
    """No reading of `old_string` occurs in the text."""


class _Reading(Struct, frozen=True):
    """One thing that the model may have meant."""

    old: str
    new: str
    alike: dict[str, str]
    notes: tuple[str, ...] = ()  # how it departs from what was written
    starts_line: bool = False


def replace(text: str, old: str, new: str, everywhere: bool = False) -> tuple[str, str]:
    """The edited text, and a note that shows the result if the call was not taken literally."""
    if textfile.cr_only(text) and "\r" not in old:  # Read shows those as LF
        edited, note = replace(text.replace("\r", "\n"), old, new, everywhere=everywhere)
        return re.sub("\r?\n", "\r", edited), note
    for reading in _readings(text, old, new):
        pattern = re.compile(_grouped(reading, reading.new)[0])
        spell = _loosely if reading.alike is _LOOSE else _as_shown
        finder = Finder(text, pattern, spell, wanted=reading.old)
        if not (first := finder.search(0)):
            continue
        if (reading.notes or not everywhere) and (second := finder.search(first.start() + 1)):
            one, two = (text.count("\n", 0, match.start()) + 1 for match in (first, second))
            loosely = "".join(f" {note}" for note in reading.notes)
            raise ToolError(
                f"old_string occurs more than once, first at lines {one} and {two}.{loosely} "
                "Include more of the text around it, or copy it exactly and set replace_all."
            )
        if reading.notes:
            _refuse_mixed_typography(text, first, reading)
        edited, count, notes = _splice(text, finder.matches(), reading, adapt="\r" not in old)
        if notes and edited == text:
            raise ToolError(f"This changes nothing. {' '.join(notes)} Copy old_string exactly.")
        note = f" Replaced {count} occurrences." if count > 1 else ""
        if notes:
            note += f" {' '.join(notes)} The result:\n{_changed_lines(text, edited)}"
        return edited, note
    raise NotFound(f"old_string was not found.{misses.explain(text, old, new)}")


def _as_shown(text: str) -> list[str]:
    lines = re.sub(textfile.INVALID, "\ufffd", text).split("\n")
    return [line.rstrip("\r") for line in lines]


def _loosely(text: str) -> list[str]:
    for alike in (*_QUOTES, _DASHES, " \xa0"):
        for other in alike[1:]:
            text = text.replace(other, alike[0])
    return [line.rstrip(" \t\r") for line in _as_shown(text)]


def _unindented(text: str) -> list[str]:
    return [line.strip() for line in _loosely(text)]


def _readings(text: str, old: str, new: str) -> Iterator[_Reading]:
    """The most literal first."""
    yield _Reading(old, new, {} if "\r" in old else _AS_SHOWN)
    yield from _loose_readings(text, old, new)
    bare = re.sub(_NUMBER, "", old)
    _, *rest = old.rstrip("\n").split("\n")  # a copy may begin after the first line's number
    if bare != old and bare.strip() and all(re.match(_NUMBER, line) for line in rest):
        note = "Read's line numbers are not part of the file, so they were left out."
        starts_line = re.match(_NUMBER, old) is not None
        new = re.sub(_NUMBER, "", new)
        for each in [_Reading(bare, new, _AS_SHOWN), *_loose_readings(text, bare, new)]:
            yield _Reading(
                old=each.old,
                new=each.new,
                alike=each.alike,
                notes=(note, *each.notes),
                starts_line=starts_line or each.starts_line,
            )


def _loose_readings(text: str, old: str, new: str) -> Iterator[_Reading]:
    old, new = _without_trailing_spaces(old, new)
    if not old.strip():
        return
    yield _Reading(old, new, _LOOSE, notes=("It matched apart from quotes, dashes or spaces.",))
    for width in indentation.tab_widths(f"{old}\n{new}"):
        yield _Reading(
            old=indentation.with_tabs(old, width),
            new=indentation.with_tabs(new, width),
            alike=_LOOSE,
            notes=("It matched with tabs for spaces.",),
            starts_line=old[0] in " \t",  # or one tab would match the end of two
        )
    finder = Finder(text, _any_indentation(old), _unindented, wanted=old, whole_lines=True)
    match = finder.search(0)
    if not match or finder.search(text.find("\n", match.start()) + 1 or len(text)):
        return  # between two places, only the indentation that is wrong could decide
    if fitted := indentation.reindent(old, new, list(match.groups())):
        note = "It matched apart from indentation, so new_string was indented like the file."
        yield _Reading(*fitted, _LOOSE, notes=(note,), starts_line=old[0] != "\n")


def _without_trailing_spaces(old: str, new: str) -> tuple[str, str]:
    """`new` loses them only on the lines that it shares with `old`: the others may need theirs."""
    *old_lines, old_rest = re.split(r"\r?\n", old)
    *new_lines, new_rest = re.split(r"\r?\n", new)
    bare = {line: line.rstrip(" \t") for line in old_lines}
    return (
        "".join(f"{bare[line]}\n" for line in old_lines) + old_rest,
        "".join(f"{bare.get(line, line)}\n" for line in new_lines) + new_rest,
    )


def _any_indentation(old: str) -> re.Pattern[str]:
    """A pattern with a group for the indentation of each line of `old` that is not blank."""
    lines = [
        r"([ \t]*+)" + "".join(_parts(line.lstrip(" \t"), _LOOSE)) if line.strip() else ""
        for line in old.split("\n")
    ]
    return re.compile((_LINE_START if lines[0] else "") + _LOOSE["\n"].join(lines))


def _parts(text: str, alike: dict[str, str]) -> list[str]:
    return [alike.get(char) or re.escape(char) for char in text]


def _grouped(reading: _Reading, new: str) -> tuple[str, str]:
    """A pattern for `old` whose group is the part that differs from `new`, and what goes there."""
    head, tail = shared_ends(reading.old, new)
    if reading.alike is _LOOSE and tail and new[: len(new) - tail + 1].endswith((" \n", "\t\n")):
        tail -= 1  # the new trailing spaces replace the file's
    parts = _parts(reading.old, reading.alike)
    parts.insert(len(reading.old) - tail, ")")
    parts.insert(head, "(")
    anchor = _LINE_START if reading.starts_line else ""
    return anchor + "".join(parts), new[head : len(new) - tail]


def _refuse_mixed_typography(text: str, match: re.Match[str], reading: _Reading) -> None:
    """The file's quotes stay around the change, and the model's inside it would not pair up."""
    head, tail = shared_ends(reading.old, reading.new)
    removed = reading.old[head : len(reading.old) - tail]
    added = reading.new[head : len(reading.new) - tail]

    def differ(kind: str, actual: str, given: str) -> bool:
        return re.findall(f"[{kind}]", actual) != re.findall(f"[{kind}]", given)

    replaces_one = any(differ(kind, match[1], removed) for kind in (*_QUOTES, _DASHES))
    adds_one = any(
        differ(kind, match[0], reading.old) and set(kind) & set(added) for kind in _QUOTES
    )
    if replaces_one or adds_one:
        start = text.count("\n", 0, match.start())
        lines = textfile.excerpt(textfile.lines_of(text), start, start + match[0].count("\n") + 1)
        raise ToolError(
            "The file has other quotes or dashes than old_string (curly for straight, or the "
            "reverse), and this change would mix the two. Copy them exactly, or replace only the "
            f"text between them:\n{lines}"
        )


def _splice(
    text: str, matches: Iterable[re.Match[str]], reading: _Reading, adapt: bool
) -> tuple[str, int, list[str]]:
    """`text` with each match replaced, how many there were, and what to tell the model."""
    notes = dict.fromkeys(reading.notes)
    prepared: dict[str, tuple[re.Pattern[str], str]] = {}
    pieces: list[str] = []
    done = 0
    line_end = -1
    stray_numbers = _has_stray_numbers(text, reading)
    for match in matches:
        skipped = _indentation_before(text, match.start(), done)
        new = reading.new
        if stray_numbers:
            new, note = _without_numbers(new, match, skipped)
            notes[note] = None
        if skipped and reading.old.partition("\n")[0].strip():
            new, warning = _indented(reading.old, new, match, skipped=skipped)
            if warning:
                notes[warning] = None
        if new not in prepared:
            source, middle = _grouped(reading, new)
            prepared[new] = re.compile(source), middle
        grouped, middle = prepared[new]
        changed = grouped.match(text, match.start())
        assert changed  # the patterns differ only in where the group is
        start, end = changed.span(1)
        if not new and reading.old.strip() and reading.old.endswith("\n"):
            start -= len(skipped)  # or it would be added to the next line's
        textfile.refuse_loss(changed[1], middle)
        if line_end < start:  # new lines end like the line that they join
            line_end = text.find("\n", start) % (len(text) + 1)
            newline = text.rfind("\n", 0, line_end + 1)
            crlf = adapt and text[newline - 1 : newline + 1] == "\r\n"
        pieces += [text[done:start], re.sub("\r?\n", "\r\n", middle) if crlf else middle]
        done = end
    return "".join(pieces) + text[done:], len(pieces) // 2, list(notes)


def _indentation_before(text: str, position: int, floor: int) -> str:
    """The indentation that a match at `position` skips; empty if it starts anywhere else."""
    start = position
    while start > floor and text[start - 1] in " \t":
        start -= 1
    return text[start:position] if start == 0 or text[start - 1] in "\n\ufeff" else ""


def _indented(old: str, new: str, match: re.Match[str], skipped: str) -> tuple[str, str | None]:
    """`new` for a match that `skipped` some of its line's indentation, and a note on that."""
    following = re.compile(r"\n([ \t]*+\S)").search(match.string, match.end() - 1)
    if indentation.is_relative(old, new, skipped, following=following[1] if following else ""):
        note = "old_string lacked some indentation, so the new lines were given it too."
        return indentation.shift(new, skipped), note
    if indentation.looks_wrong(old, new, skipped):
        return new, "old_string lacked some of its line's indentation: check that of the result."
    return new, None


def _without_numbers(new: str, match: re.Match[str], skipped: str) -> tuple[str, str]:
    """`new` without the numbers that begin its lines, if they can only be Read's; and a note."""
    text = match.string
    starts_line = skipped or text[match.start() - 1 : match.start()] in "\n\ufeff"
    note = "Read's line numbers were left out of new_string."
    if starts_line and re.match(_NUMBER, new):
        return re.sub(_NUMBER, "", new).removeprefix(skipped), note
    if _numbers_are_positions(new, text.count("\n", 0, match.start()) + 1):
        return re.sub(_NUMBER, "", new), note
    return new, "new_string seems to hold Read's line numbers, which were written too."


def _has_stray_numbers(text: str, reading: _Reading) -> bool:
    """Whether lines of `new` begin with a number and a tab, in a file that is not a table."""
    if not re.search(_NUMBER, reading.new) or re.search(r"\S\t", reading.old):
        return False
    is_table = re.search(r"\S\t", text.partition("\n")[0]) or re.search(_NUMBER, text)
    return not is_table


def _numbers_are_positions(new: str, first: int) -> bool:
    """Whether each number in `new` is that of the line on which it would land."""
    found = ((at, re.match(_NUMBER, line)) for at, line in enumerate(new.split("\n"), first))
    return all(match[0][:-1].strip() == str(at) for at, match in found if match)


def _changed_lines(before: str, after: str) -> str:
    lines = textfile.lines_of(after)
    head, tail = shared_ends(textfile.lines_of(before), lines)
    return textfile.excerpt(lines, head - 1, len(lines) - tail + 1)
