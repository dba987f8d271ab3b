"""A fork: a copy of a session's logs up to one record, with all that was open there closed."""

import os
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from wirecode.checkpoints.store import Pair, Store
from wirecode.core import fork as pure
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import apply, replay
from wirecode.core.state import Span, State
from wirecode.engine.app.stored import Stored
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.stores import open_store, store_folder
from wirecode.journal import catalog, reader
from wirecode.journal.copying import last_seq, store_copy
from wirecode.llm.model import Model


class _Files(Struct, frozen=True):
    """The files as they were at some record: a snapshot, then the rewinds that followed it."""

    snapshot: str | None = None  # None for the files as they are now
    restores: Sequence[Pair] = ()
    span: Span | None = None  # that the snapshot opened


async def fork(
    original: Stored, *, at: int | None, model: Model | None, worktree: bool | str, time: int
) -> str:
    """Takes no lock, so the original may be running. Returns the copy's id."""
    last = last_seq(original.folder)
    if at is not None and not 0 < at <= last:
        raise WirecodeError("INVALID", f"This session's records have seq 1 to {last}, not {at}.")
    whole = [record for record in reader.merged(original.folder) if record.seq <= last]
    records = [record for record in whole if record.seq <= (at or last)]
    states = defaultdict[str, State](State)
    for record in records:
        apply(states[record.agent], record, original.features)
    then = states[r.MAIN]
    now = replay(record for record in whole if record.agent == r.MAIN)
    id = os.urandom(6).hex()
    destination = f"{os.path.dirname(original.folder)}/{id}"
    added = [*pure.carried_over(then, now, original.id), *pure.closing(states, original.features)]
    if model:
        added.append(r.ConfigUpdate(model=model))
    snapshots = _snapshots(records + added)
    if worktree or snapshots:
        async with original.workspace(then.setup) as workspace:
            # The original may have gone on in a worktree that has been removed since.
            latest = now if await workspace.host.stat(now.setup.cwd) else then
            store = (await open_store(workspace, original.id, latest.setup.cwds)).for_session(id)
            if worktree:
                files = _files_at(whole, at, then, now) if at else _Files()
                name = worktree if isinstance(worktree, str) else None
                there = await _add_worktree(workspace, store, id=id, name=name, files=files)
                added += _moved(then, id, there)
                if not then.setup.ssh:
                    destination = catalog.new_folder(original.home, there, id)
            await store.keep(snapshots)
            await store.keep(_snapshots([*then.past.restores]), lasting=True)
    for seq, record in enumerate(added, (at or last) + 1):
        record.seq = seq
        record.time = time
    store_copy(original.folder, destination, records + added)
    return id


def _moved(state: State, id: str, there: str) -> list[r.Record]:
    machine = state.setup.ssh.partition("/")[0]
    told = f"This fork works in {there}. Earlier paths under {state.setup.cwd} mean there."
    return [r.ConfigUpdate(cwd=there, ssh=machine + there if machine else ""), pure.note(id, told)]


def _snapshots(records: list[r.Record]) -> set[str]:
    ids: set[str] = set()
    for record in records:
        if isinstance(record, r.Checkpoint):
            ids.add(record.snapshot)
        elif isinstance(record, r.RewindBegin):
            ids.update((record.source, record.target))
    return ids - {""}


def _files_at(whole: list[r.Record], at: int, then: State, now: State) -> _Files:
    """As near to the record numbered `at` as the checkpoints allow."""
    begun = len(then.past.spans)
    if not then.past.open_span and (later := now.past.spans[begun:]):
        first = next(each for each in whole if isinstance(each, r.Checkpoint) and each.seq > at)
        if not any(at < begin.seq < first.seq for begin in now.past.restores):
            # We changed nothing in between.
            return _Files(first.snapshot or later[0].before, span=later[0])
    if not begun:
        return _Files()
    since = max(each.seq for each in whole if isinstance(each, r.Checkpoint) and each.seq <= at)
    rewinds = (each for each in whole if isinstance(each, r.RewindBegin) and since < each.seq <= at)
    return _Files(now.past.spans[begun - 1].after, [(b.source, b.target) for b in rewinds])


async def _completed(store: Store, span: Span) -> str:
    """The opening snapshot of a span that began with only the files that its calls named."""
    if span.after is not None or not span.named_only or not await store.is_partial(span.before):
        return span.before
    now = await store.snapshot()
    return now.id and await store.leave_out_other_paths(span.before, now.id, span.covered)


async def _add_worktree(
    workspace: Workspace, store: Store, *, id: str, name: str | None, files: _Files
) -> str:
    """Returns the workspace's own folder in the new worktree."""

    async def fill(tree: str) -> None:
        snapshot = (await store.snapshot()).id if files.snapshot is None else files.snapshot
        if snapshot and files.span and await store.is_partial(snapshot):
            snapshot = await _completed(store, files.span)
        await store.checkout(snapshot, tree, files.restores)

    worktrees = workspace.worktrees()
    path = None if name else f"{workspace.host_home}/worktrees/{id}"
    try:
        tree = await worktrees.create(name or id, fill=fill, path=path)
    except BaseException:
        await store.forget()
        raise
    await store.share(store_folder(workspace, tree.path))
    return await worktrees.folder_in(tree.path)
