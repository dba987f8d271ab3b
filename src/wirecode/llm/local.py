"""What local servers say about their models, and the settings that follow from it."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from wirecode.llm.client import ModelClient
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Access, Model

LIST_TIMEOUT_S = 1
ASK_TIMEOUT_S = 10
LOAD_TIMEOUT_S = 300
SMALL_BELOW_PARAMETERS = 10e9
SMALL_BELOW_WINDOW = 16_384
# Models of this size seldom make a native call, and finding that out costs a slow request.
CONSTRAINED_BELOW_PARAMETERS = 5e9
TEMPERATURE = 0.2
TOP_P = 0.95
LLAMACPP_TEMPERATURE = 0.8  # what it uses when neither its user nor the model names one

T = TypeVar("T")


class Served(Struct, frozen=True, kw_only=True):
    """A model as its server runs it. Zero and None mean that the server did not say."""

    window: int = 0
    max_output: int = 0
    parameters: float = 0
    capabilities: tuple[str, ...] = ()
    temperature: float | None = None  # to send, unless the user gives one
    top_p: float | None = None
    takes_tools: bool = True
    takes_schema: bool = True

    def is_small(self, window: int) -> bool:
        return 0 < self.parameters < SMALL_BELOW_PARAMETERS or 0 < window < SMALL_BELOW_WINDOW

    @property
    def is_tiny(self) -> bool:
        return 0 < self.parameters < CONSTRAINED_BELOW_PARAMETERS

    @property
    def tool_calls(self) -> str:
        """How the setting "auto" begins here."""
        if not self.takes_schema:
            return "native"
        return "constrained" if self.is_tiny or not self.takes_tools else "auto"


class _LocalServer:
    """One server's own routes, which lie beside `/v1`. No question outlasts its timeout."""

    def __init__(self, client: ModelClient, model: Model, access: Access, timeout: float) -> None:
        self.model = model
        self.root = model.base_url.partition("?")[0].rstrip("/").removesuffix("/v1")
        self._client = client
        self._access = access
        self._timeout = timeout

    async def ask(self, path: str, shape: type[T], body: Any = None, *, loads: bool = False) -> T:
        """The answer as a `shape`. A gateway that lacks the route gives one with nothing set."""
        timeout = self._timeout
        if loads:
            timeout = self._access.first_byte_timeout_s or LOAD_TIMEOUT_S
        try:
            async with asyncio.timeout(timeout):
                return msgspec.json.decode(await self._fetch(path, body, loads), type=shape)
        except TimeoutError:
            raise ProviderError(
                "transient", f"{self.root} gave no answer in {timeout:g} s"
            ) from None
        except (msgspec.MsgspecError, RecursionError):
            return shape()
        except ProviderError as error:
            if error.status in (400, 404) and re.search(r"model\b.* not found", str(error)):
                raise await self.lacks_model() from None
            if error.status in (400, 403, 404, 405, 501):
                return shape()
            raise

    async def _fetch(self, path: str, body: Any, loads: bool) -> bytes:
        sent = None if body is None else msgspec.json.encode(body)
        while True:
            try:
                return await self._client.fetch(
                    self.model, self._access, self.root + path, body=sent
                )
            except ProviderError as error:
                if not (loads and error.status == 503):
                    raise
            await asyncio.sleep(0.25)  # the model is still loading

    async def names(self) -> list[str]:
        if self.model.server == "ollama":
            tags = (await self.ask("/api/tags", _OllamaModels)).models or []
            names = [each.name.removesuffix(":latest") for each in tags if each.chats]
        elif self.model.server == "lmstudio":
            studio = (await self.ask("/api/v0/models", _StudioModels)).data
            names = [each.id for each in studio if each.type != "embeddings"]
        else:
            listed = (await self.ask("/v1/models", _LlamaModels)).data
            # Many other programs listen on this server's usual port.
            names = [each.id for each in listed if each.owned_by == self.model.server]
        return [name for name in names if name and name.isprintable()]

    async def lacks_model(self) -> ProviderError:
        name = self.model.name
        problem = (
            f'{self.root} has no model "{name}" (models: {", ".join(await self.names()) or "none"})'
        )
        if self.model.server == "ollama":
            problem += f"; `ollama pull {name}` gets it"
        return ProviderError("invalid", problem)


async def probe(client: ModelClient, model: Model, access: Access) -> Served:
    """Ask how `model` is served, or raise ProviderError if it is not."""
    server = _LocalServer(client=client, model=model, access=access, timeout=ASK_TIMEOUT_S)
    kinds = {"ollama": _ollama, "llamacpp": _llamacpp, "lmstudio": _lmstudio, "vllm": _vllm}
    return await kinds[str(model.server)](server)


async def running(client: ModelClient, servers: Mapping[str, tuple[Model, Access]]) -> list[str]:
    """`provider/model` for each model of those `servers`, by provider, that answer at once."""

    async def names(provider: str) -> list[str]:
        try:
            found = await _LocalServer(client, *servers[provider], LIST_TIMEOUT_S).names()
        except ProviderError:
            return []
        return [f"{provider}/{name}" for name in found]

    return [name for found in await asyncio.gather(*map(names, servers)) for name in found]


# ---- Ollama


class _OllamaModel(Struct):
    name: str = ""
    context_length: int = 0
    capabilities: list[str] = []

    @property
    def chats(self) -> bool:
        return "completion" in self.capabilities if self.capabilities else "embed" not in self.name


class _OllamaModels(Struct):
    models: list[_OllamaModel] | None = None


