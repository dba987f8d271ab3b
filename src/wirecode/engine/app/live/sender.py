"""Requests for the live checks, sent as a session's are, and a record of each."""

import asyncio
import json
import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from wirecode.core.views import Exchange
from wirecode.engine.services.models import Models
from wirecode.llm import markup
from wirecode.llm.encoder import Encoder
from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import Lesson, in_words
from wirecode.llm.messages import Message, Reply, Text, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model
from wirecode.llm.refusals import lesson_from

SYSTEM = "You are being tested. Do exactly what is asked, and answer in as few words as you can."
MAX_OUTPUT = 4096  # tokens; it bounds what a runaway reply can cost
MAX_LESSONS = 6
MAX_RETRIES = 3
RETRY_WAIT_S: float = 2
LONGEST_WAIT_S = 30


class Sender:
    """What one request teaches holds for all later ones. `exchanges` has every attempt."""

    def __init__(self, models: Models, model: Model) -> None:
        self.model = model
        self.blobs: dict[str, bytes] = {}
        self.exchanges: list[Exchange] = []
        self.notes: list[str] = []  # what a session would have told the user
        self._models = models
        self._lessons: list[Lesson] = []
        self._cache_key = os.urandom(8).hex()

    def body(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        system: str = SYSTEM,
        usual_cap: bool = False,
    ) -> bytes:
        model = self.model
        if not usual_cap:
            model = replace(model, max_output=min(model.max_output or MAX_OUTPUT, MAX_OUTPUT))
        encoder = Encoder(
            model,
            system,
            tools,
            cache_key=self._cache_key,
            load_blob=self.blobs.__getitem__,
            lessons=self._lessons,
        )
        return encoder.body(messages, stale=0, room=model.window // 2)

    async def ask(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        system: str = SYSTEM,
        usual_cap: bool = False,
    ) -> Reply:
        retries = 0
        while True:
            body = self.body(messages, tools=tools, system=system, usual_cap=usual_cap)
            try:
                reply = await self._send(body)
            except ProviderError as error:
                if self._learn(error, body):
                    continue
                wait = RETRY_WAIT_S * 2**retries if error.retry_after is None else error.retry_after
                if error.kind != "transient" or retries == MAX_RETRIES or wait > LONGEST_WAIT_S:
                    raise
                retries += 1
                self.notes.append(f"A request was sent again after: {error}")
                await asyncio.sleep(wait)
                continue
            if not tools or reply.message.calls or self.model.constrained:
                return _with_own_ids(reply)
            if not self._changes_over(reply, tools):
                return _with_own_ids(self._with_written_calls(reply))

    def _learn(self, error: ProviderError, body: bytes) -> bool:
        lesson = lesson_from(error, body, self._lessons, self.model.options.get("extra_body", {}))
        if lesson is None or len(self._lessons) == MAX_LESSONS:
            return False
        self._lessons.append(lesson)
        self.notes.append(f"{self.model.alias} {in_words(lesson)}.")
        return True

    def _changes_over(self, reply: Reply, tools: Sequence[ToolSpec]) -> bool:
        names_tool = any(tool.name in reply.message.text for tool in tools)
        if names_tool and self.model.may_change_over:
            self.model = self.model.changed_over()
            self.notes.append("It wrote a call as text, so its replies are now constrained.")
            return True
        return False

    def _with_written_calls(self, reply: Reply) -> Reply:
        written = markup.only_calls(reply.message.text)
        if not written:
            return reply
        self.notes.append("It wrote its calls as text, which Wirecode reads as calls.")
        kept = [part for part in reply.message.content if not isinstance(part, Text)]
        return replace(reply, message=Message("assistant", (*kept, *written)), finish="tool_calls")

    async def _send(self, body: bytes) -> Reply:
        exchange = Exchange(request=json.loads(body))
        self.exchanges.append(exchange)
        received = bytearray()
        try:
            reply = await self._models.generate(
                self.model,
                body,
                lambda kind, text: None,
                on_usage=lambda usage: None,
                on_progress=lambda: None,
                answer_within_s=None,
                on_bytes=received.extend,
            )
        except ProviderError as error:
            exchange.error = str(error)
            exchange.usage = error.usage or Usage()
            raise
        finally:
            exchange.stream = received.decode(errors="replace")
        exchange.reply = msgspec.to_builtins(reply)
        exchange.usage = reply.usage or Usage()
        return reply


def _with_own_ids(reply: Reply) -> Reply:
    """As in a session, a call whose id is missing or taken gets a new one."""
    taken = {""}
    parts = []
    for part in reply.message.content:
        if isinstance(part, ToolCall):
            if part.id in taken:
                part = replace(part, id=f"call_{os.urandom(4).hex()}")
            taken.add(part.id)
        parts.append(part)
    return replace(reply, message=replace(reply.message, content=tuple(parts)))
