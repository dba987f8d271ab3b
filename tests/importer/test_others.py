import json
import tomllib

import pytest

from wirecode.config.load import load
from wirecode.core.errors import WirecodeError
from wirecode.importer.run import import_other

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
