"""The subagents that one call has started together."""

from collections.abc import Sequence

from wirecode.core import records as r
from wirecode.core import totals
from wirecode.core import work as machine
from wirecode.core.state import Work
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.log import SessionLog
from wirecode.engine.work.subagents import answer_in
from wirecode.tools.ports import MemberReport, TeamBudget

OVER_BUDGET = "the budget was used up"


class Team:
    """Hands out each member's report once. All else is read from the log, so it can be rejoined."""

    def __init__(self, members: Sequence[Work], log: SessionLog, drivers: Drivers) -> None:
        self._members = members
        self._unreported = list(members)
        self._log = log
        self._driver = drivers.main

    async def next_report(self, budget: TeamBudget) -> MemberReport:
        await self._driver.until(lambda: self._done() or self._must_stop(budget))
        if self._must_stop(budget):
            # In one write, so that no place falls free for one that waits.
            ends = (machine.stop(self._log.main, each.id, OVER_BUDGET) for each in self._members)
            await self._driver.log(*(record for records in ends for record in records))
        await self._driver.until(self._done)
        work = min(self._done(), key=lambda each: each.ended)
        self._unreported = [each for each in self._unreported if each is not work]
        assert work.spawned
        return MemberReport(
            id=work.id,
            assignment=work.spawned,
            status=work.status or "cancelled",
            reason=work.reason,
            answer=answer_in(work.report),
            began=work.totals is not None,
        )

    def _done(self) -> list[Work]:
        return [work for work in self._unreported if work.phase == "done"]

    def _must_stop(self, budget: TeamBudget) -> bool:
        if not (budget.cost or budget.tokens):
            return False
        now = totals.spending(filter(None, map(self._totals, self._members)))
        earlier = (each.earlier.totals for each in self._members if each.earlier)
        before = totals.spending(filter(None, earlier))
        tokens = now.usage.input + now.usage.output - before.usage.input - before.usage.output
        cost = (now.cost or 0) - (before.cost or 0)
        is_spent = 0 < budget.tokens <= tokens or 0 < budget.cost <= cost
        return is_spent and any(machine.is_live(self._log.main, w.id) for w in self._unreported)

    def _totals(self, work: Work) -> r.Totals | None:
        state = self._log.loaded.get(work.id)
        return totals.of(state) if state else work.totals
