"""A call's side of a subagent: logging the assignment, and joining its report."""

import asyncio
from collections.abc import Sequence
from itertools import count

from wirecode.config.profiles import Profile
from wirecode.core import records as r
from wirecode.core import work as machine
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Work
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.work.board import TaskBoard
from wirecode.engine.work.subagents import heading, profile_named
from wirecode.tools.base import ToolError
from wirecode.tools.ports import Assignment


class Assignments:
    """One call makes at most one assignment, so a call that is run again rejoins its own."""

    def __init__(
        self,
        *,
        log: SessionLog,
        drivers: Drivers,
        library: Library,
        board: TaskBoard,
        most: int,
        worktrees: str,
    ) -> None:
        """`worktrees` is how the paths of this session's worktrees begin."""
        self._log = log
        self._drivers = drivers
        self._library = library
        self._board = board
        self._most = most
        self._worktrees = worktrees
        self._spawning = asyncio.Lock()

    async def delegate(
        self, parent: str, lineage: Sequence[Profile], call_id: str, task: Assignment
    ) -> str:
        async with self._spawning:
            work = self._made_by(parent, call_id)
            if work is None:
                work = await self._spawn(self._spawned(parent, lineage, call_id, task))
        if work.background:
            return (
                f"{heading(work, 'running')}\ntask_id: {work.id}\n"
                "It works in the background, and you will be given its report."
            )
        await self._drivers.main.until(lambda: work.phase == "done")
        report = work.report or f"{heading(work, work.status or 'cancelled')}\n{work.reason}"
        if work.status != "completed":
            raise ToolError(report)
        return report

    async def for_user(self, profile: str, description: str, prompt: str) -> r.WorkEnded:
        """It works on, and is logged, even if the caller stops waiting."""
        async with self._spawning:
            try:
                id = self._new_id()
            except ToolError as error:
                raise WirecodeError("LIMIT", str(error)) from None
            spawned = r.AgentSpawned(
                id=id,
                parent=r.MAIN,
                call_id="",
                profile=profile,
                description=description,
                prompt=prompt,
            )
            work = await self._spawn(spawned)
        await self._drivers.main.until(lambda: work.phase == "done")
        return r.WorkEnded(work.id, work.status or "cancelled", work.reason)

    def _made_by(self, parent: str, call_id: str) -> Work | None:
        for work in self._log.main.ledger.work.values():
            if work.spawned and (work.owner, work.spawned.call_id) == (parent, call_id):
                return work
        return None

    async def _spawn(self, spawned: r.AgentSpawned) -> Work:
        records: list[r.Record] = [spawned]
        if spawned.background:
            task = r.TaskStarted(
                spawned.id, "agent", spawned.parent, description=spawned.description
            )
            records.append(task)
        await self._drivers.main.log(*records)
        return self._log.main.ledger.work[spawned.id]

    def _spawned(
        self, parent: str, lineage: Sequence[Profile], call_id: str, task: Assignment
    ) -> r.AgentSpawned:
        if task.background:
            self._board.check_room()
        if task.resume:
            earlier = self._resumable(parent, task.resume)
            id = earlier.id
            profile = earlier.profile
            worktree = earlier.worktree
        else:
            id = self._new_id()
            profile = profile_named(self._library, lineage[-1], task.profile).name
            worktree = f"{self._worktrees}-{id}" if task.isolated else ""
        return r.AgentSpawned(
            id=id,
            parent=parent,
            call_id=call_id,
            profile=profile,
            description=task.description,
            background=task.background,
            worktree=worktree,
            prompt=task.prompt,
            resume_hint=task.resume_hint(id),
        )

    def _resumable(self, parent: str, id: str) -> r.AgentSpawned:
        earlier = machine.known(self._log.main).get(id)
        if earlier is None or earlier.spawned is None:
            raise ToolError(f'There is no subagent "{id}".')
        if earlier.owner != parent:
            raise ToolError(f"{id} belongs to another agent, {earlier.owner}.")
        if id in self._log.main.ledger.open_work:
            raise ToolError(f"{id} is already running.")
        return earlier.spawned

    def _new_id(self) -> str:
        started = sum(work.kind == "agent" for work in self._log.main.ledger.work.values())
        if started >= self._most:
            raise ToolError(f"This session has started its limit of {started} subagents.")
        names = (f"agent-{number}" for number in count(started))
        return next(name for name in names if not self._log.has_agent(name))
