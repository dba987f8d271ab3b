"""The object that `setup` is given, which collects what an extension adds."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, MutableMapping
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from wirecode.config.load import check
from wirecode.config.schema import Config
from wirecode.core.errors import WirecodeError
from wirecode.extensions import ToolError
from wirecode.features.extensions.running import Runner
from wirecode.features.extensions.tools import from_function
from wirecode.tools.base import Tool

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace

Function = Callable[..., Any]


class Parts(Struct, kw_only=True):
    tools: dict[str, Tool] = {}
    conditions: dict[str, Function] = {}  # of the tools that have one
    commands: dict[str, Function] = {}
    sections: list[Function] = []
    before_call: list[Function] = []
    after_call: list[Function] = []
    turn_end: list[Function] = []
    settings: Config = field(default_factory=Config)  # its providers and models
    complete: bool = False


class Interface:
    """Implements `wirecode.extensions.Wirecode`. It adds nothing once its parts are complete."""

    def __init__(
        self,
        parts: Parts,
        *,
        workspace: Workspace,
        state: MutableMapping[str, Any],
        runner: Runner,
        taken: Collection[str],
    ) -> None:
        self.home = workspace.home
        self.cwd = workspace.cwd
        self.project = workspace.project.root
        self._state = state
        self._parts = parts
        self._runner = runner
        self._taken = taken

    @property
    def state(self) -> MutableMapping[str, Any]:
        return self._state

    def tool(
        self,
        function: Function | None = None,
        /,
        *,
        name: str | None = None,
        read_only: bool = False,
        when: Function | None = None,
    ) -> Any:
        if function is None:
            return partial(self.tool, name=name, read_only=read_only, when=when)
        parts = self._adding(function)
        name = name or function.__name__
        if name in self._taken or name in parts.tools:
            raise ToolError(f"there is already a tool called {name}")
        parts.tools[name] = from_function(
            function, name=name, read_only=read_only, runner=self._runner
        )
        if when:
            parts.conditions[name] = when
        return function

    def command(self, function: Function | None = None, /, *, name: str | None = None) -> Any:
        if function is None:
            return partial(self.command, name=name)
        parts = self._adding(function)
        name = (name or function.__name__.replace("_", "-")).removeprefix("/").lower()
        if not re.fullmatch(r"[\w-]{1,64}", name) or name in parts.commands:
            raise ToolError(f'"/{name}" is added twice, or is not a name for a command')
        parts.commands[name] = function
        return function

    def prompt_section(self, function: Function, /) -> Any:
        self._adding(function).sections.append(function)
        return function

    def before_call(self, function: Function, /) -> Any:
        self._adding(function).before_call.append(function)
        return function

    def after_call(self, function: Function, /) -> Any:
        self._adding(function).after_call.append(function)
        return function

    def turn_end(self, function: Function, /) -> Any:
        self._adding(function).turn_end.append(function)
        return function

    def provider(
        self, name: str, /, *, models: Mapping[str, Mapping[str, Any]] = {}, **settings: Any
    ) -> None:
        entries = {
            f"{name}/{model}": {"model": model, **entry, "provider": name}
            for model, entry in models.items()
        }
        try:
            added, unknown = check({"providers": {name: settings}, "models": entries}, "provider")
        except WirecodeError as error:
            raise ToolError(str(error)) from None
        if unknown:
            raise ToolError(unknown[0].removesuffix(" is ignored"))
        own = self._open_parts().settings
        own.providers |= added.providers
        own.models |= added.models

    def _adding(self, function: object) -> Parts:
        if not callable(function):
            raise TypeError(f"expected a function, not {function!r}; a name is given as name=...")
        return self._open_parts()

    def _open_parts(self) -> Parts:
        if self._parts.complete:
            raise RuntimeError("things can be added only while setup runs")
        return self._parts
