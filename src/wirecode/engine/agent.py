"""The agent scope: one context, log and set of tools. Subagents are this same class."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from random import random
from typing import TYPE_CHECKING

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
from wirecode.core import events
from wirecode.core import records as r
from wirecode.core.actions import Action
from wirecode.core.state import State
from wirecode.core.text import clean
from wirecode.engine import attachments
from wirecode.engine.driver import Driver, Work
from wirecode.engine.gate import Gate
from wirecode.engine.hooked import Hooked
from wirecode.engine.requester import Requester
from wirecode.engine.rules import Rules
from wirecode.engine.workspace import Site
from wirecode.host.paths import within
from wirecode.llm.messages import Media, Text
from wirecode.llm.model import Model
from wirecode.permissions import scratch
from wirecode.prompts import situation
from wirecode.prompts.circumstances import Circumstances
from wirecode.tools.base import Context, Tool
from wirecode.tools.ports import Services

if TYPE_CHECKING:
    from wirecode.engine.session import Session

SHORTEST_REPORT = 16  # characters; "Done." tells the parent nothing
CHANGED_OVER = "wrote a tool call as text, so its replies are constrained from now on."
KEPT_PROGRESS = 16_000  # characters of live output that survive a cancel


class Agent:
    def __init__(
        self, session: Session, id: str, lineage: Sequence[Profile], site: Site, model: Model
    ) -> None:
        """`lineage` is the profiles from the main agent's down to this one's."""
        self.id, self.lineage, self.site, self.model = id, lineage, site, model
        self.state = state = session.states.setdefault(id, State())
        self.detached: set[str] = set()  # calls that the user sent to the background
        self._session = session
        self._tools: dict[str, Tool] = {}
        self._briefed: tuple[Circumstances, Model, str] | None = None
        self._notices: list[str] = []
        journal, feed, hooks = session.journal, session.feed, session.hooks
        loop = session.workspace.config.loop_control
        self._limits = e.Limits(
            max_steps=session.options.max_steps or loop.max_steps_per_turn,
            max_attempts=loop.max_attempts_per_step,
            repeat_limit=loop.repeat_limit,
            reserve=loop.reserved_context_size,
            trigger_ratio=loop.compaction_trigger_ratio,
            min_answer=0 if id == r.MAIN else SHORTEST_REPORT,
            screened=hooks.has("UserPromptSubmit"),
        )
        reader = next((f"the {p.name} profile is read-only" for p in lineage if p.read_only), "")
        self.rules = Rules(session.states, lambda: self.site, reader, session.attendance)
        self.driver = Driver(id, state, journal, feed, self._world, self._perform, self._watch)
        self.gate = Gate(
            *(id, state, lambda: self._tools, self.context, self.rules, hooks, session.slots),
            *(self._before_change, journal.sync),
        )
        self._hooked = Hooked(id, state, hooks)
        self._requester = Requester(
            id, state, journal.folder, session.providers, feed.emit, self.driver.append
        )

    def configure(self) -> None:
        """Log the model, system prompt and tools if they changed, which starts a new epoch."""
        outfitter, ledger = self._session.outfitter, self.state.ledger
        self.model = self.model.after(ledger.model)
        self._tools = outfitter.tools(self.lineage, self.model, self._circumstances())
        prompt = outfitter.system(self.lineage, self.model, self.site.cwd, self._tools)
        if self.id == r.MAIN and prompt.notices != self._notices:
            self._notices = prompt.notices
            for notice in prompt.notices:
                self._session.feed.notice(notice)
        wanted = {
            "model": self.model,
            "system": prompt.text,
            "tools": tuple(tool.spec for tool in self._tools.values()),
            "cwd": self.site.cwd,
            "profile": self.lineage[-1].name,
            "cache_key": ledger.cache_key or self._session.id,
        }
        if changed := {k: v for k, v in wanted.items() if getattr(ledger, k) != v}:
            self.driver.append(r.ConfigUpdate(**changed))  # type: ignore[arg-type]

    async def wake(self, resume: bool) -> None:
        """Let a restored agent act, finishing or closing what a crash left open."""
        if not self.driver.awake:
            damaged = self.id in self._session.journal.damaged
            self._session.journal.damaged.discard(self.id)
            await self.driver.submit(e.Recover(resume, self.rules.attended, damaged))

    def _world(self) -> e.World:
        today = time.strftime("%Y-%m-%d")
        new_day = "" if today == self._session.outfitter.first_day else today
        unchanged = self._briefed == (self._circumstances(), self.model, self.site.cwd)
        return e.World(
            limits=self._limits,
            new_day=new_day,
            jitter=random(),
            spent=self._session.spent(),
            briefed=unchanged and "situation" in self.state.branch.told,
            is_tool=self._is_tool,
        )

    def _is_tool(self, name: str) -> bool:
        from wirecode.tools import slips

        return slips.meant(name, self._tools) is not None

    def _circumstances(self) -> Circumstances:
        main = self._session.states[r.MAIN]
        return Circumstances(
            approvals=self.rules.attended,
            questions="questions" in self._session.attendance,
            mode=main.ledger.mode.mode if main.ledger.mode else "manual",
            plan=main.branch.plan,
            goal=main.ledger.goal is not None,
            compacted=self.state.branch.summary is not None,
            offered=frozenset(tool.name for tool in self.state.ledger.tools),
        )

    async def _brief(self) -> e.Outcome:
        workspace = self._session.workspace
        await self._session.prepare()
        self.configure()
        self._briefed = (self._circumstances(), self.model, self.site.cwd)
        observer = situation.Observer(
            id=self.id,
            states=self._session.states,
            model=self.model,
            now=self._circumstances(),
            host=workspace.host,
            cwd=self.site.cwd,
            root=workspace.project.root,
            scratch=self.site.scratch,
            policy=self.site.policy,
        )
        if news := await situation.news(observer):
            news.text = workspace.redact(news.text)
        return news

    async def _admit(self, id: str) -> e.Outcome:
        if self.site.scratch in self.state.calls[id].call.arguments:
            try:
                await scratch.make(self.site.host, self.site.scratch)
            except OSError as error:
                return e.Finished(r.CallResult(id, (Text(str(error)),), is_error=True))
        return await self.gate.admit(id)

    def _perform(self, effect: e.Effect, streamed: list[str]) -> Work:
        match effect:
            case e.Request():
                return self._request(self._requester.request(streamed))
            case e.Admit(id):
                return self._admit(id)
            case e.Run(id):
                return self.gate.run(id, streamed)
            case e.Brief():
                return self._brief()
            case e.Screen(id):
                return self._screen(id)
            case e.Wait(delay_ms=delay_ms):
                return asyncio.sleep(delay_ms / 1000)
            case e.Review():
                return self._hooked.before_stop()
            case e.Settle(turn):
                return self._settle(turn)

    def _request(self, request: Work) -> Work:
        turn = self.state.turn
        if turn and turn.compaction and self._session.hooks.has("PreCompact"):
            return self._hooked.before_summary(turn.compaction, request)
        return request

    async def _screen(self, id: str) -> e.Outcome:
        await self._session.prepare()
        self.configure()
        heard, redact = await self._hooked.screen(id), self._session.workspace.redact
        return e.Screened(redact(heard.blocked), redact(heard.context))

    async def _settle(self, turn: int) -> None:
        if self.id == r.MAIN:
            await self._session.timeline.at_turn_end(turn)

    async def _before_change(self, action: Action) -> None:
        if action.writes and all(within(path, self.site.scratch) for path in action.writes):
            return
        if self.site.cwd == self._session.workspace.cwd:  # a worktree has its own branch instead
            await self._session.timeline.before_change(action)

    def _watch(self, record: r.Record) -> None:
        if isinstance(record, r.LoopEvent) and isinstance(record.event, r.CallResult):
            self.gate.finished(record.event.id)
        elif isinstance(record, r.TurnEnded) and self.id == r.MAIN:
            self._session.turn_ended()
        elif isinstance(record, r.ConfigUpdate) and self.model.after(record.model) != self.model:
            self.model = self.model.changed_over()
            self._session.feed.notice(f"{self.model.alias} {CHANGED_OVER}")
        self._hooked.observe(record)

    # ---- What a tool is handed

    def context(self, call_id: str, streamed: list[str]) -> Context:
        session, workspace = self._session, self._session.workspace

        def progress(text: str) -> None:
            # Joined first, since a key may be split between two reads.
            streamed[:] = [workspace.redact("".join(streamed) + clean(text))[-KEPT_PROGRESS:]]
            session.feed.emit(events.ToolProgress(call_id, text, agent=self.id))

        return Context(
            call_id=call_id,
            cwd=self.site.cwd,
            host=session.buffers.over(self.site.host),
            bare_host=workspace.host,
            local=workspace.local,
            spool=session.spool,
            config=workspace.config,
            state=self.state,
            env=workspace.child_env,
            progress=progress,
            hidden=self.site.policy.hidden,
            redact=workspace.redact,
            store=self.store,
            ask=partial(self._ask, call_id, []),
            background=partial(session.tasks.adopt, self.id),
            detach=lambda: session.feed.until(lambda: call_id in self.detached),
            services=Services(
                agent=self.id,
                attended=self.rules.attended,
                delegate=partial(session.children.delegate, self.id, call_id),
                tasks=session.tasks,
                skills=session.outfitter.skills,
            ),
        )

    async def store(self, data: bytes, mime: str = "") -> Media:
        session = self._session
        settings, folder = session.workspace.config.image, session.journal.folder
        return await attachments.store(data, mime, settings, folder, self.model, session.providers)

    async def _ask(
        self, call_id: str, before: list[str], questions: Sequence[r.Question]
    ) -> Sequence[str] | None:
        # The id depends on the call alone, so after a crash the call finds its question again.
        id, call = f"{self.id}/{call_id}/q{len(before)}", self.state.calls[call_id]
        before.append(id)
        if id not in call.answers:
            if "questions" not in self._session.attendance:
                return None
            if id not in self.state.asks:
                await self.driver.log(r.QuestionAsked(id, call_id, tuple(questions)))
            await self._session.feed.until(lambda: id in call.answers)
        return call.answers[id].answers
