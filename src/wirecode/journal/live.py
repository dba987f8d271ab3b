"""The sessions that some process has open, and what their logs say that they are doing."""

import fcntl
import os
from contextlib import suppress
from typing import BinaryIO

import msgspec

from wirecode.core import agent
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.logic import NO_FEATURES, Features
from wirecode.core.state import Ask, State
from wirecode.core.text import one_line
from wirecode.core.views import LiveSession
from wirecode.journal.catalog import Opening
from wirecode.journal.reader import Log

ORDER = ("waiting", "interrupted", "running", "idle")


def live_sessions(home: str, features: Features = NO_FEATURES) -> list[LiveSession]:
    """Those that wait for an answer come first, and among them the one that has waited longest."""
    found = []
    with suppress(FileNotFoundError):
        for id in os.listdir(f"{home}/live"):
            with suppress(OSError, ValueError, WirecodeError):  # closed or deleted meanwhile
                if "." not in id and (opening := _opening(f"{home}/live/{id}")):
                    found.append(_describe(opening, features))
    return sorted(found, key=_urgency)


def is_open(folder: str) -> bool:
    """Whether some process has the session in this folder open."""
    with suppress(FileNotFoundError), open(f"{folder}/lock", "rb") as lock:
        return _is_held(lock)
    return False


def _is_held(lock: BinaryIO) -> bool:
    """If not, no session can take it until the file is closed, but others can still ask."""
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _urgency(session: LiveSession) -> tuple[int, int]:
    return ORDER.index(session.state), session.since if session.asks else -session.since


def _opening(path: str) -> Opening | None:
    """The mark of a process that died is removed."""
    with open(path, "rb") as file:
        opening = msgspec.json.decode(file.read(), type=Opening)
    with open(f"{opening.folder}/lock", "rb") as lock:
        if _is_held(lock):
            return opening
        os.unlink(path)
    return None


def _describe(opening: Opening, features: Features) -> LiveSession:
    main = replay(Log(opening.folder), features)
    session = LiveSession(
        id=os.path.basename(opening.folder),
        state="idle",
        cwd=main.setup.ssh or main.setup.cwd,
        title=main.ledger.title,
        since=main.time,
        pid=opening.pid,
        hosted=opening.hosted,
    )
    if not agent.unfinished(main, features):
        return session
    if main.seq <= opening.seq:  # a crash left that work, and it has not been taken up
        session.state = "interrupted"
    elif asks := _asks(opening.folder, main):
        session.state = "waiting"
        session.since = asks[0].time
        session.asks = [_in_words(ask) for ask in asks]
    else:
        session.state = "running"
        session.since = main.turn.time if main.turn else main.time
    return session


def _asks(folder: str, main: State) -> list[Ask]:
    asks = list(main.asks.values())
    for work in main.ledger.open_work.values():
        if work.kind == "agent" and work.phase == "running":
            asks += replay(Log(folder, work.id)).asks.values()
    return sorted(asks, key=lambda ask: ask.seq)


def _in_words(ask: Ask) -> str:
    if isinstance(ask, r.ApprovalAsked):
        is_plan = ask.preview and ask.preview.kind == "markdown"
        return "A plan to approve" if is_plan else one_line(f"{ask.tool} {ask.subject}")
    return one_line(" ".join(each.question for each in ask.questions))
