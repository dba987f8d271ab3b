"""A project that was set up for Claude Code, opened as it is."""

import json

from wirecode.testing import Call


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_profile_with_a_foreign_model_runs_and_its_gaps_are_told(wirecode, model, work):
    fields = "description: Reviews.\nmodel: sonnet\ntools: Read, WebFetch, Telepathy"
    put(work / ".claude/agents/reviewer.md", f"---\n{fields}\n---\nReview.")
    task = {"prompt": "look", "description": "look", "subagent_type": "reviewer"}
    model.add(Call("Agent", task), "It is fine. " * 30, "done")
    said = wirecode("-p", "go").stderr
    assert "It is fine." in model.requests[-1].results[0]
    assert b'"FetchURL"' in model.requests[1].body
    for text in (said, wirecode("doctor").stdout):
        assert "sonnet in the agent profile reviewer" in text
        assert "Telepathy in the agent profile reviewer" in text


def test_a_commands_shell_lines_pass_the_rules(wirecode, configure, model, work):
    rule = '[[permission.rules]]\ndecision = "deny"\npattern = "Bash(rm *)"'
    configure(rule)
    put(work / "keep", "kept text")
    put(work / ".env", "SECRET=1")
    body = "A: !`echo $ARGUMENTS`\nB: !`touch made`\nC: !`rm keep`\nSee @keep and @.env"
    put(work / ".claude/commands/look.md", body)
    model.add("ok", "ok")
    said = wirecode("--permission-mode", "manual", "-p", "/look hello").stderr
    assert model.requests, said
    sent = model.requests[0].user_texts[-1]
    assert "A: hello\nB: [Run `touch made` with Bash" in sent
    assert "C: Refused" in sent and "Bash(rm *)" in said
    assert "kept text" in sent and "SECRET" not in sent
    assert not (work / "made").exists()
    wirecode("--yolo", "-p", "/look hello")
    assert (work / "made").exists() and (work / "keep").exists()


def test_a_long_description_is_listed_whole(wirecode, model, work):
    front = f"description: {'word ' * 150}END\nwhen_to_use: On Fridays."
    put(work / ".claude/skills/a/SKILL.md", f"---\n{front}\n---\nBody.")
    model.add("ok")
    wirecode("-p", "go")
    assert "word END On Fridays." in model.requests[0].system


def test_claude_md_stands_in_for_agents_md(wirecode, model, work, home):
    put(home.parent / ".claude/CLAUDE.md", "MINE")
    put(home.parent / "outside.md", "OUTSIDE")
    put(work / "CLAUDE.md", "SHARED @notes.md @.env @~/outside.md @denied.md")
    for name in ("notes.md", "CLAUDE.local.md", ".claude/rules/a/style.md", ".env", "denied.md"):
        put(work / name, f"text of {name}")
    put(work / ".claude/settings.json", '{"permissions": {"deny": ["Read(denied.md)"]}}')
    model.add("ok", "ok")
    said = wirecode("-p", "go").stderr
    system = model.requests[0].system
    for text in ("MINE", "SHARED", "of notes.md", "of CLAUDE.local.md", "of .claude/rules"):
        assert text in system
    for text in ("OUTSIDE", "of .env", "of denied.md"):
        assert text not in system
    assert said.count("an import is skipped") == 3
    put(work / "AGENTS.md", "FOR ALL")
    wirecode("-p", "go")
    assert "FOR ALL" in model.requests[1].system and "SHARED" not in model.requests[1].system
    assert "passed over CLAUDE.md: the AGENTS.md beside it" in wirecode("doctor").stdout


async def test_a_folders_instructions_come_once_and_again_after_undo(harness, model, work):
    put(work / "web/AGENTS.md", "WEB RULE")
    put(work / "web/ui/CLAUDE.md", "UI RULE")
    put(work / "web/ui/app.ts", "x")
    put(work / "api/CLAUDE.md", "API RULE")
    put(work / ".claude/rules/ts.md", "---\npaths: **/*.{ts,tsx}, lib/**\n---\nTS RULE")
    read = Call("Read", {"path": "web/ui/app.ts"})
    model.add(read, Call("Read", {"path": "web/ui/app.ts", "n_lines": 1}), "ok")
    session = await harness.create_session(mode="yolo")
    await session.run("go")
    assert b"RULE" not in model.requests[0].body
    for request in model.requests[1:]:
        rules = (b"WEB RULE", b"UI RULE", b"TS RULE", b"API RULE")
        assert [request.body.count(rule) for rule in rules] == [1, 1, 1, 0]
    await session.rewind(turns=1)
    model.add(read, Call("Bash", {"command": "cd api && ls"}), "ok")
    await session.run("again")
    assert [model.requests[-1].body.count(rule) for rule in rules] == [1, 1, 1, 1]


