"""A second copy of the lines that a session's restrictions and rewinds rest on.

Skipping a damaged line is safe only for the conversation. Any other line may be the one that turned
on plan mode, set a budget or ended an undo, and nothing else in the log would tell.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from wirecode.core import records as r
from wirecode.journal.lines import whole_lines

_CONVERSATION = frozenset(
    {
        r.TurnPrompt,
        r.TurnSteer,
        r.Deliver,
        r.TurnStopping,
        r.TurnEnded,
        r.StepBegin,
        r.StepFailed,
        r.AppendMessage,
        r.News,
        r.LoopEvent,
        r.FileSeen,
        r.CompactionComplete,
        r.ShellEnded,
    }
)


class Copy(Struct):
    seq: int
    line: bytes  # with its end
    end: int  # of its entry in the file


def path_beside(log: str) -> str:
    return log.rpartition("/")[0] + "/spare"


def is_copied(record: r.Record) -> bool:
    """A new type of record is, unless it is listed here."""
    if type(record) is r.ConfigUpdate and (record.system or record.tools):
        return bool(record.sandbox or record.profile or record.ssh)
    return type(record) not in _CONVERSATION


def entry(seq: int, line: bytes) -> bytes:
    """The checksum says which of two lines that differ is the damaged one."""
    body = b"%d %b" % (seq, line)
    return b"%08x %b" % (zlib.crc32(body), body)


def read(path: str, start: int, stop: int) -> Iterator[Copy]:
    """The sound copies between two offsets."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        end = file.seek(start)
        for line, size in whole_lines(file):
            end += size
            if end > stop:
                return
            if line[:8] == b"%08x" % zlib.crc32(line[9:]):
                seq, _, copied = line[9:].partition(b" ")
                if seq.isdigit():
                    yield Copy(int(seq), copied, end)


def size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0
