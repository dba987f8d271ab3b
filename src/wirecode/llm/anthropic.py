"""Anthropic's Messages API."""

import json
from collections.abc import Sequence

from msgspec import Raw

from wirecode.llm import protocol
from wirecode.llm.messages import Json, Media, Message, Part, Text, Think, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model
from wirecode.llm.protocol import Base64
from wirecode.llm.stream import OpenPart, ReplyDecoder, count

_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "on": 8192, "high": 16_384}


def endpoint(model: Model, key: str) -> tuple[str, dict[str, str]]:
    if model.on_vertex:
        from wirecode.llm.clouds import vertex_scope

        base_url, scope = vertex_scope(model)
        path = f"{scope}/publishers/anthropic/models/{model.name}:streamRawPredict"
        return protocol.url(base_url, path, "/v1"), {}
    # Compatible gateways know this version and this header; not all know the newer ones.
    headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return protocol.url(model.base_url, "/messages", "/v1"), headers


def opening(model: Model, system: str, tools: Sequence[ToolSpec], cache_key: str) -> Json:
    # At the top level the mark follows the end of the history, so no old message ever changes.
    # A mark finds an entry 20 positions back, and parallel calls or their results count as one.
    # The one on the system prompt lets sessions and subagents share it and the tools.
    caching = model.options.get("prompt_cache", True)
    mark = {"cache_control": {"type": "ephemeral"}} if caching else {}
    body: Json = {"model": model.name, "stream": True, **mark}
    if marks_last_block(model):
        del body["cache_control"]
    if model.on_vertex:  # whose URL names the model
        del body["model"]
        body["anthropic_version"] = "vertex-2023-10-16"
    if system.strip():
        body["system"] = [{"type": "text", "text": system, **mark}]
    if tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools
        ]
    return body | {"messages": []}


def marks_last_block(model: Model) -> bool:
    """Whether its server takes a cache mark only on a block, and refuses one at the top level."""
    caching = model.options.get("prompt_cache", True)
    return bool(caching) and model.options.get("aws_service") == "bedrock"


def with_cache_mark(message: bytes) -> bytes:
    """An encoded message, with a mark on its last block."""
    return message.removesuffix(b"}]}") + b',"cache_control":{"type":"ephemeral"}}]}'


def closing(model: Model, cap: int) -> Json:
    body: Json = {"max_tokens": cap}
    level = protocol.effort(model)
    if level == "off":
        return body | {"thinking": {"type": "disabled"}} | protocol.sampling(model)
    if not level:
        # These think unasked, but show none of it unless they are asked to.
        if "thinks_unasked" in model.quirks and model.options.get("adaptive_thinking", True):
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        return body | protocol.sampling(model)
    if model.options.get("adaptive_thinking", "adaptive_thinking" in model.quirks):
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if level != "on":
            body["output_config"] = {"effort": "low" if level == "minimal" else level}
    elif (budget := min(_BUDGETS.get(level, 32_000), cap * 3 // 4)) >= 1024:
        body["thinking"] = {"type": "enabled", "budget_tokens": budget}
    return body


def turn(
    model: Model, messages: list[Message], calls: list[ToolCall], base64: Base64
) -> list[Json]:
    content: list[Json] = []
    for message in messages:
        blocks = [block for part in message.content if (block := _block(model, part, base64))]
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": message.call_id, "content": blocks}
            blocks = [result | {"is_error": True} if message.is_error else result]
        content += blocks
    return [
        {"role": "assistant" if messages[0].role == "assistant" else "user", "content": content}
    ]


def _block(model: Model, part: Part, base64: Base64) -> Json | None:
    opaque = part.opaque or {}
    match part:
        case Text():
            return {"type": "text", "text": part.text, **opaque} if part.text.strip() else None
        case Think() if "data" in opaque:
            return {"type": "redacted_thinking", **opaque}
        case Think():
            # Claude refuses unsigned thinking; other models behind this protocol need theirs.
            if opaque.get("signature") or (opaque and "claude" not in model.quirks):
                signature = opaque.get("signature", "")
                return {"type": "thinking", "thinking": part.text, "signature": signature}
            return None
        case Media():
            source = {"type": "base64", "media_type": part.mime, "data": base64(part)}
            return {"type": "image", "source": source}
        case ToolCall():
            arguments = Raw(protocol.arguments(part))
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
    return opaque


class Stream(ReplyDecoder):
    """Each block's index stands for one part. Later token counts replace earlier ones."""

    FINISHES = {
        "end_turn": "completed",
        "stop_sequence": "completed",
        "tool_use": "tool_calls",
        "max_tokens": "truncated",
        "model_context_window_exceeded": "truncated",
        "refusal": "filtered",
        "pause_turn": "paused",
    }

    def __init__(self, options: Json) -> None:
        super().__init__(options)
        self._blocks: dict[int, OpenPart] = {}
        self._counts: Json = {}

    def event(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._delta(self._blocks[event["index"]], event["delta"])
            case "content_block_start":
                self._blocks[event["index"]] = self.start(_draft(event["content_block"]))
            case "content_block_stop" if draft := self._blocks.get(event["index"]):
                if draft.kind == "block" and draft.closed:  # the input of a server's own tool
                    draft.opaque["input"] = json.loads("".join(draft.pieces), strict=False)
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self.finish_with(event["delta"].get("stop_reason"))
                self._count(event.get("usage"))
            case "message_stop":
                self.ended = True

    def _delta(self, draft: OpenPart, delta: Json) -> None:
        if piece := delta.get("text") or delta.get("thinking") or delta.get("partial_json"):
            draft.pieces.append(piece)
        elif delta.get("signature"):
            draft.opaque["signature"] = delta["signature"]
        elif delta.get("citation"):
            draft.opaque.setdefault("citations", []).append(delta["citation"])

    def _count(self, usage: Json | None) -> None:
        if usage:
            counts = self._counts = self._counts | {k: v for k, v in usage.items() if v}
            read = count(counts, "cache_read_input_tokens")
            written = count(counts, "cache_creation_input_tokens")
            whole = count(counts, "input_tokens") + read + written
            self.usage = Usage(
                input=whole,
                output=count(counts, "output_tokens"),
                cache_read=read,
                cache_write=written,
            )


def _draft(block: Json) -> OpenPart:
    match block["type"]:
        case "text":
            return OpenPart("text", pieces=[block.get("text") or ""])
        case "thinking":
            signed = {"signature": block.get("signature") or ""}
            return OpenPart("think", opaque=signed, pieces=[block.get("thinking") or ""])
        case "redacted_thinking":
            return OpenPart("think", opaque={"data": block["data"]})
        case "tool_use":
            given = [json.dumps(block["input"])] if block.get("input") else []
            return OpenPart("call", block.get("id") or "", block["name"], pieces=given)
    return OpenPart("block", opaque=block)
