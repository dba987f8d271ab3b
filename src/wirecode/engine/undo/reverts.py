"""Taking back what a diff shows for one of its files."""

from collections.abc import Awaitable, Callable

from wirecode.core.errors import WirecodeError
from wirecode.core.patches import Selection
from wirecode.core.views import FileDiff
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.rewinds import Rewinds
from wirecode.worktrees import commits, diffs


async def plan(
    which: Selection, file: FileDiff, workspace: Workspace, rewinds: Rewinds
) -> Callable[[], Awaitable[object]]:
    """Nothing changes until the result is called."""
    if which.of == "session":
        return await rewinds.plan_revert(which.turn, commits.paths_of(file))
    if which.of not in ("working", "branch"):
        raise WirecodeError("INVALID", f"A file of a {which.of} cannot be reverted by itself.")
    host, root = workspace.host, workspace.project.root
    stat = await host.stat(f"{root}/{file.path}", follow=False)
    if stat and stat.kind == "dir":
        raise WirecodeError("INVALID", f"{file.path} is a folder, so it is left alone.")
    base, _ = await diffs.base_of(host, root, which.of, which.ref)
    return lambda: commits.restore(host, root, base, file)
