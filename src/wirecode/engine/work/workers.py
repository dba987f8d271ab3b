"""Builds the parts that carry out a session's work. It loads with the first call or command."""

from collections.abc import Sequence

from wirecode.config.profiles import Profile
from wirecode.engine.agent.agent import Agent
from wirecode.engine.agent.shared import Shared
from wirecode.engine.work.assignments import Assignments
from wirecode.engine.work.board import TaskBoard
from wirecode.engine.work.commands import Commands
from wirecode.engine.work.effects import WorkEffects
from wirecode.engine.work.subagents import Subagents


class Workers:
    def __init__(self, shared: Shared, main_profile: Profile, live: dict[str, Agent]) -> None:
        """`live` is where a subagent is kept while it works."""

        def make_agent(id: str, lineage: Sequence[Profile], worktree: str | None) -> Agent:
            return Agent(id, lineage, worktree, shared)

        workspace = shared.workspace
        self.commands = Commands(
            workspace=workspace,
            spool=shared.targets.spool,
            log=shared.log,
            drivers=shared.drivers,
            feed=shared.feed,
        )
        self.tasks = TaskBoard(
            log=shared.log,
            drivers=shared.drivers,
            commands=self.commands,
            most=workspace.config.background.max_running_tasks,
        )
        assignments = Assignments(
            log=shared.log,
            drivers=shared.drivers,
            library=shared.library,
            board=self.tasks,
            most=workspace.config.subagent.max_total,
            worktrees=f"{workspace.host_home}/worktrees/{shared.session_id}",
        )
        subagents = Subagents(
            live,
            main_profile=main_profile,
            workspace=workspace,
            library=shared.library,
            models=shared.models,
            targets=shared.targets,
            log=shared.log,
            drivers=shared.drivers,
            runtimes=shared.runtimes,
            make_agent=make_agent,
        )
        effects = WorkEffects(
            log=shared.log, drivers=shared.drivers, commands=self.commands, subagents=subagents
        )
        self.delegate = assignments.delegate
        self.assemble = assignments.assemble
        self.assign = assignments.for_user
        self.perform = effects.perform
