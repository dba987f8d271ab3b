"""A client's answers to approvals and questions."""

from collections.abc import Sequence

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.state import StateView
from wirecode.core.text import counted
from wirecode.engine.api.served import served
from wirecode.engine.services.rulebook import approvals_folder, keep_edits_mode
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.session.agents import Agents


class AsksApi:
    def __init__(self, agents: Agents, main: StateView, workspace: Workspace) -> None:
        self._agents = agents
        self._main = main
        self._workspace = workspace

    @served
    async def approve(self, id: str, scope: r.Scope) -> bool:
        asked = self._agents.asked(id)
        if not isinstance(asked, r.ApprovalAsked):
            return False
        if scope in ("always", "everywhere") and asked.rules:
            await self._save(asked.rules, everywhere=scope == "everywhere")
        if scope == "always_edits":
            await keep_edits_mode(self._workspace)
        if scope in ("edits", "always_edits") and self._main.mode == "manual":
            self._agents.append(r.MAIN, r.SetMode("edits"))
        answered = await self._agents.answer(r.ApprovalAnswered(id, "approved", scope))
        if scope != "once":
            await self._agents.judge_again()
        return answered

    async def _save(self, rules: Sequence[str], everywhere: bool) -> None:
        from wirecode.config.edit import add_rules
        from wirecode.config.schema import Rule

        workspace = self._workspace
        folder = workspace.home if everywhere else await approvals_folder(workspace)
        add_rules(folder, [Rule("allow", rule) for rule in rules])

    @served
    async def reject(self, id: str, feedback: str) -> bool:
        return await self._agents.answer(r.ApprovalAnswered(id, "rejected", feedback=feedback))

    @served
    async def reject_and_stop(self, id: str) -> bool:
        return await self._agents.reject_and_stop(id, "the user said no to a call")

    @served
    async def answer(self, id: str, answers: list[str] | None) -> bool:
        asked = self._agents.asked(id)
        if answers and isinstance(asked, r.QuestionAsked) and len(answers) != len(asked.questions):
            wanted = counted(len(asked.questions), "answer")
            raise WirecodeError("INVALID", f"Give {wanted}, one per question.")
        return await self._agents.answer(
            r.QuestionAnswered(id, tuple(answers) if answers else None)
        )
