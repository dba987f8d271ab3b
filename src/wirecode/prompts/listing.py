"""A short listing of a folder, as deep as its room allows."""

import asyncio
from collections.abc import Callable

from wirecode.host.base import Host

MOST_OPENED = 12  # folders at each depth; over SSH each is a round trip
DEPTH = 4
_CLUTTER = ("node_modules", "__pycache__", "venv")


async def listing(
    host: Host, cwd: str, left_out: Callable[[str], bool], room: int
) -> tuple[list[str], bool]:
    """Paths of about `room` characters in all, and whether the top level has more.

    A folder ends in a slash, and is replaced by its entries if they all fit.
    """

    async def entries(folder: str) -> tuple[list[str], bool]:
        try:
            found = await host.listdir(f"{cwd}/{folder}")
        except OSError:
            return [], False
        paths: list[str] = []
        for name in sorted(found, key=lambda name: (found[name].kind != "dir", name)):
            if name.startswith(".") or name in _CLUTTER or left_out(f"{cwd}/{folder}{name}"):
                continue
            paths.append(f"{folder}{name}/" if found[name].kind == "dir" else f"{folder}{name}")
            if _size(paths) > room:
                return paths[:-1], True
        return paths, False

    shown, more = await entries("")
    level = list(shown)
    for _ in range(0 if more else DEPTH - 1):
        folders = [path for path in level if path.endswith("/")][:MOST_OPENED]
        opened = await asyncio.gather(*map(entries, folders))
        level = []
        for folder, (inside, too_many) in zip(folders, opened, strict=True):
            if inside and not too_many and _size(shown) + _size(inside) <= room:
                shown.remove(folder)
                shown += inside
                level += inside
    return sorted(shown), more


def _size(paths: list[str]) -> int:
    return sum(len(path) + 1 for path in paths)
