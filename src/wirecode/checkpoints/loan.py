"""The time in which the store reads a repository's objects in place, unlinked and unchecked.

A repository that was never packed has a file for each object, and to link them all and ask for
their sizes takes seconds. A snapshot from which no undo will take content need not wait for that.
Its index is kept in the loan's folder, so no other snapshot can start from it until the loan ends.
"""

import asyncio

from wirecode.checkpoints import borrow, index_file
from wirecode.checkpoints.archive import LOAN, Archive
from wirecode.checkpoints.git import quote
from wirecode.checkpoints.index import Index

PAUSE_SECONDS = 1  # so that it does not slow the step in hand


async def take(index: Index, objects: str, theirs: str) -> None:
    """`theirs` is the index that names what we need of the folder `objects`."""
    await index.run(f"""
    cd "$GIT_DIR"; mkdir {LOAN}; ln {quote(theirs)} {LOAN}/adopted
    printf '%s\\n' {quote(objects)} >{LOAN}/alternates
    """)
    index.shared = index.archive.index_of(index.root, on_loan=True)


async def end_soon(archive: Archive) -> None:
    await asyncio.sleep(PAUSE_SECONDS)
    await end(archive)


async def end(archive: Archive) -> None:
    """Link the objects, and keep the index if all its blobs are right. It can be cut short."""
    await archive.run(f"""
    cd "$GIT_DIR"; from=$(cat {LOAN}/alternates) || exit 0
    for half in 0-7 89a-f; do cp -RPl "$from"/[$half][0-9a-f] borrowed 2>/dev/null & done; wait
    # The packs come last, since that is where a gc would move the others meanwhile.
    cp -Pl "$from"/pack/*.pack "$from"/pack/*.idx borrowed/pack 2>/dev/null || :
    {borrow.NO_SYMLINKS}; rm -f {LOAN}/alternates
    """)
    try:
        data = await archive.shell.host.read(f"{archive.folder}/{LOAN}/adopted")
    except FileNotFoundError:  # another session has got further
        data = b""
    keep = f"mv -f {LOAN}/index-* . || :" if data and await _is_right(archive, data) else ""
    await archive.run(f'cd "$GIT_DIR"; rm -f {LOAN}/adopted; {keep}\nrm -rf {LOAN}')


async def _is_right(archive: Archive, adopted: bytes) -> bool:
    entries = await asyncio.to_thread(index_file.entries, adopted)
    taken = [each for each in entries if each.is_trusted]
    return await borrow.sizes(archive, taken) == [str(each.size) for each in taken]
