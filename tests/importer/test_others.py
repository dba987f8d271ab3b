import json
import tomllib

import pytest

from wirecode.config.load import load
from wirecode.core.errors import WirecodeError
from wirecode.features.mcp import settings as mcp
from wirecode.importer.run import import_other
from wirecode.plugins import markets
from wirecode.plugins.store import Store

CLAUDE = {
    "model": "claude-opus-5",
    "env": {"ANTHROPIC_BASE_URL": "https://gate.example", "ANTHROPIC_AUTH_TOKEN": "t0", "A": "1"},
    "permissions": {"allow": ["Bash(make:*)"], "deny": ["Read(.env)"], "defaultMode": "plan"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    "statusLine": {},
}
CODEX = """
model = "big"
model_provider = "gate"
approval_policy = "never"
sandbox_mode = "workspace-write"
notify = ["beep"]
[model_providers.gate]
base_url = "https://gate.example/v1"
env_key = "GATE_KEY"
wire_api = "chat"
[mcp_servers.db]
command = "db"
startup_timeout_sec = 1.5
"""


@pytest.fixture
def user(tmp_path):
    def put(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\ufeff" + text.replace("\n", "\r\n"))

    def run(agent, **options):
        return import_other(agent, None, str(tmp_path / "ours"), {"HOME": str(tmp_path)}, **options)

    return put, run, tmp_path / "ours"


def test_claude_codes_settings_come_over_once(user):
    put, run, ours = user
    put(".claude/settings.json", json.dumps(CLAUDE))
    put(".claude.json", json.dumps({"mcpServers": {"db": {"command": "db"}}, "x": "y" * 2**21}))
    assert run("claude", dry_run=True).taken and not ours.exists()
    report = run("claude")
    assert report.failures == []
    assert "no equal of statusLine, env.A." in report.notes[0]
    config, warnings = load(str(ours), {})
    assert (config.default_model, warnings) == ("claude-gateway/claude-opus-5", [])
    assert config.providers["claude-gateway"].base_url == "https://gate.example"
    assert [rule.pattern for rule in config.permission.rules] == ["Read(.env)", "Bash(make:*)"]
    assert [(hook.command, hook.style) for hook in config.hooks] == [("say done", "claude")]
    assert config.default_plan_mode
    assert "db" in json.loads((ours / "mcp.json").read_text())["mcpServers"]
    assert not run("claude").taken


def test_codexs_settings_come_over_once(user):
    put, run, ours = user
    put(".codex/config.toml", CODEX)
    put(".codex/rules/a.rules", 'prefix_rule(pattern=["git", ["push", "gc"]], decision="prompt")')
    put(".codex/prompts/fix.md", "Fix $1")
    put(".codex/AGENTS.md", "Tabs.")
    report = run("codex")
    assert report.failures == []
    assert "no equal of notify." in report.notes[0]
    config, _ = load(str(ours), {})
    gate = config.providers["gate"]
    assert (config.default_model, gate.type, gate.api_key_env) == ("gate/big", "openai", "GATE_KEY")
    assert (config.default_permission_mode, config.sandbox.enabled) == ("yolo", True)
    rules = [(rule.decision, rule.pattern) for rule in config.permission.rules]
    assert rules == [("ask", "Bash(git push *)"), ("ask", "Bash(git gc *)")]
    servers = json.loads((ours / "mcp.json").read_text())["mcpServers"]
    assert servers == {"db": {"command": "db", "startupTimeoutMs": 1500}}
    assert (ours / "commands/fix.md").exists() and (ours / "AGENTS.md").exists()
    assert not run("codex").taken


def test_a_rule_that_cannot_be_read_keeps_a_looser_mode_out(user):
    put, run, ours = user
    put(".codex/config.toml", CODEX)
    put(".codex/rules/a.rules", 'for name in ["rm"]:\n    prefix_rule(pattern=[name])')
    [failure] = run("codex").failures
    assert "a.rules: line 1 is left out" in failure
    assert "default_permission_mode" not in tomllib.loads((ours / "config.toml").read_text())


def test_a_missing_folder_and_a_broken_file_are_named(user):
    put, run, _ = user
    with pytest.raises(WirecodeError, match="is not a folder"):
        run("claude")
    put(".claude/settings.json", "{")
    assert "settings.json: is not valid JSON" in run("claude").failures[0]


def test_a_projects_own_servers_serve_only_that_project(user, tmp_path):
    put, run, ours = user
    (app := tmp_path / "app").mkdir()
    projects = {
        str(app): {"mcpServers": {"db": {"command": "app-db"}}, "disabledMcpServers": ["web"]},
        str(tmp_path / "gone"): {"mcpServers": {"old": {"command": "old"}}},
    }
    everywhere = {"db": {"command": "db"}, "web": {"command": "web"}}
    put(".claude.json", json.dumps({"mcpServers": everywhere, "projects": projects}))
    assert run("claude").notes == [
        f"{tmp_path}/gone is gone, so its MCP servers are not imported: old."
    ]
    assert not run("claude").taken

    def running(folder):
        servers, warnings = mcp.load(str(ours), [], {}, folders=[str(folder)])
        assert warnings == []
        return [server.command for server in servers.values() if server.enabled]

    assert (running(app), running(tmp_path)) == (["app-db"], ["db", "web"])
    mcp.remove(str(ours), "db", [str(app)])
    assert running(app) == ["db"]


def test_claude_codes_plugins_come_over_from_its_copies(user, tmp_path):
    put, run, ours = user
    listed = [{"name": name, "source": f"./{name}"} for name in ("on", "off", "local")]
    catalogue = json.dumps({"name": "shop", "plugins": listed})
    put(".claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json", catalogue)
    moved = "/elsewhere/.claude/plugins"
    known = {
        "shop": {
            "source": {"source": "github", "repo": "acme/shop"},
            "installLocation": f"{moved}/marketplaces/shop",
        },
        "npm": {"source": {"source": "npm", "package": "x"}},
    }
    put(".claude/plugins/known_marketplaces.json", json.dumps(known))
    installed = {}
    for name in ("on", "off", "local", "lost"):
        scope = "local" if name == "local" else "user"
        installed[f"{name}@shop"] = [{"scope": scope, "installPath": f"{moved}/cache/{name}/1"}]
        if name != "lost":
            put(
                f".claude/plugins/cache/{name}/1/commands/go.md",
                "---\nallowed-tools: Bash\n---\nGo",
            )
    put(".claude/plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": installed}))
    switches = {"on@shop": True, "off@shop": False, "local@shop": True}
    put(".claude/settings.json", json.dumps({"enabledPlugins": switches}))

    assert run("claude", dry_run=True).taken["plugin"] == 3 and not ours.exists()
    report = run("claude")
    assert (report.failures, report.taken) == ([], {"marketplace": 1, "plugin": 3})
    notes = "\n".join(report.notes)
    for said in ("marketplace npm is not", "lost@shop is gone", "local@shop was installed for"):
        assert said in notes
    assert "plugin on has the allow rules of /on:go: Bash" in notes
    store = Store(str(ours))
    plugins = {str(each.source): each.enabled for each in store.read().plugins.values()}
    assert plugins == {"on@shop": True, "off@shop": False, "local@shop": False}
    assert str(store.read().markets["shop"].source) == "https://github.com/acme/shop.git"
    assert list(markets.catalogue(store, "shop").entries) == ["on", "off", "local"]
    assert not run("claude").taken
