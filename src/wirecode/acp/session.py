"""One session as an editor sees it: its prompts, updates, permission requests and buffers."""

import asyncio
import os
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import acp
from acp import schema as s

from wirecode.acp import content, questions, status
from wirecode.acp.updates import UpdateMapper
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.events import BufferCall
from wirecode.core.items import AnyItem, Call, TurnEnd
from wirecode.core.text import one_line
from wirecode.core.views import Result
from wirecode.rpc.views import SessionStatus
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Approval

STOP_REASONS = {"TRUNCATED": "max_tokens", "MAX_STEPS": "max_turn_requests"}
LASTING = {"session": "in this session", "always": "in this project", "everywhere": "everywhere"}
GREETING_DELAY_S = 0.1  # an editor drops updates that come before it has the session's id


class AcpSession:
    """Items and events pass through one outbox, in order. It is empty before the editor is asked
    anything or told that a prompt has stopped, so the editor always knows what came before.
    """

    def __init__(
        self, harness: Harness, editor: acp.Client, capabilities: s.ClientCapabilities, cwd: str
    ) -> None:
        self._harness = harness
        self._editor = editor
        self._files = capabilities.fs or s.FileSystemCapabilities()
        self._has_forms = bool(capabilities.elicitation and capabilities.elicitation.form)
        self._cwd = cwd
        self._mapper = UpdateMapper(cwd)
        self._outbox: asyncio.Queue[AnyItem | r.Event] = asyncio.Queue()
        self._cancelled = asyncio.Event()  # shared by the prompts that one cancel ends
        self._last_end = 0  # the `seq` at which the main agent's last turn ended
        self._last_call = 0  # and at which a tool call last changed

    async def open(self, id: str | None, options: dict[str, Any], *, show_past: bool) -> None:
        options = options | {
            "on_approval": self._approve,
            "on_question": self._ask,
            "on_event": self._outbox.put_nowait,
            "on_item": self._take_item,
        }
        if id is None:
            self.session = await self._harness.create_session(**options)
        else:
            past = sys.maxsize if show_past else 0
            self.session = await self._harness.resume_session(id, past_items=past, **options)
        while not self._outbox.empty():
            await self._send(*self._mapper.updates(self._outbox.get_nowait()))
            self._outbox.task_done()
        self._mapper.live = True
        self._told = await self.session.status()
        if self._told.checklist:
            await self._send(status.plan(self._told))
        if self._told.tokens and id is not None:
            await self._send(status.usage(self._told))
        if self._files.read_text_file and not self._told.ssh:
            await self.session.share_buffers(self._buffer)
        self._tasks = [asyncio.create_task(self._relay()), asyncio.create_task(self._greet())]

    async def close(self) -> None:
        await self.session.close()
        await self._outbox.join()
        for task in self._tasks:
            task.cancel()

    async def settings(self) -> dict[str, Any]:
        """Modes go out in both of the protocol's forms, since editors know one or the other."""
        now = await self.session.status()
        return {"modes": status.modes(now), "config_options": await self._options(now)}

    async def _options(self, now: SessionStatus) -> list[Any]:
        menu = await self.session.run_command("/effort")
        efforts = [choice.label for choice in menu.choices] if menu else []
        return status.options(now, await self._harness.models(), efforts)

    # ---- Prompts

    async def prompt(self, blocks: list[Any]) -> Any:
        """Run a prompt or a command, and return the protocol's word for how it stopped."""
        if self._cancelled.is_set():
            self._cancelled = asyncio.Event()
        cancelled = self._cancelled
        draft = content.read_prompt(blocks)
        before = await self.session.status()
        await self._send(*map(content.note, draft.warnings))
        if (answer := await self.session.run_command(draft.text)) is None:
            id = os.urandom(6).hex()
            text = draft.text.strip()  # only now, since a space in front makes a command a prompt
            await self.session.prompt(text, id=id, files=draft.files, images=draft.images)
            result = await _unless(cancelled, self.session.result(id))
            if result is None:
                await self.session.unqueue(id)
            elif await self._take_back_refused(result, before):
                return "refusal"
        else:
            await self._send(*content.command_result(answer))
            if draft.images:
                await self._send(content.note("A command takes no images, so they were left out."))
            result = await _unless(cancelled, self._after_command(before.seq, before.busy))
        # The cancel may have come before the turn began. A later prompt is not to be ended.
        if result is None and cancelled is self._cancelled:
            await self.session.cancel()
        await self._outbox.join()
        return _stop_reason(result)

    async def _take_back_refused(self, result: Result, before: SessionStatus) -> bool:
        """The protocol's "refusal" promises that the prompt is not sent again, so it is undone.

        A turn that did some work, or ran among others, is kept and ends in an error instead.
        """
        if not result.error or result.error.code != "FILTERED" or before.busy:
            return False
        now = await self.session.status()
        if now.busy or self._last_call > before.seq or self._last_end > result.seq:
            return False
        await self.session.rewind(1, files=False)
        await self._outbox.join()
        return True

    async def _after_command(self, since: int, was_busy: bool) -> Result:
        """The outcome of the turns that a command began, if it began any."""
        if not was_busy:
            result = await self.session.idle()
            if self._last_end > since:
                return result
        return Result(since)

    async def cancel(self) -> None:
        self._cancelled.set()
        await self.session.cancel()

    # ---- Updates

    def _take_item(self, item: AnyItem) -> None:
        if isinstance(item, TurnEnd) and item.agent == r.MAIN:
            self._last_end = item.updated
        elif isinstance(item, Call):
            self._last_call = item.updated
        self._outbox.put_nowait(item)

    async def _send(self, *updates: Any) -> None:
        for update in updates:
            await self._editor.session_update(self.session.id, update)

    async def _greet(self) -> None:
        await asyncio.sleep(GREETING_DELAY_S)
        with suppress(ConnectionError, WirecodeError):
            commands = [
                s.AvailableCommand(name=each.name, description=each.description)
                for each in await self.session.commands()
            ]
            await self._send(s.AvailableCommandsUpdate(available_commands=commands))
            await self._send(*map(content.note, self.session.notices))

    async def _relay(self) -> None:
        while True:
            news = await self._outbox.get()
            try:
                with suppress(ConnectionError, WirecodeError):  # one side has closed
                    await self._send(*self._mapper.updates(news))
                    if self._outbox.empty() and self.session.seq > self._told.seq:
                        await self._tell_status()
            finally:
                self._outbox.task_done()

    async def _tell_status(self) -> None:
        """Whatever changed them, the editor hears of the mode, the model, the plan and usage."""
        before = self._told
        now = await self.session.status()
        self._told = now
        mode_changed = status.mode_of(now) != status.mode_of(before)
        if mode_changed:
            await self._send(s.CurrentModeUpdate(current_mode_id=status.mode_of(now)))
        if mode_changed or (now.model, now.effort) != (before.model, before.effort):
            await self._send(s.ConfigOptionUpdate(config_options=await self._options(now)))
        if now.checklist != before.checklist:
            await self._send(status.plan(now))
        if status.usage(now) != status.usage(before):
            await self._send(status.usage(now))

    # ---- What the editor is asked

    async def _approve(self, asked: r.ApprovalAsked) -> Approval:
        options = [s.PermissionOption(option_id="once", name="Allow", kind="allow_once")]
        if asked.offers_edits:
            name = "Allow, and accept all edits in this workspace"
            options.append(s.PermissionOption(option_id="edits", name=name, kind="allow_always"))
        if rules := one_line(", ".join(asked.rules), 80):
            for scope, words in LASTING.items():
                name = f"Allow {rules} {words}"
                options.append(s.PermissionOption(option_id=scope, name=name, kind="allow_always"))
        shown = [content.text(asked.reason), *content.displayed(asked.preview, self._cwd)]
        chosen = await self._choose(asked, shown, options, refusal="Reject")
        return Approval(chosen is not None, chosen or "once")

    async def _ask(self, asked: r.QuestionAsked) -> list[str] | None:
        if not self._has_forms:
            return await self._ask_as_permissions(asked)
        await self._outbox.join()
        mode = s.ElicitationFormSessionMode(
            session_id=self.session.id, requested_schema=questions.form(asked.questions)
        )
        message = "\n".join(question.question for question in asked.questions)
        answer = await self._editor.create_elicitation(message, mode)
        if not isinstance(answer, s.AcceptElicitationResponse):
            return None
        return questions.answers(asked.questions, answer.content or {})

    async def _ask_as_permissions(self, asked: r.QuestionAsked) -> list[str] | None:
        answers = []
        for question in asked.questions:
            options = [
                s.PermissionOption(option_id=f"{number}", name=each.label, kind="allow_once")
                for number, each in enumerate(question.options)
            ]
            shown = [content.text(question.question)]
            chosen = await self._choose(asked, shown, options, refusal="Skip")
            if chosen is None:
                return None
            answers.append(question.options[int(chosen)].label)
        return answers

    async def _choose(
        self,
        asked: r.ApprovalAsked | r.QuestionAsked,
        shown: list[Any],
        options: list[s.PermissionOption],
        refusal: str,
    ) -> Any:
        """The id of the option that the user picked, or None for anything else."""
        await self._outbox.join()  # the editor must know the call first
        call = self._mapper.about_call(asked.agent, asked.call_id, shown)
        no = s.PermissionOption(option_id="reject", name=refusal, kind="reject_once")
        answer = await self._editor.request_permission(self.session.id, call, [*options, no])
        chosen = getattr(answer.outcome, "option_id", None)
        return chosen if chosen in [option.option_id for option in options] else None

    async def _buffer(self, call: BufferCall) -> str:
        if call.text is None:
            return (await self._editor.read_text_file(self.session.id, call.path)).content
        if not self._files.write_text_file:
            raise PermissionError("this editor takes no writes")
        await self._editor.write_text_file(self.session.id, call.path, call.text)
        return ""


async def _unless(cancelled: asyncio.Event, outcome: Coroutine[Any, Any, Result]) -> Result | None:
    """None after a cancel, which does not wait for what goes on in the background."""
    waiting = asyncio.create_task(outcome)
    stopping = asyncio.create_task(cancelled.wait())
    try:
        await asyncio.wait([waiting, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()
        stopping.cancel()
    return None if cancelled.is_set() else waiting.result()


def _stop_reason(result: Result | None) -> str:
    if result is None or result.status == "cancelled":
        return "cancelled"
    if result.error is None:
        return "end_turn"
    if result.error.code not in STOP_REASONS:
        raise WirecodeError(result.error.code, result.error.message)
    return STOP_REASONS[result.error.code]
