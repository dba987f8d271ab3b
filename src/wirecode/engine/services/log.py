"""A session's logs, and the states that are their replay."""

from collections.abc import Callable, Sequence

from wirecode.core import records as r
from wirecode.core import totals
from wirecode.core.effects import Spending
from wirecode.core.fold import apply
from wirecode.core.logic import Features
from wirecode.core.state import State
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.feed import Feed
from wirecode.journal.writer import Journal

_CONVERSATION = r.ROUTINE | {r.News, r.Deliver}


class SessionLog:
    """Every state here equals the replay of its agent's log, since only `commit` changes either.

    The main agent's state is always loaded, and a subagent's only while it is needed.
    """

    def __init__(
        self, journal: Journal, main: State, *, features: Features, feed: Feed, clock: Clock
    ) -> None:
        self.main = main
        self.features = features
        self.folder = journal.folder
        self.opened_at = journal.seq
        self.loaded = {r.MAIN: main}
        self.revision = 0  # rises with each record that may change what an agent is offered
        self.observers: list[Callable[[r.Record], None]] = []  # of live records, never of replay
        self._journal = journal
        self._feed = feed
        self._clock = clock
        self._replayed: dict[str, r.Totals | None] = {}

    @property
    def seq(self) -> int:
        return self._journal.seq

    def state(self, agent: str) -> State:
        if agent not in self.loaded:
            self.loaded[agent] = self._journal.restore(agent, self.features)
            for problem in self._journal.take_problems():
                self._feed.notice(problem)
        return self.loaded[agent]

    def unload(self, agent: str) -> None:
        self.loaded.pop(agent, None)
        self._replayed.pop(agent, None)
        self._journal.release(agent)

    def has_agent(self, agent: str) -> bool:
        return agent in self.main.ledger.work or agent in self._journal.agents

    def take_damage(self, agent: str) -> bool:
        """Whether an agent's log lacks a line. Asked once, when the agent recovers."""
        damaged = agent in self._journal.damaged
        self._journal.damaged.discard(agent)
        return damaged

    def commit(self, agent: str, records: Sequence[r.Record]) -> None:
        """Append, publish, apply. Only an agent's driver calls this."""
        state = self.loaded[agent]
        self._journal.append(agent, records, self._clock.now())
        for record in records:
            self._feed.publish(record, state)  # clients run only after this returns
            apply(state, record, self.features)
            if _may_change_tools(record):
                self.revision += 1
        for record in records:
            for observe in self.observers:
                observe(record)

    async def sync(self) -> None:
        self._feed.flush()  # clients can draw while the disk is waited for
        await self._journal.sync()

    async def renew_snapshot(self) -> None:
        await self._journal.renew_snapshot(self.features)

    def totals(self) -> dict[str, r.Totals]:
        """Of each agent that has had a model."""
        found = ((agent, self.totals_of(agent)) for agent in self._journal.agents)
        return {agent: each for agent, each in found if each}

    def totals_of(self, agent: str) -> r.Totals | None:
        if agent in self.loaded:
            return totals.of(self.loaded[agent])
        work = self.main.ledger.work.get(agent)
        if work and work.totals and work.phase == "done":
            return work.totals
        if agent not in self._replayed:  # it was cut short, or a version 1 log holds it
            self._replayed[agent] = totals.of(self.state(agent))
            del self.loaded[agent]
        return self._replayed[agent]

    def spending(self) -> Spending:
        return totals.spending(self.totals().values())

    def grants(self) -> list[str]:
        """The rules that were approved for the session, whichever agent asked."""
        granted = [rule for state in self.loaded.values() for rule in state.ledger.grants]
        for agent in self._journal.agents:
            if agent not in self.loaded and (each := self.totals_of(agent)):
                granted += each.grants
        return granted


def _may_change_tools(record: r.Record) -> bool:
    if type(record) is r.ConfigUpdate:
        return record.tools is None or record.model is not None  # or it is that very change
    return type(record) not in _CONVERSATION
