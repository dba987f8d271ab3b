"""Reads the file in which git keeps an index, as gitformat-index(5) lays it out. Pure."""

import struct
from stat import S_ISREG

from msgspec import Struct

_HEADER = struct.Struct(">4sII")
_ENTRY = struct.Struct(">4I4x3I4xI20sH")
_EXTENSION = struct.Struct(">4sI")
_HASH_BYTES = 20
_MORE_FLAGS = 0x4000
_NAME_LENGTH = 0x0FFF
_EMPTY_BLOB = bytes.fromhex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")


class Entry(Struct, frozen=True, gc=False):
    """A blob, and what its file was like when git last read or wrote it."""

    path: str
    changed: int
    changed_ns: int
    written: int
    written_ns: int
    inode: int
    mode: int
    owner: int
    size: int
    blob: bytes
    flags: int

    @property
    def is_trusted(self) -> bool:
        """Whether it is a file that git vouches for, by keeping its size and setting no flag.

        Flags mark what is assumed unchanged, in conflict, skipped or yet to be added.
        """
        is_plain = S_ISREG(self.mode) and self.flags <= _NAME_LENGTH
        return is_plain and (self.size > 0 or self.blob == _EMPTY_BLOB)


def entries(data: bytes) -> list[Entry]:
    """Raises `ValueError` for an index that is damaged, split or sparse."""
    try:
        signature, version, count = _HEADER.unpack_from(data)
        if signature != b"DIRC" or version not in (2, 3, 4):
            raise ValueError("not an index that we know")
        found, at = _entries(data, version, count)
        while at < len(data) - _HASH_BYTES:
            name, size = _EXTENSION.unpack_from(data, at)
            if name[:1].islower():  # git's sign for one that changes what the entries mean
                raise ValueError("the index is split or sparse")
            at += _EXTENSION.size + size
    except (struct.error, IndexError) as error:
        raise ValueError("the index is cut short") from error
    return found


def _entries(data: bytes, version: int, count: int) -> tuple[list[Entry], int]:
    found = []
    at = _HEADER.size
    path = b""
    for _ in range(count):
        fields = _ENTRY.unpack_from(data, at)
        start = at + _ENTRY.size + (2 if fields[-1] & _MORE_FLAGS else 0)
        if version == 4:  # each path is told by how it differs from the one before
            dropped, start = _number(data, start)
            end = data.index(0, start)
            path = path[: len(path) - dropped] + data[start:end]
            at = end + 1
        else:
            end = data.index(0, start)
            path = data[start:end]
            at += (end - at + 8) & ~7
        found.append(Entry(path.decode("utf-8", "surrogateescape"), *fields))
    return found, at


def _number(data: bytes, at: int) -> tuple[int, int]:
    """One in git's encoding of varying length, and where it ends."""
    number = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        number = (number + 1) << 7 | data[at] & 0x7F
    return number, at + 1
