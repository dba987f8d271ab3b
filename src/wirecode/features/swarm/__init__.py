"""Swarms: one call gives each item of a list to a subagent of its own."""

from collections.abc import Sequence

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.items import Shown
from wirecode.core.logic import Logic, Records
from wirecode.core.reminders import news
from wirecode.core.state import State, Turn
from wirecode.core.text import switch
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import AgentRef, Command, Feature, Runtime, ToolEntry

TOOL = "AgentSwarm"
MODE = "swarm.mode"
INFO = CommandInfo(
    "swarm", "spread a task over many subagents, or every task", words=("on", "off"), prompts=True
)
HOW = (
    "look around just enough to split it into small pieces that do not depend on each other, and "
    f"hand those out in one call of {TOOL}: `description`, `items`, and a `prompt_template` with "
    '{{item}} in it. Add `isolation: "worktree"` if two pieces may change the same file, and a '
    "`check` command if one can tell that a piece is done."
)


class SwarmMode(Logic[bool]):
    name = "swarm"
    initial = False
    follows = (r.Extension,)

    def apply(self, own: bool, record: r.Record, state: State) -> bool:
        assert isinstance(record, r.Extension)
        return record.data is True if record.name == MODE else own

    def before_step(self, state: State, turn: Turn, inputs: e.DecisionInputs) -> Records:
        if self.of(state):
            return news(state, "swarm", "on", f"Swarm mode is on. For each task, {HOW}")
        return news(state, "swarm", "", "Swarm mode is off.")

    def shown(self, state: State) -> Shown:
        return Shown(badge="swarm" if self.of(state) else None)


SWARM = SwarmMode()


class Swarms(Runtime):
    def commands(self) -> Sequence[Command]:
        return [Command(INFO, self._command)]

    async def expand(self, name: str, arguments: str) -> str | None:
        if name.lower() != INFO.name:
            return None
        self._need_tools()
        return f"The user wants a swarm for this task. So {HOW}"

    def checks_stop(self, agent: AgentRef) -> bool:
        assignment = self.session.main.assignment(agent.id)
        return bool(assignment and assignment.check)

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.StopVerdict:
        assignment = self.session.main.assignment(agent.id)
        if not (assignment and assignment.check):
            return None
        from wirecode.features.swarm.checks import verdict

        return await verdict(self.session, agent, assignment.check)

    async def _command(self, text: str, attendance: r.Attendance) -> CommandResult | None:
        if text.lower() not in ("", *INFO.words):
            return None
        if active := switch(text, SWARM.of(self.session.main)):
            self._need_tools()
        await self.session.log(r.Extension(MODE, active))
        return CommandResult(text=f"Swarm mode is {'on' if active else 'off'}.")

    def _need_tools(self) -> None:
        session = self.session
        if not (session.may_offer(TOOL) and session.may_offer("Agent")):
            problem = f"A swarm needs the tools Agent and {TOOL}, which this agent may not use."
            raise WirecodeError("INVALID", problem)
        if session.main.mode == "manual":
            session.notice("In manual mode each subagent asks before it edits. See /permission.")


FEATURE = Feature(
    logic=SWARM,
    runtime=Swarms,
    tools=(
        ToolEntry(
            name=TOOL,
            module=f"{__name__}.agent_swarm",
            headline="description",
            main_only=True,
            rare=True,
            works=lambda offer: offer.has_delegates and offer.config.subagent.max_depth > 0,
        ),
    ),
)
