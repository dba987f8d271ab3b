"""What a script says, and what it is shown of each request."""

import threading
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

Json = dict[str, Any]


class Call(Struct, frozen=True):
    """A tool call. Arguments given as a string are sent as they are, valid JSON or not."""

    name: str
    arguments: Json | str = {}
    id: str | None = None


class Reply(Struct, frozen=True):
    text: str = ""
    thinking: str = ""
    calls: Sequence[Call] = ()
    finish: str | None = None  # "truncated", "filtered", "paused", or a protocol's own word
    usage: Any = None  # a dict or object with input, output, cache_read, cache_write
    delay: float = 0  # seconds between pieces


class Fail(Struct, frozen=True):
    status: int
    message: str
    headers: dict[str, str] | None = None


Scripted = str | Call | Sequence[Call] | Reply | Fail


class Held:
    """A reply that streams its text, sets `reached`, and waits to be released."""

    def __init__(self, reply: Scripted) -> None:
        self.reply = reply
        self.reached = threading.Event()
        self.released = threading.Event()

    def release(self) -> None:
        self.released.set()


class Request(Struct):
    path: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    json: Json = {}
    system: str = ""
    tools: list[str] = []
    user_texts: list[str] = []
    results: list[str] = []
    situation: str = ""  # the latest <situation> message, which is not among the user's texts
