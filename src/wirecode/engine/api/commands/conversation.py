"""Commands that put something into the conversation."""

from wirecode.core.errors import WirecodeError
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope

INIT = (
    "Study this project, then write AGENTS.md at its root, or improve the one that is there. "
    "Tell a coding agent what it cannot guess: how to build, test and lint, how the code is laid "
    "out, and the conventions to follow. Check each command that you name. Keep it short."
)


async def compact(scope: CommandScope, hint: str) -> CommandResult:
    await scope.conversation.compact(hint)
    return CommandResult()


async def init(scope: CommandScope, wishes: str) -> CommandResult:
    await scope.conversation.prompt(f"{INIT} {wishes}".strip(), id=None, files=[], images=[])
    return CommandResult()


async def btw(scope: CommandScope, question: str) -> CommandResult:
    if not question:
        raise WirecodeError("USAGE", "Give the question: /btw QUESTION.")
    redact = scope.workspace.redact
    return CommandResult(text=redact(await scope.ask_aside(redact(question))))
