"""Our own git directory: where snapshots are kept, and how it stays small.

A snapshot is a tree of `files` (the workspace), `notes` and the blobs that the notes name. It is
kept by `refs/<session>/<id>`. Nothing here takes a lock that another operation could meet: each
works on its own copy of the index, and whatever is shared is replaced by renaming.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

import msgspec

from wirecode.checkpoints.git import OLDEST_GIT, GitShell, feed, quote
from wirecode.checkpoints.manifest import Changes, Manifest, SnapshotMeta
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean

MAX_LOOSE = 1000
MAX_PACKS = 60
PACK_FILES = 6000  # git's time to write one pack this way grows with the square of its files
ABANDONED_SECONDS = 900
LASTING = "-kept"  # ends the name of a folder of refs that pruning spares

_CONFIG = """[core]
bare = false
protectNTFS = false
protectHFS = false
compression = 1
[index]
version = 4
[repack]
updateServerInfo = false
writeBitmaps = false
[pack]
writeReverseIndex = false
"""
_ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !diff\n"


def refs_of(folder: str, session: str) -> str:
    return f"{folder}/refs/{session.encode().hex()}"


class Archive:
    """One session's snapshots. A snapshot never changes, though pruning may remove it."""

    def __init__(self, shell: GitShell, folder: str, session: str, limit: int) -> None:
        self.shell = shell
        self.folder = folder
        self.limit = limit
        self._refs = refs_of(folder, session)
        self._packs_in_bulk = False

    async def create(self) -> tuple[int, int]:
        """Make the directory if need be. Returns the user's id and umask."""
        script = f"""
        id -u; umask; git version
        umask 077; mkdir -p {quote(self.folder)}; cd {quote(self.folder)}
        [ ! -e HEAD ] || exit 0
        chmod 700 .; mkdir -p objects refs info tmp
        put() {{ printf %s "$2" >tmp/$$; mv -f tmp/$$ "$1"; }}
        put config {quote(_CONFIG)}; put info/attributes {quote(_ATTRIBUTES)}
        put HEAD 'ref: refs/heads/none'
        """
        user, umask, _, _, version, *_ = (await self.shell.run(script)).split()
        numbers = [int(part) for part in version.split(".")[:2]]
        if numbers < OLDEST_GIT:
            raise WirecodeError("GIT_MISSING", f"git {version} is older than 2.31")
        self._packs_in_bulk = numbers >= [2, 37]
        return int(user), int(umask, 8)

    def using(self, index: str = "", tree: str = "/") -> str:
        """Shell that points git here, with none of the user's settings. No `index`: a new one."""
        if not index:
            return self.using(self.scratch()) + """trap 'rm -f "$GIT_INDEX_FILE"' EXIT\n"""
        return (
            f"umask 077; export GIT_DIR={quote(self.folder)} GIT_INDEX_FILE={quote(index)}"
            f" GIT_WORK_TREE={quote(tree)} HOME=/dev/null XDG_CONFIG_HOME= GIT_CONFIG_NOSYSTEM=1\n"
        )

    async def _run(self, script: str) -> str:
        return await self.shell.run(self.using(f"{self.folder}/index") + script)

    def scratch(self) -> str:
        """A name for an operation's temporary files."""
        return f"{self.folder}/tmp/{os.urandom(8).hex()}"

    def index_of(self, added_folder: str | None) -> str:
        """The shared index of the workspace, or of a folder that was added to it."""
        if added_folder is None:
            return f"{self.folder}/index"
        return f"{self.folder}/index-{sha256(os.fsencode(added_folder)).hexdigest()[:16]}"

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Keeps what is written meanwhile from being collected, and frees it if the work fails."""
        running = self.scratch()
        try:
            await self.shell.run(f"umask 077; : >{quote(running)}")
            yield
        except WirecodeError:
            await self.discard_unfinished()
            raise
        finally:
            await self.shell.run(f"rm -f {quote(running)}")

    async def discard_unfinished(self) -> None:
        """Free what a failed write left, since it may be what keeps the disk full."""
        await self._run("""
        find "$GIT_DIR/objects" -type f -name 'tmp_*' -delete || :
        # Whole objects that no snapshot names yet may be those of another operation than ours.
        [ "$(ls "$GIT_DIR/tmp" | wc -l)" -gt 1 ] || git prune --expire=now || :
        """)

    async def borrow_index(self, index: str, scratch: str) -> set[str]:
        """Copy a shared index, which spares hashing unchanged files; the paths in it."""
        script = f"""{self.using(scratch)}
        ! cp -p {quote(index)} "$GIT_INDEX_FILE" || git ls-files -z || rm "$GIT_INDEX_FILE"
        """
        return set((await self.shell.run(script)).split("\0")[:-1])

    async def drop_indexes(self) -> None:
        """Forget what we take to be stored, and the empty objects that a power cut leaves."""
        await self._run('rm -f "$GIT_DIR"/index*; find "$GIT_DIR/objects" -type f -size 0 -delete')

    async def save_files(
        self, root: str, files: list[str], *, indexed: set[str], index: str, scratch: str
    ) -> str:
        """Git's tree of `files`, after `borrow_index` found `indexed`."""
        # Many new files go straight into one pack, which is faster and smaller than a file each.
        new = sorted(set(files) - indexed)
        git = "git -c core.bigFileThreshold=1" if self._packs_in_bulk and len(new) > 100 else "git"
        add = f"{git} update-index --add --remove --replace -z --stdin"
        script = (
            f"{self.using(scratch, root)}cd {quote(root)}\n"
            + feed(indexed.difference(files), "git update-index --force-remove -z --stdin")
            + "git add -u\n"
            + "".join(feed(new[at : at + PACK_FILES], add) for at in range(0, len(new), PACK_FILES))
            + f'git write-tree; mv -f "$GIT_INDEX_FILE" {quote(index)} || :\n'
        )
        return (await self.shell.run(script)).strip()

    async def save(self, meta: SnapshotMeta, tree: str = "") -> str:
        """A snapshot with this `meta`, and with the files of `tree` if there is one."""
        files = f"git rev-parse {tree}" if tree else "git mktree </dev/null"
        script = f"{self.using(self.scratch())}files=$({files})\n"
        # The standard library's JSON, unlike msgspec's, can spell names that are not UTF-8.
        plain = msgspec.structs.asdict(meta)
        text = json.dumps(plain, sort_keys=True, separators=(",", ":"), default=sorted)
        blobs = {entry.blob for entry in meta.extra.values()} - {""}
        entries = [f"100644 blob {blob}\t{blob}" for blob in blobs]
        entries += [f"040000 tree {id}\t{id}" for id in set(meta.folders.values()) - {""}]
        lines = quote(*entries)
        script += f"""
        notes=$(printf %s {quote(text)} | git hash-object -w --stdin)
        id=$(printf '%s\\n' "040000 tree $files\tfiles" "100644 blob $notes\tnotes" {lines} |
          git mktree)
        [ -d {quote(self._refs)} ] || mkdir -p {quote(self._refs)}
        echo $id >"$GIT_INDEX_FILE.began"; mv -f "$GIT_INDEX_FILE.began" {quote(self._refs)}/$id
        echo $id; git count-objects -v
        """
        id, *counts = (await self.shell.run(script)).splitlines()
        count = {key: int(value) for key, value in (line.split(": ") for line in counts)}
        if (count["size"] + count["size-pack"]) * 1024 > self.limit or count["packs"] > MAX_PACKS:
            with suppress(OSError, WirecodeError):  # another process is tidying up as well
                await self._shrink()
        elif count["count"] > MAX_LOOSE:
            await self._collect()
        return id

    async def _read(self, id: str, script: str) -> str:
        try:
            if re.fullmatch("[0-9a-f]{40}", id):
                return await self._run(script)
        except WirecodeError:
            pass
        raise WirecodeError("CHECKPOINT_GONE", f"checkpoint {id[:12]} is no longer stored")

    async def meta(self, id: str) -> SnapshotMeta:
        return msgspec.convert(
            json.loads(await self._read(id, f"git cat-file blob {id}:notes")), SnapshotMeta
        )

    async def manifest(self, id: str) -> Manifest:
        meta = await self.meta(id)
        trees = {f"{name}/": tree for name, tree in meta.folders.items() if tree}
        trees[""] = f"{id}:files"
        listings = {at: await self._read(id, f"git ls-tree -rz {trees[at]}") for at in trees}
        return Manifest(meta, listings)

    async def differing(self, one: str, other: str) -> list[str]:
        """The files that git's trees of two snapshots disagree on. Cheaper than their manifests."""
        names = await self._run(f"git diff-tree -r -z --name-only {one}:files {other}:files")
        return names.split("\0")[:-1]

    async def diff(self, changes: Changes, limit: int, flags: str = "") -> str:
        script = self.using() + "set --\n"
        for side in 0, 1:
            lines = (
                pair[side].index_line("(outside)" + name if name[0] == "/" else name)
                for name, pair in sorted(changes.items())
                if pair[side].blob
            )
            script += feed(lines, "git update-index -z --index-info")
            script += 'tree=$(git write-tree); set -- "$@" $tree; rm -f "$GIT_INDEX_FILE"\n'
        script += f'git diff-tree -p {flags} "$@" | head -c {limit + 1}'
        text = await self.shell.run(script)
        if len(text.encode(errors="surrogateescape")) > limit:
            text = text.rpartition("\n")[0] + "\n[the rest is left out]\n"
        return clean(text)

    async def keep(self, ids: Iterable[str], *, lasting: bool = False) -> None:
        refs = self._refs + LASTING if lasting else self._refs
        for id in set(ids) - {""}:
            await self.shell.host.write(f"{refs}/{id}", f"{id}\n".encode(), mode=0o600)

    async def forget(self) -> None:
        await self._run(f"""rm -rf {quote(self._refs, self._refs + LASTING)}
        [ -n "$(git for-each-ref --count=1)" ] || rm -f "$GIT_DIR"/index*
        """)
        await self._collect("-A")

    async def _shrink(self) -> None:
        """Drop the oldest snapshots until a quarter of the room is free, so that this is rare."""
        listdir = self.shell.host.listdir
        top = f"{self.folder}/refs"
        sessions = [name for name in await listdir(top) if not name.endswith(LASTING)]
        listings = await asyncio.gather(*(listdir(f"{top}/{session}") for session in sessions))
        times = {
            f"{top}/{session}/{id}": status.mtime
            for session, listing in zip(sessions, listings, strict=True)
            for id, status in listing.items()
        }
        refs = sorted(times, key=times.__getitem__, reverse=True)
        measure = f"git rev-list --objects --exclude='*{LASTING}/*' --all --disk-usage"
        while len(refs) > 2 and int(await self._run(measure)) > self.limit * 3 // 4:
            kept = max(2, len(refs) * 2 // 3)
            await self._run(feed(refs[kept:], "xargs -0 rm -f"))
            del refs[kept:]
        await self._collect("-A")

    async def _collect(self, repack: str = "") -> None:
        """Pack, and delete what no snapshot needs and no running operation may have written."""
        host = self.shell.host
        clock = self.scratch()
        await host.write(clock, b"", mode=0o600)
        times = {name: s.mtime for name, s in (await host.listdir(f"{self.folder}/tmp")).items()}
        now = times[clock.rpartition("/")[2]]
        old = [name for name, time in times.items() if time < now - ABANDONED_SECONDS]
        since = f"@{int(min(time for name, time in times.items() if name not in old)) - 1}"
        await self._run(f"""cd "$GIT_DIR/tmp"; rm -f {quote(clock, *old)}
        # Another process may be at the same work; what fails now is done the next time.
        git repack -dq {repack and f"-A --unpack-unreachable={since}"} &&
          git prune --expire={since} || :
        """)
