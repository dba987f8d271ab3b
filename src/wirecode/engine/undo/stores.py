"""Which checkpoint store a session uses, and what a span holds while it is still open."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Span, State
from wirecode.engine.services.workspace import Workspace
from wirecode.journal.catalog import workdir_key

if TYPE_CHECKING:
    from wirecode.checkpoints.store import Store

CRASHED = "A crash cut a turn short: edits made before it was reopened may count as the turn's."


class Ends(Struct, frozen=True):
    """The snapshots around a span's own changes, and what they leave out."""

    before: str
    after: str
    note: str


def store_folder(workspace: Workspace, root: str) -> str:
    return f"{workspace.host_home}/checkpoints/{workdir_key(root)}"


async def open_store(workspace: Workspace, session_id: str, cwds: Sequence[str]) -> Store:
    """The store of the first folder, at or above one of `cwds`, that the session has snapshots of.

    Only a new session can go by the project's root: a turn can move that, with `git init` or `rm`.
    """
    from pathlib import PurePosixPath

    from wirecode.checkpoints.archive import refs_of
    from wirecode.checkpoints.store import Store

    root = workspace.project.root
    for candidate in (str(each) for cwd in cwds for each in (cwd, *PurePosixPath(cwd).parents)):
        if await workspace.host.stat(refs_of(store_folder(workspace, candidate), session_id)):
            root = candidate
            break
    return Store(
        workspace.host,
        root,
        store_folder(workspace, root),
        session_id=session_id,
        limits=workspace.config.checkpoints,
        exclude=[workspace.host_home],
    )


def minutes_away(silent_since: int | None, now: int) -> int:
    """For how long only others can have changed files, since the session lay crashed."""
    return 0 if silent_since is None else max((now - silent_since) // 60_000, 0)


async def ends_now(store: Store, span: Span, minutes_away: int, crashed: bool) -> Ends:
    """The ends that an open span would have if it closed now.

    Changes that are known to be somebody else's are put into both snapshots, so undo keeps them.
    """
    before = span.before
    if not before:
        return Ends("", "", span.note)
    try:
        taken = await store.snapshot(sorted(span.covered))
        if taken.id and span.named_only:
            before = await store.leave_out_other_paths(before, taken.id, span.covered)
        if minutes_away:
            before = await store.leave_out_recent_writes(before, taken.id, minutes_away)
    except (WirecodeError, OSError) as error:
        return Ends(span.before, "", f"A checkpoint failed: {error}")
    return Ends(before, taken.id, taken.note or (CRASHED if crashed else ""))


async def ends_of(store: Store, state: State, span: Span, now: int, lost: bool) -> Ends:
    """Of any span. `lost` says that the process which left it open has died."""
    if span.after is not None:
        return Ends(span.before, span.after, span.note)
    silent_since = undo.silent_since(state, span) if lost else span.silent_since
    return await ends_now(store, span, minutes_away(silent_since, now), lost or span.crashed)


async def diff(store: Store, state: State, spans: Sequence[Span], now: int) -> str:
    """What these spans changed, leaving out a turn that is still running."""
    running = state.turn.id if state.turn else None
    finished = [span for span in spans if span.after is not None or span.turn != running]
    ends = [await ends_of(store, state, span, now, lost=False) for span in finished]
    return await store.diff(*((each.before, each.after) for each in ends))
