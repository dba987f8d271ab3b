"""Runs the hooks that match an event, and says whether they block it."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from wirecode.config.schema import Hook
from wirecode.core.records import MAIN
from wirecode.core.text import clean, clip, one_line
from wirecode.features.hooks.logic import HookResult
from wirecode.host import early_status
from wirecode.host.base import Host
from wirecode.host.regex import matches
from wirecode.llm.messages import Json

# These run beside the next request, but may change files, so calls and checkpoints wait for them.
PART_OF_TURN = ("TurnStarted", "PostToolUse", "PostToolUseFailure", "SubagentStop", "PostCompact")
MAX_OUTPUT = 262_144  # bytes read from each of stdout and stderr
MAX_MESSAGE = 20_000  # characters of them that reach the log and the model
MAX_RUNNING = 64  # events being observed in the background

# Passes on the start of each stream and drains the rest. The padding ends `head` as soon as the
# hook exits, even if something that it left in the background still holds the pipe.
_BOUNDED = f"""
keep() {{ head -c {MAX_OUTPUT}; {{ cat <&3 >/dev/null 2>&1 & }} 3<&0 4>&- 5>&- 6>&-; }}
pad() {{ head -c {MAX_OUTPUT} /dev/zero; }}
hook() {{ "$0" -c "$1" 4>&- 5>&- 6>&-; echo $? >&5; pad; pad >&2; }}
exec 6>&1
exit $({{ {{ hook "$1" 2>&1 >&4 | keep >&2; }} 4>&1 | keep >&6; }} 5>&1)
"""
# Python and the shells also exit with 2, the code that blocks, when they cannot start a script.
_NEVER_RAN = re.compile(
    r"\S*python\S*: can't open file |\S*sh: \d+: (cannot|Can't) open |error: Failed to spawn"
    r"|\S+: (-c: )?(line )?\d+: ([Ss]yntax error|unexpected EOF)",
    re.I,
)

_SKIPPED = f"skipped, since the hooks of {MAX_RUNNING} events are still running"

Program = tuple[str, frozenset[tuple[str, str]], bool]


class Answer(msgspec.Struct):
    """What one hook has said."""

    verdict: Literal["allow", "block", "failed"]
    message: str = ""
    context: str = ""  # for the model
    notice: str = ""  # for the user
    stop: str | None = None  # why the turn must end
    ask: str | None = None  # why the user must approve the call
    approves: bool = False
    input: Json | None = None  # in place of the call's own
    program: Program | None = None  # who said it


class Outcome(msgspec.Struct, frozen=True):
    """What all the hooks of an event have said."""

    blocked: bool = False
    reason: str = ""
    context: str = ""  # wrapped for the model
    stop: str | None = None
    ask: str | None = None
    approves: bool = False
    input: Json | None = None


class _Decision(msgspec.Struct, rename="camel"):
    message: str | None = None
    permission_decision: str | None = None
    permission_decision_reason: str | None = None


class _Reply(msgspec.Struct, rename="camel"):
    message: str | None = None
    hook_specific_output: _Decision | None = None


class HookRunner:
    """Reports each hook that it runs exactly once, also one that is cut short."""

    blocking: tuple[str, ...] = ("PreToolUse", "UserPromptSubmit", "Stop")

    def __init__(
        self,
        hooks: Sequence[Hook],
        host: Host,
        cwd: str,
        common: Callable[[], dict[str, Any]],
        report: Callable[[str, HookResult], None],
    ) -> None:
        self._hooks = hooks
        self._host = host
        self._cwd = cwd
        self._common = common
        self._report = report
        self._running: set[asyncio.Task[object]] = set()
        self._of_turn: dict[asyncio.Task[object], str] = {}  # some of those, with their agent

    def has(self, event: str) -> bool:
        return any(hook.event == event for hook in self._hooks)

    async def run(
        self, event: str, subject: str, fields: dict[str, Any], agent: str = MAIN
    ) -> Outcome:
        """Run the hooks whose matcher finds something in `subject`, and wait for them."""
        if not self.has(event):
            return Outcome()
        return await self._run(event, subject, self._payload(event, fields, agent), agent=agent)

    def fire(self, event: str, subject: str, fields: dict[str, Any], agent: str = MAIN) -> None:
        """The same, in the background."""
        if not self.has(event):
            return
        if len(self._running) >= MAX_RUNNING and event not in PART_OF_TURN:
            self._report(
                agent, HookResult(event=event, command="", verdict="failed", message=_SKIPPED)
            )
            return
        payload = self._payload(event, fields, agent)
        task = self._spawn(self._run(event, subject, payload, agent=agent))
        if event in PART_OF_TURN:
            self._of_turn[task] = agent
            task.add_done_callback(self._of_turn.pop)

    async def settle(self) -> None:
        """Wait for the hooks that are part of a turn and have begun by now."""
        if self._of_turn:
            await asyncio.wait(self._of_turn)

    def hurry(self, agent: str, timeout: float) -> None:
        """End the hooks that are part of this agent's turn, if they take `timeout` seconds more."""
        for task, owner in self._of_turn.items():
            if owner == agent:
                asyncio.get_running_loop().call_later(timeout, task.cancel)

    async def close(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for hooks in the background, then end them."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self._running:  # an event may yet start hooks that it does not wait for
                    await asyncio.wait(self._running)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _payload(self, event: str, fields: Json, agent: str) -> Json:
        ours = {"hook_event_name": event, "client_type": "wirecode"}
        return self._common() | ours | self._identity(agent) | fields

    def _identity(self, agent: str) -> Json:
        return {"agent_id": agent}

    def _spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def _run(self, event: str, subject: str, payload: Json, agent: str) -> Outcome:
        return outcome_of(event, await self._answers(self._of(event), subject, payload, agent))

    def _of(self, event: str) -> list[Hook]:
        return [hook for hook in self._hooks if hook.event == event]

    async def _answers(
        self, hooks: Sequence[Hook], subject: str, payload: Json, agent: str
    ) -> list[Answer]:
        """Those of the matching hooks that are waited for, in the order of the hooks."""
        started: dict[Program, asyncio.Task[Answer]] = {}  # identical commands run once
        reported: list[tuple[Program, Answer]] = []

        async def one(hook: Hook) -> Answer | None:
            program = program_of(hook)
            try:
                if not await self._applies(hook, subject, payload):
                    return None
                if program not in started:
                    started[program] = asyncio.create_task(self._execute(hook, payload))
                answer = await started[program]
            except (ValueError, OSError) as error:
                answer = Answer("failed", str(error))
            except asyncio.CancelledError:
                self._report(agent, _result(hook, Answer("failed", "it was cut short")))
                raise
            if answer.verdict == "failed" and hook.fail_closed and self._can_block(hook):
                failure = f"The hook `{one_line(hook.command)}` failed: {answer.message}"
                answer = Answer("block", failure)
            answer = replace(
                answer,
                message=clip(answer.message, MAX_MESSAGE),
                context=clip(answer.context, MAX_MESSAGE),
                program=program,
            )
            if (program, answer) in reported:
                return None
            reported.append((program, answer))
            self._report(agent, _result(hook, answer))
            return answer

        for hook in hooks:
            if hook.background and len(self._running) < MAX_RUNNING:
                self._spawn(one(hook))
            elif hook.background:
                self._report(agent, _result(hook, Answer("failed", _SKIPPED)))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(one(hook)) for hook in hooks if not hook.background]
        return [answer for task in tasks if (answer := task.result())]

    async def _applies(self, hook: Hook, subject: str, payload: Json) -> bool:
        if not await self._matches(hook, clean(subject)):
            return False
        if not hook.condition:
            return True
        from wirecode.features.hooks.condition import holds

        arguments = payload.get("tool_input")
        names = subject.split("\0")
        return arguments is not None and holds(hook.condition, names, arguments, payload["cwd"])

    async def _matches(self, hook: Hook, subject: str) -> bool:
        return await matches(hook.matcher, subject, self._host)

    def _can_block(self, hook: Hook) -> bool:
        return hook.event in self.blocking and not hook.background

    async def _execute(self, hook: Hook, payload: Json) -> Answer:
        argv = ["/bin/sh", "-c", _BOUNDED, self._host.shell, hook.command]
        stdin = msgspec.json.encode(payload) + b"\n"
        early_status.forget()
        try:
            done = await self._host.run(
                argv, self._cwd, stdin=stdin, env=hook.env, timeout=hook.timeout
            )
        except TimeoutError:
            return Answer("failed", f"it was still running after {hook.timeout:g} s")
        err = _text(done.stderr)
        if done.code == 2 and not _NEVER_RAN.match(err):
            answer = Answer("block", err)
        elif done.code:
            answer = Answer("failed", f"exit status {done.code}: {err}".removesuffix(": "))
        else:
            answer = self._read(hook.event, _text(done.stdout))
        if answer.verdict == "block" and not self._can_block(hook):
            answer.verdict = "failed"
            answer.message = f"{hook.event} cannot be blocked: {answer.message}".removesuffix(": ")
            if hook.event.startswith("PostToolUse") and hook.style != "claude":
                answer.message += ' (with style = "claude", the model would read this)'
        if answer.verdict == "block" and not answer.message:
            answer.message = f"A {hook.event} hook blocked this."
        return answer

    def _read(self, event: str, out: str) -> Answer:
        """What a hook that exited with 0 has said."""
        answer = _read(out)
        if event == "UserPromptSubmit" and answer.verdict == "allow":
            answer.context = answer.message
        return answer


