"""Grep: search file contents with ripgrep, or with Python's `re` where that is missing."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from wirecode.core.actions import Action
from wirecode.host.base import Host
from wirecode.tools import paths, search, textfile
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Search file contents with a ripgrep regex. Skips ignored, binary and secret files."

LINE_CHARS = 500
WORDS_TRIED = 4  # of a sentence that was given as a pattern
WORDS_TIMEOUT_S = 5
INLINE_BYTES = 2**16  # up to here a search costs less than the trip to a thread
# ripgrep's commonest types whose name is not their only extension.
TYPES = {
    "c": "c,h",
    "cpp": "cpp,cc,cxx,h,hpp,hh",
    "csharp": "cs",
    "js": "js,jsx,mjs,cjs,vue",
    "markdown": "md,markdown",
    "python": "py",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh,bash,zsh",
    "ts": "ts,tsx",
    "yaml": "yaml,yml",
}
Count = Annotated[int, Meta(ge=0)]


class Args(Struct):
    pattern: str
    path: str = "."
    glob: str = ""
    type: Annotated[str, Meta(description="Such as py or rust")] = ""
    output_mode: Annotated[
        Literal["files_with_matches", "content", "count_matches"] | None,
        Meta(description="Default: the first"),
    ] = None
    ignore_case: bool = field(name="-i", default=False)
    numbered: bool = field(name="-n", default=True)
    after: Count = field(name="-A", default=0)
    before: Count = field(name="-B", default=0)
    around: Count = field(name="-C", default=0)
    head_limit: Count = 250
    offset: Count = 0
    multiline: bool = False
    include_ignored: bool = False


async def resolve(args: Args, context: Context) -> Action:
    path, _ = await _target(args, context)
    return Action(subject=args.pattern, reads=(await paths.locate(context, path, "any"),))


async def run(args: Args, context: Context) -> Output:
    path, glob = await _target(args, context)
    root = await paths.locate(context, path, "any")
    stat = await context.host_of(root).stat(root)
    if stat is None:
        raise ToolError(await paths.missing(context, path, "any"))
    if stat.kind == "other":
        raise ToolError(f"{path} is not a file or a directory.")
    named = stat.kind == "file"
    wants_lines = named or context.small_model  # which is not shown `output_mode`
    mode = args.output_mode or ("content" if wants_lines else "files_with_matches")
    args = structs.replace(args, glob=glob, output_mode=mode)

    rows = _rows(args, context, root, named=named)
    noun = "line" if mode == "content" else "file"
    room = context.room(search.MAX_CHARS)
    output = await search.page(rows, args.offset, args.head_limit, noun=noun, room=room)
    if output.text == search.NO_MATCHES and (hint := await _hint(args, context, root, named=named)):
        return Output(f"[No matches. {hint}]", output.display)
    return output


async def _target(args: Args, context: Context) -> tuple[str, str]:
    """The file or folder to search, and the glob within it."""
    if "/" in args.glob:
        path = await context.locate(args.path)
        stat = await context.host_of(path).stat(path)
        if stat and stat.kind == "dir":
            return search.split(args.path, args.glob)
    return args.path, args.glob


async def _rows(
    args: Args, context: Context, root: str, named: bool
) -> AsyncGenerator[search.SearchRow]:
    """`named` is for one file that the call names, which the gate has already judged."""
    host = context.host_of(root)
    matches = await asyncio.to_thread(search.matcher, args.glob, root) if args.glob else None
    width = min(LINE_CHARS, context.room(search.MAX_CHARS) // 10)

    @lru_cache(1)
    def wanted(path: str) -> bool:
        return named or ((not matches or matches(path)) and not context.hidden(path))

    if program := await host.which("rg"):
        hits = search.ripgrep(
            host, program, root, flags=_flags(args), everything=args.include_ignored, end="\n"
        )
    else:
        hits = _scan(host, root, named, args=args, wanted=wanted)
    async with aclosing(hits):
        async for hit in hits:
            path, found, rest = hit.removesuffix("\r").partition("\0")
            if not found and named:
                yield search.SearchRow(hit)  # "binary file matches"
            elif found and wanted(path):
                path = search.shown(path, context)
                if args.output_mode == "content":
                    line = _line(rest, args.numbered, width, redact=context.redact)
                    yield search.SearchRow(line, None if named else path)
                else:
                    yield search.SearchRow(
                        f"{path}:{rest}" if args.output_mode == "count_matches" else path
                    )


def _line(hit: str, numbered: bool, width: int, redact: Callable[[str], str]) -> str:
    """`hit` is `12:5:text` for a match at byte 5 of line 12, and `12-text` for a line beside it."""
    parts = re.match(r"(\d+)(?::(\d+):|-)", hit)
    if not parts:
        return hit[:width]
    line = hit[parts.end() :]
    if len(line) > width:
        before = line.encode(errors="surrogateescape")[: int(parts[2] or 1) - 1]
        column = len(redact(before.decode(errors="surrogateescape")))
        line = redact(line)  # a key that is cut in two would no longer be recognised
        start = 0 if column < width // 2 else column - width // 4
        opening = f"[from column {start}] …" if start else ""
        closing = "…" if start + width < len(line) else ""
        line = opening + line[start : start + width] + closing
    return f"{parts[1]}{':' if parts[2] else '-'}{line}" if numbered else line


async def _hint(args: Args, context: Context, root: str, named: bool) -> str | None:
    """Why a pattern of a kind that often misleads may have found nothing."""
    if "\\n" in args.pattern and "\\r" not in args.pattern:
        return "A line break needs multiline, and is \\r?\\n in a file with CRLF."
    if re.search(r"\w\([^|?]*\)", args.pattern):
        return "The pattern is a regular expression. To find parentheses, write \\( and \\)."
    if not re.fullmatch(r"[\w'.,?-]+( [\w'.,?()-]+){2,}", args.pattern):
        return None
    words = sorted(dict.fromkeys(re.findall(r"\w{3,}", args.pattern)), key=len, reverse=True)
    found = []
    with suppress(TimeoutError):
        async with asyncio.timeout(WORDS_TIMEOUT_S):
            for word in words[:WORDS_TRIED]:
                alone = structs.replace(
                    args, pattern=rf"\b{word}", ignore_case=True, output_mode="files_with_matches"
                )
                async with aclosing(_rows(alone, context, root, named=named)) as rows:
                    if row := await anext(rows, None):
                        found.append(f"`{word}` in {row.text}")
    hint = "The pattern must be text that is in the file, not a description. Try one name."
    return f"{hint} Of its words, there is {', '.join(found)}." if found else hint


def _flags(args: Args) -> list[str]:
    # Sorted, so that pages fit together and the search can stop when one is full.
    flags = ["--sort=path", "--with-filename", "--crlf", f"--regexp={args.pattern}"]
    if args.ignore_case:
        flags.append("--ignore-case")
    if args.type:
        flags.append(f"--type={args.type}")
    if args.multiline:
        flags += ["--multiline", "--multiline-dotall"]
    if args.output_mode == "files_with_matches":
        return [*flags, "--count", "--max-count=1"]  # the same shape of output as the other modes
    if args.output_mode == "count_matches":
        return [*flags, "--count-matches"]
    flags += [f"-A{args.after or args.around}", f"-B{args.before or args.around}"]
    flags += [f"--max-columns={textfile.MAX_BYTES}"]
    return [*flags, "--line-number", "--column", "--no-context-separator"]


async def _scan(
    host: Host, root: str, named: bool, args: Args, wanted: Callable[[str], bool]
) -> AsyncGenerator[str]:
    """What ripgrep would print."""
    flags = re.MULTILINE
    if args.ignore_case:
        flags |= re.IGNORECASE
    if args.multiline:
        flags |= re.DOTALL
    try:
        regex = re.compile(args.pattern, flags)
    except re.error as error:
        raise ToolError(f"regex parse error: {error}") from None
    extensions = tuple(f".{name}" for name in TYPES.get(args.type, args.type).split(","))

    async def hits_in(path: str) -> list[str]:
        data = await host.read(path, 0, textfile.MAX_BYTES)
        if len(data) <= INLINE_BYTES:
            return _hits(path, data, regex, args=args)
        return await asyncio.to_thread(_hits, path, data, regex, args=args)

    if named:
        for hit in await hits_in(root):
            yield hit
        return
    async for path in search.walk(host, root, args.include_ignored):
        if (not args.type or path.endswith(extensions)) and wanted(path):
            with suppress(OSError):
                for hit in await hits_in(path):
                    yield hit


def _hits(path: str, data: bytes, regex: re.Pattern[str], args: Args) -> list[str]:
    if not data or b"\0" in data:
        return []
    text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    lines = text.removesuffix("\n").split("\n")
    columns: dict[int, int] = {}  # of the first match in each line that has one
    count = 0
    if args.multiline:
        line = at = 0
        for match in regex.finditer(text):
            line += text.count("\n", at, match.start())
            at = match.start()
            if line not in columns:
                columns[line] = at - text.rfind("\n", 0, at) - 1
            for later in range(match[0][:-1].count("\n")):
                columns[line + later + 1] = 0
            count += 1
    else:
        for at, each in enumerate(lines):
            if first := regex.search(each):
                columns[at] = first.start()
                count += sum(1 for _ in regex.finditer(each))
    if args.output_mode != "content":
        return [f"{path}\0{count}"] if count else []

    hits = []
    done = 0
    for hit in sorted(columns):
        start = max(done, hit - (args.before or args.around))
        done = min(hit + (args.after or args.around) + 1, len(lines))
        for at in range(start, done):
            mark = "-"
            if at in columns:
                mark = f":{len(lines[at][: columns[at]].encode(errors='surrogateescape')) + 1}:"
            hits.append(f"{path}\0{at + 1}{mark}{lines[at]}")
    return hits
