"""Checks a session's logs and blobs, and changes nothing."""

import hashlib
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import apply
from wirecode.core.state import State
from wirecode.journal import layout, reader
from wirecode.journal.copying import blobs, last_seq
from wirecode.journal.files import load_blob
from wirecode.journal.requests import rebuild


class LogCheck(Struct):
    records: int = 0
    requests: int = 0  # rebuilt, and equal to their logged digest
    problems: list[str] = []
    warnings: list[str] = []


def verify(folder: str) -> LogCheck:
    report = LogCheck()
    last = last_seq(folder)
    numbers = [0]
    names: set[str] = set()
    for agent in layout.agents(folder):
        log = reader.Log(folder, agent, use_spare=False)
        records = [record for record in log if record.seq <= last]
        numbers += [record.seq for record in records]
        names.update(*map(blobs, records))
        found = [f"line {number} is damaged" for number in log.damage.skipped]
        mended = reader.Log(folder, agent)
        deque(mended, maxlen=0)
        if mended.damage.restored:
            found.append(f"it differs from its spare copy: {mended.damage}")
        if log.torn:
            found.append("the last line is unfinished; opening the session sets it aside")
        found += _disorders(records)
        differing = []
        try:
            for request in rebuild(folder, records):
                if request.differs:
                    differing.append(request.step)
                elif request.logged:
                    report.requests += 1
        except WirecodeError as error:
            found.append(f"its requests cannot be rebuilt: {error}")
        report.problems += [f"{log.path}: {problem}" for problem in found]
        if differing:
            report.warnings.append(
                f"{log.path}: {len(differing)} rebuilt requests, from step {differing[0]} on, "
                "differ from those sent: the log was changed, or this version encodes differently"
            )
    for one, other in pairwise(sorted(numbers)):
        if other != one + 1:
            wrong = "is used twice" if other == one else f"is followed by {other}"
            report.problems.append(f"{folder}: seq {one} {wrong}")
    report.problems += filter(None, (_check_blob(folder, name) for name in sorted(names)))
    report.records = len(numbers) - 1
    return report


def _disorders(records: list[r.Record]) -> Iterator[str]:
    """What the fold puts up with, though no writer does it."""
    state = State()
    for record in records:
        waiting = [id for id, call in state.calls.items() if not call.result]
        if record.seq <= state.seq:
            yield f"seq {record.seq} comes after {state.seq}"
        match record:
            case r.LoopEvent(event) if event.id not in waiting:
                yield f"seq {record.seq} belongs to no open call"
            case r.StepBegin() | r.TurnEnded() if waiting:
                yield f"call {waiting[0]} has no result before seq {record.seq}"
            case r.Rewind(to) if to is not None and to not in state.past.heads:
                yield f"seq {record.seq} rewinds to {to}, where no turn began"
        apply(state, record)


def _check_blob(folder: str, name: str) -> str:
    try:
        intact = hashlib.sha256(load_blob(folder, name)).hexdigest() == name
    except OSError:
        return f"{folder}/blobs/{name} is missing"
    return "" if intact else f"{folder}/blobs/{name} is damaged"
