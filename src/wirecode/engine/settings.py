"""What a client can change about a session. `rpc.contract` documents each method."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from wirecode.config import load, project
from wirecode.core import effects as e
from wirecode.core import goal
from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.llm.messages import Text

if TYPE_CHECKING:
    from wirecode.engine.session import Session


class Settings:
    def __init__(self, session: Session) -> None:
        self._session, self._state = session, session.states[r.MAIN]

    def attend_now(self, approvals: bool, questions: bool) -> None:
        if approvals:
            self._session.attendance.add("approvals")
        if questions:
            self._session.attendance.add("questions")

    async def set_model(self, name: str, *, effort: str) -> str:
        session, main = self._session, self._session.main
        workspace, providers = session.workspace, session.providers
        own, _ = load.load(workspace.home, workspace.env)  # the model may be new
        providers.config, _ = project.merge(own, workspace.project)
        if name:
            main.model = await providers.resolve(name, effort=effort)
        else:
            main.model = await providers.restore(main.model, effort)
        main.configure()
        return main.model.alias

    async def set_mode(self, mode: Mode) -> None:
        await self._log(r.SetMode(mode, "approvals" not in self._session.attendance))
        await self.rejudge()

    async def set_plan(self, active: bool) -> None:
        await self._log(r.PlanUpdate(active))
        await self.rejudge()

    async def rejudge(self) -> None:
        for agent in list(self._session.agents.values()):
            for id in await agent.gate.needless():
                agent.driver.send(e.Answer(r.ApprovalAnswered(id, "withdrawn")))

    async def set_title(self, title: str) -> None:
        await self._log(r.SessionUpdate(title=one_line(title)))

    async def add_dir(self, path: str) -> str:
        session, main = self._session, self._session.main
        folder = await session.workspace.real_folder(path)
        folders = tuple(dict.fromkeys([*self._state.ledger.add_dirs, folder]))
        main.site = await session.site(main.site.cwd, [main.site.cwd, *folders])
        await self._log(r.ConfigUpdate(add_dirs=folders))
        await self.rejudge()
        return folder

    async def start_goal(self, objective: str, *, until: str, replace: bool) -> None:
        session, main = self._session, self._session.main
        created = goal.create(self._state, session.workspace.redact(objective), until)
        if "UpdateGoal" not in session.outfitter.tools(main.lineage, main.model):
            lacks = f'the agent "{main.lineage[0].name}" does not have'
            raise WirecodeError("INVALID", f"A goal needs the UpdateGoal tool, which {lacks}.")
        await session.wake(resume=False)
        if goal.active(self._state) and not replace:
            raise WirecodeError("INVALID", "A goal is active already; replace or cancel it.")
        # Input first: with only the goal in the log, a turn would begin without the user's words.
        await self._log(r.TurnSteer(created.id, (Text(created.objective),)), r.GoalUpdate(created))
        await session.journal.sync()

    async def control_goal(self, action: Literal["pause", "resume", "cancel"]) -> None:
        await self._session.wake(resume=False)
        current = self._state.ledger.goal
        if current is None or current.status == "complete":
            raise WirecodeError("INVALID", "There is no goal.")
        changed = {
            "pause": replace(current, status="paused", reason="the user paused it"),
            "resume": replace(current, status="active", reason=""),
            "cancel": None,
        }
        await self._log(r.GoalUpdate(changed[action]))

    async def _log(self, *records: r.Record) -> None:
        await self._session.main.driver.log(*records)
