"""Verdicts on file tools and on tools that touch no file."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirecode.config.schema import Rule
from wirecode.core.actions import Action
from wirecode.permissions.patterns import exact, read_pattern


async def by_mode(judge, *args):
    return " ".join([(await judge(*args, mode)).decision for mode in ("manual", "yolo", "auto")])


@pytest.mark.parametrize(
    ("tool", "path", "expected"),
    [
        ("Read", "a.txt", "allow allow allow"),
        ("Read", ".env.example", "allow allow allow"),
        ("Read", "../home/.wirecode/spool/1.txt", "allow allow allow"),
        ("Read", "../work-old/notes.txt", "ask allow allow"),
        ("Grep", "old", "ask allow allow"),
        ("Read", ".ENV.local", "ask ask allow"),
        ("Read", "settings", "ask ask allow"),
        ("Read", "../home/.wirecode/config.toml", "ask ask allow"),
        ("Edit", "pages/[id] {a,b}*.tsx ", "ask allow allow"),
        ("Write", ".gitignore", "ask allow allow"),
        ("Write", "old/new.txt", "ask ask allow"),
        ("Write", ".git/hooks/pre-commit", "ask ask allow"),
        ("Write", ".wirecode/config.toml", "ask ask allow"),
    ],
)
async def test_where_a_file_really_is_decides_who_is_asked(desk, tool, path, expected):
    assert await by_mode(desk.file, tool, path) == expected


async def test_the_flag_on_offer_is_the_least_that_would_do(desk):
    old = desk.work.parent / "work-old"
    assert (await desk.file("Write", "b")).flag == "--permission-mode edits"
    assert (await desk.file("Read", ".env", "yolo")).flag == "--auto"
    assert (await desk.file("Write", "old/b", "yolo")).flag == f"--add-dir {old}"
    desk.roots.append(old)
    assert (await desk.file("Write", "old/b", "yolo")).decision == "allow"


async def test_a_worktree_in_our_home_is_an_ordinary_workspace(desk):
    desk.roots = [desk.ours / "worktrees" / "one"]
    assert await by_mode(desk.file, "Write", desk.roots[0] / "a.py") == "ask allow allow"
    assert await by_mode(desk.file, "Read", desk.ours / "config.toml") == "ask ask allow"


async def test_our_home_stays_private_when_the_workspace_holds_it(desk):
    desk.roots = [desk.ours.parent]
    assert await by_mode(desk.file, "Read", desk.ours / "config.toml") == "ask ask allow"


@pytest.mark.parametrize(
    ("pattern", "covered", "spared"),
    [
        ("Read(docs/**)", "DOCS/a/b.md", "docs-old/b.md"),
        (" read( ./docs/ ) ", "docs/a/b.md", "src/docs.md"),
        ("Read(*.{pem,key})", "src/a/site.key", "site.keys"),
        ("Read(src/*.py)", "src/app.py", "src/a/b.py"),
        ("Read(~/notes)", "../home/notes/a", "notes/a"),
        ("Read(old/*.txt)", "../work-old/notes.txt", "notes.txt"),
        ("Read(!src/**)", "a.txt", "src/app.py"),
    ],
)
async def test_a_denied_path_is_refused_in_every_mode_and_hidden(desk, pattern, covered, spared):
    desk.rules(deny=[pattern], allow=["Read"])
    assert await by_mode(desk.file, "Read", covered) == "deny deny deny"
    assert await by_mode(desk.file, "ReadMediaFile", covered) == "deny deny deny"
    assert await by_mode(desk.file, "Read", spared) == "allow allow allow"
    policy = desk.policy()
    await policy.judge(Action(tool="Grep", reads=(str(desk.work),)), "auto")
    hidden = [policy.hidden(str((desk.work / p).resolve())) for p in (covered, spared, ".env")]
    assert hidden == [True, False, True]


async def test_a_refusal_gives_the_rule_and_its_reason(desk):
    desk.permission.rules = [Rule("deny", "Edit(*.lock)", "run uv lock")]
    reason = (await desk.file("Write", "uv.lock", "auto")).reason
    assert reason == f"the rule Edit(*.lock) denies {desk.work}/uv.lock: run uv lock"


async def test_a_blanket_rule_does_not_open_guarded_files_but_one_about_them_does(desk):
    desk.rules(allow=["Read(**)", f"Read({desk.ours.parent})", "Write", "Read(conf/.env*)"])
    calls = [
        ("Read", ".env"),
        ("Read", "../home/.ssh/key"),
        ("Write", ".git/config"),
        ("Write", "../b"),
    ]
    assert {(await desk.file(*call)).decision for call in calls} == {"ask"}
    assert (await desk.file("Read", "conf/.env")).decision == "allow"
    assert (await desk.bash("echo hi > b")).decision == "allow"


async def test_tools_that_touch_no_file(desk):
    issue = Action(tool="mcp__tracker__close", external=True)
    private = Action(
        tool="FetchURL", subject="http://localhost/?q=[1]", network=True, caution="local"
    )
    plan = Action(tool="ExitPlanMode", confirm="the plan needs approval")
    assert await by_mode(desk.judge, Action(tool="TodoList")) == "allow allow allow"
    assert await by_mode(desk.judge, issue) == "ask allow allow"
    desk.rules(allow=["mcp__tracker__*", "FetchURL", "ExitPlanMode"], deny=["Agent(coder)"])
    assert await by_mode(desk.judge, issue) == "allow allow allow"
    assert await by_mode(desk.judge, private) == "ask ask allow"
    assert await by_mode(desk.judge, plan) == "ask ask allow"
    assert (await desk.judge(plan)).rules == ()
    assert await by_mode(desk.judge, Action(tool="Agent", subject="coder")) == "deny deny deny"
    assert await by_mode(desk.judge, Action(tool="Agent", subject="explore")) == "allow allow allow"


async def test_plan_mode_refuses_writes_and_unknown_tools_whatever_the_rules_allow(desk):
    desk.rules(allow=["*"])
    plan = {"mode": "auto", "read_only": "plan mode is on"}
    assert (await desk.file("Edit", "a.txt", **plan)).decision == "deny"
    assert (await desk.judge(Action(tool="mcp__a__b", external=True), **plan)).decision == "deny"
    assert (await desk.file("Read", "a.txt", **plan)).decision == "allow"


async def test_our_own_tools_keep_to_the_sandbox_too(desk):
    desk.sandboxed, desk.network = True, False
    assert await by_mode(desk.judge, Action(tool="FetchURL", network=True)) == "deny deny deny"
    for call in [("Write", "old/b"), ("Write", ".git/config"), ("Read", "../home/.ssh/key")]:
        assert await by_mode(desk.file, *call) == "deny deny deny"
    assert await by_mode(desk.file, "Write", "b") == "ask allow allow"


@pytest.mark.parametrize(
    "pattern", ["", "Bash(ls", "Bash()", "Bash( )", "rm -rf", f"Read({'{a,b}' * 9})"]
)
def test_a_malformed_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match=r"Tool\(argument\)|empty argument|alternatives"):
        read_pattern(pattern)


SUBJECTS = st.text("ab *?[]{},!\\()\n", min_size=1).filter(str.strip)


@given(SUBJECTS, SUBJECTS)
def test_an_exact_rule_fits_its_subject_and_no_other(subject, other):
    pattern = read_pattern(exact("Bash", subject))
    assert pattern.literal
    assert pattern.matches(subject)
    assert other.strip(" \n\\") == subject.strip(" \n\\") or not pattern.matches(other)


def test_the_shell_grammar_is_not_loaded_before_the_first_command(env):
    code = "import sys, wirecode.permissions.policy; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=env).returncode == 0


async def test_edit_cannot_show_what_read_may_not(desk):
    desk.rules(deny=["Read(docs/**)"])
    assert await by_mode(desk.file, "Edit", "docs/guide.md") == "deny deny deny"
    assert await by_mode(desk.file, "Write", "docs/new.md") == "ask allow allow"


@pytest.mark.parametrize(
    ("pattern", "is_narrow"),
    [
        ("Bash(rm *)", True),
        ("Read(keys/**)", True),
        ("Read(*.{pem,KEY})", True),
        ("Read(**/ke[y]?/*)", True),
        ("Read(linked/**)", True),
        ("Read(~/notes)", True),
        ("Read(*)", False),
        ("Read(!src/**)", False),
        ("Read", False),
    ],
)
async def test_sifting_many_paths_misses_none_that_is_hidden(desk, pattern, is_narrow):
    (desk.work / "linked").symlink_to("real")
    desk.rules(deny=[pattern])
    policy = desk.policy()
    await policy.judge(Action(), "manual")
    parts = [".env", ".ENV.local", "ID_rsa", "Credentials", ".ssh", ".docker", "config.json", "gh"]
    parts += [".config", ".netrc", "proc", "environ", "new\nline", "plain", desk.ours.name]
    parts += ["keys", "\u212aEY\u017f", "İd_rsa", "a.Pem", "b.key", "real"]
    names = [*parts, *(f"{a}/{b}" for a in parts for b in parts), "a/.config/gh/hosts"]
    listed = "\0".join([*names, ""])
    for folder in desk.work, desk.ours, desk.ours.parent, "/proc", *(desk.work / p for p in parts):
        hidden = {name for name in names if policy.hidden(f"{folder}/{name}")}
        assert hidden and hidden <= set(policy.maybe_hidden(str(folder), listed)), folder
    if is_narrow:
        assert "plain/gh" not in policy.maybe_hidden(str(desk.work), listed)
