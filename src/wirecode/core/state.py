"""One agent's state. Only `fold.apply` changes it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct, field

from wirecode.core import records as r
from wirecode.core.actions import Mode, ToolTraits
from wirecode.llm.lessons import Lesson, subject
from wirecode.llm.messages import Finish, Message, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model

T = TypeVar("T")
Ask = r.ApprovalAsked | r.QuestionAsked


class Link(Struct, Generic[T], frozen=True, eq=False):
    """An immutable list that grows at its head, so every branch shares its past."""

    seq: int
    item: T
    parent: Link[T] | None

    def __eq__(self, other: object) -> bool:
        # A loop, because comparing field by field would recurse once per link.
        return isinstance(other, Link) and all(
            a is not None and b is not None and (a.seq, a.item) == (b.seq, b.item)
            for a, b in zip_longest(walk(self), walk(other))
        )


def walk(link: Link[T] | None, since: int = 0) -> Iterator[Link[T]]:
    """Newest first, back to the record numbered `since`."""
    while link is not None and link.seq >= since:
        yield link
        link = link.parent


class TurnStart(Struct, frozen=True):
    turn: int
    input: r.Input


class Branch(Struct, frozen=True):
    """What a rewind takes back."""

    history: Link[Message] | None = None
    turns: Link[TurnStart] | None = None
    requests: Link[r.Input] | None = None  # delivered input that somebody asked for
    files: Link[r.FileSeen] | None = None
    told: dict[str, str] = {}  # the last news on each topic that the model can still see
    summary: r.CompactionComplete | None = None
    media_from: int = 0  # earlier images and videos are not sent
    epoch: int = 0
    measured: int = 0  # tokens in the last request, as the provider counted them
    unmeasured: int = 0  # our estimate of what was added since
    features: dict[str, Any] = {}  # the slices that rewind, by feature

    def turn_ids(self) -> set[int]:
        return {link.item.turn for link in walk(self.turns)}

    def seen(self, path: str) -> str | None:
        """The hash of the content that this agent last read or wrote at `path`."""
        link = self.files
        while link is not None and link.item.path != path:  # `walk` takes three times as long
            link = link.parent
        return link.item.hash if link else None


class TurnSummary(Struct):
    """What stays known of a turn. Its `root` is the turn of the prompt that caused it."""

    root: int
    latest: int  # on a root: the last turn that its prompt has caused so far
    attendance: r.Attendance = ()
    end: r.TurnEnded | None = None
    answer: str = ""


class Work(Struct, kw_only=True):
    """A subagent, a background command or a command of the user's, from start to report."""

    id: str
    kind: Literal["agent", "process", "shell"]
    phase: Literal["spawned", "running", "reporting", "done"]
    seq: int  # of the record that began it
    time: int
    owner: str  # the agent that hears of its end
    cause: int  # the main agent's turn that led to it; 0 for the user's own
    description: str
    background: bool = True
    depth: int = 1
    output: str = ""  # the file that holds a command's output
    spawned: r.AgentSpawned | None = None
    base: str = ""  # the commit that its worktree began at
    status: r.Status | None = None  # from reporting on
    reason: str = ""
    ended: int = 0  # the seq from which on it was reporting
    report: str = ""
    totals: r.Totals | None = None
    earlier: Work | None = None  # the same subagent's last assignment

    @property
    def is_users(self) -> bool:
        """No call began it, so it belongs to no turn."""
        return self.kind == "shell" or (self.spawned is not None and not self.spawned.call_id)


class Span(Struct):
    """A stretch of time whose changes to files belong to one turn. At most one is open."""

    turn: int
    before: str  # snapshots; empty where none could be taken
    after: str | None = None  # None while it is open
    covered: set[str] = set()  # paths that its snapshots include by name
    mentioned: set[str] = set()  # paths that a command's text named
    targets: set[str] = set()  # those of them that it was seen to write
    guests: dict[str, int] = {}  # paths that belong to another turn, whose call named them
    seq: int = 0  # of its first record
    time: int = 0
    clock: float | None = None  # the workspace's own, when it opened
    ended: int | None = None  # the time from which on its changes are all made
    note: str = ""  # what they leave out
    named_only: bool = False  # every change so far was to a path in `covered`
    crashed: bool = False
    silent_since: int | None = None  # after a crash, from when on only others changed files

    @property
    def owners(self) -> set[int]:
        return {self.turn, *self.guests.values()}


