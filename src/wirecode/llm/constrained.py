"""Constrained replies: a JSON Schema forces each to be one action or the final answer. Pure.

Only requests and replies have this form. The log holds ordinary calls and text.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from wirecode.llm import choices, markup, protocol
from wirecode.llm.messages import Json, Media, Message, Part, Reply, Text, ToolCall, ToolSpec
from wirecode.llm.stream import Delta, whole

ANSWER = ToolSpec(
    choices.ANSWER,
    "End your turn with a message to the user. Use it only when the work is done.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)
HOW_TO_REPLY = (
    'Each of your replies is one action, as JSON: {"name": "...", "arguments": {...}}. '
    "Its result comes in the next message. Leave out arguments marked ? unless you need them. "
    "The actions:"
)

_ACTION = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"\\]+)"\s*,\s*"arguments"\s*:')
ATTACHED = re.compile(r'<file path="([^\n]*)">\n(.*)\n</file>', re.DOTALL)
_ANSWER_TEXT = re.compile(r'\s*\{\s*"text"\s*:\s*"')
# The inside of a JSON string, up to its end or an escape that is not whole yet.
_CHARACTERS = re.compile(
    r'(?:[^"\\]+|\\["\\/bfnrt]|'
    r"\\u(?![dD][89abAB])[0-9a-fA-F]{4}|(?:\\u[0-9a-fA-F]{4}){2})*+"
)
_LONGEST_HEAD = 400  # characters before an action's arguments


# ---- Requests


def instructions(system: str, tools: Sequence[ToolSpec]) -> str:
    """The system prompt, and then a line for each action."""
    lines = [HOW_TO_REPLY, *map(_line, [*tools, ANSWER])]
    return "\n".join([system, "", *lines]).lstrip()


def response_format(actions: Sequence[ToolSpec]) -> Json:
    schema = {"anyOf": [_action_schema(action) for action in actions]}
    return {"type": "json_schema", "json_schema": {"name": "action", "schema": schema}}


def as_text(turn: list[Message], calls: list[ToolCall]) -> list[Message]:
    """Neighbouring messages from one side, as the model writes and reads them in this form."""
    if turn[0].role == "assistant":
        actions = "\n".join(action for message in turn for action in _actions(message))
        return [Message("assistant", (Text(actions),))]
    names = {call.id: call.name for call in calls}
    return [
        _result(each, names[each.call_id]) if each.role == "tool" else _files_first(each)
        for each in turn
    ]


def _files_first(message: Message) -> Message:
    """Attached files as JSON, and then the user's words, which a model heeds best at the end.

    A model copies what it sees. Shown plain text, it loses line breaks and quotes in its JSON.
    """
    files: list[Part] = []
    others: list[Part] = []
    for part in message.content:
        if isinstance(part, Text) and (file := ATTACHED.fullmatch(part.text)):
            files.append(Text(markup.as_json({"path": file[1], "content": file[2]})))
        else:
            others.append(part)
    return replace(message, content=(*files, *others))


def _line(tool: ToolSpec) -> str:
    return " ".join(f"- {tool.name}({_fields(tool.parameters)}): {tool.description}".split())


def _fields(schema: Json) -> str:
    fields = []
    for name, field in schema["properties"].items():
        words = name if name in schema.get("required", ()) else f"{name}?"
        if (kind := _kind(field)) != "string":
            words += f": {kind}"
        if isinstance(field, dict) and field.get("description"):
            words += f" ({field['description']})"
        fields.append(words)
    return ", ".join(fields)


def _kind(schema: Any) -> str:
    match schema:
        case {"enum": list(values)}:
            return "|".join(map(str, values))
        case {"items": items}:
            return f"[{_kind(items)}]"
        case {"properties": dict()}:
            return f"{{{_fields(schema)}}}"
        case {"type": str(kind)}:
            return kind
    return "any"


def _action_schema(tool: ToolSpec) -> Json:
    arguments = {"properties": {}, "additionalProperties": False} | _structure(tool.parameters)
    return {
        "type": "object",
        # A grammar keeps this order, and the model must pick an action before its arguments.
        "properties": {"name": {"const": tool.name}, "arguments": arguments},
        "required": ["name", "arguments"],
        "additionalProperties": False,
    }


def _structure(schema: Any) -> Json:
    """`schema` without patterns, formats and bounds, which can break a server's grammar."""
    if not isinstance(schema, dict):
        return {}
    kept = {key: schema[key] for key in ("type", "enum", "const") if key in schema}
    if isinstance(fields := schema.get("properties"), dict) and fields:
        kept["properties"] = {name: _structure(field) for name, field in fields.items()}
        kept["required"] = [name for name in fields if name in schema.get("required", ())]
        kept["additionalProperties"] = False
    if "items" in schema:
        kept["items"] = _structure(schema["items"])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        kept["anyOf"] = [_structure(choice) for choice in choices]
    return kept


