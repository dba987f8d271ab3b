"""What a gateway sent twice, the model asked for once. Pure."""

import json
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from wirecode.llm.messages import Part, ToolCall

MOST_COPIES = 8  # of one call's arguments
_DECODER = json.JSONDecoder(strict=False)
_CANONICAL = json.JSONEncoder(sort_keys=True)


def without_repeats(parts: Sequence[Part]) -> list[Part]:
    """Calls are one call only if they agree in name and arguments, and no id tells them apart."""
    kept: list[Part] = []
    seen: set[tuple[str, str, str]] = set()
    for part in parts:
        if isinstance(part, ToolCall):
            arguments, meaning = _one_object(part.arguments)
            # Gemini's calls may have no id, but no two have the same signature.
            mark = part.id or str((part.opaque or {}).get("thoughtSignature", ""))
            if (mark, part.name, meaning) in seen:
                continue
            if mark:
                seen.add((mark, part.name, meaning))
            if part.id:  # a server that gives ids would have given a new call one
                seen.add(("", part.name, meaning))
            part = replace(part, arguments=arguments)
        kept.append(part)
    return kept


def without_restatements(pieces: Sequence[str]) -> str:
    """A call's arguments, also from a server whose every piece repeats all that came before."""
    joined = "".join(pieces)
    filled = [piece for piece in pieces if piece]
    grows = len(filled) > 1 and all(new.startswith(old) for old, new in pairwise(filled))
    return filled[-1] if grows and _is_json(filled[-1]) and not _is_json(joined) else joined


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _one_object(arguments: str) -> tuple[str, str]:
    """`arguments` without copies and empty objects beside it, and a spelling to compare by."""
    spellings: dict[str, str] = {}
    rest = arguments.strip()
    copies = 0
    try:
        while rest and copies < MOST_COPIES:
            value, end = _DECODER.raw_decode(rest)
            if value != {}:
                spellings.setdefault(_CANONICAL.encode(value), rest[:end])
            rest = rest[end:].lstrip()
            copies += 1
    except (ValueError, RecursionError):
        return arguments, arguments
    if rest or len(spellings) > 1:
        return arguments, arguments
    meaning, first = next(iter(spellings.items()), ("{}", "{}"))
    return first if copies > 1 else arguments, meaning
