"""What a client can learn about a session."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from wirecode.core import records as r
from wirecode.core import totals, views
from wirecode.core.actions import Action
from wirecode.core.history import estimate, history, message_tokens
from wirecode.core.text import clean
from wirecode.engine.agent.agent import Agent
from wirecode.engine.api.served import served
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.targets import ToolTarget
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.session.agents import Agents
from wirecode.host.local import LocalHost
from wirecode.llm.messages import Message, text_of
from wirecode.permissions.book import RuleBook

PATHS_AT_ONCE = 500


class ReportsApi:
    def __init__(
        self,
        session_id: str,
        main: Agent,
        *,
        agents: Agents,
        log: SessionLog,
        tasks: Callable[[], list[views.TaskInfo]],
        workspace: Workspace,
        library: Library,
        rules: RuleBook,
    ) -> None:
        self._id = session_id
        self._main = main
        self._state = main.state
        self._agents = agents
        self._log = log
        self._tasks = tasks
        self._workspace = workspace
        self._library = library
        self._rules = rules

    @served
    async def status(self) -> dict[str, Any]:
        """The kernel's fields, and those that features add."""
        fields = msgspec.structs.asdict(self.kernel_status())
        for logic in self._log.features.all:
            fields |= logic.status(self._state)
        return fields

    @served
    async def inventory(self) -> views.Inventory:
        from wirecode.engine.services.inventory import take_inventory

        return await take_inventory(self._workspace, self._library, self._rules)

    def kernel_status(self) -> views.SessionStatus:
        state = self._state
        setup = state.setup
        by_agent = self._log.totals()
        spending = totals.spending(by_agent.values())
        shown = [logic.shown(state) for logic in self._log.features.all]
        rewinding = state.past.rewinding
        return views.SessionStatus(
            id=self._id,
            folder=self._log.folder,
            seq=self._log.seq,
            title=state.ledger.title,
            last_prompt=state.ledger.last_prompt,
            cwd=setup.cwd,
            ssh=setup.ssh,
            add_dirs=setup.add_dirs,
            sandbox=setup.sandbox,
            model=setup.model.alias if setup.model else "",
            effort=setup.model.effort if setup.model else "",
            mode=self._main.rules.mode,
            busy=self._main.driver.busy,
            pending=self._main.driver.pending,
            rewinding=None if rewinding is None else "redo" if rewinding.redo else "undo",
            held=state.held,
            queue=self._queue(),
            asks=self._agents.asks(),
            badges=[each.badge for each in shown if each.badge],
            checklist=[entry for each in shown for entry in each.checklist],
            tasks=self._tasks() if state.ledger.work else [],
            tokens=state.tokens,
            window=state.window,
            usage=spending.usage,
            cost=spending.cost,
            agents=[
                views.AgentUsage(id, own.profile, own.model, usage=own.usage, cost=own.cost)
                for id, own in by_agent.items()
            ],
        )

    def _queue(self) -> list[views.Queued]:
        return [
            views.Queued(item.id, text_of(item.input[:1]), steers=isinstance(item, r.TurnSteer))
            for item in self._state.inbox.values()
            if self._log.features.origin(item.origin).shown
        ]

    @served
    async def context(self) -> dict[str, int]:
        if not self._state.setup.tools and self._state.setup.model:  # before the first request
            await self._main.surveyor.log_tools()
        setup = self._state.setup
        sizes = Counter({"system prompt": estimate(setup.system)})
        sizes["tool definitions"] = len(msgspec.json.encode(setup.tools)) // 4
        names: dict[str, str] = {}
        messages, _ = history(self._state)
        for message in messages:
            names |= {call.id: call.name for call in message.calls}
            sizes[_label(message, names)] += message_tokens(message)
        return dict(sizes.most_common())

    @served
    async def files(self) -> list[str]:
        return sorted((await self.files_as_text()).split("\0")[:-1])

    @served
    async def files_as_text(self, tracked: bool = False) -> str:
        from wirecode.checkpoints import git

        target = await self._main.target()
        listing = git.files_as_text(self._workspace.host, target.cwd, tracked=tracked)
        return await self._without_hidden(target, listing)

    @served
    async def early_files(self) -> str:
        from wirecode.host import early_listing

        if not isinstance(self._workspace.host, LocalHost):
            return ""
        target = await self._main.target()
        return await self._without_hidden(target, early_listing.take(target.cwd))

    async def _without_hidden(self, target: ToolTarget, listing: Awaitable[str]) -> str:
        listed, _ = await asyncio.gather(
            listing,
            self._main.rules.judge(Action()),  # resolves the rules' own symlinks
        )
        listed = clean(listed)
        hidden = set()
        for number, path in enumerate(target.policy.maybe_hidden(target.cwd, listed), 1):
            if target.policy.hidden(f"{target.cwd}/{path}"):
                hidden.add(path)
            if number % PATHS_AT_ONCE == 0:
                await asyncio.sleep(0)  # somebody is typing meanwhile
        if not hidden:
            return listed
        return "\0".join([path for path in listed.split("\0") if path not in hidden])

    @served
    async def branch(self) -> str:
        from wirecode.checkpoints import git

        return await git.branch(self._workspace.host, self._workspace.cwd)


def _label(message: Message, tool_names: dict[str, str]) -> str:
    if message.role == "tool":
        return f"{tool_names.get(message.call_id)} results"
    if message.role == "assistant":
        return "replies"
    return {"user": "prompts", "summary": "summary"}.get(message.origin, "notices")
