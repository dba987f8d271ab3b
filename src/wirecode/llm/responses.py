"""OpenAI's Responses API, with nothing stored on the server."""

from collections.abc import Sequence

from wirecode.llm import protocol
from wirecode.llm.messages import Json, Media, Message, Part, Text, Think, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model
from wirecode.llm.protocol import Base64, data_url
from wirecode.llm.stream import Kind, OpenPart, ReplyDecoder, count, failure


def endpoint(model: Model, key: str) -> tuple[str, dict[str, str]]:
    return protocol.url(model.base_url, "/responses"), protocol.key_header(model, key)


def opening(model: Model, system: str, tools: Sequence[ToolSpec], cache_key: str) -> Json:
    body: Json = {"model": model.name, "stream": True, "store": False, **protocol.sampling(model)}
    if system:
        body["instructions"] = system
    if cache_key and model.options.get("prompt_cache", True):
        body["prompt_cache_key"] = cache_key
    level = protocol.openai_effort(model)
    if level or "thinking" in model.capabilities:
        body["reasoning"] = {"summary": "auto"} | ({"effort": level} if level else {})
        body["include"] = ["reasoning.encrypted_content"]
    for tool in tools:
        spec = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        body.setdefault("tools", []).append({"type": "function", **spec, "strict": False})
    if model.on_subscription:
        return _for_subscription(body)
    return body | {"input": []}


def _for_subscription(body: Json) -> Json:
    """A ChatGPT plan refuses sampling settings, and takes function tools only as an input item."""
    kept = {key: body[key] for key in body if key not in ("temperature", "top_p", "tools")}
    item = {"type": "additional_tools", "role": "developer", "tools": body.get("tools")}
    return kept | {"input": [item] if "tools" in body else []}


def closing(model: Model, cap: int) -> Json:
    return {"max_output_tokens": cap} if cap and not model.on_subscription else {}


def turn(
    model: Model, messages: list[Message], calls: list[ToolCall], base64: Base64
) -> list[Json]:
    items: list[Json] = []
    for message in messages:
        if message.role == "assistant":
            items += filter(None, map(_item, message.content))
            while items and items[-1].get("type") == "reasoning":  # refused with nothing after it
                items.pop()
            continue
        content = [
            {"type": "input_text", "text": part.text}
            if isinstance(part, Text)
            else {"type": "input_image", "detail": "auto", "image_url": data_url(part, base64)}
            for part in message.content
            if isinstance(part, Text | Media)
        ]
        if message.role == "user":
            items.append({"role": "user", "content": content})
        else:
            output = message.text if all("text" in each for each in content) else content
            items.append(
                {"type": "function_call_output", "call_id": message.call_id, "output": output}
            )
    return items


def _item(part: Part) -> Json | None:
    # Items keep their ids, because reasoning is accepted only before the item that followed it.
    opaque = part.opaque or {}
    match part:
        case Text():
            item = {"type": "message", "role": "assistant", **opaque}
            if "id" not in opaque:
                return item | {"content": part.text}
            content = [{"type": "output_text", "text": part.text, "annotations": []}]
            return item | {"status": "completed", "content": content}
        case Think():
            if not (opaque.get("encrypted_content") or opaque.get("content")):
                return None
            return {"type": "reasoning", "summary": [], **opaque}
        case ToolCall():
            call = {"call_id": part.id, "name": part.name, "arguments": protocol.arguments(part)}
            return {"type": "function_call", **opaque, **call}
    return opaque


_KINDS: dict[str, Kind] = {"message": "text", "reasoning": "think", "function_call": "call"}
_KEPT = ("id", "phase", "summary", "encrypted_content")


class Stream(ReplyDecoder):
    """Each output item stands for one part, from its first event to its last."""

    FINISHES = {
        "completed": "completed",
        "max_output_tokens": "truncated",
        "content_filter": "filtered",
    }

    def __init__(self, options: Json) -> None:
        super().__init__(options)
        self._items: dict[object, OpenPart] = {}

    def event(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self._draft(event, "message").pieces.append(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._draft(event, "reasoning").pieces.append(event["delta"])
            case "response.function_call_arguments.delta":
                self._draft(event, "function_call").pieces.append(event["delta"])
            case "response.output_item.added":
                item = event["item"]
                draft = self._draft(event, item["type"])
                draft.id = item.get("call_id") or ""
                draft.name = item.get("name") or ""
            case "response.output_item.done":
                self._done(event)
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["type"].removeprefix("response."), event["response"])

    def _draft(self, event: Json, kind: str) -> OpenPart:
        # Gateways change ids midway, but llama.cpp sends no index.
        key = event.get("output_index")
        if key is None:
            key = event.get("item_id") or event["item"].get("id") or event["item"].get("call_id")
        if key not in self._items:
            self._items[key] = self.start(OpenPart(_KINDS.get(kind, "block")))
        return self._items[key]

    def _done(self, event: Json) -> None:
        item = event["item"]
        draft = self._draft(event, item["type"])
        if draft.kind == "block":
            draft.opaque = item
            return
        draft.id = item.get("call_id") or draft.id
        draft.name = item.get("name") or draft.name
        draft.opaque = {key: item[key] for key in _KEPT if item.get(key)}
        content = item.get("content") or []
        if draft.kind == "think" and content:
            draft.opaque["content"] = content
        self.refusal += "".join(part.get("refusal") or "" for part in content)
        if item.get("arguments"):
            draft.pieces = [item["arguments"]]
        elif not draft.pieces:
            draft.pieces = [part.get("text") or "" for part in item.get("summary") or content]

    def _end(self, status: str, response: Json) -> None:
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details")
            cache = count(details, "cached_tokens"), count(details, "cache_write_tokens")
            self.usage = Usage(count(usage, "input_tokens"), count(usage, "output_tokens"), *cache)
        if response.get("status") in ("incomplete", "failed", "cancelled"):
            status = response["status"]  # some gateways end every stream with "completed"
        if status == "failed":
            raise failure({"error": response.get("error") or "The response failed"})
        if not self.drafts:
            for at, item in enumerate(response.get("output") or ()):
                self._done({"output_index": at, "item": item})
        self.finish_with((response.get("incomplete_details") or {}).get("reason") or status)
        self.ended = True
