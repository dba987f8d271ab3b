"""What is known about vendors and their models, as data."""

import re

from msgspec import Struct

from wirecode.llm.messages import Json
from wirecode.llm.model import ProviderType


class Preset(Struct, frozen=True):
    type: ProviderType
    base_url: str  # empty for Vertex, whose address follows from project and location
    key_vars: tuple[str, ...] = ()  # the first one that is set holds the key
    base_url_var: str = ""
    default_model: str = ""  # empty when the user must name one
    window: int = 131_072  # for models that `describe` does not know
    local: bool = False  # needs no key
    options: Json = {}
    server: str | None = None  # see `Model.server`


_KIMI = Preset(
    type="kimi",
    base_url="https://api.moonshot.ai/v1",
    key_vars=("KIMI_API_KEY", "MOONSHOT_API_KEY"),
    base_url_var="KIMI_BASE_URL",
    default_model="kimi-k3",
    window=262_144,
)

PRESETS: dict[str, Preset] = {
    "kimi": _KIMI,
    "moonshot": _KIMI,
    "openai": Preset(
        type="openai",
        base_url="https://api.openai.com/v1",
        key_vars=("OPENAI_API_KEY",),
        base_url_var="OPENAI_BASE_URL",
        default_model="gpt-5.5",
    ),
    "anthropic": Preset(
        type="anthropic",
        base_url="https://api.anthropic.com",
        key_vars=("ANTHROPIC_API_KEY",),
        base_url_var="ANTHROPIC_BASE_URL",
        default_model="claude-sonnet-5",
        window=200_000,
    ),
    "google": Preset(
        type="google-genai",
        base_url="https://generativelanguage.googleapis.com",
        key_vars=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        base_url_var="GOOGLE_GEMINI_BASE_URL",
        default_model="gemini-3.5-flash",
    ),
    "vertexai": Preset(
        type="vertexai",
        base_url="",
        key_vars=("VERTEXAI_API_KEY",),
        base_url_var="GOOGLE_VERTEX_BASE_URL",
        default_model="gemini-3.5-flash",
    ),
    "openrouter": Preset(
        type="openai",
        base_url="https://openrouter.ai/api/v1",
        key_vars=("OPENROUTER_API_KEY",),
        default_model="moonshotai/kimi-k3",
    ),
    "deepseek": Preset(
        "openai",
        "https://api.deepseek.com/v1",
        ("DEEPSEEK_API_KEY",),
        default_model="deepseek-v4-pro",
        options={"reasoning_key": "reasoning_content"},
    ),
    "groq": Preset(
        type="openai",
        base_url="https://api.groq.com/openai/v1",
        key_vars=("GROQ_API_KEY",),
        default_model="openai/gpt-oss-120b",
    ),
    "xai": Preset(
        type="openai",
        base_url="https://api.x.ai/v1",
        key_vars=("XAI_API_KEY",),
        default_model="grok-4.5",
    ),
    "mistral": Preset(
        "openai",
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        default_model="mistral-medium-latest",
        options={"short_call_ids": True, "alternate_roles": True, "stream_usage": False},
    ),
    "ollama": Preset(
        "openai",
        "http://127.0.0.1:11434/v1",
        base_url_var="OLLAMA_HOST",
        window=32_768,
        local=True,
        server="ollama",
    ),
    "llamacpp": Preset(
        "openai",
        "http://127.0.0.1:8080/v1",
        base_url_var="LLAMACPP_BASE_URL",
        window=32_768,
        local=True,
        options={"alternate_roles": True},
        server="llamacpp",
    ),
}

_SEES = ("thinking", "image_in")
_WATCHES = (*_SEES, "video_in")

# Name pattern, window, output limit, capabilities. The first match wins.
_MODELS: tuple[tuple[str, int, int, tuple[str, ...]], ...] = (
    (r"claude-3-7", 200_000, 64_000, _SEES),
    (r"claude-3-5", 200_000, 8192, ("image_in",)),
    (r"claude-3", 200_000, 4096, ("image_in",)),
    (r"claude-\w+-4[-.]5", 200_000, 64_000, _SEES),
    (r"claude-\w+-4(?![-.][6-9])", 200_000, 32_000, _SEES),
    (r"claude-haiku", 1_000_000, 64_000, _SEES),
    (r"claude-", 1_000_000, 128_000, _SEES),
    (r"kimi-k[3-9]", 1_048_576, 131_072, _WATCHES),
    (r"kimi-(k2\.[5-9]|for-coding)", 262_144, 65_536, _WATCHES),
    (r"gpt-4o", 128_000, 16_384, ("image_in",)),
    (r"gpt-4\.1", 1_000_000, 32_768, ("image_in",)),
    (r"gpt-5.*chat", 128_000, 16_384, ("image_in",)),
    # GPT-5 has a window of 400,000, but takes no more than this as input.
    (r"gpt-5(?!\.[4-9])|gpt-5.*(mini|nano)", 272_000, 128_000, _SEES),
    (r"gpt-[5-9]", 922_000, 128_000, _SEES),
    (r"o3-mini", 200_000, 100_000, ("thinking",)),
    (r"o[134](-|$)", 200_000, 100_000, _SEES),
    (r"gemini-(2\.5|[3-9])", 1_000_000, 65_535, _WATCHES),
    (r"deepseek-(v4|flash)", 1_000_000, 0, ("thinking",)),
    (r"grok-4", 256_000, 0, _SEES),
)


def base_url_from(variable: str, value: str) -> str:
    """The address that a preset's variable gives. Ollama's own may be just a host or a port."""
    if variable != "OLLAMA_HOST":
        return value
    value = value.rstrip("/").removesuffix("/v1")
    if "://" not in value:
        port = "" if re.search(r":\d+$", value) else ":11434"
        value = f"http://{value}{port}"
    # As the server's setting, it may name every interface or none.
    return re.sub(r"://(0\.0\.0\.0|\[::\]|)(?=:|$)", "://127.0.0.1", value) + "/v1"


def describe(type: str, model_name: str) -> tuple[int, int, tuple[str, ...]]:
    """A model's window, output limit and capabilities. Zero and empty mean unknown."""
    name = model_name.lower().rpartition("/")[2]
    for pattern, window, max_output, capabilities in _MODELS:
        # Comparing the first letter spares start-up the compiling of most patterns.
        if name[:1] == pattern[0] and re.match(pattern, name):
            if type not in ("kimi", "google-genai", "vertexai"):
                capabilities = tuple(each for each in capabilities if each != "video_in")
            return window, max_output, capabilities
    return 0, 0, ()
