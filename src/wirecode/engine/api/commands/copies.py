"""Commands that make a copy of the session."""

import os
import time

from wirecode.core.errors import WirecodeError
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.host.paths import expand_home


async def fork(scope: CommandScope, text: str) -> CommandResult:
    worktree: bool | str
    match text.replace("=", " ", 1).split():
        case []:
            worktree = False
        case ["--worktree"]:
            worktree = True
        case ["--worktree", name]:
            worktree = name
        case _:
            raise WirecodeError("USAGE", "Use /fork, or /fork --worktree [NAME].")
    original = scope.reports.kernel_status().id
    copy = await scope.app.fork_session(original, at=None, model="", worktree=worktree)
    said = f"Session {copy} is a fork of {original}."
    if not worktree:
        return CommandResult(text=said, session=copy)
    tree = await scope.workspace.worktrees().find(copy if worktree is True else worktree)
    where = f"It works in the worktree {tree.name}, at {tree.path}. /merge brings its changes back."
    return CommandResult(text=f"{said} {where}", session=copy, data={"worktree": where})


async def export(scope: CommandScope, name: str) -> CommandResult:
    status = scope.reports.kernel_status()
    clock = time.strftime("%H%M%S", time.localtime(scope.now() / 1000))
    name = name.strip("\"'") or f"wirecode-{status.id}-{clock}.md"
    path = os.path.join(scope.cwd, expand_home(name, scope.workspace.local.home))
    is_page = name.lower().endswith((".html", ".htm"))
    data = await scope.exports.export("html" if is_page else "markdown")
    try:
        with open(path, "xb") as file:
            file.write(data)
    except OSError as error:
        raise WirecodeError("INVALID", f"{path}: {error.strerror}.") from None
    return CommandResult(text=f"Wrote {path}")
