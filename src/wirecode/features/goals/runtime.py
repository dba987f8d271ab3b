"""How the user starts, controls and follows a goal."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import json
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.items import Summary
from wirecode.core.text import counted, one_line
from wirecode.core.views import Choice, CommandInfo, CommandResult
from wirecode.engine.feature import AgentRef, Command, Handler, Runtime
from wirecode.features.goals.logic import GOALS, QUEUED, UNQUEUED, GoalUpdate, Upcoming, create
from wirecode.llm.messages import Text

INFO = CommandInfo(
    "goal",
    'work until an objective is met; --until "COMMAND" checks it',
    words=("status", "pause", "resume", "cancel", "replace", "next"),
)
MOST_UPCOMING = 100
EXIT_CODES = {"blocked": 3, "paused": 6}
_UNTIL = r"""(?<!\S)--until[ =]+(?:"([^"]*)"|'([^']*)'|(\S+))"""


class GoalControl(Runtime):
    """Remembers only whether a goal was pursued in this process, for the run's summary."""

    _pursued = False
    observes = (GoalUpdate, r.StepBegin)

    def methods(self) -> Mapping[str, Handler]:
        return {"start_goal": self.start_goal, "control_goal": self.control_goal}

    def commands(self) -> Sequence[Command]:
        return [Command(INFO, self._command)]

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        match record:
            case GoalUpdate(goal) if goal and goal.status != "paused":
                self._pursued = True
            case r.StepBegin() if GOALS.of(self.session.main).active:
                self._pursued = True

    def summary(self) -> Summary | None:
        own = GOALS.of(self.session.main)
        if not self._pursued or (goal := own.goal) is None:
            return None
        text = f"The goal is {goal.status} after {counted(own.turns, 'turn')}"
        data = {
            "type": "goal.summary",
            "goalId": goal.id,
            "status": goal.status,
            "reason": goal.reason,
            "turnsUsed": own.turns,
            "tokensUsed": own.tokens,
            "wallClockMs": own.ms,
        }
        text = f"{text}: {goal.reason}" if goal.reason else text
        return Summary(text, data, EXIT_CODES.get(goal.status, 0))

    async def start_goal(
        self, objective: str, *, until: str, replace: bool, attendance: r.Attendance = ()
    ) -> None:
        session = self.session
        created = create(session.main.seq, session.workspace.redact(objective), until)
        if not session.may_offer("UpdateGoal"):
            lacks = f'the agent "{session.main.profile}" does not have'
            raise WirecodeError("INVALID", f"A goal needs the UpdateGoal tool, which {lacks}.")
        await session.wake()
        if GOALS.of(session.main).active and not replace:
            raise WirecodeError("INVALID", "A goal is active already; replace or cancel it.")
        # Input first: with only the goal in the log, a turn would begin without the user's words.
        words = r.TurnSteer(created.id, (Text(created.objective),), attendance=attendance)
        await session.log(words, GoalUpdate(created))

    async def control_goal(
        self, action: Literal["pause", "resume", "cancel"], attendance: r.Attendance = ()
    ) -> None:
        await self.session.wake()
        own = GOALS.of(self.session.main)
        current = own.goal
        if current is None and own.upcoming and action == "resume":
            current = own.upcoming[0].goal
        if current is None or current.status == "complete":
            raise WirecodeError("INVALID", "There is no goal.")
        changed = {
            "pause": replace(current, status="paused", reason="the user paused it"),
            "resume": replace(current, status="active", reason=""),
            "cancel": None,
        }
        resumed_by = attendance if action == "resume" else None
        await self.session.log(GoalUpdate(changed[action], resumed_by))

    async def _command(self, text: str, attendance: r.Attendance) -> CommandResult:
        match text.lower():
            case "" | "status":
                return CommandResult(text=self._status())
            case "pause" | "resume" | "cancel" as action:
                await self.control_goal(action, attendance)
                return CommandResult()
        word, *rest = text.split(None, 1)
        if word.lower() == "next":
            return await self._next("".join(rest), attendance)
        replaces = word.lower() == "replace"
        objective, until = _objective("".join(rest) if replaces else text)
        await self.start_goal(objective, until=until, replace=replaces, attendance=attendance)
        return CommandResult()

    async def _next(self, text: str, attendance: r.Attendance) -> CommandResult:
        session = self.session
        own = GOALS.of(session.main)
        if text.lower() in ("", "manage"):
            return self._upcoming_menu()
        if named := re.fullmatch(r"drop (goal-\d+)", text):
            if own.without(named[1]) == own:
                raise WirecodeError("INVALID", "That goal is no longer waiting.")
            await session.log(r.Extension(UNQUEUED, named[1]))
            return CommandResult(text="That goal is dropped.")
        objective, until = _objective(text)
        if not own.upcoming and (own.goal is None or own.goal.status == "complete"):
            await self.start_goal(objective, until=until, replace=False, attendance=attendance)
            return CommandResult()
        if len(own.upcoming) >= MOST_UPCOMING:
            raise WirecodeError("INVALID", f"{MOST_UPCOMING} goals are waiting already.")
        goal = create(session.main.seq, session.workspace.redact(objective), until)
        as_replayed = json.decode(json.encode(Upcoming(goal, attendance)))
        await session.log(r.Extension(QUEUED, as_replayed))
        return CommandResult(
            text=f"Goal {len(own.upcoming) + 1} in line: {one_line(goal.objective)}"
        )

    def _upcoming_menu(self) -> CommandResult:
        goals = [each.goal for each in GOALS.of(self.session.main).upcoming]
        if not goals:
            return CommandResult(text="No goal is waiting. /goal next OBJECTIVE adds one.")
        choices = [Choice("Keep them all", "/goal status")]
        for goal in goals:
            choices.append(
                Choice(f"Drop: {one_line(goal.objective)}", f"/goal next drop {goal.id}")
            )
        return CommandResult(title="Goals that are waiting", choices=choices)

    def _status(self) -> str:
        upcoming = GOALS.of(self.session.main).upcoming
        waiting = [f"Next: {one_line(each.goal.objective)}" for each in upcoming]
        return "\n".join([self._current(), *waiting])

    def _current(self) -> str:
        own = GOALS.of(self.session.main)
        if own.goal is None and own.upcoming:
            return "There is no goal. /goal resume starts the next one."
        if own.goal is None:
            return "There is no goal. /goal OBJECTIVE sets one."
        facts = (
            own.goal.status,
            own.goal.reason,
            counted(own.turns, "turn"),
            counted(own.tokens, "token"),
            f"{own.ms // 1000:,} s",
        )
        return f"Goal: {own.goal.objective}\n{' · '.join(filter(None, facts))}"


def _objective(text: str) -> tuple[str, str]:
    """The objective and its `--until` command. After `--`, every word is the objective's."""
    until = ""
    if not text.startswith("-- ") and (check := re.search(_UNTIL, text)):
        until = "".join(check.groups(""))
        text = text.replace(check[0], "").strip()
    return re.sub(r"^--\s+", "", text), until
