"""The one writer of a session's logs."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.logic import NO_FEATURES, Features
from wirecode.core.records import MAIN, Record
from wirecode.core.state import State
from wirecode.journal import layout, spare
from wirecode.journal.files import Appender, make_folder, sync_paths
from wirecode.journal.lines import move_tail
from wirecode.journal.short_forms import line_of

if TYPE_CHECKING:
    from wirecode.journal.reader import Log

SNAPSHOT_EVERY = 2000  # records; fewer are replayed about as fast as a snapshot is read


def lock(folder: str) -> int:
    """Take the session's lock. The system frees it when the descriptor closes or we die."""
    descriptor = os.open(f"{folder}/lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        id = os.path.basename(folder)
        raise WirecodeError(
            "SESSION_LOCKED",
            f"Session {id} is in use by another process. Close it there, join it with "
            f"`wirecode attach {id}` if it is detached, or run `wirecode session fork {id}`.",
        ) from None
    return descriptor


class Journal:
    """Holds a session's lock. Each log is restored before an append, and ends in a whole line."""

    def __init__(self, folder: str) -> None:
        make_folder(f"{folder}/agents")
        self.folder = folder
        self.seq = 0
        self.damaged: set[str] = set()  # agents whose log lacks a line
        self.unsure: set[str] = set()  # those of them for which it may have been a setting
        self._lock = lock(folder)
        self.agents = dict.fromkeys([MAIN, *layout.agents(folder)])  # in the order of their start
        self._problems: list[str] = []
        self._restored: set[str] = set()
        self._current: set[str] = set()  # agents whose log is at today's version
        self._files = Appender()
        self._dirty: set[str] = set()
        self._syncing = asyncio.Lock()
        self._snapshot_due: int | None = SNAPSHOT_EVERY  # a damaged log gets none

    def restore(self, agent: str, features: Features) -> State:
        """Replay an agent's log. The first time, note any damage and set a torn last line aside."""
        state = State()
        if not os.access(f"{self.folder}/agents/{agent}", os.F_OK):  # it is new
            self._restored.add(agent)
            return state
        from wirecode.journal.reader import Log

        log = Log(self.folder, agent)
        if agent == MAIN and os.path.exists(log.snapshot_path):
            from wirecode.journal import snapshot

            state = snapshot.load(log, features)
        cached = state.seq
        if os.path.exists(log.path):
            replay(log, features, state)
        if agent == MAIN:
            self._snapshot_due = None if log.damage else cached + SNAPSHOT_EVERY
        if log.version == layout.VERSION:
            self._current.add(agent)
        if agent not in self._restored:
            self._restored.add(agent)
            self._mend(agent, log, state)
        return state

    def find_last_seq(self) -> None:
        """A subagent's log may hold the latest record. Its end is enough to tell, as a rule."""
        for agent in self.agents.keys() - self._restored:
            from wirecode.journal.reader import last_record

            if last := last_record(self.folder, agent):
                self.seq = max(self.seq, last.seq)
            else:
                self.restore(agent, NO_FEATURES)

    def take_problems(self) -> list[str]:
        """What the user should know of the logs restored since this was last asked."""
        problems = self._problems
        self._problems = []
        return problems

    def _mend(self, agent: str, log: "Log", state: State) -> None:
        # A damaged last line may have used a number that clients have seen.
        self.seq = max(self.seq, state.seq + len(log.damage.skipped))
        if log.damage:
            self.damaged.add(agent)
            if log.uncopied and not log.spare_size:
                self.unsure.add(agent)
            self._problems.append(f"{log.path}: {log.damage}; {self._outcome(agent, log)}")
        if log.torn:
            aside = f"{log.path}.torn-{log.size}"
            move_tail(log.path, log.size, aside)
            self._problems.append(f"An unfinished last line of the log was moved to {aside}.")
        # The copies must end where the log does, or they would stand for lines yet to be written.
        copies = spare.path_beside(log.path)
        if spare.size(copies) > log.spare_size:
            os.truncate(copies, log.spare_size)
        self._keep_copies(log.path, log.uncopied)

    def _outcome(self, agent: str, log: "Log") -> str:
        if agent in self.unsure:
            return (
                "the rest is kept. It may have held a setting, and there is no spare copy: "
                "check the mode, plan mode, the sandbox and any budget."
            )
        if log.damage.restored:
            return "the rest is kept, and its settings were taken from the spare copy."
        return "the rest is kept."

    def append(self, agent: str, records: Sequence[Record], now: int) -> None:
        """Stamp and write `records`, all or none."""
        lines = []
        copies = []
        for seq, record in enumerate(records, self.seq + 1):
            record.seq = seq
            record.time = record.time or now
            record.agent = agent
            lines.append(line := line_of(record) + b"\n")
            if spare.is_copied(record):
                copies.append(spare.entry(record, line))
        data = b"".join(lines)
        path = layout.log_path(self.folder, agent)
        if agent not in self._current:
            data = layout.header() + data
            make_folder(os.path.dirname(path))
            # A new file survives a power cut only if the folders that name it do.
            self._dirty.update(path.rsplit("/", depth)[0] for depth in range(1, 6))
        self._files.append(path, data)
        self._keep_copies(path, copies)
        self.seq += len(records)
        self.agents[agent] = None
        self._current.add(agent)
        self._dirty.add(path)

    def _keep_copies(self, log: str, entries: Sequence[bytes]) -> None:
        if entries:
            with contextlib.suppress(OSError):  # the log has them, and reports a full disk itself
                self._files.append(spare.path_beside(log), b"".join(entries))

    def release(self, agent: str) -> None:
        """Close an agent's files until it next appends."""
        path = layout.log_path(self.folder, agent)
        self._files.close(path, spare.path_beside(path))

    async def sync(self) -> None:
        """Return once all that was appended is on disk. Callers at one moment share one sync."""
        async with self._syncing:
            paths = self._dirty
            self._dirty = set()
            try:
                if paths:
                    await asyncio.to_thread(sync_paths, paths)
            except BaseException:
                self._dirty |= paths
                raise

    async def renew_snapshot(self, features: Features) -> None:
        """Once nothing more will be appended, and if the next opening would gain by it."""
        if self._snapshot_due and self.seq >= self._snapshot_due:
            from wirecode.journal import snapshot

            await asyncio.to_thread(snapshot.save, self.folder, features)

    def close(self) -> None:
        try:
            with contextlib.suppress(OSError):
                sync_paths(self._dirty)
        finally:
            for agent in {*self.agents, *self._restored}:
                self.release(agent)
            os.close(self._lock)
