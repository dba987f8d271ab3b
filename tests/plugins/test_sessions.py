"""Plugins in a whole session."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.support import REPORT
from wirecode import WirecodeError
from wirecode.plugins import active
from wirecode.testing import Call

PLAIN = Path(__file__).parents[1] / "features/mcp/plain_server.py"


def document(description, body):
    return f"---\ndescription: {description}\n---\n{body}"


def hooked(command):
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
    return {"hooks/hooks.json": {"hooks": {"PreToolUse": [group]}}}


async def test_skills_commands_and_profiles_run_under_the_plugins_name(harness, make, model):
    root = make(
        "kit",
        {
            "kimi.plugin.json": {
                "name": "kit",
                "systemPrompt": "Be brief.",
                "sessionStart": {"skill": "ship"},
                "skillInstructions": "Ask first.",
            },
            "skills/ship/SKILL.md": document("Ship it", "Run ${CLAUDE_PLUGIN_ROOT}/ship."),
            "skills/ship/NOTES.md": "Not a skill.",
            "commands/git/tag.md": "Tag $ARGUMENTS.",
            "agents/critic.md": document("Finds fault", "You are a critic."),
        },
    )
    session = await harness.create_session(plugin_dirs=[str(root)])
    delegate = Call("Agent", {"prompt": "x", "subagent_type": "kit:critic"})
    model.add(Call("Skill", {"skill": "kit:ship"}), delegate, REPORT, "ok")
    await session.run("/kit:git:tag v1")
    with pytest.raises(WirecodeError, match="did you mean /kit:git:tag"):
        await session.run_command("/tag v1")
    first, second, child, _ = model.requests
    text = f"Run {root}/ship.\n\nAsk first."
    assert "Be brief." in first.system and text in first.system and "NOTES" not in first.system
    assert "Tag v1." in "".join(first.user_texts) and "SearchLibrary" not in first.tools
    assert text in second.results[0] and "You are a critic." in child.system


def test_each_plugins_hooks_know_their_own_folder(wirecode, make, model, work):
    for name in ("one", "two"):
        script = {"note.sh": f'echo {name} > "$CLAUDE_PROJECT_DIR/{name}"'}
        root = make(name, hooked('sh "${CLAUDE_PLUGIN_ROOT}/note.sh"') | script)
        wirecode("plugin", "install", root, "--yes")
    hooks = [{"event": "PreToolUse", "command": "cat reason >&2; exit 2"}]
    kimi = make("k", {"kimi.plugin.json": {"name": "k", "hooks": hooks}, "reason": "Not today."})
    model.add(*[Call("Bash", {"command": "echo ran"}), "ok"] * 2)
    wirecode("-p", "go", "--plugin-dir", kimi)
    assert "Not today." in model.requests[-1].results[0]
    for name in ("one", "two"):
        assert (work / name).read_text() == f"{name}\n"
        (work / name).unlink()
    wirecode("plugin", "disable", "two")
    wirecode("-p", "go")
    assert [path.name for path in work.iterdir()] == ["one"]


@pytest.mark.parametrize(
    ("manifest", "tool"),
    [
        ("kimi.plugin.json", "mcp__plugin-kit_db__reply"),
        (".claude-plugin/plugin.json", "mcp__plugin_kit_db__reply"),
    ],
)
async def test_a_server_starts_from_the_plugin(harness, make, model, manifest, tool):
    server = {"command": "./serve", "args": ["${CLAUDE_PLUGIN_ROOT}/settings"]}
    files = {"serve": f'#!/bin/sh\nexec {sys.executable} -S {PLAIN} "$1"', "settings": {}}
    root = make("kit", files | {manifest: {"name": "kit", "mcpServers": {"db": server}}})
    (root / "serve").chmod(0o755)
    session = await harness.create_session(plugin_dirs=[str(root)])
    while (await session.mcp_status())[0].state == "pending":
        await asyncio.sleep(0.02)
    model.add("ok")
    await session.run("go")
    assert tool in model.requests[0].tools


async def test_the_model_searches_among_hundreds(harness, make, model, work):
    about = "Helps with one of the many chores that a large team has, at some length"
    files = {f"skills/s{n}/SKILL.md": document(about, "Do it.") for n in range(300)}
    files |= {f"agents/a{n}.md": document(about, "Do it.") for n in range(300)}
    files["skills/move/SKILL.md"] = document("Plans database migrations", "Back up.")
    files["agents/dba.md"] = document("Tunes a database", "Tune.")
    make("work", {".agents/skills/mine/SKILL.md": document("My own", "Mine.")})
    model.add("ok")
    await (await harness.create_session()).run("go")
    session = await harness.create_session(plugin_dirs=[str(make("kit", files))])
    calls = [
        Call("SearchLibrary", {"query": "migrate a database"}),
        Call("Skill", {"skill": "move"}),
        Call("Agent", {"prompt": "x", "subagent_type": "dba"}),
    ]
    model.add(calls, "ok")
    await session.run("go")
    without, first, last = model.requests
    assert len(first.body) < len(without.body) + 1000 and "- mine: My own" in first.system
    found, no_skill, no_profile = last.results
    assert found.splitlines()[1].startswith("- kit:move") and "- kit:dba" in found
    assert "kit:move" in no_skill and "kit:dba" in no_profile and len(no_skill + no_profile) < 500


async def test_the_menu_agrees_only_to_what_it_showed(session, make):
    root = make("kit", hooked("first"))
    asked = await session.run_command(f"/plugins install {root}")
    assert "hook PreToolUse(Bash): first" in asked.text
    make("kit", hooked("second"))
    again = await session.run_command(asked.choices[-1].command)
    assert "No plugin" in (await session.run_command("/plugins")).text
    assert "Installed kit" in (await session.run_command(again.choices[-1].command)).text


def test_a_broken_plugin_is_named_and_costs_only_itself(wirecode, make, model, home):
    for name in ("good", "bad"):
        wirecode("plugin", "install", make(name, {"commands/go.md": "Go."}))
    (home / "plugins/copies/bad/plugin.json").write_text(json.dumps([]))
    model.add("ok")
    assert "plugin bad is skipped" in wirecode("-p", "hi").stderr
    assert "good:go" in model.requests[0].system
    assert "1 plugin" in wirecode("doctor").stdout
    assert "not a folder" in wirecode("-p", "hi", "--plugin-dir", "nowhere").stderr


def test_a_plugins_profile_gets_its_folder_and_the_instructions(wirecode, make, model, work):
    (work / "CLAUDE.md").write_text("Indent with tabs.")
    root = make("kit", {"agents/critic.md": document("Finds fault", "You are a critic.")})
    model.add(Call("Agent", {"prompt": "x", "subagent_type": "kit:critic"}), REPORT, "ok")
    wirecode("-p", "go", "--plugin-dir", root)
    system = model.requests[1].system
    assert f"You are a critic.\n\nYou work in {work}." in system
    assert "Indent with tabs." in system


def test_a_profiles_fields_without_effect_are_named(wirecode, make, model):
    fields = "Finds fault\nhooks:\n  Stop: [x]\nmcp-servers: [db]\nskills: ship\ncolor: red"
    root = make("kit", {"agents/critic.md": document(fields, "You are a critic.")})
    make("kit", {"agents/calm.md": document("Plans\npermissionMode: plan", "You plan.")})
    shown = wirecode("plugin", "install", root).stdout
    assert "Passed over: mcpServers in 1 agent profile" in shown
    model.add("ok")
    for text in (wirecode("-p", "go").stderr, wirecode("doctor").stdout):
        assert "ignores hooks, mcpServers in the agent profile kit:critic." in text


def test_a_first_run_with_a_plugin_makes_a_private_home(make, tmp_path):
    home = tmp_path / "new-home"
    active.load(str(home), [str(make("kit", hooked("true")))], str(tmp_path))
    assert (home / "plugins/data/kit").is_dir()
    assert home.stat().st_mode & 0o777 == 0o700
