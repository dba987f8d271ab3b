"""The parts of a session that some tools need. The engine provides them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from wirecode.config.skills import Skill
    from wirecode.core.views import TaskInfo
    from wirecode.tools.agent import Args as Assignment
    from wirecode.tools.job import Job


class TaskBoard(Protocol):
    """Background work. With `owner`, only that agent's tasks are seen."""

    def listing(self, owner: str = "") -> list[TaskInfo]: ...

    def job(self, id: str, owner: str) -> Job | None: ...

    async def output(self, id: str, owner: str = "") -> str: ...

    async def stop(self, id: str, reason: str, owner: str = "") -> None: ...

    async def wait(self, owner: str, id: str, timeout: float) -> None: ...


class Services(Struct, frozen=True):
    agent: str
    attended: bool  # somebody is there to approve
    delegate: Callable[[Assignment], Awaitable[str]]
    tasks: TaskBoard
    skills: Mapping[str, Skill]
