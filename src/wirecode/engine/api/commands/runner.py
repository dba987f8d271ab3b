"""Finds the command that a line names, and runs it."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.api.commands.other_names import ALIASES
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.api.commands.table import HELP, TERMINAL_ONLY, kernel_commands
from wirecode.engine.api.served import served
from wirecode.engine.feature import Command, Runtime
from wirecode.engine.services.library import Library

LIKENESS = 0.8  # from which a word counts as a mistyped command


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
        listed = [command.info for command in self._commands()]
        taken = {name for each in listed for name in (each.name, *each.aliases)}
        for key, skill in self._library.skills.items():
            is_hidden = key in taken or key in TERMINAL_ONLY
            name = f"skill:{skill.name}" if is_hidden else skill.name
            listed.append(CommandInfo(name, skill.description, prompts=True))
        return listed + [prompt for runtime in self._runtimes for prompt in runtime.prompts()]

    @served
    async def run_command(self, text: str) -> CommandResult | None:
        if not text.startswith("/"):
            return None
        word, *rest = text.split(None, 1)
        name = word[1:].lower()
        for command in self._commands():
            if name == command.info.name or name in command.info.aliases:
                if skill := self._library.skills.get(name):
                    self._scope.notice(f"/{name} is taken; /skill:{name} runs {skill.path}.")
                return await command.run("".join(rest).strip(), self._attendance())
        if name in TERMINAL_ONLY:
            raise WirecodeError("USAGE", f"/{name} works only in the terminal UI.")
        _refuse_typo(name, await self.commands())
        return None

    def _commands(self) -> list[Command]:
        """One whose name is taken goes by its alias."""
        of_features = [command for runtime in self._runtimes for command in runtime.commands()]
        commands = [Command(HELP, self._help), *kernel_commands(self._scope)]
        for command in of_features:
            names = {name for each in commands for name in (each.info.name, *each.info.aliases)}
            info = command.info
            if command.yields:
                names.update(self._library.skills)
            if info.aliases and (info.name in names or info.name in TERMINAL_ONLY):
                info = replace(info, name=info.aliases[0], aliases=info.aliases[1:])
            commands.append(replace(command, info=info))
        taken = {name for each in commands for name in (each.info.name, *each.info.aliases)}
        taken.update(self._library.skills)
        return [_with_other_names(command, taken) for command in commands]

    async def _help(self, argument: str, attendance: r.Attendance) -> CommandResult:
        rows = [(f"/{each.name}", one_line(each.description)) for each in await self.commands()]
        return CommandResult(title="Commands", rows=rows)


def _with_other_names(command: Command, taken: set[str]) -> Command:
    info = command.info
    free = [name for name in ALIASES.get(info.name, ()) if name not in taken]
    return replace(command, info=replace(info, aliases=(*info.aliases, *free)))


def _refuse_typo(word: str, known: list[CommandInfo]) -> None:
    """Keep `/modle` from the model. A word that is like no command, such as `/tmp`, may pass."""
    names = [name.lower() for each in known for name in (each.name, *each.aliases)]
    if word in names or not re.fullmatch(r"[\w-]{1,100}", word):
        return
    from difflib import get_close_matches

    prefixed = [name for name in names if name.endswith(f":{word}")]
    if near := prefixed or get_close_matches(word, [*names, *TERMINAL_ONLY], n=1, cutoff=LIKENESS):
        hint = "To send it as it is, put a space in front."
        raise WirecodeError("USAGE", f"There is no /{word}; did you mean /{near[0]}? {hint}")
