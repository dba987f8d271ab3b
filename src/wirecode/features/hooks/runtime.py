"""Which moments in a session's life its hooks hear of, and with what fields."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

import msgspec

from wirecode.config.schema import Hook
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Use
from wirecode.engine.feature import AgentRef, Runtime, SessionPorts
from wirecode.features.hooks.logic import HOOKS, ORIGIN, HookResult
from wirecode.features.hooks.runner import HookRunner
from wirecode.host.regex import any_of
from wirecode.llm.messages import Json, Message, Part, Text, text_of
from wirecode.tools.base import ToolError

AT_EXIT_S = 5
AT_CANCEL_S = 2
HEARTBEAT_S = 60
SENT_BACK = "stop_hook"  # the origin of a Stop hook's objection


class HookEvents(Runtime):
    """No hook runs before the first turn of this process, and none after `close` has returned."""

    changes_files = True
    observes = frozenset(r.record_types())

    def __init__(self, session: SessionPorts, hooks: Sequence[Hook]) -> None:
        super().__init__(session)
        workspace = session.workspace
        self._hooks = HookRunner(
            hooks,
            workspace.local,
            workspace.local_cwd,
            common=self._common_fields,
            report=partial(report, session),
        )
        self.screens_input = self._hooks.has("UserPromptSubmit")
        self._resumed = session.main.turns > 0
        self._started: asyncio.Task[None] | None = None
        self._heartbeat: asyncio.Task[None] | None = None

    # ---- The session

    async def ready(self) -> None:
        if self._started is None:
            self._started = asyncio.create_task(self._start())
        await asyncio.shield(self._started)

    async def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        if self._started:
            self._started.cancel()
            await self._hooks.run("SessionEnd", "exit", {"reason": "exit"})
        await self._hooks.close(AT_EXIT_S)

    async def _start(self) -> None:
        main = self.session.main
        source = "resume" if self._resumed else "startup"
        model = main.model.alias if main.model else ""
        fields = {"source": source, "model": model, "profile": main.profile}
        await self._hooks.run("SessionStart", source, fields)
        if self._hooks.has("SessionHeartbeat"):
            self._heartbeat = asyncio.create_task(self._beat())

    async def _beat(self) -> None:
        began = time.monotonic()
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            uptime = int((time.monotonic() - began) * 1000)
            self._hooks.fire("SessionHeartbeat", "", {"uptime_ms": uptime})

    def _common_fields(self) -> Json:
        session = self.session
        return {
            "session_id": session.id,
            "cwd": session.workspace.cwd,
            "session_title": session.main.title,
        }

    # ---- Events that the agent waits for

    async def check_input(
        self, agent: AgentRef, input: r.Input, steers: bool
    ) -> e.Accepted | e.Blocked:
        fields = {"prompt": _parts(input.input), "is_steer": steers}
        heard = await self._hooks.run("UserPromptSubmit", text_of(input.input), fields, agent.id)
        redact = self.session.workspace.redact
        if heard.blocked:
            reason = redact(heard.reason) or "no reason given"
            return e.Blocked(f"A hook blocked the prompt: {reason}")
        if heard.context:
            return e.Accepted((Message("user", (Text(redact(heard.context)),), ORIGIN),))
        return e.Accepted()

    async def before_request(self, agent: AgentRef) -> None:
        own = HOOKS.of(agent.state)
        if agent.state.compacting and not own.announced:
            fields = {"trigger": own.trigger, "token_count": agent.state.tokens}
            await self._hooks.run("PreCompact", own.trigger, fields, agent.id)

    async def before_call(self, agent: AgentRef, call_id: str, use: Use) -> None:
        names = any_of(use.tool, *use.also)
        heard = await self._hooks.run("PreToolUse", names, _call_fields(call_id, use), agent.id)
        if heard.blocked:
            raise ToolError(f"A hook blocked this call: {heard.reason}")

    async def settle(self) -> None:
        await self._hooks.settle()

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.Objected | None:
        if agent.id != r.MAIN:
            return None
        # A hook sends the model back once a turn, so a failing one cannot loop for ever.
        again = SENT_BACK in objected
        heard = await self._hooks.run("Stop", "", {"stop_hook_active": again}, agent.id)
        if heard.blocked and not again:
            return e.Objected(self.session.workspace.redact(heard.reason), SENT_BACK)
        return None

    async def before_subagent(self, agent: AgentRef, profile: str, prompt: str) -> None:
        fields = {"agent_name": profile, "prompt": prompt}
        await self._hooks.run("SubagentStart", profile, fields, agent.id)

    # ---- Events that only observe

    async def after_call(self, agent: AgentRef, use: Use, result: r.CallResult) -> None:
        fields = _call_fields(result.id, use)
        text = text_of(result.content)[:2000]
        if result.is_error:
            event = "PostToolUseFailure"
            fields["error"] = {"code": "TOOL_FAILED", "message": text, "retryable": False}
        else:
            event = "PostToolUse"
            fields["tool_output"] = text
        self._hooks.fire(event, any_of(use.tool, *use.also), fields, agent.id)

    async def after_subagent(self, agent: AgentRef, profile: str, answer: str) -> None:
        fields = {"agent_name": profile, "response": answer}
        self._hooks.fire("SubagentStop", profile, fields, agent.id)

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        def fire(event: str, subject: str, /, **fields: object) -> None:
            self._hooks.fire(event, subject, fields, agent.id)

        state = agent.state
        is_main = agent.id == r.MAIN
        match record:
            case r.TurnStarted(turn) if state.branch.turns:
                opening = state.branch.turns.item.input
                prompt = text_of(opening.input)
                origin = opening.origin
                fire("TurnStarted", origin, turn_id=turn, origin_kind=origin, prompt=prompt)
            case r.TurnPrompt(id, parts, "user") if state.in_turn:
                fields = {"prompt_id": id, "prompt": _parts(parts), "queue_length": state.queued}
                fire("UserPromptQueued", text_of(parts), **fields)
            case r.TurnStopping("cancelled"):
                self._hooks.hurry(agent.id, AT_CANCEL_S)
            case r.TurnEnded(turn, "cancelled", reason=reason) if is_main:
                fire("Interrupt", "", turn_id=turn, reason=reason)
            case r.TurnEnded(error=r.Failure(code, message)) if is_main:
                fire("StopFailure", code, error_type=code, error_message=message)
            case r.ApprovalAsked():
                fire("PermissionRequest", record.tool, **_approval_fields(record))
            case r.ApprovalAnswered(_, decision, scope, feedback) if asked := HOOKS.of(
                state
            ).answered:
                answer = {"decision": decision, "scope": scope, "feedback": feedback}
                fire("PermissionResult", asked.tool, **_approval_fields(asked), **answer)
            case r.CompactionComplete(tokens_after=tokens):
                trigger = HOOKS.of(state).trigger
                fire("PostCompact", trigger, trigger=trigger, estimated_token_count=tokens)
            case r.TaskStarted(id, kind, description=description):
                task = {"task_id": id, "kind": kind, "description": description}
                fire(
                    "TaskStarted",
                    kind,
                    **task,
                    status="running",
                    detached=True,
                    started_at=record.time,
                )
            case r.TaskEnded(id, status, reason):
                name = f"task.{status}"
                notice = {"source_id": id, "title": state.description_of(id), "body": reason}
                fire("Notification", name, sink="context", notification_type=name, **notice)


def report(session: SessionPorts, agent: str, result: HookResult) -> None:
    redact = session.workspace.redact
    result.command = redact(result.command)
    result.message = redact(result.message)
    result.notice = redact(result.notice)
    result.stop = result.stop and redact(result.stop)
    session.append(agent, result)


def _call_fields(call_id: str, use: Use) -> Json:
    return {"tool_name": use.tool, "tool_input": use.arguments, "tool_call_id": call_id}


def _approval_fields(asked: r.ApprovalAsked) -> Json:
    return {
        "tool_name": asked.tool,
        "tool_call_id": asked.call_id,
        "action": asked.subject,
        "reason": asked.reason,
    }


def _parts(parts: tuple[Part, ...]) -> list[object]:
    return [
        {"type": "text", "text": part.text} if isinstance(part, Text) else msgspec.to_builtins(part)
        for part in parts
    ]
