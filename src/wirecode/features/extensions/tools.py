"""A function as a tool: its schema comes from its annotations, and its text from its docstring."""

import inspect
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, get_args, get_origin

import msgspec

from wirecode import extensions
from wirecode.core.actions import Action, Display
from wirecode.core.text import clip
from wirecode.features.extensions.running import Failed, Runner
from wirecode.llm.messages import Json, ToolSpec
from wirecode.tools.base import Context, Output, Tool, ToolError


def from_function(
    function: Callable[..., Any], *, name: str, read_only: bool, runner: Runner
) -> Tool:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,63}", name) or name.lower().startswith("mcp__"):
        raise extensions.ToolError(f'"{name}" is not a name for a tool that models accept')
    shape = _arguments(function, name)
    optional = {each.name for each in msgspec.structs.fields(shape) if not each.required}

    def parse(arguments: Json) -> tuple[Json, Json]:
        # Some models fill in every optional argument with null.
        given = {k: v for k, v in arguments.items() if v is not None or k not in optional}
        try:
            checked = msgspec.convert(given, shape, strict=False, str_keys=True)
        except msgspec.ValidationError as error:
            raise ToolError(f"Wrong arguments for {name}: {error}") from None
        return given, {key: getattr(checked, key) for key in given}

    async def resolve(arguments: tuple[Json, Json], context: Context) -> Action:
        written, _ = arguments
        body = clip(json.dumps(written, indent=2, ensure_ascii=False), 20_000)
        return Action(external=not read_only, exclusive=not read_only, preview=Display(body=body))

    async def run(arguments: tuple[Json, Json], context: Context) -> Output:
        _, typed = arguments
        try:
            value = await runner.call(partial(function, **typed), patience=None)
            return Output(await runner.call(partial(_text, value)))
        except Failed as failure:
            raise ToolError(f"{name} failed: {failure}") from None

    spec = ToolSpec(name, inspect.getdoc(function) or name, _schema(shape))
    return Tool(spec, parse, resolve=resolve, run=run)


def _arguments(function: Callable[..., Any], name: str) -> type[msgspec.Struct]:
    fields: list[Any] = []
    for each in inspect.signature(function, eval_str=True).parameters.values():
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise extensions.ToolError(f"the tool {name} cannot take `{each}`: each needs a name")
        kind = Any if each.annotation is each.empty else _described(each.annotation)
        if each.default is each.empty:
            fields.append((each.name, kind))
        else:  # the function supplies its own default
            fields.append((each.name, kind, msgspec.UNSET))
    return msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _described(kind: Any) -> Any:
    """In `Annotated[int, "text"]`, the text describes the parameter."""
    if get_origin(kind) is Annotated:
        for note in get_args(kind)[1:]:
            if isinstance(note, str):
                return Annotated[kind, msgspec.Meta(description=note)]
    return kind


def _schema(shape: type[msgspec.Struct]) -> Json:
    definitions = msgspec.json.schema(shape)["$defs"]
    own = definitions.pop("_Arguments")
    properties = {
        name: {key: value for key, value in schema.items() if key != "default"}
        for name, schema in own["properties"].items()
    }
    schema = {"type": "object", "properties": properties}
    if own["required"]:
        schema["required"] = own["required"]
    if definitions:
        schema["$defs"] = definitions
    return schema


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or "Done."
    return msgspec.json.encode(value, enc_hook=str).decode()
