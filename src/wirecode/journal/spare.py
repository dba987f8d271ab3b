"""A second copy of the lines that a session's restrictions and rewinds rest on.

Skipping a damaged line is safe only for the conversation. Any other line may be the one that turned
on plan mode, set a budget or ended an undo, and nothing else in the log would tell. Every step
logs its usage, so of that line only the figures are copied, and a long session packs those.
"""

import binascii
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby, pairwise

from msgspec import Struct
from msgspec.json import decode
from msgspec.structs import astuple

from wirecode.core import records as r
from wirecode.core.text import to_json
from wirecode.journal.files import write_private
from wirecode.journal.lines import CHUNK, whole_lines
from wirecode.llm.messages import Usage

RUN = 500  # the most copies that are packed into one entry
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
    return _entry(record.seq, figures(record) or b" " + line)


def _entry(seq: int, copied: bytes) -> bytes:
    body = b"%d%b" % (seq, copied)
    return b"%08x %b" % (zlib.crc32(body), body)


def pack(path: str, start: int) -> None:
    """From that offset on, make one entry of each run of figures."""
    entries = []
    copies = read(path, start, size(path))
    for are_figures, group in groupby(copies, lambda copy: copy.line.startswith(b"[")):
        run = list(group)
        if are_figures:
            entries += [_packed(run[at : at + RUN]) for at in range(0, len(run), RUN)]
        else:
            entries += [_entry(copy.seq, b" " + copy.line) for copy in run]
    with open(path, "rb") as file:
        kept = file.read(start)
    write_private(path, kept + b"".join(entries))


def _packed(run: Sequence[Copy]) -> bytes:
    first = run[0].seq
    distances = [later.seq - copy.seq for copy, later in pairwise(run)]
    text = to_json([distances, [copy.line.decode() for copy in run]])
    packed = _entry(first, b"~" + binascii.b2a_base64(zlib.compress(text)))
    return min(packed, b"".join(_entry(copy.seq, copy.line) for copy in run), key=len)


def _unpacked(first: int, packed: bytes, start: int, end: int) -> list[Copy]:
    """Only with its last copy has such an entry been passed."""
    try:
        text = zlib.decompressobj().decompress(binascii.a2b_base64(packed), CHUNK)
        distances, lines = decode(text, type=tuple[list[int], list[str]])
        run = zip(accumulate(distances, initial=first), lines, strict=True)
        copies = [Copy(seq, line.encode(), start) for seq, line in run]
    except (ValueError, zlib.error):
        return []
    copies[-1].end = end
    return copies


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
                seq = body.removesuffix(copied)
                if seq and copied.startswith(b"~"):
                    yield from _unpacked(int(seq), copied[1:], end - size, end)
                elif seq:
                    yield Copy(int(seq), copied.removeprefix(b" "), end)


def size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0
