"""Snapshots of a workspace, and restoring them without harm to what others have changed."""

import asyncio
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from wirecode.checkpoints.archive import Archive
from wirecode.checkpoints.git import GitShell, quote
from wirecode.checkpoints.manifest import (
    Changes,
    PathState,
    SnapshotMeta,
    chain,
    compare,
    feasible,
    leaves,
    with_parents,
)
from wirecode.checkpoints.workspace import MB, LiveFiles, TooLarge
from wirecode.config.schema import CheckpointsConfig
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean, one_line
from wirecode.host.base import Host

SCAN_SECONDS = 15
PREVIEW_BYTES = 100_000
DIFF_BYTES = 10_000_000
Pair = tuple[str, str]  # the snapshots before and after a change


class Snapshot(Struct, frozen=True):
    id: str  # empty when nothing could be recorded
    note: str = ""  # one line on what is not covered


class RestorePlan(Struct, frozen=True):
    source: str
    target: str
    restore: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    diff: str = ""


class Store:
    """One session's snapshots of one folder.

    A restore changes a path only while it is as the snapshots left it. A folder that was once too
    large to record is not scanned again.
    """

    def __init__(
        self,
        host: Host,
        root: str,
        folder: str,
        session_id: str,
        limits: CheckpointsConfig,
        exclude: Sequence[str] = (),
    ) -> None:
        self._host = host
        self.root = root
        self._folder = folder
        self._session = session_id
        self._limits = limits
        self._exclude = exclude
        self._workspace: LiveFiles | None = None
        self._too_large: str | None = None
        self._latest = "", SnapshotMeta()

    def for_session(self, session_id: str) -> "Store":
        return Store(
            host=self._host,
            root=self.root,
            folder=self._folder,
            session_id=session_id,
            limits=self._limits,
            exclude=self._exclude,
        )

    async def _open(self) -> LiveFiles:
        if self._workspace is None:
            paths = self.root, self._folder, *self._exclude
            root, folder, *exclude = await asyncio.gather(*map(self._host.realpath, paths))
            shell = await GitShell.open(self._host)
            archive = Archive(
                shell=shell,
                folder=folder,
                session=self._session,
                limit=self._limits.max_store_mb * MB,
            )
            self._exclude = folder, *exclude
            self._workspace = LiveFiles(archive, root, *await archive.create())
        return self._workspace

    async def snapshot(self, also: Sequence[str] = ()) -> Snapshot:
        """The workspace now, and the absolute paths `also` whether ignored, outside or absent."""
        try:
            workspace = await self._open()
            if not await self._host.stat(workspace.root):  # deleted, which can be undone too
                meta = await self._cover(SnapshotMeta(unseen=frozenset()), also)
                return Snapshot(await workspace.archive.save(meta))
            if not (reason := self._too_large):
                try:
                    return await self._snapshot_all(workspace, also)
                except TooLarge as error:
                    reason = self._too_large = f"this folder holds {error}"
                except TimeoutError:
                    reason = self._too_large = f"listing this folder takes over {SCAN_SECONDS} s"
                except WirecodeError as error:
                    reason = error.message
            meta = await self._cover(SnapshotMeta(), also)
            self._latest = await workspace.archive.save(meta), meta
        except WirecodeError as error:
            return Snapshot("", f"Undo cannot restore files: {error}")
        return Snapshot(self._latest[0], f"Undo covers only files from Edit and Write: {reason}")

    async def _snapshot_all(
        self, workspace: LiveFiles, also: Sequence[str], *, retry: bool = True
    ) -> Snapshot:
        archive = workspace.archive
        scratch = archive.scratch()
        scan = workspace.scan(set(map(workspace.name, self._exclude)), self._limits)
        try:
            indexed, (files, meta, left_out) = await asyncio.gather(
                archive.borrow_index(scratch), asyncio.wait_for(scan, SCAN_SECONDS)
            )
            meta = await self._cover(meta, also)
            id = await archive.save_files(
                meta, workspace.root, files, indexed=indexed, scratch=scratch
            )
        except (TooLarge, TimeoutError, WirecodeError) as error:
            await archive.shell.run(f"rm -f {quote(scratch)} {quote(scratch)}.*")
            if not (retry and isinstance(error, WirecodeError)):
                raise
            # A file changed its kind under our hands, or the index names a lost object.
            await archive.drop_index()
            return await self._snapshot_all(workspace, also, retry=False)
        self._latest = id, meta
        if not (names := _shown(name for name in left_out if name not in meta.extra)):
            return Snapshot(id)
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        listed = ", ".join(one_line(name, 80) for name in names[:3]) + more
        limit = self._limits.max_file_mb
        return Snapshot(id, f"Undo does not cover {listed} (unreadable, or over {limit} MB)")

    async def _cover(self, meta: SnapshotMeta, paths: Sequence[str]) -> SnapshotMeta:
        """`meta`, with the present state of the paths and parents that it lacks."""
        workspace = await self._open()
        real = await asyncio.gather(*map(self._host.realpath, paths))
        names = with_parents(name for name in map(workspace.name, real) if not meta.covers(name))
        if not names:
            return meta
        now, _ = await workspace.look(names, keep=True)
        extra = {name: entry for name, entry in now.items() if entry and not meta.covers(name)}
        return replace(meta, extra=meta.extra | extra)

    async def extend(self, id: str, paths: Sequence[str]) -> str:
        """Snapshot `id`, plus the present state of those of `paths` that it does not cover."""
        if not id:
            return id
        archive = (await self._open()).archive
        meta = self._latest[1] if self._latest[0] == id else await archive.meta(id)
        if (wider := await self._cover(meta, paths)) != meta:
            id = await archive.save(wider, like=id)
        self._latest = id, wider
        return id

    async def leave_out_other_paths(self, before: str, now: str, own: Iterable[str]) -> str:
        """`before`, moved up to `now` in all but the absolute paths `own`."""
        workspace = await self._open()
        ours = with_parents(_folded(workspace.name(path)) for path in own)
        if ours.issuperset(map(_folded, await workspace.archive.differing(before, now))):
            return before
        changes, _ = await self._compare(before, now)
        return await self._leave_out(
            before, changes, [n for n in changes if _folded(n) not in ours]
        )

    async def leave_out_recent_writes(self, before: str, now: str, minutes: int) -> str:
        """`before`, moved up to `now` in what was written in the last `minutes`."""
        changes, _ = await self._compare(before, now)
        recent = await (await self._open()).recent(changes, minutes)
        return await self._leave_out(before, changes, recent)

    async def _leave_out(self, before: str, changes: Changes, names: Iterable[str]) -> str:
        """A change that both of a turn's snapshots hold is none of the turn's, so it stays."""
        archive = (await self._open()).archive
        meta = await archive.meta(before)
        extra = meta.extra | {name: changes[name][1] for name in names}
        return await archive.save(replace(meta, extra=extra), like=before)

    async def _compare(self, before: str, after: str) -> tuple[Changes, set[str]]:
        if before == after or not (before and after):
            return {}, set()
        archive = (await self._open()).archive
        return compare(await archive.manifest(before), await archive.manifest(after))

    async def _chain(self, spans: Sequence[Pair]) -> tuple[Changes, set[str]]:
        undo: Changes = {}
        broken: set[str] = set()
        for before, after in spans:
            changes, doubtful = await self._compare(before, after)
            chain(undo, broken, changes)
            broken |= doubtful
        return {name: (old, new) for name, (old, new) in undo.items() if old != new}, broken

    async def plan(self, spans: Sequence[Pair]) -> RestorePlan:
        """What undoing turns would do now, given their snapshots, oldest first."""
        undo, broken = await self._chain(spans)
        wanted = {name: pair for name, pair in undo.items() if name not in broken}
        if not wanted:
            return RestorePlan("", "", skipped=_shown(leaves(broken)))
        workspace = await self._open()
        safe, now = await _check(workspace, wanted)
        skipped = _shown(_named(undo, broken) - safe.keys())
        # What is already as it was is left out, or a redo would change it.
        safe = {
            name: (now[name] or old, new) for name, (old, new) in safe.items() if now[name] != new
        }
        source, target = [
            await workspace.archive.save(
                SnapshotMeta(extra={name: safe[name][side] for name in safe})
            )
            for side in (0, 1)
        ]
        diff = await workspace.archive.diff(safe, PREVIEW_BYTES)
        return RestorePlan(
            source=source, target=target, restore=_shown(_named(safe)), skipped=skipped, diff=diff
        )

    async def preview(self, source: str, target: str) -> RestorePlan:
        """What `apply` would do now."""
        return await self._restore(source, target, write=False)

    async def apply(self, source: str, target: str) -> RestorePlan:
        """Make each path that is as in `source` as in `target`. A repeat finishes a broken run."""
        return await self._restore(source, target, write=True)

    async def _restore(self, source: str, target: str, *, write: bool) -> RestorePlan:
        changes, doubtful = await self._compare(source, target)
        if not changes:
            return RestorePlan(source, target, skipped=_shown(leaves(doubtful)))
        workspace = await self._open()
        safe, _ = await _check(workspace, changes)
        # This fails if any content is missing, so it comes before the first write.
        diff = await workspace.archive.diff(safe, PREVIEW_BYTES)
        if write:
            safe = await _write(workspace, changes)
        named = _named(changes, doubtful)
        return RestorePlan(
            source=source,
            target=target,
            restore=_shown(named & safe.keys()),
            skipped=_shown(named - safe.keys()),
            diff=diff,
        )

    async def diff(self, *spans: Pair) -> str:
        """One patch for what these turns changed, oldest first."""
        changes = {name: (old, new) for name, (new, old) in (await self._chain(spans))[0].items()}
        archive = (await self._open()).archive
        return await archive.diff(changes, DIFF_BYTES, "--binary") if changes else ""

    async def checkout(self, id: str, destination: str, then: Sequence[Pair] = ()) -> None:
        """Make the files of a fresh worktree those of a snapshot, `then` repeat these changes."""
        wanted = await (await self._open()).archive.manifest(id) if id else None
        if wanted is None or "" in wanted.meta.unseen:
            raise WirecodeError("CHECKOUT_FAILED", "No checkpoint holds all of that turn's files.")
        other = Store(
            host=self._host,
            root=destination,
            folder=self._folder,
            session_id=self._session,
            limits=self._limits,
        )
        workspace = await other._open()
        present = await other.snapshot(
            [workspace.absolute(n) for n in wanted.meta.extra if n[0] != "/"]
        )
        if "" in other._latest[1].unseen:
            raise WirecodeError("CHECKOUT_FAILED", f"{destination}: {present.note}")
        for span in (present.id, id), *then:
            changes, _ = await other._compare(*span)
            await _write(workspace, {n: pair for n, pair in changes.items() if n[0] != "/"})

    async def share(self, folder: str) -> None:
        """Make `folder`, the store of a copy of this workspace, another name for this one."""
        archive = (await self._open()).archive
        await archive.shell.run(f"ln -s {quote(archive.folder, folder)}")

    async def keep(self, ids: Iterable[str]) -> None:
        """Hold another session's snapshots as this one's too, as a fork must."""
        await (await self._open()).archive.keep(ids)

    async def forget(self) -> None:
        """Drop this session's snapshots."""
        if await self._host.stat(self._folder):
            await (await self._open()).archive.forget()


