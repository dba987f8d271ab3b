"""What each hook event is told, and what the three that can block do."""

import asyncio
import json
from contextlib import suppress

import pytest

from tests.support import REPORT, bash, logged, until
from wirecode import Harness, WirecodeError
from wirecode.features.hooks import runtime
from wirecode.features.hooks.logic import HookResult
from wirecode.testing import Call, Fail

ECHO = {"command": "echo hi"}
CONTRACT = {
    "SessionStart": {"source": "startup", "model": "m", "profile": "agent"},
    "UserPromptSubmit": {"prompt": [{"type": "text", "text": "first"}], "is_steer": False},
    "UserPromptQueued": {"prompt_id": "two", "queue_length": 1},
    "TurnStarted": {"turn_id": 1, "origin_kind": "user", "prompt": "first"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": ECHO, "tool_call_id": "c1"},
    "PostToolUse": {"tool_name": "Bash", "tool_input": ECHO, "tool_output": "hi\n"},
    "PostToolUseFailure": {
        "tool_name": "Bash",
        "error": {"code": "TOOL_FAILED", "message": "[Exit code 1.]", "retryable": False},
    },
    "PermissionRequest": {"tool_name": "Bash", "action": "mkdir x"},
    "PermissionResult": {"tool_name": "Bash", "decision": "approved"},
    "SubagentStart": {"agent_name": "coder", "prompt": "help"},
    "SubagentStop": {"agent_name": "coder", "response": REPORT},
    "TaskStarted": {"task_id": "task-1", "kind": "process", "status": "running"},
    "Notification": {"notification_type": "task.completed", "sink": "context"},
    "Stop": {"stop_hook_active": False},
    "StopFailure": {"error_type": "PROVIDER_QUOTA"},
    "PreCompact": {"trigger": "manual"},
    "PostCompact": {"trigger": "manual"},
    "Interrupt": {"turn_id": 4, "reason": "enough"},
    "SessionHeartbeat": {},
    "SessionEnd": {"reason": "exit"},
}


def hook(event, command, more=""):
    return f"[[hooks]]\nevent = '{event}'\ncommand = '''{command}'''\n{more}\n"


async def test_every_event_fires_with_its_fields(configure, env, work, model, monkeypatch):
    monkeypatch.setattr(runtime, "HEARTBEAT_S", 0.2)
    configure("".join(hook(event, f"cat > $(mktemp ../{event}.XXXXXX)") for event in CONTRACT))
    first = model.hold(Call("Bash", ECHO, id="c1"))
    model.add(bash("false"), bash("mkdir x"), Call("Agent", {"prompt": "help"}), REPORT)
    model.add([bash("true", run_in_background=True)], Call("WaitFor"), "done")
    model.add(Fail(402, "no credit"), "summary")
    last = model.hold("never")
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session(on_approval=lambda ask: True)
        await session.prompt("first")
        await session.prompt("second", id="two")
        await session.compact()
        await session.prompt("third")
        first.release()
        await session.idle()  # the refusal holds the queue
        await session.resume_queue()
        await until(lambda: last.reached.is_set() and any(work.parent.glob("SessionHeartbeat.*")))
        await session.cancel("enough")
    for event, fields in CONTRACT.items():
        wanted = fields | {"hook_event_name": event, "session_id": session.id, "cwd": str(work)}
        heard = [json.loads(path.read_text()) for path in work.parent.glob(f"{event}.*")]
        assert any(wanted.items() <= payload.items() for payload in heard), (event, heard)


async def test_tasks_that_end_together_are_each_named(configure, env, work, model):
    configure(hook("Notification", "cat > $(mktemp ../heard.XXXXXX)"))
    tasks = [{"prompt": "help", "description": name, "run_in_background": True} for name in "ab"]
    model.add([Call("Agent", task) for task in tasks])
    replies = [model.hold() for _ in range(3)]
    async with Harness(cwd=work, env=env) as harness:
        await (await harness.create_session()).prompt("go")
        await until(lambda: all(reply.reached.is_set() for reply in replies))
    heard = [json.loads(path.read_text()) for path in work.parent.glob("heard.*")]
    assert {each["source_id"]: each["title"] for each in heard} == {"agent-0": "a", "agent-1": "b"}


async def test_each_approval_that_a_crash_withdraws_is_named(
    harness, configure, model, work, crash
):
    configure(hook("PermissionResult", "cat > $(mktemp ../heard.XXXXXX)"))
    model.add(Call("Agent", {"prompt": "help"}), [bash("mkdir a"), bash("mkdir b")], REPORT, "done")
    heard = []
    session = await harness.create_session(on_event=heard.append, approvals=True)
    await session.prompt("go")
    await until(lambda: sum(event.type == "approval.asked" for event in heard) == 2)
    session = await crash(session)
    await session.recover()
    await session.idle()
    await session.close()
    told = [json.loads(path.read_text()) for path in work.parent.glob("heard.*")]
    assert sorted(each["action"] for each in told) == ["mkdir a", "mkdir b"]


async def test_a_hook_blocks_calls_of_subagents_too_and_is_logged(harness, configure, model, work):
    home = configure(hook("PreToolUse", "echo no shells >&2; exit 2", "matcher = '^Bash$'"))
    model.add(bash("touch a"), Call("Agent", {"prompt": "x"}), bash("touch b"), REPORT, "ok")
    await (await harness.create_session(mode="auto")).run("go")
    assert "no shells" in model.requests[1].results[0] and list(work.iterdir()) == []
    verdicts = [(result.agent, result.verdict) for result in logged(home, HookResult)]
    assert verdicts == [("main", "block"), ("agent-0", "block")]


async def test_a_prompt_hook_adds_context_or_blocks(harness, configure, model):
    configure(
        hook(
            "UserPromptSubmit",
            "grep -q text...a.secret && { echo not that >&2; exit 2; }; echo extra",
        )
    )
    session = await harness.create_session()
    with pytest.raises(WirecodeError, match="not that"):
        await session.run("a secret")
    model.add("ok")
    await session.run("fine")
    context, prompt = model.requests[0].user_texts
    assert "extra" in context and "hook_result" in context and prompt == "fine"


async def test_a_stop_hook_sends_the_model_back_once(harness, configure, model, work):
    configure(hook("Stop", "cat >> heard; echo run the tests >&2; exit 2"))
    model.add("done", "tested")
    assert await (await harness.create_session()).run("go") == "tested"
    assert "run the tests" in model.requests[1].user_texts[-1]
    assert (work / "heard").read_text().count('"stop_hook_active":true') == 1


@pytest.mark.parametrize("closed", [False, True])
async def test_a_hanging_guard_is_logged_and_blocks_only_if_told_to(
    harness, configure, model, work, closed
):
    settings = f"timeout = 1\nfail_closed = {str(closed).lower()}"
    home = configure(hook("PreToolUse", "sleep 60", settings))
    model.add(bash("touch a"), "ok")
    await (await harness.create_session()).run("go")
    assert (work / "a").exists() != closed
    assert "still running" in logged(home, HookResult)[0].message


async def test_observers_do_not_hold_the_turn(harness, configure, model, work):
    configure(hook("StopFailure", "until [ -e go ]; do sleep 0.01; done; touch heard"))
    model.add(Fail(402, "no credit"))
    session = await harness.create_session()
    with pytest.raises(WirecodeError, match="no credit"):
        await session.run("go")
    closing = asyncio.create_task(session.close())
    (work / "go").touch()
    await closing
    assert (work / "heard").exists()


FORMATTER = hook("PostToolUse", "tr a-z A-Z < f > ../g; sleep 0.5; cat ../g > f", "matcher='Write'")
WRITE = Call("Write", {"path": "f", "content": "one\n"})


@pytest.mark.parametrize("one_reply", [False, True])
async def test_a_formatter_finishes_before_the_next_call(
    harness, configure, model, work, one_reply
):
    configure(FORMATTER)
    calls = [WRITE, bash("echo two >> f")]
    model.add(*([calls] if one_reply else calls), "ok")
    await (await harness.create_session(mode="yolo")).run("go")
    assert (work / "f").read_text() == "ONE\ntwo\n"


@pytest.mark.parametrize("ending", ["ok", Fail(402, "no credit")])
async def test_undo_takes_back_what_a_slow_formatter_wrote(harness, configure, model, work, ending):
    configure(FORMATTER)
    model.add(WRITE, ending)
    session = await harness.create_session(mode="yolo")
    with suppress(WirecodeError):
        await session.run("go")
    assert (work / "f").read_text() == "ONE\n"
    await session.rewind()
    assert not (work / "f").exists()


async def test_a_cancel_ends_a_formatter_that_hangs(harness, configure, model, work, monkeypatch):
    monkeypatch.setattr(runtime, "AT_CANCEL_S", 0)
    home = configure(hook("PostToolUse", "touch began; sleep 600", "timeout = 600"))
    model.add(WRITE, "ok")
    session = await harness.create_session(mode="yolo")
    await session.prompt("go")
    await until(lambda: (work / "began").exists() and len(model.requests) == 2)
    await session.cancel()
    await session.idle()
    assert [result.message for result in logged(home, HookResult)] == ["it was cut short"]
