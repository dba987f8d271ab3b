"""The parts of a session that some tools need. The engine provides them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from wirecode.config.profiles import Profile
    from wirecode.config.skills import Skill
    from wirecode.core.records import AgentSpawned, Status
    from wirecode.core.views import TaskInfo
    from wirecode.tools.job import Job


class Assignment(Struct, frozen=True, kw_only=True):
    """What a subagent is asked to do."""

    prompt: str
    description: str
    profile: str
    resume: str | None  # an earlier subagent's id
    background: bool
    isolated: bool  # in a git worktree of its own
    resume_hint: Callable[[str], str]  # how to go on with the subagent of this id
    # For one of a team; `AgentSpawned` says what they are. Its worktree is left for the call.
    part: int = 0
    item: str = ""
    check: str = ""
    model: str = ""
    forks: bool = False


class TeamBudget(Struct, frozen=True, kw_only=True):
    """0 is no limit."""

    cost: float
    tokens: int


class MemberReport(Struct, frozen=True, kw_only=True):
    id: str
    assignment: AgentSpawned
    status: Status
    reason: str
    answer: str
    began: bool


class Team(Protocol):
    async def next_report(self, budget: TeamBudget) -> MemberReport:
        """Of the member that ends next. All stop once together they have used `budget`."""


class TaskBoard(Protocol):
    """Background work. Only the tasks of the agent named `owner` are seen."""

    def listing(self, owner: str) -> list[TaskInfo]: ...

    def job(self, id: str, owner: str) -> Job | None: ...

    def adopt(self, owner: str, job: Job, description: str, limit: float | None) -> str: ...

    async def output(self, id: str, owner: str) -> str: ...

    async def stop(self, id: str, reason: str, owner: str) -> None: ...

    async def wait(self, owner: str, id: str, timeout: float) -> None: ...


class Services(Struct, frozen=True, kw_only=True):
    agent: str
    attended: bool  # somebody is there to approve
    delegate: Callable[[Assignment], Awaitable[str]]
    assemble: Callable[[Sequence[Assignment]], Awaitable[Team]]  # all of them, or none
    # For paths that a call learns of while it runs: raises if a rule denies one, else covers undo.
    before_writing: Callable[[Sequence[str]], Awaitable[None]]
    profiles: Mapping[str, Profile]  # that it may delegate to
    tasks: TaskBoard
    skills: Mapping[str, Skill]
    session: object = None  # for a feature's tools, through `engine.feature.session_of`
