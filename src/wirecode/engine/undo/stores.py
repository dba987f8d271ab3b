"""Which checkpoint store a session uses, and what a span holds while it is still open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.state import Span
from wirecode.engine.services.workspace import Workspace
from wirecode.journal.catalog import workdir_key

if TYPE_CHECKING:
    from wirecode.checkpoints.store import Store

GRACE_MS = 60_000
TURNED_OFF = "Checkpoints were turned off, so files may stay as they are."
CRASHED = "A crash cut a turn short: edits made before it was reopened may count as the turn's."


class Ends(Struct, frozen=True):
    """The snapshots around a span's own changes, and what they leave out."""

    before: str
    after: str
    note: str
    clock: float | None = None  # the workspace's, when `after` was begun


def store_folder(workspace: Workspace, root: str) -> str:
    return f"{workspace.host_home}/checkpoints/{workdir_key(root)}"


def has_snapshots(home: str, session_id: str) -> bool:
    """On this machine. One that was taken as a head start is in no record."""
    import glob

    from wirecode.checkpoints.archive import refs_of

    return bool(glob.glob(refs_of(f"{glob.escape(home)}/checkpoints/*", session_id)))


async def open_store(workspace: Workspace, session_id: str, cwds: Sequence[str]) -> Store:
    """The store of the first folder, at or above one of `cwds`, that the session has snapshots of.

    Only a new session can go by the project's root: a turn can move that, with `git init` or `rm`.
    """
    from wirecode.checkpoints.store import Store

    root = await _used_root(workspace, session_id, cwds) or await _new_root(workspace)
    return Store(
        workspace.host,
        root,
        store_folder(workspace, root),
        session_id=session_id,
        limits=workspace.config.checkpoints,
        exclude=[workspace.host_home],
    )


async def _used_root(workspace: Workspace, session_id: str, cwds: Sequence[str]) -> str | None:
    from pathlib import PurePosixPath

    from wirecode.checkpoints.archive import refs_of

    for candidate in (str(each) for cwd in cwds for each in (cwd, *PurePosixPath(cwd).parents)):
        if await workspace.host.stat(refs_of(store_folder(workspace, candidate), session_id)):
            return candidate
    return None


async def _new_root(workspace: Workspace) -> str:
    """A folder that the repository around it ignores is a project of its own."""
    from wirecode.checkpoints import git

    root = workspace.project.root
    # A repository of dotfiles may ignore every file, and yet no folder.
    name = git.ANY_NAME if root == workspace.host.home else "."
    if root != workspace.cwd and await git.ignores(workspace.host, workspace.cwd, name):
        return workspace.cwd
    return root


def surely_silent(silent_since: int | None, now: int) -> int | None:
    """From when on only others can have changed files, since the session lay crashed.

    Work may have gone on for a moment after the last record.
    """
    if silent_since is None or now < silent_since + GRACE_MS:
        return None
    return silent_since + GRACE_MS


async def ends_now(
    store: Store,
    span: Span,
    now: Callable[[], int],
    *,
    others_since: int | None,
    crashed: bool,
    later: str | None = None,
) -> Ends:
    """The ends that a span with an opening snapshot would have now, or with a `later` one.

    Changes that are known to be somebody else's are put into both snapshots, so undo keeps them.
    """
    from wirecode.checkpoints.store import Snapshot

    before = span.before
    try:
        if later:
            taken = Snapshot(await store.extend(later, sorted(span.covered | span.mentioned)))
        else:
            named = sorted(span.covered), sorted(span.mentioned)
            taken = await store.closing(before, *named)
        if taken.id and span.named_only:
            before = await store.leave_out_other_paths(before, taken.id, span.covered)
        if taken.id and others_since is not None and not later:
            since = await store.clock() - (now() - others_since) / 1000
            before = await store.leave_out_recent_writes(before, taken.id, since)
    except (WirecodeError, OSError) as error:
        return Ends(span.before, "", f"A checkpoint failed: {error}")
    note = taken.note or (CRASHED if crashed else "")
    return Ends(before, taken.id, note=note, clock=taken.began)