def _actions(message: Message) -> list[str]:
    if not message.calls:
        return [markup.as_json({"name": ANSWER.name, "arguments": {"text": message.text}})]
    return [
        f'{{"name": "{call.name}", "arguments": {protocol.arguments(call)}}}'
        for call in message.calls
    ]


def _result(message: Message, name: str) -> Message:
    heading = f"{name} failed:" if message.is_error else f"Result of {name}:"
    media = [part for part in message.content if isinstance(part, Media)]
    is_file = name == "Read" and not message.is_error
    text = markup.as_json({"content": message.text}) if is_file else message.text
    return Message("user", (Text(f"{heading}\n{text}"), *media))


# ---- Replies


def decode(reply: Reply) -> Reply:
    """`reply` as a call or an answer. From a server that ignored the schema, it is unchanged."""
    text = _name_first(reply.message.text)
    action = _ACTION.match(text)
    if action is None or reply.message.calls:
        return reply
    finish = reply.finish
    parts: list[Part] = [part for part in reply.message.content if not isinstance(part, Text)]
    if action[1] == ANSWER.name:
        opened = _ANSWER_TEXT.match(text, action.end())
        answer, end = _characters(text, opened.end()) if opened else ("", 0)
        parts.append(Text(answer))
        if finish == "completed" and opened and text[end : end + 1] != '"':
            finish = "truncated"
    elif finish == "completed" and (calls := markup.json_calls(text)):
        parts += calls
        finish = "tool_calls"
    else:
        parts.append(ToolCall("", action[1], text[action.end() :], cut_off=True))
    return replace(reply, message=Message("assistant", tuple(parts)), finish=finish)


def _name_first(text: str) -> str:
    """A server that checks the schema without a grammar need not keep the order of its keys."""
    try:
        action = json.loads(text)
        return markup.as_json({"name": action["name"], "arguments": action["arguments"]})
    except (ValueError, LookupError, TypeError, RecursionError):
        return text


class AnswerStream:
    """Turns streamed JSON into what a person should see: an action's name, or the answer's text.

    `_pending` holds only what has not been turned into a delta yet.
    """

    def __init__(self) -> None:
        self._pending = ""
        self._read = self._read_head

    def feed(self, text: str) -> list[Delta]:
        self._pending += text
        return self._read()

    def _read_head(self) -> list[Delta]:
        action = _ACTION.match(self._pending[:_LONGEST_HEAD])
        if action and action[1] != ANSWER.name:
            self._read = self._skip
            return [("call", action[1])]
        if action and (opened := _ANSWER_TEXT.match(self._pending, action.end())):
            self._pending = self._pending[opened.end() :]
            self._read = self._read_answer
            return self._read()
        if self._pending.lstrip()[:1].isalpha():  # no schema was sent, or it was ignored
            self._read = self._read_prose
            return self._read()
        if len(self._pending) > _LONGEST_HEAD:
            self._read = self._skip
        return []

    def _read_prose(self) -> list[Delta]:
        text, self._pending = self._pending, ""
        return [("text", text)]

    def _read_answer(self) -> list[Delta]:
        text, end = _characters(self._pending, 0)
        self._pending = self._pending[end:]
        if self._pending.startswith('"'):
            self._read = self._skip
        return [("text", text)] if text else []

    def _skip(self) -> list[Delta]:
        self._pending = ""
        return []


def _characters(text: str, start: int) -> tuple[str, int]:
    """The JSON string that begins at `start`, as far as it goes, and where that is."""
    found = _CHARACTERS.match(text, start)
    assert found
    return whole(json.loads(f'"{found[0]}"', strict=False)), found.end()
