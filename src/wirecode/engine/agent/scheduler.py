"""Makes each call wait for its turn, by the rule in `core/scheduler.py`."""

from collections import defaultdict

from wirecode.core.actions import Action
from wirecode.core.scheduler import Claim, claim, may_start
from wirecode.core.state import State
from wirecode.engine.services.changes import Changes


class CallScheduler:
    """Knows what the session's open calls claim, and which of them have been let through.

    The order of calls is not here but in each agent's state, so a crash cannot change it.
    """

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._claims = defaultdict[str, dict[str, Claim]](dict)  # by agent and call
        self._running: dict[tuple[str, str], Claim] = {}

    def declare(self, agent: str, id: str, action: Action) -> None:
        declared = claim(action)
        if self._claims[agent].get(id) != declared:
            self._claims[agent][id] = declared
            self._changes.announce()

    def is_free(self, agent: str, id: str, state: State) -> bool:
        elsewhere = (held for (other, _), held in self._running.items() if other != agent)
        return may_start(id, state.calls, self._claims[agent], elsewhere)

    async def wait(self, agent: str, id: str, state: State) -> None:
        def over() -> bool:
            return id not in self._claims.get(agent, ()) or self.is_free(agent, id, state)

        await self._changes.until(over)

    def take(self, agent: str, id: str) -> None:
        """Let through a call that `is_free`, before anything else can be."""
        self._running[agent, id] = self._claims[agent][id]

    def release(self, agent: str, id: str) -> None:
        self._running.pop((agent, id), None)
        self._claims[agent].pop(id, None)
        if not self._claims[agent]:
            del self._claims[agent]
