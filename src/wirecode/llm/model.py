"""Which model to call, and how to reach it."""

from typing import Literal

from msgspec import Struct

from wirecode.llm.messages import Json

ProviderType = Literal[
    "kimi", "openai", "openai_responses", "anthropic", "google-genai", "vertexai"
]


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

    @property
    def small(self) -> bool:
        """Whether it does better with a short prompt and a few plain tools."""
        return bool(self.options.get("small"))


class Access(Struct, frozen=True):
    """Credentials and deadlines for one endpoint. Never logged."""

    api_key: str = ""
    api_key_command: str = ""  # prints a key; run again once when the key is refused
    headers: dict[str, str] = {}
    first_byte_timeout_s: float = 0  # 0 picks the default, which is longer for local models
    idle_timeout_s: float = 0

    def __repr__(self) -> str:
        return "Access(...)"
