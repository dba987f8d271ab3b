"""A project that was set up for Claude Code, opened as it is."""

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
    configure(rule, top='default_permission_mode = "manual"')
    put(work / "keep", "kept text")
    put(work / ".env", "SECRET=1")
    body = "A: !`echo $ARGUMENTS`\nB: !`touch made`\nC: !`rm keep`\nSee @keep and @.env"
    put(work / ".claude/commands/look.md", body)
    model.add("ok", "ok")
    said = wirecode("-p", "/look hello").stderr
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
