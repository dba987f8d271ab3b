"""Sessions in one project find each other by locked files, which a crash cannot leave locked."""

import fcntl
import os
from collections.abc import Sequence
from contextlib import suppress

from wirecode.core import records as r
from wirecode.engine.feature import AgentRef, Runtime, SessionPorts
from wirecode.host.digests import sha256


class Neighbours(Runtime):
    """Holds this session's file from its first turn until it closes, and names each other once."""

    observes = (r.TurnStarted,)

    def __init__(self, session: SessionPorts) -> None:
        super().__init__(session)
        workspace = session.workspace
        place = os.fsencode(f"{workspace.host_home}\0{workspace.project.root}")
        self._folder = f"{workspace.home}/working"
        self._prefix = f"{sha256(place)[:12]}."
        self._path = f"{self._folder}/{self._prefix}{os.getpid()}.{session.id}"
        self._held: int | None = None
        self._named = {session.id}

    def start(self) -> Sequence[str]:
        # One of this process may be the session that this one is about to replace.
        return self._warnings(except_in=str(os.getpid()))

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        if agent.id == r.MAIN:
            if self._held is None:
                with suppress(OSError):  # a full disk is reported where it matters
                    self._hold()
            for warning in self._warnings(except_in=None):
                self.session.notice(warning)

    async def close(self) -> None:
        if self._held is not None:
            with suppress(OSError):
                os.unlink(self._path)
            os.close(self._held)

    def _hold(self) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        # It gets its name once it is locked, since an unlocked file is taken for a dead session's.
        unnamed = f"{self._folder}/{self.session.id}"
        self._held = os.open(unnamed, os.O_WRONLY | os.O_CREAT, 0o600)
        fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.rename(unnamed, self._path)

    def _warnings(self, except_in: str | None) -> list[str]:
        try:
            names = [name for name in os.listdir(self._folder) if name.startswith(self._prefix)]
        except OSError:
            return []
        warnings = []
        for name in names:
            process, _, id = name.removeprefix(self._prefix).partition(".")
            if id in self._named or process == except_in or not _is_held(f"{self._folder}/{name}"):
                continue
            self._named.add(id)
            warnings.append(
                f"Another session, {id}, is working in this folder, so you may change each other's "
                "files. `/fork --worktree` or `wirecode --worktree` gives a session its own copy."
            )
        return warnings


def _is_held(path: str) -> bool:
    """A file that nobody holds is removed."""
    with suppress(OSError), open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        os.unlink(path)
    return False
