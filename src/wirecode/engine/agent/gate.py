"""The one way from a tool call to its effects: features, rules, scheduler, then the tool."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Action, Use
from wirecode.core.calls import error
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Call, State, StateView
from wirecode.core.text import clean
from wirecode.engine.agent.results import bounded, result_of
from wirecode.engine.agent.rules import AgentRules
from wirecode.engine.agent.scheduler import CallScheduler
from wirecode.engine.agent.toolset import Toolset
from wirecode.engine.feature import AgentRef, Runtime
from wirecode.engine.services.driver import Progress
from wirecode.llm.messages import Json
from wirecode.permissions.policy import Verdict, reading
from wirecode.tools.base import Context, Tool, ToolError

FAILURES = (ToolError, WirecodeError, OSError)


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

    It keeps only what can be worked out again from a call's own text, so a crash loses nothing.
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
    ) -> None:
        self._agent = AgentRef(agent, StateView(state))
        self._state = state
        self._toolset = toolset
        self._context = context
        self._rules = rules
        self._runtimes = runtimes
        self._scheduler = scheduler
        self._safeguards = safeguards
        self._order = asyncio.Lock()  # so that the user is asked in the order of the calls
        self._parsed: dict[str, _Parsed] = {}

    async def admit(self, id: str) -> e.Outcome:
        agent = self._agent.id
        call = self._state.calls[id]
        context = await self._context(id, Progress())
        try:
            async with self._order:
                await self._safeguards.settle()
                parsed = self._parsed[id] = self._parse(call)
                action = await self._resolve(parsed, context)
                if not call.asked:
                    await self._before_call(id, parsed)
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
            return await self._failed(id, context.redact(str(failure)))
        return r.CallStarted(id, rejoins=parsed.tool.rejoins, waits=action.waits)

    async def run(self, id: str, progress: Progress) -> e.Outcome:
        context = await self._context(id, progress)
        try:
            if id not in self._parsed:  # after a crash, a call that rejoins its work comes here
                self._parsed[id] = self._parse(self._state.calls[id])
                await self._resolve(self._parsed[id], context)
            parsed = self._parsed[id]
            if parsed.changes:
                await self._safeguards.sync()
            output = await parsed.tool.run(parsed.args, context)
        except FAILURES as failure:
            return await self._failed(id, await bounded(context.redact(str(failure)), context))
        result = await result_of(output, context)
        await self._after_call(result)
        return e.Finished(result, output.records)

    async def run_unasked(self, tool: Tool, arguments: Json, context: Context) -> str | None:
        """The result of a call that comes with a prompt; None if it would need approval."""
        parsed = _Parsed(tool, tool.parse(arguments), (Use(tool.spec.name, arguments),))
        await self._before_call(context.call_id, parsed)
        verdict = await self._rules.judge(await resolve(tool, parsed.args, context))
        if verdict.decision == "deny":
            raise ToolError(f"Refused: {verdict.reason}")
        if verdict.decision == "ask":
            return None
        output = await tool.run(parsed.args, context)
        return clean(context.redact(output.text))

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
            # A version 1 log does not say what was judged, so the call takes the gate again.
            if (
                not (attended and ask.action)
                or (await self._rules.judge(ask.action)).decision != "ask"
            ):
                settled.append(ask.id)
        return settled

    def _is_free(self, id: str) -> bool:
        return self._scheduler.is_free(self._agent.id, id, self._state)

    def _parse(self, call: Call) -> _Parsed:
        from wirecode.tools.slips import understand

        if call.call.cut_off:
            raise ToolError(
                "Your reply was cut off inside this call, so it did not run. Send it again, "
                "in smaller pieces if it is long."
            )
        if absence := self._toolset.absence(call.call.name):
            raise ToolError(absence)
        tool, arguments = understand(call.call.name, call.call.arguments, self._toolset.tools())
        return _Parsed(tool, tool.parse(arguments), (Use(tool.spec.name, arguments),))

    async def _resolve(self, parsed: _Parsed, context: Context) -> Action:
        action = await resolve(parsed.tool, parsed.args, context)
        parsed.uses = action.uses or parsed.uses
        self._scheduler.declare(self._agent.id, context.call_id, action)
        return action

    async def _before_call(self, id: str, parsed: _Parsed) -> None:
        for runtime in self._runtimes:
            for use in parsed.uses:
                await runtime.before_call(self._agent, id, use)

    async def _after_call(self, result: r.CallResult) -> None:
        if parsed := self._parsed.get(result.id):
            for runtime in self._runtimes:
                for use in parsed.uses:
                    await runtime.after_call(self._agent, use, result)

    async def _judge(self, call: Call, action: Action, context: Context) -> r.ApprovalAsked | None:
        verdict = await self._rules.judge(action)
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
            action=replace(action, uses=names_only, preview=None, problem=None),
        )

    async def _fail_if_doomed(self, action: Action) -> None:
        """Nobody is asked in vain, if the model may read the file that the error may quote."""
        if action.problem:
            verdict = await self._rules.judge(reading(action.subject, action.writes))
            if verdict.decision == "allow":
                raise ToolError(action.problem)

    async def _failed(self, id: str, message: str) -> e.Finished:
        result = error(id, clean(message) or "The call failed.")
        await self._after_call(result)
        return e.Finished(result)


async def resolve(tool: Tool, args: Any, context: Context) -> Action:
    action = await tool.resolve(args, context)
    return replace(action, tool=action.tool or tool.spec.name)


def _nobody_approves(verdict: Verdict, action: Action) -> str:
    text = f"Refused: {verdict.reason.rstrip('.')}. That needs approval, and nobody is here."
    if verdict.flag:
        text += f" Running with {verdict.flag} would allow it."
    if action.confirm:
        text += " The user will see only your last message: put all of it there."
    return text
