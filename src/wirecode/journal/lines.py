"""A file's lines, in bounded memory whatever damage has done to it."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from wirecode.journal.files import open_private

LONGEST_LINE = 128 << 20  # bytes
CHUNK = 1 << 20


def whole_lines(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each line that has its end, and its size. Of one that is too long, only the start is kept."""
    while line := file.readline(CHUNK):
        size = len(line)
        piece = line
        while not piece.endswith(b"\n"):
            if len(piece) < CHUNK:
                return
            piece = file.readline(CHUNK)
            size += len(piece)
        if CHUNK < size <= LONGEST_LINE:
            file.seek(-size, os.SEEK_CUR)
            line = file.read(size)
        yield line, size


def move_tail(path: str, start: int, aside: str) -> None:
    """Cut a file at `start`, keeping the rest in `aside`. A run of zeros takes no room there."""
    with open(path, "rb") as file, open_private(aside, "wb") as copy:
        file.seek(start)
        while chunk := file.read(CHUNK):
            if chunk == bytes(len(chunk)):
                copy.seek(len(chunk), os.SEEK_CUR)
            else:
                copy.write(chunk)
        copy.truncate()
        os.fsync(copy.fileno())
    os.truncate(path, start)
