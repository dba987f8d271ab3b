"""Gemini, through Google's own API or through Vertex AI."""

import json
from collections.abc import Sequence

from msgspec import Raw

from wirecode.llm import protocol
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Json, Media, Message, Part, Text, Think, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model
from wirecode.llm.protocol import Base64
from wirecode.llm.stream import Kind, OpenPart, ReplyDecoder, count

# Gemini demands a signature on each step's first call; this stands in on another model's calls.
_UNSIGNED = "skip_thought_signature_validator"
_BUDGETS = {"minimal": 512, "low": 2048, "medium": 8192, "on": -1}
_LEVELS = {"off": "LOW", "on": "HIGH", "max": "HIGH"}
_FILTERS = (
    "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT "
    "IMAGE_RECITATION MODEL_ARMOR ESCALATION PUP_LIMITED_DISABLED"
)


def endpoint(model: Model, key: str) -> tuple[str, dict[str, str]]:
    path = f"/models/{model.name.removeprefix('models/')}:streamGenerateContent?alt=sse"
    headers = {"x-goog-api-key": key} if key else {}
    if model.type != "vertexai":
        return protocol.url(model.base_url, path, "/v1beta"), headers
    from wirecode.llm.clouds import vertex_scope

    base_url, scope = vertex_scope(model)
    if not (scope or key or model.base_url):
        raise ProviderError(
            "invalid", "Vertex needs a project (GOOGLE_CLOUD_PROJECT) or an API key"
        )
    return protocol.url(base_url, f"{scope}/publishers/google{path}", "/v1beta1"), headers


def opening(model: Model, system: str, tools: Sequence[ToolSpec], cache_key: str) -> Json:
    body: Json = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
    declarations = [
        {
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.parameters,
        }
        for tool in tools
    ]
    if declarations:
        body["tools"] = [{"functionDeclarations": declarations}]
    return body | {"contents": []}


def closing(model: Model, cap: int) -> Json:
    config = {key.replace("_p", "P"): value for key, value in protocol.sampling(model).items()}
    if cap:
        config["maxOutputTokens"] = cap
    level = protocol.effort(model)
    shown = model.effort != "off"
    if level or "thinking" in model.capabilities:
        thinking: Json = config.setdefault("thinkingConfig", {"includeThoughts": shown})
        if level and "thinking_budget" in model.quirks:
            least = 0 if level == "off" else 128  # not every model can stop thinking
            thinking["thinkingBudget"] = _BUDGETS.get(level, 24_576) if shown else least
        elif level:
            thinking["thinkingLevel"] = _LEVELS.get(level, level.upper())
    return {"generationConfig": config} if config else {}


def turn(
    model: Model, messages: list[Message], calls: list[ToolCall], base64: Base64
) -> list[Json]:
    if messages[0].role == "assistant":
        return [{"role": "model", "parts": _model_parts(messages, base64)}]
    asked = {call.id: call for call in calls}
    responses: list[Json] = []
    said: list[Json] = []
    for message in messages:
        if message.role != "tool":
            said += [_part(part, base64) for part in message.content]
            continue
        outcome = {"error" if message.is_error else "output": message.text}
        response: Json = {**_named(asked[message.call_id]), "response": outcome}
        for media in (part for part in message.content if isinstance(part, Media)):
            nests = media.mime.startswith("image/") and "media_after_results" not in model.quirks
            beside = response.setdefault("parts", []) if nests else said
            beside.append(_part(media, base64))
        responses.append({"functionResponse": response})
    # Vertex refuses a content that holds anything beside its responses.
    return [{"role": "user", "parts": parts} for parts in (responses, said) if parts]


def _model_parts(messages: list[Message], base64: Base64) -> list[Json]:
    parts = [
        _part(part, base64)
        for message in messages
        for part in message.content
        # A thought is only a summary; what the model needs back is any signature on it.
        if part.opaque or not isinstance(part, Think)
    ]
    if first_call := next((part for part in parts if "functionCall" in part), None):
        first_call.setdefault("thoughtSignature", _UNSIGNED)
    return parts


def _named(call: ToolCall) -> Json:
    id = (call.opaque or {}).get("id")
    return {"name": call.name} | ({"id": id} if id else {})


def _part(part: Part, base64: Base64) -> Json:
    opaque = {key: value for key, value in (part.opaque or {}).items() if key != "id"}
    match part:
        case Text():
            return {"text": part.text, **opaque}
        case Think():
            return {"text": part.text, "thought": True, **opaque}
        case Media():
            return {"inlineData": {"mimeType": part.mime, "data": base64(part)}}
        case ToolCall():
            arguments = Raw(protocol.arguments(part))
            return {"functionCall": _named(part) | {"args": arguments}, **opaque}
    return opaque


class Stream(ReplyDecoder):
    """Reads Gemini's chunks, in which each call arrives whole."""

    def __init__(self, options: Json) -> None:
        super().__init__(options)
        self.FINISHES = dict.fromkeys(_FILTERS.split(), "filtered")
        self.FINISHES |= dict.fromkeys(["MAX_TOKENS", "CONTINUATION"], "truncated")
        self.FINISHES["STOP"] = "completed"

    def event(self, event: Json) -> None:
        for candidate in event.get("candidates") or ():
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._part(part)
            self.finish_with(candidate.get("finishReason"))
        if blocked := (event.get("promptFeedback") or {}).get("blockReason"):
            self.raw_finish = str(blocked)
            self.FINISHES[self.raw_finish] = "filtered"
        if prompt := count(usage := event.get("usageMetadata"), "promptTokenCount"):
            output = count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount")
            self.usage = Usage(prompt, output, count(usage, "cachedContentTokenCount"))

    def _part(self, part: Json) -> None:
        signed = {key: part[key] for key in ("thoughtSignature",) if part.get(key)}
        if call := part.get("functionCall"):
            id = call.get("id") or ""
            pieces = [json.dumps(call.get("args") or {}, ensure_ascii=False)]
            self.start(
                OpenPart(
                    kind="call",
                    id=id,
                    name=call["name"],
                    opaque=signed | ({"id": id} if id else {}),
                    pieces=pieces,
                )
            )
        elif "text" not in part and part.keys() - {"thought", "thoughtSignature"}:
            self.start(OpenPart("block", opaque=part))
        elif part.get("text") or signed:
            kind: Kind = "think" if part.get("thought") else "text"
            last = self.drafts[-1] if self.drafts else None
            # A signature goes back on the very part that carried it.
            if not last or last.kind != kind or last.opaque or signed:
                last = self.start(OpenPart(kind, opaque=signed))
            last.pieces.append(part.get("text") or "")
