"""Which model to call, and how to reach it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wirecode.llm.messages import Json

ProviderType = Literal[
    "kimi", "openai", "openai_responses", "anthropic", "google-genai", "vertexai"
]
Cloud = Literal["azure", "bedrock", "vertex"]

EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")  # from least to most


class Model(Struct, frozen=True, omit_defaults=True):
    """Everything that shapes a request body. It is logged, so it holds no secret."""

    alias: str  # what the user calls it
    type: ProviderType
    name: str  # what the provider calls it
    base_url: str
    window: int  # context size in tokens
    max_output: int = 0  # 0 when unknown
    effort: str = ""  # thinking effort: "" leaves it to the provider, "off" turns it off
    capabilities: tuple[str, ...] = ()  # "thinking", "image_in", "video_in", ...
    options: Json = {}  # rarer settings, such as "reasoning_key" or "temperature"
    server: str | None = None  # the kind of local server that runs it and can be asked about it
    cloud: Cloud | None = None  # which has its own addresses and ways to sign in
    efforts: tuple[str, ...] = ()  # the levels that it takes; empty when unknown
    quirks: tuple[str, ...] = ()  # from the catalogue, such as "adaptive_thinking"

    @property
    def on_vertex(self) -> bool:
        return self.type == "vertexai" or self.cloud == "vertex"

    @property
    def signs_in(self) -> bool:
        """Whether its cloud's own credentials stand in for a key."""
        return self.on_vertex or self.cloud == "bedrock"

    @property
    def small(self) -> bool:
        """Whether it does better with a short prompt and a few plain tools."""
        return bool(self.options.get("small"))

    @property
    def uploads_video(self) -> bool:
        """Whether a video is stored with the provider first, instead of being sent inline."""
        return self.type == "kimi"

    @property
    def on_subscription(self) -> bool:
        """Whether a ChatGPT plan pays for it. That route takes fewer fields than the API."""
        return bool(self.options.get("subscription"))

    @property
    def cuts_silently(self) -> bool:
        """Whether its server drops what does not fit the window, and reports no error."""
        return self.server == "ollama" or ":11434/" in self.base_url

    @property
    def constrained(self) -> bool:
        """Whether a JSON Schema forces each reply to be one action or the final answer."""
        return self.options.get("tool_calls") == "constrained"

    @property
    def may_change_over(self) -> bool:
        """Whether it makes native calls for now, on a server that can constrain its replies."""
        return self.options.get("tool_calls") == "auto"

    def changed_over(self) -> "Model":
        return replace(self, options=self.options | {"tool_calls": "constrained"})

    def after(self, logged: "Model | None") -> "Model":
        """This model, still constrained if it changed over earlier in the session."""
        same = logged and (logged.name, logged.base_url) == (self.name, self.base_url)
        if logged and same and logged.constrained and self.may_change_over:
            return self.changed_over()
        return self


def keeps_reasoning(old: Model | None, new: Model | None) -> bool:
    """An imported session names only an alias. Its reasoning stays valid where it is plain text."""
    if old is None or new is None or old.name or old.alias != new.alias:
        return False
    return new.type in ("kimi", "openai", "anthropic") and "claude" not in new.quirks


class LoginRef(Struct, frozen=True):
    """Which stored login holds a key."""

    provider: str
    base_url: str  # as it was stored; a later login for another server is not this one


class Access(Struct, frozen=True):
    """Credentials and deadlines for one endpoint. Never logged."""

    api_key: str = ""
    api_key_command: str = ""  # prints a key; run again once when the key is refused
    login: LoginRef | None = None  # where `api_key` came from, and is looked up for each request
    is_token: bool = False  # the key goes as a bearer token, whatever the protocol's own header is
    headers: dict[str, str] = {}
    key_hint: str | None = None  # what to check if the key is refused
    first_byte_timeout_s: float = 0  # 0 picks the default, which is longer for local models
    idle_timeout_s: float = 0

    def __repr__(self) -> str:
        return "Access(...)"
