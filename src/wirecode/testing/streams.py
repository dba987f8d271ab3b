"""One reply, spelled in each of the four protocols. `None` marks where a held reply waits."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

from wirecode.testing.script import Json

Events = Iterator[Json | None]


class WireReply(Struct):
    model: str
    signature: str
    text: str
    thinking: str
    calls: list[tuple[str, str, str]]  # id, name, arguments
    finish: str
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    def word(self, **words: str) -> str:
        return words.get(self.finish, self.finish)


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _halves(text: str) -> tuple[str, str]:
    return text[: len(text) // 2], text[len(text) // 2 :]


def chat(answer: WireReply) -> Events:
    head = {"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": answer.model}

    def chunk(finish: str | None = None, **delta: object) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant")
    yield from (chunk(reasoning_content=word) for word in _words(answer.thinking))
    yield from (chunk(content=word) for word in _words(answer.text))
    yield None
    for at, (id, name, arguments) in enumerate(answer.calls):
        first, rest = _halves(arguments)
        function = {"name": name, "arguments": first}
        yield chunk(tool_calls=[{"index": at, "id": id, "type": "function", "function": function}])
        yield chunk(tool_calls=[{"index": at, "function": {"arguments": rest}}])
    yield chunk(answer.word(completed="stop", truncated="length", filtered="content_filter"))
    cache = {"cached_tokens": answer.cache_read, "cache_write_tokens": answer.cache_write}
    usage = {
        "prompt_tokens": answer.input,
        "completion_tokens": answer.output,
        "total_tokens": answer.input + answer.output,
        "prompt_tokens_details": cache,
    }
    yield {**head, "choices": [], "usage": usage}


def responses(answer: WireReply) -> Events:
    done: list[Json] = []

    def event(name: str, **fields: object) -> Json:
        return {"type": f"response.{name}", "output_index": len(done), **fields}

    def finished(item: Json) -> Events:
        yield event("output_item.done", item=item)
        done.append(item)

    head = {"id": "resp", "object": "response", "created_at": 0, "model": answer.model}
    yield event("created", response={**head, "status": "in_progress", "output": []})
    item: Json
    if answer.thinking:
        item = {"type": "reasoning", "id": "rs", "summary": []}
        yield event("output_item.added", item=item)
        for word in _words(answer.thinking):
            yield event("reasoning_summary_text.delta", item_id="rs", summary_index=0, delta=word)
        summary = [{"type": "summary_text", "text": answer.thinking}]
        yield from finished({**item, "summary": summary, "encrypted_content": answer.signature})
    if answer.text:
        item = {"type": "message", "id": "msg", "role": "assistant", "content": []}
        part = {"type": "output_text", "text": "", "annotations": []}
        yield event("output_item.added", item={**item, "status": "in_progress"})
        yield event("content_part.added", item_id="msg", content_index=0, part=part)
        for word in _words(answer.text):
            yield event("output_text.delta", item_id="msg", content_index=0, delta=word)
        content = [{**part, "text": answer.text}]
        yield from finished({**item, "status": "completed", "content": content})
    yield None
    for id, name, arguments in answer.calls:
        item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
        yield event("output_item.added", item={**item, "arguments": ""})
        for half in _halves(arguments):
            yield event("function_call_arguments.delta", item_id=item["id"], delta=half)
        yield from finished({**item, "arguments": arguments})
    cache = {"cached_tokens": answer.cache_read, "cache_write_tokens": answer.cache_write}
    usage = {"input_tokens": answer.input, "output_tokens": answer.output}
    usage["total_tokens"] = answer.input + answer.output
    end: Json = {**head, "output": done, "usage": {**usage, "input_tokens_details": cache}}
    if answer.finish in ("completed", "tool_calls"):
        yield event("completed", response={**end, "status": "completed"})
    else:
        reason = answer.word(truncated="max_output_tokens", filtered="content_filter")
        end |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield event("incomplete", response=end)


def anthropic(answer: WireReply) -> Events:
    usage = {
        "input_tokens": answer.input - answer.cache_read - answer.cache_write,
        "cache_read_input_tokens": answer.cache_read,
        "cache_creation_input_tokens": answer.cache_write,
        "output_tokens": 0,
    }
    message = {"id": "msg", "type": "message", "role": "assistant", "model": answer.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    indexes = iter(range(len(answer.calls) + 2))

    def block(start: Json, deltas: list[Json]) -> Events:
        at = next(indexes)
        yield {"type": "content_block_start", "index": at, "content_block": start}
        yield from ({"type": "content_block_delta", "index": at, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": at}

    if answer.thinking:
        deltas = [{"type": "thinking_delta", "thinking": word} for word in _words(answer.thinking)]
        deltas.append({"type": "signature_delta", "signature": answer.signature})
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, deltas)
    if answer.text:
        deltas = [{"type": "text_delta", "text": word} for word in _words(answer.text)]
        yield from block({"type": "text", "text": ""}, deltas)
    yield None
    for id, name, arguments in answer.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        yield from block({"type": "tool_use", "id": id, "name": name, "input": {}}, deltas)
    reason = answer.word(
        completed="end_turn",
        tool_calls="tool_use",
        truncated="max_tokens",
        filtered="refusal",
        paused="pause_turn",
    )
    usage = {"output_tokens": answer.output}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def google(answer: WireReply) -> Events:
    def chunk(*parts: Json, **fields: str) -> Json:
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}]}

    yield from (chunk({"text": word, "thought": True}) for word in _words(answer.thinking))
    yield from (chunk({"text": word}) for word in _words(answer.text))
    yield None
    reason = answer.word(
        completed="STOP", tool_calls="STOP", truncated="MAX_TOKENS", filtered="SAFETY"
    )
    parts: list[Json] = []
    try:
        parts = [{"functionCall": {"name": n, "args": json.loads(a)}} for _, n, a in answer.calls]
    except ValueError:  # Gemini sends whole calls or none
        reason = "MALFORMED_FUNCTION_CALL" if reason == "STOP" else reason
    first, *rest = parts or [{"text": ""}]
    usage = {
        "promptTokenCount": answer.input,
        "candidatesTokenCount": answer.output,
        "cachedContentTokenCount": answer.cache_read,
    }
    last = chunk({**first, "thoughtSignature": answer.signature}, *rest, finishReason=reason)
    yield {**last, "usageMetadata": usage}
