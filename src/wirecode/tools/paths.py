"""The file that the model means by a path that does not exist as written."""

import asyncio
import posixpath
import re
import unicodedata
from contextlib import aclosing, suppress
from typing import Literal

from wirecode.host.paths import within
from wirecode.tools import search
from wirecode.tools.base import Context, ToolError

MAX_FILES = 50_000  # a search for a near name stops at either limit
MAX_SECONDS = 2
SUGGESTIONS = 3
LIKENESS = 0.8

Kind = Literal["file", "dir", "any"]

_PLACEHOLDER = re.compile(r"/(path/to|your[-_/](project|repo|path|file)\w*)/")
_PLAIN = str.maketrans("‘’“”–—‑", "''\"\"---")


async def locate(context: Context, written: str, kind: Kind = "file") -> str:
    """The real path, which may be that of the one name that only looks the same.

    A path that is plainly made up fails here, since the rules would only say that it is outside.
    """
    path = await context.locate(written)
    host = context.host_of(path)
    if await host.stat(path):
        return path
    folder = posixpath.dirname(path)
    while folder != "/" and not await host.stat(folder):
        folder = posixpath.dirname(folder)
    if twin := await _lookalike(context, folder, path):
        return twin
    placeholder = _PLACEHOLDER.search(f"{path}/", len(folder.rstrip("/")))
    inside = within(path, context.cwd)
    if placeholder or (not inside and folder in ("/", "/home", "/Users")):
        near = await nearest(context, path, kind)
        same_name = posixpath.basename(path) in map(posixpath.basename, near)
        if same_name or (placeholder and not inside):
            raise ToolError(
                f"{written} does not exist, nor does its folder.{_hint(near)} "
                f"Paths start at the working folder, {context.cwd}."
            )
    return path


async def missing(context: Context, written: str, kind: Kind = "file") -> str:
    """The sentence that a path does not exist, with the nearest that do."""
    near = await nearest(context, await context.locate(written), kind)
    return f"{written} does not exist.{_hint(near)}"


def _hint(near: list[str]) -> str:
    return f" Did you mean {' or '.join(near)}?" if near else ""


def _looks(name: str) -> str:
    """`name` without the differences that are hard to see or to type."""
    plain = unicodedata.normalize("NFKC", name).translate(_PLAIN)
    return re.sub(r"[\s\u200b-\u200f\u2060\ufeff]", "", plain)


async def _lookalike(context: Context, folder: str, path: str) -> str | None:
    """`path` with each name below `folder` replaced by the only one that looks like it."""
    host = context.host_of(path)
    for name in path.removeprefix(folder).strip("/").split("/"):
        try:
            names = await host.listdir(folder)
        except OSError:
            return None
        if name not in names:
            looks = _looks(name)
            twins = [
                each for each in names if not (each + name).isascii() and _looks(each) == looks
            ]
            if len(twins) != 1:
                return None
            name = twins[0]
        folder = posixpath.join(folder, name)
    real = await host.realpath(folder)
    return None if context.hidden(real) else real


async def nearest(context: Context, path: str, kind: Kind) -> list[str]:
    """The workspace's paths that are most like `path`, of those that a search may show."""
    files = await _candidates(context, posixpath.dirname(path))

    def rank() -> list[str]:
        import difflib

        by_name: dict[str, dict[str, None]] = {}
        for file in files:
            for each in _with_folders(file, context.cwd, kind):
                by_name.setdefault(_looks(posixpath.basename(each)).lower(), {})[each] = None
        name = _looks(posixpath.basename(path)).lower()
        stem = name.partition(".")[0]
        names = [name] if name in by_name else []
        names = names or [each for each in by_name if stem and each.partition(".")[0] == stem]
        names = names or difflib.get_close_matches(name, by_name, n=SUGGESTIONS, cutoff=LIKENESS)
        parts = set(path.split("/"))
        found = [each for name in names for each in by_name[name] if each != path]
        found.sort(key=lambda each: (-len(parts.intersection(each.split("/"))), len(each), each))
        return [each for each in found if visible(each)][:SUGGESTIONS]

    def visible(path: str) -> bool:
        inside = (file for file in files if within(file, path))
        return not context.hidden(path) and (kind == "file" or not all(map(context.hidden, inside)))

    return [search.shown(each, context) for each in await asyncio.to_thread(rank)]


def _with_folders(file: str, root: str, kind: Kind) -> list[str]:
    found = [] if kind == "dir" else [file]
    while kind != "file" and len(file := posixpath.dirname(file)) > len(root):
        found.append(file)
    return found


async def _candidates(context: Context, folder: str) -> list[str]:
    """The files of `folder`, which may be ignored or lie past the limits, and of the workspace."""
    files = []
    with suppress(OSError):
        if within(folder, context.cwd):
            entries = await context.host.listdir(folder)
            files += [f"{folder}/{name}" for name, stat in entries.items() if stat.kind == "file"]
    with suppress(OSError, ToolError):  # a timeout is an OSError too
        async with asyncio.timeout(MAX_SECONDS):
            async with aclosing(await search.files(context.host, context.cwd, False)) as found:
                async for file in found:
                    files.append(file)
                    if len(files) >= MAX_FILES:
                        break
    return files[:MAX_FILES]
