"""The session scope: it builds the parts and joins them, and does nothing else."""

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec import Struct

from wirecode.config.profiles import Profile
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import State, StateView
from wirecode.core.views import Options
from wirecode.engine.agent.agent import Agent
from wirecode.engine.agent.scheduler import CallScheduler
from wirecode.engine.agent.shared import Shared
from wirecode.engine.agent.toolset import Catalogue
from wirecode.engine.feature import Feature, Runtime, SessionPorts
from wirecode.engine.services.audience import Audience
from wirecode.engine.services.changes import Changes
from wirecode.engine.services.clients import Clients
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.feed import Feed
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.models import Models
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.session.agents import Agents
from wirecode.engine.session.buffers import Buffers
from wirecode.engine.session.lifecycle import SessionLifecycle
from wirecode.engine.session.queue import InputQueue
from wirecode.engine.session.streams import Streams
from wirecode.engine.session.user_tools import UserTools
from wirecode.engine.undo.checkpoints import Checkpoints
from wirecode.engine.undo.rewinds import Rewinds
from wirecode.engine.work.assignments import Assignments
from wirecode.engine.work.board import TaskBoard
from wirecode.engine.work.commands import Commands
from wirecode.engine.work.effects import WorkEffects
from wirecode.engine.work.subagents import Subagents
from wirecode.journal.writer import Journal
from wirecode.prompts.toolset import allowed_by
from wirecode.tools.builtin import BUILTIN


class Surroundings(Struct, frozen=True, kw_only=True):
    """All that opening a session has found or made before its first record."""

    options: Options
    workspace: Workspace
    library: Library
    profile: Profile
    models: Models
    targets: ToolTargets
    clock: Clock
    features: Sequence[Feature]
    logic: Features
    hosted: bool  # whether the session goes on without its clients
    resources: AsyncExitStack  # closes the above


class Session:
    """Holds the parts for the contract's handlers. No part is given the session itself."""

    def __init__(self, journal: Journal, state: State, around: Surroundings) -> None:
        self.id = os.path.basename(journal.folder)
        self.around = around
        self.changes = Changes()
        self.clients = Clients()
        self.feed = Feed(self.clients)
        self.log = SessionLog(
            journal, state, features=around.logic, feed=self.feed, clock=around.clock
        )
        self.audience = Audience(state, hosted=around.hosted)
        self.runtimes: list[Runtime] = []
        self._drivers = Drivers()
        self._catalogue = Catalogue([*BUILTIN, *(t for f in around.features for t in f.tools)])
        self._may_offer = allowed_by([around.profile], around.workspace.config)
        self.buffers = Buffers(self.clients)
        self.user_tools = UserTools(self.clients, self._catalogue, self._drivers, self._may_offer)
        self._build_undo()
        self._build_work()
        self._shared = self._for_agents()
        self.main = self._make_agent(r.MAIN, [around.profile], None)
        self.agents = Agents(self.main, self._subagents.live, log=self.log, runtimes=self.runtimes)
        self.streams = Streams(log=self.log, feed=self.feed, clients=self.clients)
        self.lifecycle = SessionLifecycle(
            self.main,
            host=around.workspace.host,
            log=self.log,
            changes=self.changes,
            rewinds=self.rewinds,
            subagents=self._subagents,
            runtimes=self.runtimes,
            streams=self.streams,
            resources=around.resources,
        )
        self.queue = InputQueue(
            self.main,
            log=self.log,
            lifecycle=self.lifecycle,
            models=around.models,
            library=around.library,
            runtimes=self.runtimes,
            notice=self.feed.notice,
        )
        self._catalogue.sources.append(self.user_tools.tools)
        self._start_features()

    def _build_undo(self) -> None:
        self._checkpoints = Checkpoints(
            self.id,
            self.log.main,
            workspace=self.around.workspace,
            clock=self.around.clock,
            drivers=self._drivers,
            notice=self.feed.notice,
            unnamed_changes=lambda: any(each.changes_files for each in self.runtimes),
        )
        self.rewinds = Rewinds(
            self.id,
            workspace=self.around.workspace,
            log=self.log,
            drivers=self._drivers,
            clock=self.around.clock,
            store_lock=self._checkpoints.lock,
            notice=self.feed.notice,
        )

    def _build_work(self) -> None:
        around = self.around
        config = around.workspace.config
        self.commands = Commands(
            workspace=around.workspace,
            spool=around.targets.spool,
            log=self.log,
            drivers=self._drivers,
            feed=self.feed,
        )
        self.tasks = TaskBoard(
            log=self.log,
            drivers=self._drivers,
            commands=self.commands,
            most=config.background.max_running_tasks,
        )
        self._assignments = Assignments(
            log=self.log,
            drivers=self._drivers,
            library=around.library,
            board=self.tasks,
            most=config.subagent.max_total,
            worktrees=f"{around.workspace.host_home}/worktrees/{self.id}",
        )
        self._subagents = Subagents(
            main_profile=around.profile,
            workspace=around.workspace,
            library=around.library,
            models=around.models,
            targets=around.targets,
            log=self.log,
            drivers=self._drivers,
            runtimes=self.runtimes,
            make_agent=self._make_agent,
        )
        self._work = WorkEffects(
            log=self.log, drivers=self._drivers, commands=self.commands, subagents=self._subagents
        )

    def _for_agents(self) -> Shared:
        return Shared(
            session_id=self.id,
            workspace=self.around.workspace,
            library=self.around.library,
            models=self.around.models,
            targets=self.around.targets,
            clock=self.around.clock,
            log=self.log,
            feed=self.feed,
            changes=self.changes,
            drivers=self._drivers,
            audience=self.audience,
            catalogue=self._catalogue,
            scheduler=CallScheduler(self.changes),
            checkpoints=self._checkpoints,
            runtimes=self.runtimes,
            tasks=self.tasks,
            delegate=self._assignments.delegate,
            perform_work=self._work.perform,
            with_buffers=self.buffers.over,
        )

    def _make_agent(self, id: str, lineage: Sequence[Profile], worktree: str | None) -> Agent:
        return Agent(id, lineage, worktree, self._shared)

    def _start_features(self) -> None:
        around = self.around
        ports = SessionPorts(
            id=self.id,
            folder=self.log.folder,
            workspace=around.workspace,
            instructions=around.library.instructions,
            options=around.options,
            main=StateView(self.log.main),
            emit=self.feed.emit,
            append=self.agents.append,
            log=self.agents.change_rules,
            wake=lambda: self.queue.wake(),
            may_offer=self._may_offer,
            tools_changed=self._catalogue.changed,
            read_only=lambda: self.log.features.read_only(self.log.main),
        )
        for feature in around.features:
            if runtime := feature.runtime(ports):
                self.runtimes.append(runtime)
                self._catalogue.sources.append(runtime.tools)
