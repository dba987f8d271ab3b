"""Finds the command that a line names, and runs it."""

from collections.abc import Callable, Sequence

from wirecode.core import records as r
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.api.commands.table import kernel_commands
from wirecode.engine.api.served import served
from wirecode.engine.feature import Command, Runtime
from wirecode.engine.services.library import Library


class CommandsApi:
    def __init__(
        self,
        scope: CommandScope,
        *,
        library: Library,
        runtimes: Sequence[Runtime],
        attendance: Callable[[], r.Attendance],
    ) -> None:
        self._scope = scope
        self._library = library
        self._runtimes = runtimes
        self._attendance = attendance

    @served
    async def commands(self) -> list[CommandInfo]:
        skills = self._library.skills.values()
        return [
            *(command.info for command in self._commands()),
            *(CommandInfo(skill.name, skill.description, prompts=True) for skill in skills),
            *(prompt for runtime in self._runtimes for prompt in runtime.prompts()),
        ]

    @served
    async def run_command(self, text: str) -> CommandResult | None:
        if not text.startswith("/"):
            return None
        word, *rest = text.split(None, 1)
        name = word[1:].lower()
        for command in self._commands():
            if name == command.info.name or name in command.info.aliases:
                return await command.run("".join(rest).strip(), self._attendance())
        return None

    def _commands(self) -> list[Command]:
        of_features = [command for runtime in self._runtimes for command in runtime.commands()]
        return kernel_commands(self._scope) + of_features
