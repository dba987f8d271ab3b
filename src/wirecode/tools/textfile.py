"""What Read, Write and Edit agree on: size, encoding, and knowing a file by its content."""

import re

from msgspec import Struct

from wirecode.core.records import FileSeen
from wirecode.core.text import clean, clip
from wirecode.host.digests import sha256
from wirecode.tools import coverage
from wirecode.tools.base import Context, ToolError

MAX_BYTES = 16 * 2**20  # a larger file can be read in parts, but not changed
EXCERPT_CHARS = 2500
EXCERPT_LINE_CHARS = 500
BOM = "\ufeff"
INVALID = "[\udc80-\udcff]"  # how a byte that is not valid in the encoding is carried


class Change(Struct, frozen=True, kw_only=True):
    path: str  # the real path
    name: str  # as the model wrote it
    old: bytes | None  # None when the file is new
    new: bytes
    removed: bool = False  # `new` is then empty


def digest(data: bytes) -> str:
    return sha256(data)[:16]


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ToolError(f"Unknown encoding {encoding!r}. Examples: utf-16, cp1252, gbk.") from None


async def load(context: Context, path: str) -> bytes | None:
    """The content of a file that is about to change, or None if there is none yet."""
    host = context.host_of(path)
    stat = await host.stat(path)
    if stat and stat.size > MAX_BYTES:
        raise ToolError(f"{path} is over {MAX_BYTES >> 20} MiB. Change it with a shell command.")
    return await host.read(path) if stat else None


def decode(data: bytes, encoding: str) -> str:
    """Text that `encode` turns back into exactly `data`."""
    check_encoding(encoding)
    try:
        text = data.decode(encoding, "surrogateescape")
        if not data or text.encode(encoding, "surrogateescape") == data:
            return text
    except UnicodeError:
        pass
    raise ToolError(
        f"Saving this file as {encoding} would change other bytes in it. "
        "Pass its exact `encoding`, such as utf-16-be."
    )


def encode(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        raise ToolError(f"{text[error.start]!r} cannot be written in {encoding}.") from None


def cr_only(text: str) -> bool:
    """Whether lines end in a bare CR, as some spreadsheets still save them."""
    return "\r" in text and "\n" not in text


def refuse_loss(old: str, new: str) -> None:
    """Read shows an invalid byte as U+FFFD, and copying that back would destroy the byte."""
    if "\ufffd" in new and re.search(INVALID, old):
        raise ToolError(
            "This would replace bytes of another encoding with \ufffd. Pass the file's `encoding`."
        )


def refuse_pdf(text: str) -> None:
    """An uncompressed PDF looks like text, but finds its parts by their byte offsets."""
    if text.startswith("%PDF-"):
        raise ToolError("This file is a PDF, which a change to its text would corrupt. It is kept.")


def changed(context: Context, path: str, before: bytes, after: bytes) -> FileSeen:
    """Changing a part of a file teaches nothing about the rest, so it does not count as a read."""
    known = not before or coverage.first_unseen(context.state, path, digest(before)) is None
    return FileSeen(path, digest(after) if known else "", changed=True)


def lines_of(text: str) -> list[str]:
    """The lines as Read shows them."""
    return text.removeprefix(BOM).replace("\r\n", "\n").removesuffix("\n").split("\n")


def excerpt(lines: list[str], start: int, end: int) -> str:
    """`lines[start:end]`, numbered as Read does and short enough for any window."""
    shown = range(max(start, 0), min(end, len(lines)))
    rows = [f"{at + 1}\t{clip(lines[at], EXCERPT_LINE_CHARS)}" for at in shown]
    return clean(clip("\n".join(rows), EXCERPT_CHARS))
