"""Items, and what streams into them, as the protocol's session updates."""

import json
import os
from contextlib import suppress
from typing import Any

from acp import schema as s
from msgspec import Struct

from wirecode.acp import content
from wirecode.core import items as i
from wirecode.core.events import AssistantDelta, Notice, ThinkingDelta, ToolProgress
from wirecode.core.figures import span
from wirecode.core.records import MAIN, Event
from wirecode.core.text import clip, one_line

SHOWN_CHARS = 4000  # of a tool's output


class _OpenCall(Struct):
    fields: dict[str, Any]  # as it was announced
    running: bool = False
    output: str = ""


class UpdateMapper:
    """Updates only add, where items replace. So this keeps what the editor has been told of the
    reply and the calls in progress, and tells nothing twice.
    """

    def __init__(self, cwd: str) -> None:
        self.live = False  # from then on, the editor shows its user's prompts by itself
        self._cwd = cwd
        self._calls: dict[str, _OpenCall] = {}  # by the editor's id for them
        self._said = 0  # characters of the reply in progress
        self._thought = 0

    def updates(self, news: i.AnyItem | Event) -> list[Any]:
        """Subagents show their tool calls, and nothing else."""
        match news:
            case i.Call():
                return self._call(news)
            case ToolProgress(call_id, more) if call := self._calls.get(_id(news.agent, call_id)):
                call.output = (call.output + more)[-SHOWN_CHARS:]
                return [_progress(call, content=[content.code(call.output)])]
        return self._of_main(news) if news.agent == MAIN else []

    def about_call(self, agent: str, call_id: str, shown: list[Any]) -> s.ToolCallUpdate:
        """An open call, for a permission request."""
        return s.ToolCallUpdate(**self._calls[_id(agent, call_id)].fields, content=shown)

    def _of_main(self, news: i.AnyItem | Event) -> list[Any]:
        match news:
            case AssistantDelta(text):
                return self._say(text)
            case ThinkingDelta(text):
                return self._think(text)
            case i.Reply():
                return self._reply(news)
            case i.Prompt(text) if not self.live:
                return [s.UserMessageChunk(content=s.TextContentBlock(text=text))]
            case i.Retry(error, attempt, max_attempts, delay_ms) if self.live:
                plan = f"Attempt {attempt + 1} of {max_attempts} in {span(delay_ms / 1000)}."
                return [content.note(f"{error.message} {plan}")]
            case i.Compaction("done", tokens_before=before, tokens_after=after):
                return [content.note(f"Compacted the history from {before:,} to {after:,} tokens.")]
            case i.Notice(text=text, title=title):
                return [content.note(f"{title}: {text}" if title else text)]
            case Notice(text):
                return [content.note(text)]
        return []

    def _reply(self, reply: i.Reply) -> list[Any]:
        """What of it was not streamed: all of it, when a session is loaded."""
        rest = [*self._think(reply.thinking[self._thought :]), *self._say(reply.text[self._said :])]
        if reply.state != "streaming":
            self._said = 0
            self._thought = 0
        return rest

    def _say(self, text: str) -> list[Any]:
        self._said += len(text)
        return [content.message(text)] if text else []

    def _think(self, text: str) -> list[Any]:
        self._thought += len(text)
        return [s.AgentThoughtChunk(content=s.TextContentBlock(text=text))] if text else []

    def _call(self, item: i.Call) -> list[Any]:
        id = _id(item.agent, item.call_id)
        updates: list[Any] = []
        if id not in self._calls:
            self._calls[id] = _OpenCall(self._describe(id, item))
            updates.append(s.ToolCallStart(**self._calls[id].fields, status="pending"))
        call = self._calls[id]
        if item.state == "running" and not call.running:
            call.running = True
            updates.append(_progress(call, status="in_progress"))
        elif item.state in ("done", "failed"):
            del self._calls[id]
            shown = content.displayed(item.display, self._cwd)
            shown = shown or [content.code(clip(item.output, SHOWN_CHARS))]
            status = "failed" if item.state == "failed" else "completed"
            updates.append(_progress(call, status=status, content=shown))
        return updates

    def _describe(self, id: str, item: i.Call) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "tool_call_id": id,
            "title": f"{item.name} {one_line(item.headline)}".strip(),
            "kind": item.tool_kind,
        }
        with suppress(ValueError, RecursionError):
            fields["raw_input"] = json.loads(item.arguments)
        match fields:
            case {"raw_input": {"path": str(path)}}:
                fields["locations"] = [s.ToolCallLocation(path=os.path.join(self._cwd, path))]
        return fields


def _id(agent: str, call_id: str) -> str:
    return f"{agent}/{call_id}"


def _progress(call: _OpenCall, **fields: Any) -> s.ToolCallProgress:
    return s.ToolCallProgress(tool_call_id=call.fields["tool_call_id"], **fields)
