"""Prompts, text, diffs and the results of commands, to and from the protocol's content blocks."""

import base64
import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema as s
from msgspec import Struct

from wirecode.core.actions import Display
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import CommandResult

_HUNK = re.compile(r"@@ -\d+,(\d+) \+\d+,(\d+) @@")
_LINES = re.compile(r"L?(\d+)(?:[-:]L?(\d+))?")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_CUT = re.compile(r"\\ [\d,]+ more lines")


class Draft(Struct):
    """What the user sent: words, the files that they link to, and images."""

    text: str = ""
    files: list[str] = []
    images: list[bytes] = []
    warnings: list[str] = []  # about what had to be left out


def read_prompt(blocks: list[Any]) -> Draft:
    draft = Draft()
    for block in blocks:
        match block:
            case s.TextContentBlock():
                draft.text += block.text
            case s.ImageContentBlock():
                draft.images.append(_decoded(block.data, "An image"))
            case s.ResourceContentBlock(uri=uri) if uri.startswith("file://"):
                _link(draft, uri)
            case s.EmbeddedResourceContentBlock(resource=s.TextResourceContents() as resource):
                draft.text += _context(resource.uri, resource.text)
            case s.EmbeddedResourceContentBlock(resource=s.BlobResourceContents() as blob):
                _embed(draft, blob)
            case s.ResourceContentBlock(uri=uri):
                draft.text += f" {uri} "
            case _:
                raise WirecodeError("INVALID", "A prompt can hold only text, images and links.")
    return draft


def _link(draft: Draft, uri: str) -> None:
    parts = urlsplit(uri)
    path = unquote(parts.path)
    draft.files.append(path)
    draft.text += f" @{path} "
    if lines := _LINES.fullmatch(parts.fragment):
        first, last = lines.groups()
        draft.text += f"(lines {first}-{last}) " if last else f"(line {first}) "


def _embed(draft: Draft, blob: s.BlobResourceContents) -> None:
    data = _decoded(blob.blob, "An attachment")
    kind = (blob.mime_type or "application/octet-stream").lower()
    if kind in _IMAGES:
        draft.images.append(data)
    elif kind.startswith("text/") or kind.endswith(("json", "xml")):
        draft.text += _context(blob.uri, data.decode("utf-8-sig", errors="replace"))
    else:
        # The model is given the address, since a tool may be able to read what is there.
        left_out = f"The attachment {blob.uri} ({kind}) is binary, so its content was left out."
        draft.text += f" [{left_out}] "
        draft.warnings.append(left_out)


def _context(uri: str, words: str) -> str:
    return f'\n<context from="{uri}">\n{words}\n</context>\n'


def _decoded(data: str, what: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        raise WirecodeError("INVALID", f"{what} is not valid base64.") from None


# ---- Messages


def message(words: str) -> s.AgentMessageChunk:
    return s.AgentMessageChunk(content=s.TextContentBlock(text=words))


def note(words: str) -> s.AgentMessageChunk:
    return message(f"\n\n> {one_line(words, 1000)}\n\n")


def command_result(result: CommandResult) -> list[s.AgentMessageChunk]:
    """An editor cannot be asked to choose, so choices are listed as the commands to type."""
    lines = [result.title] if result.title else []
    width = max((len(name) for name, _ in result.rows), default=0)
    lines += [f"{name:{width}}  {value}" for name, value in result.rows]
    if result.text:
        lines.append(result.text)
    for choice in result.choices:
        mark = "*" if choice.current else " "
        lines.append(f"{mark} {choice.command}  {choice.label}  {choice.detail}".rstrip())
    if result.session:
        lines.append(f"To go on in session {result.session}, open it from the editor's list.")
    blocks = [_fenced("\n".join(lines))] if lines else []
    if result.diff:
        blocks.append(_fenced(result.diff, "diff"))
    return [message(f"{block}\n") for block in blocks]


# ---- What a tool call shows


def text(words: str) -> s.ContentToolCallContent:
    return s.ContentToolCallContent(content=s.TextContentBlock(text=words))


def code(words: str) -> s.ContentToolCallContent:
    return text(_fenced(words))


def _fenced(words: str, language: str = "") -> str:
    """Editors read text as Markdown, so output goes in a fence that it cannot close."""
    fence = "`" + max(re.findall("``+", words), key=len, default="``")
    return f"{fence}{language}\n{words}\n{fence}"


def displayed(display: Display | None, cwd: str) -> list[Any]:
    if not (display and display.body):
        return []
    if display.kind == "markdown":
        return [text(display.body)]
    if display.kind != "diff":
        return [code(display.body)]
    shown: list[Any] = []
    for file in _files(display.body):
        if file.old_path != file.new_path or not file.hunks:  # no hunk would tell of that
            shown.append(code(f"--- {file.old_path}\n+++ {file.new_path}"))
        path = os.path.join(cwd, file.new_path)
        # The protocol wants a diff as the text before and after, so each hunk is one.
        shown += [
            s.FileEditToolCallContent(
                path=path, old_text="".join(hunk.old) or None, new_text="".join(hunk.new)
            )
            for hunk in file.hunks
        ]
    return shown or [code(display.body)]  # a patch that could not be tried yet


class _Hunk(Struct):
    old_count: int
    new_count: int
    old: list[str] = []
    new: list[str] = []

    @property
    def complete(self) -> bool:
        return len(self.old) >= self.old_count and len(self.new) >= self.new_count


class _File(Struct):
    old_path: str
    new_path: str
    hunks: list[_Hunk] = []


def _files(diff: str) -> list[_File]:
    """Lines are counted, since a removed "-- a" above an added "++ b" looks like a header."""
    files: list[_File] = []
    hunk: _Hunk | None = None
    previous = ""
    for line in diff.split("\n"):
        if _CUT.fullmatch(line):
            hunk = None
        elif hunk and not hunk.complete:
            if line.startswith((" ", "-")):
                hunk.old.append(f"{line[1:]}\n")
            if line.startswith((" ", "+")):
                hunk.new.append(f"{line[1:]}\n")
        elif line.startswith("+++ ") and previous.startswith("--- "):
            files.append(_File(previous[4:], line[4:]))
        elif files and (header := _HUNK.match(line)):
            hunk = _Hunk(int(header[1]), int(header[2]))
            files[-1].hunks.append(hunk)
        previous = line
    return files
