"""What a gateway sent twice, the model asked for once. Pure."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from wirecode.llm.messages import Part, ToolCall

MOST_COPIES = 8  # of one call's arguments


def without_repeats(parts: Sequence[Part]) -> list[Part]:
    """Calls are one call only if they agree in id, name and arguments."""
    kept: list[Part] = []
    seen: set[tuple[str, str, str]] = set()
    for part in parts:
        if isinstance(part, ToolCall):
            arguments, meaning = _one_object(part.arguments)
            if part.id and (part.id, part.name, meaning) in seen:
                continue
            seen.add((part.id, part.name, meaning))
            part = replace(part, arguments=arguments)
        kept.append(part)
    return kept


def _one_object(arguments: str) -> tuple[str, str]:
    """`arguments` without copies and empty objects beside it, and a spelling to compare by."""
    decoder = json.JSONDecoder(strict=False)
    spellings: dict[str, str] = {}
    rest = arguments.strip()
    copies = 0
    try:
        while rest and copies < MOST_COPIES:
            value, end = decoder.raw_decode(rest)
            if value != {}:
                spellings.setdefault(json.dumps(value, sort_keys=True), rest[:end])
            rest = rest[end:].lstrip()
            copies += 1
    except (ValueError, RecursionError):
        return arguments, arguments
    if rest or len(spellings) > 1:
        return arguments, arguments
    meaning, first = next(iter(spellings.items()), ("{}", "{}"))
    return first if copies > 1 else arguments, meaning
