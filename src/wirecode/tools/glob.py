"""Glob: files by name, newest first."""

import asyncio
import posixpath
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action
from wirecode.tools import paths, search
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = (
    "List files that match a glob such as `*.py` (any depth) or `src/**/*.{c,h}`, newest first. "
    "Skips ignored files."
)


class Args(Struct):
    pattern: Annotated[str, Meta(min_length=1)]
    path: str = "."
    head_limit: Annotated[int, Meta(ge=0)] = 100
    offset: Annotated[int, Meta(ge=0)] = 0
    include_ignored: bool = False


async def resolve(args: Args, context: Context) -> Action:
    folder, _ = search.split(args.path, args.pattern)
    return Action(subject=args.pattern, reads=(await paths.locate(context, folder, "dir"),))


async def run(args: Args, context: Context) -> Output:
    folder, pattern = search.split(args.path, args.pattern)
    root = await paths.locate(context, folder, "dir")
    host = context.host_of(root)
    stat = await host.stat(root)
    if stat is None:
        raise ToolError(await paths.missing(context, folder, "dir"))
    if stat.kind != "dir":
        raise ToolError(f"{folder} is not a directory.")
    wanted = await asyncio.to_thread(search.matcher, pattern, root)
    files = await search.files(host, root, args.include_ignored)

    async def rows() -> AsyncGenerator[search.SearchRow]:
        folders: dict[str, list[str]] = {}
        async with aclosing(files):
            async for path in files:
                if wanted(path):
                    folders.setdefault(posixpath.dirname(path), []).append(path)
        dated = []
        for folder, found in folders.items():  # over SSH, one round trip a folder
            with suppress(OSError):
                entries = await host.listdir(folder)
                stats = ((entries.get(posixpath.basename(path)), path) for path in found)
                dated += [(-stat.mtime, path) for stat, path in stats if stat]
        for _, path in sorted(dated):
            yield search.SearchRow(search.shown(path, context))

    room = context.room(search.MAX_CHARS)
    output = await search.page(rows(), args.offset, args.head_limit, noun="file", room=room)
    if output.text == search.NO_MATCHES and not args.include_ignored:
        return Output(await _no_matches(root, pattern, context), output.display)
    return output


async def _no_matches(root: str, pattern: str, context: Context) -> str:
    name = pattern.removeprefix("./").removeprefix("**/")
    if not re.search(r"[*?{]", name) and (
        near := await paths.nearest(context, f"{root}/{name}", "any")
    ):
        return f"[No matches. The nearest names: {', '.join(near)}]"
    return "[No matches. Ignored files are skipped unless include_ignored, and so are links.]"
