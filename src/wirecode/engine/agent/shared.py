"""What a session hands to each of its agents."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
from wirecode.engine.agent.scheduler import CallScheduler
from wirecode.engine.agent.toolset import Catalogue
from wirecode.engine.feature import Runtime, SessionPorts
from wirecode.engine.services.audience import Audience
from wirecode.engine.services.changes import Changes
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers, Performance
from wirecode.engine.services.feed import Feed
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.models import Models
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.checkpoints import Checkpoints
from wirecode.host.base import Host
from wirecode.journal.requests import Openings
from wirecode.prompts.situation import Looks

if TYPE_CHECKING:
    from wirecode.tools.ports import Assignment, TaskBoard, Team


class Workers(Protocol):
    @property
    def tasks(self) -> TaskBoard: ...

    def delegate(
        self, parent: str, lineage: Sequence[Profile], call_id: str, task: Assignment
    ) -> Awaitable[str]: ...

    def assemble(
        self, parent: str, lineage: Sequence[Profile], call_id: str, tasks: Sequence[Assignment]
    ) -> Awaitable[Team]: ...

    def perform(self, effect: e.WorkEffect) -> Performance: ...


class Shared(Struct, frozen=True, kw_only=True):
    session_id: str
    workspace: Workspace
    library: Library
    models: Models
    targets: ToolTargets
    clock: Clock
    log: SessionLog
    feed: Feed
    changes: Changes
    drivers: Drivers
    audience: Audience
    catalogue: Catalogue
    scheduler: CallScheduler
    checkpoints: Checkpoints
    runtimes: Sequence[Runtime]
    workers: Callable[[], Workers]
    with_buffers: Callable[[Host], Host]
    ports: Callable[[], SessionPorts]
    is_leaving: Callable[[], bool]  # for another process, which will send the next request
    looks: Looks = {}
    openings: Openings = []
