"""Stores many files at once, without compressing those that a repository has stored already.

Every file is hashed as it is on disk, so no setting, filter or flag of a repository's can make us
take other bytes for it. We hold a repository's object by a hard link of our own, or else copy it,
so the repository may go at any time afterwards.
"""

from collections.abc import Collection, Sequence

from wirecode.checkpoints.archive import LOAN, OWN_OBJECTS, TAKES_LINKS, Archive, reading_from
from wirecode.checkpoints.git import feed, quote, together
from wirecode.checkpoints.index import Index
from wirecode.core.errors import WirecodeError

_NAMES = "--buffer --batch-check='%(objectname)'"
# From `git ls-files -s --debug`, "blob name" for each file whose last change lies before `second`.
# A name that git has to quote is left out, and so is stored in the ordinary way.
_SETTLED = r"""
/^[0-7]/ { blob = substr($0, 8, 40); name = substr($0, 51) }
/^  ctime: / && $2 + 0 < second + 0 && name !~ /^"/ { print blob, name }"""
# It fails once the store has been tidied up, so nothing depends on links that are about to go.
MAKE_ROOM_FOR_LINKS = f"""(
  cd "$GIT_DIR" || exit  # `set -e` does not hold in a condition
  [ -n "$(ls objects/pack)" ] || {{ mkdir -p borrowed/pack; echo >{TAKES_LINKS}; }}
  [ -e {TAKES_LINKS} ]
)"""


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
        index.change(f"{add}git ls-files -s --debug | {keep}"), _link(index.archive, lenders)
    )
    rest, missing = await _unstored(index, files, linked=linked)
    blobs = set(missing.values())
    for lender in lenders:
        blobs -= await _copy(index.archive, lender, blobs)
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


async def get_hold_of(index: Index, objects: str, blobs: Collection[str]) -> set[str]:
    """Link or copy these blobs from the folder `objects`. Returns those that it lacks."""
    if linked := await _link(index.archive, [objects]):
        # To list the loose ones is ten times as fast as to ask git for each.
        loose = await index.run('cd "$GIT_DIR/borrowed"; find . -type f | tr -d ./')
        blobs = set(blobs).difference(loose.split())
    script = f"""
    {"" if linked else OWN_OBJECTS}
    git cat-file {_NAMES} | awk '$2 == "missing" {{ print $1 }}'
    """
    missing = set((await index.run(script, "".join([blob + "\n" for blob in blobs]))).split())
    return missing - await _copy(index.archive, objects, missing)


async def end_loan(archive: Archive) -> None:
    """Link the objects that an earlier release left to be read in place. It can be cut short."""
    lenders = await archive.run(f'cat "$GIT_DIR"/{LOAN}/alternates || :')
    await archive.run(f"{linking(quote(*lenders.splitlines()))}\nrm -rf {LOAN}")


async def _link(archive: Archive, lenders: Sequence[str]) -> bool:
    if not (lenders and await archive.run(f"! {MAKE_ROOM_FOR_LINKS} || echo yes")):
        return False
    await archive.run(linking(quote(*lenders)))
    return True


def linking(lenders: str) -> str:
    """Shell that can be cut short and run again. `lenders` is shell too: a word for each folder."""
    return f"""
    cd "$GIT_DIR"
    # A complaint ends it, since across file systems there would be one for each file.
    link() {{ to=$1; shift; [ ! -e "$1" ] || cp -RPl "$@" "$to" 2>&1 | head -c 1 >/dev/null; }}
    for from in {lenders}; do
      link borrowed "$from"/[0-7][0-9a-f] & link borrowed "$from"/[89a-f][0-9a-f]; wait
      # The packs come last, since that is where a gc would move the others meanwhile.
      link borrowed/pack "$from"/pack/*.pack; link borrowed/pack "$from"/pack/*.idx
    done
    # A symlink would lead back into the repository, and a power cut leaves empty objects.
    find borrowed \\( -type l -o -type f -size 0 \\) -delete
    """


async def _present(archive: Archive, objects: str, blobs: Collection[str]) -> set[str]:
    if not blobs:
        return set()
    ask = f"{_lines(blobs)} | git cat-file {_NAMES}"
    there = f"{OWN_OBJECTS}; export GIT_OBJECT_DIRECTORY={quote(objects)}"
    answers = await archive.run(f"{there}; {ask}")
    return {line for line in answers.splitlines() if not line.endswith(" missing")}


async def _copy(archive: Archive, objects: str, blobs: Collection[str]) -> set[str]:
    """Those that it could copy into a pack of our own, as git has compressed them."""
    try:
        if present := await _present(archive, objects, blobs):
            pack = 'git pack-objects -q --window=0 "$GIT_DIR/objects/pack/pack"'
            await archive.run(f"{reading_from(objects)}\n{_lines(present)} | {pack}")
    except WirecodeError:  # the repository is damaged, or was tidied up meanwhile
        return set()
    return present


def _lines(blobs: Collection[str]) -> str:
    return "printf %s " + quote("".join(blob + "\n" for blob in blobs))
