"""What the model gets of a tool's output: no keys, and no more than its window can spare."""

import asyncio

from msgspec.structs import replace

from wirecode.core.records import CallResult
from wirecode.core.text import clean, clip
from wirecode.journal.files import make_folder, write_private
from wirecode.llm.messages import Text
from wirecode.tools.base import Context, Output

LONGEST_RESULT = 50_000  # characters, in a large window; the rest goes to a file
NOTES = 600  # characters for saying what was cut, so that a tool's own cut is not cut again


async def result_of(output: Output, context: Context) -> CallResult:
    text = clean(context.redact(output.text)) or "[No output.]"
    if not output.paged:
        text = await bounded(text, context, output.noisy)
    display = output.display
    if display and display.body:
        display = replace(display, body=context.redact(display.body))
    return CallResult(context.call_id, (Text(text), *output.media), display=display)


async def bounded(text: str, context: Context, noisy: bool = False, suffix: str = "") -> str:
    """If this is not all of `text`, the whole goes to a file."""
    room = min(context.room(LONGEST_RESULT) + NOTES, LONGEST_RESULT)
    kept = text
    cut = False
    if noisy:
        from wirecode.tools.noise import tidy

        kept, cut = await asyncio.to_thread(tidy, text, room - NOTES, context.redact)
    if len(kept) <= room and not cut:
        return kept
    path = f"{context.spool}/{context.services.agent}-{context.call_id}{suffix}.txt"
    try:
        make_folder(context.spool)
        await asyncio.to_thread(write_private, path, text.encode(errors="replace"), sync=False)
        note = f"\n[The whole result is in {path}]"
    except OSError as failure:
        note = f"\n[The whole result could not be saved: {failure.strerror}]"
    return clip(kept, room - len(note) - 100) + note
