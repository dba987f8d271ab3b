"""A server's result as text and images."""

import base64
import json
import os
from collections.abc import Callable
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.llm.messages import Json, Media
from wirecode.tools.base import Context, Output, ToolError

MAX_IMAGES = 10
LONGEST_ERROR = 20_000


async def output(result: Json, context: Context, hide: Callable[[str], str]) -> Output:
    """Raises ToolError for a result that the server marked as an error."""
    texts: list[str] = []
    media: list[Media] = []
    failed = result.get("isError")
    for block in result.get("content") or result.get("contents") or ():
        block = block.get("resource", block)
        if (encoded := block.get("data", block.get("blob"))) is None:
            texts.append(text_of(block))
            continue
        mime = block.get("mimeType", "application/octet-stream")
        try:
            data = base64.b64decode(encoded + "==")
        except ValueError:
            texts.append(f"[{mime} content that is not valid base64]")
            continue
        why = ""
        if mime.startswith("image/") and len(media) < MAX_IMAGES and not failed:
            try:
                media.append(await context.store(data, ""))
                continue
            except (ToolError, WirecodeError) as error:
                why = f" ({error})"
        path = await _save(data, mime, context)
        texts.append(f"[{mime}, {len(data):,} bytes, not shown{why}; saved as {path}]")
    texts += map(text_of, result.get("resources", ()))
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(texts) or ("(image)" if media else "(no output)")
    if failed:
        from wirecode.tools.noise import tidy

        message, _ = tidy(text, LONGEST_ERROR, hide)
        raise ToolError(message)
    return Output(text, media=tuple(media), noisy=True)


def text_of(block: Json) -> str:
    block = block.get("resource", block)
    if "text" in block:
        return str(block["text"])
    keys = ("uri", "uriTemplate", "name", "mimeType", "description")
    return f"[{block.get('type', 'resource')}] " + " | ".join(block[k] for k in keys if k in block)


def _repeats(structured: object, texts: list[str]) -> bool:
    """Most servers send the same data twice, and some wrap one copy in a single key."""
    parsed: list[object] = list(texts)
    for index, text in enumerate(texts):
        with suppress(ValueError, RecursionError):
            parsed[index] = json.loads(text)
    forms = [*parsed, *texts, parsed, texts]
    inner = structured.values() if isinstance(structured, dict) and len(structured) == 1 else ()
    return any(value in forms for value in (structured, *inner))


async def _save(data: bytes, mime: str, context: Context) -> str:
    import mimetypes

    extension = mimetypes.guess_extension(mime) or ".bin"
    path = f"{context.spool}/mcp-{os.urandom(6).hex()}{extension}"
    try:
        await context.local.write(path, data, mode=0o600)
    except OSError as error:  # the call has run, so the model must still hear of it
        return f"no file ({error.strerror})"
    return path
