"""Opening a session in a worktree of its own."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from wirecode.checkpoints import git
from wirecode.core.errors import WirecodeError
from wirecode.core.views import Options
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.host.paths import expand_home


@asynccontextmanager
async def in_worktree(
    options: Options, *, id: str | None, home: str, env: Mapping[str, str], cwd: str
) -> AsyncIterator[tuple[Options, list[str]]]:
    """The options that lead there, and notices. One that was made in vain is removed again."""
    if id or (id == "" and options.worktree is True):
        advice = "`wirecode session fork --worktree` moves a copy of it to one."
        raise WirecodeError("INVALID", f"A stored session has its folder already. {advice}")
    workspace = await open_workspace(home, env, cwd, options.ssh)
    try:
        worktrees = workspace.worktrees()
        name = options.worktree if isinstance(options.worktree, str) else None
        tree = next((each for each in await worktrees.every() if each.name == name), None)
        if name and id == "":
            tree = await worktrees.find(name)
        if tree and await workspace.host.stat(tree.path):
            yield _moved(options, workspace, await worktrees.folder_in(tree.path)), []
            return
        tree = await worktrees.create(name)
        notices = [f"This session works in the worktree {tree.name}, at {tree.path}."]
        status = await git.status(workspace.host, workspace.cwd)
        if status and status.changed:
            notices[0] += " It lacks your uncommitted changes."
        try:
            yield _moved(options, workspace, await worktrees.folder_in(tree.path)), notices
        except BaseException:
            with suppress(WirecodeError, OSError):
                await worktrees.remove(tree.name)
            raise
    finally:
        await workspace.close()


def _moved(options: Options, workspace: Workspace, there: str) -> Options:
    """Paths that the user has typed keep their meaning."""

    def local(path: str) -> str:
        return os.path.join(workspace.local_cwd, expand_home(path, workspace.local.home))

    added = (expand_home(path, workspace.host.home) for path in options.add_dirs)
    return replace(
        options,
        worktree=False,
        cwd=workspace.local_cwd if options.ssh else there,
        ssh=options.ssh and options.ssh.partition("/")[0] + there,
        add_dirs=tuple(os.path.join(workspace.cwd, path) for path in added),
        agent_file=options.agent_file and local(options.agent_file),
        skills_dirs=tuple(map(local, options.skills_dirs)),
        plugin_dirs=tuple(map(local, options.plugin_dirs)),
    )
