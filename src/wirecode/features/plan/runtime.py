"""How the user turns plan mode on and off."""

from collections.abc import Mapping, Sequence

from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.text import switch
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import Command, Handler, Runtime
from wirecode.features.plan.logic import PLAN, PlanUpdate

INFO = CommandInfo("plan", "stay read-only until a plan is approved", words=("on", "off"))


class PlanMode(Runtime):
    def opening_records(self, new: bool) -> Sequence[r.Record]:
        session = self.session
        by_default = (
            new and session.options.approvals and session.workspace.config.default_plan_mode
        )
        wanted = session.option("plan", False) or by_default
        return [PlanUpdate(True)] if wanted and not PLAN.of(session.main) else []

    def methods(self) -> Mapping[str, Handler]:
        return {"set_plan": self.set_plan, "next_mode": self.next_mode}

    def commands(self) -> Sequence[Command]:
        return [Command(INFO, self._command)]

    async def set_plan(self, active: bool) -> None:
        await self.session.log(PlanUpdate(active))

    async def next_mode(self) -> Mode | None:
        """From manual to edits to plan and round again. Returns the mode, if that changed.

        A looser mode is never reached by a key, so there the key only turns plan mode on and off.
        """
        main = self.session.main
        planning = PLAN.of(main)
        if main.mode == "manual" and not planning:
            await self.session.log(r.SetMode("edits"))
            return "edits"
        if main.mode == "edits" and not planning:
            await self.session.log(PlanUpdate(True), r.SetMode("manual"))
            return "manual"
        await self.set_plan(not planning)
        return None

    async def _command(self, word: str, attendance: r.Attendance) -> CommandResult:
        active = switch(word, PLAN.of(self.session.main))
        await self.set_plan(active)
        return CommandResult(text=f"Plan mode is {'on' if active else 'off'}.")
