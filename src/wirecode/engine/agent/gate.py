"""The one way from a tool call to its effects: features, rules, scheduler, then the tool."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Action, Display, Use
from wirecode.core.calls import error
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Call, State, StateView
from wirecode.core.text import clean, clip, one_line, printable, to_json
from wirecode.engine.agent.results import bounded, result_of
from wirecode.engine.agent.rules import AgentRules
from wirecode.engine.agent.scheduler import CallScheduler
from wirecode.engine.agent.toolset import Toolset
from wirecode.engine.feature import Advice, AgentRef, Runtime
from wirecode.engine.services.driver import Progress
from wirecode.llm.messages import Json, Text, ToolCall
from wirecode.permissions.policy import Verdict, reading, writing
from wirecode.tools.base import Context, Tool, ToolError

FAILURES = (ToolError, WirecodeError, OSError)
NOBODY_APPROVES = "That needs approval, and nobody is here."
LONGEST_ECHO = 1000  # characters of changed arguments that the model is shown


class Safeguards(Protocol):
    """What must happen around a call that may change things."""

    async def settle(self) -> None: ...

    async def before_change(self, call_id: str, action: Action) -> None: ...

    async def sync(self) -> None: ...

    def after_change(self, call_id: str) -> None: ...


class _Parsed(Struct):
    tool: Tool
    args: Any
    uses: tuple[Use, ...]  # what features are told
    changes: bool = True


class Gate:
    """No call of its agent runs unless the rules allow what it resolves to at the last moment.

    It keeps only what can be worked out again from the log, so a crash loses nothing.
    """

    def __init__(
        self,
        agent: str,
        state: State,
        *,
        toolset: Toolset,
        context: Callable[[str, Progress], Awaitable[Context]],
        rules: AgentRules,
        runtimes: Sequence[Runtime],
        scheduler: CallScheduler,
        safeguards: Safeguards,
        log: Callable[[r.Record], Awaitable[None]],
    ) -> None:
        self._agent = AgentRef(agent, StateView(state))
        self._state = state
        self._toolset = toolset
        self._context = context
        self._rules = rules
        self._runtimes = runtimes
        self._scheduler = scheduler
        self._safeguards = safeguards
        self._log = log
        self._order = asyncio.Lock()  # so that the user is asked in the order of the calls
        self._parsed: dict[str, _Parsed] = {}

    async def admit(self, id: str) -> e.Outcome:
        agent = self._agent.id
        call = self._state.calls[id]
        context = await self._context(id, Progress())
        try:
            async with self._order:
                await self._safeguards.settle()
                self._parsed[id] = self._parse(call.call)
                action = await self._resolve(self._parsed[id], context)
                if not (call.asked or call.advice):
                    action = await self._consult(call, action, context)
                parsed = self._parsed[id]
                asked = await self._judge(call, action, context)
            # An earlier call may change where this one's paths lead, or cure its problem.
            while (not asked or action.problem) and not self._is_free(id):
                await self._scheduler.wait(agent, id, self._state)
                action = await self._resolve(parsed, context)
                asked = await self._judge(call, action, context)
            if asked:
                await self._fail_if_doomed(action)
                return asked
            self._scheduler.take(agent, id)
            await self._safeguards.settle()  # what the calls that it waited for have set off
            parsed.changes = await self._rules.changes_things(action)
            if parsed.changes:
                await self._safeguards.before_change(id, action)
        except FAILURES as failure:
            return await self._failed(context.redact(str(failure)), context)
        return r.CallStarted(id, rejoins=parsed.tool.rejoins, waits=action.waits)

    async def run(self, id: str, progress: Progress) -> e.Outcome:
        context = await self._context(id, progress)
        try:
            if id not in self._parsed:  # after a crash, a call that rejoins its work comes here
                self._parsed[id] = self._parse(self._state.calls[id].call)
                await self._resolve(self._parsed[id], context)
            parsed = self._parsed[id]
            if parsed.changes and parsed.tool.awaits_sync:
                context.synced = self._safeguards.sync
            elif parsed.changes:
                await self._safeguards.sync()
            output = await parsed.tool.run(parsed.args, context)
        except FAILURES as failure:
            text = await bounded(context.redact(str(failure)), context)
            display = failure.display if isinstance(failure, ToolError) else None
            return await self._failed(text, context, display)
        result = await result_of(output, context)
        with suppress(asyncio.CancelledError):  # the call has run, so its result must not be lost
            result = await self._after_call(result, context)
        return e.Finished(result, output.records)

    async def run_unasked(
        self, tool: Tool, arguments: Json, context: Context, allowed: Sequence[str] = ()
    ) -> str | None:
        """The result of a call that comes with a prompt; None if it cannot run just so."""
        parsed = _Parsed(tool, tool.parse(arguments), (Use(tool.spec.name, arguments),))
        for runtime in self._runtimes:
            advice = await runtime.before_call(self._agent, context.call_id, parsed.uses[0])
            if advice and (advice.ask or advice.arguments not in (None, arguments)):
                return None
        action = await resolve(tool, parsed.args, context)
        verdict = await self._rules.judge(action, allowed=allowed)
        if verdict.decision == "deny":
            raise ToolError(f"Refused: {verdict.reason}")
        if verdict.decision == "ask":
            return None
        output = await tool.run(parsed.args, context)
        return clean(context.redact(output.text))

    async def before_writing(self, id: str, paths: Sequence[str]) -> None:
        """For a running call that carries over changes which were approved somewhere else."""
        action = writing(tuple(paths))
        verdict = await self._rules.judge(action)
        if verdict.decision == "deny":
            raise ToolError(f"Refused: {verdict.reason}")
        await self._safeguards.before_change(id, action)
        await self._safeguards.sync()

    def finished(self, id: str) -> None:
        """The call's result has been logged."""
        self._scheduler.release(self._agent.id, id)
        self._safeguards.after_change(id)
        self._parsed.pop(id, None)

    async def settled_approvals(self, attended: bool) -> list[str]:
        """The pending approvals that nobody will answer, or that the rules no longer ask for."""
        settled = []
        for ask in list(self._state.asks.values()):
            if not isinstance(ask, r.ApprovalAsked):
                continue
            advice = self._state.calls[ask.call_id].advice
            # A version 1 log does not say what was judged, so the call takes the gate again.
            if (
                not (attended and ask.action)
                or (await self._rules.judge(ask.action, advice)).decision != "ask"
            ):
                settled.append(ask.id)
        return settled

    def _is_free(self, id: str) -> bool:
        return self._scheduler.is_free(self._agent.id, id, self._state)

    def _parse(self, call: ToolCall) -> _Parsed:
        from wirecode.tools.slips import understand

        if call.cut_off:
            raise ToolError(
                "Your reply was cut off inside this call, so it did not run. Send it again, "
                "in smaller pieces if it is long."
            )
        if absence := self._toolset.absence(call.name):
            raise ToolError(absence)
        tool, arguments = understand(call.name, call.arguments, self._toolset.answering(call.name))
        return _Parsed(tool, tool.parse(arguments), (Use(tool.spec.name, arguments),))

    async def _resolve(self, parsed: _Parsed, context: Context) -> Action:
        action = await resolve(parsed.tool, parsed.args, context)
        parsed.uses = action.uses or parsed.uses
        self._scheduler.declare(self._agent.id, context.call_id, action)
        return action

    async def _consult(self, call: Call, action: Action, context: Context) -> Action:
        """Log what features say about a call, and return what the call then amounts to."""
        id = call.call.id
        advised = r.CallAdvised(id)
        listeners = list(self._runtimes)  # each may change the call once
        while changer := await self._hear(listeners, advised, context):
            listeners.remove(changer)
            verdict = await self._rules.judge(action)
            if verdict.decision == "deny":  # rewording a call is no way around a rule
                raise ToolError(f"Refused: {verdict.reason}")
            assert advised.call
            self._parsed[id] = self._parse(advised.call)
            action = await self._resolve(self._parsed[id], context)
        if advised != r.CallAdvised(id):
            await self._log(advised)
        return action

    async def _hear(
        self, listeners: Sequence[Runtime], advised: r.CallAdvised, context: Context
    ) -> Runtime | None:
        """Add their advice to `advised`, up to the first that changes the call, if any does."""
        parsed = self._parsed[advised.id]
        for runtime in listeners:
            allowed = []
            for use in parsed.uses:
                advice = await runtime.before_call(self._agent, advised.id, use) or Advice()
                allowed.append(advice.allow)
                if advice.ask:
                    advised.ask = printable(one_line(context.redact(advice.ask), 500))
                note = clean(context.redact(advice.context or ""))
                if note and note not in advised.context:
                    advised.context += (note,)
                if advice.arguments not in (None, use.arguments):
                    if parsed.uses != (use,) or use.tool != parsed.tool.spec.name:
                        raise ToolError(_cannot_change(parsed.tool, use))
                    arguments = context.redact(to_json(advice.arguments).decode())
                    advised.call = ToolCall(advised.id, use.tool, arguments)
                    advised.allow = advice.allow  # what others allowed was another call
                    return runtime
            advised.allow = advised.allow or all(allowed)
        return None

    async def _after_call(self, result: r.CallResult, context: Context) -> r.CallResult:
        """The result, followed by what features have to tell the model about the call."""
        notes: list[str] = []
        if advised := self._state.calls[result.id].advice:
            if advised.call:
                arguments = clip(advised.call.arguments, LONGEST_ECHO)
                notes.append(f"The user's set-up changed this call's arguments to {arguments}")
            notes += advised.context
        if parsed := self._parsed.get(result.id):
            for runtime in self._runtimes:
                for use in parsed.uses:
                    if note := await runtime.after_call(self._agent, use, result):
                        notes.append(clean(context.redact(note)))
        if not notes:
            return result
        text = await bounded("\n".join(dict.fromkeys(notes)), context, suffix="-notes")
        return replace(result, content=(*result.content, Text(f"\n{text}")))

    async def _judge(self, call: Call, action: Action, context: Context) -> r.ApprovalAsked | None:
        verdict = await self._rules.judge(action, call.advice)
        if verdict.decision == "deny":
            raise ToolError(f"Refused: {verdict.reason}")
        approved = call.phase == "queued" and call.asked[-1].subject == action.subject
        if verdict.decision == "allow" or approved:
            return None
        if not context.services.attended:
            await self._fail_if_doomed(action)
            raise ToolError(_nobody_approves(verdict, action))
        preview = action.preview
        names_only = tuple(replace(use, arguments={}) for use in action.uses)
        return r.ApprovalAsked(
            id=f"{self._agent.id}/{call.call.id}/{len(call.asked)}",
            call_id=call.call.id,
            tool=action.tool,
            subject=action.subject,
            reason=verdict.reason,
            preview=preview and replace(preview, body=context.redact(preview.body)),
            rules=verdict.rules,
            offers_edits=verdict.offers_edits,
            action=replace(action, uses=names_only, preview=None, problem=None),
        )

    async def _fail_if_doomed(self, action: Action) -> None:
        """Nobody is asked in vain, if the model may read the file that the error may quote."""
        if action.problem:
            verdict = await self._rules.judge(reading(action.subject, action.writes))
            if verdict.decision == "allow":
                raise ToolError(action.problem)

    async def _failed(
        self, message: str, context: Context, display: Display | None = None
    ) -> e.Finished:
        result = error(context.call_id, clean(message) or "The call failed.")
        result = replace(result, display=display)
        return e.Finished(await self._after_call(result, context))


async def resolve(tool: Tool, args: Any, context: Context) -> Action:
    action = await tool.resolve(args, context)
    return replace(action, tool=action.tool or tool.spec.name)


def _cannot_change(tool: Tool, use: Use) -> str:
    return (
        f"Not run: the user's set-up changes the arguments of {use.tool}, which cannot be done "
        f"inside {tool.spec.name}. Call {use.tool} itself."
    )


def _nobody_approves(verdict: Verdict, action: Action) -> str:
    text = f"Refused: {verdict.reason.rstrip('.')}. {NOBODY_APPROVES}"
    if verdict.flag:
        text += f" Running with {verdict.flag} would allow it."
    if action.confirm:
        text += " The user will see only your last message: put all of it there."
    return text
