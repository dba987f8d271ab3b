"""Files that come with a prompt, as the reading tools would return them."""

import re
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.core.errors import WirecodeError
from wirecode.core.records import FileSeen
from wirecode.core.text import counted, split_lines
from wirecode.llm.messages import Part, Text
from wirecode.permissions.policy import Verdict, reading
from wirecode.tools import table
from wirecode.tools.base import Context, Output, ToolError

MOST_FILES = 50
# How PNG, JPEG, GIF, WebP and AVI, MP4 and QuickTime, and WebM files begin.
_MEDIA = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|....ftyp|\x1aE\xdf\xa3", re.DOTALL)
# What can hardly be anything but a file, unlike `@name`, `@scope/package` or `@pytest.fixture`.
_PATH = re.compile(r"[/~].*|.*/.*\.[A-Za-z]\w*")
Judge = Callable[[Action], Awaitable[Verdict]]


class Attached(Struct):
    parts: list[Part] = []
    seen: list[FileSeen] = []
    problems: list[str] = []  # for the user


async def attach(paths: Sequence[str], context: Context, judge: Judge) -> Attached:
    """A word that names no file is passed over, since `@name` is ordinary text too."""
    attached = Attached()
    distinct = list(dict.fromkeys(paths))
    for path in distinct[:MOST_FILES]:
        try:
            output = await _read(path, context, judge)
        except (ToolError, WirecodeError, OSError) as error:
            attached.problems.append(f"{path} was not attached: {error}")
            continue
        if output:
            text = f'<file path="{path}">\n{context.redact(output.text)}\n</file>'
            attached.parts += [Text(text), *output.media]
            if output.partial:
                problem = f"Only a part of {path} was attached; the model can read the rest."
                attached.problems.append(problem)
            attached.seen += [each for each in output.records if isinstance(each, FileSeen)]
    if len(distinct) > MOST_FILES:
        attached.problems.append(f"Only the first {MOST_FILES} of the files named were attached.")
    return attached


async def _read(mention: str, context: Context, judge: Judge) -> Output | None:
    path, lines = split_lines(mention)
    if lines and await context.host.stat(await context.locate(mention)):
        path, lines = mention, None  # a name that only looks like a range
    real = await context.locate(path)
    stat = await context.host.stat(real)
    if stat is None and (lines or _PATH.fullmatch(path)):
        raise ToolError("there is no such file.")
    if stat is None or stat.kind != "file":
        return None
    verdict = await judge(reading(real, (real,)))
    if verdict.decision == "deny" or context.hidden(real):
        raise ToolError(verdict.reason or "it may hold secrets")
    is_media = _MEDIA.match(await context.host.read(real, 0, 16))
    tool = table.load("ReadMediaFile" if is_media else "Read")
    arguments: dict[str, str | int] = {"path": real}
    if lines and not is_media:
        arguments |= {"line_offset": lines.start, "n_lines": len(lines)}
    output = await tool.run(tool.parse(arguments), context)
    if lines and output.display and output.display.summary == counted(0, "line"):
        raise ToolError(f"the file ends before line {lines.start}.")
    return output
