"""Reading logs, a line at a time, whichever released version wrote them."""

import heapq
import os
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import BinaryIO

import msgspec

from wirecode.core import codec
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.records import MAIN, Record, Unknown, record_types
from wirecode.journal import short_forms, spare
from wirecode.journal.layout import VERSION, Metadata, agents, header, log_path
from wirecode.journal.lines import whole_lines
from wirecode.journal.migrations import MIGRATIONS, Migration

TAIL_BYTES = 8192
decode: Callable[[bytes], Record] = codec.decoder(record_types())
_SETTINGS = (r.SetMode, r.LimitsUpdate, r.ConfigUpdate, r.Rewind, r.Extension, Unknown)


class Damage(msgspec.Struct):
    """What was wrong with a log, by line number."""

    skipped: list[int] = []
    missing_before: list[int] = []
    strange: list[int] = []  # of a type that the writer cannot have given them
    restored: int = 0  # records that were taken from the spare copy

    def __bool__(self) -> bool:
        return bool(self.skipped or self.missing_before or self.strange)

    def __str__(self) -> str:
        kinds = {
            "skipped damaged line": self.skipped,
            "a record is missing before line": self.missing_before,
            "an unknown type of record is in line": self.strange,
        }
        return "; ".join(
            f"{what} {', '.join(map(str, lines[:10]))}{' and more' if lines[10:] else ''}"
            for what, lines in kinds.items()
            if lines
        )


class Position(msgspec.Struct, kw_only=True):
    """How far a sound log of today's version has been read."""

    size: int
    lines: int
    spare_size: int
    seq: int
    numbered_alone: bool