def program_of(hook: Hook) -> Program:
    """Two plugins may have the same command, with their own folders in its variables."""
    return hook.command, frozenset(hook.env.items()), hook.background


def _text(stream: bytes) -> str:
    return stream.rstrip(b"\0").decode("utf-8-sig", "replace").strip()


def _result(hook: Hook, answer: Answer) -> HookResult:
    return HookResult(
        event=hook.event,
        command=hook.command,
        verdict=answer.verdict,
        message=answer.message,
        style=hook.style,
        notice=clip(answer.notice, MAX_MESSAGE),
        stop=one_line(answer.stop, 500) if answer.stop and not hook.background else None,
    )


def outcome_of(event: str, answers: Sequence[Answer]) -> Outcome:
    reasons = [answer.message for answer in answers if answer.verdict == "block"]
    contexts = dict.fromkeys(answer.context for answer in answers if answer.context)
    return Outcome(
        blocked=bool(reasons),
        reason="\n".join(reasons),
        context="\n".join(
            f'<hook_result hook_event="{event}">\n{context}\n</hook_result>' for context in contexts
        ),
        stop=next((answer.stop for answer in answers if answer.stop), None),
        ask=next((answer.ask for answer in answers if answer.ask), None),
    )


def _read(out: str) -> Answer:
    try:
        reply = msgspec.json.decode(out, type=_Reply)
    except (msgspec.DecodeError, RecursionError):
        if '"permissionDecision"' in out:  # it meant to decide, so this is no approval
            return Answer("failed", f"its output is not the expected JSON: {one_line(out)}")
        return Answer("allow", out)
    decision = reply.hook_specific_output or _Decision()
    message = reply.message or decision.message or ""
    choice = (decision.permission_decision or "allow").strip().lower()
    if choice == "deny":
        return Answer("block", decision.permission_decision_reason or message)
    if choice != "allow":
        problem = f'its permissionDecision is "{one_line(choice)}", not "allow" or "deny"'
        return Answer("failed", problem)
    return Answer("allow", message if message or reply.hook_specific_output else out)
