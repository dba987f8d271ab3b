"""How each vendor is reached, as data. The catalogue knows their models."""

import re

from msgspec import Struct
from msgspec.structs import replace

from wirecode.llm.messages import Json
from wirecode.llm.model import Cloud, ProviderType


class Preset(Struct, frozen=True):
    type: ProviderType
    base_url: str  # empty for a cloud, whose address follows from its variables
    key_vars: tuple[str, ...] = ()  # the first one that is set holds the key
    base_url_var: str = ""
    default_model: str = ""  # empty when the user must name one
    window: int = 131_072  # for models that the catalogue does not know
    local: bool = False  # needs no key
    options: Json = {}
    server: str | None = None  # see `Model.server`
    sought: bool = False  # its usual port is tried even if the user never mentioned it
    cloud: Cloud | None = None
    catalogue: str | None = None  # whose offers it has, if not those under its own name
    max_output: int | None = None  # the most to ask for, where asking for more has a cost
    efforts: tuple[str, ...] = ()  # for models that the catalogue has none for
    token_var: str | None = None  # the one of `key_vars` that holds a bearer token
    header_vars: dict[str, str] = {}  # variables that each give one header, and its name
    headers_var: str = ""  # gives any headers, one a line
    key_prefix: str | None = None  # how its keys begin, if it shares variables with another preset
    model_names: dict[str, str] = {}  # its names for that other preset's models
    key_hint: str | None = None  # see `Access.key_hint`
    domains: tuple[str, ...] = ()  # a cloud's own, where the shell's key may go

    @property
    def key_var(self) -> str | None:
        """The variable to name when a key is missing."""
        return next((each for each in self.key_vars if each != self.token_var), None)

    @property
    def needs_url(self) -> bool:
        return self.cloud == "azure"


# Enough for any one reply that writes code. Some providers hold the whole cap against the
# balance or the rate limit, and a gateway may allow less than the model's maker does.
MODEST_OUTPUT = 32_768
_THINKING_OFF = {"thinking": {"type": "disabled"}}


_KIMI = Preset(
    type="kimi",
    base_url="https://api.moonshot.ai/v1",
    key_vars=("KIMI_API_KEY", "MOONSHOT_API_KEY"),
    base_url_var="KIMI_BASE_URL",
    default_model="kimi-k3",
    window=262_144,
    catalogue="kimi",
    max_output=MODEST_OUTPUT,
    key_hint="A key works only where it was made: use -m kimi for api.moonshot.ai, "
    "-m kimi-cn for api.moonshot.cn, or -m kimi-code for a Kimi Code plan.",
)

