"""Keeps what the model is given and told in line with the facts, before each request."""

from collections.abc import Awaitable, Callable

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core import totals
from wirecode.core import work as machine
from wirecode.engine.agent.rules import AgentRules
from wirecode.engine.agent.shared import Shared
from wirecode.engine.agent.toolset import Toolset
from wirecode.engine.services.targets import ToolTarget
from wirecode.prompts import situation


class Surveyor:
    """Remembers the facts of its last survey, only so as not to repeat it at every step."""

    def __init__(
        self,
        agent: str,
        shared: Shared,
        *,
        toolset: Toolset,
        rules: AgentRules,
        target: Callable[[], Awaitable[ToolTarget]],
    ) -> None:
        self._agent = agent
        self._shared = shared
        self._state = shared.log.state(agent)
        self._toolset = toolset
        self._rules = rules
        self._target = target
        self._surveyed: object = None
        self._update: r.ConfigUpdate | None = None  # what must have been logged
        self._terms: str | None = None  # what the model must have been told
        self._notices: list[str] = []

    def is_current(self) -> bool:
        if self._shared.is_leaving() or not self._surveyed or self._surveyed != self._facts():
            return False
        if self._update and not self._toolset.is_logged(self._update):
            return False
        return self._compacting() or self._state.branch.told.get(situation.TOPIC) == self._terms

    async def survey(self) -> e.Surveyed:
        """Every request waits for this, so it is also where a session that is leaving stops."""
        await self._shared.changes.until(lambda: not self._shared.is_leaving())
        # The handshakes pass while servers start, git looks at the project and hooks run.
        assert self._state.setup.model
        with self._shared.models.expecting(self._state.setup.model):
            return await self._survey()

    async def _survey(self) -> e.Surveyed:
        for runtime in self._shared.runtimes:
            await runtime.ready()
        self._surveyed = None
        facts = self._facts()
        self._update = self._tools_update()
        observer = await self._observer()
        self._surveyed = facts
        self._terms = situation.terms(observer)
        # Anything added to the history would void the summary that is being made.
        news = None if self._compacting() else await situation.news(observer)
        if news:
            news.text = self._shared.workspace.redact(news.text)
        return e.Surveyed(self._update, news)

    async def log_tools(self) -> None:
        """Log the system prompt and tools if they changed, which starts a new epoch."""
        if update := self._tools_update():
            await self._shared.drivers[self._agent].log(update)

    def _tools_update(self) -> r.ConfigUpdate | None:
        update, notices = self._toolset.update()
        if self._agent == r.MAIN and notices != self._notices:
            self._notices = notices
            for notice in notices:
                self._shared.feed.notice(notice)
        return update

    def _compacting(self) -> bool:
        return bool(self._state.turn and self._state.turn.compaction)

    def _facts(self) -> object:
        setup = self._state.setup
        return (
            self._toolset.tools(),
            self._shared.catalogue.version,  # a feature's prompt sections may change with it
            setup.model,
            setup.cwd,
            self._shared.log.main.setup.add_dirs,
            self._rules.mode,
            self._shared.audience.attending(self._agent),
        )

    async def _observer(self) -> situation.Observer:
        shared = self._shared
        target = await self._target()
        assert self._state.setup.model
        return situation.Observer(
            id=self._agent,
            told=self._state.branch.told.get(situation.TOPIC),
            model=self._state.setup.model,
            attending=shared.audience.attending(self._agent),
            mode=self._rules.mode,
            work=list(machine.known(shared.log.main).values()),
            changed_by=self._changed_by,
            host=shared.workspace.host,
            git_status=shared.workspace.git_status,
            cwd=target.cwd,
            root=shared.workspace.project.root,
            scratch=target.scratch,
            policy=target.policy,
            looks=shared.looks,
        )

    def _changed_by(self, agent: str) -> tuple[str, ...]:
        log = self._shared.log
        if agent in log.loaded:
            return totals.changed_files(log.loaded[agent])
        used = log.totals_of(agent)
        return used.changed if used else ()
