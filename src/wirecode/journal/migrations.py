"""What a log of an earlier version did not say, added to its records as they are read.

The names here are frozen: they are what that version knew, whatever today's tables hold.
"""

import re
from collections.abc import Callable

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.actions import ToolTraits
from wirecode.llm.model import Model

Migration = Callable[[r.Record], r.Record]
_TRAITS_IN_VERSION_1 = {
    "Read": ToolTraits("read", "path"),
    "ReadMediaFile": ToolTraits("read", "path"),
    "Write": ToolTraits("edit", "path"),
    "Edit": ToolTraits("edit", "path"),
    "Grep": ToolTraits("search", "pattern"),
    "Glob": ToolTraits("search", "pattern"),
    "Bash": ToolTraits("execute", "command"),
    "FetchURL": ToolTraits("fetch", "url"),
    "WebSearch": ToolTraits("fetch", "query"),
    "Agent": ToolTraits("other", "description"),
    "TodoList": ToolTraits("think"),
    "EnterPlanMode": ToolTraits("switch_mode"),
    "ExitPlanMode": ToolTraits("switch_mode"),
}


class FromVersion1:
    """For one log, read in order. It remembers the model that the log last named."""

    def __init__(self) -> None:
        self._model: Model | None = None

    def __call__(self, record: r.Record) -> r.Record:
        if type(record) is r.ConfigUpdate:
            if record.tools is not None or self._model is None:
                record.traits = _TRAITS_IN_VERSION_1
            record.keeps_epoch = self._adopts_reasoning(record.model)
            record.model = record.model and _with_quirks(record.model)
            self._model = record.model or self._model
        elif type(record) is r.AgentSpawned:
            record.resume_hint = f'To go on, call Agent with resume="{record.id}".'
        return record

    def _adopts_reasoning(self, new: Model | None) -> bool:
        old = self._model
        if old is None or new is None or old.name or old.alias != new.alias:
            return False
        signed = any(word in new.name.lower() for word in ("claude", "opus", "sonnet", "haiku"))
        return new.type in ("kimi", "openai", "anthropic") and not signed


def _with_quirks(model: Model) -> Model:
    """Version 1 read these from the name, and its requests must be rebuilt as they were sent."""
    name = model.name
    found = {
        "adaptive_thinking": re.search(r"claude-(?!3|\w+-4(?![-.][6-9]))", name),
        "claude": "claude" in name,
        "max_completion_tokens": re.match(r"o\d|gpt-[5-9]", name),
        "responses": re.match(r"gpt-(5\.[4-9]|[6-9])", name)
        and "//api.openai.com" in model.base_url,
        "thinking_budget": "gemini-2" in name,
        "typed_schemas": "kimi" in name,
        "media_after_results": model.type in ("google-genai", "vertexai"),
    }
    model = replace(model, quirks=tuple(quirk for quirk, holds in found.items() if holds))
    if model.type == "kimi" and name.startswith("kimi-k3"):
        return replace(model, efforts=("low", "high", "max"))
    if model.effort != "off":
        return model
    if re.search(r"fable|mythos|k2\.7-code", name):
        return replace(model, capabilities=(*model.capabilities, "always_thinking"))
    if re.match(r"o\d|gpt-5(-|$)|gpt-oss|gemini-2.*pro", name.rpartition("/")[2]):
        return replace(model, efforts=("low",))
    return model


# Each makes what takes one log's records from that version to the next.
MIGRATIONS: dict[int, Callable[[], Migration]] = {1: FromVersion1}
