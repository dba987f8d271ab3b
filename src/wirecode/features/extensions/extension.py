"""One extension in one session: loading it, and asking its handlers."""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable, Collection
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from wirecode.config.files import MAX_BYTES
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Attendance
from wirecode.core.text import clean, counted
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import Command
from wirecode.extensions import ToolError, Wirecode
from wirecode.features.extensions.interface import Function, Interface, Parts
from wirecode.features.extensions.running import Failed, Runner
from wirecode.features.extensions.sources import Code, Reference, Source
from wirecode.features.extensions.state import LoggedState

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace

T = TypeVar("T")


class Extension:
    """A handler that fails counts as having said nothing, and the user hears each cause once."""

    def __init__(
        self,
        source: Source,
        workspace: Workspace,
        taken: Collection[str],
        *,
        say: Callable[[str], None],
    ) -> None:
        self.name = source.name
        self.parts = Parts()
        self._source = source
        self._redact = workspace.redact
        self._say = say
        self._said: set[str] = set()
        self._runner = Runner(self.name, say)
        self.state = LoggedState(self.name, self._runner.on_loop)
        self._interface: Wirecode = Interface(
            self.parts, workspace=workspace, state=self.state, runner=self._runner, taken=taken
        )

    async def load(self) -> None:
        """Raises `Failed`."""
        try:
            setup = await self._runner.call(self._find_setup)
            await self._runner.call(partial(setup, self._interface))
        except Failed as failure:
            raise Failed(self._redact(str(failure))) from None
        finally:
            self.parts.complete = True

    async def ask(self, kind: type[T], handler: Function, *arguments: object) -> T | None:
        """The handler's answer, which must be a `kind` or None."""
        try:
            answer = await self._runner.call(partial(handler, *arguments))
            if answer is None or isinstance(answer, kind):
                return answer
            cause = f"it returned {type(answer).__name__}, not {kind.__name__} or None"
        except Failed as failure:
            cause = str(failure)
        name = getattr(handler, "__name__", "a handler")
        if handler in self.parts.before_call:
            outcome = "so calls go on without this before_call check"
        else:
            outcome = "which is skipped"
        text = f"The extension {self.name} failed in {name}, {outcome}: {cause}"
        if text not in self._said:
            self._said.add(text)
            self._say(text)
        return None

    async def holds(self, condition: Function) -> bool:
        answer: object = await self.ask(object, condition)
        return bool(answer)

    async def text(self, handler: Function, *arguments: object) -> str | None:
        answer = await self.ask(str, handler, *arguments)
        return clean(self._redact(answer)) if answer and answer.strip() else None

    def commands(self) -> list[Command]:
        found = []
        for name, function in self.parts.commands.items():
            summary = (inspect.getdoc(function) or f"from {self.name}").partition("\n")[0]
            info = CommandInfo(name, summary, aliases=(f"{self.name.lower()}:{name}",))
            found.append(Command(info, partial(self.run_command, name)))
        return found

    async def run_command(self, name: str, text: str, attendance: Attendance) -> CommandResult:
        try:
            shown = await self._runner.call(partial(self.parts.commands[name], text), patience=None)
        except Failed as failure:
            raise WirecodeError("INVALID", clean(self._redact(f"/{name}: {failure}"))) from None
        return CommandResult(text="" if shown is None else clean(self._redact(str(shown))))

    def describe(self) -> str:
        parts = self.parts
        added = [f"tool {name}" for name in parts.tools]
        added += [f"/{name}" for name in parts.commands]
        added += [f"provider {name}" for name in parts.settings.providers]
        if parts.sections:
            added.append(counted(len(parts.sections), "prompt section"))
        if handlers := parts.before_call + parts.after_call + parts.turn_end:
            added.append(counted(len(handlers), "handler"))
        return f"{self.name} ({self._source.place}): {', '.join(added) or 'adds nothing'}"

    def _find_setup(self) -> Any:
        target = self._source.target
        if isinstance(target, Code):
            target = self._run_file(target.data)
        elif isinstance(target, Reference):
            target = pkgutil.resolve_name(target.name)
            if path := getattr(inspect.getmodule(target), "__file__", None):
                self._runner.owns(path)
        setup = getattr(target, "setup", target)
        if not callable(setup):
            raise ToolError("it has no function setup(wirecode)")
        return setup

    def _run_file(self, data: bytes) -> ModuleType:
        """From the bytes that were read: neither the file nor its bytecode is looked at again."""
        if len(data) > MAX_BYTES:
            raise ToolError("it is larger than the limit of 1 MiB")
        path = self._source.place
        module = ModuleType(f"wirecode_extension_{self.name}")
        module.__file__ = path
        sys.modules[module.__name__] = module  # dataclasses and annotations look for it there
        self._runner.owns(path)
        exec(compile(data, path, "exec", dont_inherit=True), module.__dict__)
        return module
