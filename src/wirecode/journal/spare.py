"""A second copy of the lines that a session's restrictions and rewinds rest on.

Skipping a damaged line is safe only for the conversation. Any other line may be the one that turned
on plan mode, set a budget or ended an undo, and nothing else in the log would tell. Every step
logs its usage, so of that line only the figures are copied.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.json import decode
from msgspec.structs import astuple

from wirecode.core import records as r
from wirecode.core.text import to_json
from wirecode.journal.lines import whole_lines
from wirecode.llm.messages import Usage

_Figures = tuple[str, tuple[int, int, int, int], float | None, bool]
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
    line: bytes  # with its end, or the `figures` of a usage record
    end: int  # of its entry in the file


def path_beside(log: str) -> str:
    return log.rpartition("/")[0] + "/spare"


def is_copied(record: r.Record) -> bool:
    """A new type of record is, unless it is listed here."""
    if type(record) is r.ConfigUpdate and (record.system or record.tools):
        return bool(record.sandbox or record.profile or record.ssh)
    return type(record) not in _CONVERSATION


def entry(record: r.Record, line: bytes) -> bytes:
    """The checksum says which of two lines that differ is the damaged one."""
    # Release 0.2.0 takes an entry with a space after its number for a line, and skips any other.
    body = b"%d%b" % (record.seq, figures(record) or b" " + line)
    return b"%08x %b" % (zlib.crc32(body), body)


def figures(record: r.Record) -> bytes | None:
    if type(record) is not r.UsageRecord:
        return None
    return to_json([record.model, astuple(record.usage), record.cost, record.aside]) + b"\n"


def from_figures(copy: Copy, *, agent: str, time: int) -> r.UsageRecord | None:
    try:
        model, counts, cost, aside = decode(copy.line, type=_Figures)
    except (ValueError, RecursionError):
        return None
    usage = Usage(*counts)
    return r.UsageRecord(model, usage, cost, aside=aside, seq=copy.seq, time=time, agent=agent)


def read(path: str, start: int, stop: int) -> Iterator[Copy]:
    """The sound copies between two offsets."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        end = file.seek(start)
        for line, size in whole_lines(file):
            end += size
            if end > stop:
                return
            body = line[9:]
            if line[:8] == b"%08x" % zlib.crc32(body):
                copied = body.lstrip(b"0123456789")
                if seq := body.removesuffix(copied):
                    yield Copy(int(seq), copied.removeprefix(b" "), end)


def size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0
