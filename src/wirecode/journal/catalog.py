"""Where sessions are stored, and a list of them that does not read whole logs."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from wirecode.core.agent import unfinished
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.logic import Features
from wirecode.core.state import State
from wirecode.core.text import to_json
from wirecode.core.views import SessionInfo
from wirecode.host.digests import sha256
from wirecode.journal.files import make_folder, write_private
from wirecode.journal.layout import log_path

LARGEST_CACHE = 65_536  # bytes
EPHEMERAL = "tmp-"  # begins the id of a session that is never listed, and deleted when it closes
_ELSEWHERE = "See `wirecode session list --all`."


class _Cached(msgspec.Struct):
    size: int  # of the log that it describes
    info: SessionInfo
    version: Literal[2]  # an earlier cache lacks some of the facts


class Opening(msgspec.Struct, kw_only=True):
    """Says who has a session open, for as long as the session's lock is held."""

    folder: str
    pid: int
    hosted: bool
    seq: int  # of its latest record then


def mark_open(home: str, opening: Opening) -> None:
    with contextlib.suppress(OSError):  # a full disk is reported where it matters
        make_folder(f"{home}/live")
        path = f"{home}/live/{os.path.basename(opening.folder)}"
        write_private(path, to_json(opening), sync=False)


def mark_closed(home: str, id: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(f"{home}/live/{id}")


def workdir_key(cwd: str) -> str:
    slug = re.sub(r"[^a-z0-9._-]+", "-", os.path.basename(cwd).lower()).strip("-")[:40]
    return f"wd_{slug or 'workspace'}_{sha256(os.fsencode(cwd))[:12]}"


def new_folder(home: str, cwd: str, id: str = "") -> str:
    """Where a session started from `cwd` on this machine belongs."""
    return f"{home}/sessions/{workdir_key(cwd)}/{id or os.urandom(6).hex()}"


def is_ephemeral(folder: str) -> bool:
    return os.path.basename(folder).startswith(EPHEMERAL)


def ephemeral(home: str) -> list[str]:
    """The folders of such sessions that are open, or that a crash left."""
    return [f for f in _folders(home, None) if is_ephemeral(f) and os.path.exists(log_path(f))]


def _entries(path: str) -> list[str]:
    try:
        return [f"{path}/{name}" for name in os.listdir(path)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _folders(home: str, cwd: str | None) -> Iterator[str]:
    root = f"{home}/sessions"
    for group in [f"{root}/{workdir_key(cwd)}"] if cwd else _entries(root):
        yield from _entries(group)


def sessions(
    home: str, cwd: str | None, features: Features, since: int = 0
) -> Iterator[SessionInfo]:
    """The sessions of `cwd`, or of every folder, that were ever prompted; the latest first.

    Those whose log has not changed `since` that time are left out.
    """
    for folder, stat in _newest_first(home, cwd):
        if stat.st_mtime * 1000 < since:
            return
        if (info := _describe(folder, stat, features)).title:
            yield info


def find(home: str, cwd: str, id: str, features: Features) -> str:
    """The folder of the session with this id or unique start of one, else of `cwd`'s latest."""
    if not id:
        for folder, stat in _newest_first(home, cwd):
            # Replaying is the caller's next step, so only a short log is worth a look here.
            if stat.st_size > 200_000 or _describe(folder, stat, features).title:
                return folder
        moved = "If the project was renamed or moved, name its session by id."
        problem = f"No session was started in {cwd} yet. {moved}"
        raise WirecodeError("NO_SESSION", f"{problem} {_ELSEWHERE}")
    names = {os.path.basename(folder): folder for folder in _folders(home, None)}
    found = [names[id]] if id in names else [f for n, f in names.items() if n.startswith(id)]
    found = [folder for folder in found if os.path.exists(log_path(folder))]
    if len(found) != 1:
        problem = f"{len(found)} sessions begin with" if found else "There is no session"
        raise WirecodeError("NO_SESSION", f'{problem} "{id}". {_ELSEWHERE}')
    return found[0]


def _newest_first(home: str, cwd: str | None) -> list[tuple[str, os.stat_result]]:
    found = []
    for folder in _folders(home, cwd):
        if is_ephemeral(folder):
            continue
        with contextlib.suppress(OSError):
            found.append((folder, os.stat(log_path(folder))))
    return sorted(found, key=lambda entry: -entry[1].st_mtime_ns)


def _describe(folder: str, stat: os.stat_result, features: Features) -> SessionInfo:
    id = os.path.basename(folder)
    with contextlib.suppress(OSError, ValueError), open(f"{folder}/summary.json", "rb") as file:
        cached = msgspec.json.decode(file.read(LARGEST_CACHE), type=_Cached)
        if cached.size == stat.st_size:
            return msgspec.structs.replace(cached.info, id=id, session_dir=folder)
    from wirecode.journal.reader import Log

    try:
        return remember(folder, replay(Log(folder), features), features, stat.st_size)
    except (WirecodeError, OSError) as error:
        return SessionInfo(id, folder, title=f"(cannot be read: {error})")


def remember(folder: str, state: State, features: Features, size: int) -> SessionInfo:
    """Cache what a list shows of a session, whose log is `size` bytes long."""
    ledger = state.ledger
    last = state.last_ended
    info = SessionInfo(
        id=os.path.basename(folder),
        session_dir=folder,
        work_dir=state.setup.ssh or state.setup.cwd,
        title=ledger.title or ("(untitled)" if ledger.inputs else ""),
        last_prompt=ledger.last_prompt,
        created_at=ledger.created,
        updated_at=state.time,
        turns=ledger.last_turn,
        last_turn_reason=last.end.status if last and last.end else None,
        pending=unfinished(state, features),
        last_answer=last.answer[:4000] if last else "",
        hosted=ledger.hosting is not None,
    )
    with contextlib.suppress(OSError):
        write_private(f"{folder}/summary.json", to_json(_Cached(size, info, 2)), sync=False)
    return info
