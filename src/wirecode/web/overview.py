"""The list of all sessions, which pages wait on for changes."""

import asyncio
import os
import re
import time
import zlib
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from wirecode import __version__
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line, to_json
from wirecode.core.views import LiveSession, SessionInfo
from wirecode.web.backend import Backend

MOST_LISTED = 2000
LOOK_EVERY_S = 1
LIST_EVERY_S = 10  # a stored session changes only while it is live, or by a rare command
RELEASE_S = 10  # for a session that a page has just left to close, even from a slow phone

State = Literal["waiting", "interrupted", "running", "idle", "failed", "closed"]


class SessionEntry(Struct, kw_only=True):
    id: str
    title: str
    cwd: str
    project: str  # the same, or the checkout that a worktree belongs to
    state: State
    time: int
    line: str  # what it waits for, or else its last words
    archived: bool


class Listing(Struct, kw_only=True):
    version: int
    sessions: list[SessionEntry]  # the latest first
    more: bool


class About(Struct, kw_only=True):
    version: str
    cwd: str
    user_home: str
    banner: str


class Overview:
    """Asks the server at most once a second, however many pages wait."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._looking = asyncio.Lock()
        self._listing = Listing(version=0, sessions=[], more=False)
        self._live: list[LiveSession] = []
        self._stored: list[SessionInfo] = []
        self._looked = self._listed = -float(LIST_EVERY_S)

    async def about(self) -> About:
        backend = self._backend
        user_home = os.path.realpath(backend.env.get("HOME", "/"))
        return About(
            version=__version__, cwd=backend.cwd, user_home=user_home, banner=backend.banner
        )

    async def sessions(self, known: int | None = None) -> Listing:
        """As they are now or, given a version, as soon as they differ from that."""
        while True:
            async with self._looking:
                if known is None or time.monotonic() - self._looked >= LOOK_EVERY_S:
                    await self._look(afresh=known is None)
            if self._listing.version != known:
                return self._listing
            await asyncio.sleep(LOOK_EVERY_S)

    async def rename(self, id: str, title: str) -> None:
        async with self._backend.harness() as harness:
            session = await harness.resume_session(id, needs_model=False, keep_mode=True)
            await session.set_title(title)

    async def delete(self, id: str) -> str:
        """Returns any warning."""
        deadline = time.monotonic() + RELEASE_S
        async with self._backend.harness() as harness:
            while any(each.id == id for each in await harness.live_sessions()):
                if time.monotonic() > deadline:
                    problem = "That session is at work, or open in another page or program."
                    raise WirecodeError("SESSION_LOCKED", f"{problem} Stop or close it first.")
                await asyncio.sleep(0.1)
            return await harness.delete_session(id)

    async def archive(self, id: str, archived: bool) -> None:
        async with self._backend.harness() as harness:
            id = await harness.find_session(id)
        ids = self._archived() | {id} if archived else self._archived() - {id}
        self._backend.folder.write("archived", "\n".join(sorted(ids)))

    def _archived(self) -> set[str]:
        return set(self._backend.folder.read("archived").split())

    async def _look(self, afresh: bool) -> None:
        async with self._backend.harness() as harness:
            live = await harness.live_sessions()
            if afresh or live != self._live or time.monotonic() - self._listed >= LIST_EVERY_S:
                self._stored = await harness.list_sessions(everywhere=True, limit=MOST_LISTED)
                self._listed = time.monotonic()
        self._live = live
        self._looked = time.monotonic()
        by_id = {each.id: each for each in live}
        archived = self._archived()
        entries = [_entry(each, by_id.get(each.id), each.id in archived) for each in self._stored]
        entries.sort(key=lambda entry: -entry.time)
        version = zlib.crc32(to_json(entries))
        self._listing = Listing(version=version, sessions=entries, more=len(entries) == MOST_LISTED)


def _entry(info: SessionInfo, live: LiveSession | None, archived: bool) -> SessionEntry:
    state: State = live.state if live else "interrupted" if info.pending else "closed"
    if state in ("idle", "closed") and info.last_turn_reason == "failed":
        state = "failed"
    line = info.last_prompt if state == "running" else info.last_answer
    return SessionEntry(
        id=info.id,
        title=one_line(info.title),
        cwd=info.work_dir,
        project=_project(info.work_dir),
        state=state,
        time=live.since if live else info.updated_at,
        line=one_line(live.asks[0] if live and live.asks else line, 160),
        archived=archived,
    )


@lru_cache(maxsize=MOST_LISTED)
def _project(cwd: str) -> str:
    """In a worktree, `.git` is a file that points into the main checkout."""
    with suppress(OSError, ValueError), open(f"{cwd}/.git") as file:
        if link := re.match(r"gitdir: (/.*)/\.git/worktrees/", file.readline(4096)):
            return link[1]
    return cwd
