"""A cache of the main agent's state, so that a long session opens without replaying all of it.

It also holds the latest items, which are all that a client shows at first.

It is plain data. It is used only by the code and the features that made it, and only while the
log and its spare copy still begin with the bytes that it was made from.
"""

import os
import sys
import zlib
from collections import deque
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from wirecode.core import fold, state
from wirecode.core.errors import WirecodeError
from wirecode.core.logic import Features
from wirecode.core.records import Record
from wirecode.core.state import State
from wirecode.core.text import to_json
from wirecode.journal import layout, reader, spare
from wirecode.journal.files import write_private
from wirecode.journal.flat import FlatState, flatten, logged_in, unflatten
from wirecode.journal.lines import CHUNK
from wirecode.journal.stamps import code_stamp
from wirecode.llm import messages

if TYPE_CHECKING:
    from wirecode.core.transcript import Transcript

RECENT_RECORDS = 600  # whose items are kept
LONGEST_HEADER = 4096  # bytes
MOST_GROWTH = 4  # how many times the size of its log a state may have
_UNUSABLE = (OSError, ValueError, TypeError, LookupError, RecursionError, zlib.error)


class _Header(Struct):
    """The first line. The compressed body follows."""

    maker: str
    position: reader.Position
    log_crc: int
    spare_crc: int


class _Body(Struct):
    state: FlatState
    recent: msgspec.Raw  # decoded only for a client that asks for items


def load(log: reader.Log, features: Features) -> State:
    """The state to replay the rest of an unread `log` on; an empty one if there is no cache."""
    found = _read(log, features)
    return found[0] if found else State()


def latest_items(folder: str, features: Features, latest: int) -> "Transcript | None":
    """The end of the main agent's transcript up to that record, if there is a cache."""
    from wirecode.core.transcript import Recent, Transcript

    log = reader.Log(folder)
    if not (found := _read(log, features)):
        return None
    cached, recent = found
    transcript = Transcript.resumed(features, cached, msgspec.json.decode(recent, type=Recent))
    for record in takewhile(lambda record: record.seq <= latest, log):
        transcript.add(record)
    return transcript


def save(folder: str, features: Features) -> None:
    """Bring the cache up to date from the log alone. A damaged log gets none."""
    from wirecode.core.transcript import Recent, Transcript

    log = reader.Log(folder)
    with suppress(WirecodeError, *_UNUSABLE):
        replayed = load(log, features)
        spare.pack(spare.path_beside(log.path), log.spare_size)
        last: deque[Record] = deque()
        for record in log:
            last.append(record)
            if len(last) > RECENT_RECORDS:
                fold.apply(replayed, last.popleft(), features)
        if log.damage or log.torn or log.uncopied or log.version != layout.VERSION:
            return
        transcript = Transcript.resumed(features, replayed, Recent(replayed.seq))
        for record in last:
            transcript.add(record)
        flat = flatten(replayed, features, logged_in(log.path, log.lines))
        text = msgspec.json.encode(_Body(flat, msgspec.Raw(to_json(transcript.recent()))))
        if msgspec.json.decode(text, type=_Body).state == flat:
            header = msgspec.json.encode(_header(log, log.position(), features))
            write_private(log.snapshot_path, header + b"\n" + zlib.compress(text), sync=False)


def _read(log: reader.Log, features: Features) -> tuple[State, msgspec.Raw] | None:
    with suppress(*_UNUSABLE), open(log.snapshot_path, "rb") as file:
        header = msgspec.json.decode(file.readline(LONGEST_HEADER), type=_Header)
        if header == _header(log, header.position, features):
            most = MOST_GROWTH * min(header.position.size, os.path.getsize(log.path))
            packed = zlib.decompressobj()
            text = packed.decompress(file.read(most), most)
            if packed.eof:  # so its checksum was right
                body = msgspec.json.decode(text, type=_Body)
                found = unflatten(body.state, features, logged_in(log.path, header.position.lines))
                log.skip_to(header.position)
                return found, body.recent
    return None


def _header(log: reader.Log, position: reader.Position, features: Features) -> _Header:
    logics = (sys.modules[type(logic).__module__] for logic in features.all)
    modules = (state, fold, reader, messages, *logics)
    stamp = code_stamp(*(os.path.dirname(module.__file__ or "") for module in modules))
    return _Header(
        maker=" ".join([stamp, *(logic.name for logic in features.all)]),
        position=position,
        log_crc=_crc(log.path, position.size),
        spare_crc=_crc(spare.path_beside(log.path), position.spare_size),
    )


def _crc(path: str, size: int) -> int:
    """Of a file's first `size` bytes."""
    crc = 0
    with open(path, "rb") as file:
        while size > 0 and (chunk := file.read(min(size, CHUNK))):
            crc = zlib.crc32(chunk, crc)
            size -= len(chunk)
    return crc