class _OllamaDetails(Struct):
    parameter_size: str = ""


class _OllamaShown(Struct):
    parameters: str = ""  # the Modelfile's settings, one to a line
    capabilities: list[str] = []
    details: _OllamaDetails = field(default_factory=_OllamaDetails)
    model_info: dict[str, Any] | None = None
    remote_host: str = ""

    def setting(self, name: str) -> float | None:
        found = re.search(rf"^{name} +(\d+(?:\.\d+)?) *$", self.parameters, re.M)
        return float(found[1]) if found else None

    def number(self, suffix: str) -> int:
        values = (value for key, value in (self.model_info or {}).items() if key.endswith(suffix))
        return next((value for value in values if isinstance(value, int)), 0)

    @property
    def parameter_count(self) -> float:
        size = re.fullmatch(r"(\d+(?:\.\d+)?)([MBT])", self.details.parameter_size)
        rounded = float(size[1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[size[2]] if size else 0
        return self.number("general.parameter_count") or rounded


async def _ollama(server: _LocalServer) -> Served:
    name = server.model.name
    shown = await server.ask("/api/show", _OllamaShown, {"model": name})
    ours = {"vision": "image_in", "thinking": "thinking"}
    capabilities = tuple(ours[each] for each in shown.capabilities if each in ours)
    if shown.remote_host:  # Ollama only passes the requests on
        window = shown.number(".context_length")
        return Served(window=window, capabilities=capabilities, takes_schema=False)
    # The window depends on the server's settings and memory, and shows once the model is loaded.
    await server.ask("/api/generate", dict, {"model": name, "stream": False}, loads=True)
    loaded = (await server.ask("/api/ps", _OllamaModels)).models or []
    spellings = name.lower(), f"{name.lower()}:latest"
    windows = (each.context_length for each in loaded if each.name.lower() in spellings)
    window = next(windows, 0) or int(shown.setting("num_ctx") or 0)
    # Its Chat Completions route sets both to 1 unless they are sent, whatever the Modelfile says.
    temperature = shown.setting("temperature")
    top_p = shown.setting("top_p")
    return Served(
        window=window,
        # Without a cap, a reply that fills the window pushes the prompt out of it and runs on.
        max_output=int(shown.setting("num_predict") or window),
        parameters=shown.parameter_count,
        capabilities=capabilities,
        temperature=TEMPERATURE if temperature is None else temperature,
        top_p=TOP_P if top_p is None else top_p,
        takes_tools="tools" in shown.capabilities or not shown.capabilities,
    )


# ---- llama-server


class _LlamaMeta(Struct):
    n_params: int = 0


class _LlamaModel(Struct):
    id: str = ""
    owned_by: str = ""
    meta: _LlamaMeta | None = None
    max_model_len: int | None = None  # from vLLM, whose list is the same otherwise


class _LlamaModels(Struct):
    data: list[_LlamaModel] = []


class _LlamaSampling(Struct):
    temperature: float = LLAMACPP_TEMPERATURE


class _LlamaSlot(Struct):
    n_ctx: int = 0
    params: _LlamaSampling | None = None


class _LlamaProps(Struct):
    role: str = ""
    default_generation_settings: _LlamaSlot = field(default_factory=_LlamaSlot)
    modalities: dict[str, Any] = {}
    chat_template_caps: dict[str, Any] = {}


async def _llamacpp(server: _LocalServer) -> Served:
    name = server.model.name
    props = await server.ask("/props", _LlamaProps, loads=True)
    if props.role == "router":  # it has several models, and loads the one that is named
        props = await server.ask(f"/props?model={quote(name)}", _LlamaProps, loads=True)
    listed = (await server.ask("/v1/models", _LlamaModels)).data
    # A server with one model answers to any name.
    meta = next((each.meta for each in listed if each.id == name or len(listed) == 1), None)
    slot = props.default_generation_settings
    chosen = slot.params and round(slot.params.temperature, 3) != LLAMACPP_TEMPERATURE
    return Served(
        window=slot.n_ctx,
        parameters=meta.n_params if meta else 0,
        capabilities=("image_in",) if props.modalities.get("vision") else (),
        temperature=None if chosen else TEMPERATURE,
        takes_tools=bool(props.chat_template_caps.get("supports_tool_calls", True)),
    )


# ---- vLLM


async def _vllm(server: _LocalServer) -> Served:
    listed = (await server.ask("/v1/models", _LlamaModels)).data
    found = next((each for each in listed if each.id == server.model.name), None)
    if listed and found is None:
        raise await server.lacks_model()
    window = found.max_model_len if found else None
    return Served(window=window or 0, takes_schema=False)


# ---- LM Studio


class _StudioModel(Struct):
    id: str = ""
    type: str = ""
    loaded_context_length: int = 0


class _StudioModels(Struct):
    data: list[_StudioModel] = []


async def _lmstudio(server: _LocalServer) -> Served:
    name = server.model.name

    async def look() -> _StudioModel | None:
        listed = (await server.ask("/api/v0/models", _StudioModels)).data
        found = next((each for each in listed if each.id == name), None)
        if listed and found is None:
            raise await server.lacks_model()
        return found

    found = await look()
    if found and not found.loaded_context_length:
        # It loads a model at the first request, and only then says with which window.
        hello = {"model": name, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        await server.ask("/v1/chat/completions", dict, hello, loads=True)
        found = await look()
    if found is None:
        return Served(takes_schema=False)
    return Served(
        window=found.loaded_context_length,
        capabilities=("image_in",) if found.type == "vlm" else (),
        takes_schema=False,
    )