class Undone(Struct):
    """A rewind that a redo can still take back."""

    rewind: r.Rewind
    files: r.RewindBegin | None
    dropped: list[r.Input]  # waiting input that the undone turns had caused


class Setup(Struct):
    """What an agent runs with, as `config.update` records leave it."""

    model: Model | None = None
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    traits: dict[str, ToolTraits] = {}
    cwd: str = ""
    ssh: str = ""
    profile: str = ""
    add_dirs: tuple[str, ...] = ()
    sandbox: bool = False
    cache_key: str = ""
    # What follows from those.
    overhead: int = 0  # estimated tokens of the system prompt and tools
    epoch: int = 0
    window: int = 0  # the context size, once a provider has corrected the configured one
    cwds: list[str] = []  # every folder that it has worked in, the latest first
    # What other records add.
    fallbacks: tuple[Model, ...] = ()
    replaced: tuple[Model, ...] = ()  # those that a fallback took over from in this turn
    learned: dict[str, tuple[Lesson, ...]] = {}  # by subject

    @property
    def chosen(self) -> Model | None:
        """The model that was asked for, even while a fallback stands in for it."""
        return self.replaced[0] if self.replaced else self.model

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        return self.learned.get(subject(self.model), ()) if self.model else ()


class Past(Struct):
    """What undo needs."""

    spans: list[Span] = []
    heads: dict[int, Branch] = {}  # the branch just before each turn and each rewind
    restored: set[int] = set()  # turns whose files alone were taken back, past any redo
    rewinding: r.RewindBegin | None = None
    undone: list[Undone] = []
    restores: list[r.RewindBegin] = []  # every one, since each holds what it replaced

    @property
    def open_span(self) -> Span | None:
        return self.spans[-1] if self.spans and self.spans[-1].after is None else None


class Ledger(Struct):
    """What never rewinds."""

    created: int = 0
    title: str = ""
    last_prompt: str = ""
    source: str = ""
    hosting: r.Hosting | None = None
    limits: r.Limits = field(default_factory=r.Limits)
    terms: r.Terms = field(default_factory=r.Terms)
    mode: r.SetMode | None = None
    grants: list[str] = []
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    call_ids: set[str] = set()
    inputs: dict[str, int | None] = {}  # the turn that took each; 0 while it waits, None if dropped
    turns: dict[int, TurnSummary] = {}
    last_turn: int = 0
    work: dict[str, Work] = {}
    open_work: dict[str, Work] = {}  # those of them that are not done
    features: dict[str, Any] = {}  # the slices that stay, by feature


class Call(Struct):
    """A tool call of the open step. It is "queued" once a user has approved it."""

    call: ToolCall
    seq: int  # of its reply
    phase: Literal["gating", "awaiting approval", "queued", "running", "done"] = "gating"
    advice: r.CallAdvised | None = None
    asked: list[r.ApprovalAsked] = []
    began: int = 0  # the time at which it started to run
    rejoins: bool = False
    detached: bool = False
    answers: dict[str, r.QuestionAnswered] = {}
    result: Message | None = None


class Thinking(Struct, frozen=True):
    """A request is in flight."""

    seq: int  # of its `step.begin`


class Retrying(Struct, frozen=True):
    """A request failed, and another follows after a wait."""

    until: int


class Answered(Struct, frozen=True):
    """The model's last reply made no call."""

    finish: Finish


class Compaction(Struct):
    begin: r.CompactionBegin
    stage: int = 0
    refused: int = 0  # replies that were no summary


class Turn(Struct):
    """The facts from which `turn.phase` tells what the turn is doing."""

    id: int
    seq: int
    time: int
    origin: str = "user"
    opening: r.Input | None = None  # its prompt, until that enters the history
    step: Thinking | Retrying | Answered | None = None  # None while the model owes a reply
    attempts: int = 0
    asked_at: int = 0  # the time of the first of those attempts
    steps: int = 0
    nudged: dict[str, int] = {}  # messages that we added, by origin
    compaction: Compaction | None = None
    allowed: tuple[str, ...] = ()  # the rules that its inputs have brought
    compactions: int = 0  # since the last successful step
    stopping: r.TurnStopping | None = None


