"""Installing and managing plugins."""

import os
from types import SimpleNamespace

import pytest

from wirecode.core.errors import WirecodeError
from wirecode.importer.run import import_kimi
from wirecode.plugins import active
from wirecode.plugins.actions import Actions
from wirecode.plugins.manifest import read_plugin
from wirecode.plugins.store import Store

SKILL = {"skills/ship/SKILL.md": "---\ndescription: Ship it\n---\nTag, then push."}
SERVER = {"db": {"command": "./serve", "args": ["--fast"]}}
SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"


def kit(command="./guard.sh", **fields):
    hooks = [{"event": "PreToolUse", "matcher": "Bash", "command": command}]
    manifest = {"name": "kit", "hooks": hooks, **fields}
    return {"kimi.plugin.json": manifest, "guard.sh": "true", **SKILL}


@pytest.fixture
def user(home, env, work):
    """Somebody who reads what is shown, and answers `user.answer`."""
    user = SimpleNamespace(shown=[], asked=0, answer=True, store=Store(str(home)))

    def agree(staged):
        user.asked += 1
        return user.answer

    user.does = Actions(home=str(home), env=env, cwd=str(work), show=user.shown.append, agree=agree)
    return user


@pytest.mark.parametrize(
    ("format", "files"),
    [
        ("Kimi Code", {"kimi.plugin.json": {"name": "kit", "mcpServers": SERVER}}),
        ("Kimi Code", {".kimi-plugin/plugin.json": {"name": "Kit", "mcpServers": SERVER}}),
        ("Claude Code", {".claude-plugin/plugin.json": {"name": "kit"}, ".mcp.json": SERVER}),
        ("Claude Code", {".mcp.json": {"mcpServers": SERVER}}),
        (
            "Claude Code",
            {"plugin.json": '\ufeff{"name": "kit",\r\n"skills": null}', ".mcp.json": SERVER},
        ),
        ("codex", {".codex-plugin/plugin.json": {"name": "kit", "mcpServers": "./m"}, "m": SERVER}),
        (
            "Agent Plugins",
            {"plugin.json": {"$schema": SCHEMA, "name": "kit"}, "mcp.json": {"mcpServers": SERVER}},
        ),
    ],
)
def test_every_manifest_is_read_into_one_form(make, format, files):
    root = make("kit", files | SKILL)
    plugin = read_plugin(str(root))
    assert (plugin.name, plugin.format, plugin.servers) == ("kit", format, SERVER)
    assert plugin.skills == [f"{root}/skills"] and plugin.passed_over == []


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("{", "not valid JSON"),
        ([], "must be a JSON object"),
        ({}, 'needs a "name"'),
        ({"name": "../x"}, "must be up to 64"),
        ({"name": "x", "skills": 3}, "must be a path"),
        ({"name": "x", "skills": "../other"}, "leads outside"),
        ({"name": "x", "agents": ["/opt"]}, "leads outside"),
        ({"name": "x", "systemPromptPath": "./a/../../b"}, "leads outside"),
        ({"name": "x", "mcpServers": {"s": {"command": "${PLUGIN_ROOT}/../s"}}}, "leads outside"),
        ({"name": "x", "mcpServers": {"s": {"command": "s", "cwd": ".."}}}, "leads outside"),
        ({"name": "x", "hooks": [{"event": "Never", "command": "x"}]}, "is not an event"),
    ],
)
def test_a_bad_manifest_installs_nothing(user, make, manifest, cause):
    root = make("bad", {"kimi.plugin.json": manifest})
    with pytest.raises(WirecodeError, match=cause) as raised:
        user.does.install(str(root))
    assert str(root) in raised.value.message and os.listdir(user.store.folder) == []


def test_the_command_shows_what_would_run_and_runs_none_of_it(wirecode, make, tmp_path):
    command = f"touch {tmp_path}/ran"
    server = {"db": {"command": "touch", "args": [f"{tmp_path}/ran"], "env": {"A": "${B}"}}}
    root = make("kit", kit(command, mcpServers=server, description="\x1b[2Jx", apps="./a"))
    refused = wirecode("plugin", "install", root)
    assert refused.returncode == 1 and "--yes" in refused.stderr
    assert f"hook PreToolUse(Bash): {command}" in refused.stdout and "\x1b" not in refused.stdout
    assert f'server db: {command} with {{"env": {{"A": "${{B}}"}}}}' in refused.stdout
    assert 'no use for "apps"' in refused.stdout
    assert "No plugin" in wirecode("plugin", "list").stdout
    assert wirecode("plugin", "install", root, "--yes").returncode == 0
    assert "/kit:ship" in wirecode("plugin", "info", "kit").stdout
    wirecode("plugin", "disable", "kit")
    assert "disabled" in wirecode("plugin", "list").stdout
    assert wirecode("plugin", "remove", "kit").returncode == 0
    assert "no plugin" in wirecode("plugin", "enable", "kit").stderr
    assert not (tmp_path / "ran").exists()


