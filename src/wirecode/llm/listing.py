"""Asks a hosted server which models it has. Most can say, each in its own words."""

import asyncio

import msgspec
from msgspec import Struct

from wirecode.llm import protocol
from wirecode.llm.client import ModelClient
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Access, Model

TIMEOUT_S = 3
MAX_MODELS = 2000
_NOT_FOR_CHAT = "embed whisper tts dall-e moderation transcribe realtime rerank sora -image -audio"


class Listed(Struct, frozen=True, kw_only=True):
    name: str
    window: int | None = None
    price: tuple[float, float] | None = None  # dollars per million tokens, in and out


class _Pricing(Struct):
    prompt: float | None = None  # dollars a token
    completion: float | None = None


class _Entry(Struct):
    id: str | None = None
    name: str | None = None  # Gemini has no id
    context_length: int | None = None
    context_window: int | None = None
    max_context_length: int | None = None
    max_model_len: int | None = None
    max_input_tokens: int | None = None
    inputTokenLimit: int | None = None
    supportedGenerationMethods: list[str] | None = None
    pricing: _Pricing | None = None

    def listed(self) -> Listed:
        windows = (
            self.context_length,
            self.context_window,
            self.max_context_length,
            self.max_model_len,
            self.max_input_tokens,
            self.inputTokenLimit,
        )
        return Listed(
            name=self.id or (self.name or "").removeprefix("models/"),
            window=next(filter(None, windows), None),
            price=self._price(),
        )

    def _price(self) -> tuple[float, float] | None:
        rates = self.pricing
        if not rates or rates.prompt is None or rates.completion is None or rates.prompt < 0:
            return None
        return rates.prompt * 1e6, rates.completion * 1e6


class _Page(Struct):
    data: list[msgspec.Raw] | None = None
    models: list[msgspec.Raw] | None = None


async def ask(client: ModelClient, model: Model, access: Access) -> list[Listed] | None:
    """The models of `model`'s server, or None if it keeps no list. Raises ProviderError."""
    if model.cloud:  # these list all that exists, and not what the account can call
        return None
    if model.options.get("subscription"):  # whose models were listed at the login
        return None
    try:
        async with asyncio.timeout(TIMEOUT_S):
            answer = await client.fetch(model, access, _url(model), body=None)
        page = msgspec.json.decode(answer, type=_Page)
    except TimeoutError:
        raise ProviderError("transient", f"no answer in {TIMEOUT_S} s") from None
    except (msgspec.MsgspecError, RecursionError):
        return None
    except ProviderError as error:
        if error.status in (404, 405, 501):
            return None
        raise
    rows = (page.data or page.models or [])[:MAX_MODELS]
    return [listed for row in rows if (listed := _read(row))] or None


def _url(model: Model) -> str:
    if model.type == "anthropic":
        return protocol.url(model.base_url, "/models?limit=1000", "/v1")
    if model.type == "google-genai":
        return protocol.url(model.base_url, "/models?pageSize=1000", "/v1beta")
    return protocol.url(model.base_url, "/models")


def _read(row: msgspec.Raw) -> Listed | None:
    try:
        entry = msgspec.json.decode(row, type=_Entry, strict=False)  # prices come as text
    except msgspec.ValidationError:
        return None
    listed = entry.listed()
    methods = entry.supportedGenerationMethods
    if methods is not None and "generateContent" not in methods:
        return None
    chats = not any(word in listed.name for word in _NOT_FOR_CHAT.split())
    return listed if listed.name and listed.name.isprintable() and chats else None
