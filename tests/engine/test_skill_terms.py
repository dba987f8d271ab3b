"""What a skill's `allowed-tools` and `model`, and a profile's `skills`, do."""

import pytest

from wirecode.testing import Call

DENY = '[[permission.rules]]\ndecision = "deny"\npattern = "Bash(touch denied)"'
HAIKU = '[models.quick]\nprovider = "p"\nmodel = "claude-haiku-9"\nmax_context_size = 200000'


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def touch(name):
    return Call("Bash", {"command": f"touch {name}"})


def made(work):
    return {path.name for path in work.iterdir() if path.is_file()}


async def test_allowed_tools_need_trust_last_one_turn_and_beat_no_deny(
    harness, configure, model, work
):
    configure(DENY)
    command = work / ".claude/commands/go.md"
    put(command, "---\nallowed-tools: Bash(touch:*)\n---\n!`touch inline` !`touch denied`")

    async def go(*later):
        session = await harness.create_session(mode="manual")
        model.add([touch("called"), touch("denied")], "done", *later)
        await session.run("/go")
        return session

    await go()
    assert made(work) == set()

    project = await harness.project()
    assert project.needs_trust and project.commands == ["allow rules of /go: Bash(touch:*)"]
    await harness.trust(project.digest)
    session = await go(touch("later"), "done")
    await session.run("again")
    assert made(work) == {"inline", "called"}

    put(command, "---\nallowed-tools: Bash(touch:*)\n---\n!`touch changed`")
    assert (await harness.project()).needs_trust
    await go()
    assert "changed" not in made(work)


@pytest.mark.parametrize("written", ["Bash(echo $(date))", "Bash (ls *)", "[Bash(a, b)]", "Bash()"])
async def test_half_a_rule_allows_nothing(harness, home, model, work, written):
    put(home / "commands/go.md", f"---\nallowed-tools: {written}\n---\n!`touch inline`")
    session = await harness.create_session(mode="manual")
    model.add("done")
    await session.run("/go")
    assert made(work) == set()
    assert "an unreadable allowed-tools in /go" in (await session.inventory()).passed_over[0]


async def test_a_commands_model_answers_its_turn_only(harness, configure, model):
    home = configure(HAIKU)
    put(home / "commands/cheap.md", "---\nmodel: haiku\n---\nGo.")
    put(home / "commands/dear.md", "---\nmodel: opus\n---\nGo.")
    events = []
    session = await harness.create_session(on_event=events.append)
    model.add(touch("a"), "one", "two", "three")
    for prompt in ("/cheap", "plain", "/dear"):
        await session.run(prompt)
    names = [request.json["model"] for request in model.requests]
    assert names == ["claude-haiku-9", "claude-haiku-9", "scripted", "scripted"]
    notices = [event.text for event in events if event.type == "notice"]
    assert notices == ["/dear runs with the session's model: no model is defined for opus."]


async def test_a_profiles_skills_are_in_its_prompt(harness, model, work):
    put(work / ".claude/skills/tabs/SKILL.md", "---\ndescription: Style.\n---\nAlways use tabs.")
    put(work / ".claude/agents/a.md", "---\ndescription: A.\nskills: [Tabs, gone]\n---\nReview.")
    session = await harness.create_session(agent="a")
    model.add("ok")
    await session.run("go")
    assert "Always use tabs." in model.requests[0].system
    assert any("gone in the agent profile a" in notice for notice in session.notices)


@pytest.mark.parametrize(
    "command",
    [
        '"$CLAUDE_PROJECT_DIR"/bin/check >> log.txt',
        "sh ${CLAUDE_PROJECT_DIR}/bin/check log.txt",
        "sh -c './bin/check; cat log.txt'",
        '"$(git rev-parse --show-toplevel)/bin/check"',
    ],
)
async def test_a_hooks_changed_script_needs_trust_again(harness, work, command):
    put(work / ".wirecode/config.toml", f"[[hooks]]\nevent = 'Stop'\ncommand = ''' {command} '''")
    put(work / "bin/check", "#!/bin/sh\ntrue")
    put(work / "log.txt", "one")
    await harness.trust((await harness.project()).digest)
    put(work / "log.txt", "two")
    assert (await harness.project()).trusted
    put(work / "bin/check", "#!/bin/sh\nfalse")
    project = await harness.project()
    assert project.needs_trust
    assert project.commands[1:] == [f"script {work}/bin/check, as it is now"]
