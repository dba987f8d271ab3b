"""A listing of the project's files that git makes while the terminal UI loads, for its first `@`.

A process has at most one. It lacks the files that are made meanwhile, and is slow on a busy
machine, so it only stands in for the usual listing.
"""

import asyncio

from wirecode.host import early_status
from wirecode.host.listing import EVERY_FILE, MOST_BYTES, SECONDS, whole_paths

# Nobody reads as yet, and a pipe holds little. With `dd` to hold the rest, git can finish.
_SCRIPT = f"{EVERY_FILE} | head -c {MOST_BYTES} | dd ibs=65536 obs={MOST_BYTES}"

_waiting: list[early_status.EarlyGit] = []


def begin() -> None:
    """In the current folder, if that is in a repository. Unless it is taken soon, it is ended."""
    if listing := early_status.start(_SCRIPT):
        listing.give_way()
        _waiting.append(listing)
        asyncio.get_running_loop().call_later(early_status.FRESH_SECONDS, forget)


async def take(cwd: str) -> str:
    """The paths in this local folder, each ended by a NUL; empty if they are unknown."""
    if not _waiting:
        return ""
    listing = _waiting.pop()
    try:
        async with asyncio.timeout(SECONDS):
            output = await listing.read() if listing.cwd == cwd else None
    except TimeoutError:
        return ""
    finally:
        listing.close()
    return whole_paths(output or "")


def forget() -> None:
    if _waiting:
        _waiting.pop().close()
