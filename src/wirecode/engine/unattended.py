"""The part of the feature interface for work that outlasts a session, or has no client."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from wirecode.core import records as r
from wirecode.engine.services.clock import Clock
from wirecode.llm.model import Model

Env = Mapping[str, str]


class Service(Protocol):
    async def close(self) -> None:
        """The app's sessions have been closed."""


S = TypeVar("S", bound=Service)


class RunOutcome(Struct):
    status: r.Status
    text: str  # the answer, or why there is none
    cost: float | None = None
    tokens: int = 0
    unapproved: int = 0  # calls that were refused because nobody was there to approve them


class Rehearsal(Struct, frozen=True):
    model: Model
    notices: list[str]
    redact: Callable[[str], str]


class HeldSession(Protocol):
    """A session, held as by a client that answers no approvals and no questions."""

    id: str
    seq: int  # when it was taken hold of

    async def obstacle(self) -> str | None:
        """Why a prompt now would disturb other work, in words that follow the session's name."""

    async def worktree_name(self) -> str | None: ...

    async def run(self, text: str, *, id: str, files: list[str], since: int) -> RunOutcome:
        """Send a prompt or slash command, and wait for all that it causes.

        After a crash, the same `id` and `since` go on with it. `since` is a `seq` from before it.
        """


class Unattended(Protocol):
    """One process's engine. `options` are those of the SDK, as plain values."""

    home: str
    clock: Clock
    hosted: bool  # this is the server

    def own(self, kind: "Callable[[Unattended], S]") -> S:
        """This process's one service of that kind, which is made on first use."""

    async def close(self) -> None:
        """For the app, which closes those services with it."""

    def has_open(self, id: str | None) -> bool:
        """Whether that session is open for turns in this process."""

    def hold(
        self, id: str | None, options: Mapping[str, Any], *, cwd: str, env: Env
    ) -> AbstractAsyncContextManager[HeldSession]:
        """A new session for None. One that is open here is joined as it is.

        Background commands that only this holder wanted end with the block.
        """

    async def rehearse(self, options: Mapping[str, Any], *, cwd: str, env: Env) -> Rehearsal:
        """Raise what opening a session would. No hook, server or model is started."""

    async def drop_unchanged_worktree(self, name: str, *, cwd: str, env: Env) -> bool: ...

    async def server_runs(self) -> bool: ...

    async def call_server(self, method: str, params: Mapping[str, object], *, env: Env) -> Any:
        """Call an app method in the server, which is started first if none is running."""
