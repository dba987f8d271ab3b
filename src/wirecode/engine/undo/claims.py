"""Which files other sessions say, in their logs, that they were changing."""

import contextlib
import glob
import math
import os

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Span
from wirecode.core.undo import COMMAND_MS
from wirecode.journal import reader


class PathClaim(Struct):
    path: str
    time: int
    until: float  # a command may change the path at any time up to then


def of_others(own_folder: str, ssh: str, since: int) -> list[PathClaim]:
    """Of the sessions on the same machine whose logs have grown `since` about that time."""
    sessions = os.path.dirname(os.path.dirname(own_folder))
    recent = set()
    for log in glob.glob(f"{glob.escape(sessions)}/*/*/agents/*/wire.jsonl"):
        with contextlib.suppress(OSError):
            if os.path.getmtime(log) * 1000 >= since - COMMAND_MS:
                recent.add(log.rpartition("/agents/")[0])
    claims = [claim for folder in recent - {own_folder} for claim in _read(folder, ssh)]
    if not claims:
        return []
    # A fork begins with a copy of its original's log.
    ours = {(claim.path, claim.time) for claim in _read(own_folder, ssh)}
    return [claim for claim in claims if (claim.path, claim.time) not in ours]


def during(claims: list[PathClaim], span: Span) -> frozenset[str]:
    """The paths that are another session's among the changes of this span.

    One that the span named too is the other's only if the other named it meanwhile.
    """
    end = math.inf if span.ended is None or not span.after else span.ended
    named = span.covered | span.targets
    return frozenset(
        claim.path
        for claim in claims
        if claim.time <= end and span.time <= (claim.time if claim.path in named else claim.until)
    )


def _read(folder: str, ssh: str) -> list[PathClaim]:
    claims: list[PathClaim] = []
    running: list[PathClaim] = []
    here = not ssh
    with contextlib.suppress(OSError, WirecodeError):  # deleted meanwhile, or of a newer release
        for record in reader.merged(folder):
            match record:
                case r.ConfigUpdate(ssh=str(target)):
                    here = target.partition("/")[0] == ssh.partition("/")[0]
                case r.FileSeen(changed=True) if here:
                    claims.append(PathClaim(record.path, record.time, record.time))
                case r.Checkpoint(phase="before") | r.RewindBegin() if here:
                    targets = record.targets if isinstance(record, r.Checkpoint) else ()
                    named = [PathClaim(p, record.time, math.inf) for p in (*record.paths, *targets)]
                    claims += named
                    running += named
                case r.Checkpoint(phase="after") | r.Rewind() if record.agent == r.MAIN:
                    for claim in running:
                        claim.until = record.time
                    running = []
    return claims
