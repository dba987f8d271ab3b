"""The kernel's lines of a log. `docs/reference/log-format.md` describes each.

Records are also the durable events that clients receive.
"""

from typing import Any, Literal

from msgspec import Struct

from wirecode.core.actions import Action, Display, Mode, ToolTraits
from wirecode.llm.lessons import Lesson
from wirecode.llm.messages import Finish, Message, Part, ToolCall, ToolSpec, Usage
from wirecode.llm.model import Model

MAIN = "main"
Status = Literal["completed", "failed", "cancelled"]
Attendance = tuple[Literal["approvals", "questions"], ...]  # what somebody is there to answer


class Event(Struct, tag_field="type", kw_only=True, omit_defaults=True):
    """Something that happened to an agent. The journal stamps these three fields."""

    seq: int = 0  # rises across all of a session's logs; 0 on a transient event
    time: int = 0  # milliseconds since 1970
    agent: str = MAIN

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Record(Event):
    """An event that is logged."""


class Failure(Struct, frozen=True, omit_defaults=True):
    code: str
    message: str
    status: int | None = None  # HTTP


# ---- Records that the kernel only carries


class Extension(Record, tag="ext"):
    """The envelope for a feature's records. `name` begins with the feature's own."""

    name: str
    data: Any = None


class Unknown(Record, tag="unknown"):
    """A line of a type that its reader does not know, kept whole so that it can be passed on."""

    fields: dict[str, Any]

    @property
    def type(self) -> str:
        return str(self.fields["type"])


# ---- Settings


class ConfigUpdate(Record, tag="config.update"):
    """Fields left as None keep their value."""

    model: Model | None = None
    system: str | None = None
    tools: tuple[ToolSpec, ...] | None = None
    cwd: str | None = None
    ssh: str | None = None
    profile: str | None = None
    add_dirs: tuple[str, ...] | None = None
    sandbox: bool | None = None
    cache_key: str | None = None  # a fork keeps it, and so shares the provider's cache
    traits: dict[str, ToolTraits] | None = None  # how to show a call, by tool
    keeps_epoch: bool = False  # earlier reasoning stays valid, as it may in an imported session


class Fallbacks(Record, tag="model.fallbacks"):
    """The models that may take over, in order."""

    models: tuple[Model, ...]


class Takeover(Record, tag="model.takeover"):
    """Another model answers for the rest of the turn."""

    model: Model
    reason: str
    wanted: bool = False  # by the turn's input; otherwise the chosen model has failed


class Handback(Record, tag="model.handback"):
    """The model that was chosen is in charge again."""


class Learned(Record, tag="model.learned"):
    """A refusal showed how the requests to one model on one server must change."""

    subject: str
    lesson: Lesson
    inherited: bool = False  # from the parent agent, so the user has been told


class Limits(Struct, frozen=True, omit_defaults=True):
    """Where the machines stop by themselves. A limit of 0 is none."""

    max_steps: int = 0  # replies in a turn
    max_cost: float = 0  # US dollars, for all agents together
    max_tokens: int = 0
    max_attempts: int = 0  # at one request; here 0 leaves it to the kind of failure
    max_fruitless: int = 8  # of anything that gets nowhere
    reserve: int = 50_000
    trigger_ratio: float = 0.85
    min_answer: int = 0  # characters; a shorter last reply is asked once to say more
    screened: bool = False  # a feature may refuse input, so none reaches the model unchecked


class LimitsUpdate(Record, tag="limits.update"):
    limits: Limits


class Terms(Struct, frozen=True, omit_defaults=True):
    """What one run adds to the configuration, for all of the session's agents."""

    allow: tuple[str, ...] = ()  # rules
    deny: tuple[str, ...] = ()
    instructions: str = ""  # the end of the system prompt
    output_schema: str | None = None  # a JSON Schema for the main agent's answers
    tools: tuple[str, ...] | None = None  # the only ones of ours; None is all


