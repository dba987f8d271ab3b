"""Hooks that were written for Claude Code: what they are told, and what their answers do."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from tests.support import REPORT, bash, until
from wirecode import Harness, WirecodeError
from wirecode.testing import Call


def hook(event, command, more=""):
    return f"[[hooks]]\nstyle = 'claude'\nevent = '{event}'\ncommand = '''{command} '''\n{more}\n"


def says(answer=None, **specific):
    return f"echo '{json.dumps(answer or {'hookSpecificOutput': specific})}'"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def sent(model, index=-1):
    return model.requests[index].body.decode()


@pytest.fixture
async def start(configure, env, work):
    harnesses = []

    async def start(config, **options):
        configure(config)
        harnesses.append(await Harness(cwd=work, env=env).__aenter__())
        return await harnesses[-1].create_session(**options)

    yield start
    for harness in harnesses:
        await harness.__aexit__(None, None, None)


async def test_payloads_use_claude_codes_names(start, work, model):
    events = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    record = 'cat >> "$CLAUDE_PROJECT_DIR/../$NAME"'
    config = "".join(hook(event, record, f"env.NAME = '{event}'") for event in events)
    model.add(Call("Write", {"path": "a", "content": "x"}, id="c1"))
    model.add(Call("Bash", {"command": "echo hi", "timeout": 9}), "done")
    session = await start(config, on_approval=lambda ask: True)
    await session.run("go")
    (prompt,), (write, command), (written, ran), (stop,) = (lines(work.parent / e) for e in events)
    assert (prompt["prompt"], prompt["permission_mode"]) == ("go", "default")
    assert Path(prompt["transcript_path"]).is_file()
    assert "agent_id" not in prompt
    assert write["tool_input"] == {"file_path": str(work / "a"), "content": "x"}
    assert write["tool_use_id"] == "c1"
    assert command["tool_input"]["timeout"] == 9000
    assert written["tool_response"]["filePath"] == str(work / "a")
    assert ran["tool_response"]["stdout"] == "hi\n"
    assert (stop["stop_hook_active"], stop["last_assistant_message"]) == (False, "done")


async def test_matchers_and_conditions_pick_calls(start, work, model):
    picks = {
        "matcher = '*'": ["TodoWrite", "Write", "Bash"],
        "matcher = 'Edit|Write'": ["Write"],
        "matcher = 'Bash, TodoWrite'": ["TodoWrite", "Bash"],
        "matcher = 'Write$'": ["TodoWrite", "Write"],
        "condition = 'Bash(echo *)'": ["Bash"],
        "condition = 'Bash(git *)'": [],
        "condition = 'Write(src/**/*.ts)'": ["Write"],
    }
    config = ""
    for number, setting in enumerate(picks):
        (work.parent / str(number)).touch()
        config += hook("PreToolUse", "cat >> ../$N", f"{setting}\nenv.N = '{number}'")
    model.add(Call("TodoList", {"todos": [{"title": "a", "status": "done"}]}))
    model.add(Call("Write", {"path": "src/a.ts", "content": ""}), bash("true && echo x"), "done")
    await (await start(config, on_approval=lambda ask: True)).run("go")
    for number, expected in enumerate(picks.values()):
        assert [seen["tool_name"] for seen in lines(work.parent / str(number))] == expected


async def test_context_and_objections_reach_the_model(start, model):
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart")
    config = "".join(hook(event, says(additionalContext=f"from {event}")) for event in events)
    config += hook("PostToolUse", "echo lint failed >&2; exit 2")
    config += hook("PostToolUse", says({"decision": "block", "reason": "tests failed"}))
    config += hook("PostToolUse", "echo chatter") + hook("SessionStart", "echo plain start")
    model.add(Call("Agent", {"prompt": "help"}), REPORT, "done")
    await (await start(config)).run("go")
    for text in ("from SessionStart", "plain start", "from UserPromptSubmit"):
        assert text in sent(model, 0)
    assert "from SubagentStart" in sent(model, 1)
    for text in ("from PreToolUse", "from PostToolUse", "lint failed", "tests failed"):
        assert text in sent(model)
    assert "chatter" not in sent(model)


async def test_session_start_speaks_again_after_a_compaction(start, work, model):
    config = hook("SessionStart", "echo remember this", "matcher = 'compact'")
    model.add("one", "summary", "two")
    session = await start(config + hook("PreCompact", "cat > ../seen"))
    await session.run("go")
    await session.compact()
    await session.run("on")
    assert "remember this" not in sent(model, 0)
    assert "remember this" in sent(model)
    assert lines(work.parent / "seen")[0]["trigger"] == "manual"


async def test_changed_input_is_what_is_approved_shown_and_run(start, work, model):
    asked = []
    (work / "new").write_text("a")
    config = hook("PreToolUse", says(updatedInput={"file_path": "new", "content": "b"}))
    model.add(Call("Write", {"path": "old", "content": "x", "mode": "append"}), "done")
    session = await start(config, on_approval=lambda ask: asked.append(ask.subject) or True)
    await session.run("go")
    assert [Path(subject).name for subject in asked] == ["new"]
    assert (work / "new").read_text() == "ab"
    assert not (work / "old").exists()
    assert "changed this call's arguments" in sent(model)


@pytest.mark.parametrize(
    ("written", "changed", "guard"),
    [
        ("touch a", "touch no", "[permission]\ndeny = ['Bash(touch no)']\n"),
        ("touch no", "touch a", "[permission]\ndeny = ['Bash(touch no)']\n"),
        ("touch no", "touch no", "[permission]\ndeny = ['Bash(touch no)']\n"),
        ("touch a", "touch no", "[permission]\nask = ['Bash(touch no)']\n"),
        ("touch a", "touch no", hook("PreToolUse", "! grep -q 'touch no' || exit 2")),
        ("touch a", "touch no", "[[hooks]]\nevent = 'PreToolUse'\ncommand = 'exit 2'\n"),
    ],
)
async def test_no_answer_gets_past_a_rule_or_a_guard(start, work, model, written, changed, guard):
    answer = says(permissionDecision="allow", updatedInput={"command": changed})
    model.add(bash(written), "done")
    await (await start(hook("PreToolUse", answer) + guard)).run("go")
    assert not (work / "a").exists()
    assert not (work / "no").exists()
    assert "Refused" in sent(model) or "A hook blocked" in sent(model)


async def test_recovery_goes_on_with_the_changed_input(start, home, env, work, model):
    config = hook("PreToolUse", "cat >> ../seen; " + says(updatedInput={"command": "touch new"}))
    asked = asyncio.Event()

    async def wait(ask):
        asked.set()
        await asyncio.Future()

    model.add(bash("touch old"), "done")
    session = await start(config, on_approval=wait)
    await session.prompt("go")
    await asked.wait()
    copy = shutil.copytree(home, work.parent / "copy")
    await session.close()
    async with Harness(home=copy, cwd=work, env=env) as other:
        session = await other.resume_session(on_approval=lambda ask: True)
        assert await session.recover()
        await session.idle()
    assert (work / "new").exists()
    assert not (work / "old").exists()
    assert len(lines(work.parent / "seen")) == 1


async def test_a_system_message_is_for_the_user_and_a_background_hook_decides_nothing(
    start, work, model
):
    config = hook("PreToolUse", says({"systemMessage": "mind the gap"}))
    config += hook("PreToolUse", "until [ -e a ]; do sleep 0.1; done; exit 2", "background = true")
    model.add(bash("touch a"), "done")
    session = await start(config, on_approval=lambda ask: True)
    await session.run("go")
    assert (work / "a").exists()
    assert "mind the gap" in repr(await session.items())
    assert "mind the gap" not in sent(model)


async def test_allow_spares_a_question_and_ask_adds_one(start, work, model):
    config = hook("PreToolUse", says(permissionDecision="allow"))
    asks = says(permissionDecision="ask", permissionDecisionReason="sure?")
    config += hook("PreToolUse", asks, "matcher = 'Glob'")
    asked = []
    model.add(bash("touch a"), Call("Glob", {"pattern": "*"}), "done")
    session = await start(config, on_approval=lambda ask: asked.append(ask.reason) or True)
    await session.run("go")
    assert (work / "a").exists()
    assert asked == ["a hook asks: sure?"]


@pytest.mark.parametrize("event", ["SessionStart", "PreToolUse", "PostToolUse"])
async def test_continue_false_ends_the_turn(start, work, model, event):
    answer = says({"continue": False, "stopReason": "enough"})
    model.add(bash("touch a"), "never")
    session = await start(hook(event, answer), on_approval=lambda ask: True)
    with pytest.raises(WirecodeError, match="A hook stopped the turn: enough"):
        await session.run("go")
    assert len(model.requests) == (0 if event == "SessionStart" else 1)
    assert (work / "a").exists() == (event == "PostToolUse")


async def test_a_stop_hook_sends_the_model_back_a_limited_number_of_times(start, work, model):
    model.add(*["done"] * 9)
    objects = says({"decision": "block", "reason": "more"})
    await (await start(hook("Stop", f"cat >> ../seen; {objects}"))).run("go")
    assert [seen["stop_hook_active"] for seen in lines(work.parent / "seen")] == [False] + [
        True
    ] * 8


async def test_a_cancel_during_a_hook_keeps_the_result(start, work, model):
    model.add(bash("echo $((6 * 7))00"), "done")
    config = hook("PostToolUse", "touch ../began; sleep 60")
    session = await start(config, on_approval=lambda ask: True)
    await session.prompt("go")
    await until((work.parent / "began").exists)
    await session.cancel()
    await session.run("on")
    assert "4200" in sent(model)
