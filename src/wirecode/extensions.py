"""The public interface for extensions. docs/reference/extensions.md is its manual.

An extension is a module with a function `setup(wirecode)`, which runs once for each session.
Any function here may be `async`; a plain one runs in a thread of its own.
"""

from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any, Protocol, TypeVar, overload

from msgspec import Struct

__all__ = ["Call", "Result", "ToolError", "Verdict", "Wirecode"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Text = str | Awaitable[str | None] | None


class ToolError(Exception):
    """Raise it in a tool or a command to fail with just this message."""


class Call(Struct, frozen=True, kw_only=True):
    """A call of any tool, by the main agent or a subagent."""

    tool: str
    arguments: dict[str, Any]
    agent: str = "main"


class Result(Struct, frozen=True, kw_only=True):
    text: str
    is_error: bool = False


class Verdict(Struct, frozen=True, kw_only=True):
    """What to do about a call. The user's rules judge it afterwards, and nothing overrides them."""

    refuse: str | None = None  # why, for the model
    ask: str | None = None  # why the user must approve it
    arguments: dict[str, Any] | None = None  # to call the tool with instead


_Command = TypeVar("_Command", bound=Callable[[str], _Text])
_Section = TypeVar("_Section", bound=Callable[[], _Text])
_Before = TypeVar("_Before", bound=Callable[[Call], Verdict | Awaitable[Verdict | None] | None])
_After = TypeVar("_After", bound=Callable[[Call, Result], _Text])
_TurnEnd = TypeVar("_TurnEnd", bound=Callable[[str], _Text])


class Wirecode(Protocol):
    """What `setup` is given. Everything is added while `setup` runs."""

    @property
    def home(self) -> str:
        """Wirecode's own folder."""

    @property
    def cwd(self) -> str:
        """The folder that the session works in."""

    @property
    def project(self) -> str:
        """The root of the repository around `cwd`, or else `cwd`."""

    @property
    def state(self) -> MutableMapping[str, Any]:
        """JSON values in the session's log: they survive a crash and follow undo."""

    @overload
    def tool(self, function: _Function, /) -> _Function: ...

    @overload
    def tool(
        self,
        *,
        name: str | None = None,
        read_only: bool = False,
        when: Callable[[], bool | Awaitable[bool]] | None = None,
    ) -> Callable[[_Function], _Function]:
        """Add a tool, described by the function's docstring and annotations."""

    @overload
    def command(self, function: _Command, /) -> _Command: ...

    @overload
    def command(self, *, name: str | None = None) -> Callable[[_Command], _Command]:
        """Add a slash command. It gets the rest of the line, and returns text to show."""

    def prompt_section(self, function: _Section, /) -> _Section:
        """Add text to the system prompt. It is asked for at the start of each turn."""

    def provider(
        self, name: str, /, *, models: Mapping[str, Mapping[str, Any]] = ..., **settings: Any
    ) -> None:
        """Add a provider and its models, with the keys that they have in config.toml."""

    def before_call(self, function: _Before, /) -> _Before:
        """See each call before the rules do."""

    def after_call(self, function: _After, /) -> _After:
        """See each result. Returned text is added to what the model reads."""

    def turn_end(self, function: _TurnEnd, /) -> _TurnEnd:
        """See the model's answer. Returned text sends the model back to work, once a turn."""
