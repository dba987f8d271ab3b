"""Our own git directory: where snapshots are kept, and how it stays small.

A snapshot is a tree of `files` (the workspace), `notes` and the blobs that the notes name. It is
kept by `refs/<session>/<id>`. Nothing here takes a lock that another operation could meet: each
works on its own copy of the index, and whatever is shared is replaced by renaming.

`refs/held/<commit>` keeps the files of a commit for as long as an outline names it.

`borrowed/` may hold hard links to the object files of the project's repository. Git touches a file
when it writes an object that is in it, so whatever may write such an object runs without them.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

import msgspec

from wirecode.checkpoints.git import OLDEST_GIT, GitShell, feed, quote
from wirecode.checkpoints.manifest import Changes, Manifest, SnapshotMeta, to_look_up
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean
from wirecode.host.digests import sha256

MAX_LOOSE = 1000
MAX_PACKS = 60
ABANDONED_SECONDS = 900
LASTING = "-kept"  # ends the name of a folder of refs that pruning spares
MOST_LOOKED_UP = 1000  # paths; past that, it is faster to list whole trees
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LOAN = "borrowed/info"  # where an earlier release named the objects that it had yet to link
TAKES_LINKS = "borrowed/open"  # there until the store begins to do without them
HELD = "refs/held"

# Pieces of shell, for after `Archive.using`.
BORROWS = '[ -d "$GIT_DIR/borrowed" ]'
OWN_OBJECTS = "unset GIT_ALTERNATE_OBJECT_DIRECTORIES"
# Prints the commit of each outline. It comes first in the notes, whose keys are sorted.
OUTLINED = f"""(cd "$GIT_DIR"; find refs -type f ! -path '{HELD}/*') | sed 's|.*/||; s|$|:notes|' |
  git cat-file --batch | cut -c 1-52 | sed -n 's|^{{"commit":"\\([0-9a-f]\\{{40\\}}\\)"|\\1|p'"""
# Lets go of the commits that no outline names.
RELEASE = f"""
if held=$(ls "$GIT_DIR/{HELD}" 2>/dev/null); then
  named=$( {OUTLINED} )
  for each in $held; do case $named in *$each*) ;; *) rm -f "$GIT_DIR/{HELD}/$each"; esac; done
