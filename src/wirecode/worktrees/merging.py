"""Works out a merge of a worktree's files into its origin's, and then makes all of it or none."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from wirecode.checkpoints.git import quote
from wirecode.checkpoints.manifest import parents, with_parents
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean
from wirecode.core.views import Merged
from wirecode.worktrees.files import Checkout, Listing, TreeEntry, blob, is_regular, is_repository
from wirecode.worktrees.pairs import Handed, Pair

SAME_LINES = "both changed the same lines"
BOTH_CHANGED = "both changed it, and it is not text"
DELETED_THERE = "deleted in the worktree, and changed in the checkout"
DELETED_HERE = "changed in the worktree, and deleted in the checkout"
IN_THE_WAY = "something else is in its place, or its folder is read-only"
OWN_REPOSITORY = "a repository of its own, whose changes cannot be merged"


class _Part(Struct):
    """What a merge does in one repository."""

    pair: Pair
    handed: dict[str, Handed] = {}
    writes: dict[str, tuple[TreeEntry | None, TreeEntry | None]] = {}  # from and to
    conflicts: dict[str, str] = {}
    marked: list[str] = []


class Merge(Struct, frozen=True):
    """A merge that has been worked out. Nothing is written before `apply`."""

    name: str
    origin: str
    parts: Sequence[_Part]

    @property
    def outcome(self) -> Merged:
        merged = Merged(name=self.name, into=self.origin)
        for part in self.parts:
            prefix = part.pair.prefix
            merged.files += [clean(prefix + path) for path in part.writes]
            merged.marked += [clean(prefix + path) for path in part.marked]
            merged.conflicts |= {clean(prefix + path): why for path, why in part.conflicts.items()}
        return merged

    @property
    def paths(self) -> list[str]:
        """The absolute paths that it writes."""
        return [f"{part.pair.notes.origin}/{path}" for part in self.parts for path in part.writes]

    async def apply(self) -> Merged:
        """With a conflict, nothing changes."""
        outcome = self.outcome
        if outcome.conflicts:
            return outcome
        for part in self.parts:
            now = await _files_at(part.pair.origin, part.writes)
            if moved := [path for path, (old, _) in part.writes.items() if now.get(path) != old]:
                problem = f"{clean(moved[0])} changed just now, so nothing was merged. Try again."
                raise WirecodeError("MERGE_FAILED", problem)
        try:
            for part in self.parts:
                await part.pair.note_merge(part.handed)  # which is void until the files follow
                await part.pair.origin.replace({p: new for p, (_, new) in part.writes.items()})
        except BaseException:
            await self._take_back()
            raise
        outcome.applied = True
        return outcome

    async def _take_back(self) -> None:
        for part in self.parts:
            now = await _files_at(part.pair.origin, part.writes)
            written = {path: old for path, (old, _) in part.writes.items() if now.get(path) != old}
            await part.pair.origin.replace(written)


async def plan(name: str, pairs: Sequence[Pair], *, markers: bool) -> Merge:
    """With `markers`, lines that both sides changed are no conflict, and are written as in git."""
    origin = pairs[0].origin
    if not await origin.host.stat(f"{origin.root}/.git"):
        raise WirecodeError("MERGE_FAILED", f"{name} came from {origin.root}, which is gone.")
    filled = {pair.prefix for pair in pairs}
    return Merge(name, origin.root, [await _plan(pair, filled, markers) for pair in pairs])


async def _plan(pair: Pair, filled: Collection[str], markers: bool) -> _Part:
    part = _Part(pair)
    committed = await pair.tree.listing(await pair.common_commit())
    began = pair.beginning(committed)
    theirs = await pair.tree.present()
    changed = []
    for path in sorted({*began, *theirs, *pair.notes.merged}):
        differs = began.get(path) != theirs.get(path)
        if is_repository(began.get(path)) or is_repository(theirs.get(path)):
            is_ours = f"{pair.prefix}{path}/" in filled
            if not is_ours and (differs or await _holds_work(pair.tree, path)):
                part.conflicts[path] = OWN_REPOSITORY
        elif differs or path in pair.notes.merged:
            changed.append(path)
    ours = await _files_at(pair.origin, changed)
    for path in changed:
        our = ours.get(path)
        their = theirs.get(path)
        earlier = await pair.last_merge(path, committed.get(path), our)
        base = earlier.version if earlier else began.get(path)
        if their == base:
            continue
        new = (
            their if our in (base, their) else await _join(part, path, (our, base, their), markers)
        )
        if path in part.conflicts:
            continue
        if new != our:
            part.writes[path] = our, new
        before = our if new != our else base
        part.handed[path] = Handed(
            committed=committed.get(path), version=their, before=before, after=new
        )
    part.conflicts |= dict.fromkeys(await _blocked(part), IN_THE_WAY)
    return part


async def _holds_work(tree: Checkout, path: str) -> bool:
    """Of a submodule that was left empty, and may have been filled since."""
    script = f"""
    cd {quote(f"./{path}")} 2>/dev/null || exit 0
    if [ -e .git ]; then git status --porcelain; else ls -A; fi
    """
    return bool(await tree.run(script))


async def _files_at(checkout: Checkout, paths: Collection[str]) -> Listing:
    kinds = await checkout.kinds(with_parents(paths))
    files = [path for path in paths if kinds[path] == "f"]
    return await checkout.look([p for p in files if all(kinds[up] != "f" for up in parents(p))])


async def _join(
    part: _Part,
    path: str,
    sides: tuple[TreeEntry | None, TreeEntry | None, TreeEntry | None],
    markers: bool,
) -> TreeEntry | None:
    """One file with the changes of both sides. If there is none, the conflict is noted."""
    our, base, their = sides
    if our is None or their is None:
        part.conflicts[path] = DELETED_HERE if our is None else DELETED_THERE
        return None
    if not (is_regular(our) and is_regular(their)):
        part.conflicts[path] = BOTH_CHANGED
        return None
    mode = their[:6] if base is None or our[:6] == base[:6] else our[:6]
    if base and blob(base) in (blob(our), blob(their)):  # one side changed only the mode
        return f"{mode} {blob(their if blob(our) == blob(base) else our)}"
    script = f"""
    scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
    git cat-file blob {blob(our)} >"$scratch/ours"
    git cat-file blob {blob(their)} >"$scratch/theirs"
    {f"git cat-file blob {blob(base)}" if base else ":"} >"$scratch/base"
    clashes=0
    git merge-file -q -L checkout -L base -L worktree \\
      "$scratch/ours" "$scratch/base" "$scratch/theirs" || clashes=$?
    echo "$clashes $(git hash-object -w --no-filters "$scratch/ours")"
    """
    clashes, joined = (await part.pair.tree.run(script)).split()
    if int(clashes) > 127:
        part.conflicts[path] = BOTH_CHANGED
    elif int(clashes) and markers:
        part.marked.append(path)
    elif int(clashes):
        part.conflicts[path] = SAME_LINES
    return f"{mode} {joined}"


async def _blocked(part: _Part) -> list[str]:
    """The paths that could be written only at the cost of something that is not being deleted."""
    origin = part.pair.origin
    deleted = {path for path, (_, new) in part.writes.items() if new is None}
    kinds = await origin.kinds(with_parents(part.writes))
    blocked = []
    for path in part.writes:
        has_room = all(kinds[up] in "d-" or up in deleted for up in parents(path))
        if kinds[path] == "d" and has_room:
            has_room = await origin.files_below(path) <= deleted
        if kinds[path] == "x" or not has_room:
            blocked.append(path)
    return blocked
