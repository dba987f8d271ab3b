"""Commands that put something into the conversation."""

from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope


async def compact(scope: CommandScope, hint: str) -> CommandResult:
    await scope.conversation.compact(hint)
    return CommandResult()
