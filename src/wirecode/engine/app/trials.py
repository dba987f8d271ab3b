"""Running a check on the files as a stored session had them, in a copy made for that."""

import os
import posixpath
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from wirecode.checkpoints import git
from wirecode.checkpoints.git import quote
from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.views import Trial, Version
from wirecode.engine.app.stored import Stored
from wirecode.engine.services.checks import run_check
from wirecode.engine.services.rulebook import open_rules
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.stores import open_store
from wirecode.host.paths import within
from wirecode.journal.reader import Log

LARGEST_COPY_MB = 2000
# A worktree's `.git` only names its index and HEAD, which a check in the copy must not change.
_OWN_INDEX = """
[ -f .git ] && own=$(git rev-parse --absolute-git-dir) && [ -f "$own/commondir" ] || exit 0
common=$(git rev-parse --path-format=absolute --git-common-dir)
rm .git; cp -RPp "$own" .git
printf '%s\\n' "$common" >.git/commondir
"""


def versions(stored: Stored) -> list[Version]:
    return undo.versions(replay(Log(stored.folder), stored.features), stored.features)


async def try_version(stored: Stored, snapshot: str, command: str, timeout: float) -> Trial:
    """Each trial has a fresh copy, so that nothing which one check builds can mislead the next."""
    state = replay(Log(stored.folder), stored.features)
    if not any(snapshot in (span.before, span.after) for span in state.past.spans):
        raise WirecodeError("INVALID", "That is no checkpoint of this session.")
    async with AsyncExitStack() as stack:
        workspace = await stack.enter_async_context(stored.workspace(state.setup))
        store = await open_store(workspace, stored.id, state.setup.cwds)
        copy, is_whole = await stack.enter_async_context(_copy_of(store.root, workspace))
        store = store.for_session(os.urandom(6).hex())  # so that the session's own stay as they are
        stack.push_async_callback(store.forget)
        await store.checkout(snapshot, copy)

        rules, _ = await open_rules(workspace, ())
        spool = f"{stored.folder}/output"
        sandbox = state.setup.sandbox or workspace.config.sandbox.enabled
        targets = ToolTargets(workspace, rules, spool=spool, sandbox=sandbox, family=stored.id)
        stack.push_async_callback(targets.close)
        inside = within(workspace.cwd, store.root)
        cwd = copy + workspace.cwd.removeprefix(store.root) if inside else copy
        await git.run(workspace.host, copy, f"mkdir -p {quote(cwd)}")
        target = await targets.get(cwd, (), copy)
        outcome = await run_check(
            command, timeout, target=target, workspace=workspace, spool=spool, tidy=False
        )
    return Trial(outcome.exit_code, outcome.output, has_ignored_files=is_whole)


@asynccontextmanager
async def _copy_of(root: str, workspace: Workspace) -> AsyncIterator[tuple[str, bool]]:
    """A folder, and whether it has all that `root` has. If that is too much, it is empty."""
    host = workspace.host
    scratch = await host.realpath(f"{workspace.host_home}/trials/{os.urandom(6).hex()}")
    copy = f"{scratch}/{posixpath.basename(root)}"
    size = f"du -sk {quote(root)} 2>/dev/null | cut -f1"
    kilobytes = "" if within(scratch, root) else (await git.run(host, "/", size)).strip()
    is_whole = kilobytes.isdecimal() and int(kilobytes) <= LARGEST_COPY_MB * 1000
    try:
        await git.run(host, "/", f"(umask 077; mkdir -p {quote(scratch)}); mkdir {quote(copy)}")
        if is_whole:  # what cannot be read is left out, as it is of a checkpoint
            await git.run(host, "/", f"cp -RPp {quote(f'{root}/.', copy)} 2>/dev/null || :")
            await git.run(host, copy, _OWN_INDEX)
        yield copy, is_whole
    finally:
        remove = f"chmod -R u+rwX {quote(scratch)} || :; rm -rf {quote(scratch)} || :"
        await git.run(host, "/", remove)