def test_deny_rules_bind_at_once_and_the_rest_after_trust(wirecode, model, work, home):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    rules = {"deny": ["Read(/secrets/**)"], "allow": ["Bash(touch:*)"]}
    put(work / ".claude/settings.json", json.dumps({"permissions": rules, "hooks": hooks}))
    mine = {"permissions": {"ask": ["Read(./b)"], "allow": ["Bash"]}}
    put(home.parent / ".claude/settings.json", json.dumps(mine))
    put(work / "secrets/a", "x")
    put(work / "b", "x")

    def refused():
        calls = [Call("Read", {"path": path}) for path in ("secrets/a", "b")]
        model.add([*calls, Call("Bash", {"command": "touch made"})], "ok")
        wirecode("--permission-mode", "manual", "-p", "go")
        return [result.startswith("Refused") for result in model.requests[-1].results]

    assert (refused(), (work / "hooked").exists()) == ([True, True, True], False)
    shown = wirecode("trust").stdout
    assert "hook Stop: touch hooked" in shown and "allow rule Bash(touch:*)" in shown
    assert (refused(), (work / "hooked").exists()) == ([True, True, False], True)
    put(work / ".claude/settings.local.json", '{"permissions": {"allow": ["Bash(rm:*)"]}}')
    assert refused() == [True, True, True]


async def test_status_lists_what_was_loaded_and_passed_over(harness, work):
    put(work / "CLAUDE.md", "Tabs.")
    put(
        work / ".claude/commands/go.md", "---\nallowed-tools: Bash\nuser-invocable: false\n---\nGo."
    )
    put(work / ".claude/settings.json", '{"model": "opus", "permissions": {"deny": ["Edit"]}}')
    session = await harness.create_session()
    assert (await session.run_command("/status")).rows[-4:] == [
        ("Loaded", "CLAUDE.md, 1 skill, 1 rule from .claude/settings.json"),
        ("Passed over", "model in .claude/settings.json: only its rules and hooks are read"),
        (
            "Passed over",
            "allowed-tools in /go: they wait for `wirecode trust`",
        ),
        ("Passed over", "user-invocable in /go: Wirecode has no equal"),
    ]


def test_local_settings_switch_off_the_projects_hooks_only(wirecode, configure, model, work):
    configure('[[hooks]]\nevent = "Stop"\ncommand = "touch mine"')
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "touch theirs"}]}]}
    put(work / ".claude/settings.json", json.dumps({"hooks": hooks}))
    wirecode("trust")
    put(work / ".claude/settings.local.json", '{"disableAllHooks": true}')
    model.add("ok")
    wirecode("-p", "go")
    assert (work / "mine").exists() and not (work / "theirs").exists()
    assert "settings.local.json sets disableAllHooks" in wirecode("-p", "/status").stdout


async def test_a_rejected_server_does_not_start(wirecode, harness, work, home):
    server = {"command": "true"}
    put(home / "mcp.json", json.dumps({"mcpServers": {"mine": server}}))
    put(work / ".mcp.json", json.dumps({"mcpServers": {"wanted": server, "rejected": server}}))
    put(work / ".claude/settings.local.json", '{"disabledMcpjsonServers": ["rejected", "mine"]}')
    wirecode("trust")
    session = await harness.create_session()
    assert {each.name for each in await session.mcp_status()} == {"mine", "wanted"}


def test_a_command_that_a_built_in_one_hides_is_pointed_out(wirecode, model, work):
    put(work / ".claude/commands/status.md", "Say how far we are.")
    put(work / ".claude/commands/clear.md", "Empty the cache.")
    assert "/skill:status runs" in wirecode("-p", "/status").stderr
    listed = wirecode("-p", "/help").stdout
    assert "/skill:status" in listed and "/skill:clear" in listed
    model.add("ok")
    wirecode("-p", "/skill:status")
    assert "Say how far we are." in model.requests[0].user_texts[-1]


def test_a_changed_call_that_is_refused_shows_the_rule(wirecode, model, work):
    answer = {"hookSpecificOutput": {"updatedInput": {"command": "rm keep"}}}
    hooks = {"PreToolUse": [{"hooks": [{"command": f"echo '{json.dumps(answer)}'"}]}]}
    settings = {"hooks": hooks, "permissions": {"deny": ["Bash(rm *)"]}}
    put(work / ".claude/settings.json", json.dumps(settings))
    wirecode("trust")
    model.add(Call("Bash", {"command": "ls"}), "ok")
    assert "✗ Bash: Refused: the rule Bash(rm *)" in wirecode("-p", "go").stderr
    assert 'arguments to {"command":"rm keep"}' in model.requests[1].results[0]


async def test_a_commands_shell_runs_beside_hooks_and_a_projects_allow_rule_needs_trust(
    harness, model, work
):
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": "true"}]}
    put(work / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [hook]}}))
    put(work / ".claude/commands/go.md", "It is !`expr 6 + 36`.")
    put(work / ".wirecode/config.toml", 'permission.allow = ["Bash(expr *)"]')

    async def ran():
        session = await harness.create_session(mode="manual")
        model.add("ok")
        await session.run("/go")
        await session.close()
        return "It is 42." in model.requests[-1].user_texts[0]

    assert not await ran()
    project = await harness.project()
    assert "allow rule Bash(expr *)" in project.commands
    await harness.trust(project.digest)
    assert await ran()
