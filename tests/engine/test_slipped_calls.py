"""Calls in other agents' dialects meet the same rules, hooks and checkpoints as our own."""

import base64
import json
import random
import sys
from pathlib import Path

import pytest

from tests.engine.test_gate import needs_bubblewrap
from tests.engine.test_servers import PLAIN, connected
from tests.support import REPORT
from wirecode.testing import Call

PATCH = """*** Begin Patch
*** Update File: a
*** Move to: b
-one
+two
*** Add File: c
+new
*** Delete File: d
*** End Patch"""


def rule(decision, pattern):
    return f'[[permission.rules]]\ndecision = "{decision}"\npattern = "{pattern}"\n'


def hook(matcher, command, event="PreToolUse"):
    return f'[[hooks]]\nevent = "{event}"\nmatcher = "{matcher}"\ncommand = "{command}"\n'


def files(work):
    return {path.name: path.read_text() for path in work.iterdir()}


@pytest.fixture
def before(work):
    (work / "a").write_text("one\n")
    (work / "d").write_text("old\n")
    return files(work)


def test_the_command_takes_slips(wirecode, model, work, before):
    (work / "sub").mkdir()
    here = "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: e\n+e\n*** End Patch\nEOF"
    calls = [
        Call("LS", {"path": "."}),
        Call("shell", {"command": ["sleep", "3"], "timeout": 2000}),
        Call("functions.bash", {"cmd": here}),
        Call("apply_patch", PATCH),
        Call(" Read", '{"file_path": "b",}'),
    ]
    model.add(calls, "ok", "ok")
    done = wirecode("-p", "go", "--yolo")
    listing, slept, *_, read = model.requests[1].results
    assert listing == "a\nd\nsub/" and "after 2 s" in slept and "two" in read
    assert (work / "sub/e").read_text() == "e\n"
    assert done.returncode == 0 and "apply_patch a, c, d" in done.stderr


@pytest.mark.parametrize(
    "pattern",
    ["Edit(a)", "Edit(b)", "Edit(c)", "Edit(d)", "Edit", "Write", "apply_patch", "apply_patch(d)"],
)
async def test_a_deny_rule_binds_a_whole_patch(harness, configure, model, work, before, pattern):
    configure(rule("deny", pattern))
    here = Call("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"})
    model.add([Call("apply_patch", {"input": PATCH}), here], "ok")
    await (await harness.create_session(mode="auto")).run("go")
    assert [f"the rule {pattern} denies" in text for text in model.requests[1].results] == [
        True
    ] * 2
    assert files(work) == before


async def test_a_patch_is_approved_as_an_edit_and_undone(harness, configure, model, work, before):
    configure(rule("allow", "Edit({a,b,c})"))
    asked = []
    model.add(Call("apply_patch", {"input": PATCH}), "ok")
    session = await harness.create_session(on_approval=lambda ask: asked.append(ask) or True)
    await session.run("go")
    (ask,) = asked
    assert (ask.tool, ask.rules) == ("Edit", (f"Edit({work.resolve()}/d)",))
    assert "-one\n+two" in ask.preview.body
    assert files(work) == {"b": "two\n", "c": "new\n"}
    await session.rewind(1)
    assert files(work) == before


@pytest.mark.parametrize("matcher", ["Edit|Write", "^Edit$", "apply_patch"])
async def test_hooks_hear_of_every_path(harness, configure, model, tmp_path, before, matcher):
    configure(hook(matcher, f"cat >> {tmp_path}/heard"))
    model.add(Call("apply_patch", PATCH), "ok")
    await (await harness.create_session(mode="yolo")).run("go")
    heard = map(json.loads, (tmp_path / "heard").read_text().splitlines())
    assert [(each["tool_name"], each["tool_input"]["path"]) for each in heard] == [
        ("Edit", "a"),
        ("Edit", "b"),
        ("Write", "c"),
        ("Edit", "d"),
    ]