class TermsUpdate(Record, tag="terms.update"):
    terms: Terms


class Hosting(Struct, frozen=True, omit_defaults=True):
    """What a later server needs, besides the rest of the log, to go on with a session by itself."""

    cwd: str  # on the server's machine
    keys: tuple[str, ...] = ()  # the names of the key variables that its client had
    skills_dirs: tuple[str, ...] = ()
    plugin_dirs: tuple[str, ...] = ()
    needs_client: bool = False  # its client brought settings that may not be stored


class HostingUpdate(Record, tag="session.hosted"):
    hosting: Hosting | None  # None once the session runs outside a server


class HandedOver(Record, tag="session.handed_over"):
    """The process leaves the open work to another, at a moment when no call is running."""


class Recovered(Record, tag="session.recovered"):
    """A new process takes up what a crash left open."""

    attendance: Attendance | None = None  # replaces that of the unfinished prompts


class SessionUpdate(Record, tag="session.update"):
    title: str | None = None
    source: str | None = None  # what it was forked or imported from


class SetMode(Record, tag="permission.set_mode"):
    mode: Mode
    headless: bool = False  # chosen for a run with nobody there, so not for the next person


class RegisterUserTool(Record, tag="tools.register_user_tool"):
    tool: ToolSpec
    read_only: bool = False


# ---- Input and turns


class FileSeen(Record, tag="file.seen"):
    """The agent knows this content of a file, because it read or wrote it."""

    path: str
    hash: str
    changed: bool = False


class TurnTerms(Struct, frozen=True, omit_defaults=True):
    """What an input asks for until the end of the turn that takes it in."""

    allowed: tuple[str, ...] = ()  # allow rules, for the main agent
    model: Model | None = None  # only if it starts that turn


class TurnPrompt(Record, tag="turn.prompt"):
    """Input that waits for a turn of its own."""

    id: str
    input: tuple[Part, ...]
    origin: str = "user"
    cause: int = 0  # the main agent's turn that led to it; 0 if it is a request of its own
    attendance: Attendance = ()  # what its sender will answer, even after being away
    seen: tuple[FileSeen, ...] = ()  # attached files, known once it is delivered
    terms: TurnTerms | None = None


class TurnSteer(Record, tag="turn.steer"):
    """Input that joins the running turn, or else starts one if it `wakes`."""

    id: str
    input: tuple[Part, ...]
    origin: str = "user"
    wakes: bool = True
    cause: int = 0
    attendance: Attendance = ()
    seen: tuple[FileSeen, ...] = ()
    awaited: bool = False  # by the prompt behind `cause`, so it joins no other prompt's turn
    terms: TurnTerms | None = None


Input = TurnPrompt | TurnSteer


class QueueRemove(Record, tag="queue.remove"):
    id: str


class QueueHold(Record, tag="queue.hold"):
    """While held, waiting input starts no turn. A new prompt goes first and ends the hold."""

    held: bool


class TurnStarted(Record, tag="turn.started"):
    turn: int
    prompt: str  # the id of its input


class Deliver(Record, tag="context.deliver"):
    """Waiting input enters the history here."""

    id: str


class TurnStopping(Record, tag="turn.stopping"):
    """The outcome is known; what still runs is being ended."""

    status: Status
    error: Failure | None = None
    reason: str = ""
    output: str | None = None  # the answer as JSON, once it has been checked against a schema


class TurnEnded(Record, tag="turn.ended"):
    turn: int
    status: Status
    error: Failure | None = None
    reason: str = ""
    output: str | None = None


# ---- Steps


class StepBegin(Record, tag="step.begin"):
    """A request is sent. The state at this record is all that it was built from."""


class StepFailed(Record, tag="step.failed"):
    """The request gave nothing to keep. With `max_attempts`, it is tried again after a wait."""

    error: Failure
    attempt: int = 0
    max_attempts: int = 0
    delay_ms: int = 0


