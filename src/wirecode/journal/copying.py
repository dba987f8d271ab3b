"""Reading a session that may be growing, and storing records as a new one."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from wirecode.core import records as r
from wirecode.core.records import MAIN, Record
from wirecode.journal import layout, reader, spare
from wirecode.journal.files import make_folder, write_private
from wirecode.journal.short_forms import line_of
from wirecode.llm.messages import Media, Message


def last_seq(folder: str) -> int:
    """Whoever reads the logs after this call finds every record up to that number."""
    return max((record.seq for record in reader.merged(folder)), default=0)


def store_copy(source: str, folder: str, records: Sequence[Record]) -> None:
    """Make `folder` a session of `records`, whose blobs it shares with `source`."""
    make_folder(f"{folder}/blobs")
    for name in {os.path.basename(name) for record in records for name in blobs(record)}:
        with suppress(FileNotFoundError):
            os.link(f"{source}/blobs/{name}", f"{folder}/blobs/{name}")
    lines = defaultdict[str, list[bytes]](lambda: [layout.header()])
    copies = defaultdict[str, list[bytes]](list)
    for record in records:
        line = line_of(record) + b"\n"
        lines[record.agent].append(line)
        if spare.is_copied(record):
            copies[record.agent].append(spare.entry(record, line))
    # A folder counts as a session once it has the main log, so a crash leaves no half of one.
    for agent in sorted(lines, key=lambda agent: agent == MAIN):
        path = reader.Log(folder, agent).path
        make_folder(os.path.dirname(path))
        write_private(spare.path_beside(path), b"".join(copies[agent]), sync=False)
        write_private(path, b"".join(lines[agent]))


def blobs(record: r.Record) -> set[str]:
    """The names of the files beside the log that `record` refers to."""
    match record:
        case (
            r.TurnPrompt(input=parts)
            | r.TurnSteer(input=parts)
            | r.AppendMessage(Message(content=parts))
            | r.LoopEvent(r.CallResult(content=parts))
        ):
            return {media.blob for media in parts if isinstance(media, Media)}
    return set()
