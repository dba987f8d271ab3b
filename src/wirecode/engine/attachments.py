"""Files and images that come with a prompt or a tool's result."""

import asyncio
import re
from collections.abc import Sequence

from wirecode.config.schema import Image
from wirecode.core.actions import Action
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Record
from wirecode.engine.providers import Providers
from wirecode.engine.rules import Rules
from wirecode.journal.files import store_blob
from wirecode.llm.messages import Media, Part, Text
from wirecode.llm.model import Model
from wirecode.tools import table
from wirecode.tools.base import Context, ToolError

MOST_FILES = 50
# How PNG, JPEG, GIF, WebP and AVI, MP4 and QuickTime, and WebM files begin.
_MEDIA = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|....ftyp|\x1aE\xdf\xa3", re.DOTALL)


async def store(
    data: bytes, mime: str, settings: Image, folder: str, model: Model, providers: Providers
) -> Media:
    """Keep an image or video by its hash. One that comes with no `mime` is checked and scaled."""
    from wirecode.tools.media import fit

    if not mime:
        data, mime = await asyncio.to_thread(fit, data, settings)
    uploads = mime.startswith("video/") and model.uploads_video
    url = await providers.upload_video(model, data, mime) if uploads else ""
    return Media(mime, await asyncio.to_thread(store_blob, folder, data), url)


async def attach(
    paths: Sequence[str], context: Context, rules: Rules
) -> tuple[list[Part], list[Record], list[str]]:
    """What the reading tools return for each file, their records, and what was left out.

    A path that is no file is passed over, since `@name` is ordinary text too.
    """
    parts, records, problems = list[Part](), list[Record](), list[str]()
    for path in list(dict.fromkeys(paths))[:MOST_FILES]:
        try:
            real = await context.locate(path)
            stat = await context.host.stat(real)
            if stat is None or stat.kind != "file":
                continue
            verdict = await rules.judge(Action(tool="Read", subject=real, reads=(real,)))
            if verdict.decision == "deny" or context.hidden(real):
                raise ToolError(verdict.reason or "it may hold secrets")
            is_media = _MEDIA.match(await context.host.read(real, 0, 16))
            tool = table.load("ReadMediaFile" if is_media else "Read")
            output = await tool.run(tool.parse({"path": real}), context)
        except (ToolError, WirecodeError, OSError) as error:
            problems.append(f"{path} was not attached: {error}")
        else:
            text = f'<file path="{path}">\n{context.redact(output.text)}\n</file>'
            parts += [Text(text), *output.media]
            records += output.records
    return parts, records, problems