class UsageRecord(Record, tag="usage.record"):
    model: str
    usage: Usage
    cost: float | None = None  # US dollars, where the price is known
    digest: str = ""  # CRC-32 of the request's body
    aside: bool = False  # of a side question, which is no step


class AppendMessage(Record, tag="context.append_message"):
    message: Message
    finish: Finish | None = None  # on a model's whole reply


class News(Record, tag="context.news"):
    """The model is told that something changed, such as the date."""

    topic: str
    value: str
    text: str


class CallStarted(Struct, tag="tool.call", omit_defaults=True):
    id: str
    rejoins: bool = False
    waits: bool = False  # it mostly waits, so the same result again is no sign of a loop


class CallResult(Struct, tag="tool.result", omit_defaults=True):
    id: str
    content: tuple[Part, ...]
    is_error: bool = False
    display: Display | None = None
    numbered: int = 0  # only in a line of the log; see `journal/short_forms.py`


class LoopEvent(Record, tag="context.append_loop_event"):
    event: CallStarted | CallResult


class CallAdvised(Record, tag="call.advised"):
    """What features said about a call before the rules were asked. They are not asked again."""

    id: str
    call: ToolCall | None = None  # what is judged and run in place of the model's call
    ask: str | None = None  # why the user must approve it, whatever the rules allow
    allow: bool = False  # it is judged as in yolo mode
    context: tuple[str, ...] = ()  # for the model, with the result


class CallDetached(Record, tag="call.detached"):
    """The user does not want to wait for this running call."""

    id: str


# ---- Asking the user


class ApprovalAsked(Record, tag="approval.asked"):
    id: str
    call_id: str
    tool: str
    subject: str
    reason: str
    preview: Display | None = None
    rules: tuple[str, ...] = ()  # what a lasting approval would allow; empty for once only
    action: Action | None = None  # what was judged, without its preview
    offers_edits: bool = False  # the scope "edits" is a fitting answer


# "always" is for this project. "edits" is for once, and puts the session in the mode of that name.
# With "always_edits", the project's later sessions start in that mode too.
Scope = Literal["once", "session", "always", "everywhere", "edits", "always_edits"]


class ApprovalAnswered(Record, tag="approval.answered"):
    id: str
    decision: Literal["approved", "rejected", "withdrawn"]  # withdrawn: the gate judges it anew
    scope: Scope = "once"
    feedback: str = ""


class Option(Struct, frozen=True, omit_defaults=True):
    label: str
    description: str = ""


class Question(Struct, frozen=True, omit_defaults=True):
    question: str
    header: str = ""
    options: tuple[Option, ...] = ()  # the user may always type another answer
    multi_select: bool = False


class QuestionAsked(Record, tag="question.asked"):
    id: str
    call_id: str
    questions: tuple[Question, ...]


class QuestionAnswered(Record, tag="question.answered"):
    id: str
    answers: tuple[str, ...] | None = None  # one per question; None when dismissed


# ---- Keeping the history within the window


class CompactionBegin(Record, tag="full_compaction.begin"):
    trigger: Literal["auto", "overflow", "manual"]
    hint: str = ""


class CompactionShrink(Record, tag="full_compaction.shrink"):
    """The summary request is built from less of the history from now on."""

    stage: int


class CompactionComplete(Record, tag="full_compaction.complete"):
    summary: str
    keep_from: int  # messages from this `seq` on stay
    tokens_before: int
    tokens_after: int
    clip: int = 0  # if set, kept texts are cut to this many characters


class CompactionCancel(Record, tag="full_compaction.cancel"):
    reason: str


class WindowLearned(Record, tag="context.window"):
    tokens: int


class DropMedia(Record, tag="context.drop_media"):
    """Images and videos so far are replaced by a marker."""


class DropReasoning(Record, tag="context.drop_reasoning"):
    """A new epoch begins, so signed reasoning so far is no longer sent."""


# ---- Facts about the session, all in the main agent's log


