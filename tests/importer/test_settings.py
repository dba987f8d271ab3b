import json

import pytest

from tests.importer import kimi as k
from wirecode.config.load import load
from wirecode.config.schema import Hook, Rule
from wirecode.core.errors import WirecodeError
from wirecode.features.mcp import settings as mcp
from wirecode.importer.run import import_kimi

CONFIG = """\
default_model = "k2.5"
default_permission_mode = "yolo"
telemetry = false
[providers.moon]
type = "kimi"
api_key = "sk-moon-0123456789"
[providers.moon.custom_headers]
X-Team = "a"
[models."k2.5"]
provider = "moon"
model = "kimi-k2.5"
display_name = "Kimi"
[loop_control]
max_steps_per_turn = 40
reserved_context_size = 9000
[[permission.deny]]
tool = "Read"
match = "privé/**"
[[hooks]]
event = "Stop"
command = "echo 'terminé'"
"""
LOGIN = """\
default_model = "kimi-code/coding"
[providers."managed:kimi-code"]
type = "kimi"
api_key = ""
oauth = { storage = "file", key = "oauth/kimi-code" }
[models."kimi-code/coding"]
provider = "managed:kimi-code"
model = "coding"
[services.moonshot_search]
base_url = "https://search.example"
oauth = { storage = "file", key = "oauth/kimi-code" }
"""
FILES = {
    "config.toml": CONFIG,
    "mcp.json": '{"mcpServers": {\n"café": {"command": "/my tools/db", "env": {"A": "${A}"}}}}',
    "skills/mon résumé/SKILL.md": "---\nname: resume\ndescription: Résumé\n---\nWrite it.\n",
    "agents/critic.md": "---\ndescription: Finds faults\n---\nBe strict.\n",
    "AGENTS.md": "Answer in French.\n",
}
ALL = (
    "1 hook, 1 permission rule, 4 settings, 1 provider, 1 model, 1 MCP server, 1 skill, "
    "1 agent profile, 1 instruction file"
)


def fill(folder, files, **saved_as):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, **saved_as)
    return str(folder)


