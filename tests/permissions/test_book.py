"""Where rules come from, and what they mean wherever a session starts."""

import json
import re
import subprocess

import pytest

from tests.config.test_load import FROM_KIMI_CODE
from tests.support import REPORT
from wirecode import Harness
from wirecode.config.rule_files import toml_rules
from wirecode.core.errors import WirecodeError
from wirecode.testing import Call

RULES = '[permission]\ndeny = ["Edit(migrations/**)", "Bash(touch *)"]\nallow = ["Bash(make)"]\n'


@pytest.fixture
def git(env, work):
    def run(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=work, env=env, check=True)

    return run


@pytest.fixture
def project(work):
    for name in (".wirecode", "migrations", "app/migrations"):
        (work / name).mkdir(parents=True)
    (work / ".wirecode/config.toml").write_text(RULES)
    return work / ".wirecode/config.toml"


@pytest.fixture
def decide(home, env, work):
    async def check(tool, argument="", cwd=work):
        async with Harness(cwd=cwd, env=env) as harness:
            return (await harness.check_permission(tool, str(argument))).decision

    return check


@pytest.mark.parametrize("repository", [True, False])
async def test_an_untrusted_projects_rules_tighten_from_any_folder(
    project, decide, work, git, repository
):
    if repository:
        git("init", "-q")
    for cwd in (work, work / "migrations", work / "app"):
        assert await decide("Write", work / "migrations/1.sql", cwd) == "deny"
        assert await decide("Write", work / "app/migrations/1.sql", cwd) == "ask"
        assert await decide("Bash", "touch a", cwd) == "deny"
    assert await decide("Bash", "make") == "ask"


async def test_a_worktree_or_clone_has_the_rules_even_if_they_were_never_committed(
    project, decide, git, tmp_path
):
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "first")
    git("worktree", "add", "-q", tmp_path / "copy")
    git("clone", "-q", ".", tmp_path / "clone")
    for copy in ("copy", "clone"):
        assert await decide("Write", "migrations/1.sql", tmp_path / copy) == "deny"


async def test_a_subagents_worktree_has_the_projects_rules(project, harness, model, git):
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "first")
    agent = Call("Agent", {"prompt": "x", "isolation": "worktree"})
    model.add(agent, Call("Write", {"path": "migrations/1.sql", "content": "x"}), REPORT, "ok")
    await (await harness.create_session(mode="auto")).run("go")
    assert "the rule Edit(migrations/**) denies" in model.requests[2].results[0]


async def test_a_mistake_in_another_setting_costs_no_rule(project, decide):
    project.write_text(f"hooks = 3\n{RULES}")
    assert await decide("Bash", "touch a") == "deny"
    assert await decide("Bash", "ls") == "allow"


@pytest.mark.parametrize(
    "data",
    [RULES.encode()[:-3], RULES.encode("utf-16"), b"#" * 2_000_000],
    ids=["cut", "utf-16", "huge"],
)
async def test_rules_that_cannot_be_read_make_calls_ask(project, decide, data):
    project.write_bytes(data)
    assert await decide("Bash", "ls") == "ask"


async def test_an_open_session_takes_new_rules_and_drops_none(harness, configure, model, work):
    session = await harness.create_session(mode="auto")
    for name, tables in [("a", ""), ("b", RULES), ("c", "")]:
        configure(tables)
        model.add(Call("Bash", {"command": f"touch {name}"}), "done")
        await session.run("go")
    assert [path.name for path in work.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("rule", "tool", "denied", "other"),
    [
        ("Bash(git push:*)", "Bash", "git push origin", "git pushy"),
        ("Bash(npm run test:*)", "Bash", "npm run test:unit", "npm run lint"),
        ("Bash(git  push *)", "Bash", "git push origin", "git pull"),
        ("Shell(touch *)", "Bash", "touch a", "ls"),
        ("run_shell_command(touch:*)", "Bash", "touch", "ls"),
        ("WebFetch(domain:a.test)", "FetchURL", "https://A.test:8/x", "https://b.test/a.test"),
        ("write_file(./a)", "Write", "a", "b"),
        ("MultiEdit(a)", "Write", "a", "b"),
        ("Write(//var/a)", "Write", "/var/a", "var/a"),
        ("Write(~/a)", "Write", "~/a", "a"),
    ],
)
async def test_other_agents_rules_work(configure, decide, rule, tool, denied, other):
    configure(f'[permission]\ndeny = ["{rule}"]')
    assert await decide(tool, denied) == "deny"
    assert await decide(tool, other) != "deny"


async def test_a_servers_name_stands_for_its_tools(configure, decide):
    configure('[permission]\ndeny = ["mcp__my.db", "Task(Coder)"]')
    assert await decide("mcp__my_db__drop") == "deny"
    assert await decide("mcp__my_dbs__drop") == "ask"
    assert await decide("Agent") == "deny"


