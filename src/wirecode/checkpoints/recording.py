"""Stores one folder as a tree of git's, at a cost that grows with what changed in it."""

import asyncio
from collections.abc import Collection

from wirecode.checkpoints.index import Index
from wirecode.checkpoints.large import is_large_repository
from wirecode.checkpoints.scan import SCAN_SECONDS, Found, Scanner, reliable_identity
from wirecode.checkpoints.survey import Folder, Survey
from wirecode.core.errors import WirecodeError

MANY_FILES = 1000  # with fewer, it costs as little to list every folder and to copy every file


async def record(scanner: Scanner, index: Index, began: float) -> tuple[str, Found]:
    """The tree and what was found. `began` is a moment just past, by the workspace's clock."""
    try:
        if await index.is_new() and await is_large_repository(index.archive.shell.host, index.root):
            from wirecode.checkpoints.adoption import adopt

            await adopt(scanner, index, int(began))
        found = await asyncio.wait_for(scanner.scan(index), SCAN_SECONDS)
        return await _store(scanner, index, found, int(began)), found
    except BaseException as error:
        await index.discard()
        if isinstance(error, WirecodeError):
            await index.archive.discard_unfinished()
        raise


async def _store(scanner: Scanner, index: Index, found: Found, second: int) -> str:
    index.is_large = found.count >= MANY_FILES
    device = await scanner.live.device_that_keeps_times() if index.is_large else None
    stored = index.survey.stored(found.passed_over)
    # Git compares whole seconds, so it misses a second change that keeps the size and the time.
    missed = {
        path
        for path, changed in stored.items()
        if changed and path in found.files and found.files[path].changed != changed
    }
    missed -= index.touched
    add = missed.union(found.files.keys() - stored.keys(), found.files.keys() & index.touched)
    await index.remove(missed | (stored.keys() - found.files.keys()))
    if len(add) >= MANY_FILES:
        from wirecode.checkpoints.borrow import borrow

        add = await borrow(index, add, found.repositories, second)
    # A file that is added now may have changed since it was listed, so the next scan looks again.
    folders = {name: _summary(found, name, add, device, second) for name in found.listings}
    survey = Survey(scanner.terms, folders, found.repositories)
    return await index.save(survey, add)


def _summary(
    found: Found, folder: str, unsettled: Collection[str], device: str | None, second: int
) -> Folder:
    """What the next scan may rely on. A change in the present `second` may hide another."""
    earlier = found.passed_over.get(folder, Folder())
    prefix = folder + "/" if folder else ""
    settled = [earlier.settled]
    size = earlier.size
    modes = dict(earlier.modes)
    watched: dict[str, str | None] = {}
    for name, status in found.listings[folder].items():
        path = prefix + name
        if path not in found.files:
            watched[name] = None
        elif path in unsettled or path in found.ignored or float(status.changed) >= second:
            watched[name] = status.changed
        else:
            settled.append(name + "/")
            size += status.size
            if path in found.modes:
                modes[path] = status.mode
    return Folder(
        identity=reliable_identity(found.folders.get(folder), device, second),
        settled="".join(settled),
        size=size,
        modes=modes,
        watched=watched,
    )
