"""Reading logs, a line at a time, whichever released version wrote them."""

import heapq
import os
from collections.abc import Callable, Container, Iterator

import msgspec

from wirecode.core import codec
from wirecode.core.errors import WirecodeError
from wirecode.core.records import MAIN, Record, Unknown, record_types
from wirecode.journal.migrations import MIGRATIONS, Migration

VERSION = 2
TAIL_BYTES = 8192
decode: Callable[[bytes], Record] = codec.decoder(record_types())


class Metadata(msgspec.Struct, tag_field="type", tag="metadata"):
    """A log's first line. A later one governs the lines after it."""

    format: str
    version: int


class Log:
    """One agent's log. Iterating yields the records not yet read, and notes damaged lines."""

    def __init__(self, folder: str, agent: str = MAIN) -> None:
        self.path = f"{folder}/agents/{agent}/wire.jsonl"
        self.version = 0
        self.size = self.lines = 0  # of the complete lines
        self.torn = b""  # a last line without its end
        self.damaged: list[int] = []  # line numbers
        self._migrations: list[Migration] = []

    def __iter__(self) -> Iterator[Record]:
        with open(self.path, "rb") as file:
            file.seek(self.size)
            self.torn = b""
            for line in file:
                if not line.endswith(b"\n"):
                    self.torn = line
                    return
                self.size += len(line)
                self.lines += 1
                if record := self._record(line):
                    yield record

    def _record(self, line: bytes) -> Record | None:
        try:
            record = decode(line)
        except (ValueError, RecursionError):
            record = None
        # Every record is numbered, so a line of an unknown type that is not is no record.
        if record is None or not self.version or (type(record) is Unknown and not record.seq):
            self._not_a_record(line)
            return None
        for migrate in self._migrations:
            record = migrate(record)
        return record

    def _not_a_record(self, line: bytes) -> None:
        try:
            metadata = msgspec.json.decode(line, type=Metadata)
        except (ValueError, RecursionError):
            metadata = None
        if metadata and metadata.format == "wirecode" and metadata.version > 0:
            self.version = metadata.version
            self._migrations = [MIGRATIONS[old]() for old in range(self.version, VERSION)]
        elif self.version and line.strip():
            self.damaged.append(self.lines)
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


def header() -> bytes:
    return msgspec.json.encode(Metadata("wirecode", VERSION)) + b"\n"


def agents(folder: str) -> list[str]:
    """The agents that have a log: main, then the others in the order of their start."""
    names = (n for n in os.listdir(f"{folder}/agents") if os.path.exists(Log(folder, n).path))
    return sorted(names, key=lambda name: (name != MAIN, len(name), name))


def merged(folder: str, only: Container[str] | None = None) -> Iterator[Record]:
    """The records of a session's agents, or `only` of these, in the order of their events."""
    logs = [Log(folder, agent) for agent in agents(folder) if only is None or agent in only]
    return heapq.merge(*logs, key=lambda record: record.seq)


def last_record(folder: str, agent: str) -> Record | None:
    """From the end of a log alone; None if that is not a whole record, or a very long one."""
    with open(Log(folder, agent).path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = file.read()
    try:
        record = decode(tail.removesuffix(b"\n").rpartition(b"\n")[2])
    except (ValueError, RecursionError):
        return None
    return record if record.seq and tail.endswith(b"\n") else None
