"""How Claude Code matches a hook, and how it reads the answer."""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.schema import Hook
from wirecode.core.records import MAIN
from wirecode.core.text import one_line
from wirecode.features.hooks.runner import Answer, HookRunner, Outcome, outcome_of, program_of
from wirecode.host.regex import matches
from wirecode.llm.messages import Json

_WITHOUT_MATCHER = ("UserPromptSubmit", "Stop")
_PRINTS_CONTEXT = ("UserPromptSubmit", "SessionStart")
_PLAIN_NAMES = re.compile(r"[\w\s,|-]+")
_DECIDES = re.compile(r'"(permissionDecision|decision|continue|hookSpecificOutput)"\s*:')
_NO_EQUAL = ("decision", "updatedToolOutput", "updatedMCPToolOutput")


class _Specific(Struct, rename="camel"):
    additional_context: str | None = None
    permission_decision: Literal["allow", "ask", "deny"] | None = None
    permission_decision_reason: str | None = None
    updated_input: Json | None = None


class _Reply(Struct, rename="camel"):
    goes_on: bool = msgspec.field(name="continue", default=True)
    stop_reason: str | None = None
    system_message: str | None = None
    decision: Literal["approve", "allow", "block"] | None = None
    reason: str | None = None
    hook_specific_output: Json | None = None


class ClaudeRunner(HookRunner):
    blocking = (*HookRunner.blocking, "PostToolUse", "PostToolUseFailure", "SubagentStop")

    async def before_call(self, subject: str, fields: Json, agent: str) -> Outcome:
        """Run PreToolUse. When a hook changes the input, the others are asked about the new one."""
        hooks = self._of("PreToolUse")
        input = fields["tool_input"]
        heard: list[Answer] = []
        approves = False
        while hooks:
            payload = self._payload("PreToolUse", fields | {"tool_input": input}, agent)
            answers = await self._answers(hooks, subject, payload, agent)
            heard += answers
            changer = next((each for each in answers if each.input not in (None, input)), None)
            if changer is None or any(each.verdict == "block" or each.stop for each in answers):
                approves = approves or any(each.approves for each in answers)
                break
            input = changer.input
            approves = changer.approves  # what the others approved was another call
            hooks = [hook for hook in hooks if program_of(hook) != changer.program]
        return replace(outcome_of("PreToolUse", heard), approves=approves, input=input)

    def _identity(self, agent: str) -> dict[str, Any]:
        return {} if agent == MAIN else {"agent_id": agent}  # hooks tell subagents by this field

    async def _matches(self, hook: Hook, subject: str) -> bool:
        matcher = hook.matcher.strip()
        if matcher in ("", "*") or hook.event in _WITHOUT_MATCHER:
            return True
        if _PLAIN_NAMES.fullmatch(matcher):
            wanted = {name.strip() for name in re.split("[,|]", matcher)}
            return not wanted.isdisjoint(subject.split("\0"))
        return await matches(matcher, subject, self._host)

    def _read(self, event: str, out: str) -> Answer:
        try:
            reply = msgspec.json.decode(out, type=_Reply)
            specific = msgspec.convert(reply.hook_specific_output or {}, _Specific)
        except (msgspec.DecodeError, RecursionError) as error:
            if _DECIDES.search(out):  # it meant to answer, so silence would mislead
                return Answer("failed", f"its answer is not understood: {one_line(str(error))}")
            return Answer("allow", context=out if event in _PRINTS_CONTEXT else "")
        answer = Answer(
            "allow", context=specific.additional_context or "", notice=reply.system_message or ""
        )
        reason = specific.permission_decision_reason or reply.reason or ""
        if not reply.goes_on:
            answer.stop = reply.stop_reason or "it gave no reason"
        if reply.decision == "block" or specific.permission_decision == "deny":
            answer.verdict = "block"
            answer.message = reason
        elif extra := [key for key in _NO_EQUAL if key in (reply.hook_specific_output or {})]:
            answer.verdict = "failed"
            answer.message = f"its hookSpecificOutput.{extra[0]} has no effect in Wirecode"
        elif event == "PreToolUse":
            answer.input = specific.updated_input
            answer.approves = specific.permission_decision == "allow" or bool(reply.decision)
            if specific.permission_decision == "ask":
                answer.ask = f"a hook asks: {reason}" if reason else "a hook asks about it"
        return answer
