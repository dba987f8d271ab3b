"""The kernel's slash commands, a line each. Features bring their own."""

from importlib import import_module

from wirecode.core import records as r
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.feature import Command

# Each names a function `(scope, argument)` in a module of this package, imported on first use.
COMMANDS = {
    "conversation.compact": CommandInfo("compact", "summarise the history; say what to keep"),
}


def kernel_commands(scope: CommandScope) -> list[Command]:
    def command(place: str, info: CommandInfo) -> Command:
        async def run(argument: str, attendance: r.Attendance) -> CommandResult:
            module, function = place.split(".")
            handler = getattr(import_module(f"{__package__}.{module}"), function)
            result: CommandResult = await handler(scope, argument)
            return result

        return Command(info, run)

    return [command(place, info) for place, info in COMMANDS.items()]
