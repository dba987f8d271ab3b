"""What Grep and Glob share: ripgrep, the walk that stands in for it, and paging."""

from __future__ import annotations

import asyncio
import posixpath
import re
import shlex
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from wirecode.core.actions import Display
from wirecode.core.text import clean, counted
from wirecode.host.base import Host
from wirecode.tools.base import Context, Output, ToolError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

TIMEOUT_S = 30
MAX_CHARS = 40_000
MAX_IGNORE_BYTES = 4 << 20  # rules past this are not applied, so more is searched
NO_MATCHES = "[No matches.]"
IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore", ".rgignore")  # the last one wins


class SearchRow(Struct, frozen=True):
    text: str
    heading: str | None = None  # shown once above the rows that share it


async def ripgrep(
    host: Host, program: str, root: str, flags: list[str], everything: bool, end: str
) -> AsyncGenerator[str]:
    """The entries that ripgrep prints, each closed by `end`. Closing this stops the search."""
    argv = [program, "--no-config", "--no-messages", "--null", "--hidden", "--glob=!.git"]
    argv += ["--no-ignore" if everything else "--no-ignore-global", *flags]
    if not (await _above(host, root))[1]:
        argv.append("--no-require-git")  # in a repository it would bring in the rules above it
    process = await host.spawn(f"exec {shlex.join([*argv, '--', root])}", "/")
    try:
        rest = bytearray()
        complaint = ""
        while data := await process.read():
            rest += data
            if end.encode() not in data:
                continue
            *entries, rest = rest.split(end.encode())
            for entry in entries:
                line = entry.decode("utf-8", "surrogateescape")
                if line.startswith(root):
                    yield line
                elif "\0" not in line:
                    complaint = f"{complaint}{line}\n"[:2000]
        # It also fails, silently, when it merely could not open some file.
        if await process.wait() not in (0, 1) and (complaint or rest):
            raise ToolError(clean(complaint + rest.decode(errors="replace")).strip())
    finally:
        await process.stop()


async def files(host: Host, root: str, everything: bool) -> AsyncGenerator[str]:
    """The files under `root`, in any order."""
    if program := await host.which("rg"):
        return ripgrep(host, program, root, flags=["--files"], everything=everything, end="\0")
    return walk(host, root, everything)


async def walk(host: Host, root: str, everything: bool) -> AsyncGenerator[str]:
    """The files that ripgrep would search, sorted by path. Symlinks are not followed."""

    async def rules_in(folder: str, names: tuple[str, ...]) -> list[tuple[str, GitIgnoreSpec]]:
        lines: list[str] = []
        for name in () if everything else names:
            with suppress(OSError):
                data = await host.read(posixpath.join(folder, name), 0, MAX_IGNORE_BYTES)
                lines += data.decode("utf-8-sig", "surrogateescape").splitlines()
        if not lines:
            return []
        return [(folder.rstrip("/") + "/", await asyncio.to_thread(_ignore_rules, lines))]

    async def visit(folder: str, rules: list[tuple[str, GitIgnoreSpec]]) -> AsyncGenerator[str]:
        try:
            entries = await host.listdir(folder)
        except OSError:
            return
        present = tuple(name for name in IGNORE_FILES if name.partition("/")[0] in entries)
        rules = rules + await rules_in(folder, present)
        for name, stat in sorted(entries.items()):
            await asyncio.sleep(0)
            path = posixpath.join(folder, name)
            if name == ".git" or _ignored(f"{path}/" if stat.kind == "dir" else path, rules):
                continue
            if stat.kind == "file":
                yield path
            elif stat.kind == "dir":
                async for inner in visit(path, rules):
                    yield inner

    parents, _ = await _above(host, root)
    rules = [rule for parent in parents for rule in await rules_in(parent, IGNORE_FILES)]
    # Asking for an ignored folder by name overrides the rules that ignore it.
    async for path in visit(root, [rule for rule in rules if not _ignored(f"{root}/", [rule])]):
        yield path


def _ignore_rules(lines: list[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError):  # git skips a broken line too
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _ignored(path: str, rules: list[tuple[str, GitIgnoreSpec]]) -> bool:
    verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


async def _above(host: Host, path: str) -> tuple[list[str], bool]:
    """The folders from the top of the repository, or from /, down to `path`; and which it was."""
    parents: list[str] = []
    while not await host.stat(posixpath.join(path, ".git")):
        if path == "/":
            return parents, False
        path = posixpath.dirname(path)
        parents.insert(0, path)
    return parents, True


def matcher(pattern: str, root: str) -> Callable[[str], bool]:
    """Whether a file under `root` matches a glob. One without a slash matches at any depth.

    The first call is slow, so make it off the event loop.
    """
    from wcmatch import glob  # ripgrep's own --glob would override the ignore files

    negated = pattern.startswith("!")
    pattern = pattern.removeprefix("!")
    pattern = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
    literal = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", pattern)  # `[id]` is also a folder's name
    try:
        compiled = glob.compile([pattern, literal], flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    except Exception as error:  # its limit on brace expansion has no public class
        raise ToolError(f"Bad glob: {error}") from None
    prefix = root.rstrip("/") + "/"
    return lambda path: compiled.match(path.removeprefix(prefix).lstrip("/")) != negated


def split(path: str, pattern: str) -> tuple[str, str]:
    """The folder that a glob under `path` spells out, and the pattern within that folder.

    Searching from there finds files in a folder that is a link, is ignored, or lies outside.
    """
    fixed = re.match(r"(?!!)(?:[^*?\[{\\/]*/)+", pattern)
    if not fixed:
        return path, pattern
    folder = fixed[0] if fixed[0].startswith("~/") else posixpath.join(path, fixed[0])
    return folder.removeprefix("./") or ".", f"./{pattern[fixed.end() :] or '**'}"


def shown(path: str, context: Context) -> str:
    return path.removeprefix(f"{context.cwd}/")


async def page(
    rows: AsyncGenerator[SearchRow], offset: int, limit: int, noun: str, room: int
) -> Output:
    """The rows from `offset` on, in about `room` characters. A full page stops the search."""
    lines: list[str] = []
    heading = note = None
    seen = kept = 0
    try:
        async with aclosing(rows), asyncio.timeout(TIMEOUT_S):
            async for row in rows:
                if (seen := seen + 1) <= offset:
                    continue
                text = row.text if row.heading == heading else f"{row.heading}\n{row.text}"
                room -= len(text) + 1
                if kept and (room < 0 or kept == limit):
                    note = f"[More follows. Continue with offset={offset + kept}.]"
                    break
                lines.append(text)
                heading = row.heading
                kept += 1
    except TimeoutError:
        note = f"[Stopped after {TIMEOUT_S} s, so this is incomplete. Search a smaller folder.]"
    summary = f"{kept}+ {noun}s" if kept and note else counted(kept, noun)
    if not kept and not note:
        note = f"[Nothing after the first {seen}.]" if seen else NO_MATCHES
    return Output(clean("\n".join([*lines, note] if note else lines)), Display("list", summary))
