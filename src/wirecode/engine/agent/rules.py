"""The rules as they bind one agent right now."""

from collections.abc import Awaitable, Callable, Sequence

from wirecode.config.profiles import Profile
from wirecode.core.actions import Action, Mode
from wirecode.core.records import CallAdvised
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.targets import ToolTarget
from wirecode.permissions.policy import Verdict


class AgentRules:
    """Holds nothing that can go stale: rules, mode, grants and folders are read for a verdict."""

    def __init__(
        self,
        log: SessionLog,
        lineage: Sequence[Profile],
        target: Callable[[], Awaitable[ToolTarget]],
        warn: Callable[[str], None],
    ) -> None:
        self._log = log
        self._target = target
        self._warn = warn
        self._is_main = len(lineage) == 1
        readers = (profile.name for profile in lineage if profile.read_only)
        self._read_only = next((f"the {name} profile is read-only" for name in readers), None)

    @property
    def mode(self) -> Mode:
        logged = self._log.main.ledger.mode
        return logged.mode if logged else "manual"

    async def judge(
        self, action: Action, advice: CallAdvised | None = None, allowed: Sequence[str] = ()
    ) -> Verdict:
        """Advice can add a question, or spare one that yolo mode does not ask. It lifts no rule."""
        policy = (await self._target()).policy
        for warning in await policy.book.refresh():
            self._warn(warning)
        read_only = self._read_only or self._log.features.read_only(self._log.main)
        mode = "yolo" if advice and advice.allow and self.mode != "auto" else self.mode
        grants = [*self._log.grants(), *allowed]
        if self._is_main and (turn := self._log.main.turn):
            grants += turn.allowed
        verdict = await policy.judge(
            action, mode, grants, read_only, user_decides=self._read_only is None
        )
        if advice and advice.ask and verdict.decision != "deny":
            return Verdict("deny" if mode == "auto" else "ask", advice.ask)
        return verdict

    async def changes_things(self, action: Action) -> bool:
        """Whether a call needs a checkpoint and a synced log before it runs."""
        if not action.command:
            return bool(action.writes or action.external or (action.exclusive and not action.waits))
        policy = (await self._target()).policy
        verdict = await policy.judge(action, "auto", read_only="it would change something")
        return verdict.decision != "allow"
