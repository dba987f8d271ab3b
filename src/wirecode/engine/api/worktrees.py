"""Worktrees, for a client that has no session in them."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from wirecode.core.errors import WirecodeError
from wirecode.core.views import Diff, Merged, Worktree
from wirecode.engine.api.served import served
from wirecode.engine.services.workspace import Workspace
from wirecode.host.paths import within

OpenWorkspace = Callable[[str], AbstractAsyncContextManager[Workspace]]


class WorktreesApi:
    """Each method works on the repository around `cwd`, by default the client's own folder."""

    def __init__(self, workspace_at: OpenWorkspace) -> None:
        self._workspace_at = workspace_at

    @served
    async def create_worktree(self, name: str | None, *, present: bool, cwd: str) -> Worktree:
        async with self._workspace_at(cwd) as workspace:
            return await workspace.worktrees().create(name, present=present)

    @served
    async def list_worktrees(self, *, cwd: str) -> list[Worktree]:
        async with self._workspace_at(cwd) as workspace:
            return await workspace.worktrees().every()

    @served
    async def worktree_diff(self, name: str, *, cwd: str) -> Diff:
        async with self._workspace_at(cwd) as workspace:
            return await workspace.worktrees().diff(name)

    @served
    async def preview_merge(self, name: str, *, cwd: str) -> Merged:
        async with self._workspace_at(cwd) as workspace:
            return (await workspace.worktrees().plan_merge(name)).outcome

    @served
    async def remove_worktree(self, name: str, *, force: bool, cwd: str) -> str | None:
        from wirecode.journal.live import live_sessions

        async with self._workspace_at(cwd) as workspace:
            worktrees = workspace.worktrees()
            tree = await worktrees.find(name)
            for session in live_sessions(workspace.home):
                if within(session.cwd, tree.path):
                    problem = f"Session {session.id} is open in the worktree {name}"
                    raise WirecodeError("IN_USE", f"{problem}. Close it first.")
            return await worktrees.remove(name, force=force)
