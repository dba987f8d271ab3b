"""The session scope: it builds the parts and joins them, and does nothing else."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import State, StateView
from wirecode.core.views import Diff, Options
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
from wirecode.engine.session.lifecycle import SessionLifecycle
from wirecode.engine.session.queue import InputQueue
from wirecode.engine.session.streams import Streams
from wirecode.engine.undo.checkpoints import Checkpoints
from wirecode.journal.writer import Journal
from wirecode.prompts.toolset import allowed_by
from wirecode.tools.builtin import BUILTIN
from wirecode.tools.cards import Cards

if TYPE_CHECKING:
    from wirecode.core.patches import Selection
    from wirecode.engine.session.buffers import Buffers
    from wirecode.engine.session.user_tools import UserTools
    from wirecode.engine.unattended import Unattended
    from wirecode.engine.undo.rewinds import Rewinds
    from wirecode.engine.work.workers import Workers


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
    unattended: Callable[[], Unattended]
    resources: AsyncExitStack  # closes the above


class Session:
    """Holds the parts for the contract's handlers. No part is given the session itself."""

    def __init__(self, journal: Journal, state: State, around: Surroundings) -> None:
        self.id = os.path.basename(journal.folder)
        self.around = around
        self.changes = Changes()
        self.clients = Clients()
        self.feed = Feed(self.clients, around.logic)
        self.log = SessionLog(
            journal, state, features=around.logic, feed=self.feed, clock=around.clock
        )
        self.audience = Audience(state, hosted=around.hosted)
        self.runtimes: list[Runtime] = []
        self.reloads = 0  # how often they have been replaced
        self._drivers = Drivers()
        entries = [*BUILTIN, *(entry for each in around.features for entry in each.tools)]
        self._catalogue = Catalogue(entries, Cards(around.workspace.home))
        self._may_offer = allowed_by([around.profile], around.workspace.config)
        self._subagents: dict[str, Agent] = {}
        self.checkpoints = Checkpoints(
            self.id,
            self.log.main,
            workspace=around.workspace,
            clock=around.clock,
            drivers=self._drivers,
            notice=self.feed.notice,
            unnamed_changes=lambda: any(each.changes_files for each in self.runtimes),
        )
        self._shared = self._for_agents()
        self.main = Agent(r.MAIN, [around.profile], None, self._shared)
        self.agents = Agents(
            self.main,
            self._subagents,
            log=self.log,
            runtimes=self.runtimes,
            looks=self._shared.looks,
        )
        self.streams = Streams(log=self.log, feed=self.feed, clients=self.clients)
        self.lifecycle = SessionLifecycle(
            self.main,
            host=around.workspace.host,
            log=self.log,
            changes=self.changes,
            finish_rewind=lambda: self.rewinds.finish(),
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
            redact=around.workspace.redact,
        )
        self._ports = self._for_features()
        self._idle = [feature for feature in around.features if feature.idle(self._ports)]
        self._start([feature for feature in around.features if feature not in self._idle])

    def start_idle_features(self) -> None:
        """For a client that is about to use their commands or methods."""
        self._start(self._idle)
        self._idle = []

    @property
    def has_subagents(self) -> bool:
        return bool(self._subagents)

    def replace_features(self, features: Sequence[Feature], library: Library) -> list[Runtime]:
        """Returns the earlier runtimes, which have to be closed. If it raises, nothing changed."""
        may_offer = allowed_by([self.around.profile], self.around.workspace.config)
        ports = replace(self._ports, instructions=library.instructions, may_offer=may_offer)
        fresh = [runtime for feature in features if (runtime := feature.runtime(ports))]
        earlier = list(self.runtimes)
        for runtime in earlier:
            self._catalogue.sources.remove(runtime.tools)
        self._catalogue.sources += [runtime.tools for runtime in fresh]
        self.runtimes[:] = fresh
        self._idle = []
        self.around.library.become(library)
        self.main.toolset.read_library()
        self._catalogue.changed()
        self.reloads += 1
        return earlier

    # ---- Parts that the first request does not need

    @cached_property
    def buffers(self) -> Buffers:
        from wirecode.engine.session.buffers import Buffers

        return Buffers(self.clients)

    @cached_property
    def user_tools(self) -> UserTools:
        from wirecode.engine.session.user_tools import UserTools

        user_tools = UserTools(self.clients, self._catalogue, self._drivers, self._may_offer)
        self._catalogue.sources.insert(0, user_tools.tools)
        return user_tools

    @cached_property
    def rewinds(self) -> Rewinds:
        from wirecode.engine.undo.rewinds import Rewinds

        return Rewinds(
            self.id,
            workspace=self.around.workspace,
            log=self.log,
            drivers=self._drivers,
            clock=self.around.clock,
            store_lock=self.checkpoints.lock,
            notice=self.feed.notice,
        )

    @cached_property
    def workers(self) -> Workers:
        from wirecode.engine.work.workers import Workers

        return Workers(self._shared, self.around.profile, self._subagents)

    # ---- What the parts are handed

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
            checkpoints=self.checkpoints,
            runtimes=self.runtimes,
            workers=lambda: self.workers,
            with_buffers=lambda host: self.buffers.over(host) if "buffers" in vars(self) else host,
            ports=lambda: self._ports,
            is_leaving=lambda: self.lifecycle.is_leaving(),
        )

    def _for_features(self) -> SessionPorts:
        around = self.around
        return SessionPorts(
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
            changes=self._changes_for_model,
            assign=self._assign,
            check=self.agents.check,
            needs_client=lambda: any(each.needs_client for each in self.runtimes),
            unattended=around.unattended,
        )

    async def _changes_for_model(self, which: Selection) -> Diff:
        from wirecode.engine.undo import diffs

        workspace = self.around.workspace
        diff = await diffs.read(which, workspace, self.rewinds)
        return diffs.for_model(diff, workspace, (await self.main.target()).policy)

    async def _assign(self, profile: str, description: str, prompt: str) -> r.WorkEnded:
        await self.queue.wake()
        return await self.workers.assign(profile, description, prompt)

    def _start(self, features: Sequence[Feature]) -> None:
        for feature in features:
            if runtime := feature.runtime(self._ports):
                self.runtimes.append(runtime)
                self._catalogue.sources.append(runtime.tools)
