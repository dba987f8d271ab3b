"""The one way from a tool call to its effects: hooks, permissions, scheduler, then the tool."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Action, Use
from wirecode.core.calls import error
from wirecode.core.errors import WirecodeError
from wirecode.core.scheduler import claim
from wirecode.core.state import Call, State
from wirecode.core.text import clean, clip
from wirecode.engine.rules import Rules
from wirecode.engine.slots import Slots
from wirecode.hooks.matchers import any_of
from wirecode.hooks.runner import Hooks
from wirecode.journal.files import make_folder, write_private
from wirecode.llm.messages import Json, Text
from wirecode.tools.base import Context, Tool, ToolError

LONGEST_RESULT = 50_000  # characters, in a large window; the rest goes to a file
NOTES = 600  # characters for saying what was cut, so that a tool's own cut is not cut again
FAILURES = (ToolError, WirecodeError, OSError)


class _Ready(Struct):
    tool: Tool
    args: Any
    uses: tuple[Use, ...]  # what hooks are told
    changes: bool = True


class Gate:
    def __init__(
        self,
        agent: str,
        state: State,
        tools: Callable[[], Mapping[str, Tool]],
        context: Callable[[str, list[str]], Context],
        rules: Rules,
        hooks: Hooks,
        slots: Slots,
        before_change: Callable[[Action], Awaitable[None]],
        sync: Callable[[], Awaitable[None]],
    ) -> None:
        self._agent, self._state = agent, state
        self._tools, self._context = tools, context
        self._rules, self._hooks, self._slots = rules, hooks, slots
        self._before_change, self._sync = before_change, sync
        self._order = asyncio.Lock()  # so that the user is asked in the order of the calls
        self._ready: dict[str, _Ready] = {}
        self._asking: dict[str, Action] = {}

    async def admit(self, id: str) -> e.Outcome:
        key, call, context = (self._agent, id), self._state.calls[id], self._context(id, [])
        self._slots.enter(key)
        try:
            ready = self._ready[id] = self._parse(call)
            async with self._order:
                action = await self._resolve(ready, context)
                if not call.asked:
                    await self._before_use(id)
                asked = await self._judge(call, action)
            # An earlier call may change where this one's paths lead, or cure its problem.
            while (not asked or action.problem) and not self._slots.free(key):
                await self._slots.wait(key)
                action = await self._resolve(ready, context)
                asked = await self._judge(call, action)
            if asked:
                await self._spare_the_user(action)
                self._asking[asked.id] = action
                return asked
            self._slots.take(key)
            ready.changes = await self._rules.changes_things(action)
            if ready.changes:
                await self._before_change(action)
        except FAILURES as failure:
            return self._failed(id, context.redact(str(failure)))
        return e.Admitted(ready.tool.rejoins)

    async def run(self, id: str, streamed: list[str]) -> e.Outcome:
        context = self._context(id, streamed)
        try:
            # After a crash, a call that rejoins its work comes here without being admitted.
            ready = self._ready[id] = self._ready.get(id) or self._parse(self._state.calls[id])
            if ready.changes:
                await self._sync()
            output = await ready.tool.run(ready.args, context)
        except FAILURES as failure:
            return self._failed(id, await _bounded(context.redact(str(failure)), context))
        text = clean(context.redact(output.text)) or "[No output.]"
        text = text if output.paged else await _bounded(text, context, output.noisy)
        display = output.display
        if display and display.body:
            display = replace(display, body=context.redact(display.body))
        if self._hooks.has("PostToolUse"):
            self._tell_hooks("PostToolUse", id, {"tool_output": text[:2000]})
        result = r.CallResult(id, (Text(text), *output.media), display=display)
        return e.Finished(result, output.records)

    def finished(self, id: str) -> None:
        self._slots.release((self._agent, id))
        self._ready.pop(id, None)

    async def needless(self) -> list[str]:
        """The pending approvals that a new mode or grant has settled one way or the other."""
        self._asking = {id: act for id, act in self._asking.items() if id in self._state.asks}
        verdicts = {id: await self._rules.judge(act) for id, act in list(self._asking.items())}
        return [id for id, verdict in verdicts.items() if verdict.decision != "ask"]

    def _parse(self, call: Call) -> _Ready:
        from wirecode.tools.slips import understand

        if call.call.cut_off:
            raise ToolError(
                "Your reply was cut off inside this call, so it did not run. Send it again, "
                "in smaller pieces if it is long."
            )
        tool, arguments = understand(call.call.name, call.call.arguments, self._tools())
        return _Ready(tool, tool.parse(arguments), (Use(tool.spec.name, arguments),))

    async def _resolve(self, ready: _Ready, context: Context) -> Action:
        action = await ready.tool.resolve(ready.args, context)
        ready.uses = action.uses or ready.uses
        action = replace(action, tool=action.tool or ready.tool.spec.name)
        self._slots.declare((self._agent, context.call_id), claim(self._agent, action))
        return action

    async def _before_use(self, id: str) -> None:
        for names, fields in self._for_hooks(id):
            outcome = await self._hooks.run("PreToolUse", names, fields, self._agent)
            if outcome.blocked:
                raise ToolError(f"A hook blocked this call: {outcome.reason}")

    async def _judge(self, call: Call, action: Action) -> r.ApprovalAsked | None:
        verdict = await self._rules.judge(action)
        if verdict.decision == "deny":
            raise ToolError(f"Refused: {verdict.reason}")
        approved = call.phase == "queued" and call.asked[-1].subject == action.subject
        if verdict.decision == "allow" or approved:
            return None
        if not self._rules.attended:
            advice = f" Running with {verdict.flag} would allow it." if verdict.flag else ""
            if action.confirm:
                advice += " The user will see only your last message: put all of it there."
            reason = verdict.reason.rstrip(".")
            raise ToolError(f"Refused: {reason}. That needs approval, and nobody is here.{advice}")
        id, preview = call.call.id, action.preview
        if preview:
            preview = replace(preview, body=self._context(id, []).redact(preview.body))
        return r.ApprovalAsked(
            id=f"{self._agent}/{id}/{len(call.asked)}",
            call_id=id,
            tool=action.tool,
            subject=action.subject,
            reason=verdict.reason,
            preview=preview,
            rules=verdict.rules,
        )

    async def _spare_the_user(self, action: Action) -> None:
        """Fail a doomed call unasked, if the model may read the file that the error may quote."""
        reading = Action(tool="Read", subject=action.subject, reads=action.writes)
        if action.problem and (await self._rules.judge(reading)).decision == "allow":
            raise ToolError(action.problem)

    def _for_hooks(self, id: str) -> Iterator[tuple[str, Json]]:
        """The subject and the fields of each call that this one amounts to."""
        for use in self._ready[id].uses:
            fields = {"tool_name": use.tool, "tool_input": use.arguments, "tool_call_id": id}
            yield any_of(use.tool, *use.also), fields

    def _tell_hooks(self, event: str, id: str, outcome: Json) -> None:
        for names, fields in self._for_hooks(id):
            self._hooks.fire(event, names, fields | outcome, self._agent)

    def _failed(self, id: str, message: str) -> e.Finished:
        message = clean(message) or "The call failed."
        if id in self._ready and self._hooks.has("PostToolUseFailure"):
            problem = {"code": "TOOL_FAILED", "message": message[:2000], "retryable": False}
            self._tell_hooks("PostToolUseFailure", id, {"error": problem})
        return e.Finished(error(id, message))


async def _bounded(text: str, context: Context, noisy: bool = False) -> str:
    """What of a result the model gets. If that is not all of it, the whole goes to a file."""
    room = min(context.room(LONGEST_RESULT) + NOTES, LONGEST_RESULT)
    kept, cut = text, False
    if noisy:
        from wirecode.tools.noise import tidy

        kept, cut = await asyncio.to_thread(tidy, text, room - NOTES, context.redact)
    if len(kept) <= room and not cut:
        return kept
    path = f"{context.spool}/{context.services.agent}-{context.call_id}.txt"
    try:
        make_folder(context.spool)
        await asyncio.to_thread(write_private, path, text.encode(errors="replace"), sync=False)
        note = f"\n[The whole result is in {path}]"
    except OSError as failure:
        note = f"\n[The whole result could not be saved: {failure.strerror}]"
    return clip(kept, room - len(note) - 100) + note
