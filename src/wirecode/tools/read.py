"""Read: a window of numbered lines from a file of any size."""

import asyncio
import codecs
import re
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.text import clean, counted
from wirecode.tools import coverage, pages, paths, textfile
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Read a text file as `number<TAB>line`."

CHUNK = 2**20
MIN_CHARS = 20  # more than a line's number takes, so that reading on always advances
LINE_CHARS = 2000
BINARY_CHARS = 1500  # enough to see what it is
MAX_PDF_BYTES = 100 * 2**20

_IMAGE = rb"(?s)\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.*\0|RIFF....WEBP"

Chunks = Callable[[], AsyncIterator[str]]


class Args(Struct):
    path: str
    line_offset: Annotated[int, Meta(description="First line; negative counts from the end")] = 1
    n_lines: Annotated[int, Meta(ge=0)] = 0
    column_offset: Annotated[int, Meta(ge=0, description="Characters to skip in it")] = 0
    max_chars: Annotated[int, Meta(ge=0)] = 0
    encoding: str = "utf-8"


async def resolve(args: Args, context: Context) -> Action:
    path = await paths.locate(context, args.path)
    return Action(subject=path, reads=(path,))


async def run(args: Args, context: Context) -> Output:
    textfile.check_encoding(args.encoding)
    path = await paths.locate(context, args.path)
    host = context.host_of(path)
    stat = await host.stat(path)
    if stat is None:
        raise ToolError(await paths.missing(context, args.path))
    if stat.kind == "dir":
        raise ToolError(f"{args.path} is a directory. List it with Glob.")
    whole = await host.read(path) if stat.size <= textfile.MAX_BYTES else None
    start = await host.read(path, 0, 32) if whole is None else whole[:32]
    if re.match(_IMAGE, start):
        return _image(args, context, stat.size)
    if start.startswith(b"%PDF-"):
        if stat.size > MAX_PDF_BYTES:
            raise ToolError(f"{args.path} is a PDF of over {MAX_PDF_BYTES >> 20} MiB.")
        return await _pdf(whole or await host.read(path), args, context)

    cells = await asyncio.to_thread(_cells, path, whole) if _is_notebook(path) else None
    source = cells or whole
    cr_only = source is not None and b"\n" not in source

    async def chunks() -> AsyncIterator[str]:
        encoding = "utf-8" if cells else args.encoding
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        for at in range(0, stat.size if source is None else len(source), CHUNK):
            if at:
                await asyncio.sleep(0)
            data = await host.read(path, at, CHUNK) if source is None else source[at : at + CHUNK]
            text = decoder.decode(data).removeprefix("" if at else textfile.BOM)
            yield text.replace("\r", "\n") if cr_only else text
        yield decoder.decode(b"", final=True)

    try:
        page, notes = await _page(chunks, stat.size, args, context=context)
    except UnicodeError as error:  # some encodings, such as UTF-16, cannot carry invalid bytes
        raise ToolError(
            f"{args.path} is not {args.encoding} ({error}). Pass another `encoding`."
        ) from None
    if cells:
        notes.append("These are the notebook's cells. Edit changes a cell's text as shown here.")
    records = []
    if whole is not None:
        digest = textfile.digest(whole)
        if context.state.seen(path) != digest:
            records.append(coverage.record(path, digest, page.spans))
    rows = page.rows
    if context.small_model and page.spans == [(coverage.START, coverage.END)]:
        rows = [row.partition("\t")[2] for row in rows]  # it would copy the numbers into its edits
    text = "\n".join(rows + [f"[{note}]" for note in notes])
    return Output(
        clean(text).replace("\0", "␀"),
        Display(summary=counted(len(rows), "line")),
        records=tuple(records),
        paged=True,
        partial=bool(page.shortened or (page.next and len(rows) != args.n_lines)),
    )


def _budget(args: Args, context: Context) -> int:
    limits = context.config.read
    asked = min(args.max_chars or limits.default_max_chars, limits.max_chars)
    return max(context.room(asked), MIN_CHARS)


async def _page(
    chunks: Chunks, size: int, args: Args, context: Context
) -> tuple[pages.LinePage, list[str]]:
    """The lines that were asked for, and what the model should know about them."""
    first = max(args.line_offset, 1)
    length = f"{size:,} bytes"
    binary = False
    if size <= textfile.MAX_BYTES or args.line_offset < 0:  # else counting would read it all
        total, binary = await pages.survey(chunks())
        length = "1 line" if total == 1 else f"{total} lines"
        if args.line_offset < 0:
            first = max(total + args.line_offset + 1, 1)

    budget = _budget(args, context)
    start = (first, args.column_offset)
    line_chars = None if args.max_chars or args.n_lines == 1 else min(LINE_CHARS, budget // 2)
    page = None
    if size <= budget and start == coverage.START and line_chars and not args.n_lines:
        page = pages.plain_page("".join([each async for each in chunks()]), budget, line_chars)
    page = page or await pages.page(
        chunks(), start, args.n_lines, budget=budget, line_chars=line_chars
    )
    binary = binary or "\0" in "".join(page.rows)

    notes = []
    if binary:
        notes.append(
            "The file has NUL bytes, shown as ␀: it is binary, "
            "or text that needs an `encoding` such as utf-16."
        )
    if binary and not args.max_chars:
        page = await pages.page(
            chunks(), start, args.n_lines, budget=min(budget, BINARY_CHARS), line_chars=None
        )
    text = "".join(page.rows)
    if not text.isascii() and re.search(textfile.INVALID, text):
        notes.append(
            f"Bytes that are not valid {args.encoding} are shown as \ufffd. "
            "Pass `encoding` if the file has another."
        )
    if page.shortened:
        notes.append("To see what a line leaves out, Read it with n_lines=1 and a column_offset.")
    if page.next and binary and not args.max_chars:
        notes.append(f"It has {size:,} bytes. If it is text after all, max_chars shows more.")
    elif page.next:
        notes.append(f"The file has {length}. Continue with {coverage.arguments(page.next)}.")
    if not page.rows:
        past_end = f"The file ends before line {first}: it has {length}."
        notes.append("The file is empty." if first == 1 else past_end)
    return page, notes


def _image(args: Args, context: Context, size: int) -> Output:
    model = context.state.model
    offered = context.state.has_tool("ReadMediaFile")
    sees = model and "image_in" in model.capabilities
    advice = "ReadMediaFile shows it." if offered and sees else "You have no way to look at it."
    return Output(f"[{args.path} is an image of {size:,} bytes. {advice}]")


async def _pdf(data: bytes, args: Args, context: Context) -> Output:
    def extract() -> tuple[str, int]:
        from wirecode.tools import pdf

        budget = _budget(args, context)
        return pdf.read(
            data, args.line_offset, args.n_lines, column=args.column_offset, budget=budget
        )

    text, count = await asyncio.to_thread(extract)
    return Output(clean(text), Display(summary=counted(count, "page")), paged=True)


def _is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def _cells(path: str, data: bytes | None) -> bytes | None:
    from wirecode.tools import notebook

    cells = notebook.cells_of(path, (data or b"").decode(errors="replace"))
    return notebook.render(cells).encode() if cells else None
