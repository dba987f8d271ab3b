"""Tool calls that a model wrote as text, because its server did not parse them. Pure."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from wirecode.llm.messages import Json, ToolCall

PATCH_TOOL = "apply_patch"
MOST_JSON_TRIES = 64  # each try may read the whole text

NAME = r"[\w.-]{1,80}"
NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
NAMESPACE = r"(?:\w+:|｜DSML｜)?"  # before the name of an XML tag
# Tags around a list of calls, which say nothing themselves.
_WRAPPER = (
    rf"</?{NAMESPACE}(?:function_calls|tool_calls)>|</?minimax:tool_call>|<\|python_tag\|>"
    r"|<\|tool_calls_section_(?:begin|end)\|>|<\|start\|>assistant"
    r"|<｜tool▁calls▁(?:begin|end)｜>|<｜end▁of▁sentence｜>"
)
_JSON_START = rf'\{{\s*"(?:{"|".join((*NAME_KEYS, *ARGUMENT_KEYS, "type", "id"))})"\s*:'
_JSON_HEAD = (
    rf'\{{\s*"(?:{"|".join(NAME_KEYS)})"\s*:\s*"({NAME})"\s*,\s*"(?:{"|".join(ARGUMENT_KEYS)})"'
    r"\s*:\s*(?:\{|$)"
)


class _Cursor:
    """A place in a text. It only moves forward, and raises ValueError where the text differs."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text = text
        self.at = at

    def take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(rf"\s*(?:{pattern})").match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def expect(self, pattern: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise ValueError(f"expected {pattern}")

    def until(self, end: str) -> str:
        stop = self.text.index(end, self.at)
        passed = self.text[self.at : stop]
        self.at = stop + len(end)
        return passed

    def json(self) -> Any:
        self.take("")
        try:
            value, self.at = json.JSONDecoder(strict=False).raw_decode(self.text, self.at)
        except RecursionError:
            raise ValueError("nested too deeply") from None
        return value


def tagged_calls(text: str) -> list[ToolCall]:
    """The calls in `text`, if it is whole calls in some model's own markup and nothing else."""
    return _read_all(text, _tagged)


def json_calls(text: str) -> list[ToolCall]:
    """The calls in `text`, if it is calls in JSON, fenced or bare, and nothing else."""
    return _read_all(text, _fenced_or_bare)


def only_calls(text: str) -> list[ToolCall]:
    return tagged_calls(text) or json_calls(text)


def json_call_names(text: str) -> Iterator[str]:
    """The name of each call in JSON anywhere in `text`, whole or not."""
    yield from re.findall(_JSON_HEAD, text)
    for _, start in zip(range(MOST_JSON_TRIES), re.finditer(_JSON_START, text), strict=False):
        try:
            yield from (call.name for call in _from_json(_Cursor(text, start.start()).json()))
        except ValueError:
            continue


def _read_all(text: str, read: Callable[[_Cursor], list[ToolCall]]) -> list[ToolCall]:
    cursor = _Cursor(text.strip())
    if not cursor.text.startswith(("<", "[", "{", "`", "*", "to=")):
        return []
    calls: list[ToolCall] = []
    try:
        while cursor.at < len(cursor.text):
            calls += read(cursor)
    except ValueError:
        return []
    return calls


def _tagged(cursor: _Cursor) -> list[ToolCall]:
    if cursor.take(_WRAPPER):
        return []
    if cursor.take("<tool_call>"):
        calls = _inside_tool_call(cursor)
        cursor.expect("</tool_call>")
        return calls
    if opened := cursor.take(f"<function=({NAME})>"):
        call = _qwen(cursor, opened[1])
        cursor.take("</tool_call>")  # Qwen3 Coder often leaves out only the opening tag
        return [call]
    if opened := cursor.take(rf"""<({NAMESPACE})invoke name=["']({NAME})["']\s*>"""):
        return [_invoke(cursor, prefix=opened[1], name=opened[2])]
    if opened := cursor.take(rf"<\|tool_call_begin\|>\s*({NAME})(?::\d+)?"):  # Kimi K2
        cursor.expect(r"<\|tool_call_argument_begin\|>")
        call = _call(opened[1], cursor.json())
        cursor.expect(r"<\|tool_call_end\|>")
        return [call]
    if cursor.take("<｜tool▁call▁begin｜>"):
        return [_deepseek(cursor)]
    if cursor.take(r"\[TOOL_CALLS\]"):  # Mistral
        named = cursor.take(rf"({NAME})(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?")
        return [_call(named[1], cursor.json())] if named else _from_json(cursor.json())
    if cursor.take(r"\*\*\* Begin Patch"):
        body = cursor.until("\n*** End Patch")
        return [_call(PATCH_TOOL, {"input": f"*** Begin Patch{body}\n*** End Patch"})]
    return _harmony(cursor)


def _inside_tool_call(cursor: _Cursor) -> list[ToolCall]:
    if opened := cursor.take(f"<function=({NAME})>"):
        return [_qwen(cursor, opened[1])]
    if named := cursor.take(NAME):  # GLM
        arguments = {}
        while key := cursor.take(rf"<arg_key>({NAME})</arg_key>\s*<arg_value>"):
            arguments[key[1]] = cursor.until("</arg_value>")
        return [_call(named[0].strip(), arguments)]
    return _from_json(cursor.json())  # Hermes


def _qwen(cursor: _Cursor, name: str) -> ToolCall:
    """Values stay text here. The gate converts them to the types that the tool takes."""
    arguments = cursor.json() if cursor.take(r"(?=\{)") else {}  # Llama's variant
    while key := cursor.take(f"<parameter=({NAME})>"):
        arguments[key[1]] = cursor.until("</parameter>").removeprefix("\n").removesuffix("\n")
    cursor.expect("</function>")
    return _call(name, arguments)


def _invoke(cursor: _Cursor, prefix: str, name: str) -> ToolCall:
    arguments = cursor.json() if cursor.take(r"(?=\{)") else {}  # a variant of DeepSeek's
    while key := cursor.take(rf"""<{prefix}parameter name=["']({NAME})["'][^<>]*>"""):
        arguments[key[1]] = cursor.until(f"</{prefix}parameter>")
    cursor.expect(f"</{prefix}invoke>")
    return _call(name, arguments)


def _deepseek(cursor: _Cursor) -> ToolCall:
    """V3 and R1 name the tool after the separator and fence its arguments; V3.1 does neither."""
    name = cursor.expect(f"({NAME})")[1]
    cursor.expect("<｜tool▁sep｜>")
    if name == "function" and (named := cursor.take(f"({NAME})")):
        name = named[1]
    fenced = cursor.take("```(?:json)?")
    call = _call(name, cursor.json())
    if fenced:
        cursor.expect("```")
    cursor.expect("<｜tool▁call▁end｜>")
    return call


def _harmony(cursor: _Cursor) -> list[ToolCall]:
    """The markup of gpt-oss, which may reason first, and names the tool on either side of its
    channel."""
    if cursor.take(r"<\|channel\|>analysis<\|message\|>"):
        cursor.until("<|end|>")
        return []
    cursor.take(r"<\|channel\|>\w+")
    name = cursor.expect(f"to=({NAME})")[1]
    cursor.take(r"<\|channel\|>\w+")
    cursor.take(r"(?:<\|constrain\|>)? ?json")
    cursor.expect(r"<\|message\|>")
    call = _call(name, cursor.json())
    cursor.take(r"<\|call\|>")  # a stop token, which most servers remove
    return [call]


def _fenced_or_bare(cursor: _Cursor) -> list[ToolCall]:
    fence = cursor.take(r"(`{3,})(?i:json|tool_call)?")
    calls = _from_json(cursor.json())
    while fence and not cursor.take(fence[1]):
        calls += _from_json(cursor.json())
    return calls


def _from_json(value: Any) -> list[ToolCall]:
    if isinstance(value, dict) and "tool_calls" in value:
        value = value["tool_calls"]
    items = value if isinstance(value, list) else [value]
    if not items:
        raise ValueError("no calls")
    return [_from_object(item) for item in items]


def _from_object(value: Any) -> ToolCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        raise ValueError("not an object")
    names = [value[key] for key in NAME_KEYS if key in value]
    arguments = [value[key] for key in ARGUMENT_KEYS if key in value]
    # One more key, such as "description", makes it data or a tool's definition.
    if len(names) != 1 or len(arguments) != 1 or len(value.keys() - {"id", "type"}) != 2:
        raise ValueError("not a call")
    return _call(names[0], arguments[0])


def _call(name: Any, arguments: Json | Any) -> ToolCall:
    if isinstance(arguments, str):
        arguments = _Cursor(arguments).json()
    if not (isinstance(name, str) and re.fullmatch(NAME, name) and isinstance(arguments, dict)):
        raise ValueError("not a call")
    return ToolCall("", name.removeprefix("functions."), as_json(arguments))


def as_json(value: Any) -> str:
    """JSON as models write it, without the lone surrogates that a log cannot hold."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
