"""What the protocols' decoders share: event framing, and a reply built up from pieces. Pure."""

import codecs
import json
import re
from typing import Any, Literal

import msgspec

from wirecode.llm.copies import without_repeats, without_restatements
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import (
    Block,
    Finish,
    Json,
    Message,
    Part,
    Reply,
    Text,
    Think,
    ToolCall,
    Usage,
)

MAX_PARTS = 4096

Kind = Literal["text", "think", "call", "block"]
Delta = tuple[Literal["text", "think", "call"], str]
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_FAULT = r"(?i)error|fail|abort|cancel|interrupt|timeout|malformed|unexpected|resource|context"
_decode = msgspec.json.Decoder().decode


def whole(text: str) -> str:
    """`text` with surrogate pairs that came in two deltas joined, and lone ones replaced."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def count(usage: Json | None, key: str) -> int:
    return int((usage or {}).get(key) or 0)


class OpenPart(msgspec.Struct):
    """One part of the reply while it streams."""

    kind: Kind
    id: str = ""
    name: str = ""
    opaque: Json = {}
    pieces: list[str] = []
    shown: int = 0  # how many pieces have gone out as deltas

    @property
    def closed(self) -> bool:
        """Whether the pieces make a complete JSON object."""
        try:
            return isinstance(json.loads("".join(self.pieces), strict=False), dict)
        except (ValueError, RecursionError):
            return False

    def part(self, stopped_early: bool) -> Part:
        text = whole("".join(self.pieces))
        opaque = None
        if self.opaque:
            opaque = json.loads(whole(json.dumps(self.opaque, ensure_ascii=False)))
        if self.kind == "call":
            cut_off = stopped_early and not self.closed
            if not stopped_early:
                text = whole(without_restatements(self.pieces))
            return ToolCall(
                id=whole(self.id),
                name=whole(self.name),
                arguments=text,
                cut_off=cut_off,
                opaque=opaque,
            )
        if self.kind == "block":
            return Block(opaque=opaque)
        return (Text if self.kind == "text" else Think)(text, opaque=opaque)


class ReplyDecoder:
    """Turns the bytes of one response, however they are split, into deltas and then a reply."""

    FINISHES: dict[str, Finish]

    def __init__(self, options: Json) -> None:
        self.options = options
        self.drafts: list[OpenPart] = []
        self.usage: Usage | None = None
        self.raw_finish = ""
        self.refusal = ""
        self.ended = False  # the protocol's last event has arrived
        self.events = 0  # those that carry something, unlike a ping
        self._after_cr = False  # the last line ended in a CR, to which an LF may belong
        self._partial = bytearray()  # a line whose end is still to come
        self._data: list[bytes] = []  # the event being read
        self._stray = bytearray()  # lines that belong to no event

    def event(self, event: Json) -> None:
        raise NotImplementedError

    def take_text(self, events: list[bytes]) -> int:
        """A faster way for the first of `events`, as far as they only add text. Says how many."""
        return 0

    def start(self, draft: OpenPart) -> OpenPart:
        if len(self.drafts) == MAX_PARTS:
            raise ProviderError("invalid", f"The reply has more than {MAX_PARTS} parts")
        self.drafts.append(draft)
        return draft

    def finish_with(self, reason: object) -> None:
        """A reason that tells of a cut or a fault stands, since gateways add a "stop" after it."""
        if reason and not self.is_bad(self.raw_finish):
            self.raw_finish = str(reason)

    def is_bad(self, reason: str) -> bool:
        """Whether `reason` is known to mean an unfinished reply, and is not just unknown."""
        if not reason:
            return False
        meaning = self._meaning(reason)
        if meaning == "other":
            return re.search(_FAULT, reason) is not None
        return meaning in ("truncated", "filtered")

    def feed(self, data: bytes) -> list[Delta]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        if b"\r" in data:  # searching for one byte is many times faster than for two
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._partial += data
        if b"\n" not in data:
            return []
        lines, _, rest = bytes(self._partial).removeprefix(codecs.BOM_UTF8).rpartition(b"\n")
        self._partial[:] = rest
        try:
            first, *others = lines.split(b"\n\ndata:")
            self._read(first)
            if others:
                self._dispatch()
                last = others.pop()  # whose end may be still to come
                for data in others[self.take_text(others) :]:
                    self._read(b"data:%b\n" % data)
                self._read(b"data:" + last)
            return self._deltas()
        except _MALFORMED as error:
            raise ProviderError("transient", f"The reply has a malformed event: {error}") from None

    def _read(self, lines: bytes) -> None:
        for line in lines.split(b"\n"):
            if not line:
                self._dispatch()
            elif line[:5] == b"data:":
                self._data.append(line[5:])
            elif not line.startswith((b"event:", b":", b"id:", b"retry:")):
                self._stray += line

    def reply(self) -> Reply:
        """The finished reply, once the body has ended. Call `feed(b"\\n\\n")` first."""
        if self._stray.lstrip().startswith((b"{", b"[")) and b'"error"' in self._stray:
            raise failure(self._stray.decode(errors="replace"))
        if self._stray and not (self.drafts or self.raw_finish):
            words = failure(self._stray.decode(errors="replace"))
            raise ProviderError("invalid", f"Expected an event stream (check base_url): {words}")
        if not (self.raw_finish or self.options.get("finish_optional")):
            raise ProviderError("transient", "The stream stopped before the reply was finished")
        finish = self._meaning(self.raw_finish) if self.raw_finish else "completed"
        finish = "filtered" if self.refusal else finish
        if finish == "other":
            raise _broken_off(whole(self.raw_finish))
        normal = finish in ("completed", "tool_calls")
        try:
            parts = [draft.part(not (normal and self.raw_finish)) for draft in self.drafts]
        except _MALFORMED as error:
            raise ProviderError("transient", f"The reply is malformed: {error}") from None
        message = Message("assistant", tuple(without_repeats(parts)))
        if normal and message.calls:
            finish = "tool_calls"
        reasoned = any(isinstance(part, Think) and part.text.strip() for part in parts)
        if normal and not (message.calls or message.text.strip() or reasoned):
            raise ProviderError("transient", "The model sent no text and no tool call", empty=True)
        return Reply(
            message=message,
            finish=finish,
            usage=self.usage,
            raw_finish=whole(str(self.raw_finish)),
            refusal=whole(self.refusal),
        )

    def _meaning(self, reason: str) -> Finish:
        return self.FINISHES.get(reason) or self.FINISHES.get(reason.lower(), "other")

    def _dispatch(self) -> None:
        data = b"\n".join(self._data)
        self._data.clear()
        try:
            event = _decode(data)
        except ValueError:
            if not data.lstrip().startswith(b"{"):  # the end, or a gateway's ping in plain text
                self.ended |= data.strip() == b"[DONE]"
                return
            # The standard parser is slower, but takes lone surrogates and raw control codes.
            event = json.loads(data.decode(errors="replace"), strict=False)
        if not isinstance(event, dict):
            if isinstance(event, list):
                raise TypeError("a list where an object belongs")
            return  # such as null
        kind = event.get("type")
        if kind != "ping":
            self.events += 1
        self.event(event)
        if kind == "error" or event.get("error"):
            raise failure(event)

    def _deltas(self) -> list[Delta]:
        deltas: list[Delta] = []
        for draft in self.drafts:
            if draft.kind == "call":
                if draft.name and not draft.shown:
                    deltas.append(("call", whole(draft.name)))
                    draft.shown = 1
            elif draft.kind != "block" and draft.shown < len(draft.pieces):
                if text := "".join(draft.pieces[draft.shown :]):
                    deltas.append((draft.kind, whole(text)))
                draft.shown = len(draft.pieces)
        return deltas


def _broken_off(reason: str) -> ProviderError:
    """A finish reason that is not known to mean success never counts as one."""
    message = f'The server broke the reply off ("{reason}")'
    if "context" in reason.lower():
        return ProviderError("overflow", message)
    return ProviderError("transient", message, busy="resource" in reason.lower())


def failure(said: Any) -> ProviderError:
    """The error that a provider reported inside a stream."""
    from wirecode.llm.failures import classify

    return classify(None, {}, said if isinstance(said, str) else json.dumps(said))
