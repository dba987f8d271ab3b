"""The time in which the store reads a repository's objects in place, before it has links to them.

A repository that was never packed has a file for each object, and linking them all takes long. So
that is done in the background. Meanwhile a call may run only if it is known to change nothing but
certain files, whose content is stored first. Any other could prune or delete the repository.

Asking such a repository for every blob's size takes longer than reading the files. Where nothing
is set to convert them, a sample is asked for at first, and any other blob when an undo needs it.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from wirecode.checkpoints import borrow, index_file
from wirecode.checkpoints.archive import ADOPTED, LOAN, Archive
from wirecode.checkpoints.git import quote, together
from wirecode.checkpoints.index import Index
from wirecode.checkpoints.index_file import Entry
from wirecode.checkpoints.manifest import with_parents
from wirecode.checkpoints.workspace import LiveFiles

PAUSE_SECONDS = 1  # by then the call is over, and it is the model that the turn waits for


async def take(index: Index, objects: str, theirs: str) -> None:
    """`theirs` is the index that names what we need of the folder `objects`."""
    await index.run(f"""
    cd "$GIT_DIR"; ln -f {quote(theirs)} {ADOPTED}; mkdir {LOAN}
    printf %s {quote(index.root)} >{LOAN}/root; printf '%s\\n' {quote(objects)} >{LOAN}/alternates
    """)


async def store_files(live: LiveFiles, paths: Collection[str], most_bytes: int) -> bool:
    """Whether these absolute paths can now be changed without risk to anything that is on loan."""
    names = set(map(live.name, paths))
    statuses = await together(*map(live.shell.host.stat, paths))
    if any(each and (each.kind != "file" or each.size > most_bytes) for each in statuses):
        return False
    now, _ = await live.look(with_parents(names), keep=True)
    return all(now[name] for name in names)


async def end_soon(live: LiveFiles, most_bytes: int) -> None:
    await asyncio.sleep(PAUSE_SECONDS)
    await end(live, most_bytes)


async def end(live: LiveFiles, most_bytes: int) -> None:
    """Link the objects, and store anew the files whose object has gone. It can be cut short."""
    archive = live.archive
    try:
        root = await archive.shell.host.read(f"{archive.folder}/{LOAN}/root")
    except FileNotFoundError:  # another session has seen to it
        return
    script = f"""
    cd "$GIT_DIR"
    if from=$(cat {LOAN}/alternates); then
      # The packs come last, since that is where a gc would move the others meanwhile.
      for half in 0-7 89a-f; do
        cp -RPl "$from"/[$half][0-9a-f] borrowed 2>/dev/null &
      done
      wait; cp -Pl "$from"/pack/*.pack "$from"/pack/*.idx borrowed/pack 2>/dev/null || :
      {borrow.NO_SYMLINKS}; rm -f {LOAN}/alternates
    fi
    git cat-file --batch-all-objects --unordered --buffer --batch-check='%(objectname)'
    """
    held = set((await archive.run(script)).split())
    lost = [
        entry.path
        for entry in await _adopted(archive)
        if entry.blob.hex() not in held and entry.size <= most_bytes
    ]
    if lost:
        there = LiveFiles(archive, root.decode(errors="surrogateescape"), live.user, live.umask)
        await there.look(with_parents(lost), keep=True)
    await archive.run(f'rm -rf "$GIT_DIR"/{LOAN}')


async def converted(archive: Archive, blobs: dict[str, str]) -> set[str]:
    """The files whose blob, given by name, is what git had made of them, and not their bytes."""
    wanted = set(blobs.values())
    entries = [each for each in await _adopted(archive) if each.size and each.blob.hex() in wanted]
    if not entries:
        return set()
    asked = "".join(entry.blob.hex() + "\n" for entry in entries)
    sizes = await archive.run("git cat-file --batch-check='%(objectsize)'", asked)
    return {
        name
        for entry, size in zip(entries, sizes.splitlines(), strict=True)
        if size != str(entry.size)
        for name, blob in blobs.items()
        if blob == entry.blob.hex() and f"/{name}".endswith(f"/{entry.path}")
    }


async def _adopted(archive: Archive) -> list[Entry]:
    with suppress(FileNotFoundError):
        data = await archive.shell.host.read(f"{archive.folder}/{ADOPTED}")
        return await asyncio.to_thread(index_file.entries, data)
    return []
