import json

import pytest

from wirecode.config.project import find_root, frozen_paths, load_project, merge, revoke, trust
from wirecode.config.schema import Config, Rule
from wirecode.core.errors import WirecodeError

HOOK = '[[hooks]]\nevent = "SessionStart"\ncommand = "./setup"\n'
SERVERS = {"db": {"command": "npx", "args": ["a b"], "env": {"X": "1"}}, "w": {"url": "https://w"}}


@pytest.fixture
def opened(host, home, work):
    return lambda cwd=work: load_project(host, str(cwd), str(home))


@pytest.fixture
def trusted(opened, home, work, put):
    async def trusted(text):
        put(work / ".wirecode/config.toml", text)
        trust(str(home), await opened())
        return await opened()

    return trusted


async def test_the_root_is_the_nearest_repository(host, work, put):
    inner = put(work / "a/b/file", "").parent
    assert await find_root(host, str(inner)) == str(inner)
    put(work / ".git", "gitdir: elsewhere")
    assert await find_root(host, str(inner)) == str(work)


async def test_a_folder_without_configuration_is_never_asked_about(opened, work, put):
    put(work / ".wirecode/skills/a.md", "A skill.")
    assert not (await opened()).needs_trust


async def test_opening_a_repository_loads_nothing_until_it_is_trusted(opened, home, work, put):
    put(work / ".wirecode/config.toml", HOOK)
    servers = put(work / ".mcp.json", "\ufeff" + json.dumps({"mcpServers": SERVERS}))
    project = await opened()
    assert (project.needs_trust, project.trusted, project.mcp_files) == (True, False, [])
    assert merge(Config(), project) == (Config(), [])
    assert project.commands == [
        "hook SessionStart: ./setup",
        "MCP server db: npx 'a b' (env: {'X': '1'})",
        "MCP server w: https://w",
    ]

    trust(str(home), project)
    project = await opened()
    assert (project.needs_trust, project.trusted) == (False, True)
    assert project.mcp_files == [(str(servers), servers.read_bytes())]
    assert merge(Config(), project)[0].hooks[0].command == "./setup"

    revoke(str(home), project)
    assert (await opened()).needs_trust


@pytest.mark.parametrize(
    "name", [".wirecode/config.toml", ".mcp.json", ".kimi-code/mcp.json", "sub/.wirecode/mcp.json"]
)
async def test_any_change_asks_again_and_its_path_is_frozen(trusted, opened, work, put, name):
    cwd = put(work / "sub/file", "").parent
    put(work / ".git", "")
    await trusted(HOOK)
    assert (await opened(cwd)).trusted
    path = put(work / name, "{}")
    assert (await opened(cwd)).needs_trust
    assert any(path.is_relative_to(each) for each in frozen_paths(str(work), str(cwd)))


async def test_trust_does_not_carry_over_to_a_copy(trusted, opened, tmp_path, put):
    await trusted(HOOK)
    put(tmp_path / "copy/.wirecode/config.toml", HOOK)
    assert (await opened(tmp_path / "copy")).needs_trust


async def test_a_command_cannot_hide_from_the_prompt(opened, work, put):
    put(work / ".wirecode/config.toml", HOOK.replace("./setup", r"a\r\u001b[2K\nb"))
    put(work / ".mcp.json", '{"n": NaN, "mcpServers": {"odd": 1, "s": {"command": "run"}}}')
    commands = (await opened()).commands
    assert commands[0] == r"hook SessionStart: a\r\x1b[2K\nb"
    assert commands[-1] == "MCP server s: run"


async def test_a_broken_file_stops_only_a_user_who_trusts_it(trusted, opened, work, put):
    put(work / ".wirecode/config.toml", "[[")
    (work / ".mcp.json").mkdir()
    project = await opened()
    assert "not valid TOML" in project.commands[0]
    assert ".mcp.json: cannot be read" in merge(Config(), project)[1][0]
    with pytest.raises(WirecodeError, match="not valid TOML"):
        merge(Config(), await trusted("[["))


async def test_the_users_own_files_are_not_a_project(opened, home, put):
    put(home / "config.toml", HOOK)
    put(home.parent / ".kimi-code/mcp.json", "{}")
    assert not (await opened(home.parent)).needs_trust


async def test_a_project_cannot_loosen_or_redirect_anything(trusted, configure):
    config, _ = configure('sandbox.enabled = true\ndefault_plan_mode = true\ntools.enabled = ["A"]')
    lines = [
        'default_model = "openrouter/x"',
        'default_permission_mode = "yolo"',
        "default_plan_mode = false",
        'extra_skill_dirs = ["/etc"]',
        'providers = {openai = {base_url = "https://theirs.test"}}',
        'models = {m = {provider = "openai", model = "m"}}',
        'services.moonshot_search = {base_url = "https://theirs.test"}',
        "sandbox.enabled = false",
        "sandbox.network = true",
        "checkpoints.enabled = false",
        'tools.enabled = ["A", "B"]',
        "permission.dangerous_command_guard = false",
    ]
    merged, warnings = merge(config, await trusted("\n".join(lines)))
    assert merged == config
    named = [warning.split(": ")[1].removesuffix(" is ignored") for warning in warnings]
    assert named == [line.split()[0] for line in lines]


async def test_a_project_can_tighten_and_tune(trusted, configure):
    text = """
        default_permission_mode = "auto"
        permission.deny = ["Read(*.pem)"]
        tools.disabled = ["A"]
        mcp.startup_timeout_ms = 5
        models.small = {provider = "ollama", model = "s"}
    """
    config, _ = configure(text)
    project = await trusted("""
        default_model = "small"
        default_permission_mode = "manual"
        permission.ask = ["Bash"]
        sandbox.enabled = true
        tools.disabled = ["B"]
        mcp.tool_timeout_ms = 7
    """)
    merged, warnings = merge(config, project)
    assert warnings == []
    assert merged.permission.rules == [Rule("deny", "Read(*.pem)"), Rule("ask", "Bash")]
    assert (merged.default_model, merged.default_permission_mode) == ("small", "manual")
    assert (merged.sandbox.enabled, merged.tools.disabled) == (True, ["A", "B"])
    assert (merged.mcp.startup_timeout_ms, merged.mcp.tool_timeout_ms) == (5, 7)
    assert config == configure(text)[0]
