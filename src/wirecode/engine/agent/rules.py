"""The rules as they bind one agent right now."""

from collections.abc import Awaitable, Callable, Sequence

from wirecode.config.profiles import Profile
from wirecode.core.actions import Action, Mode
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
        readers = (profile.name for profile in lineage if profile.read_only)
        self._read_only = next((f"the {name} profile is read-only" for name in readers), None)

    @property
    def mode(self) -> Mode:
        logged = self._log.main.ledger.mode
        return logged.mode if logged else "manual"

    async def judge(self, action: Action) -> Verdict:
        policy = (await self._target()).policy
        for warning in await policy.book.refresh():
            self._warn(warning)
        read_only = self._read_only or self._log.features.read_only(self._log.main)
        return await policy.judge(action, self.mode, self._log.grants(), read_only=read_only)

    async def changes_things(self, action: Action) -> bool:
        """Whether a call needs a checkpoint and a synced log before it runs."""
        if not action.command:
            return bool(action.writes or action.external or (action.exclusive and not action.waits))
        policy = (await self._target()).policy
        verdict = await policy.judge(action, "auto", read_only="it would change something")
        return verdict.decision != "allow"
