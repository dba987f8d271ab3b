import pytest

from wirecode.config.profiles import discover, load_file
from wirecode.core.errors import WirecodeError

TOOLS = ["Read", "Write", "Bash", "Agent", "mcp__db__query", "mcp__db__drop"]


@pytest.fixture
def found(host, home, work):
    return lambda: discover(host, host, str(home), str(work), [])


def profile(fields):
    return f"---\ndescription: Helps.\n{fields}\n---\nPrompt."


def allowed(profile):
    return [tool for tool in TOOLS if profile.allows(tool)]


async def test_the_built_in_profiles(found):
    profiles, warnings = await found()
    assert (list(profiles), warnings) == (["agent", "coder", "explore", "plan", "lean"], [])
    assert [name for name in profiles if profiles[name].read_only] == ["explore", "plan"]
    assert allowed(profiles["coder"]) == TOOLS
    assert allowed(profiles["plan"]) == ["Read", "Bash"]
    assert allowed(profiles["lean"]) == ["Read", "Write", "Bash"]
    assert len(profiles["lean"].prompt.encode()) < 600


async def test_system_md_replaces_the_main_prompt(found, home, put):
    put(home / "SYSTEM.md", "In ${cwd}, ${unknown} $cwd. ${base_prompt}")
    text = (await found())[0]["agent"].render({"cwd": "/w", "base_prompt": "${cwd}"})
    assert text == "In /w, ${unknown} $cwd. ${cwd}"


async def test_a_custom_profile(found, home, put):
    fields = "tools: read, mcp__db__*\ndisallowed-tools: [mcp__db__drop]\nsubagents: []\nmodel: s"
    put(home / "agents/team/DB Helper.md", "\ufeff" + profile(fields).replace("\n", "\r\n"))
    helper = (await found())[0]["db-helper"]
    assert allowed(helper) == ["Read", "mcp__db__query"]
    assert (helper.prompt, helper.subagents, helper.model) == ("Prompt.", (), "s")


@pytest.mark.parametrize("fields, tools", [("tools: '*'", TOOLS), ("tools: []", []), ("", TOOLS)])
async def test_all_tools_or_none(host, work, put, fields, tools):
    assert allowed(await load_file(host, str(put(work / "a.md", profile(fields))))) == tools


async def test_replacing_a_built_in_profile_takes_override(found, work, put):
    put(work / ".wirecode/agents/coder.md", profile(""))
    profiles, [warning] = await found()
    assert "override: true" in warning
    assert profiles["coder"].prompt != "Prompt."


async def test_a_project_cannot_widen_a_profile(found, home, work, put):
    put(home / "agents/mine.md", profile("disallowedTools: Bash\nsubagents: explore"))
    wide = profile("override: true\ntools: '*'\nreadOnly: false\nsubagents: coder, explore")
    for name in ("explore", "mine"):
        put(work / f".agents/agents/{name}.md", wide)
    profiles, _ = await found()
    assert (profiles["explore"].prompt, profiles["explore"].read_only) == ("Prompt.", True)
    assert allowed(profiles["explore"]) == ["Read", "Bash"]
    assert not profiles["mine"].allows("Bash")
    assert profiles["mine"].subagents == ("explore",)


@pytest.mark.parametrize(
    "text, cause",
    [
        (None, "does not exist"),
        ("Only a prompt.", "needs a description"),
        ("---\ndescription: x\n---\n", "needs a prompt"),
        (profile("disallowedTools: Bash(rm *)"), "belongs in a rule"),
        (profile("disallowedTools: [Bash, 'Edit"), "is not valid YAML.*quote"),
        (profile("tools: {Read: true}"), "list of names"),
    ],
)
async def test_a_bad_profile_file_names_the_cause(host, work, put, text, cause):
    if text:
        put(work / "a.md", text)
    with pytest.raises(WirecodeError, match=cause):
        await load_file(host, str(work / "a.md"))


@pytest.mark.parametrize(
    "written, tools",
    [
        ("Read, WebFetch, MultiEdit, Task", ("Read", "FetchURL", "Edit", "Agent")),
        ("['codebase', 'edit/editFiles']", ("Read", "Grep", "Glob", "Edit", "Write")),
        ("github/*, mcp__db", ("mcp__github__*", "mcp__db", "mcp__db__*")),
        ("Read, Bash(git diff:*)", ("Read", "Bash(git diff:*)")),
    ],
)
async def test_other_agents_tool_names_are_mapped(host, work, put, written, tools):
    path = put(work / "a.md", profile(f"tools: {written}"))
    assert (await load_file(host, str(path))).tools == tools


async def test_a_profile_as_published_for_claude_code(found, work, put):
    front = "name: C# Expert\ndescription: Use when: asked.\n<example>\nuser: hi\n</example>"
    tools = "tools: Read, Agent(explore, plan)"
    put(work / ".claude/agents/sharp.agent.md", f"---\n{front}\n{tools}\n---\nPrompt.")
    profiles, warnings = await found()
    sharp = profiles["sharp"]
    assert (sharp.description, warnings) == ("Use when: asked. <example>", [])
    assert (allowed(sharp), sharp.subagents) == (["Read", "Agent"], ("explore", "plan"))
    assert sharp.render({"cwd": "/w", "agents_md": "Tabs."}).endswith("/w.\n\nTabs.")
