"""Stores many files at once, without compressing those that a repository has stored already.

Every file is hashed as it is on disk, so no setting, filter or flag of a repository's can make us
take other bytes for it. We hold a repository's object by a hard link of our own, or else copy it,
so the repository may go at any time afterwards.
"""

from collections.abc import Collection, Sequence

from wirecode.checkpoints.archive import OWN_OBJECTS, Archive, reading_from
from wirecode.checkpoints.git import feed, quote, together
from wirecode.checkpoints.index import Index
from wirecode.checkpoints.index_file import Entry
from wirecode.core.errors import WirecodeError

NO_SYMLINKS = "find borrowed -type l -delete"  # one would lead back into the repository
_NAMES = "--buffer --batch-check='%(objectname)'"
# From `git ls-files -s --debug`, "blob name" for each file whose last change lies before `second`.
# A name that git has to quote is left out, and so is stored in the ordinary way.
_SETTLED = r"""
/^[0-7]/ { blob = substr($0, 8, 40); name = substr($0, 51) }
/^  ctime: / && $2 + 0 < second + 0 && name !~ /^"/ { print blob, name }"""


async def borrow(
    index: Index, files: Collection[str], repositories: Sequence[str], second: int
) -> set[str]:
    """Put `files` into the index, apart from those that it returns, which have yet to be stored.

    Those are the ones whose content nobody has, and the ones that changed since `second`.
    """
    lenders = await _object_folders(index, repositories)
    add = feed(sorted(files), "git update-index --add --remove --replace --info-only -z --stdin")
    keep = f'awk -v second={second} {quote(_SETTLED)} >"$GIT_INDEX_FILE.settled"'
    _, linked = await together(
        index.change(f"{add}git ls-files -s --debug | {keep}"), _link(index, lenders)
    )
    rest, missing = await _unstored(index, files, linked=linked)
    blobs = set(missing.values())
    for lender in lenders:
        blobs -= await copy(index, lender, blobs)
    rest -= {path for path, blob in missing.items() if blob not in blobs}
    await index.remove(rest)
    return rest


async def _unstored(
    index: Index, files: Collection[str], *, linked: bool
) -> tuple[set[str], dict[str, str]]:
    """The `files` that are unsettled or lack their object, and the blobs of the latter."""
    # Pasted together, a line is "blob blob name" or "blob missing blob name".
    script = f"""
    {"" if linked else OWN_OBJECTS}
    list=$GIT_INDEX_FILE.settled; trap 'rm -f "$list" "$list.found"' EXIT
    cut -c 1-40 "$list" | git cat-file {_NAMES} >"$list.found"
    paste -d ' ' "$list.found" "$list" | awk '$2 != "missing" {{ print substr($0, 83) }}'
    echo //
    paste -d ' ' "$list.found" "$list" | awk '$2 == "missing" {{ print substr($0, 50) }}'
    """
    stored, _, lacking = (await index.run(script)).partition("//\n")
    rest = set(files).difference(stored.split("\n"))
    return rest, {line[41:]: line[:40] for line in lacking.split("\n") if line[41:] in rest}


async def _object_folders(index: Index, repositories: Sequence[str]) -> list[str]:
    script = f"""
    for folder in {quote(*(f"{index.root}/{name}" for name in repositories))}; do
      cd "$folder" && [ "$(git rev-parse --show-object-format)" = sha1 ] &&
        printf '%s\\0' "$(git rev-parse --path-format=absolute --git-path objects)" || :
    done"""
    return list(dict.fromkeys((await index.archive.shell.run(script)).split("\0")[:-1]))


async def _link(index: Index, lenders: Sequence[str]) -> bool:
    if index.borrows:  # from the first, which is the folder's own
        lenders = lenders[1:]
    elif not (lenders and await make_room_for_links(index)):
        return False
    await index.run(linking(lenders))
    return True


async def make_room_for_links(index: Index) -> bool:
    """Only a new store takes links, so nothing comes to depend on those that are about to go."""
    script = """
    cd "$GIT_DIR"; [ -z "$(ls objects/pack)" ] && mkdir borrowed borrowed/pack && echo made || :
    """
    return bool(await index.run(script))


def linking(lenders: Sequence[str]) -> str:
    return f"""
    cd "$GIT_DIR"
    # A complaint ends it, since across file systems there would be one for each file.
    link() {{ to=$1; shift; [ ! -e "$1" ] || cp -RPl "$@" "$to" 2>&1 | head -c 1 >/dev/null; }}
    for from in {quote(*lenders)}; do
      link borrowed/pack "$from"/pack/*.pack; link borrowed/pack "$from"/pack/*.idx
      link borrowed "$from"/[0-9a-f][0-9a-f]
    done
    {NO_SYMLINKS}
    """


async def sizes(archive: Archive, entries: Sequence[Entry], *, linked: bool = True) -> list[str]:
    """For each its blob's size, or the blob and " missing". Two processes share the work."""
    script = f"{'' if linked else OWN_OBJECTS}\ngit cat-file --buffer --batch-check='%(objectsize)'"
    middle = len(entries) // 2
    halves = entries[:middle], entries[middle:]
    blobs = ("".join([entry.blob.hex() + "\n" for entry in half]) for half in halves)
    return "".join(await together(*(archive.run(script, each) for each in blobs))).splitlines()


async def _present(index: Index, objects: str, blobs: Collection[str]) -> set[str]:
    if not blobs:
        return set()
    ask = f"{_lines(blobs)} | git cat-file {_NAMES}"
    answers = await index.run(f"{OWN_OBJECTS}; export GIT_OBJECT_DIRECTORY={quote(objects)}; {ask}")
    return {line for line in answers.splitlines() if not line.endswith(" missing")}


async def copy(index: Index, objects: str, blobs: Collection[str]) -> set[str]:
    """Those that it could copy into a pack of our own, as git has compressed them."""
    try:
        if present := await _present(index, objects, blobs):
            pack = 'git pack-objects -q --window=0 "$GIT_DIR/objects/pack/pack"'
            await index.run(f"{reading_from(objects)}\n{_lines(present)} | {pack}")
    except WirecodeError:  # the repository is damaged, or was tidied up meanwhile
        return set()
    return present


def _lines(blobs: Collection[str]) -> str:
    return "printf %s " + quote("".join(blob + "\n" for blob in blobs))
