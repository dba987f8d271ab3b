"""The patch format that GPT models are trained on: reading it, also out of a shell command."""

import posixpath
import re
import shlex
from typing import Literal

from msgspec import Struct

from wirecode.core.text import one_line
from wirecode.tools.base import ToolError

BEGIN = "*** Begin Patch"
END = "*** End Patch"

_HEADER = re.compile(r"(?m)^\*\*\* (Add File|Delete File|Update File|Move to): *(\S.*)")
_LINE_NUMBERS = re.compile(r"-(\d{1,9})(,\d+)? \+\d+(,\d+)? @@")  # as a unified diff has them
_FOLDER = r"""(?:[\w./~@+,:=-]|\\.|'[^'\n]*'|"[^"$`\\\n]*")++"""
_CD = rf"\s*(?:cd +({_FOLDER}) *&&\s*)?"
_CALL = re.compile(rf"{_CD}apply_?patch\b *(.*)", re.S)
_PIPED = re.compile(rf"{_CD}cat *(<<-? *[^\s|]+) *\| *apply_?patch *(\r?\n.*)", re.S)
_HERE = re.compile(r"""<<-? *(['"]?)\\?(\w+)\1[ \t]*\r?\n(.*)\n[ \t]*\2""", re.S)


class Hunk(Struct):
    anchors: list[str] = []  # lines to pass first, such as a class's and then a method's heading
    lines: list[tuple[str, str]] = []  # a sign (space, - or +) and the text
    at_end: bool = False
    after_line: int | None = None  # by a unified diff's numbers; it places a hunk of only + lines

    def side(self, sign: str) -> list[str]:
        """The lines before the change, for "-", or after it, for "+"."""
        return [text for mark, text in self.lines if mark in (" ", sign)]


class Section(Struct):
    """What a patch does to one file."""

    kind: Literal["add", "delete", "update"]
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = []

    @property
    def content(self) -> str:
        """The text of an added file."""
        return "".join(f"{text}\n" for hunk in self.hunks for _, text in hunk.lines)


def parse(text: str) -> list[Section]:
    """Raises ToolError that names the line at fault."""
    text = text.strip()
    if here := _HERE.fullmatch(text.removeprefix("apply_patch").lstrip()):
        text = here[3].strip()
    lines = re.split(r"\r?\n", text)
    if lines[0].strip() != BEGIN or lines[-1].strip() != END:
        raise ToolError(f"A patch begins with the line `{BEGIN}` and ends with `{END}`.")
    sections: list[Section] = []
    blanks = 0  # an empty line is an empty line of the file only if more of the hunk follows
    for number, line in enumerate(lines[1:-1], 2):
        if not line:
            blanks += 1
            continue
        try:
            _add_line(sections, line, blanks)
        except ValueError as problem:
            raise ToolError(f"Line {number} of the patch, {one_line(line)!r}, {problem}.") from None
        blanks = 0
    if not sections:
        raise ToolError("The patch names no file.")
    for section in sections:
        changes = any(sign != " " for hunk in section.hunks for sign, _ in hunk.lines)
        if section.kind == "update" and not changes and not section.move_to:
            raise ToolError(f"The patch has no - or + line for {section.path}.")
    return sections


def _add_line(sections: list[Section], line: str, blanks: int) -> None:
    header = _HEADER.fullmatch(line.rstrip())
    match header and header[1], sections[-1] if sections else None:
        case "Add File", _ if header:
            sections.append(Section("add", header[2], hunks=[Hunk()]))
        case "Delete File", _ if header:
            sections.append(Section("delete", header[2]))
        case "Update File", _ if header:
            sections.append(Section("update", header[2], hunks=[Hunk()]))
        case "Move to", Section(kind="update", move_to=None) as section if header:
            section.move_to = header[2]
        case None, Section(kind="add", hunks=[hunk]):
            if line.startswith("+"):
                hunk.lines += [("+", "")] * blanks
                hunk.lines.append(("+", line[1:]))
            elif line.rstrip() != "*** End of File":
                raise ValueError("must begin with +, as every line of a new file does")
        case None, Section(kind="update", hunks=hunks):
            _add_to_hunks(hunks, line, blanks)
        case _:
            raise ValueError("should be `*** Add File:`, `*** Update File:` or `*** Delete File:`")


def _add_to_hunks(hunks: list[Hunk], line: str, blanks: int) -> None:
    if line.rstrip() == "*** End of File":
        hunks[-1].at_end = True
    elif line.startswith("@@"):
        if hunks[-1].lines:
            hunks.append(Hunk())
        anchor = line[2:].strip()
        if numbers := _LINE_NUMBERS.match(anchor):
            first = int(numbers[1])  # an empty range is named by the line before it
            hunks[-1].after_line = first if numbers[2] == ",0" else max(first - 1, 0)
        elif anchor := anchor.removesuffix("@@").strip():
            hunks[-1].anchors.append(anchor)
    elif line[0] in " -+":
        if hunks[-1].lines:
            hunks[-1].lines += [(" ", "")] * blanks
        hunks[-1].lines.append((line[0], line[1:]))
    else:
        raise ValueError("must begin with a space, -, + or @@")


def in_command(command: str, cwd: str) -> str | None:
    """The patch that a shell command applies from `cwd`, with paths from the working folder.

    None for any other command. Raises ValueError if the command does more besides.
    """
    if not (call := _CALL.fullmatch(command.rstrip()) or _PIPED.fullmatch(command.rstrip())):
        return None
    given = "".join(call.groups()[1:])
    if here := _HERE.fullmatch(given):
        words = [here[3]]
    else:
        words = [] if given.startswith("<<") else shlex.split(given)
    if len(words) != 1 or not words[0].rstrip().endswith(END):
        raise ValueError(f"apply_patch must be the whole command, and its patch end with `{END}`")
    folder = _under(cwd, shlex.split(call[1])[0]) if call[1] else cwd
    return _HEADER.sub(lambda header: f"*** {header[1]}: {_under(folder, header[2])}", words[0])


def _under(folder: str, path: str) -> str:
    return path if path.startswith("~") else posixpath.join(folder, path)