def test_doctor_names_each_rule_that_cannot_match(wirecode, configure):
    void = ["Bsah(ls)", "rm", "Read($HOME/a)", "Edit(a, b)", "Edit(/migrations/**)", "mcp__a__b(c)"]
    sound = ["Shell(ls)", "TodoWrite", "mcp__a", "Edit(/etc/**)", "Read(*)", "*(x)"]
    configure(f"[permission]\ndeny = {void + sound}")
    said = wirecode("doctor").stdout
    assert [rule for rule in void + sound if f"the rule {rule} " in said] == void


def test_doctor_names_commands_and_urls_that_are_written_another_way(wirecode, configure):
    void = ['Bash("ln *")', "Bash(^rm.*)", r"Bash(git\s+push)", "Bash(curl *, wget *)"]
    void += ["FetchURL(a.test/*)", "Grep(secrets/**)"]
    sound = ['Bash("my tool" *)', "Bash(mkfs.*)", "Bash(cut -d, *)", "Bash({curl,wget} *)"]
    sound += ["FetchURL(*a.test*)", "FetchURL(https://a.test/*)", "WebFetch(domain:a.test)"]
    configure(f"[permission]\ndeny = {json.dumps(void + sound)}")
    said = wirecode("doctor").stdout
    assert [rule for rule in void + sound if f"the rule {rule} " in said] == void


def test_a_headless_run_does_not_start_while_rules_cannot_be_read(project, wirecode, model):
    project.write_text(RULES[:-3])
    done = wirecode("-p", "go")
    assert done.returncode and f"{project}: is not valid TOML" in done.stderr
    assert not model.requests


def test_a_batchs_clones_have_the_rules_and_warn_once(project, git, wirecode, model, work):
    project.write_text(RULES.replace('"Bash(touch *)"', '"Bash(touch *)", "Bsah(ls)"'))
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "first")
    tasks = [json.dumps({"id": id, "prompt": "go", "repo": str(work)}) for id in (1, 2)]
    (work / "tasks.jsonl").write_text("\n".join(tasks))
    model.add(Call("Bash", {"command": "touch a"}), "ok", "ok")
    done = wirecode("batch", "tasks.jsonl", "-j", "1")
    assert "the rule Bash(touch *) denies" in model.requests[1].results[0]
    assert done.stderr.count("the rule Bsah(ls) cannot match") == 1


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ('deny = ["Bash"]', "deny = [...] under [permission]"),
        ('[sandbox]\ndeny = ["Bash"]', "deny = [...] under [permission]"),
        ('[permissions]\ndeny = ["Bash"]', "deny = [...] under [permission]"),
        ('[permission]\ndenied = ["Bash"]', "deny = [...] under [permission]"),
        ('[permission]\ndney = "Bash"', "deny = [...] under [permission]"),
        ('premission.Ask = ["Bash"]', "ask = [...] under [permission]"),
        ('[[permission.rule]]\ndecision = "deny"\npattern = "Bash"', "[[permission.rules]]"),
        ('[[rules]]\ndecision = "ask"\ntool = "Bash"', "[[permission.rules]]"),
    ],
)
def test_misspelt_rules_are_refused_with_the_right_spelling(text, spelling):
    with pytest.raises(WirecodeError, match=re.escape(spelling)):
        toml_rules(text.encode(), "config.toml")


def test_unknown_keys_that_guard_nothing_cost_no_rule():
    harmless = """
        permissions = {allow = ["Bash"], deny = [], additionalDirectories = ["a"]}
        providers.p.env.ASK = "1"
        [permission]
        mode = "ask"
        rules = [{decision = "deny", pattern = "Bash", scope = "user"}]
    """
    rules, _ = toml_rules(harmless.encode(), "config.toml")
    assert [rule.pattern for rule in rules] == ["Bash"]
    toml_rules(FROM_KIMI_CODE.encode(), "config.toml")


@pytest.mark.parametrize("is_users", [True, False])
def test_a_headless_run_stops_at_misspelt_rules(project, configure, wirecode, model, is_users):
    write = configure if is_users else project.write_text
    write('[permissions]\ndeny = ["Bash(touch *)"]')
    done = wirecode("-p", "go")
    assert done.returncode and "permissions.deny is not a setting; write deny" in done.stderr
    assert not model.requests


async def test_the_rules_of_a_package_in_a_repository_bind_below_it(project, decide, work, git):
    git("init", "-q")
    project.parent.rename(work / "app/.wirecode")
    for cwd in (work / "app", work / "app/migrations"):
        assert await decide("Write", work / "app/migrations/1.sql", cwd) == "deny"
        assert await decide("Bash", "touch a", cwd) == "deny"
