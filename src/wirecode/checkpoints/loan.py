"""The time in which the store reads a repository's objects in place, unlinked and unchecked.

A repository that was never packed has a file for each object, and to link them all takes seconds.
A snapshot from which no undo will take content need not wait for that. Its index is kept in the
loan's folder, so no other kind of snapshot starts from it. The first of those ends the loan, and
stores from the workspace whatever the repository has dropped meanwhile.
"""

from wirecode.checkpoints import borrow
from wirecode.checkpoints.archive import LOAN, Archive
from wirecode.checkpoints.git import quote
from wirecode.checkpoints.index import Index

MANY_LOOSE = 27  # in one folder of 256. Git itself packs a repository that has more


async def is_possible(index: Index, objects: str, theirs: str) -> bool:
    """Whether the repository has many loose `objects` that we can link, and converts no file."""
    if not index.may_be_on_loan:
        return False
    script = f"""
    objects={quote(objects)} link={quote(index.path)}.link; export GIT_INDEX_FILE={quote(theirs)}
    converted=':(exclude,attr:!filter !working-tree-encoding !text !eol !crlf !ident)'
    [ ! -e "$objects/info/alternates" ] && [ "$(ls "$objects/17" | wc -l)" -gt {MANY_LOOSE} ] &&
      ln "$(find "$objects"/?? -type f | head -n 1)" "$link" &&
      [ "$(git config --default false core.autocrlf)" = false ] &&
      [ -z "$(git ls-files -- "$converted" | head -n 1)" ] && echo yes || :
    """
    if not await index.archive.shell.run(script, index.root):
        return False
    return await borrow.make_room_for_links(index.archive)


async def take(index: Index, objects: str) -> None:
    await index.archive.run(f"""
    cd "$GIT_DIR"; mkdir -p {LOAN}; printf '%s\\n' {quote(objects)} >{LOAN}/alternates
    """)
    index.shared = index.archive.index_of(index.root, on_loan=True)


async def end(archive: Archive) -> None:
    """Link the objects. If it is cut short, the loan goes on."""
    lenders = await archive.run(f'cat "$GIT_DIR"/{LOAN}/alternates || :')
    await archive.run(f"{borrow.linking(lenders.splitlines())}\nrm -rf {LOAN}")
