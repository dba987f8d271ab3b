"""Runs the hooks that match an event, and says whether they block it."""

import asyncio
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec

from wirecode.config.schema import Hook
from wirecode.core.records import MAIN
from wirecode.core.text import clean, clip, one_line
from wirecode.features.hooks.logic import HookResult
from wirecode.host.base import Completed, Host
from wirecode.host.regex import matches

BLOCKING = ("PreToolUse", "UserPromptSubmit", "Stop")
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

_Verdict = tuple[Literal["allow", "block", "failed"], str]


class Outcome(msgspec.Struct, frozen=True):
    blocked: bool = False
    reason: str = ""
    context: str = ""  # what UserPromptSubmit hooks printed, wrapped for the model


class _Decision(msgspec.Struct, rename="camel"):
    message: str | None = None
    permission_decision: str | None = None
    permission_decision_reason: str | None = None


class _Reply(msgspec.Struct, rename="camel"):
    message: str | None = None
    hook_specific_output: _Decision | None = None


class HookRunner:
    """Reports each hook that it runs exactly once, also one that is cut short."""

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
        self._running: set[asyncio.Task[Outcome]] = set()
        self._of_turn: dict[asyncio.Task[Outcome], str] = {}  # some of those, with their agent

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
            message = f"skipped, since the hooks of {MAX_RUNNING} events are still running"
            self._report(
                agent, HookResult(event=event, command="", verdict="failed", message=message)
            )
            return
        payload = self._payload(event, fields, agent)
        task = asyncio.create_task(self._run(event, subject, payload, agent=agent))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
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
        if self._running:
            _, late = await asyncio.wait(self._running, timeout=timeout)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _payload(self, event: str, fields: dict[str, Any], agent: str) -> bytes:
        ours = {"hook_event_name": event, "client_type": "wirecode", "agent_id": agent}
        return msgspec.json.encode({**self._common(), **ours, **fields}) + b"\n"

    async def _run(self, event: str, subject: str, payload: bytes, agent: str) -> Outcome:
        started: dict[str, asyncio.Task[_Verdict]] = {}  # identical commands run once
        reported: set[tuple[str, _Verdict]] = set()

        async def one(hook: Hook) -> HookResult | None:
            verdict: _Verdict
            try:
                if not await matches(hook.matcher, clean(subject), self._host):
                    return None
                if hook.command not in started:
                    started[hook.command] = asyncio.create_task(self._execute(hook, payload))
                verdict = await started[hook.command]
            except (ValueError, OSError) as error:
                verdict = "failed", str(error)
            except asyncio.CancelledError:
                self._report(
                    agent,
                    HookResult(
                        event=event,
                        command=hook.command,
                        verdict="failed",
                        message="it was cut short",
                    ),
                )
                raise
            if verdict[0] == "failed" and hook.fail_closed and event in BLOCKING:
                verdict = "block", f"The hook `{one_line(hook.command)}` failed: {verdict[1]}"
            result = HookResult(
                event=event,
                command=hook.command,
                verdict=verdict[0],
                message=clip(verdict[1], MAX_MESSAGE),
            )
            if (hook.command, verdict) in reported:
                return None
            reported.add((hook.command, verdict))
            self._report(agent, result)
            return result

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(one(hook)) for hook in self._hooks if hook.event == event]
        results = [result for task in tasks if (result := task.result())]
        if reasons := [result.message for result in results if result.verdict == "block"]:
            return Outcome(blocked=True, reason="\n".join(reasons))
        return Outcome(
            context="\n".join(
                f'<hook_result hook_event="{event}">\n{result.message}\n</hook_result>'
                for result in results
                if event == "UserPromptSubmit" and result.verdict == "allow" and result.message
            )
        )

    async def _execute(self, hook: Hook, payload: bytes) -> _Verdict:
        argv = ["/bin/sh", "-c", _BOUNDED, self._host.shell, hook.command]
        try:
            done = await self._host.run(argv, self._cwd, stdin=payload, timeout=hook.timeout)
        except TimeoutError:
            return "failed", f"it was still running after {hook.timeout:g} s"
        verdict, message = _read(done)
        if verdict == "block" and hook.event not in BLOCKING:
            return "failed", f"{hook.event} cannot be blocked: {message}".removesuffix(": ")
        if verdict == "block" and not message:
            message = f"A {hook.event} hook blocked this."
        return verdict, message


def _read(done: Completed) -> _Verdict:
    out, err = (
        stream.rstrip(b"\0").decode("utf-8-sig", "replace").strip()
        for stream in (done.stdout, done.stderr)
    )
    if done.code == 2 and not _NEVER_RAN.match(err):
        return "block", err
    if done.code:
        return "failed", f"exit status {done.code}: {err}".removesuffix(": ")
    try:
        reply = msgspec.json.decode(out, type=_Reply)
    except (msgspec.DecodeError, RecursionError):
        if '"permissionDecision"' in out:  # it meant to decide, so this is no approval
            return "failed", f"its output is not the expected JSON: {one_line(out)}"
        return "allow", out
    decision = reply.hook_specific_output or _Decision()
    message = reply.message or decision.message or ""
    choice = (decision.permission_decision or "allow").strip().lower()
    if choice == "deny":
        return "block", decision.permission_decision_reason or message
    if choice != "allow":
        return "failed", f'its permissionDecision is "{one_line(choice)}", not "allow" or "deny"'
    return "allow", message if message or reply.hook_specific_output else out
