"""What the machines are told, and what they answer."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from wirecode.core import records as r
from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import Lesson
from wirecode.llm.messages import Message, Reply, Usage


class Spending(Struct, frozen=True):
    """Of all agents together."""

    usage: Usage = Usage()
    cost: float | None = None


class DecisionInputs(Struct, frozen=True, kw_only=True):
    """All that a decision may know besides its agent's state."""

    now: int = 0  # milliseconds since 1970
    spending: Spending = Spending()
    most_subagents: int = 16  # that run at once at each depth
    # Questions that are too costly to answer for every decision.
    new_day: Callable[[], str | None] = lambda: None  # today's date, unless the session began today
    jitter: Callable[[], float] = lambda: 0  # from 0 to 1
    is_tool: Callable[[str], bool] = lambda name: False  # the gate would know this name
    attended: Callable[[], bool] = lambda: False  # somebody is there to see a failure
    surveyed: Callable[[], bool] = lambda: True  # what the model is given and told is up to date
    checks_stop: Callable[[], bool] = lambda: True  # a feature may object to the end of the turn


# ---- Effects. Each is a coroutine in the engine, and equal effects are the same piece of work.


class CheckInput(Struct, frozen=True):
    """Get ready for an input, and let features see it."""

    id: str


class Survey(Struct, frozen=True):
    """Bring the prompt and the tools up to date, and look at the agent's situation."""


class AskModel(Struct, frozen=True):
    seq: int


class Admit(Struct, frozen=True):
    """Take a call through the gate, up to its turn in the scheduler."""

    id: str
    asked: int


class Run(Struct, frozen=True):
    id: str


class CheckStop(Struct, frozen=True):
    """The model has finished; a feature may object."""

    seq: int


class WakeAt(Struct, frozen=True):
    """Decide again at this time. An idle agent may want it too."""

    time: int


class StartWork(Struct, frozen=True):
    """Give a subagent its folder and its instructions."""

    id: str
    seq: int


class AwaitWork(Struct, frozen=True):
    id: str
    seq: int


class ReportWork(Struct, frozen=True):
    """End what is left of a piece of work, and tell its owner."""

    id: str
    seq: int


class CloseSpan(Struct, frozen=True):
    """Take the checkpoint that ends the open span of changes."""

    number: int


TurnEffect = CheckInput | Survey | AskModel | CheckStop
CallEffect = Admit | Run
WorkEffect = StartWork | AwaitWork | ReportWork
Effect = TurnEffect | CallEffect | WorkEffect | WakeAt | CloseSpan


# ---- Outcomes of effects


class Accepted(Struct, frozen=True):
    context: tuple[Message, ...] = ()  # for the model, ahead of the input


class Blocked(Struct, frozen=True):
    reason: str


class Surveyed(Struct, frozen=True):
    update: r.ConfigUpdate | None  # of the system prompt and the tools
    news: r.News | None


class Replied(Struct, frozen=True):
    reply: Reply
    usage: r.UsageRecord | None = None


class Refused(Struct, frozen=True):
    error: ProviderError
    usage: r.UsageRecord | None = None
    lesson: Lesson | None = None  # a change that may get the request accepted


class Finished(Struct, frozen=True):
    result: r.CallResult
    records: tuple[r.Record, ...] = ()


class Objected(Struct, frozen=True):
    text: str
    origin: str


class Checked(Struct, frozen=True):
    """The turn may end, and this JSON is its answer."""

    output: str


class Reported(Struct, frozen=True):
    report: str = ""
    totals: r.Totals | None = None


class Interrupted(Struct, frozen=True):
    partial: str = ""  # what had streamed
    usage: r.UsageRecord | None = None  # what the provider had counted by then


StopVerdict = Objected | Checked | r.Failure | None
Outcome = (
    Accepted
    | Blocked
    | Surveyed
    | Replied
    | Refused
    | Finished
    | Objected
    | Checked
    | Reported
    | Interrupted
    | r.ApprovalAsked
    | r.CallStarted
    | r.WorkRunning
    | r.WorkEnded
    | r.Failure
    | None
)


# ---- Triggers: what makes the machines decide


class Done(Struct, frozen=True):
    effect: Effect
    outcome: Outcome


class Append(Struct, frozen=True):
    """Facts from outside the machines, such as a setting."""

    records: Sequence[r.Record]


class Spawn(Struct, frozen=True):
    """The records with which one call starts subagents."""

    records: Sequence[r.Record]


class Submit(Struct, frozen=True):
    """Input from a client."""

    input: r.Input


class Answer(Struct, frozen=True):
    record: r.ApprovalAnswered | r.QuestionAnswered


class Detach(Struct, frozen=True):
    """The user does not want to wait for the calls that are running."""


class Cancel(Struct, frozen=True):
    reason: str
    hold: bool = False  # the queue waits for the next prompt
    all_work: bool = False  # background work ends too


class StopWork(Struct, frozen=True):
    id: str
    reason: str


class Recover(Struct, frozen=True, kw_only=True):
    """What the log shows in flight up to `through` died with the process that wrote it."""

    resume: bool  # else what was interrupted is closed
    through: int  # 0 for a subagent, whose recovery the main agent has logged
    attendance: r.Attendance | None = None  # None keeps what the log says
    damaged: bool = False  # a line is missing, so any open call may have begun


Trigger = Done | Append | Spawn | Submit | Answer | Detach | Cancel | StopWork | Recover


class Decision(Struct, frozen=True):
    """Records to log or, once there are none left, the effects that the state is waiting for."""

    records: Sequence[r.Record] = ()
    effects: Sequence[Effect] = ()
    interrupted: Sequence[Effect] = ()  # effects to end, whose outcome is still wanted
