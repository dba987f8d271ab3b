"""What the machines are told, and what they answer."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from wirecode.core import records as r
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Reply


class Limits(Struct, frozen=True):
    max_steps: int = 0
    max_attempts: int = 0
    repeat_limit: int = 8
    reserve: int = 50_000
    trigger_ratio: float = 0.85
    min_answer: int = 0  # a shorter last reply is asked once to say more
    screened: bool = False  # hooks may refuse a prompt


class World(Struct, frozen=True):
    """All that a decision may know besides the state."""

    limits: Limits = Limits()
    new_day: str = ""  # today's date, unless the session began today
    jitter: float = 0  # from 0 to 1
    spent: str = ""  # names the session's budget once that is used up
    is_tool: Callable[[str], bool] = lambda name: False  # whether the gate would know this name
    briefed: bool = True  # the model's tools, and what it was told of its situation, are current


# ---- Effects. Each is a coroutine in the engine, and equal effects are the same piece of work.


class Brief(Struct, frozen=True):
    """Bring the tools up to date, and look at the situation."""


class Screen(Struct, frozen=True):
    """Get ready for an input, and let hooks see it."""

    id: str


class Request(Struct, frozen=True):
    seq: int


class Wait(Struct, frozen=True):
    seq: int
    delay_ms: int


class Admit(Struct, frozen=True):
    """Take a call through the gate, up to its turn in the scheduler."""

    id: str
    asked: int


class Run(Struct, frozen=True):
    id: str


class Review(Struct, frozen=True):
    """The model has finished; something may object."""

    seq: int


class Settle(Struct, frozen=True):
    """Last work before a turn's end is logged."""

    turn: int


Effect = Brief | Screen | Request | Wait | Admit | Run | Review | Settle

# ---- Outcomes of effects


class Screened(Struct, frozen=True):
    blocked: str = ""
    context: str = ""


class Replied(Struct, frozen=True):
    reply: Reply
    usage: r.UsageRecord | None = None


class Refused(Struct, frozen=True):
    error: ProviderError
    usage: r.UsageRecord | None = None


class Admitted(Struct, frozen=True):
    rejoins: bool = False


class Finished(Struct, frozen=True):
    result: r.CallResult
    records: tuple[r.Record, ...] = ()


class Objected(Struct, frozen=True):
    text: str
    origin: str


class Interrupted(Struct, frozen=True):
    partial: str = ""  # what had streamed


Outcome = (
    Screened
    | Replied
    | Refused
    | r.News
    | r.ApprovalAsked
    | Admitted
    | Finished
    | Objected
    | Interrupted
    | r.Failure
    | None
)

# ---- Inputs


class Done(Struct, frozen=True):
    effect: Effect
    outcome: Outcome


class Append(Struct, frozen=True):
    """Facts from outside the machines: a prompt, a setting, a task's end."""

    records: Sequence[r.Record]


class Answer(Struct, frozen=True):
    record: r.ApprovalAnswered | r.QuestionAnswered


class Cancel(Struct, frozen=True):
    reason: str
    hold: bool = False


class Recover(Struct, frozen=True):
    """Whatever the log shows in flight died with the process that wrote it."""

    resume: bool  # else the interrupted turn is closed
    attended: bool = True  # somebody can answer what was asked
    damaged: bool = False  # a line is missing, so any open call may have begun


Input = Done | Append | Answer | Cancel | Recover


class Decision(Struct, frozen=True):
    """Records to log or, once there are none left, the work that the state is waiting for."""

    records: Sequence[r.Record] = ()
    effects: Sequence[Effect] = ()
    stop: bool = False  # interrupt those effects, and report what they got to
