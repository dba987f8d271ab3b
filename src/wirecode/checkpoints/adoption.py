"""Starts our index of a large repository from the repository's own, and so reads few files.

An entry is taken over only if its blob is the file's bytes. For that the file must be as git last
saw it, to the nanosecond and the inode, and git must not have converted it. A conversion of line
endings or of `$Id$` changes the size, so it shows even if its setting is gone. Filters and
encodings may keep the size, so those are told by their settings. All else is left to the scan.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from stat import S_IFREG

from msgspec import Struct

from wirecode.checkpoints import borrow, index_file, loan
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

MANY_LOOSE = 27  # in one folder of 256. Git itself packs a repository that has more

Rows = dict[str, Entry]  # each by the row that a listing has for its file, if that is unchanged


class _Repository(Struct, frozen=True):
    objects: str
    converts: bool  # line endings, by its settings
    is_unpacked: bool  # it holds all its objects itself, very many as files, on our file system


async def adopt(scanner: Scanner, index: Index, second: int, least_bytes: int) -> None:
    """Open `index` with what it can take over from an index of at least `least_bytes`."""
    try:
        repository = await _copy_index(index, least_bytes)
        if repository and (device := await scanner.live.device_that_keeps_times()):
            await _adopt(scanner, index, repository, device, second)
            return
    except (ValueError, WirecodeError):  # the scan needs no repository
        index.is_large = False
    await index.discard()


async def _copy_index(index: Index, least_bytes: int) -> _Repository | None:
    """Copies it twice: to become ours, and to be read as it is."""
    script = f"""
    [ "$(git rev-parse --show-object-format --show-prefix)" = sha1 ] || exit 0
    place() {{ git rev-parse --path-format=absolute --git-path "$1"; }}
    theirs=$(place index); [ "$(wc -c <"$theirs")" -ge {least_bytes} ] || exit 0
    # A filter may have been at work on files that no longer name it. That of LFS alters the size.
    ! git config --name-only --get-regexp '^filter[.]' | grep -qv '^filter[.]lfs[.]' || exit 0
    umask 077; ours={quote(index.path)} objects=$(place objects)
    cp -p "$theirs" "$ours.theirs"; chmod 600 "$ours.theirs"; cp "$ours.theirs" "$ours"
    printf '%s\\0' "$objects" "$(git config core.autocrlf)"
    [ ! -e "$objects/info/alternates" ] && [ "$(ls "$objects/17" | wc -l)" -gt {MANY_LOOSE} ] &&
      ln "$(find "$objects"/?? -type f | head -n 1)" "$ours.link" && rm "$ours.link" &&
      printf unpacked || :
    """
    if not (answer := await index.archive.shell.run(script, index.root)):
        return None
    objects, autocrlf, unpacked = answer.split("\0")
    return _Repository(objects, autocrlf not in ("", "false"), is_unpacked=bool(unpacked))


async def _adopt(
    scanner: Scanner, index: Index, repository: _Repository, device: str, second: int
) -> None:
    live = scanner.live
    index.is_large = True
    (entries, rows), (recoded, resized), _ = await together(
        _read(scanner, f"{index.path}.theirs", device, second),
        _converted(index),
        # Most trees will stay as they are, and git writes them while we read.
        index.run(
            f"{OWN_OBJECTS}; git -c core.untrackedCache=false {WRITE_TREE} --missing-ok || :"
        ),
    )
    folders = with_parents({entry.path.rpartition("/")[0] for entry in entries}) | {""}
    listing = asyncio.wait_for(_listed(live, sorted(folders)), SCAN_SECONDS)
    converts = repository.converts or resized
    on_loan = index.may_be_on_loan and repository.is_unpacked and not converts
    listed, statuses, unproven = await together(
        listing,
        live.statuses(folders),
        _unproven(index, repository.objects, list(rows.values()), on_loan=on_loan),
    )
    identities = {name: reliable_identity(statuses.get(name), device, second) for name in folders}
    taken, others = _matched(rows, listed, refused=recoded | unproven)
    if len(taken) < len(entries):
        await index.remove({each.path for each in entries} - {each.path for each in taken})
    await index.run('rm "$GIT_INDEX_FILE.theirs"')
    index.take_as_open(Survey(scanner.terms, _summaries(identities, taken, others)))


async def _read(scanner: Scanner, path: str, device: str, second: int) -> tuple[list[Entry], Rows]:
    """All entries, and those that may be taken over."""
    host = scanner.live.shell.host
    data, status = await together(host.read(path), host.stat(path))
    entries = await asyncio.to_thread(index_file.entries, data)
    # A file that changed in the instant in which git saw it may have changed twice.
    rows = await asyncio.to_thread(_rows, scanner, entries, device, min(second, status.mtime))
    limits = scanner.limits
    size = sum(entry.size for entry in rows.values())
    if len(rows) > limits.max_files or size > limits.max_store_mb * MB // 2:
        raise ValueError("the folder is likely to be too large")
    return entries, rows


def _rows(scanner: Scanner, entries: list[Entry], device: str, before: float) -> Rows:
    umask = scanner.live.umask
    modes = {mode: usual_mode(mode, umask) for mode in (S_IFREG | 0o644, S_IFREG | 0o755)}
    most = scanner.limits.max_file_mb * MB
    row = f"%x %d %d %d.%09d %d.%09d {device}:%d ./%s"  # twice as fast as an f-string
    rows = {}
    for each in entries:
        mode = modes.get(each.mode)
        is_settled = each.changed + each.changed_ns / 1e9 < before
        if mode and is_settled and each.is_trusted and each.size <= most:
            times = each.written, each.written_ns, each.changed, each.changed_ns
            rows[row % (mode, each.size, each.owner, *times, each.inode, each.path)] = each
    return rows


async def _converted(index: Index) -> tuple[set[str], bool]:
    """The files whose attributes may alter them at the same size, and whether any may alter one."""
    script = f"""
    export GIT_INDEX_FILE={quote(index.path)}.theirs
    having() {{ git ls-files -z -- ":(exclude,attr:!filter !working-tree-encoding$1)"; }}
    [ "$(having ' !text !eol !crlf !ident' | wc -c)" -gt 0 ] || exit 0
    having; printf some
    """
    *recoded, some = (await index.archive.shell.run(script, index.root)).split("\0")
    return set(recoded), bool(some)


async def _listed(live: LiveFiles, folders: Sequence[str]) -> list[str]:
    """In two halves at once, since this is most of the work."""
    halves = await together(live.listing_rows(folders[::2]), live.listing_rows(folders[1::2]))
    return [row for half in halves for row in half.split("//\n")[:-1]]


async def _unproven(index: Index, objects: str, entries: list[Entry], *, on_loan: bool) -> set[str]:
    """Gets hold of the blobs. Returns the paths whose blob we lack, or has another size."""
    is_new = await borrow.make_room_for_links(index)
    if is_new and on_loan:
        await loan.take(index, objects, f"{index.path}.theirs")
        return set()
    if is_new:
        await index.run(borrow.linking([objects]))
        index.borrows = True
    sizes = await borrow.sizes(index.archive, entries, linked=is_new)
    if missing := {size.split()[0] for size in sizes if size.endswith("missing")}:
        await borrow.copy(index, objects, missing)
        sizes = await borrow.sizes(index.archive, entries, linked=is_new)
    return {each.path for each, size in zip(entries, sizes, strict=True) if size != str(each.size)}


def _matched(rows: Rows, listed: list[str], refused: set[str]) -> tuple[list[Entry], list[str]]:
    """The entries that are taken over, and the paths of all else that was listed."""
    taken = []
    others = []
    for row in listed:
        if (entry := rows.get(row)) and entry.path not in refused:
            taken.append(entry)
        else:
            others.append(row.partition("./")[2])
    return taken, others


def _summaries(
    identities: dict[str, str | None], taken: list[Entry], others: list[str]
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
