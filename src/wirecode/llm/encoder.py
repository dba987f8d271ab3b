"""History in, request body out. Pure, so that any request can be rebuilt from a log."""

import re
import zlib
from collections.abc import Callable, Sequence

from msgspec.json import encode
from msgspec.structs import replace

from wirecode.llm.lessons import Lesson, amend, taught
from wirecode.llm.messages import (
    STANDALONE,
    Block,
    Json,
    Media,
    Message,
    Part,
    Text,
    Think,
    ToolCall,
    ToolSpec,
    text_of,
)
from wirecode.llm.model import Model
from wirecode.llm.protocol import adapter_for, spoken_by
from wirecode.llm.schemas import portable

DEFAULT_OUTPUT = 32_000
MIN_OUTPUT = 16  # the least that the Responses API takes

_GEMINI = ("google-genai", "vertexai")
_TOOL_NAME = re.compile(r"[\w-]{1,64}", re.A)
_CONTINUE = Message("user", (Text("Continue."),))


def output_cap(model: Model, room: int) -> int:
    """The most tokens to ask for, or 0 to leave that to the server."""
    # A guess above a model's real limit is refused, so we guess only where a cap is needed.
    if not model.max_output and model.type not in ("anthropic", "kimi"):
        return 0
    # `room` is an estimate, and some servers refuse a cap that overshoots it by one token.
    return max(MIN_OUTPUT, min(model.max_output or DEFAULT_OUTPUT, room * 9 // 10))


def _wants_plain_reasoning(model: Model) -> bool:
    if spoken_by(model) != "chat":
        return False
    from wirecode.llm.chat import needs_reasoning

    return needs_reasoning(model)


def _suits_any_model(part: Part) -> bool:
    if type(part) is Text:
        return not (part.opaque or part.text.isspace() or part.text == "")
    return type(part) is ToolCall and not part.opaque and bool(_TOOL_NAME.fullmatch(part.name))


def _merged(ours: Json, theirs: Json) -> Json:
    """`theirs` over `ours`, with tables merged at every depth."""
    merged = dict(ours)
    for key, value in theirs.items():
        both = isinstance(value, dict) and isinstance(ours.get(key), dict)
        merged[key] = _merged(ours[key], value) if both else value
    return merged


class Encoder:
    """Builds the requests of one epoch, encoding only what is new since the last."""

    def __init__(
        self,
        model: Model,
        system: str,
        tools: Sequence[ToolSpec],
        cache_key: str,
        load_blob: Callable[[str], bytes],
        lessons: Sequence[Lesson] = (),
    ) -> None:
        model = self._model = taught(model, lessons)
        self._lessons = lessons
        self._plain_reasoning = _wants_plain_reasoning(model)
        self._load_blob = load_blob
        self._cache_key = cache_key
        self._adapter = adapter_for(model)
        typed = model.type == "kimi" or "typed_schemas" in model.quirks
        tools = [replace(spec, parameters=portable(spec.parameters, typed)) for spec in tools]
        self._actions = tools if model.constrained else []  # offered in the prompt instead
        if self._actions:
            from wirecode.llm import constrained

            system = constrained.instructions(system, tools)
            tools = []
        opening = self._adapter.opening(model, system, tools, cache_key=cache_key[:64])
        amend(opening, lessons)
        extra = dict(model.options.get("extra_body", {}))
        shared = {key: extra.pop(key) for key in opening if key in extra}
        opening = _merged(opening, shared)
        self._extra = extra  # the rest, which closes the body
        self._opening = encode(opening).removesuffix(b"]}")
        self.crc = 0  # of the latest body
        self._restart(0)

    def twin(self) -> "Encoder":
        """One with the same opening, and no messages yet."""
        twin = object.__new__(Encoder)
        vars(twin).update(vars(self))
        twin._restart(0)
        return twin

    def _restart(self, stale: int) -> None:
        self._stale = stale
        self._seen: list[Message] = []
        self._body = bytearray(self._opening)
        self._closed = len(self._opening)  # up to here, it has turns that can no longer grow
        self._closed_crc = zlib.crc32(self._opening)
        self._turn: list[Message] = []  # the newest turn, which can
        self._last = b""  # its encoding, if that is up to date
        self._calls: list[ToolCall] = []  # those that it answers

    def body(
        self, messages: Sequence[Message], stale: int, room: int, *, answer_only: bool = False
    ) -> bytes:
        """The first `stale` messages come from an earlier epoch; `room` is the tokens left.

        With `answer_only`, a constrained reply cannot be an action.
        """
        messages = list(messages)
        if stale != self._stale or messages[: len(self._seen)] != self._seen:
            self._restart(stale)
        return bytes(self.extended(messages[len(self._seen) :], room, answer_only=answer_only))

    def extended(
        self, added: Sequence[Message], room: int, *, answer_only: bool = False
    ) -> bytearray:
        """The latest body with more messages. It is not copied, and so lasts only until the next.

        If this raises, all the messages have to be given to `body` again.
        """
        try:
            del self._body[self._closed :]
        except BufferError:  # a connection that the server gave up on still holds it
            self._body = self._body[: self._closed]
        messages, stale = self._seen, self._stale
        messages += added
        try:
            for at in range(len(messages) - len(added), len(messages)):
                self._add(self._sendable(messages[at], stale=at < stale))
            if self._turn and not self._last:
                self._last = self._encode(self._turn, self._calls)
        except BaseException:
            self._restart(stale)
            raise
        if messages and messages[-1].origin == STANDALONE:
            return self._standalone(messages[-1], room)
        ending = b""
        # Only a turn that Anthropic paused may end with the model's own words.
        resumes = self._model.type == "anthropic" and len(messages) > stale
        if not self._turn or (self._turn[0].role == "assistant" and not resumes):
            ending = self._encode([_CONTINUE], [])
        closing = self._adapter.closing(self._model, output_cap(self._model, room))
        if self._actions:
            closing["response_format"] = self._response_format(messages, answer_only)
        closing = _merged(amend(closing, self._lessons), self._extra)
        rest = b"," + encode(closing)[1:] if closing else b"}"
        last = self._last
        if self._model.type == "anthropic" and self._turn and self._turn[0].role != "assistant":
            from wirecode.llm import anthropic

            if anthropic.marks_last_block(self._model):
                last = anthropic.with_cache_mark(last)
        end = b"".join([last, ending, b"]", rest])
        self.crc = zlib.crc32(end, self._closed_crc)
        self._body += end
        return self._body

    def _standalone(self, request: Message, room: int) -> bytearray:
        system, text = text_of(request.content[:1]), text_of(request.content[1:]).strip()
        alone = Encoder(self._model, system, [], self._cache_key, self._load_blob, self._lessons)
        body = alone.extended([Message("user", (Text(text),))], room)
        self.crc = alone.crc
        return body

    def _response_format(self, messages: Sequence[Message], answer_only: bool) -> Json:
        from wirecode.llm import choices, constrained

        if answer_only:
            return constrained.response_format([constrained.ANSWER])
        actions = [*self._actions, constrained.ANSWER]
        if self._model.small:
            actions = choices.allowed(messages, actions)
        return constrained.response_format(actions)

    def _add(self, message: Message | None) -> None:
        if message is None:
            return
        speaking = message.role == "assistant"
        if speaking and not self._turn:
            self._turn = [_CONTINUE]  # the user must speak first
        if self._turn and speaking != (self._turn[0].role == "assistant"):
            encoded = self._last or self._encode(self._turn, self._calls)
            self._body += encoded
            self._closed = len(self._body)
            self._closed_crc = zlib.crc32(encoded, self._closed_crc)
            self._calls = [] if speaking else [call for each in self._turn for call in each.calls]
            self._turn = []
        self._turn.append(message)
        self._last = b""

    def _encode(self, turn: list[Message], calls: list[ToolCall]) -> bytes:
        if self._actions:
            from wirecode.llm.constrained import as_text

            turn = as_text(turn, calls)
        spelled = self._adapter.turn(self._model, turn, calls, base64=self._base64)
        if self._lessons:
            amend({"messages": spelled}, self._lessons)
        items = encode(spelled)[1:-1]
        first = not self._last and self._body.endswith(b"[")
        return items if first or not items else b"," + items

    def _sendable(self, message: Message, stale: bool) -> Message | None:
        """The message without what this model would refuse, or None if nothing is left."""
        if message.origin == STANDALONE:
            return None
        if message.content and all(map(_suits_any_model, message.content)):
            return message
        parts: list[Part] = []
        for part in message.content:
            if stale and isinstance(part, Think | Block) and not self._outlasts_epoch(part):
                continue
            if stale and part.opaque:
                part = replace(part, opaque=None)
            if isinstance(part, Media) and (problem := self._unsendable(part, message.role)):
                part = Text(f"[{part.mime} left out: {problem}]")
            if isinstance(part, ToolCall):  # a model may invent any name
                part = replace(part, name=re.sub(r"[^\w-]", "_", part.name, flags=re.A)[:64] or "_")
            if not isinstance(part, Text) or part.text.strip() or part.opaque:
                parts.append(part)
        if any(p.text.strip() if isinstance(p, Text) else not isinstance(p, Think) for p in parts):
            return replace(message, content=tuple(parts))
        if message.role == "assistant":
            return None
        return replace(message, content=(Text("(empty)"),))

    def _outlasts_epoch(self, part: Think | Block) -> bool:
        """Plain reasoning has no signature that a change of the history could break."""
        unsigned = (part.opaque or {}).keys() <= {"key"}
        return self._plain_reasoning and isinstance(part, Think) and unsigned

    def _unsendable(self, media: Media, role: str) -> str | None:
        """Why `media` cannot go in a request, if it cannot."""
        model = self._model
        kind, _, form = media.mime.partition("/")
        if kind == "image":
            known = form in ("png", "jpeg", "webp") or (form == "gif" and model.type not in _GEMINI)
        else:
            known = model.type in _GEMINI or (kind == "video" and model.type == "kimi")
        if not known or role == "assistant" or f"{kind}_in" not in model.capabilities:
            return "this model cannot take it"
        try:
            if not (media.url and model.type == "kimi"):
                self._load_blob(media.blob)
        except OSError:
            return "its stored copy is missing"
        return None

    def _base64(self, media: Media) -> str:
        import binascii

        return binascii.b2a_base64(self._load_blob(media.blob), newline=False).decode()
