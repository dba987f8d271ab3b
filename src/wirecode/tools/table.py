"""How a module and its line in a table become a `Tool`."""

import re
from collections.abc import Collection
from enum import Enum
from functools import cache, partial
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec.structs import replace

from wirecode.core.actions import ToolTraits
from wirecode.core.text import clean
from wirecode.llm.messages import Json, ToolSpec
from wirecode.tools.base import Dialect, Tool, ToolError
from wirecode.tools.builtin import BY_NAME, COMES_WITH
from wirecode.tools.entry import ToolEntry

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed of a tool's module until the tool is called."""

    description: str
    parameters: Json
    rejoins: bool
    has_example: bool


def load(name: str) -> Tool:
    """A built-in tool."""
    return build(BY_NAME[name])


@cache
def build(entry: ToolEntry) -> Tool:
    return from_card(entry, card_of(entry))


def card_of(entry: ToolEntry) -> Card:
    module = import_module(entry.module)
    return Card(
        description=module.DESCRIPTION,
        parameters=schema(module.Args),
        rejoins=getattr(module, "REJOINS", False),
        has_example=hasattr(module, "example"),
    )


def from_card(entry: ToolEntry, card: Card) -> Tool:
    name = entry.name
    module = cache(partial(import_module, entry.module))

    def parse(arguments: Json) -> Any:
        try:
            return msgspec.convert(_tidy(arguments, card.parameters), module().Args, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(f"Wrong arguments for {name}: {error}") from None

    @cache
    def dialect() -> Dialect:
        if not (own := getattr(module(), "DIALECT", None)):
            from wirecode.tools.dialects import DIALECTS

            own = DIALECTS.get(name) or Dialect()
        return replace(own, unlisted=lambda: map(load, COMES_WITH.get(name, ())))

    return Tool(
        spec=ToolSpec(name, card.description, card.parameters),
        parse=parse,
        resolve=lambda args, context: module().resolve(args, context),
        run=lambda args, context: module().run(args, context),
        rejoins=card.rejoins,
        awaits_sync=entry.awaits_sync,
        dialect=dialect,
        traits=ToolTraits(entry.kind, entry.headline),
        example=(lambda subject: module().example(subject)) if card.has_example else None,
    )


@cache
def _is_gpt(model_name: str) -> bool:
    # A gateway puts its own words first, as in `openai/gpt-5` and `openai.gpt-oss-120b`.
    return bool(re.search(r"(?<![a-z])(gpt-?(\d|oss)|codex)", model_name.lower()))


def trained_on(model_name: str, offered: Collection[str]) -> list[ToolEntry]:
    """The unlisted tools to offer after all, because the model works best with them."""
    return [BY_NAME["apply_patch"]] if _is_gpt(model_name) and "Edit" in offered else []


def schema(kind: Any) -> Json:
    """A type as the small part of JSON Schema that every provider accepts.

    Bounds are left to `parse`, whose errors name them.
    """
    origin = get_origin(kind)
    inner = get_args(kind)
    if origin is Annotated:
        description = inner[1].description
        return schema(inner[0]) | ({"description": description} if description else {})
    if origin in (Union, UnionType):
        members = [schema(member) for member in inner if member is not NoneType]
        return members[0] if len(members) == 1 else {"anyOf": members}
    if origin is Literal:
        return {"type": _SCALARS[type(inner[0])], "enum": list(inner)}
    if isinstance(kind, type) and issubclass(kind, Enum):
        values = [member.value for member in kind]
        return {"type": _SCALARS[type(values[0])], "enum": values}
    if (origin or kind) in (list, tuple, set, frozenset):
        return {"type": "array", "items": schema(inner[0]) if inner else {}}
    if (origin or kind) is dict:
        each = schema(inner[1]) if inner else {}
        return {"type": "object", "additionalProperties": each or True}
    if kind is Any:
        return {}
    if kind in _SCALARS:
        return {"type": _SCALARS[kind]}
    fields = msgspec.structs.fields(kind)
    properties = {field.encode_name: schema(field.type) for field in fields}
    required = [field.encode_name for field in fields if field.required]
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def _tidy(value: Any, shape: Json) -> Any:
    """`value` without blanks and lone surrogates. Raises on a name that `shape` lacks."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list) and "items" in shape:
        return [_tidy(item, shape["items"]) for item in value]
    if isinstance(value, dict) and "properties" in shape:
        known = shape["properties"]
        required = shape.get("required", ())
        # Some models fill in every optional argument, with null or "".
        given = {k: v for k, v in value.items() if v is not None and (v != "" or k in required)}
        if unknown := [f"`{clean(key)}`" for key in given if key not in known]:
            noun = "field" if len(unknown) == 1 else "fields"
            raise msgspec.ValidationError(
                f"Unknown {noun} {', '.join(unknown)} (known: {', '.join(known) or 'none'})"
            )
        return {key: _tidy(item, known[key]) for key, item in given.items()}
    return value
