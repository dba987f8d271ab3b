"""Gives a session's extensions their say."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Use
from wirecode.core.errors import WirecodeError
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import Advice, AgentRef, Command, Runtime, SessionPorts
from wirecode.features.extensions.installed import Bundled
from wirecode.features.extensions.logic import ORIGIN
from wirecode.features.extensions.registry import Registry
from wirecode.features.extensions.sources import of_bundled
from wirecode.llm.messages import text_of

if TYPE_CHECKING:
    from wirecode.tools.base import Tool


class Extensions(Runtime):
    """Their tools and prompt sections change only at the start of one of the main agent's turns."""

    observes = (r.TurnStarted,)

    def __init__(self, registry: Registry, session: SessionPorts) -> None:
        super().__init__(session)
        self._registry = registry
        self._tools: list[Tool] = []
        self._sections: list[str] = []
        self._stale = True
        registry.open(session)
        for extension in registry.loaded:
            parts = extension.parts
            self._tools += parts.tools.values()  # for rules to be tried on before any turn
            if parts.before_call or parts.after_call or parts.turn_end:
                self.changes_files = True

    def start(self) -> Sequence[str]:
        return [*self._registry.problems, *self._registry.remarks]

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        if self._registry.loaded and agent.id == r.MAIN:
            self._stale = True
            self.session.tools_changed()  # which brings `ready` about

    async def ready(self) -> None:
        if not (self._stale and self._registry.loaded):
            return
        tools = []
        sections = []
        for extension in self._registry.loaded:
            parts = extension.parts
            for name, tool in parts.tools.items():
                condition = parts.conditions.get(name)
                if condition is None or await extension.holds(condition):
                    tools.append(tool)
            sections += [text for each in parts.sections if (text := await extension.text(each))]
        self._tools = tools
        self._sections = sections
        self._stale = False
        self.session.tools_changed()

    def tools(self, allowed: Callable[[str], bool]) -> Sequence[Tool]:
        return [tool for tool in self._tools if allowed(tool.spec.name)]

    def prompt_sections(self) -> Sequence[str]:
        return self._sections

    def commands(self) -> Sequence[Command]:
        commands = [command for each in self._registry.loaded for command in each.commands()]
        for bundled in self._registry.dormant():
            info = CommandInfo(bundled.name, bundled.description)
            commands.append(Command(info, partial(self._wake, bundled)))
        return commands

    async def _wake(self, bundled: Bundled, text: str, attendance: r.Attendance) -> CommandResult:
        if problem := await self._registry.add(of_bundled(bundled)):
            raise WirecodeError("INVALID", problem)
        return await self._registry.loaded[-1].run_command(bundled.name, text, attendance)

    async def before_call(self, agent: AgentRef, call_id: str, use: Use) -> Advice | None:
        if not self._registry.loaded:
            return None
        from wirecode.features.extensions import calls

        return await calls.before(self._registry.loaded, agent.id, use)

    async def after_call(self, agent: AgentRef, use: Use, result: r.CallResult) -> str | None:
        if not self._registry.loaded:
            return None
        from wirecode.features.extensions import calls

        return await calls.after(self._registry.loaded, agent.id, use, result)

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.Objected | None:
        history = agent.state.branch.history
        if agent.id != r.MAIN or history is None:
            return None
        objections = []
        for extension in self._registry.loaded:
            for handler in extension.parts.turn_end:
                if text := await extension.text(handler, text_of(history.item.content)):
                    objections.append(text)
        # Once a turn, so that a handler that is never content cannot loop for ever.
        if objections and ORIGIN not in objected:
            return e.Objected("\n\n".join(objections), ORIGIN)
        return None
