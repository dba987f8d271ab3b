"""The values that cross the contract, besides events."""

from typing import Any, Literal

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.items import Check
from wirecode.llm.messages import Usage

ExportFormat = Literal["markdown", "html", "zip"]


class Options(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to open a session. Most fields are the command-line flag of the same name."""

    cwd: str = ""
    ssh: str = ""
    model: str = ""
    base_url: str = ""
    effort: str = ""
    fallback_models: tuple[str, ...] = ()
    mode: Mode | None = None
    keep_mode: bool = False  # go on in the logged mode, whoever chose it
    needs_model: bool = True  # False for work on the log and files alone, such as a rewind
    agent: str = ""
    agent_file: str = ""
    skills_dirs: tuple[str, ...] = ()
    plugin_dirs: tuple[str, ...] = ()
    add_dirs: tuple[str, ...] = ()
    worktree: bool | str = False  # a new one, or the one with this name, which is made if need be
    sandbox: bool = False
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    tools: tuple[str, ...] | None = None  # None is all
    append_system_prompt: str = ""
    output_schema: dict[str, Any] | None = None
    ephemeral: bool = False
    max_steps: int = 0
    max_cost: float = 0
    max_tokens: int = 0
    approvals: bool = False  # somebody will answer these
    questions: bool = False

    @property
    def attendance(self) -> r.Attendance:
        approvals: r.Attendance = ("approvals",) if self.approvals else ()
        return (*approvals, "questions") if self.questions else approvals


class Opened(Struct):
    id: str
    seq: int
    notices: list[str]
    hold: int = 0  # tells this opening from another of the same session on one connection


class SessionInfo(Struct, rename="camel"):
    id: str
    session_dir: str
    work_dir: str = ""
    title: str = ""
    last_prompt: str = ""
    created_at: int = 0
    updated_at: int = 0
    turns: int = 0
    last_turn_reason: r.Status | None = None
    pending: bool = False  # has unfinished work
    last_answer: str = ""  # its start
    hosted: bool = False  # it last ran in a server


class SessionFacts(Struct, kw_only=True):
    """What only the whole of a stored session's logs can tell."""

    id: str
    title: str
    source: str  # what it was forked or imported from
    cwd: str
    ssh: str
    model: str
    usage: Usage  # of all its agents
    cost: float | None
    subagents: list[str]


class SearchHit(Struct, kw_only=True):
    session: str
    seq: int
    label: str  # who or what said it
    excerpt: str


class Verification(Struct, kw_only=True):
    records: int
    requests: int  # rebuilt, and equal to their logged digest
    problems: list[str]
    warnings: list[str]


class RebuiltRequest(Struct):
    body: bytes
    digest: str
    logged_digest: str | None  # of what was sent; a request that failed may have none


class CheckOutcome(Struct):
    exit_code: int | None  # None after a timeout
    output: str


Level = Literal["ok", "warning", "problem"]  # only a problem stops Wirecode from working


class Finding(Struct):
    check: str
    level: Level
    text: str


LiveLevel = Literal["ok", "warning", "problem", "skipped"]


class LivePlan(Struct, kw_only=True):
    """What the live checks would ask, and are expected to spend."""

    model: str
    type: str
    server: str
    checks: list[str]
    tokens: int
    cost: float | None


class Exchange(Struct, kw_only=True):
    """One request of a live check, without its headers."""

    request: dict[str, Any]
    stream: str = ""  # as it came
    reply: dict[str, Any] | None = None  # as it was read
    error: str | None = None
    usage: Usage = Usage()


class LiveResult(Struct, kw_only=True):
    check: str
    level: LiveLevel
    text: str
    notes: list[str] = []
    seconds: float = 0
    usage: Usage = Usage()
    cost: float | None = None
    exchanges: list[Exchange] = []


class AgentUsage(Struct):
    id: str
    profile: str
    model: str
    usage: Usage
    cost: float | None


class TaskInfo(Struct):
    id: str
    kind: str
    description: str
    status: str  # "running", or how it ended
    reason: str = ""


class Queued(Struct):
    """Somebody's words that have yet to reach the model."""

    id: str
    text: str
    steers: bool


class Inventory(Struct, frozen=True):
    """What a session has taken from the user's and the project's files, and what it has not."""

    loaded: list[str]
    passed_over: list[str]  # each with its cause


class SessionStatus(Struct, kw_only=True):
    id: str
    folder: str
    seq: int
    title: str
    last_prompt: str
    cwd: str
    ssh: str
    add_dirs: tuple[str, ...]
    sandbox: bool
    model: str
    effort: str
    mode: Mode
    busy: bool
    pending: bool  # a crash left work that `recover` would finish
    rewinding: Literal["undo", "redo"] | None  # among that work
    held: bool
    queue: list[Queued]
    asks: list[r.ApprovalAsked | r.QuestionAsked]
    badges: list[str]  # from features, for the status bar
    checklist: list[Check]
    tasks: list[TaskInfo]
    tokens: int
    window: int
    usage: Usage
    cost: float | None
    agents: list[AgentUsage]


class Result(Struct):
    """How a prompt or the latest turn ended, and its last words."""

    seq: int
    text: str = ""
    status: r.Status | None = None
    error: r.Failure | None = None
    reason: str = ""
    structured_output: Any = None  # the value in `text`, if a schema was given


class CommandInfo(Struct):
    """What `/name` does. One that `prompts` adds its text to the conversation, as a skill does."""

    name: str
    description: str
    aliases: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # completions of its first argument
    prompts: bool = False


class Choice(Struct, frozen=True):
    label: str
    command: str  # to run if it is chosen
    detail: str = ""
    current: bool = False


class CommandResult(Struct, kw_only=True, omit_defaults=True):
    """What a slash command has to show. A client renders the parts that it has, in order."""

    title: str = ""
    rows: list[tuple[str, str]] = []
    text: str = ""
    diff: str = ""
    choices: list[Choice] = []  # under `title`; a client that cannot ask lists them
    session: str | None = None  # another session, to go on in
    data: dict[str, Any] = {}  # for a client that has more to do with it


class RewindPoint(Struct):
    turn: int
    seq: int
    time: int
    prompt: str
    changed_files: bool


class Version(Struct, frozen=True, kw_only=True):
    """The files as a prompt left them or, unless `by_turn`, as it found them."""

    snapshot: str
    turn: int
    prompt: str
    by_turn: bool


class Trial(CheckOutcome):
    has_ignored_files: bool


class Rewound(Struct):
    """What a rewind or redo did, or would do."""

    turns: tuple[int, ...]
    prompt: str = ""  # of the earliest turn taken back
    restored: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # left alone
    diff: str = ""
    notes: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()  # among `restored`
    unnamed: tuple[str, ...] = ()  # among `restored`: changed while a command ran, by whomever
    reasons: dict[str, str] = {}  # why each of `skipped` was
    complete: bool = True  # False if files were asked for that could not be restored


class Replaced(Struct, kw_only=True):
    """The files that one rewind or redo deleted or overwrote, which can be brought back."""

    number: int
    time: int
    redo: bool
    turns: tuple[int, ...]
    paths: tuple[str, ...] | None  # None if they are no longer stored


DiffKind = Literal["session", "working", "branch", "commit", "worktree"]


class FileDiff(Struct, kw_only=True):
    path: str  # from the project's root
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None  # before a rename
    added: int  # lines
    removed: int
    binary: bool
    patch: str  # as git prints it


class Diff(Struct, kw_only=True):
    about: str  # what has changed, such as "the working tree"
    files: list[FileDiff]
    added: int
    removed: int
    notes: list[str]  # on what is left out


class Worktree(Struct, frozen=True, kw_only=True):
    name: str
    path: str
    branch: str | None
    origin: str  # the checkout that it came from, and that a merge writes to


class Merged(Struct, kw_only=True):
    """What a merge did, or would do. With any conflict it does nothing."""

    name: str
    into: str
    applied: bool = False
    files: list[str] = []
    marked: list[str] = []  # among `files`: with conflict markers, as was asked for
    conflicts: dict[str, str] = {}  # each with its cause


class LiveSession(Struct, kw_only=True):
    """A session that some process has open."""

    id: str
    state: Literal["waiting", "interrupted", "running", "idle"]
    cwd: str
    title: str
    since: int  # the time from which on it has been in that state
    asks: list[str] = []  # what it waits for, a line each
    pid: int
    hosted: bool  # by the server, so that any client can join it


class ModelInfo(Struct, kw_only=True):
    name: str  # as `set_model` takes it
    provider: str
    window: int | None = None
    price: tuple[float, float] | None = None  # dollars per million tokens, in and out
    problem: str | None = None  # why it cannot be used yet

    @property
    def dollars(self) -> tuple[str, str] | None:
        return (f"${self.price[0]:.2f}", f"${self.price[1]:.2f}") if self.price else None


class ModelList(Struct):
    models: list[ModelInfo]
    problems: list[str]  # with providers that could not be asked


class KnownProvider(Struct, kw_only=True):
    """What a dialog that adds a model can fill in for a vendor or a local server."""

    name: str
    base_url: str
    own_base_url: str  # as the client's environment sets it, if it does
    key_variable: str | None
    default_model: str
    local: bool
    needs_url: bool = False  # each customer has their own


class LoginOption(Struct, kw_only=True):
    provider: str
    label: str
    in_browser: bool  # or else it takes a key
    logged_in: bool


class LoginOutcome(Struct, kw_only=True):
    text: str
    models: list[str]  # that it makes usable, as far as they are known
    default_model: str | None  # what a new session would now use


class ProjectTrust(Struct):
    root: str
    digest: str
    needs_trust: bool
    trusted: bool
    commands: list[str]


class Judgement(Struct):
    decision: str
    reason: str
    mode: Mode
    flag: str = ""


class ServerState(Struct):
    """Of a server that a feature connects to."""

    name: str
    state: str
    reason: str
    transport: str
    tools: int
    stderr: str
