"""A subagent's side of an assignment: its start, its run and its report."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.core import agent as agent_machine
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core import retries, totals, undo
from wirecode.core.errors import WirecodeError
from wirecode.core.history import last_reply, retold
from wirecode.core.state import StateView, Work
from wirecode.core.work import CRASHED
from wirecode.engine.agent.agent import Agent
from wirecode.engine.feature import AgentRef, Runtime
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.models import Models
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace
from wirecode.llm.messages import Text
from wirecode.tools.base import ToolError

SHORTEST_REPORT = 16  # characters; "Done." tells the parent nothing
MakeAgent = Callable[[str, Sequence[Profile], str | None], Agent]  # id, lineage and worktree


class Subagents:
    """Holds an `Agent` for a subagent from its start to its report, and nothing afterwards."""

    def __init__(
        self,
        live: dict[str, Agent],
        *,
        main_profile: Profile,
        workspace: Workspace,
        library: Library,
        models: Models,
        targets: ToolTargets,
        log: SessionLog,
        drivers: Drivers,
        runtimes: Sequence[Runtime],
        make_agent: MakeAgent,
    ) -> None:
        self.live = live
        self._main_profile = main_profile
        self._workspace = workspace
        self._library = library
        self._models = models
        self._targets = targets
        self._log = log
        self._drivers = drivers
        self._runtimes = runtimes
        self._make_agent = make_agent

    async def start(self, work: Work) -> r.WorkRunning:
        assert work.spawned
        base = ""
        if tree := work.spawned.worktree:
            merges = work.spawned.merges
            parent_cwd = self._log.state(work.owner).setup.cwd
            base = await self._workspace.worktrees(parent_cwd).ensure(tree, present=merges)
        if _input_id(work) not in self._log.state(work.id).ledger.inputs:
            await self._halt(work, CRASHED)  # an earlier assignment may have been left open
            await self._instruct(await self._settled_in(work), work)
        return r.WorkRunning(work.id, base)

    async def wait(self, work: Work) -> r.WorkEnded:
        child = self.live.get(work.id) or await self._settled_in(work)
        limit = self._workspace.config.subagent.timeout_ms / 1000
        try:
            async with asyncio.timeout(limit or None):
                await child.wake(resume=True)
                await child.driver.until(lambda: self._is_idle(work))
        except TimeoutError:
            return r.WorkEnded(work.id, "failed", f"it ran past its limit of {limit:g} s")
        await self._dismiss(work)  # at once, so that no late notice starts another turn
        summary = child.state.last_ended
        if not (summary and summary.end and child.state.ledger.inputs.get(_input_id(work))):
            return r.WorkEnded(work.id, "cancelled", "it never began")
        return r.WorkEnded(work.id, summary.end.status, _reason(summary.end))

    async def end(self, work: Work) -> e.Reported:
        assert work.spawned
        await self._halt(work, work.reason)
        open_work = self._log.main.ledger.open_work
        await self._drivers.main.until(lambda: all(w.owner != work.id for w in open_work.values()))
        state = self._log.state(work.id)
        answer = last_reply(state.branch) if state.ledger.inputs.get(_input_id(work)) else ""
        lines = [heading(work, work.status or "cancelled")]
        if work.reason:
            lines += [f"reason: {work.reason}", work.spawned.resume_hint]
        if (tree := work.spawned.worktree) and (work.base or await self._workspace.host.stat(tree)):
            await self._targets.release(await self._workspace.host.realpath(tree))
            if not work.spawned.merges:
                lines.append(await self._collect(work, tree))
            elif work.status != "completed":
                with suppress(WirecodeError, OSError):  # as it is if that would lose work
                    await self._workspace.worktrees().remove(tree.rpartition("/")[2])
        for runtime in self._runtimes:
            child = AgentRef(work.id, StateView(state))
            answer = await runtime.after_subagent(child, work.spawned.profile, answer) or answer
        lines += ["[summary]" if work.status == "completed" else "[partial result]", answer]
        used = totals.of(state)
        return e.Reported(
            "\n".join(lines), used and replace(used, changed=totals.changed_files(state))
        )

    async def _collect(self, work: Work, tree: str) -> str:
        """Leave the work on its branch, and say what changed."""
        from wirecode.worktrees.trees import branch_of

        worktrees = self._workspace.worktrees()
        try:
            began_at = await worktrees.ensure(tree)  # a crash may have come later
            base = work.base or began_at
            summary = await worktrees.shelve(tree, base=base, message=work.description)
        except (WirecodeError, OSError) as error:
            summary = f"Its work could not be collected, and is left in {tree}: {error}"
        branch = branch_of(tree.rpartition("/")[2])
        return f"branch: {branch}\n{summary}" if summary else "It changed nothing."

    def _is_idle(self, work: Work) -> bool:
        return not agent_machine.conversing(self._log.state(work.id), self._log.features)

    def _lineage(self, work: Work) -> list[Profile]:
        assert work.spawned
        parent = self._log.main.ledger.work.get(work.owner)
        above = self._lineage(parent) if parent else [self._main_profile]
        name = work.spawned.profile
        own = {each.name: each for runtime in self._runtimes for each in runtime.profiles()}
        return [*above, own.get(name) or profile_named(self._library, above[-1], name)]

    async def _tree(self, work: Work | None) -> str | None:
        """The worktree that a subagent works in: its own, or the nearest ancestor's."""
        while work and work.spawned and not work.spawned.worktree:
            work = self._log.main.ledger.work.get(work.owner)
        if work is None or work.spawned is None:
            return None
        return await self._workspace.host.realpath(work.spawned.worktree)

    async def _load(self, work: Work) -> Agent:
        tree = await self._tree(work)
        if work.id not in self.live:
            self.live[work.id] = self._make_agent(work.id, self._lineage(work), tree)
        return self.live[work.id]

    async def _settled_in(self, work: Work) -> Agent:
        """The subagent, with the model, folder and limits that it is to have now."""
        assert work.spawned
        child = await self._load(work)
        parent = self._log.state(work.owner).setup
        model = parent.model
        if alias := work.spawned.model or child.lineage[-1].model:
            model = await self._models.resolve(alias)
        tree = await self._tree(work)
        cwd = await self._workspace.worktrees().folder_in(tree) if tree else self._workspace.cwd
        limits = replace(self._log.main.ledger.limits, min_answer=SHORTEST_REPORT, screened=False)
        settings = child.settings(model=model, cwd=cwd, limits=limits)
        await child.driver.log(*settings, *retries.inherited(parent, child.state.setup))
        return child

    async def _instruct(self, child: Agent, work: Work) -> None:
        assert work.spawned
        profile = work.spawned.profile
        if not (prompt := work.spawned.prompt):
            raise ToolError("its instructions were lost in a crash")
        for runtime in self._runtimes:
            await runtime.before_subagent(child.ref, profile, prompt)
        if child.lineage[-1].wants_git_context and work.earlier is None:
            from wirecode.checkpoints import git

            if context := await git.context(self._workspace.host, child.state.setup.cwd):
                prompt = f"<git-context>\n{context}\n</git-context>\n\n{prompt}"
        asked = r.TurnPrompt(_input_id(work), (Text(prompt),), origin="parent", cause=work.cause)
        records = undo.follow_main(child.state, self._log.main)
        if work.spawned.forks and child.state.branch.history is None:
            parent = self._log.state(work.owner)
            records.append(r.AppendMessage(retold(parent, tokens=child.state.window // 2)))
        await child.driver.log(*records, asked)

    async def _halt(self, work: Work, reason: str) -> None:
        """Leave a subagent with nothing running and nothing waiting."""
        if not self._is_idle(work):
            child = await self._load(work)
            await child.driver.log(*map(r.QueueRemove, child.state.inbox))
            await child.driver.submit(e.Cancel(reason, hold=True))
            await child.wake(resume=False)
            await child.driver.until(lambda: self._is_idle(work))
        await self._dismiss(work)

    async def _dismiss(self, work: Work) -> None:
        if child := self.live.pop(work.id, None):
            del self._drivers[work.id]
            await child.driver.close()


def profile_named(library: Library, parent: Profile, name: str) -> Profile:
    known = library.delegates(parent)
    if name.lower() not in known:
        from wirecode.tools.search_library import nearest

        names = nearest(name, {each: profile.description for each, profile in known.items()})
        raise ToolError(f'There is no subagent type "{name}" (types: {names}).')
    return known[name.lower()]


def heading(work: Work, status: str) -> str:
    assert work.spawned
    return f"agent_id: {work.id}\nactual_subagent_type: {work.spawned.profile}\nstatus: {status}"


def answer_in(report: str) -> str:
    """The subagent's own words, without what `Subagents.end` has put before them."""
    return re.split(r"\n\[(?:summary|partial result)\]\n", report, maxsplit=1)[-1]


def _input_id(work: Work) -> str:
    assert work.spawned
    return f"{work.owner}/{work.spawned.call_id}"


def _reason(end: r.TurnEnded) -> str:
    if end.error is None:
        return end.reason
    if end.error.code == "TRUNCATED":
        return "its answer was truncated at the token limit"
    return end.error.message
