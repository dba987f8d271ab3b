"""The feature interface: all that a feature may know of the engine.

A feature is a pure `Logic` (see `core/logic.py`), tools, and a `Runtime` for what needs I/O.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Use
from wirecode.core.events import Notice
from wirecode.core.items import Summary
from wirecode.core.logic import Logic
from wirecode.core.state import StateView
from wirecode.core.views import CheckOutcome, CommandInfo, CommandResult, Diff, Level, Options
from wirecode.llm.messages import Json
from wirecode.tools.entry import Offer as Offer
from wirecode.tools.entry import Plain as Plain
from wirecode.tools.entry import ToolEntry as ToolEntry

if TYPE_CHECKING:  # a client that only decodes a feature's records loads none of this
    from wirecode.config.instructions import Instructions
    from wirecode.config.profiles import Profile
    from wirecode.core.patches import Selection
    from wirecode.engine.services.workspace import Workspace as Workspace
    from wirecode.engine.unattended import Unattended
    from wirecode.tools.base import Context, Tool
    from wirecode.worktrees.trees import Worktrees as Worktrees  # see `Workspace.worktrees`

Handler = Callable[..., Any]
Findings = AsyncIterator[tuple[Level, str]]
T = TypeVar("T")


class AgentRef(Struct, frozen=True):
    id: str
    state: StateView


class Advice(Struct, frozen=True, kw_only=True):
    """What a feature says about a call that it does not refuse. None of it lifts a rule."""

    arguments: Json | None = None  # in place of the call's own; the call is then judged anew
    ask: str | None = None  # why the user must approve it
    allow: bool = False  # spare the user a question that only manual mode asks
    context: str | None = None  # for the model, with the result


class Command(Struct, frozen=True):
    """A slash command. It gets the rest of the line, and means the same in every client."""

    info: CommandInfo
    # It is also told what its sender answers. With None, the line is sent as a prompt.
    run: Callable[[str, r.Attendance], Awaitable[CommandResult | None]]
    yields: bool = False  # to a skill of the same name, and then goes by its alias


class SessionPorts(Struct, frozen=True, kw_only=True):
    """What a runtime may ask of its session."""

    id: str
    folder: str  # where its logs are
    workspace: Workspace
    instructions: Instructions
    options: Options
    main: StateView
    emit: Callable[[r.Event], None]  # a transient event
    append: Callable[[str, r.Record], None]  # to an agent's log or, once it is gone, to main's
    log: Callable[..., Awaitable[None]]  # to main's, on disk; approvals are then judged anew
    wake: Callable[[], Awaitable[None]]  # closes what a crash left open, so that turns can start
    may_offer: Callable[[str], bool]  # whether the main agent's profile allows this tool
    tools_changed: Callable[[], None]
    read_only: Callable[[], str | None]  # why no agent may change anything now
    changes: Callable[[Selection], Awaitable[Diff]]  # without what a model may not read
    # Has a subagent work for the user, and waits for it. Takes a profile, a description and a task.
    assign: Callable[[str, str, str], Awaitable[r.WorkEnded]]
    needs_client: Callable[[], bool]  # see `Runtime.needs_client`
    unattended: Callable[[], Unattended]

    # Runs a command for an agent that is at work, with a timeout. No rule is asked here.
    check: Callable[[str, str, float], Awaitable[CheckOutcome]]

    def option(self, name: str, default: T) -> T:
        """One of the fields that the contract adds to `options` for a feature."""
        return getattr(self.options, name, default)

    def notice(self, text: str) -> None:
        self.emit(Notice(text))


def session_of(context: Context) -> SessionPorts:
    """For a feature's tool, which is no part of its runtime."""
    assert isinstance(context.services.session, SessionPorts)
    return context.services.session


class AppPorts(Struct, frozen=True, kw_only=True):
    """What a feature may ask of one client's connection, outside any session."""

    home: str
    cwd: str
    env: Mapping[str, str]
    unattended: Callable[[], Unattended]
    workspace: Callable[[], AbstractAsyncContextManager[Workspace]]
    on_close: Callable[[Callable[[], object]], object]


