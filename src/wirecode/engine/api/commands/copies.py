"""Commands that make a copy of the session."""

import os
import time

from wirecode.core.errors import WirecodeError
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope


async def fork(scope: CommandScope, text: str) -> CommandResult:
    if text:
        raise WirecodeError("USAGE", "/fork has no argument. See `wirecode session fork --help`.")
    original = scope.reports.kernel_status().id
    copy = await scope.app.fork_session(original, at=None, model="", worktree=False)
    return CommandResult(text=f"Session {copy} is a fork of {original}.", session=copy)


async def export(scope: CommandScope, name: str) -> CommandResult:
    status = scope.reports.kernel_status()
    clock = time.strftime("%H%M%S", time.localtime(scope.now() / 1000))
    name = name.strip("\"'") or f"wirecode-{status.id}-{clock}.md"
    path = os.path.join(scope.cwd, os.path.expanduser(name))
    is_page = name.lower().endswith((".html", ".htm"))
    data = await scope.exports.export("html" if is_page else "markdown")
    try:
        with open(path, "xb") as file:
            file.write(data)
    except OSError as error:
        raise WirecodeError("INVALID", f"{path}: {error.strerror}.") from None
    return CommandResult(text=f"Wrote {path}")
