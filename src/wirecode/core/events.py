"""Transient events, which skip the machines and the log, and the union of all events."""

from typing import Literal

from wirecode.core.items import AnyItem
from wirecode.core.records import Event, record_types


class AssistantDelta(Event, tag="assistant.delta"):
    text: str


class ThinkingDelta(Event, tag="thinking.delta"):
    text: str


class CallDelta(Event, tag="tool.call.delta"):
    """The model has begun to write a call of this tool."""

    name: str


class ToolProgress(Event, tag="tool.progress"):
    call_id: str
    text: str


class Waiting(Event, tag="waiting"):
    """What a turn is waiting for, where no record shows it; empty when that wait is over."""

    text: str


class Notice(Event, tag="notice"):
    text: str
    code: Literal["", "DISK_FULL", "DISK_OK", "DISCONNECTED"] = ""


# ---- For the SDK of one client, never for its listeners


class CaughtUp(Event, tag="caught_up"):
    """The log has been sent up to this number, which a damaged line may have had."""

    to: int


class ItemUpdate(Event, tag="item"):
    """For a client that listens for items. It follows the record that changed the item."""

    item: AnyItem


class ClientRequest(Event):
    """Work for a client, which hands in the outcome with `finish_request`."""

    id: str


class UserToolCall(ClientRequest, tag="tools.call_user_tool"):
    call_id: str
    name: str
    arguments: str


class BufferCall(ClientRequest, tag="buffers.call"):
    """Read the editor's text of this file or, given `text`, replace it."""

    path: str
    text: str | None = None


def event_types() -> tuple[type[Event], ...]:
    transient = (AssistantDelta, ThinkingDelta, CallDelta, ToolProgress, Waiting, Notice)
    return (*record_types(), *transient, CaughtUp, ItemUpdate, UserToolCall, BufferCall)