fi
"""
# A link takes room once the project has let go of its file. One folder of loose objects stands for
# all 256, as in git's own estimate.
_BORROWED_KB = f"""
unshared() {{ find "$GIT_DIR/borrowed/$1" -type f -links 1 -exec du -k {{}} + | cut -f 1; }}
! {BORROWS} || {{ unshared pack; for kb in $(unshared 17); do echo $((kb * 256)); done; }}"""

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


def reading_from(objects: str) -> str:
    """Shell that lets git read the objects in another folder too."""
    escaped = objects.replace("\\", "\\\\").replace('"', '\\"')
    return "export GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quote(f'"{escaped}"')


class Archive:
    """One session's snapshots. A snapshot never changes, though pruning may remove it."""

    def __init__(self, shell: GitShell, folder: str, session: str, limit: int) -> None:
        self.shell = shell
        self.folder = folder
        self.limit = limit
        self._refs = refs_of(folder, session)
        self._running: set[str] = set()  # the files that stand for our own operations
        self.packs_in_bulk = False

    async def create(self) -> tuple[int, int]:
        """Make the directory if need be. Returns the user's id and umask."""
        script = f"""
        id -u; umask; git version
        [ ! -e {quote(self.folder)}/HEAD ] || exit 0
        umask 077; mkdir -p {quote(self.folder)}; cd {quote(self.folder)}
        chmod 700 .; mkdir -p objects refs info tmp
        put() {{ printf %s "$2" >tmp/$$; mv -f tmp/$$ "$1"; }}
        put config {quote(_CONFIG)}; put info/attributes {quote(_ATTRIBUTES)}
        put HEAD 'ref: refs/heads/none'
        """
        user, umask, _, _, version, *_ = (await self.shell.run(script)).split()
        numbers = [int(part) for part in version.split(".")[:2]]
        if numbers < OLDEST_GIT:
            raise WirecodeError("GIT_MISSING", f"git {version} is older than 2.31")
        self.packs_in_bulk = numbers >= [2, 37]
        return int(user), int(umask, 8)

    def using(self, index: str = "", tree: str = "/") -> str:
        """Shell that points git here, with none of the user's settings. No `index`: a new one."""
        if not index:
            return self.using(self.scratch()) + """trap 'rm -f "$GIT_INDEX_FILE"' EXIT\n"""
        return (
            f"umask 077; export GIT_DIR={quote(self.folder)} GIT_INDEX_FILE={quote(index)}"
            f" GIT_WORK_TREE={quote(tree)} HOME=/dev/null XDG_CONFIG_HOME= GIT_CONFIG_NOSYSTEM=1\n"
            f"! {BORROWS} || {reading_from(f'{self.folder}/borrowed')}\n"
        )

    async def run(self, script: str, data: str | None = None) -> str:
        return await self.shell.run(self.using(f"{self.folder}/none") + script, data=data)

    async def has_loan(self) -> bool:
        return await self.shell.host.stat(f"{self.folder}/{LOAN}") is not None

    def scratch(self) -> str:
        """A name for an operation's temporary files."""
        return f"{self.folder}/tmp/{os.urandom(8).hex()}"

    def index_of(self, root: str) -> str:
        """The shared index of a folder: the workspace, a copy of it, or one that was added."""
        return f"{self.folder}/index-{sha256(os.fsencode(root))[:16]}"

    @asynccontextmanager
    async def writing(self, script: str = "") -> AsyncIterator[str]:
        """Keeps what is written meanwhile from being collected, and frees it if the work fails.

        It gives the output of `script`, in which `$running` is a file that has just been made.
        """
        running = self.scratch()
        self._running.add(running)
        try:
            mark = f'running={quote(running)}; umask 077; : >"$running"'
            yield await self.shell.run(f"{mark}\n{script}")
        except WirecodeError:
            await self.discard_unfinished()
            raise
        finally:
            self._running.remove(running)
            await self.shell.host.remove(running)

    async def discard_unfinished(self) -> None:
        """Free what a failed write left, since it may be what keeps the disk full."""
        await self.run("""
        find "$GIT_DIR/objects" -type f -name 'tmp_*' -delete || :
        # Whole objects that no snapshot names yet may be those of another operation than ours.
        [ "$(ls "$GIT_DIR/tmp" | wc -l)" -gt 1 ] || git prune --expire=now || :
        """)

    async def drop_indexes(self) -> None:
        """Forget what we take to be stored, and the empty objects that a power cut leaves."""
        await self.run('cd "$GIT_DIR"; rm -f index*; find objects -type f -size 0 -delete')

    async def save(self, meta: SnapshotMeta, tree: str = "", *, tidy: bool = True) -> str:
        """A snapshot with this `meta`, and with the files of `tree` if there is one.

        Measuring the store is most of the work, and can be left to another that is saved with it.
        """
        if ":" in tree:
            tree = f"$(git rev-parse {tree})"
        script = f"{self.using(self.scratch())}files={tree or EMPTY_TREE}\n"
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
        echo $id
        """
        if not tidy:
            return (await self.shell.run(script)).strip()
        measure = f"git count-objects -v; {_BORROWED_KB}"
        id, *rows = (await self.shell.run(script + measure)).splitlines()
        count = dict(re.findall(r"(?m)^([\w-]+): (\d+)$", "\n".join(rows)))
        sizes = [count["size"], count["size-pack"], *filter(str.isdigit, rows)]
        if sum(map(int, sizes)) * 1024 > self.limit or int(count["packs"]) > MAX_PACKS:
            with suppress(OSError, WirecodeError):  # another process is tidying up as well
                await self._shrink()
        elif int(count["count"]) > MAX_LOOSE:
            await self._pack_loose()
        return id

    async def _read(self, id: str, script: str) -> str:
        try:
            if re.fullmatch("[0-9a-f]{40}", id):
                return await self.run(script)
        except WirecodeError:
            pass
        raise WirecodeError("CHECKPOINT_GONE", f"checkpoint {id[:12]} is no longer stored")

    async def meta(self, id: str) -> SnapshotMeta:
        return msgspec.convert(
            json.loads(await self._read(id, f"git cat-file blob {id}:notes")), SnapshotMeta
        )

    async def manifest(self, id: str) -> Manifest:
        return await self._whole(id, await self.meta(id))

    async def _whole(self, id: str, meta: SnapshotMeta) -> Manifest:
        trees = _trees(id, meta)
        listings = {at: await self._read(id, f"git ls-tree -rz {trees[at]}") for at in trees}
        return Manifest(meta, listings)

    async def manifests(self, before: str, after: str) -> tuple[Manifest, Manifest]:
        """Enough of two snapshots to compare them, at a cost that grows with how they differ."""
        earlier = await self.meta(before)
        later = await self.meta(after)
        paths = to_look_up(earlier, later)
        if earlier.umask != later.umask or len(paths) > MOST_LOOKED_UP:
            return await self._whole(before, earlier), await self._whole(after, later)
        old_trees = _trees(before, earlier)
        new_trees = _trees(after, later)
        old = {}
        new = {}
        for at in old_trees | new_trees:
            trees = old_trees.get(at, EMPTY_TREE), new_trees.get(at, EMPTY_TREE)
            inside = [path.removeprefix(at) for path in paths if path.startswith(at)]
            script = f"git diff-tree -r -t -z {' '.join(trees)}\n"
            for tree in trees:
                script += "printf '//\\0'\n" + feed(
                    (path for path in inside if path[0] != "/"),
                    f"GIT_LITERAL_PATHSPECS=1 xargs -0 {self.shell.git} ls-tree -t -z {tree} --",
                )
            differences, old[at], new[at] = (await self._read(before, script)).split("//\0")
            removed, added = _sides(differences)
            old[at] += removed
            new[at] += added
        return Manifest(earlier, old), Manifest(later, new)

    async def differing(self, one: str, other: str) -> list[str]:
        """The files that git's trees of two snapshots disagree on. Cheaper than their manifests."""
        names = await self.run(f"git diff-tree -r -z --name-only {one}:files {other}:files")
        return names.split("\0")[:-1]

    async def diff(self, changes: Changes, limit: int, flags: str = "") -> str:
        script = self.using() + "set --\n"
        write = f"{OWN_OBJECTS}; git write-tree --missing-ok"
        for side in 0, 1:
            lines = (
                pair[side].index_line("(outside)" + name if name[0] == "/" else name)
                for name, pair in sorted(changes.items())
                if pair[side].blob
            )
            script += feed(lines, "git update-index -z --index-info")
            script += f'tree=$({write}); set -- "$@" $tree; rm -f "$GIT_INDEX_FILE"\n'
        script += 'git rev-list --objects --quiet "$@"\n'  # fails if any content is missing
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
        await self.run(f"""rm -rf {quote(self._refs, self._refs + LASTING)}
        {RELEASE}
        [ -n "$(git for-each-ref --count=1)" ] || rm -f "$GIT_DIR"/*index*
        """)
        await self._collect()

    async def _shrink(self) -> None:
        """Drop the oldest snapshots until a quarter of the room is free, so that this is rare."""
        listdir = self.shell.host.listdir
        top = f"{self.folder}/refs"
        folders = await listdir(top)
        sessions = [name for name in folders if not f"refs/{name}".endswith((LASTING, HELD))]
        listings = await asyncio.gather(*(listdir(f"{top}/{session}") for session in sessions))
        times = {
            f"{top}/{session}/{id}": status.mtime
            for session, listing in zip(sessions, listings, strict=True)
            for id, status in listing.items()
        }
        refs = sorted(times, key=times.__getitem__, reverse=True)
        measure = f"git rev-list --objects --exclude='*{LASTING}/*' --all --disk-usage"
        measure += " --missing=allow-any"  # what was on loan may have gone
        while len(refs) > 2 and int(await self.run(measure)) > self.limit * 3 // 4:
            kept = max(2, len(refs) * 2 // 3)
            await self.run(feed(refs[kept:], "xargs -0 rm -f") + RELEASE)
            del refs[kept:]
        await self._collect()

    async def _pack_loose(self) -> None:
        """Unlike `git repack`, this reads no snapshot, so its cost is that of the loose objects."""
        await self.run(f"""{OWN_OBJECTS}; cd "$GIT_DIR/objects"
        # Another process may be at the same work; what fails now is done the next time.
        find ?? -type f ! -name 'tmp_*' | tr -d / |
          git pack-objects -q "$GIT_DIR/objects/pack/pack" && git prune-packed -q || :
        """)

    async def _collect(self) -> None:
        """Pack, and delete what no snapshot needs and no running operation may have written."""
        host = self.shell.host
        clock = self.scratch()
        await host.write(clock, b"", mode=0o600)
        times = {name: s.mtime for name, s in (await host.listdir(f"{self.folder}/tmp")).items()}
        now = times[clock.rpartition("/")[2]]
        old = [name for name, time in times.items() if time < now - ABANDONED_SECONDS]
        since = f"@{int(min(time for name, time in times.items() if name not in old)) - 1}"
        await self.run(f"""cd "$GIT_DIR/tmp"; rm -rf -- {quote(*old)} ../{TAKES_LINKS}
        trap {quote(f"rm -rf {quote(clock)} {quote(clock)}.borrowed")} EXIT
        # Another process may be at the same work; what fails now is done the next time.
        git repack -Adq --unpack-unreachable={since} && git prune --expire={since} || :
        # That copied what was borrowed. The links go if no snapshot, index or operation needs them.
        {OWN_OBJECTS}; whole() {{ git rev-list --objects --all --quiet; }}
        {BORROWS} && whole && rm -f "$GIT_DIR"/index* &&
          [ "$(ls | wc -l)" -le {len(self._running) + 1} ] && whole &&
          mv ../borrowed {quote(clock)}.borrowed || :
        """)


def _trees(id: str, meta: SnapshotMeta) -> dict[str, str]:
    """A snapshot's trees, by the prefix that their paths lack."""
    added = {f"{name}/": tree for name, tree in meta.folders.items() if tree}
    return added | {"": f"{id}:files"}


def _sides(differences: str) -> tuple[str, str]:
    """The output of `git diff-tree -z`, as what `git ls-tree -z` says of its paths in each tree."""
    fields = differences.split("\0")[:-1]
    old = []
    new = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, change = facts[1:].split()
        if change != "A":
            old.append(f"{old_mode} .... {old_id}\t{path}\0")
        if change != "D":
            new.append(f"{new_mode} .... {new_id}\t{path}\0")
    return "".join(old), "".join(new)