def test_links_that_lead_outside_are_not_copied(user, make):
    private = make("private", {"notes.md": "mine"})
    root = make("kit", SKILL)
    (root / "skills/notes.md").symlink_to(private / "notes.md")
    (root / "same").symlink_to(root / "skills")
    os.mkfifo(root / "pipe")
    user.does.install(str(root))
    copy = user.store.root("kit")
    assert os.listdir(f"{copy}/skills") == ["ship"] and os.readlink(f"{copy}/same") == "skills"
    assert "Passed over: skills/notes.md is a link that leads outside the plugin" in user.shown
    assert user.asked == 0


def test_an_update_asks_again_only_when_what_runs_has_changed(user, publish):
    first = publish("o/r", kit())
    user.does.install("o/r")
    second = publish("o/r", kit(version="2"))
    assert user.store.read().plugins["kit"].commit == first
    user.does.switch("kit", False)
    assert user.does.update("kit") and user.asked == 1
    user.answer = False
    for change, told in (({"guard.sh": "false"}, "guard.sh"), (kit("other"), "other")):
        last = publish("o/r", change)
        assert not user.does.update(None)
        assert user.shown[-2].startswith("New or changed") and user.shown[-2].endswith(told)
        assert user.store.read().plugins["kit"].commit == second
    user.answer = True
    assert user.does.update("kit")
    record = user.store.read().plugins["kit"]
    assert (record.commit, record.enabled) == (last, False)


@pytest.mark.parametrize(
    "source", ["o/r@{}", "o/r#{:.8}", "https://github.com/o/r.git#{}", "file://HUB/o/r.git#{}"]
)
def test_a_source_may_name_a_commit(user, publish, tmp_path, source):
    first = publish("o/r", kit(version="1"))
    publish("o/r", kit(version="2"))
    user.does.install(source.format(first).replace("HUB", f"{tmp_path}/hub"))
    user.does.update("kit")
    assert read_plugin(user.store.root("kit")).version == "1"
    assert user.shown[-1] == "kit is up to date."


def test_a_marketplace_names_folders_and_repositories(user, publish):
    pinned = publish("o/far", {f"sub/{name}": text for name, text in SKILL.items()})
    publish("o/far", {"sub/commands/later.md": "Later."})
    far = {"source": "Git-Subdir", "url": "o/far", "path": "sub", "sha": pinned}
    listed = {"near": "./near", "far": far, "out": "../x", "packed": {"source": "npm"}}
    catalogue = {"name": "shop", "plugins": [{"name": n, "source": s} for n, s in listed.items()]}
    publish("o/shop", {".claude-plugin/marketplace.json": catalogue, "near/commands/a.md": "A."})
    with pytest.raises(WirecodeError, match="is a marketplace"):
        user.does.install("o/shop")
    user.does.add_market("o/shop")
    user.does.install("near@shop")
    user.does.install("far@shop")
    for name, cause in (("out", "leads outside"), ("packed", '"npm"'), ("none", "has no plugin")):
        with pytest.raises(WirecodeError, match=cause):
            user.does.install(f"{name}@shop")
    newer = publish("o/shop", {"near/commands/b.md": "B."})
    assert user.does.update(None)
    commits = {name: each.commit for name, each in user.store.read().plugins.items()}
    assert commits == {"near": newer, "far": pinned}
    user.does.remove_market("shop")
    assert not user.does.update(None) and "no marketplace" in user.shown[-1]


def test_another_source_cannot_take_a_plugins_place(user, make):
    user.does.install(str(make("a", kit())))
    with pytest.raises(WirecodeError, match="already installed from"):
        user.does.install(str(make("b", kit())))


def test_commands_that_change_after_the_install_do_not_run(user, make, home):
    user.does.install(str(make("kit", kit())))
    make(user.store.root("kit"), kit("other"))
    [loaded], [warning] = active.load(str(home), [], "/")
    assert loaded.plugin.hooks == [] and "not agreed to" in warning


def test_kimi_codes_plugins_are_imported_as_they_were_switched(make, tmp_path):
    off = {"mcpServers": {"db": {"enabled": False}}}
    entries = [
        {"id": "kit", "originalSource": "https://github.com/o/r", "capabilities": off},
        {"id": "idle", "enabled": False},
        {"id": "gone", "root": str(tmp_path / "gone")},
    ]
    theirs = make("kimi", {"plugins/installed.json": {"version": 1, "plugins": entries}})
    make("kimi/plugins/managed/kit", kit(mcpServers=SERVER))
    make("kimi/plugins/managed/idle", SKILL)
    home = str(tmp_path / "ours")
    assert import_kimi(str(theirs), home, dry_run=True).lines()[0] == "Would import 2 plugins."
    assert not os.path.exists(home)
    report = import_kimi(str(theirs), home)
    assert "./guard.sh" in report.notes[0] and "gone is not a folder" in report.failures[0]
    [loaded], warnings = active.load(home, [], "/")
    assert (loaded.plugin.name, loaded.plugin.servers, warnings) == ("kit", {}, [])
    assert str(Store(home).read().plugins["kit"].source) == "https://github.com/o/r"
    assert import_kimi(str(theirs), home).present["plugin"] == 2