class Runtime:
    """A feature's life in one session. Override what the feature needs.

    What must outlast the process belongs in its slice of the state, not here.
    """

    screens_input = False  # `check_input` may refuse
    changes_files = False  # it may change files that no call has named
    needs_client = False  # it depends on options that may not be stored
    observes: Collection[type[r.Record]] = ()  # the records that `observe` gets

    def __init__(self, session: SessionPorts) -> None:
        self.session = session

    # ---- The session

    def opening_records(self, new: bool) -> Sequence[r.Record]:
        """What the session's options amount to."""
        return ()

    def start(self) -> Sequence[str]:
        """The session is open for turns. Returns warnings for the user."""
        return ()

    async def ready(self) -> None:
        """Awaited before an agent's tools are chosen for a request."""

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        """A record of a type in `observes` has just been logged. Replay never comes here.

        The state already holds every record of the same write, also those after this one.
        """

    def summary(self) -> Summary | None:
        return None

    async def close(self) -> None:
        """Turns have ended, but records can still be appended."""

    # ---- What it adds

    def tools(self, allowed: Callable[[str], bool]) -> Sequence[Tool]:
        """Those that come and go. Call `tools_changed` when they do."""
        return ()

    def prompt_sections(self) -> Sequence[str]:
        """For the system prompt. A change costs the provider's cache."""
        return ()

    def commands(self) -> Sequence[Command]:
        return ()

    def profiles(self) -> Sequence[Profile]:
        """For the subagents that it starts with `assign`. No model is offered them."""
        return ()

    def prompts(self) -> Sequence[CommandInfo]:
        """The names that `expand` knows."""
        return ()

    async def expand(self, name: str, arguments: str) -> str | None:
        """The text that a prompt of `/name arguments` brings in."""
        return None

    def methods(self) -> Mapping[str, Handler]:
        """Session methods of the contract, by name.

        One that the contract does not declare is checked against its own signature.
        """
        return {}

    # ---- Steps around a turn

    async def check_input(
        self, agent: AgentRef, input: r.Input, steers: bool
    ) -> e.Accepted | e.Blocked:
        return e.Accepted()

    async def before_request(self, agent: AgentRef) -> None:
        pass

    async def before_call(self, agent: AgentRef, call_id: str, use: Use) -> Advice | None:
        """Raise `ToolError` to refuse the call. The rules are asked afterwards.

        If another feature changes the arguments, this is asked again about the new ones.
        """
        return None

    async def after_call(self, agent: AgentRef, use: Use, result: r.CallResult) -> str | None:
        """Returns text that the model reads after the result. Failed calls come here too."""
        return None

    async def settle(self) -> None:
        """Return once what it has begun in the background can no longer change a file.

        Awaited before each call and before a closing checkpoint.
        """

    def checks_stop(self, agent: AgentRef) -> bool:
        """Whether the end of this agent's turn has to wait for `settle` and `check_stop`."""
        own = type(self)
        return own.settle is not Runtime.settle or own.check_stop is not Runtime.check_stop

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.StopVerdict:
        """`objected` holds the origins of the messages that were added in this turn.

        The first feature with a verdict has the last word.
        """
        return None

    async def before_subagent(self, agent: AgentRef, profile: str, prompt: str) -> None:
        pass

    async def after_subagent(self, agent: AgentRef, profile: str, answer: str) -> str | None:
        """Returns what is reported in place of `answer`."""
        return None


class Feature(Struct, frozen=True, kw_only=True):
    """One capability. The functions import what they need when they are called."""

    logic: Logic[Any]
    tools: tuple[ToolEntry, ...] = ()
    runtime: Callable[[SessionPorts], Runtime | None] = lambda session: None  # None if unused
    # Whether its runtime would do nothing until a client uses its commands or methods. It is then
    # made only for that client, has its say after the others, and is not told to `start`.
    idle: Callable[[SessionPorts], bool] = lambda session: False
    app_methods: Callable[[AppPorts], Mapping[str, Handler]] = lambda app: {}
    # A server has begun, with this environment of its own.
    serve: Callable[[Unattended, Mapping[str, str]], None] | None = None
    examine: Callable[[Workspace], Findings] | None = None  # its lines in `wirecode doctor`
    # For a feature that depends on the workspace, before any model is chosen: what takes its
    # place there, with the same logic. It is told which tools' names are taken.
    prepare: Callable[[Workspace, Collection[str]], Awaitable[Feature]] | None = None
