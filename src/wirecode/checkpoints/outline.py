"""An outline is a snapshot that names a commit, and holds only the files that git lists beside it.

It costs one `git status` and no scan. It serves a span whose calls named all that they changed:
undo needs only those files, and the others are wanted only for a copy, such as a fork's worktree.
"""

import posixpath
from collections.abc import Collection, Sequence
from stat import S_ISDIR

from wirecode.checkpoints import git
from wirecode.checkpoints.coverage import Coverage
from wirecode.checkpoints.ignored import MAX_FOLDER_ENTRIES, MB, Allowance
from wirecode.checkpoints.manifest import (
    ABSENT,
    Manifest,
    PathState,
    SnapshotMeta,
    parents,
    usual_mode,
    with_parents,
)
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError
from wirecode.host.local import LocalHost

# Each outline hashes its files anew, so past these a scan is cheaper.
MOST_PATHS = 1000
MOST_BYTES = 20 * MB
SHA1_DIGITS = 40  # the store holds no other kind of object


async def take(coverage: Coverage, named: Sequence[str], status: git.Status) -> SnapshotMeta | None:
    """It covers the absolute paths `named` too. None if only a scan can tell all the files."""
    live = coverage.live
    if len(status.commit) != SHA1_DIGITS or status.top != live.root:
        return None
    names = await coverage.names_of(named)
    if (listed := await _uncommitted(coverage, status, names)) is None:
        return None
    names.update(name for name in listed if coverage.may_store(live.absolute(name)))
    return await coverage.add_names(SnapshotMeta(commit=status.commit), names)


async def is_possible(live: LiveFiles) -> bool:
    """Whether git shows every change: it has no submodule, overlooks no file and converts none."""
    if live.root == live.shell.host.home:  # where a scan stores no ignored file
        return False
    if not isinstance(live.shell.host, LocalHost):  # where we can leave no process to hold a commit
        return False
    script = """
    [ -e .git ]
    git ls-files -sv | grep -E '^[^H]|^H 160000|[.]gitattributes"?$' | {
      git config --type bool-or-str --get-regexp '^core[.](autocrlf|eol|filemode|symlinks)$' |
        grep -Ei 'autocrlf true|eol crlf|(filemode|symlinks) false' || :
      usual=${XDG_CONFIG_HOME:-$HOME/.config}/git/attributes
      set -- "$(git rev-parse --git-path info/attributes)" \\
        "$(git config --path --default "$usual" core.attributesFile)"
      while read -r flag mode _ _ path; do
        [ "$flag" = H ] && [ "$mode" != 160000 ] && [ -f "$path" ] || { echo "$path"; exit; }
        set -- "$@" "$path"
      done
      grep -E '[[:blank:]](filter|ident|working-tree-encoding|eol=crlf)' -- "$@" || :
    }
    """
    try:
        return not await live.shell.run(script, live.root)
    except (WirecodeError, OSError):
        return False


async def _uncommitted(coverage: Coverage, status: git.Status, named: set[str]) -> set[str] | None:
    """All else that is not as in the commit, and small ignored files. None if that is too much."""
    live = coverage.live
    if status.changed is None or len(status.changed) + len(status.ignored) > MOST_PATHS:
        return None
    changed = set(map(live.name, status.changed)) - named
    ignored = set(map(live.name, status.ignored)) - changed - named
    found = await live.statuses(changed | ignored)
    folders = sorted((name for name in found if S_ISDIR(found[name].mode)), key=_depth)

    new = [name for name in folders if name in changed]
    entered = await live.small_folders(new, MOST_PATHS)
    inside = [live.name(path) for paths in entered.values() for path in paths]
    is_nested = any(name.endswith("/.git") for name in inside)  # with ignore rules of its own
    if len(entered) < len(new) or len(inside) > MOST_PATHS or is_nested:
        return None
    changed.update(name for name in inside if not _is_among(name, ignored))

    allowance = Allowance()
    allowed = [
        name
        for name in folders
        if name in ignored and allowance.take_folder(posixpath.basename(name))
    ]
    small = await live.small_folders(allowed, MAX_FOLDER_ENTRIES)
    spare = {live.name(path) for paths in small.values() for path in paths}
    spare |= ignored.difference(folders)
    found |= await live.statuses(spare.union(inside) - found.keys())
    kept = changed.union(small)
    for name in sorted(spare & found.keys(), key=_depth):
        if allowance.take_file(found[name].size):
            kept.add(name)

    sizes = [found[name].size for name in kept & found.keys()]
    if sum(sizes) > MOST_BYTES or any(size > coverage.most_bytes for size in sizes):
        return None
    return kept


async def filled_in(live: LiveFiles, outline: SnapshotMeta, now: Manifest) -> Manifest:
    """All files of an outline, given those that the workspace has `now`.

    A file that git has seen no change to is taken as it is now, which keeps its mode.
    """
    from wirecode.checkpoints import holding

    listing = await holding.listing(live, outline.commit)
    committed = Manifest(SnapshotMeta(live.umask, unseen=frozenset()), {"": listing}).entries
    since = await _changed_since(live, committed, now)
    touched = with_parents(since)
    entries = {
        name: _with_mode_of(now.entries.get(name, ABSENT), committed[name])
        for name in (touched & committed.keys()) - outline.extra.keys()
    }
    for name, entry in now.entries.items():
        if not (name in touched or _is_among(name, since)):
            entries[name] = entry
    return Manifest(SnapshotMeta(unseen=now.meta.unseen, extra=entries | outline.extra), {})


async def _changed_since(
    live: LiveFiles, committed: dict[str, PathState], now: Manifest
) -> set[str]:
    """The paths that the repository does not vouch for being as `committed`. It may be gone."""
    script = """
    [ -e .git ]
    git ls-files -zsv; printf '//\\0'
    git ls-files -z --modified --others --directory --no-empty-directory
    """
    try:
        staged, differing = (await git.run(live.shell.host, live.root, script)).split("//\0")
    except WirecodeError:
        return {name for name, entry in (*committed.items(), *now.entries.items()) if entry.blob}
    # Any other tag than "H" means a file that git overlooks, as it does one assumed unchanged.
    as_committed = {
        "H " + entry.index_line(name).replace("\t", " 0\t", 1)
        for name, entry in committed.items()
        if entry.blob
    }
    rows = as_committed.symmetric_difference(staged.split("\0")[:-1])
    names = {row.partition("\t")[2] for row in rows}
    return names.union(name.rstrip("/") for name in differing.split("\0")[:-1])


def _with_mode_of(present: PathState, committed: PathState) -> PathState:
    """What the commit has, with the present mode if git cannot tell the two modes apart."""
    is_alike = present != ABSENT and usual_mode(present.mode, 0) == usual_mode(committed.mode, 0)
    return PathState(present.mode, committed.blob) if is_alike else committed


def _is_among(name: str, names: Collection[str]) -> bool:
    return any(each in names for each in (name, *parents(name)))


def _depth(name: str) -> tuple[int, str]:
    return name.count("/"), name