@pytest.mark.parametrize("saved_as", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_everything_comes_over_once(tmp_path, saved_as):
    source = fill(tmp_path / "my kimi é", FILES, **saved_as)
    home = tmp_path / "new home"
    assert import_kimi(source, str(home)).lines() == [f"Imported {ALL}."]

    config, warnings = load(str(home), {})
    assert (config.default_model, config.models["k2.5"].model, warnings) == (
        "k2.5",
        "kimi-k2.5",
        [],
    )
    assert config.providers["moon"].custom_headers == {"X-Team": "a"}
    assert config.permission.rules == [Rule("deny", "Read(privé/**)")]
    assert config.hooks == [Hook("Stop", "echo 'terminé'")]
    server = mcp.McpServer(command="/my tools/db", env={"A": "later"})
    assert mcp.load(str(home), [], {"A": "later"}) == ({"café": server}, [])
    for name in [*FILES][2:]:
        assert (home / name).read_text("utf-8-sig") == FILES[name]
    assert (home / "config.toml").stat().st_mode & 0o077 == home.stat().st_mode & 0o077 == 0

    before = k.snapshot(home)
    assert import_kimi(source, str(home)).lines() == [
        "Imported nothing new.",
        f"Already here: {ALL}.",
    ]
    assert k.snapshot(home) == before


@pytest.mark.parametrize(
    "ours",
    [
        "[loop_control]\nmax_steps_per_turn = 7\n[[permission.rules]]\ndecision = 'ask'\n"
        "pattern = 'Bash'\n[[hooks]]\nevent = 'Stop'\ncommand = 'ours'\n",
        "loop_control.max_steps_per_turn = 7\npermission.ask = ['Bash']\n"
        "hooks = [{ event = 'Stop', command = 'ours' }]\n",
        "loop_control = { max_steps_per_turn = 7 }\npermission = { ask = ['Bash'] }\n"
        "providers = {}\n[[hooks]]\nevent = 'Stop'\ncommand = 'ours'\n",
    ],
)
def test_our_own_settings_stay(source, tmp_path, ours):
    own = {
        "config.toml": f"# mine\ndefault_model = 'openai/gpt'\n{ours}",
        "mcp.json": '{"mcpServers": {"café": {"command": "ours"}}}',
        "skills/mon résumé/SKILL.md": "ours",
        "AGENTS.md": "ours",
    }
    home = tmp_path / "ours"
    report = import_kimi(fill(source, FILES), fill(home, own))
    assert not report.failures and len(report.notes) == 5
    assert "default_model differs here, and stays as it is." in report.notes

    config, _ = load(str(home), {})
    loop = config.loop_control
    assert (loop.max_steps_per_turn, loop.reserved_context_size) == (7, 9000)
    assert (config.default_model, [*config.providers]) == ("openai/gpt", ["moon"])
    assert [hook.command for hook in config.hooks] == ["ours", "echo 'terminé'"]
    assert {rule.pattern for rule in config.permission.rules} == {"Bash", "Read(privé/**)"}
    assert (home / "config.toml").read_text().startswith("# mine\n")
    assert all((home / name).read_text() == own[name] for name in [*own][1:])


@pytest.mark.parametrize(
    "ours", ["[providers.openai]\napi_key = 'ours'", "default_model = 'openai/gpt'"]
)
def test_a_provider_of_the_same_name_never_redirects_a_model(source, tmp_path, ours):
    theirs = "[providers.openai]\nbase_url = 'https://proxy.example'\n"
    theirs += "[models.fast]\nprovider = 'openai'\nmodel = 'fast'"
    home = fill(tmp_path / "ours", {"config.toml": ours})
    report = import_kimi(fill(source, {"config.toml": theirs}), home)
    assert report.notes == ["provider openai names another server here; left out: openai, fast."]
    assert (tmp_path / "ours/config.toml").read_text() == ours


def test_a_preset_is_the_same_server_when_its_address_is_spelled_out(source, tmp_path):
    theirs = "[providers.kimi]\nbase_url = 'https://api.moonshot.ai/v1/'\napi_key = 'theirs'\n"
    theirs += "[models.k2]\nprovider = 'kimi'\nmodel = 'k2'"
    home = fill(tmp_path / "ours", {"config.toml": "[providers.kimi]\napi_key = 'ours'"})
    import_kimi(fill(source, {"config.toml": theirs}), home)
    config, _ = load(home, {})
    assert ([*config.models], config.providers["kimi"].api_key) == (["k2"], "ours")


def test_a_second_run_adds_what_is_new_within_a_folder(source, tmp_path):
    home = str(tmp_path / "ours")
    import_kimi(fill(source, {"skills/team/a/SKILL.md": "a", "agents/team/a.md": "a"}), home)
    fill(source, {"skills/team/b/SKILL.md": "b", "agents/team/b.md": "b"})
    assert import_kimi(str(source), home).lines()[0] == "Imported 1 skill, 1 agent profile."
    assert (tmp_path / "ours/skills/team/b/SKILL.md").read_text() == "b"


def test_logins_are_named_and_left_behind(source, tmp_path):
    files = {"config.toml": LOGIN, "plugins/installed.json": "{}", "credentials/kimi.json": "{}"}
    report = import_kimi(fill(source, files), str(tmp_path / "ours"))
    text = "\n".join(report.lines())
    assert "needs an API key here; left out: managed:kimi-code, kimi-code/coding" in text
    assert "logins are not imported" in text and "moonshot_search has no API key" in text
    assert not (tmp_path / "ours").exists()


def test_a_linked_skill_stays_a_link_and_scripts_stay_executable(source, tmp_path):
    fill(tmp_path / "dotfiles", {"SKILL.md": "linked"})
    fill(source, {"skills/deploy/SKILL.md": "Run it.", "skills/deploy/run.sh": "true"})
    (source / "skills/deploy/run.sh").chmod(0o755)
    (source / "skills/linked").symlink_to("../../../dotfiles")
    import_kimi(str(source), str(tmp_path / "ours"))
    assert (tmp_path / "ours/skills/linked").readlink() == tmp_path / "dotfiles"
    assert (tmp_path / "ours/skills/deploy/run.sh").stat().st_mode & 0o100


def test_a_broken_file_is_named_and_the_others_come_over(source, tmp_path):
    broken = {"config.toml": CONFIG.replace('"Stop"', '"Finish"'), "mcp.json": "{,}"}
    report = import_kimi(fill(source, FILES | broken), str(tmp_path / "ours"))
    assert report.lines()[0] == "Imported 1 skill, 1 agent profile, 1 instruction file."
    assert report.failures[0].startswith(f'{source}/config.toml: hooks: "Finish" is not an event')
    assert report.failures[1].startswith(f"{source}/mcp.json cannot be read")


def test_a_dry_run_says_the_same_and_writes_nothing(tmp_path, env, work, home, wirecode):
    source = tmp_path / "elsewhere"
    fill(source, FILES | {"mcp.json": json.dumps({"mcpServers": {"a": {"command": "a"}}})})
    k.write_session(source, work, k.turn("one", "first"))
    before = k.snapshot(tmp_path)
    dry = wirecode("import", "kimi", "--dry-run", source)
    assert k.snapshot(tmp_path) == before and not (home / "sessions").exists()
    real = wirecode("import", "kimi", env=env | {"KIMI_CODE_HOME": str(source)})
    assert "1 session" in real.stdout and "sk-moon" not in real.stdout
    assert dry.stdout.replace("Would import", "Imported") == real.stdout


def test_the_wrong_folder_is_refused(source, tmp_path):
    with pytest.raises(WirecodeError, match="is not a folder"):
        import_kimi(str(tmp_path / "absent"), str(tmp_path / "ours"))
    with pytest.raises(WirecodeError, match="holds nothing of Kimi Code's"):
        import_kimi(str(source), str(tmp_path / "ours"))
    with pytest.raises(WirecodeError, match="set another WIRECODE_HOME"):
        import_kimi(fill(source, FILES), str(source))
