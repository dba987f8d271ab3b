"""Any of the diffs that a session can be asked for, from its checkpoints or from git."""

from msgspec.structs import replace

from wirecode.core import patches
from wirecode.core.errors import WirecodeError
from wirecode.core.views import Diff
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.rewinds import Rewinds
from wirecode.permissions.policy import Policy
from wirecode.worktrees import diffs


async def read(which: patches.Selection, workspace: Workspace, rewinds: Rewinds) -> Diff:
    if which.of == "worktree":
        return await workspace.worktrees().diff(which.ref or await own_worktree(workspace))
    if which.of != "session":
        return await diffs.of_git(workspace.host, workspace.cwd, which.of, which.ref)
    if which.turn is not None:
        return patches.read(
            patches.readable(await rewinds.diff_of(which.turn)), f"turn {which.turn}"
        )
    about = {0: "this session", 1: "the last turn"}.get(which.turns)
    patch = patches.readable(await rewinds.diff(which.turns))
    return patches.read(patch, about or f"the last {which.turns} turns")


def for_model(diff: Diff, workspace: Workspace, policy: Policy) -> Diff:
    """Without keys, and without the files that the rules keep from a model."""
    shown = []
    withheld = []
    for file in diff.files:
        names = filter(None, (file.path, file.old_path))
        if any(policy.hidden(f"{workspace.project.root}/{name}") for name in names):
            withheld.append(f"{file.path} is left out, since the model may not read it")
        else:
            shown.append(replace(file, patch=workspace.redact(file.patch)))
    return patches.of_files(shown, diff.about, diff.notes + withheld)


async def own_worktree(workspace: Workspace) -> str:
    """The name of the one that the session works in."""
    worktrees = workspace.worktrees()
    if tree := await worktrees.current():
        return tree.name
    names = ", ".join(each.name for each in await worktrees.every())
    advice = f"Name one of these: {names}." if names else "`wirecode --worktree` starts in one."
    raise WirecodeError("NO_WORKTREE", f"This session is not in a worktree. {advice}")
