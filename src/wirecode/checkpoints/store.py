"""Takes snapshots of a workspace."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from wirecode.checkpoints import deferral, outline, restore
from wirecode.checkpoints.archive import Archive
from wirecode.checkpoints.coverage import Coverage
from wirecode.checkpoints.git import GitShell, Status, quote, together
from wirecode.checkpoints.ignored import MB
from wirecode.checkpoints.index import Index
from wirecode.checkpoints.manifest import Changes, Manifest, SnapshotMeta, compare, with_parents
from wirecode.checkpoints.recording import record
from wirecode.checkpoints.scan import SCAN_SECONDS, Scanner, TooLarge
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.config.schema import CheckpointsConfig
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.host.base import Host
from wirecode.journal.catalog import EPHEMERAL

Pair = tuple[str, str]  # the snapshots before and after a change


class Snapshot(Struct, frozen=True):
    id: str  # empty when nothing could be recorded
    note: str = ""  # one line on what is not covered
    began: float | None = None  # by the workspace's clock


class _Tree(Struct, frozen=True):
    """One folder, as stored."""

    id: str
    meta: SnapshotMeta
    left_out: list[str]


class Store:
    """One session's snapshots of one folder, and of the folders that were added to it.

    A folder that was once too large to record is not scanned again.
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
        self._holds_commits = not session_id.startswith(EPHEMERAL)  # which leaves nothing behind
        self._limits = limits
        self._exclude = exclude
        self._live: LiveFiles | None = None
        self._too_large: dict[str, str] = {}  # why, by folder
        self._latest = "", SnapshotMeta()
        self._earlier = self._latest  # the one that `closing` was last asked about
        self._is_outline_possible: asyncio.Task[bool] | None = None  # no change waits for it

    def for_session(self, session_id: str) -> "Store":
        other = Store(
            host=self._host,
            root=self.root,
            folder=self._folder,
            session_id=session_id,
            limits=self._limits,
            exclude=self._exclude,
        )
        other._too_large = self._too_large
        return other

    async def open(self) -> LiveFiles:
        if self._live is None:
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
            self._live = LiveFiles(archive, root, *await archive.create())
        return self._live

    async def snapshot(
        self,
        also: Sequence[str] = (),
        mentioned: Sequence[str] = (),
        folders: Sequence[str] = (),
    ) -> Snapshot:
        """The workspace and further `folders` now.

        It covers the absolute paths `also` whether ignored, outside or absent, and likewise those
        `mentioned` unless they are too large.
        """
        try:
            live = await self.open()
            if await live.archive.has_loan():
                from wirecode.checkpoints.borrow import end_loan

                await end_loan(live.archive)
            async with live.snapshotting() as (began, head):
                tree, notes = await self._workspace_tree(began)
                meta = replace(tree.meta, head=head)
                for folder in folders:
                    meta = await self._add_folder(meta, folder, notes, began)
                meta = await (await self._coverage()).add(meta, also, mentioned)
                self._latest = await live.archive.save(meta, tree.id), meta
        except WirecodeError as error:
            return Snapshot("", f"Undo cannot restore files: {error}")
        return Snapshot(self._latest[0], "; ".join(notes), began)

    async def can_defer(self, paths: Collection[str]) -> bool:
        """Whether `snapshot_of` will do before a change to only these absolute paths."""
        live = await self.open()
        most = self._limits.max_file_mb * MB
        return await deferral.is_worth_it(live) and await deferral.are_plain(live, paths, most)

    async def snapshot_of(self, paths: Sequence[str], *, to_outline: bool = True) -> Snapshot:
        """These absolute paths alone. `outlines` or `leave_out_other_paths` adds the rest."""
        live = await self.open()
        check = asyncio.create_task(outline.is_possible(live)) if to_outline else None
        self._is_outline_possible = check
        async with live.snapshotting() as (began, head):
            meta = await (await self._coverage()).add(SnapshotMeta(head=head), paths)
            self._latest = await live.archive.save(meta, tidy=False), meta
        return Snapshot(self._latest[0], began=began)

    def may_outline(self) -> bool:
        """Unless the repository, as `snapshot_of` last found it, is known to rule that out."""
        check = self._is_outline_possible
        return check is not None and (not check.done() or check.result())

    async def outlines(self, before: str, paths: Sequence[str], status: Status) -> Pair | None:
        """Both ends of a span whose `before` has only these paths. None if it needs a scan."""
        from wirecode.checkpoints import holding

        live = await self.open()
        earlier = await self.meta(before)
        async with live.snapshotting() as (_, head):
            has_moved = status.commit[:8] not in head  # since git was asked
            if has_moved or self._is_outline_possible is None:
                return None
            now = await outline.take(await self._coverage(), paths, status)
            if now is None or not await asyncio.shield(self._is_outline_possible):
                return None
            then = replace(now, extra=now.extra | earlier.extra, head=earlier.head)
            before, after = await together(
                live.archive.save(then, tidy=False), live.archive.save(replace(now, head=head))
            )
        if self._holds_commits:
            await holding.begin(live, now.commit)
        return before, after

    async def is_partial(self, id: str) -> bool:
        return "" in (await self.meta(id)).unseen

    async def prepare(self) -> None:
        """Take the first full snapshot, which is the slow one, unless that has been done."""
        live = await self.open()
        if await live.archive.has_loan() or not await self._host.stat(
            live.archive.index_of(live.root)
        ):
            await self.snapshot()

    async def _workspace_tree(self, began: float) -> tuple[_Tree, list[str]]:
        live = await self.open()
        if not await self._host.stat(live.root):  # deleted, which can be undone too
            return _Tree("", SnapshotMeta(unseen=frozenset()), []), []
        try:
            tree = await self._store_folder(live.root, began)
        except (TooLarge, WirecodeError) as error:
            note = f"Undo covers only files that calls name: {error}"
            return _Tree("", SnapshotMeta(), []), [note]
        return tree, self._left_out(tree.left_out)

    async def _add_folder(
        self, meta: SnapshotMeta, folder: str, notes: list[str], began: float
    ) -> SnapshotMeta:
        live = await self.open()
        name = live.name(folder)
        if folder == live.root or meta.covers(name):
            return meta
        if not await self._host.stat(folder):
            return replace(meta, folders=meta.folders | {name: ""}, unseen=meta.unseen - {name})
        try:
            tree = await self._store_folder(folder, began)
        except (TooLarge, WirecodeError) as error:
            notes.append(f"In {folder}, undo covers only files that calls name: {error}")
            return meta
        notes += self._left_out([f"{name}/{each}" for each in tree.left_out])
        return meta.with_folder(name, tree.id, tree.meta)

    def _left_out(self, paths: list[str]) -> list[str]:
        if not (names := restore.shown(paths)):
            return []
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        listed = ", ".join(one_line(name, 80) for name in names[:3]) + more
        return [f"Undo does not cover {listed} (unreadable, or over {self._limits.max_file_mb} MB)"]

    async def _store_folder(self, root: str, began: float) -> _Tree:
        live = await self.open()
        if root not in self._too_large:
            try:
                try:
                    return await self._scan_and_store(root, began)
                except WirecodeError:
                    # A file changed its kind under our hands, or the index names a lost object.
                    await live.archive.drop_indexes()
                    return await self._scan_and_store(root, began)
            except TooLarge as error:
                self._too_large[root] = f"this folder holds {error}"
            except TimeoutError:
                self._too_large[root] = f"listing this folder takes over {SCAN_SECONDS} s"
        raise TooLarge(self._too_large[root])

    async def _scan_and_store(self, root: str, began: float) -> _Tree:
        live = await self.open()
        archive = live.archive
        there = live if root == live.root else LiveFiles(archive, root, live.user, live.umask)
        scanner = Scanner(there, set(map(there.name, [live.root, *self._exclude])), self._limits)
        id, found = await record(scanner, Index(archive, root), began)
        return _Tree(id, found.meta(live.umask), found.left_out)

    async def _coverage(self) -> Coverage:
        return Coverage(await self.open(), self._exclude, self._limits.max_file_mb)

    async def meta(self, id: str) -> SnapshotMeta:
        for known, meta in self._latest, self._earlier:
            if known == id:
                return meta
        return await (await self.open()).archive.meta(id)

    async def extend(self, id: str, paths: Sequence[str], mentioned: Sequence[str] = ()) -> str:
        """Snapshot `id`, plus the present state of the paths that it does not cover.

        A `mentioned` folder may be about to be moved or removed, so a small one is stored whole.
        """
        if not id:
            return id
        live = await self.open()
        meta = await self.meta(id)
        if all(meta.covers(live.name(path)) for path in (*paths, *mentioned)):
            return id
        coverage = await self._coverage()
        inside = await coverage.inside(meta, mentioned)
        async with live.archive.writing():
            if (wider := await coverage.add(meta, paths, [*mentioned, *inside])) != meta:
                id = await live.archive.save(wider, f"{id}:files")
        self._latest = id, wider
        return id

    async def closing(
        self, before: str, written: Sequence[str], mentioned: Sequence[str]
    ) -> Snapshot:
        """A snapshot to compare with `before`, which covers as much of the same as it can."""
        live = await self.open()
        earlier = await self.meta(before)
        self._earlier = before, earlier
        folders = [live.absolute(name) for name in earlier.folders]
        taken = await self.snapshot(written, mentioned, folders)
        if not taken.id or "" in earlier.unseen or "" not in self._latest[1].unseen:
            return taken
        if live.root not in self._too_large:  # a passing failure, so a later snapshot will do
            return Snapshot("", "The checkpoint at the end of a turn failed.")
        known = [live.absolute(name) for name in (await live.archive.manifest(before)).entries]
        coverage = await self._coverage()
        async with live.archive.writing():
            id = await live.archive.save(await coverage.add(self._latest[1], (), known))
        note = f"Files that a command added stay, since {self._too_large[live.root]}"
        return Snapshot(id, note, taken.began)

    async def leave_out_other_paths(self, before: str, now: str, own: Iterable[str]) -> str:
        """`before`, moved up to `now` in all but the absolute paths `own`."""
        live = await self.open()
        earlier = await self.meta(before)
        later = await self.meta(now)
        ours = with_parents(_folded(live.name(path)) for path in own)
        if "" in earlier.unseen - later.unseen:
            named = earlier.extra
            if earlier.commit:  # a crash came between the span's two closing records
                named = {name: named[name] for name in named if _folded(name) in ours}
            whole = replace(later, extra=later.extra | named, head=earlier.head)
            return await live.archive.save(whole, f"{now}:files", tidy=False)
        differing = map(_folded, await live.archive.differing(before, now))
        if ours.issuperset(differing) and not later.folders:
            return before
        changes = await restore.between(live, before, now)
        others = [name for name in changes if _folded(name) not in ours]
        return await self._leave_out(before, changes, others)

    async def clock(self) -> float:
        """The time on the workspace's machine."""
        async with (await self.open()).snapshotting() as (now, _):
            return now

    async def leave_out_recent_writes(self, before: str, now: str, since: float) -> str:
        """`before`, moved up to `now` in what was written or moved `since`, by the host's clock."""
        live = await self.open()
        changes = await restore.between(live, before, now)
        times = await live.times(changes)
        recent = [name for name in times if times[name].changed > since]
        return await self._leave_out(before, changes, recent)

    async def _leave_out(self, before: str, changes: Changes, names: Collection[str]) -> str:
        """A change that both of a turn's snapshots hold is none of the turn's, so it stays."""
        archive = (await self.open()).archive
        meta = await archive.meta(before)
        extra = meta.extra | {name: changes[name][1] for name in names}
        return await archive.save(replace(meta, extra=extra), f"{before}:files")

    async def checkout(self, id: str, destination: str, then: Sequence[Pair] = ()) -> None:
        """Make the files of a fresh worktree those of a snapshot, `then` repeat these changes."""
        wanted = await self.meta(id) if id else None
        if wanted is None or not wanted.has_all_files:
            raise WirecodeError("CHECKOUT_FAILED", "No checkpoint holds all of that turn's files.")
        await self.prepare()  # the snapshot may be on loan
        other = Store(
            host=self._host,
            root=destination,
            folder=self._folder,
            session_id=self._session,
            limits=self._limits,
        )
        live = await other.open()
        present = await other.snapshot([live.absolute(n) for n in wanted.extra if n[0] != "/"])
        if "" in other._latest[1].unseen:
            raise WirecodeError("CHECKOUT_FAILED", f"{destination}: {present.note}")
        if wanted.commit:
            changes = compare(
                await live.archive.manifest(present.id), await self._filled_in(wanted)
            )
        else:
            changes = await restore.between(live, present.id, id)
        await restore.write(live, _within(changes))
        for span in then:
            await restore.write(live, _within(await restore.between(live, *span)))

    async def _filled_in(self, outlined: SnapshotMeta) -> Manifest:
        live = await self.open()
        now = await self.snapshot()
        if not now.id or await self.is_partial(now.id):
            raise WirecodeError("CHECKOUT_FAILED", now.note)
        return await outline.filled_in(live, outlined, await live.archive.manifest(now.id))

    async def share(self, folder: str) -> None:
        """Make `folder`, the store of a copy of this workspace, another name for this one."""
        archive = (await self.open()).archive
        await archive.shell.run(f"ln -s {quote(archive.folder, folder)}")

    async def keep(self, ids: Iterable[str], *, lasting: bool = False) -> None:
        """Hold snapshots as this session's, as a fork must. `lasting` ones are never pruned."""
        await (await self.open()).archive.keep(ids, lasting=lasting)

    async def forget(self) -> None:
        """Drop this session's snapshots."""
        if not await self._host.stat(self._folder):
            return
        live = await self.open()
        if self._holds_commits:
            from wirecode.checkpoints import holding

            await holding.finish(live)
        await live.archive.forget()


def _within(changes: Changes) -> Changes:
    return {name: pair for name, pair in changes.items() if name[0] != "/"}


def _folded(name: str) -> str:
    """The same for all spellings that some file system takes for one name."""
    return normalize("NFD", name).casefold()
