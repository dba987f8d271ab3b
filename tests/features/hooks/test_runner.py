import asyncio
import json
import os
import sys

import pytest

from wirecode.config.schema import HOOK_EVENTS, Hook
from wirecode.features.hooks.runner import MAX_MESSAGE, HookRunner, Outcome
from wirecode.host import regex
from wirecode.host.local import LocalHost


@pytest.fixture
def log():
    return []


@pytest.fixture
async def hooks(env, work, log):
    host = LocalHost(env)
    common = {"session_id": "s1", "cwd": str(work), "session_title": "Café"}
    yield lambda *hooks: HookRunner(
        hooks, host, str(work), lambda: common, lambda *e: log.append(e)
    )
    await host.close()


def verdicts(log):
    return [result.verdict for _, result in log]


@pytest.mark.parametrize("event", HOOK_EVENTS)
async def test_each_event_hands_over_its_fields_and_only_three_can_block(hooks, work, log, event):
    runner = hooks(Hook(event, "cat > seen; echo not now >&2; exit 2"))
    outcome = await runner.run(
        event, "", {"prompt": [{"type": "text", "text": "$(hi)"}]}, "agent-1"
    )
    assert json.loads((work / "seen").read_text()) == {
        "hook_event_name": event,
        "session_id": "s1",
        "session_title": "Café",
        "cwd": str(work),
        "client_type": "wirecode",
        "agent_id": "agent-1",
        "prompt": [{"type": "text", "text": "$(hi)"}],
    }
    blocks = event in ("PreToolUse", "UserPromptSubmit", "Stop")
    assert outcome == (Outcome(True, "not now") if blocks else Outcome())
    [(agent, result)] = log
    assert (agent, result.event, result.verdict) == (
        "agent-1",
        event,
        "block" if blocks else "failed",
    )
    assert [other for other in HOOK_EVENTS if runner.has(other)] == [event]


async def test_a_hook_can_deny_in_json(hooks):
    reply = {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}}
    runner = hooks(Hook("PreToolUse", f"printf '\ufeff%s\\r\\n' '{json.dumps(reply)}'"))
    assert await runner.run("PreToolUse", "Bash", {}) == Outcome(True, "no")


async def test_what_prompt_hooks_print_reaches_the_model_in_their_order(hooks):
    commands = ["sleep 0.05; echo on main", """echo '{"message": "2 failing"}'""", "echo noise >&2"]
    runner = hooks(*(Hook("UserPromptSubmit", command) for command in commands))
    assert (await runner.run("UserPromptSubmit", "hi", {})).context == "\n".join(
        f'<hook_result hook_event="UserPromptSubmit">\n{text}\n</hook_result>'
        for text in ("on main", "2 failing")
    )


async def test_matching_hooks_run_together_and_the_same_command_once(hooks, work, log):
    meet = "echo x >> {}; until [ -e {} ]; do sleep 0.01; done"
    runner = hooks(
        Hook("PreToolUse", meet.format("a", "b"), "Edit|Write", timeout=10),
        Hook("PreToolUse", meet.format("a", "b"), "rit", timeout=10),
        Hook("PreToolUse", meet.format("b", "a"), r"^(?<letter>\w)+$", timeout=10),
        Hook("PreToolUse", "exit 2", "^Bash$"),
    )
    assert await runner.run("PreToolUse", "Write", {}) == Outcome()
    assert verdicts(log) == ["allow", "allow"]
    assert (work / "a").read_text() == "x\n"


@pytest.mark.parametrize(
    ("command", "matcher", "cause"),
    [
        ("echo broken >&2; exit 1", "", "exit status 1: broken"),
        ("no-such-guard", "", "exit status 127"),
        (f"{sys.executable} -I -S missing.py", "", "can't open file"),
        ("sh missing.sh", "", "missing.sh"),
        ("if then", "", "syntax error"),
        ("""echo '{"permissionDecision": deny'""", "", "not the expected JSON"),
        ("""echo '{"hookSpecificOutput": {"permissionDecision": "denied"}}'""", "", '"denied"'),
        ("sleep 60", "", "still running after 0.2 s"),
        ("true", "*", "not a regular expression"),
        ("true", "(a+)+$", "still searching"),
    ],
)
async def test_a_broken_hook_is_reported_and_blocks_only_if_it_fails_closed(
    hooks, log, monkeypatch, command, matcher, cause
):
    monkeypatch.setattr(regex, "TIMEOUT", 0.2)
    timeout = 0.2 if "sleep" in command else 30
    runners = [hooks(Hook("PreToolUse", command, matcher, timeout, shut)) for shut in (False, True)]
    opened, closed = await asyncio.gather(
        *(r.run("PreToolUse", "a" * 50 + "!", {}) for r in runners)
    )
    assert opened == Outcome()
    assert closed.blocked
    assert sorted(verdicts(log)) == ["block", "failed"]
    assert all(cause in result.message for _, result in log)


async def test_a_talkative_hook_that_ignores_its_input_still_decides(hooks):
    runner = hooks(Hook("Stop", "head -c 20000000 /dev/zero | tr '\\0' x >&2 && exit 2"))
    outcome = await runner.run("Stop", "", {"text": "x" * 1_000_000})
    assert outcome.blocked
    assert len(outcome.reason) < MAX_MESSAGE + 100


async def test_what_a_hook_leaves_in_the_background_is_not_waited_for(hooks, log):
    await hooks(Hook("Stop", "sleep 60 & echo started", timeout=10)).run("Stop", "", {})
    assert [(result.verdict, result.message) for _, result in log] == [("allow", "started")]


async def test_closing_waits_for_observers_but_not_for_ever(hooks, work, log):
    os.mkfifo(work / "pipe")
    held = os.open(work / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(held, True)
    quick = hooks(Hook("PostToolUse", "sleep 0.05; touch done"))
    stuck = hooks(Hook("Notification", "{ touch started; sleep 600; } > pipe"))
    quick.fire("PostToolUse", "Bash", {})
    stuck.fire("Notification", "task.completed", {})
    await quick.close(10)
    assert (work / "done").exists()
    while not (work / "started").exists():
        await asyncio.sleep(0.01)
    await stuck.close(0.01)
    assert verdicts(log) == ["allow", "failed"]
    assert await asyncio.to_thread(os.read, held, 1) == b""  # nothing holds the pipe any more
    os.close(held)
