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
    index.is_large = True
    # Most trees will stay as they are, and git writes them while we look at the files.
    trees = f"{OWN_OBJECTS}; git -c core.untrackedCache=false {WRITE_TREE} --missing-ok || :"
    (survey, others), _ = await together(
        _take_over(scanner, index, repository, device, second), index.run(trees)
    )
    await index.remove(others)
    await index.run('rm "$GIT_INDEX_FILE".*')
    index.take_as_open(survey)


async def _take_over(
    scanner: Scanner, index: Index, repository: _Repository, device: str, second: int
) -> tuple[Survey, list[str]]:
    """A survey of the entries that are taken over, and the paths of the others."""
    live = scanner.live
    (entries, written), (recoded, resized) = await together(
        _read(scanner, index), _converted(index)
    )
    folders = with_parents({entry.path.rpartition("/")[0] for entry in entries}) | {""}
    on_loan = index.may_be_on_loan and repository.is_unpacked
    on_loan &= not (repository.converts or resized)
    listed, statuses, unproven, rows = await together(
        asyncio.wait_for(_listed(index, live, sorted(folders)), SCAN_SECONDS),
        live.statuses(folders),
        _unproven(index, repository.objects, entries, on_loan=on_loan),
        # A file that changed in the instant in which git saw it may have changed twice.
        asyncio.to_thread(_rows, scanner, entries, device, min(second, written)),
    )
    taken, others = _matched(entries, rows, listed, refused=recoded | unproven)
    identities = {name: reliable_identity(statuses.get(name), device, second) for name in folders}
    unmatched = [row.partition("./")[2] for row in listed]
    return Survey(scanner.terms, _summaries(identities, taken, unmatched)), others


async def _read(scanner: Scanner, index: Index) -> tuple[list[Entry], float]:
    """The repository's entries, and when they were written."""
    host = scanner.live.shell.host
    path = f"{index.path}.theirs"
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


async def _listed(index: Index, live: LiveFiles, folders: Sequence[str]) -> set[str]:
    """In two halves at once, since this is most of the work."""
    halves = (live.listing_rows(folders[half::2], f"{index.path}.{half}") for half in (0, 1))
    rows = set[str]()
    for text in await together(*halves):
        rows.update(text.split("//\n"))
    rows.discard("")
    return rows


async def _unproven(index: Index, objects: str, entries: list[Entry], *, on_loan: bool) -> set[str]:
    """Gets hold of the blobs. Returns the paths whose blob we lack, or has another size."""
    is_new = await borrow.make_room_for_links(index)
    if is_new and on_loan:
        await loan.take(index, objects, f"{index.path}.theirs")
        return set()
    if is_new:
        await index.run(borrow.linking([objects]))
        index.borrows = True
    entries = [entry for entry in entries if entry.is_trusted]
    sizes = await borrow.sizes(index.archive, entries, linked=is_new)
    if missing := {size.split()[0] for size in sizes if size.endswith("missing")}:
        await borrow.copy(index, objects, missing)
        sizes = await borrow.sizes(index.archive, entries, linked=is_new)
    return {each.path for each, size in zip(entries, sizes, strict=True) if size != str(each.size)}


def _matched(
    entries: list[Entry], rows: list[str], listed: set[str], refused: set[str]
) -> tuple[list[Entry], list[str]]:
    """The entries that are taken over, whose rows leave `listed`, and the paths of the others."""
    taken = []
    others = []
    for entry, row in zip(entries, rows, strict=True):
        if row in listed and entry.path not in refused:
            listed.remove(row)
            taken.append(entry)
        else:
            others.append(entry.path)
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
