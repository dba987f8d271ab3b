"""What a log of an earlier version did not say, added to its records as they are read.

The names here are frozen: they are what that version knew, whatever today's tables hold.
"""

from collections.abc import Callable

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


# Each makes what takes one log's records from that version to the next.
MIGRATIONS: dict[int, Callable[[], Migration]] = {1: FromVersion1}
