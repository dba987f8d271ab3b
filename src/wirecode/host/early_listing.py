"""A listing of the project's files that git makes while the terminal UI loads, for its first `@`.

A process has at most one. It lacks the files that are made meanwhile, and is slow on a busy
machine, so it only stands in for the usual listing.
"""

import asyncio

from wirecode.host import early_status

_MOST_BYTES = 10_000_000
# Nobody reads as yet, and a pipe holds little. With `dd` to hold the rest, git can finish.
_SCRIPT = f"""
git ls-files -z -co --deduplicate --exclude-standard |
  head -c {_MOST_BYTES} | dd ibs=65536 obs={_MOST_BYTES}
"""

_waiting: list[early_status.EarlyGit] = []


def begin() -> None:
    """In the current folder, if that is in a repository. Unless it is taken soon, it is ended."""
    if listing := early_status.start(_SCRIPT):
        listing.give_way()
        _waiting.append(listing)
        asyncio.get_running_loop().call_later(early_status.FRESH_SECONDS, forget)


async def take(cwd: str, *, most: int, timeout: float) -> str:
    """Up to `most` paths in this local folder, each ended by a NUL; empty if they are unknown."""
    if not _waiting:
        return ""
    listing = _waiting.pop()
    try:
        async with asyncio.timeout(timeout):
            output = await listing.read() if listing.cwd == cwd else None
    except TimeoutError:
        return ""
    finally:
        listing.close()
    if not output:
        return ""
    if output.count("\0") > most:
        return "\0".join(output.split("\0", most)[:-1]) + "\0"
    return output[: output.rfind("\0") + 1]


def forget() -> None:
    if _waiting:
        _waiting.pop().close()
