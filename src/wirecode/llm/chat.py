"""Chat Completions: OpenAI, Kimi, and the many servers that copy them."""

import json
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.json import Decoder

from wirecode.llm import protocol
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Json, Media, Message, Part, Text, Think, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model
from wirecode.llm.protocol import Base64, data_url
from wirecode.llm.routes import host_of, is_loopback
from wirecode.llm.stream import OpenPart, ReplyDecoder, count, failure


def endpoint(model: Model, key: str) -> tuple[str, dict[str, str]]:
    return protocol.url(model.base_url, "/chat/completions"), protocol.key_header(model, key)


def opening(model: Model, system: str, tools: Sequence[ToolSpec], cache_key: str) -> Json:
    body: Json = {"model": model.name, "stream": True, **protocol.sampling(model)}
    if model.options.get("stream_usage", True):
        body["stream_options"] = {"include_usage": True}
    host = host_of(model.base_url)
    # Some hosted servers refuse fields that they do not know.
    takes_key = model.type == "kimi" or protocol.at_openai(model) or is_loopback(host)
    if model.options.get("prompt_cache", True):
        if cache_key and takes_key:
            body["prompt_cache_key"] = cache_key
        elif host == "openrouter.ai" and "claude" in model.quirks:
            body["cache_control"] = {"type": "ephemeral"}
    if model.type == "kimi":
        body |= _kimi_thinking(model)
    elif "off_body" in model.options and protocol.effort(model) == "off":
        body |= model.options["off_body"]
    elif level := protocol.openai_effort(model):
        body["reasoning_effort"] = level
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    return body | {"messages": [{"role": "system", "content": system}] if system else []}


def _kimi_thinking(model: Model) -> Json:
    level = protocol.effort(model)
    if level and model.efforts:  # from K3 on, a model always thinks, at one of its levels
        return {"reasoning_effort": protocol.openai_effort(model)}
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    if not level:
        return {}
    thinking = {"type": "enabled"} | ({} if level == "on" else {"effort": level})
    keep = model.options.get("thinking_keep", "all") in ("all", True)
    return {"thinking": thinking | ({"keep": "all"} if keep else {})}


def closing(model: Model, cap: int) -> Json:
    modern = model.type == "kimi" or "max_completion_tokens" in model.quirks
    return {"max_completion_tokens" if modern else "max_tokens": cap} if cap else {}


def turn(
    model: Model, messages: list[Message], calls: list[ToolCall], base64: Base64
) -> list[Json]:
    if messages[0].role == "assistant":
        return [_assistant(model, [part for message in messages for part in message.content])]
    items: list[Json] = []
    attached: list[Part] = []  # a tool message holds only text
    said: list[tuple[Part, ...]] = []
    for message in messages:
        if message.role == "user":
            said.append(message.content)
        elif message.role == "tool":
            text = message.text or "(see the attachment that follows)"
            id = _id(model, message.call_id)
            items.append({"role": "tool", "tool_call_id": id, "content": text})
            attached += [part for part in message.content if isinstance(part, Media)]
    if attached:
        said.insert(0, (Text("Attached to the tool results above:"), *attached))
    if not said:
        return items
    if model.options.get("alternate_roles"):
        said = [tuple(part for parts in said for part in parts)]
        items += [{"role": "assistant", "content": "Noted."}] if items else []
    return items + [{"role": "user", "content": _content(model, parts, base64)} for parts in said]


def _content(model: Model, parts: Sequence[Part], base64: Base64) -> str | list[Json]:
    content: list[Json] = []
    for part in parts:
        if isinstance(part, Text):
            content.append({"type": "text", "text": part.text})
        elif isinstance(part, Media):
            kind = "video_url" if part.mime.startswith("video/") else "image_url"
            uploaded = part.url if model.type == "kimi" else ""
            content.append({"type": kind, kind: {"url": uploaded or data_url(part, base64)}})
    if all("text" in each for each in content):  # small servers know only the plain form
        return "\n\n".join(each["text"] for each in content)
    return content


def _id(model: Model, id: str) -> str:
    short = model.options.get("short_call_ids")
    if not short:
        return id
    import hashlib

    return hashlib.sha256(id.encode()).hexdigest()[:9]


