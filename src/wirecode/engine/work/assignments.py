"""A call's side of a subagent: logging the assignment, and joining its report."""

from collections.abc import Sequence
from itertools import count, islice
from typing import TYPE_CHECKING

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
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

if TYPE_CHECKING:
    from wirecode.engine.work.teams import Team


class Assignments:
    """A call makes all its assignments at once, so one that is run again rejoins its own."""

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
        self._spawning: list[r.AgentSpawned] = []  # on their way to the log

    async def delegate(
        self, parent: str, lineage: Sequence[Profile], call_id: str, task: Assignment
    ) -> str:
        (work,) = await self._assign(parent, lineage, call_id, [task])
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

    async def assemble(
        self, parent: str, lineage: Sequence[Profile], call_id: str, tasks: Sequence[Assignment]
    ) -> "Team":
        from wirecode.engine.work.teams import Team

        members = await self._assign(parent, lineage, call_id, tasks)
        return Team(members, self._log, self._drivers)

    async def for_user(self, profile: str, description: str, prompt: str) -> r.WorkEnded:
        """It works on, and is logged, even if the caller stops waiting."""
        try:
            (id,) = self._new_ids(1)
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
        (work,) = await self._spawn([spawned])
        await self._drivers.main.until(lambda: work.phase == "done")
        return r.WorkEnded(work.id, work.status or "cancelled", work.reason)

    async def _assign(
        self, parent: str, lineage: Sequence[Profile], call_id: str, tasks: Sequence[Assignment]
    ) -> list[Work]:
        made = [
            work
            for work in self._log.main.ledger.work.values()
            if work.spawned and (work.owner, work.spawned.call_id) == (parent, call_id)
        ]
        rest = tasks[len(made) :]
        ids = iter(self._new_ids(sum(task.resume is None for task in rest)))
        spawned = [
            self._spawned(parent, lineage, call_id, task.resume or next(ids), task) for task in rest
        ]
        return made + await self._spawn(spawned)

    async def _spawn(self, spawned: Sequence[r.AgentSpawned]) -> list[Work]:
        records: list[r.Record] = []
        for each in spawned:
            records.append(each)
            if each.background:
                task = r.TaskStarted(each.id, "agent", each.parent, description=each.description)
                records.append(task)
        self._spawning = [*self._unlogged(), *spawned]
        await self._drivers.main.submit(e.Spawn(records))
        return [self._log.main.ledger.work[each.id] for each in spawned]

    def _unlogged(self) -> list[r.AgentSpawned]:
        """The calls of one reply share a write, so each must count what the others have begun."""
        work = self._log.main.ledger.work
        return [s for s in self._spawning if s.id not in work or work[s.id].spawned is not s]

    def _spawned(
        self, parent: str, lineage: Sequence[Profile], call_id: str, id: str, task: Assignment
    ) -> r.AgentSpawned:
        if task.background:
            self._board.check_room(sum(each.background for each in self._unlogged()))
        prompt = task.prompt
        if task.resume:
            earlier = self._resumable(parent, task.resume)
            assert earlier.spawned
            profile = earlier.spawned.profile
            worktree = earlier.spawned.worktree
            merges = earlier.spawned.merges
            model = earlier.spawned.model
            forks = earlier.spawned.forks
            if earlier.spawned.part and earlier.totals is None:  # it never got its turn
                prompt = f"{earlier.spawned.prompt}\n\n{prompt}"
        else:
            profile = profile_named(self._library, lineage[-1], task.profile).name
            worktree = f"{self._worktrees}-{id}" if task.isolated else ""
            merges = task.isolated
            model = task.model
            forks = task.forks
        return r.AgentSpawned(
            id=id,
            parent=parent,
            call_id=call_id,
            profile=profile,
            description=task.description,
            background=task.background,
            worktree=worktree,
            prompt=prompt,
            resume_hint=task.resume_hint(id),
            part=task.part,
            item=task.item,
            check=task.check,
            merges=merges and task.part > 0,
            model=model,
            forks=forks,
        )

    def _resumable(self, parent: str, id: str) -> Work:
        earlier = machine.known(self._log.main).get(id)
        if earlier is None or earlier.spawned is None:
            raise ToolError(f'There is no subagent "{id}".')
        if earlier.owner != parent:
            raise ToolError(f"{id} belongs to another agent, {earlier.owner}.")
        if id in self._log.main.ledger.open_work or id in (each.id for each in self._unlogged()):
            raise ToolError(f"{id} is already running.")
        return earlier

    def _new_ids(self, wanted: int) -> list[str]:
        taken = {id for id, work in self._log.main.ledger.work.items() if work.kind == "agent"}
        taken.update(each.id for each in self._unlogged())
        started = len(taken)
        if wanted and started >= self._most:
            raise ToolError(f"This session has started its limit of {started} subagents.")
        if wanted and started + wanted > self._most:
            left = self._most - started
            raise ToolError(f"This session may start only {left} more (subagent.max_total).")
        names = (f"agent-{number}" for number in count(started))
        free = (name for name in names if not (name in taken or self._log.has_agent(name)))
        return list(islice(free, wanted))
