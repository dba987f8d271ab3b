"""What concerns all the agents of a session that are loaded."""

from collections.abc import Iterator, Mapping, Sequence

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.state import Ask
from wirecode.core.views import CheckOutcome
from wirecode.engine.agent.agent import Agent
from wirecode.engine.feature import Runtime
from wirecode.engine.services.driver import Lifecycle
from wirecode.engine.services.log import SessionLog
from wirecode.prompts.situation import Looks


class Agents:
    """Routes answers and records to the right agent, and tells the parts of each new record."""

    def __init__(
        self,
        main: Agent,
        subagents: Mapping[str, Agent],
        *,
        log: SessionLog,
        runtimes: Sequence[Runtime],
        looks: Looks,
    ) -> None:
        self._main = main
        self._subagents = subagents
        self._log = log
        self._runtimes = runtimes
        self._looks = looks
        log.observers.append(self._observe)

    def __iter__(self) -> Iterator[Agent]:
        return iter([self._main, *self._subagents.values()])

    def append(self, agent: str, record: r.Record) -> None:
        self._named(agent).driver.append(record)

    async def check(self, agent: str, command: str, timeout: float) -> CheckOutcome:
        return await self._named(agent).check(command, timeout)

    def asks(self) -> list[Ask]:
        """What waits for an answer. An ask that a crash left does so once it is recovered."""
        active = (agent for agent in self if agent.driver.lifecycle is Lifecycle.ACTIVE)
        return [ask for agent in active for ask in agent.state.asks.values()]

    def asked(self, id: str) -> Ask | None:
        return self._asker(id).state.asks.get(id)

    async def answer(self, record: r.ApprovalAnswered | r.QuestionAnswered) -> bool:
        return bool(await self._asker(record.id).driver.submit(e.Answer(record)))

    async def reject_and_stop(self, id: str, reason: str) -> bool:
        """Nothing is awaited in between, so the asker's next call and request never begin."""
        asker = self._asker(id)
        if not isinstance(asker.state.asks.get(id), r.ApprovalAsked):
            return False
        asker.driver.send(e.Answer(r.ApprovalAnswered(id, "rejected")))
        work = self._log.main.ledger.work.get(asker.id)
        if work and work.background:  # no turn is waiting for it
            await self._main.driver.submit(e.StopWork(work.id, reason))
        else:
            await self._main.driver.submit(e.Cancel(reason, hold=True))
        return True

    async def change_rules(self, *records: r.Record) -> None:
        """Log something for the main agent after which a pending approval may be settled."""
        await self._main.driver.log(*records)
        await self.judge_again()
        await self._log.sync()

    async def judge_again(self) -> None:
        for agent in self:
            if agent.driver.lifecycle is Lifecycle.ACTIVE:  # the others do when they wake
                await agent.judge_again()

    def _named(self, id: str) -> Agent:
        return self._subagents.get(id, self._main)

    def _asker(self, ask_id: str) -> Agent:
        return self._named(ask_id.partition("/")[0])

    def _observe(self, record: r.Record) -> None:
        agent = self._named(record.agent)
        if type(record) is r.LoopEvent and type(record.event) is r.CallResult:
            agent.gate.finished(record.event.id)
            self._looks.clear()
        elif type(record) is r.TurnEnded or type(record) is r.ShellEnded:
            self._looks.clear()
        elif type(record) is r.AgentSpawned:
            if any(runtime.changes_files for runtime in self._runtimes):
                self._looks.clear()
        elif type(record) is r.AgentFinished:
            self._log.unload(record.id)
        for runtime in self._runtimes:
            if type(record) in runtime.observes:
                runtime.observe(agent.ref, record)
