"""Taking a client's words into the main agent's queue."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.engine.agent.agent import Agent
from wirecode.engine.feature import Runtime
from wirecode.engine.services.driver import Progress
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.models import Models
from wirecode.engine.session.lifecycle import SessionLifecycle
from wirecode.llm.messages import Part, Text
from wirecode.tools.base import Context

LONGEST_PROMPT = 10_000_000  # characters
LONGEST_QUEUE = 1000
_COMMAND = re.compile(r"/(?:skill:)?(\S+)\s*(.*)", re.DOTALL)


class Draft(Struct, frozen=True, kw_only=True):
    """A prompt as a client sends it."""

    text: str
    id: str | None = None
    files: Sequence[str] = ()
    images: Sequence[bytes] = ()
    steers: bool = False
    attendance: r.Attendance = ()


class InputQueue:
    """Input enters the log in the order in which it was sent, and is on disk when it is accepted.

    Whoever must not be overtaken by input, as a rewind, holds `order`.
    """

    def __init__(
        self,
        main: Agent,
        *,
        log: SessionLog,
        lifecycle: SessionLifecycle,
        models: Models,
        library: Library,
        runtimes: Sequence[Runtime],
        notice: Callable[[str], None],
        redact: Callable[[str], str],
    ) -> None:
        self.order = asyncio.Lock()
        self._main = main
        self._log = log
        self._lifecycle = lifecycle
        self._models = models
        self._library = library
        self._runtimes = runtimes
        self._notice = notice
        self._redact = redact

    async def accept(self, draft: Draft) -> int | None:
        """Returns the turn that it starts, if it starts one at once."""
        if not (draft.text.strip() or draft.images):
            raise WirecodeError("INVALID", "The prompt is empty.")
        if len(draft.text) > LONGEST_PROMPT:
            raise WirecodeError("INVALID", f"A prompt may have {LONGEST_PROMPT:,} characters.")
        async with self.order:
            if draft.id in self._log.main.ledger.inputs:
                return None  # a client that lost our answer has sent it again
            if len(self._log.main.inbox) >= LONGEST_QUEUE:
                raise WirecodeError("INVALID", f"{LONGEST_QUEUE:,} prompts are waiting already.")
            parts, seen = await self._parts(draft)
            kind = r.TurnSteer if draft.steers else r.TurnPrompt
            item = kind(
                draft.id or _new_id(),
                parts,
                attendance=draft.attendance,
                seen=seen,
                terms=await self._terms(draft.text),
            )
            return await self._submit(item)

    async def compact(self, hint: str) -> int | None:
        async with self.order:
            return await self._submit(r.TurnPrompt(_new_id(), (Text(hint),), origin="compact"))

    async def wake(self) -> None:
        """Make the session ready for work that is no prompt, after any rewind under way."""
        async with self.order:
            await self._lifecycle.wake(resume=False)

    async def _submit(self, item: r.Input) -> int | None:
        await self._lifecycle.wake(resume=False)
        await self._main.driver.submit(e.Submit(item))
        latest = self._log.main.branch.turns
        turn = latest.item.turn if latest and latest.item.input.id == item.id else None
        await self._log.sync()
        return turn

    async def _parts(self, draft: Draft) -> tuple[tuple[Part, ...], tuple[r.FileSeen, ...]]:
        if model := self._main.state.setup.model:
            await self._models.learn_key(model)
        text = self._redact(draft.text)
        if not (text.startswith("/") or draft.files or draft.images or (model and model.small)):
            return (Text(text),), ()
        context = await self._main.contexts.make("", Progress())
        judge = self._main.rules.judge
        expanded, named = await self._expand(text, context)
        parts: list[Part] = [Text(text), *expanded]
        files = [*draft.files, *named]
        if model and model.small:
            from wirecode.prompts.named_files import named_files

            files += await named_files(text, context, judge, model.window)
        seen: tuple[r.FileSeen, ...] = ()
        if files:
            from wirecode.tools.attach import attach

            attached = await attach(files, context, judge)
            parts += attached.parts
            seen = tuple(attached.seen)
            for problem in attached.problems:
                self._notice(problem)
        parts += [await self._main.contexts.store(image) for image in draft.images]
        return tuple(parts), seen

    async def _terms(self, text: str) -> r.TurnTerms | None:
        command = _COMMAND.match(text)
        if not (command and (skill := self._library.skills.get(command[1].lower()))):
            return None
        from wirecode.engine.session.skill_prompts import skill_terms

        return await skill_terms(skill, self._main, self._models, self._notice)

    async def _expand(self, text: str, context: Context) -> tuple[list[Part], list[str]]:
        """The skill or feature's prompt that `/name arguments` brings in, and its files."""
        if not (command := _COMMAND.match(text)):
            return [], []
        name, arguments = command.groups()
        if skill := self._library.skills.get(name.lower()):
            from wirecode.engine.session.skill_prompts import skill_files, skill_text

            filled = await skill_text(skill, arguments, self._main, context, self._notice)
            return [Text(filled)], await skill_files(skill, arguments, self._main, context)
        for runtime in self._runtimes:
            if body := await runtime.expand(name, arguments):
                return [Text(body)], []
        return [], []


def _new_id() -> str:
    return os.urandom(6).hex()
