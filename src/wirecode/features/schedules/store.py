"""Schedules on disk: one file each, with its latest runs. Any process may change them."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line, to_json
from wirecode.journal.files import make_folder, open_private, write_private

KEPT_RUNS = 50
KEPT_MS = 30 * 86_400_000  # after its last run, for a schedule that has no more
MOST = 200  # with a time to come
MOST_IN_SESSION = 50
LARGEST_FILE = 16 << 20


class Run(Struct, kw_only=True):
    id: str  # its prompt has the same, so sending that again does nothing
    started: int
    times: int  # the due times that it stands for; 0 if somebody asked for it
    session: str | None = None  # None if none could be opened
    since: int = 0  # the session's `seq` when it began
    worktree: str | None = None  # made for it alone
    ended: int | None = None
    status: Literal["running", "completed", "failed", "cancelled"] = "running"
    text: str = ""  # the start of its answer, or why it has none
    cost: float | None = None
    tokens: int = 0
    unapproved: int = 0  # calls that were refused because nobody was there to approve them


class Schedule(Struct, kw_only=True):
    version: Literal[1] = 1
    id: str
    prompt: str
    cron: str | None
    recurring: bool
    tz: str | None  # the variable TZ of whoever made it
    created: int
    due: int | None  # None when no time is left
    cwd: str
    options: dict[str, Any] = {}
    path: str | None = None  # the variable PATH
    variables: list[str] = []  # the names of those that say where its model is
    session: str | None = None  # the one that it runs in; otherwise each run has its own
    needs_client: bool = False  # so it fires only while that session is open
    by_model: bool = False
    waiting: str | None = None  # why it is due and has not run
    runs: list[Run] = []  # the oldest first

    @property
    def open_run(self) -> Run | None:
        """One that is going on, or that a crash cut short."""
        return self.runs[-1] if self.runs and self.runs[-1].ended is None else None


class Store:
    """A file changes in one step, under the folder's lock. A run holds its schedule's own lock."""

    def __init__(self, home: str) -> None:
        self.folder = f"{home}/schedules"

    def every(self) -> tuple[list[Schedule], list[str]]:
        """The oldest first, and a warning for each file that cannot be read."""
        found, warnings = [], []
        for id in self._ids():
            try:
                found.append(self.read(id))
            except WirecodeError as error:
                warnings += [error.message] if error.code != "NO_SCHEDULE" else []
        return sorted(found, key=lambda each: each.created), warnings

    def find(self, start: str) -> str:
        """The id that begins so."""
        start = start.strip().lower()
        found = [id for id in self._ids() if start and id.startswith(start)]
        if len(found) != 1:
            problem = f"{len(found)} schedules begin with" if found else "There is no schedule"
            raise WirecodeError("NO_SCHEDULE", f'{problem} "{one_line(start, 40)}".')
        return found[0]

    def read(self, id: str) -> Schedule:
        path = f"{self.folder}/{id}.json"
        try:
            with open(path, "rb") as file:
                text = file.read(LARGEST_FILE).decode("utf-8-sig")
            return msgspec.structs.replace(msgspec.json.decode(text, type=Schedule), id=id)
        except FileNotFoundError:
            raise WirecodeError("NO_SCHEDULE", f'There is no schedule "{id}".') from None
        except (OSError, ValueError, RecursionError) as error:
            problem = f"{path} cannot be read, so it does not fire: {error}"
            raise WirecodeError("INVALID", problem) from None

    def add(self, new: Schedule) -> None:
        with self._locked():
            others, _ = self.every()
            live = [each for each in others if each.due is not None]
            if len(live) >= MOST:
                raise WirecodeError("INVALID", f"There are {MOST} schedules already.")
            if new.session and sum(each.session == new.session for each in live) >= MOST_IN_SESSION:
                problem = f"This session has {MOST_IN_SESSION} schedules already."
                raise WirecodeError("INVALID", problem)
            self._write(new)
            for each in others:
                last = each.runs[-1].ended if each.runs else None
                if each.due is None and last and last < new.created - KEPT_MS:
                    self._delete(each.id)

    def remove(self, id: str) -> None:
        with self._locked():
            self._delete(id)

    @contextmanager
    def editing(self, id: str) -> Iterator[Schedule]:
        with self._locked():
            schedule = self.read(id)
            yield schedule
            del schedule.runs[:-KEPT_RUNS]
            self._write(schedule)

    @contextmanager
    def running(self, id: str) -> Iterator[None]:
        """Raises if a run goes on in any process. The system frees the lock of one that died."""
        with ExitStack() as stack:
            with self._locked():
                self.read(id)
                lock = stack.enter_context(open_private(f"{self.folder}/{id}.lock", "ab"))
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise WirecodeError("BUSY", f"Schedule {id} is running already.") from None
            yield

    def is_running(self, id: str) -> bool:
        # Under the folder's lock, so that no run takes this look for another run.
        with self._locked(), suppress(OSError), open(f"{self.folder}/{id}.lock", "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _ids(self) -> list[str]:
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        return [name[:8] for name in names if re.fullmatch(r"[0-9a-f]{8}\.json", name)]

    def _write(self, schedule: Schedule) -> None:
        text = msgspec.json.format(to_json(schedule)) + b"\n"
        write_private(f"{self.folder}/{schedule.id}.json", text)

    def _delete(self, id: str) -> None:
        for suffix in ("json", "lock"):
            with suppress(FileNotFoundError):
                os.unlink(f"{self.folder}/{id}.{suffix}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        make_folder(self.folder)
        with open_private(f"{self.folder}/lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
