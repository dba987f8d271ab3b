"""The agent scope: one context, log and set of tools. Subagents are this same class."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Action
from wirecode.core.state import StateView
from wirecode.core.views import CheckOutcome
from wirecode.engine.agent.requests import Requests
from wirecode.engine.agent.rules import AgentRules
from wirecode.engine.agent.shared import Shared
from wirecode.engine.agent.survey import Surveyor
from wirecode.engine.agent.toolset import Toolset
from wirecode.engine.feature import AgentRef
from wirecode.engine.services.clock import day_of
from wirecode.engine.services.driver import Driver, Lifecycle, Performance, Progress
from wirecode.engine.services.targets import ToolTarget
from wirecode.engine.undo.checkpoints import Changer
from wirecode.host.paths import within
from wirecode.journal.requests import Bodies
from wirecode.llm.messages import Message
from wirecode.llm.model import Model, keeps_reasoning

if TYPE_CHECKING:
    from wirecode.engine.agent.contexts import Contexts
    from wirecode.engine.agent.gate import Gate


class Agent:
    """Builds an agent's parts, and gives each effect to the part that carries it out.

    Its model, folder and limits are those in its state, and are kept nowhere else.
    """

    def __init__(
        self, id: str, lineage: Sequence[Profile], worktree: str | None, shared: Shared
    ) -> None:
        """`lineage` is the profiles from the main agent's down to this one's."""
        self.id = id
        self.lineage = lineage
        self.state = shared.log.state(id)
        self.ref = AgentRef(id, StateView(self.state))
        self._worktree = worktree
        self._shared = shared
        self.driver = shared.drivers[id] = Driver(
            id,
            log=shared.log,
            feed=shared.feed,
            changes=shared.changes,
            inputs=self._inputs,
            perform=self._perform,
        )
        self.rules = AgentRules(shared.log, lineage, self.target, warn=shared.feed.notice)
        self.toolset = Toolset(
            lineage,
            self.state,
            log=shared.log,
            workspace=shared.workspace,
            library=shared.library,
            catalogue=shared.catalogue,
            attending=lambda: shared.audience.attending(id),
            sections=lambda: [text for each in shared.runtimes for text in each.prompt_sections()],
        )
        self.surveyor = Surveyor(
            id, shared, toolset=self.toolset, rules=self.rules, target=self.target
        )
        self._requests = Requests(
            id,
            self.state,
            bodies=Bodies(shared.log.folder, shared.openings),
            models=shared.models,
            feed=shared.feed,
            runtimes=shared.runtimes,
            tools=self.toolset.offered,
            append=self.driver.append,
            meanwhile=self._while_model_thinks,
        )
        self._questions = e.DecisionInputs(
            new_day=self._new_day,
            jitter=lambda: os.urandom(1)[0] / 256,  # `random` is slow to import
            is_tool=self._is_tool,
            attended=lambda: bool(shared.audience.attending(id)),
            surveyed=self.surveyor.is_current,
            checks_stop=lambda: any(each.checks_stop(self.ref) for each in shared.runtimes),
        )

    @cached_property
    def contexts(self) -> "Contexts":
        from wirecode.engine.agent.contexts import Contexts

        return Contexts(
            self.id,
            self.lineage,
            self._shared,
            target=self.target,
            profiles=self.toolset.delegates,
            before_writing=lambda call_id, paths: self.gate.before_writing(call_id, paths),
        )

    @cached_property
    def gate(self) -> "Gate":
        from wirecode.engine.agent.gate import Gate

        return Gate(
            self.id,
            self.state,
            toolset=self.toolset,
            context=self.contexts.make,
            rules=self.rules,
            runtimes=self._shared.runtimes,
            scheduler=self._shared.scheduler,
            safeguards=self,
            log=self.driver.log,
        )

    async def target(self) -> ToolTarget:
        add_dirs = self._shared.log.main.setup.add_dirs
        return await self._shared.targets.get(self.state.setup.cwd, add_dirs, self._worktree)

    async def check(self, command: str, timeout: float, *, tidy: bool = False) -> CheckOutcome:
        """Run a command where its own run. In its own worktree, no change of that is kept."""
        from wirecode.engine.services.checks import run_check

        return await run_check(
            command,
            timeout,
            target=await self.target(),
            workspace=self._shared.workspace,
            spool=self._shared.targets.spool,
            tidy=tidy or self._worktree is not None,
        )

    def settings(self, *, model: Model | None, cwd: str, limits: r.Limits) -> list[r.Record]:
        """The records that make these the agent's, as far as they are not yet."""
        setup = self.state.setup
        profile = self.lineage[-1].name
        model = model and model.after(setup.model)
        update = r.ConfigUpdate(
            model=model if model != setup.model or setup.replaced else None,
            cwd=cwd if cwd != setup.cwd else None,
            profile=profile if profile != setup.profile else None,
            cache_key=None if setup.cache_key else self._shared.session_id,
            keeps_epoch=keeps_reasoning(setup.model, model),
        )
        records: list[r.Record] = [update] if update != r.ConfigUpdate() else []
        if limits != self.state.ledger.limits:
            records.append(r.LimitsUpdate(limits))
        return records

    async def wake(self, resume: bool, attendance: r.Attendance | None = None) -> None:
        """Let a restored agent act, finishing or closing what a crash left open."""
        if self.driver.lifecycle is not Lifecycle.DORMANT:
            return
        if self.id != r.MAIN:
            # Clients looked for open asks before this agent woke, so it asks anew.
            for id in list(self.state.asks):  # a write for each, like any other answer
                await self.driver.log(r.ApprovalAnswered(id, "withdrawn"))
        recover = e.Recover(
            resume=resume,
            through=self._shared.log.opened_at if self.id == r.MAIN else 0,
            attendance=attendance,
            damaged=self._shared.log.take_damage(self.id),
        )
        await self.driver.submit(recover)
        await self.judge_again()

    async def judge_again(self) -> None:
        """Withdraw the approvals that a change of rules or of audience has settled."""
        if not self.state.asks:
            return
        attended = "approvals" in self._shared.audience.attending(self.id)
        for id in await self.gate.settled_approvals(attended):
            self.driver.send(e.Answer(r.ApprovalAnswered(id, "withdrawn")))

    # ---- The gate's safeguards

    async def settle(self) -> None:
        for runtime in self._shared.runtimes:
            await runtime.settle()

    async def before_change(self, call_id: str, action: Action) -> None:
        target = await self.target()
        scratch = target.scratch
        only_scratch = action.writes and all(within(path, scratch) for path in action.writes)
        if not (only_scratch or self._worktree):  # a worktree has its own branch instead
            main = self._shared.log.main.ledger
            cause = main.work[self.id].cause if self.id in main.work else main.last_turn
            changer = Changer(cause, action.writes)
            if action.command:
                target.host.expect_command()
                named, targets, is_all = await target.policy.named_by(action)
                mentioned = frozenset(path for path in named if not within(path, scratch))
                changer = Changer(cause, (), mentioned, mentioned & targets, only_targets=is_all)
            await self._shared.checkpoints.before_change(self.id, call_id, changer)

    async def sync(self) -> None:
        await self._shared.log.sync()

    def after_change(self, call_id: str) -> None:
        self._shared.checkpoints.after_change(self.id, call_id)

    # ---- For the driver

    def _inputs(self) -> e.DecisionInputs:
        shared = self._shared
        limits = self.state.ledger.limits
        has_budget = limits.max_cost or limits.max_tokens
        return replace(
            self._questions,
            now=shared.clock.now(),
            spending=shared.log.spending() if has_budget else self._questions.spending,
            most_subagents=shared.workspace.config.subagent.max_concurrent,
        )

    def _new_day(self) -> str | None:
        now = self._shared.clock.now()
        today = day_of(now)
        return today if today != day_of(self._shared.log.main.ledger.created or now) else None

    def _is_tool(self, name: str) -> bool:
        from wirecode.tools import slips

        return slips.meant(name, self.toolset.tools()) is not None

    def _perform(self, effect: e.Effect, progress: Progress) -> Performance:
        match effect:
            case e.AskModel():
                return self._requests.ask(progress)
            case e.Admit(id):
                return self.gate.admit(id)
            case e.Run(id):
                return self.gate.run(id, progress)
            case e.Survey():
                return self.surveyor.survey()
            case e.StartWork() | e.AwaitWork() | e.ReportWork():
                return self._shared.workers().perform(effect)
            case e.CheckInput(id):
                return self._check_input(id)
            case e.CheckStop():
                return self._check_stop()
            case e.WakeAt(time):
                return self._shared.clock.sleep_until(time)
            case e.CloseSpan():
                return self._close_span()

    def _while_model_thinks(self) -> AbstractContextManager[None]:
        log = self._shared.log
        if self.id != r.MAIN or log.features.read_only(log.main):
            return nullcontext()
        return self._shared.checkpoints.head_start.meanwhile()

    async def _close_span(self) -> None:
        await self.settle()
        await self._shared.checkpoints.close_span()

    async def _check_input(self, id: str) -> e.Accepted | e.Blocked:
        assert self.state.turn
        item = self.state.inbox.get(id) or self.state.turn.opening
        context: list[Message] = []
        if item:
            for runtime in self._shared.runtimes:
                checked = await runtime.check_input(self.ref, item, steers=id in self.state.inbox)
                if isinstance(checked, e.Blocked):
                    return checked
                context += checked.context
        return e.Accepted(tuple(context))

    async def _check_stop(self) -> e.StopVerdict:
        assert self.state.turn
        await self.settle()
        objected = frozenset(self.state.turn.nudged)
        for runtime in self._shared.runtimes:
            if verdict := await runtime.check_stop(self.ref, objected):
                return verdict
        return None
