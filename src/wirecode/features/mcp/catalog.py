"""What a server offers, under names and schemas that every provider accepts."""

import re
from collections.abc import Container
from typing import Any

from msgspec import Struct

from wirecode.core.text import clip
from wirecode.llm.messages import Json
from wirecode.llm.schemas import portable

MAX_NAME = 64
MAX_DESCRIPTION = 8000

_PROPERTY = re.compile(r"[\w.-]{1,64}", re.ASCII)


class McpTool(Struct, frozen=True):
    """One tool."""

    name: str
    description: str
    schema: Json  # the server's own, which arguments are checked against
    parameters: Json | None  # what a provider is sent; None if there is no such form
    read_only: bool
    method: str = "tools/call"


class McpPrompt(Struct, frozen=True):
    server: str
    name: str
    description: str
    arguments: tuple[str, ...]


class Listing(Struct, frozen=True):
    tools: tuple[McpTool, ...] = ()
    prompts: tuple[McpPrompt, ...] = ()
    instructions: str = ""


_NOTHING = {"type": "object", "properties": {}}
_URI = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}
RESOURCE_TOOLS = (
    McpTool(
        name="list_resources",
        description="List resources.",
        schema=_NOTHING,
        parameters=_NOTHING,
        read_only=True,
        method="resources/list",
    ),
    McpTool(
        name="read_resource",
        description="Read a resource by its URI.",
        schema=_URI,
        parameters=_URI,
        read_only=True,
        method="resources/read",
    ),
)


def full_name(server: str, tool: str, taken: Container[str] = ()) -> str:
    """`mcp__server__tool`, with a hash at the end if that is too long or taken."""
    parts = (re.sub(r"[^A-Za-z0-9-]+", "_", part) for part in (server, tool))
    name = "mcp__{}__{}".format(*parts)
    if len(name) > MAX_NAME:
        name = _hashed(name, name)
    while name in taken:
        name = _hashed(name, f"{server} {tool} {name}")
    return name


def _hashed(name: str, text: str) -> str:
    """Signed FNV-1a, as in Kimi Code, so that a rule written there names the same tool here."""
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value ^ byte) * 0x01000193 % 2**32
    suffix = "_" + f"{value - (value >> 31 << 32):x}".rjust(8, "0")
    return name[: MAX_NAME - len(suffix)] + suffix


def validator(schema: Json) -> Any:
    """Raises ValueError for a broken schema, and for one that refers to a file or URL."""
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)


def problems(schema: Json, value: object) -> str | None:
    """What is wrong with `value`, if anything."""
    errors = zip(range(5), validator(schema).iter_errors(value), strict=False)
    found = [
        ": ".join([*map(str, error.instance_path), error.message[:300]]) for _, error in errors
    ]
    return "; ".join(found) if found else None


def offer(tool: Json) -> McpTool:
    """An entry of `tools/list`. Raises ValueError if it is of no use."""
    name = tool.get("name")
    schema = tool.get("inputSchema") or {}
    hints = tool.get("annotations")
    if not (name and isinstance(name, str) and isinstance(schema, dict)):
        raise ValueError("it needs a name and an input schema")
    validator(schema)
    description = clip(str(tool.get("description") or tool.get("title") or name), MAX_DESCRIPTION)
    read_only = isinstance(hints, dict) and hints.get("readOnlyHint") is True
    return McpTool(
        name=name,
        description=description,
        schema=schema,
        parameters=_parameters(schema),
        read_only=read_only,
    )


def _parameters(schema: Json) -> Json | None:
    """What is left to refuse: odd property names, and keywords that only old drafts allow."""
    try:
        validator(adapted := portable(schema))
    except (ValueError, TypeError):
        return None
    return adapted if all(map(_PROPERTY.fullmatch, adapted["properties"])) else None
