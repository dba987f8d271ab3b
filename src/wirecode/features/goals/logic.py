"""The goal, what it has used, and when it brings another turn. It does not follow undo."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct, convert
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.items import AnyItem, Notice, Shown
from wirecode.core.logic import Logic, Records
from wirecode.core.origins import OURS
from wirecode.core.reminders import news
from wirecode.core.state import State, Turn, walk
from wirecode.llm.messages import Text

LONGEST_OBJECTIVE = 4000
ORIGIN = "goal"
QUEUED = "goals.queued"  # with an `Upcoming`
UNQUEUED = "goals.unqueued"  # with its goal's id
CONTINUE = reminder(
    "The goal is still open. Take the next step, wait for background work with WaitFor, "
    "or settle the goal with UpdateGoal."
)


class Goal(Struct, frozen=True, omit_defaults=True):
    id: str
    objective: str
    status: Literal["active", "paused", "blocked", "complete"] = "active"
    reason: str = ""
    until: str = ""  # a command that must pass before the goal counts as complete
    max_turns: int = 0
    max_tokens: int = 0
    max_ms: int = 0


class GoalUpdate(r.Record, tag="goal.update"):
    goal: Goal | None
    resumed_by: r.Attendance | None = None  # what the user who resumes it will answer


class Upcoming(Struct, frozen=True):
    """A goal that starts when those before it are complete. Until then the model is not told."""

    goal: Goal
    attendance: r.Attendance


class GoalState(Struct, frozen=True):
    goal: Goal | None = None
    turns: int = 0
    tokens: int = 0
    ms: int = 0
    counted_to: int = 0  # the time up to which `ms` reaches
    resumed_by: r.Attendance | None = None  # until the next turn begins
    upcoming: tuple[Upcoming, ...] = ()

    @property
    def active(self) -> Goal | None:
        return self.goal if self.goal and self.goal.status == "active" else None

    @property
    def due(self) -> Upcoming | None:
        is_done = self.goal and self.goal.status == "complete"
        return self.upcoming[0] if is_done and self.upcoming else None

    def without(self, id: str) -> "GoalState":
        return replace(self, upcoming=tuple(each for each in self.upcoming if each.goal.id != id))


def create(seq: int, objective: str, until: str = "") -> Goal:
    if not 0 < len(objective.strip()) <= LONGEST_OBJECTIVE:
        message = f"A goal needs an objective of 1 to {LONGEST_OBJECTIVE:,} characters."
        raise WirecodeError("INVALID", message)
    return Goal(f"goal-{seq}", objective.strip(), until=until)


class Goals(Logic[GoalState]):
    name = "goals"
    initial = GoalState()
    records = (GoalUpdate,)
    follows = (
        GoalUpdate,
        r.TurnStarted,
        r.UsageRecord,
        r.StepBegin,
        r.TurnEnded,
        r.Recovered,
        r.Extension,
    )
    origins = {ORIGIN: OURS}

    def apply(self, own: GoalState, record: r.Record, state: State) -> GoalState:
        if own.active:
            own = _counted(own, record, state)
        if type(record) is r.TurnStarted:
            return replace(own, resumed_by=None) if own.resumed_by is not None else own
        if type(record) is r.Extension and record.name == QUEUED:
            return replace(own, upcoming=(*own.upcoming, convert(record.data, Upcoming)))
        if type(record) is r.Extension and record.name == UNQUEUED:
            return own.without(record.data)
        if type(record) is not GoalUpdate:
            return own
        if record.goal and (own.goal is None or record.goal.id != own.goal.id):
            own = GoalState(upcoming=own.upcoming).without(record.goal.id)
        return replace(own, goal=record.goal, counted_to=record.time, resumed_by=record.resumed_by)

    def wants_turns(self, state: State) -> bool:
        own = self.of(state)
        return bool(own.active or own.due)

    def when_idle(self, state: State, inputs: DecisionInputs) -> Records:
        own = self.of(state)
        if due := own.due:
            words = (Text(due.goal.objective),)
            return [
                r.TurnSteer(due.goal.id, words, attendance=due.attendance),
                GoalUpdate(due.goal),
            ]
        if own.active is None:
            return ()
        next_turn = r.TurnPrompt(f"goal-{state.seq}", CONTINUE.content, ORIGIN)
        if own.resumed_by is None:
            next_turn.cause = state.ledger.last_turn
        else:
            next_turn.attendance = own.resumed_by
        return _over_budget(own, own.active, own.turns) or [next_turn]

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        own = self.of(state)
        if own.active is None:
            return news(state, "goal", "", "No goal is active now.")
        if blocked := _over_budget(own, own.active, turns=0):  # a turn that has begun may finish
            return [*blocked, r.TurnStopping("completed")]
        return news(state, "goal", own.active.id, _briefing(own.active))

    def at_turn_end(self, state: State, end: r.TurnStopping) -> Records:
        if (goal := self.of(state).active) is None:
            return () if end.status == "completed" else self.on_cancel(state, end.reason)
        if end.status == "completed":
            idle = _idle_turns(state)
            stuck = 0 < state.ledger.limits.max_fruitless <= idle
            return [_block(goal, f"the model called no tool in {idle} turns")] if stuck else []
        if end.error and end.error.code in ("PROMPT_BLOCKED", "BUDGET"):
            return [_block(goal, end.error.message)]
        return self.on_cancel(state, end.error.message if end.error else end.reason)

    def on_cancel(self, state: State, reason: str) -> Records:
        own = self.of(state)
        goal = own.due.goal if own.due else own.active  # the next one must not start either
        return [GoalUpdate(replace(goal, status="paused", reason=reason))] if goal else []

    def on_fork(self, state: State) -> Records:
        own = self.of(state)
        dropped = [r.Extension(UNQUEUED, each.goal.id) for each in own.upcoming]
        return [*dropped, GoalUpdate(None)] if own.goal else dropped

    def items(self, state: State, record: r.Record) -> Sequence[AnyItem]:
        if not isinstance(record, GoalUpdate):
            return ()
        if (goal := record.goal) is None:
            return [Notice("change", "Goal cancelled.")]
        return [Notice("change", f"Goal {goal.status}: {goal.reason or goal.objective}")]

    def shown(self, state: State) -> Shown:
        goal = self.of(state).goal
        return Shown(badge=f"goal {goal.status}" if goal and goal.status != "complete" else None)


def _counted(own: GoalState, record: r.Record, state: State) -> GoalState:
    """Time counts only while a turn runs, and not while the session lies crashed."""
    running = state.turn is not None and not isinstance(record, r.Recovered)
    ms = own.ms + max(0, record.time - own.counted_to) if running else own.ms
    own = replace(own, ms=ms, counted_to=record.time)
    if isinstance(record, r.TurnStarted):
        return replace(own, turns=own.turns + 1)
    if isinstance(record, r.UsageRecord) and not record.aside:
        return replace(own, tokens=own.tokens + record.usage.output)
    return own


def _briefing(goal: Goal) -> str:
    check = f" It counts as complete only when `{goal.until}` passes." if goal.until else ""
    return (
        f"You are working towards a goal: {goal.objective}\nTurns continue until you call "
        f"UpdateGoal with complete (you have verified it) or blocked (you need the user).{check}"
    )


def _block(goal: Goal, reason: str) -> r.Record:
    return GoalUpdate(replace(goal, status="blocked", reason=reason))


def _over_budget(own: GoalState, goal: Goal, turns: int) -> list[r.Record]:
    budgets = (
        ("turn", goal.max_turns, turns),
        ("token", goal.max_tokens, own.tokens),
        ("time", goal.max_ms, own.ms),
    )
    used_up = [name for name, most, used in budgets if most and used >= most]
    return [_block(goal, f"its {used_up[0]} budget is spent")] if used_up else []


def _idle_turns(state: State) -> int:
    """How often the model was told to go on since it last did anything, or was told anything."""
    messages = (link.item for link in walk(state.branch.history))
    idle = takewhile(lambda m: m.role != "tool" and m.origin not in ("user", "task"), messages)
    return sum(message.origin == ORIGIN for message in idle)


GOALS = Goals()
