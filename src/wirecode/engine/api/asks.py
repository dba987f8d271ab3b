"""A client's answers to approvals and questions."""

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.engine.api.served import served
from wirecode.engine.session.agents import Agents


class AsksApi:
    def __init__(self, agents: Agents, home: str) -> None:
        self._agents = agents
        self._home = home

    @served
    async def approve(self, id: str, scope: r.Scope) -> bool:
        asked = self._agents.asked(id)
        if scope == "always" and isinstance(asked, r.ApprovalAsked) and asked.rules:
            from wirecode.config.edit import add_rules
            from wirecode.config.schema import Rule

            add_rules(self._home, [Rule("allow", rule) for rule in asked.rules])
        answered = await self._agents.answer(r.ApprovalAnswered(id, "approved", scope))
        if scope != "once":
            await self._agents.judge_again()
        return answered

    @served
    async def reject(self, id: str, feedback: str) -> bool:
        return await self._agents.answer(r.ApprovalAnswered(id, "rejected", feedback=feedback))

    @served
    async def answer(self, id: str, answers: list[str] | None) -> bool:
        asked = self._agents.asked(id)
        if answers and isinstance(asked, r.QuestionAsked) and len(answers) != len(asked.questions):
            wanted = counted(len(asked.questions), "answer")
            raise WirecodeError("INVALID", f"Give {wanted}, one per question.")
        return await self._agents.answer(
            r.QuestionAnswered(id, tuple(answers) if answers else None)
        )
