"""The git worktree of a subagent that works apart from the others."""

import os

from wirecode.core.errors import WirecodeError
from wirecode.engine.services.workspace import Workspace


def branch_of(tree: str) -> str:
    return f"wirecode/{os.path.basename(tree)}"


async def make(workspace: Workspace, parent_cwd: str, tree: str) -> str:
    """Returns the commit that it began at. Making it again changes nothing."""
    from wirecode.checkpoints import git, submodules

    began_at = await git.add_worktree(workspace.host, parent_cwd, tree, branch_of(tree))
    await submodules.check_out(workspace.host, parent_cwd, tree)
    return began_at


async def folder_in(workspace: Workspace, real_tree: str) -> str:
    """The folder of the worktree that corresponds to the session's own, if it has one."""
    below_root = os.path.relpath(workspace.cwd, workspace.project.root)
    cwd = os.path.normpath(f"{real_tree}/{below_root}")
    return cwd if await workspace.host.stat(cwd) else real_tree


async def collect(workspace: Workspace, tree: str, base: str, message: str) -> str:
    """Commit the work to its branch, remove the worktree, and say what changed.

    A branch without changes is removed too.
    """
    from wirecode.checkpoints import git, submodules

    try:
        began_at = await make(workspace, workspace.cwd, tree)  # a crash may have come later
        base = base or began_at
        summary = await submodules.finish(
            workspace.host, tree, base=base, branch=branch_of(tree), message=message
        )
        summary += await git.finish_worktree(workspace.host, tree, base, message)
        await submodules.remove(workspace.host, tree)
        unused = "" if summary else branch_of(tree)
        await git.remove_worktree(workspace.host, workspace.cwd, tree, unused)
    except (WirecodeError, OSError) as error:
        summary = f"Its work could not be collected, and is left in {tree}: {error}"
    return f"branch: {branch_of(tree)}\n{summary}" if summary else "It changed nothing."
