"""What a client can do to the conversation. `rpc.contract` documents each method."""

from __future__ import annotations

import asyncio
import os
import re
from typing import TYPE_CHECKING

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.events import ToolProgress
from wirecode.core.history import last_reply
from wirecode.core.text import counted
from wirecode.core.views import Result, RewindPoint, Rewound
from wirecode.engine.attachments import attach
from wirecode.llm.messages import Part, Text
from wirecode.tools.job import Job

if TYPE_CHECKING:
    from wirecode.core.state import State
    from wirecode.engine.session import Session

LONGEST_PROMPT = 10_000_000  # characters
LONGEST_QUEUE = 1000
SHELL_TIMEOUT_S = 600


class Conversation:
    def __init__(self, session: Session) -> None:
        self._session, self._state = session, session.states[r.MAIN]
        self._order = asyncio.Lock()  # inputs keep their order, and wait for a rewind
        self._shells: set[Job] = set()

    async def prompt(
        self, text: str, *, id: str | None, files: list[str], images: list[bytes]
    ) -> int | None:
        # During a goal the next turn never comes by itself, so input joins the running one.
        goal = self._state.ledger.goal
        steers = goal is not None and goal.status == "active" and self._session.main.driver.awake
        return await self._accept(r.TurnSteer if steers else r.TurnPrompt, text, id, files, images)

    async def steer(
        self, text: str, *, id: str | None, files: list[str], images: list[bytes]
    ) -> int | None:
        return await self._accept(r.TurnSteer, text, id, files, images)

    async def compact(self, hint: str) -> int | None:
        async with self._order:
            return await self._enqueue(r.TurnPrompt(_new_id(), (Text(hint),), "compact"))

    async def _accept(
        self,
        kind: type[r.TurnPrompt | r.TurnSteer],
        text: str,
        id: str | None,
        files: list[str],
        images: list[bytes],
    ) -> int | None:
        if not (text.strip() or images):
            raise WirecodeError("INVALID", "The prompt is empty.")
        if len(text) > LONGEST_PROMPT:
            raise WirecodeError("INVALID", f"A prompt may have {LONGEST_PROMPT:,} characters.")
        session, main = self._session, self._session.main
        async with self._order:
            if id in self._state.ledger.input_ids:
                return None  # a client that lost our answer has sent it again
            if len(self._state.inbox) >= LONGEST_QUEUE:
                raise WirecodeError("INVALID", f"{LONGEST_QUEUE:,} prompts are waiting already.")
            text = session.workspace.redact(text)
            parts: list[Part] = [Text(text), *await self._expand(text)]
            seen: list[r.Record] = []
            if main.model.small:
                from wirecode.prompts.named_files import named_files

                context, window = main.context("", []), main.model.window
                files = files + await named_files(text, context, main.rules.judge, window)
            if files:
                main.configure()
                attached, seen, problems = await attach(files, main.context("", []), main.rules)
                parts += attached
                for problem in problems:
                    session.feed.notice(problem)
            parts += [await main.store(image) for image in images]
            return await self._enqueue(kind(id or _new_id(), tuple(parts)), *seen)

    async def _expand(self, text: str) -> list[Part]:
        """`/name arguments` brings in the skill or MCP prompt of that name."""
        if not (command := re.match(r"/(?:skill:)?(\S+)\s*(.*)", text, re.DOTALL)):
            return []
        name, arguments = command.groups()
        if skill := self._session.outfitter.skills.get(name.lower()):
            tag = f'<skill name="{skill.name}" path="{skill.path}">'  # it may name files beside it
            return [Text(f"{tag}\n{skill.expand(arguments)}\n</skill>")]
        body = await self._session.servers.expand(name, arguments)
        return [Text(body)] if body else []

    async def _enqueue(self, item: r.TurnPrompt | r.TurnSteer, *more: r.Record) -> int | None:
        session, state = self._session, self._state
        await session.wake(resume=False)
        await session.main.driver.log(*more, item)
        latest = state.branch.turns
        turn = latest.item[0] if latest and latest.item[1] is item else None
        await session.journal.sync()
        return turn

    async def cancel(self, reason: str, *, hold: bool) -> None:
        session, state = self._session, self._state
        # Awaited last: a command may be slow to end, and a prompt sent meanwhile must not be hit.
        stopping = asyncio.gather(*(job.stop() for job in self._shells))
        turn = state.turn
        if state.busy:
            await session.main.driver.submit(e.Cancel(reason, hold))
            await session.wake(resume=False)
            await session.feed.until(
                lambda: turn is None or state.turn is not turn or session.closed
            )
        await stopping

    async def recover(self) -> bool:
        session, state = self._session, self._state
        async with self._order:
            pending = session.reports.pending
            if pending:
                await session.prepare()
                session.main.configure()
                await session.wake(resume=True)
            queued = any(isinstance(item, r.TurnPrompt) for item in state.inbox.values())
            if state.held and queued:  # as a signal leaves it
                await self.resume_queue()
            return pending or queued

    async def idle(self) -> Result:
        session, state = self._session, self._state
        async with self._order:
            pass  # whatever was sent before this call has been accepted now
        await session.feed.until(lambda: not session.busy or session.feed.closed)
        if (stopped := session.main.driver.stopped) and state.busy and not state.held:
            raise stopped
        end, seq = state.ledger.last_end, session.journal.seq
        if end is None:
            return Result(seq)
        return Result(seq, last_reply(state), end.status, end.error, end.reason)

    async def unqueue(self, id: str) -> bool:
        waiting = id in self._state.inbox
        if waiting:
            await self._session.main.driver.log(r.QueueRemove(id))
        return waiting

    async def resume_queue(self) -> None:
        await self._session.main.driver.log(r.QueueHold(False))
        await self._session.wake(resume=True)

    async def approve(self, id: str, scope: r.Scope) -> bool:
        asked = self._state_of(id).asks.get(id)
        if scope == "always" and isinstance(asked, r.ApprovalAsked) and asked.rules:
            from wirecode.config.edit import add_rules
            from wirecode.config.schema import Rule

            add_rules(self._session.workspace.home, [Rule("allow", rule) for rule in asked.rules])
        answered = await self._answer(r.ApprovalAnswered(id, "approved", scope))
        if scope != "once":
            await self._session.settings.rejudge()
        return answered

    async def reject(self, id: str, feedback: str) -> bool:
        return await self._answer(r.ApprovalAnswered(id, "rejected", feedback=feedback))

    async def answer(self, id: str, answers: list[str] | None) -> bool:
        asked = self._state_of(id).asks.get(id)
        if answers and isinstance(asked, r.QuestionAsked) and len(answers) != len(asked.questions):
            raise WirecodeError(
                "INVALID", f"Give {counted(len(asked.questions), 'answer')}, one per question."
            )
        return await self._answer(r.QuestionAnswered(id, tuple(answers) if answers else None))

    def _state_of(self, ask_id: str) -> State:
        return self._session.states.get(ask_id.partition("/")[0], self._state)

    async def _answer(self, record: r.ApprovalAnswered | r.QuestionAnswered) -> bool:
        agent = self._session.agents.get(record.id.partition("/")[0])
        return bool(agent and await agent.driver.submit(e.Answer(record)))

    async def to_background(self) -> None:
        self._session.main.detached = set(self._state.calls)
        self._session.feed.changed()

    async def stop_task(self, id: str) -> None:
        await self._session.tasks.stop(id, "the user stopped it")

    async def shell(self, command: str) -> str:
        session, site, id = self._session, self._session.main.site, _new_id()
        job = Job(
            await session.workspace.host.spawn(command, site.cwd),
            f"{session.spool}/{id}.log",
            lambda text: session.feed.emit(ToolProgress("shell", text)),
            session.workspace.redact,
        )
        self._shells.add(job)
        try:
            code = await asyncio.wait_for(job.wait(), SHELL_TIMEOUT_S)
            text = job.text() + f"\n[Exit code {code}.]" * bool(code)
        except TimeoutError:
            text = f"{job.text()}\n[Stopped after {SHELL_TIMEOUT_S} s.]"
            await job.stop()
        finally:
            self._shells.discard(job)
        shown = session.workspace.redact(command)
        note = Text(f"<user-shell>\n$ {shown}\n{text}\n</user-shell>")
        await session.main.driver.log(r.TurnSteer(id, (note,), "shell", wakes=False))
        return text

    async def rewind_points(self) -> list[RewindPoint]:
        return self._session.timeline.points()

    async def rewind(
        self, turns: int, *, files: bool, conversation: bool, dry_run: bool
    ) -> Rewound:
        async with self._order:
            if 0 < turns <= len(self._session.timeline.points()):  # a mistake stops nothing
                await self._stop_everything(dry_run)
            return await self._session.timeline.rewind(turns, files, conversation, dry_run)

    async def redo(self, *, dry_run: bool) -> Rewound:
        async with self._order:
            if self._state.ledger.undone or self._state.ledger.rewinding:
                await self._stop_everything(dry_run)
            return await self._session.timeline.redo(dry_run)

    async def _stop_everything(self, dry_run: bool) -> None:
        """Nothing may be changing files while they are restored.

        A preview stops nothing, but it finishes a rewind that a crash cut short.
        """
        session = self._session
        if not dry_run or (self._state.ledger.rewinding and not session.main.driver.awake):
            await self.cancel("the user went back", hold=True)
            await session.wake(resume=False)
            await session.tasks.stop_all("the user went back")


def _new_id() -> str:
    return os.urandom(6).hex()