async def _check(
    workspace: LiveFiles, changes: Changes
) -> tuple[Changes, dict[str, PathState | None]]:
    now, locked = await workspace.look(with_parents(changes))
    going = [
        name
        for name, (_, new) in changes.items()
        if (entry := now[name]) and entry.is_folder and not new.is_folder
    ]
    contents = {name: names or () for name, names in (await workspace.listings(going)).items()}
    return feasible(changes, now, contents, locked=locked), now


async def _write(workspace: LiveFiles, changes: Changes) -> Changes:
    """Make the changes that are safe; those that hold afterwards."""
    await workspace.sweep(changes)
    # Where letter case is ignored, the old name of a renamed file is free only on a second pass.
    for last in False, False, True:
        safe, now = await _check(workspace, changes)
        todo = {
            name: (now[name] or old, new) for name, (old, new) in safe.items() if now[name] != new
        }
        if last or not todo:
            break
        await workspace.change(todo)
    return {name: pair for name, pair in safe.items() if name not in todo}


def _folded(name: str) -> str:
    """The same for all spellings that some file system takes for one name."""
    return normalize("NFD", name).casefold()


def _named(changes: Changes, others: Iterable[str] = ()) -> set[str]:
    """The paths worth telling the user about: not the folders that merely come or go with them."""
    files = {name for name, (old, new) in changes.items() if old.blob or new.blob}
    return files | leaves([*changes, *others])


def _shown(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(clean, names)))
