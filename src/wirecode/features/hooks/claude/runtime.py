"""When Claude Code's hooks run, what they are told, and what their answers do."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from wirecode.config.schema import Hook
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Use
from wirecode.core.history import last_reply
from wirecode.core.text import one_line
from wirecode.engine.feature import Advice, AgentRef, Runtime, SessionPorts
from wirecode.features.hooks.claude import calls
from wirecode.features.hooks.claude.runner import ClaudeRunner
from wirecode.features.hooks.logic import ORIGIN, STOPS
from wirecode.features.hooks.runner import Outcome
from wirecode.features.hooks.runtime import AT_CANCEL_S, AT_EXIT_S, report
from wirecode.host.regex import any_of
from wirecode.llm.messages import Json, Message, Text, text_of
from wirecode.tools.base import ToolError

MOST_OBJECTIONS = 8  # in one turn, so that a hook that is never content cannot loop for ever
SENT_BACK = "claude_stop_hook"
_MODES = {
    "manual": "default",
    "edits": "acceptEdits",
    "yolo": "acceptEdits",
    "auto": "bypassPermissions",
}


class ClaudeEvents(Runtime):
    """No hook runs before the first turn of this process, and none after `close` has returned.

    It remembers a call only until its result is logged.
    """

    changes_files = True
    observes = frozenset(r.record_types())

    def __init__(self, session: SessionPorts, hooks: Sequence[Hook]) -> None:
        super().__init__(session)
        workspace = session.workspace
        here = workspace.host is workspace.local
        ours = {"CLAUDE_PROJECT_DIR": workspace.project.root if here else workspace.local_cwd}
        self._hooks = ClaudeRunner(
            [replace(hook, env=ours | hook.env) for hook in hooks],
            workspace.local,
            workspace.local_cwd,
            common=self._common_fields,
            report=partial(report, session),
        )
        self.screens_input = self._hooks.has("UserPromptSubmit")
        self._due: str | None = "resume" if session.main.turns else "startup"  # a SessionStart
        self._starting: asyncio.Task[None] | None = None
        self._compacting: dict[str, Json] = {}  # by agent: the fields of a PreCompact that is due
        self._trigger = "auto"
        self._objections: dict[str, int] = {}
        self._uses: dict[tuple[str, str], Use] = {}  # by agent and call
        self._begun: set[tuple[str, str]] = set()

    # ---- The session

    async def ready(self) -> None:
        if self._due:
            self._starting = asyncio.create_task(self._start(self._due))
            self._due = None
        if self._starting:
            await asyncio.shield(self._starting)

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            self._hooks.fire("SessionEnd", "other", {"reason": "other"})
        await self._hooks.close(AT_EXIT_S)

    async def settle(self) -> None:
        await self._hooks.settle()

    async def _start(self, source: str) -> None:
        main = self.session.main
        fields = {"source": source, "model": main.model.alias if main.model else ""}
        heard = await self._hooks.run("SessionStart", source, fields)
        self._tell(AgentRef(r.MAIN, main), heard.context)

    def _tell(self, agent: AgentRef, context: str) -> None:
        if context:
            text = Text(self.session.workspace.redact(context))
            note = r.TurnSteer(f"{ORIGIN}-{agent.state.seq}", (text,), ORIGIN, wakes=False)
            self.session.append(agent.id, note)

    def _common_fields(self) -> Json:
        session = self.session
        return {
            "session_id": session.id,
            "transcript_path": f"{session.folder}/agents/{r.MAIN}/wire.jsonl",
            "cwd": session.workspace.cwd,
            "permission_mode": "plan" if session.read_only() else _MODES[session.main.mode],
        }

    async def _run(self, agent: AgentRef, event: str, subject: str, fields: Json) -> Outcome:
        return await self._hooks.run(event, subject, _agent_fields(agent) | fields, agent.id)

    # ---- A turn

    async def check_input(
        self, agent: AgentRef, input: r.Input, steers: bool
    ) -> e.Accepted | e.Blocked:
        heard = await self._run(agent, "UserPromptSubmit", "", {"prompt": text_of(input.input)})
        redact = self.session.workspace.redact
        if refusal := heard.stop or heard.reason:
            return e.Blocked(f"A hook blocked the prompt: {redact(refusal)}")
        if heard.context:
            return e.Accepted((Message("user", (Text(redact(heard.context)),), ORIGIN),))
        return e.Accepted()

    async def before_request(self, agent: AgentRef) -> None:
        if fields := self._compacting.pop(agent.id, None):
            await self._run(agent, "PreCompact", fields["trigger"], fields)

    async def before_subagent(self, agent: AgentRef, profile: str, prompt: str) -> None:
        heard = await self._run(agent, "SubagentStart", _kinds(profile), {"agent_type": profile})
        self._tell(agent, heard.context)

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.Objected | None:
        event = "Stop" if agent.id == r.MAIN else "SubagentStop"
        again = SENT_BACK in objected
        fields = {
            "stop_hook_active": again,
            "last_assistant_message": last_reply(agent.state.branch),
        }
        heard = await self._run(agent, event, _kinds(agent.state.profile), fields)
        if heard.stop or not heard.blocked:
            return None
        earlier = self._objections.get(agent.id, 1) if again else 0
        if earlier >= MOST_OBJECTIONS:
            self.session.notice(f"The turn ends, although a {event} hook still objects.")
            return None
        self._objections[agent.id] = earlier + 1
        return e.Objected(self.session.workspace.redact(heard.reason), SENT_BACK)

    # ---- A call

    async def before_call(self, agent: AgentRef, call_id: str, use: Use) -> Advice | None:
        if stop := STOPS.of(agent.state):
            raise ToolError(f"Not run, since a hook has stopped the turn: {stop}")
        fields = self._call_fields(agent, call_id, use)
        written = fields["tool_input"]
        heard = await self._hooks.before_call(any_of(*calls.names(use)), fields, agent.id)
        if refusal := heard.reason or heard.stop:
            raise ToolError(f"A hook blocked this call: {refusal}\n{heard.context}".strip())
        if heard.input is not None and heard.input != written:
            use = replace(use, arguments=calls.arguments(use, heard.input))
        self._uses[agent.id, call_id] = use
        return Advice(
            arguments=use.arguments, ask=heard.ask, allow=heard.approves, context=heard.context
        )

    async def after_call(self, agent: AgentRef, use: Use, result: r.CallResult) -> str | None:
        if (agent.id, result.id) not in self._begun:
            return None
        fields = self._call_fields(agent, result.id, use)
        text = text_of(result.content)
        if result.is_error:
            event = "PostToolUseFailure"
            fields |= {"error": text, "is_interrupt": False}
        else:
            event = "PostToolUse"
            fields["tool_response"] = calls.tool_response(use, fields["tool_input"], text)
        heard = await self._hooks.run(event, any_of(*calls.names(use)), fields, agent.id)
        objection = f"A {event} hook objects: {heard.reason}" if heard.blocked else ""
        if objection:
            self.session.notice(one_line(self.session.workspace.redact(objection)))
        return f"{objection}\n{heard.context}".strip()

    def _call_fields(self, agent: AgentRef, call_id: str, use: Use) -> Json:
        home = self.session.workspace.host.home
        return _agent_fields(agent) | {
            "tool_name": calls.names(use)[0],
            "tool_input": calls.tool_input(use, agent.state.cwd, home),
            "tool_use_id": call_id,
        }

    # ---- Events that only observe

    def observe(self, agent: AgentRef, record: r.Record) -> None:
        def fire(event: str, subject: str, /, **fields: object) -> None:
            self._hooks.fire(event, subject, _agent_fields(agent) | fields, agent.id)

        match record:
            case r.LoopEvent(r.CallStarted(id)):
                self._begun.add((agent.id, id))
            case r.LoopEvent(r.CallResult(id)):
                self._begun.discard((agent.id, id))
                self._uses.pop((agent.id, id), None)
            case r.ApprovalAsked(call_id=id, tool=tool):
                use = self._uses.get((agent.id, id)) or Use(tool, {})
                names = any_of(*calls.names(use))
                fire("PermissionRequest", names, **self._call_fields(agent, id, use))
                kind = "permission_prompt"
                message = f"Wirecode needs your permission to use {tool}"
                fire("Notification", kind, notification_type=kind, message=message)
            case r.TurnStopping("cancelled"):
                self._hooks.hurry(agent.id, AT_CANCEL_S)
            case r.TurnEnded(error=r.Failure(code, message)) if code.startswith("PROVIDER"):
                if agent.id == r.MAIN:
                    fire("StopFailure", code, error=code, error_details=message)
            case r.CompactionBegin(trigger, hint):
                self._trigger = "manual" if trigger == "manual" else "auto"
                self._compacting[agent.id] = {"trigger": self._trigger, "custom_instructions": hint}
            case r.CompactionComplete(summary):
                self._compacting.pop(agent.id, None)
                fire("PostCompact", self._trigger, trigger=self._trigger, compact_summary=summary)
                if agent.id == r.MAIN and self._hooks.has("SessionStart"):
                    self._due = "compact"
                    self.session.tools_changed()  # so that the next request waits for `ready`
            case r.CompactionCancel():
                self._compacting.pop(agent.id, None)


def _agent_fields(agent: AgentRef) -> Json:
    if agent.id == r.MAIN:
        return {}
    return {"agent_type": agent.state.profile, "cwd": agent.state.cwd}


def _kinds(profile: str) -> str:
    """A profile's name, and Claude Code's for the same kind of subagent."""
    theirs = {"coder": "general-purpose", "explore": "Explore", "plan": "Plan"}
    return any_of(profile, theirs.get(profile, profile))