class Log:
    """One agent's log. Iterating yields the records not yet read, and notes any damage.

    Where a line with a spare copy is lost or changed, the copy is yielded in its place.
    """

    def __init__(self, folder: str, agent: str = MAIN, *, use_spare: bool = True) -> None:
        self.path = log_path(folder, agent)
        self.version = 0
        self.size = self.lines = 0  # of the complete lines
        self.torn = False  # the last line lacks its end
        self.damage = Damage()
        self.spare_size = 0  # of the copies that belong to the lines so far
        self.uncopied: list[bytes] = []  # the entries that later lines should have there
        self._agent = agent
        self._use_spare = use_spare
        self._migrations: list[Migration] = []
        self._copies: Iterator[spare.Copy] = iter(())
        self._copy: spare.Copy | None = None  # the next one
        self._last: Record | None = None
        self._skipped_last = False
        self._numbered_alone = agent == MAIN  # no other log has taken a number so far

    @property
    def snapshot_path(self) -> str:
        return f"{os.path.dirname(self.path)}/snapshot"

    def position(self) -> Position:
        return Position(
            size=self.size,
            lines=self.lines,
            spare_size=self.spare_size,
            seq=self._last.seq if self._last else 0,
            numbered_alone=self._numbered_alone,
        )

    def skip_to(self, position: Position) -> None:
        self.version = VERSION
        self.size = position.size
        self.lines = position.lines
        self.spare_size = position.spare_size
        self._last = Record(seq=position.seq)
        self._numbered_alone = position.numbered_alone

    def __iter__(self) -> Iterator[Record]:
        # Copies are written after their lines, so each of these has its line in a growing log.
        path = spare.path_beside(self.path)
        self._copies = spare.read(path, self.spare_size, spare.size(path) if self._use_spare else 0)
        self._copy = next(self._copies, None)
        with open(self.path, "rb") as file:
            file.seek(self.size)
            for line, size in whole_lines(file):
                self.size += size
                self.lines += 1
                if record := self._record(line):
                    yield from self._checked(record, line, file)
            self.torn = file.tell() > self.size
        yield from self._lost_at_end()

    def _record(self, line: bytes) -> Record | None:
        record = _decoded(line)
        if record is None or not self.version:
            self._not_a_record(line)
            return None
        return record

    def _checked(self, record: Record, line: bytes, file: BinaryIO) -> Iterator[Record]:
        expected = self._last.seq + 1 if self._last else 1
        has_gap = self._numbered_alone and record.seq > expected and not self.damage
        if has_gap or (self._copy and self._copy.seq < record.seq):
            following = _peek(file)
            if following and following.seq <= record.seq:  # it is the number that is wrong
                self._skip()
                return
            if not self._skipped_last:
                self.damage.missing_before.append(self.lines)
        self._skipped_last = False
        while self._copy and self._copy.seq < record.seq:
            yield from self._restored(self._copy)
        if self._copy and self._copy.seq == record.seq:
            if not _says_the_same(self._copy.line, line, record):
                self.damage.skipped.append(self.lines)
                yield from self._restored(self._copy)
                return
            self._pass(self._copy)
        elif spare.is_copied(record):
            if type(record) is Unknown and (self._copy or _is_misspelt(record.type)):
                self.damage.strange.append(self.lines)
            elif not self._copy:
                self.uncopied.append(spare.entry(record, line))
        yield self._taken(record)

    def _lost_at_end(self) -> Iterator[Record]:
        if self._skipped_last:
            while self._copy:
                yield from self._restored(self._copy)
        elif (copy := self._copy) and self._last and copy.seq == self._last.seq + 1:
            # A log that was cut elsewhere is what a crash leaves, and recovery goes on from there.
            finishes = type(self._last) is r.RewindBegin
            is_setting = isinstance(_decoded(copy.line), _SETTINGS) and not finishes
            if is_setting and next(self._copies, None) is None:
                self.damage.missing_before.append(self.lines + 1)
                yield from self._restored(copy)

    def _restored(self, copy: spare.Copy) -> Iterator[Record]:
        self._pass(copy)
        time = self._last.time if self._last else 0
        if record := _decoded(copy.line) or spare.from_figures(copy, agent=self._agent, time=time):
            self.damage.restored += 1
            yield self._taken(record)

    def _pass(self, copy: spare.Copy) -> None:
        self.spare_size = copy.end
        self._copy = next(self._copies, None)

    def _taken(self, record: Record) -> Record:
        for migrate in self._migrations:
            record = migrate(record)
        self._last = record
        if type(record) is r.AgentSpawned:
            self._numbered_alone = False
        return record

    def _skip(self) -> None:
        self.damage.skipped.append(self.lines)
        self._skipped_last = True

    def _not_a_record(self, line: bytes) -> None:
        try:
            metadata = msgspec.json.decode(line, type=Metadata)
        except (ValueError, RecursionError):
            metadata = None
        if metadata and metadata.format == "wirecode" and metadata.version > 0:
            self.version = metadata.version
            self._migrations = [MIGRATIONS[old]() for old in range(self.version, VERSION)]
        elif self.version and line.strip():
            self._skip()
        if not self.version:
            raise WirecodeError(
                "LOG_DAMAGED",
                f"{self.path}: line 1 is damaged, so the format is unknown. If Wirecode wrote this "
                f"file, make that line {header().decode().strip()} and try again.",
            )
        if self.version > VERSION:
            raise WirecodeError(
                "LOG_TOO_NEW",
                f"{self.path} was written by a newer Wirecode (log version {self.version}; this "
                f"one reads up to {VERSION}). Upgrade to open it.",
            )


def _decoded(line: bytes) -> Record | None:
    try:
        record = decode(line)
    except (ValueError, RecursionError):
        return None
    short_forms.complete(record)
    return record if record.seq else None  # every record is numbered


@lru_cache
def _is_misspelt(name: str) -> bool:
    """Any other unknown type may be a later release's."""
    from difflib import get_close_matches

    known = [str(kind.__struct_config__.tag) for kind in record_types()]
    return bool(get_close_matches(name[:100], known, n=1, cutoff=0.8))


def _peek(file: BinaryIO) -> Record | None:
    at = file.tell()
    line, _ = next(whole_lines(file), (b"", 0))
    file.seek(at)
    return _decoded(line)


def _says_the_same(copy: bytes, line: bytes, record: Record) -> bool:
    return copy in (line, spare.figures(record)) or _decoded(copy) == record


def merged(folder: str, only: Container[str] | None = None) -> Iterator[Record]:
    """The records of a session's agents, or `only` of these, in the order of their events."""
    logs = [Log(folder, agent) for agent in agents(folder) if only is None or agent in only]
    return heapq.merge(*logs, key=lambda record: record.seq)


def last_record(folder: str, agent: str) -> Record | None:
    """From the end of a log alone; None if that is not a whole record, or a very long one."""
    with open(log_path(folder, agent), "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = file.read(TAIL_BYTES)
    if not tail.endswith(b"\n"):
        return None
    return _decoded(tail[:-1].rpartition(b"\n")[2])