SECOND_NAMES = frozenset({"moonshot"})  # of a preset that a list shows under its first
PRESETS: dict[str, Preset] = {
    "kimi": _KIMI,
    "moonshot": _KIMI,
    "kimi-cn": replace(_KIMI, base_url="https://api.moonshot.cn/v1"),
    "kimi-code": replace(
        _KIMI,
        base_url="https://api.kimi.com/coding/v1",
        default_model="k3",
        catalogue=None,
        key_prefix="sk-kimi-",
        model_names={"kimi-k3": "k3"},
        key_hint="A Kimi Code plan takes only its own keys (sk-kimi-...) and the models of its "
        "tier, and Moonshot may have to admit Wirecode as a client.",
    ),
    "openai": Preset(
        type="openai",
        base_url="https://api.openai.com/v1",
        key_vars=("OPENAI_API_KEY",),
        base_url_var="OPENAI_BASE_URL",
        default_model="gpt-6.2-sol",
        header_vars={"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"},
        headers_var="OPENAI_CUSTOM_HEADERS",
    ),
    "anthropic": Preset(
        type="anthropic",
        base_url="https://api.anthropic.com",
        key_vars=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        base_url_var="ANTHROPIC_BASE_URL",
        default_model="claude-sonnet-5-5",
        window=200_000,
        token_var="ANTHROPIC_AUTH_TOKEN",
        header_vars={"ANTHROPIC_WORKSPACE_ID": "anthropic-workspace-id"},
        headers_var="ANTHROPIC_CUSTOM_HEADERS",
    ),
    "google": Preset(
        type="google-genai",
        base_url="https://generativelanguage.googleapis.com",
        key_vars=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        base_url_var="GOOGLE_GEMINI_BASE_URL",
        default_model="gemini-3.8-flash",
    ),
    "vertexai": Preset(
        type="vertexai",
        base_url="",
        key_vars=("VERTEXAI_API_KEY",),
        base_url_var="GOOGLE_VERTEX_BASE_URL",
        default_model="gemini-3.8-flash",
        cloud="vertex",
    ),
    "openrouter": Preset(
        type="openai",
        base_url="https://openrouter.ai/api/v1",
        key_vars=("OPENROUTER_API_KEY",),
        default_model="moonshotai/kimi-k3",
        max_output=MODEST_OUTPUT,
    ),
    "deepseek": Preset(
        type="openai",
        base_url="https://api.deepseek.com/v1",
        key_vars=("DEEPSEEK_API_KEY",),
        default_model="deepseek-flash",
        options={"reasoning_key": "reasoning_content", "off_body": _THINKING_OFF},
    ),
    "groq": Preset(
        type="openai",
        base_url="https://api.groq.com/openai/v1",
        key_vars=("GROQ_API_KEY",),
        default_model="openai/gpt-oss-120b",
        max_output=MODEST_OUTPUT,
    ),
    "xai": Preset(
        type="openai",
        base_url="https://api.x.ai/v1",
        key_vars=("XAI_API_KEY",),
        default_model="grok-4.7",
    ),
    "mistral": Preset(
        type="openai",
        base_url="https://api.mistral.ai/v1",
        key_vars=("MISTRAL_API_KEY",),
        default_model="mistral-medium-latest",
        options={"short_call_ids": True, "alternate_roles": True, "stream_usage": False},
    ),
    "zai": Preset(
        type="openai",
        base_url="https://api.z.ai/api/paas/v4",
        key_vars=("ZAI_API_KEY", "ZHIPU_API_KEY"),
        base_url_var="ZAI_BASE_URL",
        default_model="glm-5.3",
        options={"off_body": _THINKING_OFF},
        key_hint="For a GLM Coding Plan, set ZAI_BASE_URL to https://api.z.ai/api/coding/paas/v4.",
    ),
    "minimax": Preset(
        type="openai",
        base_url="https://api.minimax.io/v1",
        key_vars=("MINIMAX_API_KEY",),
        base_url_var="MINIMAX_BASE_URL",
        default_model="MiniMax-M3",
        key_hint="For a mainland key, set MINIMAX_BASE_URL to https://api.minimaxi.com/v1.",
    ),
    "qwen": Preset(
        type="openai",
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_vars=("DASHSCOPE_API_KEY",),
        base_url_var="DASHSCOPE_BASE_URL",
        default_model="qwen3.8-max",
        options={"off_body": {"enable_thinking": False}},
        key_hint="For a mainland key, set DASHSCOPE_BASE_URL to "
        "https://dashscope.aliyuncs.com/compatible-mode/v1.",
    ),
    "azure": Preset(
        type="openai",
        base_url="",
        key_vars=("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
        base_url_var="AZURE_OPENAI_ENDPOINT",
        cloud="azure",
        domains=(".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"),
        token_var="AZURE_OPENAI_AD_TOKEN",
    ),
    "bedrock": Preset(
        type="openai",
        base_url="",
        key_vars=("AWS_BEARER_TOKEN_BEDROCK",),
        base_url_var="AWS_BEDROCK_BASE_URL",
        default_model="global.anthropic.claude-sonnet-5-5",
        cloud="bedrock",
    ),
    "ollama": Preset(
        type="openai",
        base_url="http://127.0.0.1:11434/v1",
        base_url_var="OLLAMA_HOST",
        window=32_768,
        local=True,
        server="ollama",
        sought=True,
        efforts=("off", "low", "medium", "high"),
    ),
    "llamacpp": Preset(
        type="openai",
        base_url="http://127.0.0.1:8080/v1",
        base_url_var="LLAMACPP_BASE_URL",
        window=32_768,
        local=True,
        options={"alternate_roles": True},
        server="llamacpp",
        sought=True,
    ),
    "lmstudio": Preset(
        type="openai",
        base_url="http://127.0.0.1:1234/v1",
        key_vars=("LMSTUDIO_API_KEY",),
        base_url_var="LMSTUDIO_BASE_URL",
        window=32_768,
        local=True,
        server="lmstudio",
    ),
    "vllm": Preset(
        type="openai",
        base_url="http://127.0.0.1:8000/v1",
        key_vars=("VLLM_API_KEY",),
        base_url_var="VLLM_BASE_URL",
        window=32_768,
        local=True,
        server="vllm",
    ),
}


def base_url_from(variable: str, value: str) -> str:
    """The address that a preset's variable gives. Ollama's own may be just a host or a port."""
    if variable in ("LMSTUDIO_BASE_URL", "VLLM_BASE_URL"):  # they print their address without it
        return value.rstrip("/").removesuffix("/v1") + "/v1"
    if variable != "OLLAMA_HOST":
        return value
    value = value.rstrip("/").removesuffix("/v1")
    if "://" not in value:
        port = "" if re.search(r":\d+$", value) else ":11434"
        value = f"http://{value}{port}"
    # As the server's setting, it may name every interface or none.
    return re.sub(r"://(0\.0\.0\.0|\[::\]|)(?=:|$)", "://127.0.0.1", value) + "/v1"


def offers_of(preset: Preset) -> str:
    """The name under which the catalogue has this preset's models and prices."""
    names = (name for name, each in PRESETS.items() if each is preset)
    return preset.catalogue or next(names, "")