def needs_reasoning(model: Model) -> bool:
    """Whether it wants all its reasoning back as plain text, whoever serves it."""
    configured = model.type == "kimi" or bool(model.options.get("reasoning_key"))
    return configured or "plain_reasoning" in model.quirks


def _assistant(model: Model, parts: list[Part]) -> Json:
    text = thinking = ""
    thoughts: list[Think] = []
    calls: list[ToolCall] = []
    received: Json = {}
    for part in parts:
        if isinstance(part, Text):
            text += part.text
        elif isinstance(part, ToolCall):
            calls.append(part)
        elif isinstance(part, Think):
            thoughts.append(part)
            thinking += part.text
            received = received or part.opaque or {}
    if thoughts and not thoughts[0].opaque and "think_tags" in model.quirks:
        text = f"<think>{thinking}</think>\n\n{text}"
    item: Json = {"role": "assistant"}
    if text or model.type != "kimi":
        item["content"] = text or None
    # A server that needs its reasoning back needs the field even when there was none.
    needed = model.options.get("reasoning_key") or (model.type == "kimi" and "reasoning_content")
    key = needed or received.get("key") or (needs_reasoning(model) and "reasoning_content")
    if key == "content":
        item["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}]
        item["content"] += [{"type": "text", "text": text}] if text else []
    elif key:
        item[key] = thinking or (" " if "padded_reasoning" in model.quirks else "")
    if "details" in received:  # these may name a call by the id that it arrived with
        now = {(call.opaque or {}).get("id", call.id): call.id for call in calls}
        item["reasoning_details"] = [
            detail | {"id": now[detail["id"]]} if detail.get("id") in now else detail
            for detail in received["details"]
        ]
    for call in calls:
        function = {"name": call.name, "arguments": protocol.arguments(call)}
        spelled = {"id": _id(model, call.id), "type": "function", "function": function}
        item.setdefault("tool_calls", []).append((call.opaque or {}) | spelled)
    return item


class _Text(Struct, forbid_unknown_fields=True, gc=False):
    content: str


class _TextChoice(Struct, gc=False):
    delta: _Text
    finish_reason: None = None
    usage: None = None
    error: None = None


class _TextEvent(Struct, gc=False):
    """An event that has nothing else of what `Stream.event` looks at."""

    choices: tuple[_TextChoice]
    type: None = None
    usage: None = None
    error: None = None


_decode_text = Decoder(_TextEvent).decode


class Stream(ReplyDecoder):
    """A call's fragments are joined by index and id, since servers reuse or leave out either."""

    FINISHES = {
        "stop": "completed",
        "eos": "completed",
        "eos_token": "completed",
        "end": "completed",
        "end_turn": "completed",
        "stop_sequence": "completed",
        "complete": "completed",
        "completed": "completed",
        "tool_calls": "tool_calls",
        "tool_call": "tool_calls",
        "tool_use": "tool_calls",
        "function_call": "tool_calls",
        "length": "truncated",
        "model_length": "truncated",
        "max_tokens": "truncated",
        "max_output_tokens": "truncated",
        "content_filter": "filtered",
        "sensitive": "filtered",
        "safety": "filtered",
        "recitation": "filtered",
        "refusal": "filtered",
    }

    def __init__(self, options: Json) -> None:
        super().__init__(options)
        self._keys = (str(options.get("reasoning_key", "")), "reasoning_content", "reasoning")
        self._text: OpenPart | None = None
        self._think: OpenPart | None = None
        self._at: dict[object, OpenPart] = {}  # the call that each index now stands for
        self._named: dict[tuple[object, str], OpenPart] = {}  # by index and id

    def take_text(self, events: list[bytes]) -> int:
        pieces = []
        with suppress(ValueError, RecursionError):
            for event in events:
                if b"\n" in event:  # it has lines that are not data
                    break
                pieces.append(_decode_text(event).choices[0].delta.content)
        self._add_text("".join(pieces))
        self.events += len(pieces)
        return len(pieces)

    def event(self, event: Json) -> None:
        usage = event.get("usage")
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            content = delta.get("content")
            if self._text and len(delta) == 1 and type(content) is str:  # nearly every event
                self._text.pieces.append(content)
            else:
                self._delta(delta)
            usage = usage or choice.get("usage")
            if choice.get("error"):
                raise failure({"error": choice["error"]})
            if reason := choice.get("finish_reason"):
                self.finish_with(reason)
                # OpenRouter passes on the upstream's own word, which may be the truer one.
                if self.is_bad(native := str(choice.get("native_finish_reason") or "")):
                    self.finish_with(native)
                if reason == "error" and not event.get("error"):
                    raise ProviderError("transient", "The provider failed part-way through")
        if usage:
            details = usage.get("prompt_tokens_details")
            prompt = count(usage, "prompt_tokens")
            self.usage = Usage(
                input=prompt,
                # xAI counts reasoning in the total alone.
                output=max(
                    count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt
                ),
                cache_read=count(usage, "cached_tokens") or count(details, "cached_tokens"),
                cache_write=count(details, "cache_write_tokens"),
            )

    def _delta(self, delta: Json) -> None:
        present = [key for key in self._keys if isinstance(delta.get(key), str)]
        if present:  # some servers repeat the reasoning under both keys
            key = next((key for key in present if delta[key]), present[0])
            self._reason(delta[key]).setdefault("key", key)
        for detail in delta.get("reasoning_details") or ():
            _merge(self._reason("").setdefault("details", []), detail)
        content = delta.get("content") or []  # Mistral sends a list of parts
        parts: list[Json] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            for thought in part.get("thinking") or ():
                self._reason(thought.get("text", ""))["key"] = "content"
            self._add_text(part.get("text"))
        self.refusal += delta.get("refusal") or ""
        for fragment in delta.get("tool_calls") or ():
            self._fragment(fragment)
        if delta.get("function_call"):
            self._fragment({"function": delta["function_call"]})

    def _add_text(self, text: str | None) -> None:
        if text:
            self._text = self._text or self.start(OpenPart("text"))
            self._text.pieces.append(text)

    def _reason(self, text: str) -> Json:
        self._think = self._think or self.start(OpenPart("think"))
        self._think.pieces.append(text)
        return self._think.opaque

    def _fragment(self, fragment: Json) -> None:
        index = fragment.get("index")
        id = str(fragment.get("id") or "")
        function = fragment.get("function") or {}
        name = str(function.get("name") or "")
        piece = function.get("arguments") or ""
        if not isinstance(piece, str):
            piece = json.dumps(piece)
        call = self._named.get((index, id)) or self._at.get(index)
        if call is None and not name and piece.strip()[:1] not in ("", "{"):
            call = self._at.get(None)  # the index moved in the middle of the arguments
        if call is None or not _continues(call, index, id, name=name, piece=piece):
            # Under the id of the last call at its index, a copy of that call is known as one.
            inherited = call.id if call and index is not None and name == call.name else ""
            call = self.start(OpenPart("call", id or inherited))
        call.id = call.id or id
        call.name = call.name or name
        call.pieces.append(piece)
        self._at[index] = self._at[None] = call
        if id:
            self._named[index, id] = call
            if self._think and "details" in self._think.opaque:
                call.opaque["id"] = id
        if fragment.get("extra_content"):  # Gemini's signature
            call.opaque["extra_content"] = fragment["extra_content"]


def _continues(call: OpenPart, index: object, id: str, name: str, piece: str) -> bool:
    """Whether a fragment belongs to `call`, which was the last at its index."""
    if not name:  # which a call needs to begin, whatever the id says
        return True
    same_id = not (id and call.id) or id == call.id
    opens = piece.lstrip().startswith("{")
    if name != call.name:
        return same_id and not call.closed
    if not opens:
        return same_id or bool(piece.strip())
    if index is not None and len(call.pieces) <= 2:
        so_far = "".join(call.pieces).strip()
        if not so_far or (same_id and so_far == "{}"):  # the real arguments come only now
            return True
    return same_id and not call.closed


def _merge(details: list[Json], detail: Json) -> None:
    """Add a streamed piece of OpenRouter's `reasoning_details`; text goes back in one piece."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    last = details[-1] if details else {}
    same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
    if field and same and not last.get("signature"):
        text = (last.get(field) or "") + (detail.get(field) or "")
        last |= {key: value for key, value in detail.items() if value} | {field: text}
    else:
        details.append(detail)