class AgentSpawned(Record, tag="agent.spawned"):
    """A subagent is started or resumed by a call of `parent`'s or, without one, by the user."""

    id: str
    parent: str
    call_id: str
    profile: str
    description: str
    background: bool = False
    worktree: str = ""  # its own git worktree, and the commit that it began at
    base: str = ""
    prompt: str = ""  # so that it can be started after a crash
    resume_hint: str = ""  # tells the parent how to go on with it
    part: int = 0  # counted from 1, if its call started several
    item: str = ""  # what tells its part from the others
    check: str = ""  # a command that its work must pass
    merges: bool = False  # its worktree begins with the parent's files, and is left for the call
    model: str = ""  # an alias, in place of its profile's or its parent's
    forks: bool = False  # it is first told the parent's conversation


class Totals(Struct, frozen=True, omit_defaults=True):
    """What one agent has used, been granted and changed so far."""

    model: str
    usage: Usage
    cost: float | None = None
    profile: str = ""
    calls: int = 0
    grants: tuple[str, ...] = ()  # rules that were approved for the session when it asked
    changed: tuple[str, ...] = ()  # the files that it edited last


class AgentFinished(Record, tag="agent.finished"):
    id: str
    status: Status
    reason: str = ""
    report: str = ""  # what its parent is told
    totals: Totals | None = None  # so that its own log need not be read


class TaskStarted(Record, tag="task.started"):
    id: str
    kind: Literal["process", "agent"]
    owner: str  # the agent that hears of its end
    description: str
    output: str = ""  # the file that holds a command's output


class TaskEnded(Record, tag="task.ended"):
    id: str
    status: Status
    reason: str = ""


class ShellStarted(Record, tag="shell.started"):
    """The user runs a command of their own."""

    id: str
    command: str
    output: str  # the file that holds its output


class ShellEnded(Record, tag="shell.ended"):
    id: str
    output: str = ""  # as the user is shown it


class WorkRunning(Record, tag="work.running"):
    """A subagent has its folder and its instructions."""

    id: str
    base: str = ""  # the commit that its worktree began at


class WorkEnded(Record, tag="work.ended"):
    """The outcome of a subagent or command is known. What still runs is ended, then reported."""

    id: str
    status: Status
    reason: str = ""


class Checkpoint(Record, tag="checkpoint"):
    """The workspace's files before a stretch of changes that one turn caused, or after it."""

    turn: int
    phase: Literal["before", "after"]
    snapshot: str
    note: str = ""  # what it does not cover
    paths: tuple[str, ...] = ()  # files covered in this turn whatever the ignore files say
    named_only: bool = False  # so far, nothing has run that changes files without naming them
    mentioned: tuple[str, ...] = ()  # what the running commands name, and may change
    targets: tuple[str, ...] = ()  # those of them that they are seen to write
    guests: dict[str, int] = {}  # those of `paths` that another turn's call is changing
    clock: float | None = None  # in seconds, on the workspace's machine, when the first was begun


class RewindBegin(Record, tag="rewind.begin"):
    """Files are about to be restored from `source` to `target`. A crash can finish the job."""

    source: str
    target: str
    to: int | None = None
    redo: bool = False
    turns: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()  # so that another session does not take them for its own changes


class Rewind(Record, tag="rewind"):
    """The conversation is again what it was just before the record numbered `to`."""

    to: int | None = None  # None when only files were restored
    redo: bool = False
    turns: tuple[int, ...] = ()  # the turns that were taken back, or brought back
    keeps_files: bool = False  # only the conversation was asked for


# What every step logs, as opposed to a change in what the agent has or is doing.
ROUTINE = frozenset({StepBegin, UsageRecord, AppendMessage, LoopEvent, FileSeen})


def record_types() -> tuple[type[Record], ...]:
    """The kernel's own, whatever else has been imported."""
    ours = (kind for kind in Record.__subclasses__() if kind.__module__ == __name__)
    return tuple(kind for kind in ours if kind is not Unknown)
