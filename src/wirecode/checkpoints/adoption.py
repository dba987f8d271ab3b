"""Starts our index of a large repository from the repository's own, which spares storing its files.

An entry is taken over if its file is as git last saw it, to the nanosecond and the inode, and
hashes to its blob. Only the hash can tell that git did not convert the file, since the setting that
did so may be gone. All else is left to the scan.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from stat import S_IFREG

from wirecode.checkpoints import borrow, index_file
from wirecode.checkpoints.archive import OWN_OBJECTS
from wirecode.checkpoints.git import quote, together
from wirecode.checkpoints.ignored import MB
from wirecode.checkpoints.index import WRITE_TREE, Index
from wirecode.checkpoints.index_file import Entry
from wirecode.checkpoints.manifest import usual_mode, with_parents
from wirecode.checkpoints.scan import SCAN_SECONDS, Scanner, reliable_identity
from wirecode.checkpoints.survey import Folder, Survey
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError


async def adopt(scanner: Scanner, index: Index, second: int) -> None:
    """Open `index` with what it can take over. `second` is the present one."""
    try:
        objects, device = await together(_copy_index(index), scanner.live.device_that_keeps_times())
        if objects and device:
            index.is_large = True
            # Most trees will stay as they are, and git writes them while we look at the files.
            trees = (
                f"{OWN_OBJECTS}; git -c core.untrackedCache=false {WRITE_TREE} --missing-ok || :"
            )
            (survey, others), _ = await together(
                _take_over(scanner, index, objects, device, second), index.run(trees)
            )
            await index.remove(others)
            await index.run('rm "$GIT_INDEX_FILE".*')
            index.take_as_open(survey)
            return
    except (ValueError, WirecodeError):  # the scan needs no repository
        index.is_large = False
    await index.discard()


async def _copy_index(index: Index) -> str:
    """Copies it twice: to become ours, and to be read as it is. Returns the folder of objects."""
    script = f"""
    [ "$(git rev-parse --show-object-format --show-prefix)" = sha1 ] || exit 0
    place() {{ git rev-parse --path-format=absolute --git-path "$1"; }}
    umask 077; ours={quote(index.path)}
    cp -p "$(place index)" "$ours.theirs"; chmod 600 "$ours.theirs"; cp "$ours.theirs" "$ours"
    place objects
    """
    return (await index.archive.shell.run(script, index.root)).removesuffix("\n")


async def _take_over(
    scanner: Scanner, index: Index, objects: str, device: str, second: int
) -> tuple[Survey, set[str]]:
    """A survey of the entries that are taken over, and the paths of the others."""
    live = scanner.live
    entries, written = await _read(scanner, f"{index.path}.theirs")
    folders = with_parents({entry.path.rpartition("/")[0] for entry in entries}) | {""}
    # A file that changed in the instant in which git saw it may have changed twice.
    before = min(second, written)

    async def unchanged() -> tuple[dict[str, Entry], set[str]]:
        """Those entries by their rows in the listing, and all of its rows."""
        listed, rows = await together(
            asyncio.wait_for(_listed(index, live, sorted(folders)), SCAN_SECONDS),
            asyncio.to_thread(_rows, scanner, entries, device, before),
        )
        same = {row: entry for row, entry in zip(rows, entries, strict=True) if row in listed}
        return await _hashing_alike(index, same), listed

    blobs = [entry.blob.hex() for entry in entries if entry.is_trusted]
    (taken, listed), lacking, statuses = await together(
        unchanged(), borrow.get_hold_of(index, objects, blobs), live.statuses(folders)
    )
    if lacking:
        taken = {row: entry for row, entry in taken.items() if entry.blob.hex() not in lacking}
    others = {entry.path for entry in entries}.difference([each.path for each in taken.values()])
    watched = [row.partition("./")[2] for row in listed.difference(taken)]
    identities = {name: reliable_identity(statuses.get(name), device, second) for name in folders}
    return Survey(scanner.terms, _summaries(identities, taken.values(), watched)), others


async def _read(scanner: Scanner, path: str) -> tuple[list[Entry], float]:
    """The repository's entries, and when they were written."""
    host = scanner.live.shell.host
    data, status = await together(host.read(path), host.stat(path))
    entries = await asyncio.to_thread(index_file.entries, data)
    limits = scanner.limits
    size = sum([entry.size for entry in entries if entry.size <= limits.max_file_mb * MB])
    if len(entries) > limits.max_files or size > limits.max_store_mb * MB // 2:
        raise ValueError("the folder is likely to be too large")
    return entries, status.mtime


def _rows(scanner: Scanner, entries: list[Entry], device: str, before: float) -> list[str]:
    """For each the row that a listing has if its file is unchanged; "" if that would not do."""
    umask = scanner.live.umask
    modes = {mode: usual_mode(mode, umask) for mode in (S_IFREG | 0o644, S_IFREG | 0o755)}
    most = scanner.limits.max_file_mb * MB
    row = f"%x %d %d %d.%09d %d.%09d {device}:%d ./%s"  # twice as fast as an f-string
    rows = []
    for each in entries:
        mode = modes.get(each.mode)
        is_settled = each.changed + each.changed_ns / 1e9 < before
        if mode and is_settled and each.is_trusted and each.size <= most:
            times = each.written, each.written_ns, each.changed, each.changed_ns
            rows.append(row % (mode, each.size, each.owner, *times, each.inode, each.path))
        else:
            rows.append("")
    return rows


async def _listed(index: Index, live: LiveFiles, folders: Sequence[str]) -> set[str]:
    """In two halves at once, since this is most of the work."""
    halves = (live.listing_rows(folders[half::2], f"{index.path}.{half}") for half in (0, 1))
    rows = set[str]()
    for text in await together(*halves):
        rows.update(text.split("//\n"))
    rows.discard("")
    return rows


async def _hashing_alike(index: Index, entries: dict[str, Entry]) -> dict[str, Entry]:
    """Those whose file hashes to their blob. Two processes share the work."""
    paths = [entry.path for entry in entries.values()]
    middle = len(paths) // 2
    first, second = await together(_hashes(index, paths[:middle]), _hashes(index, paths[middle:]))
    hashed = zip(entries.items(), first + second, strict=True)
    return {row: entry for (row, entry), blob in hashed if entry.blob.hex() == blob}


async def _hashes(index: Index, paths: Sequence[str]) -> list[str]:
    escaped = (
        path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for path in paths
    )
    lines = "".join([f'"{path}"\n' for path in escaped])
    # By way of a file, or we would be woken for each line.
    script = """
    spool=$GIT_INDEX_FILE.$$; git hash-object --no-filters --stdin-paths >"$spool"; cat "$spool"
    """
    return (await index.run(script, lines)).split()


def _summaries(
    identities: dict[str, str | None], taken: Iterable[Entry], others: list[str]
) -> dict[str, Folder]:
    """The files that were `taken` are settled, and all other entries are watched."""
    names = defaultdict[str, list[str]](list)
    sizes = defaultdict[str, int](int)
    for entry in taken:
        folder, _, name = entry.path.rpartition("/")
        names[folder].append(name)
        sizes[folder] += entry.size
    watched = defaultdict[str, dict[str, str | None]](dict)
    for path in others:
        folder, _, name = path.rpartition("/")
        watched[folder][name] = None
    # Only a file in it proves that a folder could be listed.
    return {
        folder: Folder(identity, "/".join(names[folder]) + "/", sizes[folder], {}, watched[folder])
        if folder in names
        else Folder()
        for folder, identity in identities.items()
    }
