"""What a protocol module provides, and which one a model speaks."""

import importlib
import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol, cast

import msgspec

from wirecode.llm.messages import Json, Media, Message, ToolCall, ToolSpec
from wirecode.llm.model import EFFORTS, Model
from wirecode.llm.routes import host_of
from wirecode.llm.stream import ReplyDecoder, whole

Base64 = Callable[[Media], str]

_MODULES = {
    "kimi": "chat",
    "openai": "chat",
    "openai_responses": "responses",
    "anthropic": "anthropic",
    "google-genai": "google",
    "vertexai": "google",
}


class Adapter(Protocol):
    """A module that spells requests and reads replies in one protocol."""

    @property
    def Stream(self) -> type[ReplyDecoder]: ...

    def endpoint(self, model: Model, key: str) -> tuple[str, dict[str, str]]:
        """The URL to call, and the headers that the protocol needs."""

    def opening(self, model: Model, system: str, tools: Sequence[ToolSpec], cache_key: str) -> Json:
        """The fields that hold for an epoch. The last is the list that history is added to."""

    def turn(
        self, model: Model, messages: list[Message], calls: list[ToolCall], base64: Base64
    ) -> list[Json]:
        """Neighbouring messages from one side: the model's, or the results of its `calls` and
        then the user's."""

    def closing(self, model: Model, cap: int) -> Json:
        """The fields that depend on the output cap, which is 0 when there is none."""


def adapter_for(model: Model) -> Adapter:
    return _adapter(spoken_by(model))


@cache
def _adapter(name: str) -> Adapter:
    return cast(Adapter, importlib.import_module(f"wirecode.llm.{name}"))


def spoken_by(model: Model) -> str:
    """The name of the module for `model`'s protocol."""
    # A gateway may know only Chat Completions, and translates for models that need Responses.
    has_both = at_openai(model) or (model.base_url.endswith("/openai/v1") and _at_cloud(model))
    if model.type == "openai" and "responses" in model.quirks and has_both:
        return "responses"
    return _MODULES[model.type]


def _at_cloud(model: Model) -> bool:
    return bool(model.cloud) or host_of(model.base_url).endswith(".azure.com")


def at_openai(model: Model) -> bool:
    """Whether it is served by OpenAI itself, which has a host for each region."""
    return f".{host_of(model.base_url)}".endswith(".api.openai.com")


def url(base_url: str, path: str, version: str = "") -> str:
    """`path` under `base_url`, whose query is kept. `version` is added unless it names one."""
    base, _, query = base_url.strip().partition("?")
    base = base.rstrip("/")
    if version and not re.search(r"[^/]/v\d\w*$", base):
        base += version
    return base + path + (("&" if "?" in path else "?") + query if query else "")


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def key_header(model: Model, key: str) -> dict[str, str]:
    """How a key is sent on OpenAI's protocols."""
    return {"api-key": key} if key and model.cloud == "azure" else bearer(key)


def data_url(media: Media, base64: Base64) -> str:
    return f"data:{media.mime};base64,{base64(media)}"


def effort(model: Model) -> str:
    """The thinking effort to ask for: none from a model that is known not to think."""
    if "always_thinking" in model.capabilities and model.effort == "off":
        return ""
    if model.capabilities and not {"thinking", "always_thinking"} & set(model.capabilities):
        return ""
    return nearest(model.effort, model.efforts)


def nearest(level: str, levels: Sequence[str]) -> str:
    """The closest of `levels`, and the higher of two as close. Only "off" turns thinking off."""
    thinking = [each for each in reversed(EFFORTS) if each in levels and each != "off"]
    if level in levels or level not in EFFORTS or not thinking:
        return level
    return min(thinking, key=lambda each: abs(EFFORTS.index(each) - EFFORTS.index(level)))


def openai_effort(model: Model) -> str:
    if model.effort == "off" and "off_effort" in model.options:
        return str(model.options["off_effort"])
    level = effort(model)
    if level == "off":
        return "none" if model.efforts or model.capabilities else ""
    return nearest("medium", model.efforts) if level == "on" else level


def sampling(model: Model) -> Json:
    return {key: model.options[key] for key in ("temperature", "top_p") if key in model.options}


_decode_object = msgspec.json.Decoder(dict).decode


def arguments(call: ToolCall) -> str:
    """A call's arguments as strict JSON, since one bad call would fail every later request."""
    if call.cut_off:
        return "{}"
    try:
        _decode_object(call.arguments)
        return call.arguments
    except (ValueError, RecursionError):
        pass
    try:
        return whole(json.dumps(call.parse(), ensure_ascii=False, allow_nan=False))
    except (ValueError, RecursionError):
        return "{}"
