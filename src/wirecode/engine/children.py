"""Subagents: starting them, resuming them, and turning their last words into a report."""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.calls import how_to_resume
from wirecode.core.errors import WirecodeError
from wirecode.core.history import last_reply
from wirecode.engine.agent import Agent
from wirecode.engine.tasks import Ending
from wirecode.llm.messages import Text
from wirecode.tools.base import ToolError

if TYPE_CHECKING:
    from wirecode.config.profiles import Profile
    from wirecode.engine.session import Session
    from wirecode.tools.agent import Args as Assignment


class Children:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ledger = session.states[r.MAIN].ledger
        self._settings = session.workspace.config.subagent
        self._spawning = asyncio.Lock()
        # One pool for each depth, or parents could fill every place and starve their children.
        self._places = defaultdict[int, asyncio.Semaphore](
            lambda: asyncio.Semaphore(self._settings.max_concurrent)
        )

    async def delegate(self, parent: str, call_id: str, task: Assignment) -> str:
        """The Agent call. Every step looks at the log first, so a crash only pauses it."""
        mine = (s for s in self._ledger.children.values() if s.call_id == call_id)
        spawned = next((s for s in mine if s.parent == parent), None)
        if spawned is None:
            async with self._spawning:
                spawned = await self._spawn(self._session.agents[parent], call_id, task)
        with self._finished_on_error(spawned):
            child = await self._child(spawned)
            if (prompt_id := f"{parent}/{call_id}") not in child.state.ledger.input_ids:
                await self._brief(child, prompt_id, task)
        if spawned.background:
            self._in_background(spawned)
            return (
                f"{_heading(spawned, 'running')}\ntask_id: {spawned.id}\n"
                "It works in the background, and you will be given its report."
            )
        ending = await self._supervise(spawned)
        if ending.status != "completed":
            raise ToolError(ending.report)
        return ending.report

    async def restore(self, resume: bool) -> None:
        """After a crash: foreground children are rejoined by their calls, the others here."""
        ledger = self._ledger
        for id, spawned in list(ledger.children.items()):
            if resume and spawned.background and id in ledger.tasks and id not in ledger.ended:
                self._in_background(spawned)
            elif id not in ledger.finished and not (resume and self._awaited(spawned)):
                self._finish(spawned, "cancelled", "interrupted by a crash")

    def _awaited(self, spawned: r.AgentSpawned) -> bool:
        parent = self._session.states[spawned.parent]
        return spawned.call_id in parent.calls and not (parent.turn and parent.turn.stopping)

    def _in_background(self, spawned: r.AgentSpawned) -> None:
        id, parent, description = spawned.id, spawned.parent, spawned.description
        self._session.tasks.start(
            id, "agent", parent, description, lambda: self._supervise(spawned)
        )

    async def _spawn(self, parent: Agent, call_id: str, task: Assignment) -> r.AgentSpawned:
        session, children = self._session, self._ledger.children
        if task.run_in_background:
            session.tasks.check_room()
        if task.resume:
            earlier = children.get(task.resume)
            if earlier is None:
                raise ToolError(f'There is no subagent "{task.resume}".')
            if earlier.parent != parent.id:
                raise ToolError(f"{earlier.id} belongs to another agent, {earlier.parent}.")
            if earlier.id not in self._ledger.finished:
                raise ToolError(f"{earlier.id} is already running.")
            id, profile = earlier.id, earlier.profile
            worktree, base = earlier.worktree, earlier.base
        else:
            if len(children) >= self._settings.max_total:
                raise ToolError(f"This session has started its limit of {len(children)} subagents.")
            number = len(children)
            while (id := f"agent-{number}") in children or id in session.states:
                number += 1
            profile, worktree, base = self._profile(parent, task.subagent_type).name, "", ""
            if task.isolation:
                worktree = f"{session.workspace.host_home}/worktrees/{session.id}-{id}"
        if worktree:
            from wirecode.checkpoints import git

            branch = _branch(worktree)
            start = await git.add_worktree(
                session.workspace.host, parent.site.cwd, worktree, branch
            )
            base = base or start
        spawned = r.AgentSpawned(
            *(id, parent.id, call_id, profile, task.description, task.run_in_background),
            *(worktree, base),
        )
        await session.main.driver.log(spawned)
        return spawned

    def _profile(self, parent: Agent, name: str) -> Profile:
        known = self._session.outfitter.delegates(parent.lineage)
        if name.lower() not in known:
            raise ToolError(f'There is no subagent type "{name}" (types: {", ".join(known)}).')
        return known[name.lower()]

    async def _child(self, spawned: r.AgentSpawned) -> Agent:
        session = self._session
        parent = session.agents.get(spawned.parent)
        parent = parent or await self._child(self._ledger.children[spawned.parent])
        profile = self._profile(parent, spawned.profile)
        model = await session.providers.resolve(profile.model) if profile.model else parent.model
        site = parent.site
        if spawned.worktree:
            workspace = session.workspace
            tree = await workspace.host.realpath(spawned.worktree)
            cwd = os.path.normpath(
                f"{tree}/{os.path.relpath(workspace.cwd, workspace.project.root)}"
            )
            site = await session.site(cwd if await workspace.host.stat(cwd) else tree, [tree])
        if spawned.id not in session.agents:
            lineage = [*parent.lineage, profile]
            session.agents[spawned.id] = Agent(session, spawned.id, lineage, site, model)
        child = session.agents[spawned.id]
        child.site, child.model = site, model
        child.configure()
        return child

    async def _brief(self, child: Agent, prompt_id: str, task: Assignment) -> None:
        await self._halt(child, "interrupted by a crash")
        profile, prompt = child.lineage[-1].name, task.prompt
        if profile == "explore" and not task.resume:
            from wirecode.checkpoints import git

            if context := await git.context(self._session.workspace.host, child.site.cwd):
                prompt = f"<git-context>\n{context}\n</git-context>\n\n{prompt}"
        fields = {"agent_name": profile, "prompt": task.prompt}
        await self._session.hooks.run("SubagentStart", profile, fields, child.id)
        await child.driver.log(r.TurnPrompt(prompt_id, (Text(prompt),), "parent"))

    async def _supervise(self, spawned: r.AgentSpawned) -> Ending:
        with self._finished_on_error(spawned):
            child = self._session.agents.get(spawned.id) or await self._child(spawned)
            try:
                await self._run(child)
            except asyncio.CancelledError:
                await self._halt(child, "its parent was cancelled")
                await self._report(spawned, child)
                raise
            return await self._report(spawned, child)

    async def _run(self, child: Agent) -> None:
        limit, driver = self._settings.timeout_ms / 1000, child.driver
        try:
            async with self._places[len(child.lineage)], asyncio.timeout(limit or None):
                await child.wake(resume=True)
                await self._session.feed.until(lambda: driver.stopped or not child.state.busy)
                driver.awake = False
        except TimeoutError:
            await self._halt(child, f"it ran past its limit of {limit:g} s")
        if driver.stopped:
            raise driver.stopped

    async def _halt(self, child: Agent, reason: str) -> None:
        """Leave a child with nothing running and nothing waiting."""
        state = child.state
        if state.busy:
            await child.driver.log(*(r.QueueRemove(id) for id in state.inbox))
            await child.driver.submit(e.Cancel(reason, hold=True))
            await child.wake(resume=False)
            await self._session.feed.until(lambda: not state.busy)
        child.driver.awake = False

    async def _report(self, spawned: r.AgentSpawned, child: Agent) -> Ending:
        session, text = self._session, last_reply(child.state)
        await session.tasks.stop_all("its agent finished", child.id)
        end = child.state.ledger.last_end
        if end is None or end.seq < spawned.seq:  # that one ended an earlier assignment
            end, text = r.TurnEnded(0, "cancelled", reason="it never began"), ""
        reason = end.error.message if end.error else end.reason
        if end.error and end.error.code == "TRUNCATED":
            reason = "its answer was truncated at the token limit"
        lines = [_heading(spawned, end.status)]
        if reason:
            lines.append(f"reason: {reason}\n{how_to_resume(spawned)}")
        if spawned.worktree:
            lines.append(await self._collect(spawned))
        self._finish(spawned, end.status, reason)
        fields = {"agent_name": spawned.profile, "response": text}
        session.hooks.fire("SubagentStop", spawned.profile, fields, child.id)
        label = "[summary]" if end.status == "completed" else "[partial result]"
        return Ending(end.status, reason or "its report follows", "\n".join([*lines, label, text]))

    async def _collect(self, spawned: r.AgentSpawned) -> str:
        from wirecode.checkpoints import git

        workspace, tree = self._session.workspace, spawned.worktree
        host, cwd = workspace.host, workspace.cwd
        try:
            await git.add_worktree(host, cwd, tree, _branch(tree))  # a crash may have come later
            summary = await git.finish_worktree(host, tree, spawned.base, spawned.description)
            await git.remove_worktree(host, cwd, tree)
        except (WirecodeError, OSError) as error:
            summary = f"Its work could not be collected, and is left in {tree}: {error}"
        return f"branch: {_branch(tree)}\n{summary or 'It changed nothing.'}"

    @contextmanager
    def _finished_on_error(self, spawned: r.AgentSpawned) -> Iterator[None]:
        """Without a last record, a subagent would count as running for ever."""
        try:
            yield
        except BaseException as error:
            status: r.Status = "failed" if isinstance(error, Exception) else "cancelled"
            self._finish(spawned, status, str(error))
            raise

    def _finish(self, spawned: r.AgentSpawned, status: r.Status, reason: str) -> None:
        if spawned.id not in self._ledger.finished:
            self._session.main.driver.append(r.AgentFinished(spawned.id, status, reason))


def _branch(worktree: str) -> str:
    return f"wirecode/{os.path.basename(worktree)}"


def _heading(spawned: r.AgentSpawned, status: str) -> str:
    return f"agent_id: {spawned.id}\nactual_subagent_type: {spawned.profile}\nstatus: {status}"
