"""One agent's state. Only `fold.apply` changes it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Generic, Literal, TypeVar

from msgspec import Struct, field

from wirecode.core import records as r
from wirecode.llm.messages import Finish, Message, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model

T = TypeVar("T")
Input = r.TurnPrompt | r.TurnSteer
TRY_AGAIN = "try_again"  # the origin of a reminder that a reply left the work unfinished
BAD_SUMMARY = "BAD_SUMMARY"  # the code of a step that was asked for a summary and gave none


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


class Branch(Struct, frozen=True):
    """What a rewind takes back."""

    history: Link[Message] | None = None
    turns: Link[tuple[int, Input]] | None = None
    files: Link[r.FileSeen] | None = None
    todos: tuple[r.Todo, ...] = ()
    plan: bool = False
    told: dict[str, str] = {}  # the last news on each topic that the model can still see
    summary: r.CompactionComplete | None = None
    media_from: int = 0  # earlier images and videos are not sent
    epoch: int = 0
    measured: int = 0  # tokens in the last request, as the provider counted them
    unmeasured: int = 0  # our estimate of what was added since


class GoalSpent(Struct):
    turns: int = 0
    tokens: int = 0
    ms: int = 0


class Ledger(Struct):
    """What never rewinds."""

    created: int = 0
    model: Model | None = None
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    overhead: int = 0  # estimated tokens of the system prompt and tools
    epoch: int = 0
    window: int = 0  # the context size, once a provider has corrected the configured one
    cwd: str = ""
    cwds: list[str] = []  # every folder that it has worked in, the latest first
    ssh: str = ""
    profile: str = ""
    add_dirs: tuple[str, ...] = ()
    sandbox: bool = False
    cache_key: str = ""
    title: str = ""
    last_prompt: str = ""
    source: str = ""
    mode: r.SetMode | None = None
    grants: list[str] = []
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    turns: int = 0
    last_end: r.TurnEnded | None = None
    call_ids: set[str] = set()
    input_ids: set[str] = set()
    goal: r.Goal | None = None
    goal_spent: GoalSpent = field(default_factory=GoalSpent)
    children: dict[str, r.AgentSpawned] = {}
    finished: dict[str, r.AgentFinished] = {}
    tasks: dict[str, r.TaskStarted] = {}
    ended: dict[str, r.TaskEnded] = {}
    checkpoints: dict[tuple[int, str], str] = {}  # by turn and phase
    covered: dict[int, set[str]] = {}  # what they include by name
    uncovered: dict[int, str] = {}  # what a turn's checkpoints leave out
    heads: dict[int, Branch] = {}  # the branch just before each turn and each rewind
    restored: set[int] = set()  # turns whose files alone were taken back, past any redo
    rewinding: r.RewindBegin | None = None
    undone: list[tuple[r.Rewind, r.RewindBegin | None]] = []  # what a redo can bring back


class Call(Struct):
    """A tool call of the open step. It is "queued" once a user has approved it."""

    call: ToolCall
    phase: Literal["gating", "awaiting approval", "queued", "running", "done"] = "gating"
    asked: list[r.ApprovalAsked] = []
    rejoins: bool = False
    answers: dict[str, r.QuestionAnswered] = {}
    result: Message | None = None


class Turn(Struct):
    id: int
    seq: int
    origin: str = "user"
    opening: Input | None = None  # its prompt, until that enters the history
    request: int = 0  # the `step.begin` in flight
    retry: r.StepFailed | None = None  # the failure being waited out
    attempts: int = 0
    steps: int = 0
    finish: Finish | None = None  # None while the model owes a reply
    nudged: dict[str, int] = {}  # messages that we added, by origin
    compaction: r.CompactionBegin | None = None
    stage: int = 0
    bad_summaries: int = 0  # in this compaction
    compactions: int = 0  # since the last successful step
    stopping: r.TurnStopping | None = None


class State(Struct):
    ledger: Ledger = field(default_factory=Ledger)
    branch: Branch = field(default_factory=Branch)
    inbox: dict[str, Input] = {}
    held: bool = False
    turn: Turn | None = None
    calls: dict[str, Call] = {}  # in call order
    asks: dict[str, r.ApprovalAsked | r.QuestionAsked] = {}
    seq: int = 0
    time: int = 0

    @property
    def epoch(self) -> int:
        """The `seq` from which each request has extended the one before."""
        return max(self.ledger.epoch, self.branch.epoch)

    @property
    def window(self) -> int:
        return self.ledger.window or (self.ledger.model.window if self.ledger.model else 0)

    @property
    def tokens(self) -> int:
        """The size of the next request, results that were not sent yet included."""
        return (self.branch.measured or self.ledger.overhead) + self.branch.unmeasured

    @property
    def next_input(self) -> Input | None:
        """What would start the next turn."""
        waking = (i for i in self.inbox.values() if isinstance(i, r.TurnPrompt) or i.wakes)
        return None if self.held else next(waking, None)

    @property
    def busy(self) -> bool:
        goal = self.ledger.goal
        return bool(self.turn or self.next_input or (goal and goal.status == "active"))

    def seen(self, path: str) -> str | None:
        """The hash of the content that this agent last read or wrote at `path`."""
        return next((f.item.hash for f in walk(self.branch.files) if f.item.path == path), None)