class State(Struct):
    setup: Setup = field(default_factory=Setup)
    ledger: Ledger = field(default_factory=Ledger)
    past: Past = field(default_factory=Past)
    branch: Branch = field(default_factory=Branch)
    inbox: dict[str, r.Input] = {}
    held: bool = False
    handed_over: bool = False  # what is open was left on purpose, and not by a crash
    turn: Turn | None = None
    calls: dict[str, Call] = {}  # in call order
    asks: dict[str, Ask] = {}
    seq: int = 0
    time: int = 0
    worked_at: int = 0  # the time of the last record that shows work going on

    @property
    def epoch(self) -> int:
        """The `seq` from which each request has extended the one before."""
        return max(self.setup.epoch, self.branch.epoch)

    @property
    def window(self) -> int:
        return self.setup.window or (self.setup.model.window if self.setup.model else 0)

    @property
    def tokens(self) -> int:
        """The size of the next request, results that were not sent yet included."""
        return (self.branch.measured or self.setup.overhead) + self.branch.unmeasured

    @property
    def next_input(self) -> r.Input | None:
        """What would start the next turn."""
        if self.held:
            return None
        return next((item for item in self.inbox.values() if wakes(item)), None)

    @property
    def last_ended(self) -> TurnSummary | None:
        turns = self.ledger.turns
        return next((turns[id] for id in reversed(turns) if turns[id].end), None)


def wakes(item: r.Input) -> bool:
    """Whether waiting input starts a turn by itself."""
    return isinstance(item, r.TurnPrompt) or item.wakes


class StateView:
    """An agent's live state for tools and features, through which nothing can be changed."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def branch(self) -> Branch:
        return self._state.branch

    @property
    def model(self) -> Model | None:
        return self._state.setup.model

    @property
    def cwd(self) -> str:
        return self._state.setup.cwd

    @property
    def profile(self) -> str:
        return self._state.setup.profile

    @property
    def add_dirs(self) -> tuple[str, ...]:
        return self._state.setup.add_dirs

    @property
    def title(self) -> str:
        return self._state.ledger.title

    @property
    def window(self) -> int:
        return self._state.window

    @property
    def tokens(self) -> int:
        return self._state.tokens

    @property
    def seq(self) -> int:
        return self._state.seq

    @property
    def turns(self) -> int:
        return self._state.ledger.last_turn

    @property
    def mode(self) -> Mode:
        return self._state.ledger.mode.mode if self._state.ledger.mode else "manual"

    @property
    def terms(self) -> r.Terms:
        return self._state.ledger.terms

    @property
    def in_turn(self) -> bool:
        return self._state.turn is not None

    @property
    def compacting(self) -> bool:
        return bool(self._state.turn and self._state.turn.compaction)

    @property
    def queued(self) -> int:
        return len(self._state.inbox)

    def description_of(self, task: str) -> str:
        """Of the main agent: what a piece of work is called."""
        work = self._state.ledger.work.get(task)
        return work.description if work else ""

    def assignment(self, agent: str) -> r.AgentSpawned | None:
        """Of the main agent: the latest that a subagent was given."""
        work = self._state.ledger.work.get(agent)
        return work.spawned if work else None

    @property
    def assignments(self) -> dict[str, r.AgentSpawned]:
        """Of the main agent: the session's subagents that have yet to report."""
        open_work = self._state.ledger.open_work
        return {id: work.spawned for id, work in open_work.items() if work.spawned}

    def nudges(self, origin: str) -> int:
        """How many messages of this origin were added in the running turn."""
        return self._state.turn.nudged.get(origin, 0) if self._state.turn else 0

    @property
    def tool_names(self) -> set[str]:
        return {tool.name for tool in self._state.setup.tools}

    def has_tool(self, name: str) -> bool:
        return name in self.tool_names

    def seen(self, path: str) -> str | None:
        return self._state.branch.seen(path)

    def slice(self, feature: str, default: T) -> T:
        return slice_of(self._state, feature, default)


def slice_of(state: State, feature: str, default: T) -> T:
    """A feature's own part of the state, which is immutable."""
    own: T = state.branch.features.get(feature, state.ledger.features.get(feature, default))
    return own
