"""What a person is shown of a session. `projection` makes these from records.

An item keeps its `id` for good, and a later item with the same `id` replaces it.
"""

from typing import Any, Literal

from msgspec import Struct

from wirecode.core.actions import Display, ToolKind
from wirecode.core.records import MAIN, Failure, Status, Totals
from wirecode.llm.messages import Finish, Media, Usage


class Item(Struct, tag_field="kind", kw_only=True, omit_defaults=True):
    """The projection stamps these fields."""

    id: str = ""
    agent: str = MAIN  # whose conversation it is in
    seq: int = 0  # of the record that began it
    updated: int = 0  # the `seq` of the record that last changed it
    time: int = 0  # of that record
    turn: int = 0  # of its agent; 0 between turns
    undone: bool = False  # a rewind took its turn back. Known in pages, not in live updates


class TurnStart(Item, tag="turn.start"):
    origin: str


class TurnEnd(Item, tag="turn.end"):
    status: Status
    error: Failure | None = None
    reason: str = ""
    answer: str = ""  # the turn's last words
    output: str | None = None  # those words as JSON that fits the run's schema, if it has one
    stopping: bool = False  # the outcome is known, but what still runs is being ended


class Prompt(Item, tag="prompt"):
    """Somebody's words, at the place where the model reads them."""

    text: str
    origin: str
    attached: tuple[str, ...] = ()  # files and skills that came with it
    media: tuple[Media, ...] = ()


class Aside(Item, tag="aside"):
    """What Wirecode told the model. Most clients leave it out."""

    text: str
    origin: str


class Reply(Item, tag="reply"):
    """While it streams, its agent's `assistant.delta` and `thinking.delta` events extend it."""

    state: Literal["streaming", "done", "discarded"]
    text: str = ""
    thinking: str = ""
    media: tuple[Media, ...] = ()
    finish: Finish | None = None
    calls: int = 0
    warning: str | None = None  # it was cut short, but the turn goes on


class Spent(Item, tag="spent"):
    """What one request used."""

    model: str
    usage: Usage
    cost: float | None = None


class Retry(Item, tag="retry"):
    error: Failure
    attempt: int  # the one that failed
    max_attempts: int
    delay_ms: int


class Call(Item, tag="call"):
    """While it runs, `tool.progress` events with its `call_id` extend its `output`."""

    call_id: str
    name: str
    tool_kind: ToolKind
    headline: str  # the argument that best tells it from other calls of its tool
    arguments: str
    state: Literal["waiting", "asking", "running", "done", "failed"]
    began: int = 0
    output: str = ""
    display: Display | None = None  # a preview while it is asked about, then the result's
    proposal: str | None = None  # Markdown that the user was asked to approve; it stays
    media: tuple[Media, ...] = ()


class Shell(Item, tag="shell"):
    """A command of the user's own. Its `tool.progress` events have its `call_id`."""

    call_id: str
    command: str
    state: Literal["running", "done", "failed"]
    began: int
    output: str = ""


class Subagent(Item, tag="subagent"):
    """One assignment. The subagent's own items have its `agent_id` as their `agent`."""

    agent_id: str
    call_id: str
    profile: str
    description: str
    background: bool
    state: Literal["running"] | Status
    began: int
    reason: str = ""
    report: str = ""
    totals: Totals | None = None
    part: int = 0  # counted from 1, if its call started several
    waiting: bool = False  # for a place among those


class Compaction(Item, tag="compaction"):
    state: Literal["running", "done", "cancelled"]
    summary: str = ""
    tokens_before: int = 0
    tokens_after: int = 0


class Rewound(Item, tag="rewind"):
    turns: tuple[int, ...]
    redo: bool
    files_only: bool


class Notice(Item, tag="notice"):
    """A line for the user. A "message" is somebody else's words, under a `title`."""

    level: Literal["info", "change", "warning", "message"]
    text: str
    title: str = ""


class Check(Struct, frozen=True):
    title: str
    status: Literal["pending", "in_progress", "done"]


class Checklist(Item, tag="checklist"):
    """The agent's plan of work, as it now stands."""

    entries: tuple[Check, ...]


AnyItem = (
    TurnStart
    | TurnEnd
    | Prompt
    | Aside
    | Reply
    | Spent
    | Retry
    | Call
    | Shell
    | Subagent
    | Compaction
    | Rewound
    | Notice
    | Checklist
)


class Page(Struct):
    items: list[AnyItem]  # oldest first
    more: bool  # there are earlier ones
    seq: int  # of the last record that it reflects


class Summary(Struct, frozen=True):
    """What a feature has to say when a run with nobody watching ends."""

    text: str
    data: dict[str, Any]  # the same for scripts
    exit_code: int


class Shown(Struct, frozen=True):
    """What a feature wants clients to keep in view."""

    badge: str | None = None  # a word or two for the status bar
    checklist: tuple[Check, ...] = ()