async def test_hooks_and_rules_see_the_call_as_meant(harness, configure, model, work, tmp_path):
    denied = rule("deny", "Bash(touch *)") + rule("deny", "Agent(coder)")
    configure(denied + hook("^Bash$", f"cat > {tmp_path}/heard"))
    task = Call("Task", {"prompt": "x", "subagent_type": "general-purpose"})
    model.add([Call("shell", {"cmd": ["bash", "-lc", "touch a"], "timeout": "5000"}), task], "ok")
    await (await harness.create_session(mode="auto")).run("go")
    heard = json.loads((tmp_path / "heard").read_text())
    assert (heard["tool_name"], heard["tool_input"]) == (
        "Bash",
        {"command": "touch a", "timeout": 5},
    )
    assert ["denies" in text for text in model.requests[1].results] == [True, True]


@pytest.mark.parametrize("kind", ["coder", "general-purpose"])
async def test_general_purpose_is_the_coder_unless_a_profile_is(harness, home, model, kind):
    if kind != "coder":
        (home / "agents").mkdir()
        (home / "agents/general-purpose.md").write_text("---\ndescription: Mine.\n---\nWork.")
    model.add(Call("Task", {"prompt": "x", "subagent_type": "general-purpose"}), REPORT, "ok")
    await (await harness.create_session()).run("go")
    assert f"actual_subagent_type: {kind}" in model.requests[-1].results[0]


@pytest.mark.parametrize(
    ("name", "disabled", "offered"),
    [
        ("openai/gpt-5", [], True),
        ("azure/GPT-4.1", [], True),
        ("gpt-5", ["Edit"], False),
        ("qwen3-gptq-4bit", [], False),
    ],
)
async def test_gpt_models_are_offered_patches(harness, configure, model, name, disabled, offered):
    config = configure(f"[tools]\ndisabled = {disabled}") / "config.toml"
    config.write_text(config.read_text().replace('"scripted"', f'"{name}"'))
    model.add("ok")
    await (await harness.create_session()).run("go")
    assert ("apply_patch" in model.requests[0].tools) == offered


@pytest.mark.parametrize("deferred", [False, True])
async def test_a_servers_tool_takes_slips_and_loses_noise(harness, home, model, tmp_path, deferred):
    depth = {"type": "object", "properties": {"depth": {"type": "integer"}}}
    tools = [{"name": "look", "inputSchema": depth}, {"name": "reply", "inputSchema": {}}]
    (tmp_path / "plain.json").write_text(json.dumps({"tools": tools}))
    entry = {"command": sys.executable, "args": [PLAIN, f"{tmp_path}/plain.json"]}
    (home / "mcp.json").write_text(
        json.dumps({"mcpServers": {"s": entry | {"deferred": deferred}}})
    )
    blob = base64.b64encode(random.Random(0).randbytes(9000)).decode()
    look = Call("look", {"depth": "3"})
    if deferred:
        look = Call("McpCall", {"name": "look", "arguments": '{"depth": "3"}'})
    reply = Call("mcp__s__reply", {"content": [{"type": "text", "text": f"start {blob} end"}]})
    model.add([look, reply], "ok")
    await (await connected(await harness.create_session(mode="yolo"))).run("go")
    looked, replied = model.requests[1].results
    assert looked == '["look", {"depth": 3}]'
    assert len(replied) < 600 and replied.startswith("start ") and " end\n" in replied
    assert blob in Path(replied.rpartition(" is in ")[2][:-1]).read_text()


async def test_a_programs_tool_takes_slips_and_fits_the_window(harness, configure, model):
    configure(window=16_000)
    session = await harness.create_session()
    numbers = {"type": "object", "properties": {"n": {"type": "integer"}}}
    await session.register_tool("Spell", "Spells.", numbers, lambda n: "x" * n, read_only=True)
    model.add(Call("spell", {"n": "20000"}), "ok")
    await session.run("go")
    (result,) = model.requests[1].results
    assert result.startswith("xxx") and len(result) < 9000 and "whole result is in" in result


@needs_bubblewrap
async def test_a_patch_works_in_the_sandbox(harness, model, work, before):
    model.add(Call("apply_patch", PATCH), "ok")
    await (await harness.create_session(mode="yolo", sandbox=True)).run("go")
    assert files(work) == {"b": "two\n", "c": "new\n"}
