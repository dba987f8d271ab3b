"""Makes a snapshot cover single paths, beside or in place of a scan."""

import asyncio
import posixpath
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wirecode.checkpoints.ignored import MB, NEVER_ENTERED
from wirecode.checkpoints.manifest import SnapshotMeta, with_parents
from wirecode.checkpoints.workspace import LiveFiles

MAX_MENTIONED_ENTRIES = 1000  # of a folder that a command names
MAX_MENTIONED_BYTES = 200 * MB  # of all that one command names


class Coverage:
    """Of what is merely mentioned, it stores nothing in `exclude` and no file past the limit."""

    def __init__(self, live: LiveFiles, exclude: Sequence[str], max_file_mb: int) -> None:
        self.live = live
        self._barred = {"/dev", "/proc", "/sys", *exclude}
        self.most_bytes = max_file_mb * MB

    async def add(
        self, meta: SnapshotMeta, written: Sequence[str], mentioned: Sequence[str] = ()
    ) -> SnapshotMeta:
        """`meta`, with the present state of the absolute paths and parents that it lacks."""
        live = self.live
        wanted = await self.names_of(written)
        names = {live.name(path) for path in mentioned if self.may_store(path)}
        names = {name for name in names - wanted if not meta.covers(name)}
        stamps = await live.too_large(names, self.most_bytes, MAX_MENTIONED_BYTES)
        meta = await self.add_names(meta, wanted | (names - stamps.keys()))
        return replace(meta, unseen=meta.unseen.union(stamps), stamps=stamps | meta.stamps)

    async def names_of(self, written: Sequence[str]) -> set[str]:
        """Of the files that writing to these absolute paths would change."""
        real = await asyncio.gather(*map(self.live.shell.host.realpath, written))
        return set(map(self.live.name, real))

    async def add_names(self, meta: SnapshotMeta, wanted: Iterable[str]) -> SnapshotMeta:
        names = with_parents(name for name in wanted if not meta.covers(name))
        if not names:
            return meta
        now, _ = await self.live.look(names, keep=True)
        extra = {name: entry for name, entry in now.items() if entry and not meta.covers(name)}
        return replace(meta, extra=meta.extra | extra)

    async def inside(self, meta: SnapshotMeta, mentioned: Sequence[str]) -> list[str]:
        """All that is in the small folders among these, unless `meta` covers them."""
        folders = [
            self.live.name(path)
            for path in mentioned
            if self.may_store(path)
            and not meta.covers(self.live.name(path))
            and posixpath.basename(path) not in NEVER_ENTERED
        ]
        small = await self.live.small_folders(folders, MAX_MENTIONED_ENTRIES)
        return [path for entries in small.values() for path in entries]

    def may_store(self, path: str) -> bool:
        live = self.live
        is_above = f"{live.root}/".startswith(path.rstrip("/") + "/")
        # The workspace may itself lie in a barred folder, as our worktrees do.
        lineage = map(live.absolute, with_parents([live.name(path)]))
        return not is_above and self._barred.isdisjoint(lineage)
