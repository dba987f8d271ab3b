"""The parts of Kimi Code's messages, as ours."""

import base64
import hashlib
from bisect import bisect_right
from pathlib import Path

from wirecode.config.files import read_whole
from wirecode.llm.messages import Json, Media, Part, Text, Think

MAX_MEDIA_BYTES = 256 << 20
HEAD_TOKENS = 2000
TAIL_TOKENS = 18_000
Parts = tuple[Part, ...]


def convert(content: str | list[Json], folder: Path, blobs: dict[str, bytes]) -> Parts:
    """The parts that are not blank. Media comes from an agent's `folder`, and goes to `blobs`."""
    parts: list[Part] = []
    given: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for part in given:
        match part:
            case {"type": "text"} if part["text"].strip():
                parts.append(Text(part["text"]))
            case {"type": "think", "encrypted": str(signature)} if signature:
                parts.append(Think(part["think"], opaque={"signature": signature}))
            case {"type": "think"} if part["think"].strip():
                parts.append(Think(part["think"], opaque={"key": "reasoning_content"}))
            case {"type": "image_url" | "audio_url" | "video_url" as kind}:
                parts.append(_media(part[kind.replace("_url", "Url")]["url"], folder, blobs))
    return tuple(parts)


def _media(url: str, folder: Path, blobs: dict[str, bytes]) -> Part:
    scheme, _, rest = url.partition(":")
    mime, _, rest = rest.partition(";")
    if scheme == "data":
        data = base64.b64decode(rest.partition(",")[2])
    elif scheme == "blobref" and rest.isalnum() and (folder / "blobs" / rest).is_file():
        data = read_whole(folder / "blobs" / rest, MAX_MEDIA_BYTES)
    else:
        return Text(f"[media that was not stored with the session: {url}]")
    blobs[name := hashlib.sha256(data).hexdigest()] = data
    return Media(mime, name)


def kept_prompts(prompts: Parts) -> Parts:
    """What Kimi Code keeps of the prompts at a compaction: all, or their start and their end."""
    if sum(map(_tokens, prompts)) <= HEAD_TOKENS + TAIL_TOKENS:
        return prompts
    gap = Text("[The middle of the earlier prompts is left out.]")
    return (*_edge(prompts, HEAD_TOKENS, 1), gap, *_edge(prompts, TAIL_TOKENS, -1))


def _tokens(part: Part) -> int:
    text = part.text if isinstance(part, Text) else ""
    narrow = len(text.encode("ascii", "ignore"))
    return (narrow + 3) // 4 + len(text) - narrow


def _edge(parts: Parts, room: int, direction: int) -> list[Part]:
    """The first `room` tokens, or with a `direction` of -1 the last."""
    kept: list[Part] = []
    for part in parts[::direction]:
        if isinstance(part, Text) and _tokens(part) > room:
            text = part.text[::direction]
            length = bisect_right(range(len(text)), room, key=lambda n: _tokens(Text(text[:n])))
            kept.append(Text(text[: length - 1][::direction]))
            break
        room -= _tokens(part)
        kept.append(part)
    return kept[::direction]
