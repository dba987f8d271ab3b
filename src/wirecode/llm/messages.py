"""What is said to and by a model, in a form that belongs to no provider.

These types are stored in session logs, so their fields are part of the log format.
"""

import json
from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]
Body = bytes | bytearray  # of a request
Finish = Literal["completed", "tool_calls", "truncated", "filtered", "paused", "other"]
UNFINISHED = {
    "truncated": "The reply was cut off at the model's output limit.",
    "filtered": "The provider's content filter stopped the reply.",
}
_LENIENT = json.JSONDecoder(strict=False)  # it takes raw line breaks in a string


class _Part(Struct, frozen=True, omit_defaults=True, tag_field="type", kw_only=True):
    # Signatures and other provider fields that go back unchanged, to the same model only.
    opaque: Json | None = None


class Text(_Part, frozen=True, tag="text"):
    text: str


class Think(_Part, frozen=True, tag="think"):
    text: str


class Media(_Part, frozen=True, tag="media"):
    """An image or video, stored beside the log under its SHA-256."""

    mime: str
    blob: str
    url: str = ""  # where the provider keeps an uploaded copy


class ToolCall(_Part, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str  # as the model wrote them, valid JSON or not
    cut_off: bool = False  # the reply ended inside this call, so it must never run

    def parse(self) -> Json:
        """The arguments as an object. Raises ValueError that says what is wrong with them."""
        try:
            value = _LENIENT.decode(self.arguments.strip() or "{}")
        except RecursionError:
            raise ValueError("nested too deeply") from None
        if not isinstance(value, dict):
            raise ValueError("expected a JSON object")
        return value


class Block(_Part, frozen=True, tag="block"):
    """Provider content that we only carry, such as a server-side tool use. See `opaque`."""


Part = Text | Think | Media | ToolCall | Block


# The origin of a request that is sent by itself, with no history or tools. Its first part is the
# system prompt. Later requests have the reply to it, and leave it out.
STANDALONE = "standalone"


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    content: tuple[Part, ...]
    origin: str = ""  # who wrote a user message: "user", "reminder", "hook", "task", ...
    call_id: str = ""  # the call that a tool message answers
    is_error: bool = False

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.content if isinstance(part, ToolCall)]


def text_of(parts: tuple[Part, ...]) -> str:
    if len(parts) == 1 and type(parts[0]) is Text:
        return parts[0].text
    return "".join([part.text for part in parts if isinstance(part, Text)])


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: Json


class Usage(Struct, frozen=True):
    """Tokens. `input` includes both cache counts, and `output` includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
        )


class Reply(Struct, frozen=True):
    message: Message
    finish: Finish
    usage: Usage | None = None
    raw_finish: str = ""  # the provider's own word
    refusal: str = ""
