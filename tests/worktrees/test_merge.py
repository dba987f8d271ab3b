"""A worktree's way back into the checkout that it came from."""

import json
import os

import pytest

from tests.support import bash, git, until
from wirecode.core.errors import WirecodeError
from wirecode.host.local import LocalHost
from wirecode.testing import Call
from wirecode.worktrees import merging
from wirecode.worktrees.trees import Worktrees

LINES = "".join(f"line {n}\n" for n in range(20))


def change(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(autouse=True)
def project(work):
    git(work, "init", "-qb", "main")
    for name, text in {"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\nbuild/\n"}.items():
        (work / name).write_text(text)
    git(work, "add", ".")
    git(work, "commit", "-qm", "First")


@pytest.fixture
async def trees(env, work, tmp_path):
    host = LocalHost(env)
    yield Worktrees(host=host, home=str(tmp_path / "ours"), cwd=str(work))
    await host.close()


@pytest.fixture
async def tree(trees, tmp_path):
    return tmp_path / (await trees.create("fix")).path


async def test_a_merge_keeps_uncommitted_work_and_can_be_repeated(trees, tree, work):
    change(work / "a.txt", "line 1\n", "mine\n")
    git(work, "add", "a.txt")
    change(tree / "a.txt", "line 18\n", "theirs\n")
    git(tree, "commit", "-qam", "Theirs")
    (tree / "b.txt").unlink()
    (tree / "b.txt").mkdir()
    odd = tree / 'b.txt/ü "x"\n'
    odd.write_bytes(b"\0\xff")
    odd.chmod(0o755)
    (tree / "link").symlink_to("a.txt")

    diff = await trees.diff("fix")
    assert [(f.path, f.status, f.added, f.removed, f.binary) for f in diff.files] == [
        ("a.txt", "modified", 1, 1, False),
        ("b.txt", "deleted", 0, 1, False),
        ('b.txt/ü "x"\n', "added", 0, 0, True),
        ("link", "added", 1, 0, False),
    ]
    assert (await trees.merge("fix")).applied
    both = LINES.replace("line 1\n", "mine\n").replace("line 18", "theirs")
    assert (work / "a.txt").read_text() == both
    assert (work / "b.txt" / odd.name).read_bytes() == b"\0\xff"
    assert os.access(work / "b.txt" / odd.name, os.X_OK) and (work / "link").is_symlink()
    assert git(work, "diff", "--cached", "--shortstat").split()[3] == "1"

    change(tree / "a.txt", "theirs", "better")
    assert (await trees.merge("fix")).files == ["a.txt"]
    assert (work / "a.txt").read_text() == both.replace("theirs", "better")
    assert git(work, "rev-parse", "wirecode/fix") == git(tree, "rev-parse", "HEAD")
    assert await trees.remove("fix") == "wirecode/fix"
    assert not tree.exists() and git(work, "for-each-ref", "refs/wirecode-base") == ""


async def test_conflicts_are_named_and_nothing_is_written(trees, tree, work):
    change(work / "a.txt", "line 1\n", "mine\n")
    change(tree / "a.txt", "line 1\n", "theirs\n")
    (work / "b.txt").unlink()
    (tree / "b.txt").write_text("more\n")
    (tree / "new").write_text("harmless\n")
    (work / "build").symlink_to(work.parent)
    (tree / "build").mkdir()
    (tree / "build/out").write_text("out\n")
    git(tree, "add", "-f", "build")
    merged = await trees.merge("fix")
    assert merged.conflicts == {
        "a.txt": merging.SAME_LINES,
        "b.txt": merging.DELETED_HERE,
        "build/out": merging.IN_THE_WAY,
    }
    assert not (merged.applied or (work / "new").exists() or (work.parent / "out").exists())

    (tree / "b.txt").unlink()
    (work / "build").unlink()
    assert (await trees.merge("fix", markers=True)).marked == ["a.txt"]
    assert "<<<<<<< checkout\nmine\n=======\ntheirs\n" in (work / "a.txt").read_text()


async def test_a_merge_that_was_thrown_away_counts_as_not_made(trees, tree, work):
    change(tree / "a.txt", "line 18\n", "theirs\n")
    await trees.merge("fix")
    git(work, "checkout", "a.txt")
    change(work / "a.txt", "line 1\n", "mine\n")
    with pytest.raises(WirecodeError, match=r"not merged: a\.txt"):
        await trees.remove("fix")
    assert (await trees.merge("fix")).files == ["a.txt"]
    assert await trees.remove("fix") is None


async def test_present_files_and_included_ones_are_not_its_own_changes(trees, work, tmp_path):
    change(work / "a.txt", "line 1\n", "mine\n")
    (work / "b.txt").unlink()
    (work / "build").mkdir()
    for name in (".env", "build/kept", "build/other"):
        (work / name).write_text("ignored\n")
    (work / ".worktreeinclude").write_bytes(b"\xef\xbb\xbf.env\r\n\r\n# \xe9\rbuild/kept\r")
    tree = tmp_path / (await trees.create("now", present=True)).path
    assert [path.name for path in tree.glob("b*")] == ["build"]
    assert os.listdir(tree / "build") == ["kept"] and (tree / ".env").exists()
    assert (await trees.diff("now")).files == []

    change(tree / "a.txt", "mine", "mine, improved")
    assert (await trees.merge("now")).files == ["a.txt"]
    (tree / ".env").write_text("edited\n")
    with pytest.raises(WirecodeError, match=r"ignored files .*\.env"):
        await trees.remove("now")


async def test_a_list_of_included_files_that_git_cannot_read_is_refused(trees, work):
    (work / ".worktreeinclude").write_text(".env\n", encoding="utf-16")
    with pytest.raises(WirecodeError, match=r"\.worktreeinclude: is not UTF-8"):
        await trees.create("now")
    assert "now" not in git(work, "branch") + git(work, "worktree", "list")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
async def test_a_local_change_that_git_was_told_to_overlook_stays(trees, tree, work, mark):
    git(work, "update-index", mark, "a.txt")
    change(work / "a.txt", "line 1\n", "mine\n")
    change(tree / "a.txt", "line 9\n", "theirs\n")
    assert (await trees.merge("fix")).files == ["a.txt"]
    assert {"mine", "theirs"} <= set((work / "a.txt").read_text().split())


async def test_a_private_file_stays_private(trees, tree, work):
    (work / "a.txt").chmod(0o600)
    change(tree / "a.txt", "line 9\n", "theirs\n")
    (tree / "a.txt").chmod(0o755)
    await trees.merge("fix")
    assert (work / "a.txt").stat().st_mode & 0o777 == 0o700


async def test_work_in_an_ignored_folder_is_not_removed_unasked(trees, tree):
    (tree / "build/__pycache__").mkdir(parents=True)
    (tree / "build/__pycache__/a.pyc").touch()
    (tree / "build/report.md").write_text("the only copy")
    with pytest.raises(WirecodeError, match=r"lacks: build/report\.md\. "):
        await trees.remove("fix")
    for number in range(100):
        (tree / f"build/{number}.o").touch()
    await trees.remove("fix")


async def test_ignored_hooks_and_rules_with_a_full_path_bind_there(harness, model, work):
    (work / ".git/info/exclude").write_text(".claude/\n")
    (work / ".claude").mkdir()
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}
    (work / ".claude/settings.local.json").write_text(json.dumps({"hooks": {"PreToolUse": [hook]}}))
    await harness.trust((await harness.project()).digest)
    session = await harness.create_session(worktree=True, deny=[f"Write({work}/docs/**)"])
    writes = [Call("Write", {"path": path, "content": ""}) for path in ("docs/new", "new")]
    model.add([bash("true"), *writes], "done")
    await session.run("go")
    hooked, denied, written = model.requests[-1].results
    assert "hook blocked" in hooked and "denies" in denied and "Created" in written


async def test_a_session_merges_its_worktree_and_undo_takes_that_back(harness, model, work):
    session = await harness.create_session(worktree="fix", mode="yolo")
    model.add(Call("Write", {"path": "new.txt", "content": "new\n"}), "done", "noted")
    await session.run("write")
    assert not (work / "new.txt").exists()
    assert "Merged 1 file" in (await session.run_command("/merge")).text
    assert (work / "new.txt").read_text() == "new\n"
    assert "already" in (await session.run_command("/merge")).text
    await session.run("and?")
    assert "the worktree fix" in model.requests[-1].body.decode()

    await session.rewind(2)
    assert not (work / "new.txt").exists()
    with pytest.raises(WirecodeError, match="is open in the worktree"):
        await harness.remove_worktree("fix", force=True)
    await session.close()
    with pytest.raises(WirecodeError, match=r"not merged: new\.txt"):
        await harness.remove_worktree("fix")

    here = await harness.create_session()
    assert (await here.merge_worktree("fix")).applied
    assert [each.path for each in (await here.changes(turn=1)).files] == ["new.txt"]
    await here.rewind()
    assert git(work, "status", "--short") == ""


async def test_a_fork_takes_its_uncommitted_files_along_and_merges_back(harness, model, work):
    session = await harness.create_session(mode="yolo")
    model.add(bash("echo one >b.txt"), "done", bash("echo two >b.txt"), "done")
    await session.run("one")
    fork = await harness.resume_session((await session.run_command("/fork --worktree x")).session)
    await fork.run("two")
    assert (work / "b.txt").read_text() == "one\n"
    await fork.run_command("/merge")
    assert (work / "b.txt").read_text() == "two\n"


async def test_a_failed_start_leaves_no_worktree_and_trust_carries_over(harness, work):
    with pytest.raises(WirecodeError, match="nonsense"):
        await harness.create_session(worktree=True, model="nonsense")
    with pytest.raises(WirecodeError, match="cannot name a worktree"):
        await harness.create_session(worktree="../up")
    assert await harness.list_worktrees() == [] and git(work, "branch") == "* main\n"

    (work / ".wirecode").mkdir()
    (work / ".wirecode/config.toml").write_text("default_plan_mode = true\n")
    git(work, "add", ".")
    git(work, "commit", "-qm", "Configure")
    await harness.trust((await harness.project()).digest)
    session = await harness.create_session(worktree=True, approvals=True)
    assert (await session.status()).plan


async def test_live_sessions_put_those_that_wait_first(harness, model):
    asking = await harness.create_session(approvals=True, mode="manual")
    model.add(bash("touch x"))
    await asking.prompt("ask")
    asked = []
    asking.on_event(asked.append)
    await until(lambda: any(event.type == "approval.asked" for event in asked))
    held = model.hold("working")
    running = await harness.create_session()
    await running.prompt("work")
    idle = await harness.create_session()
    await (await harness.create_session()).close()
    assert [(each.id, each.state, each.asks) for each in await harness.live_sessions()] == [
        (asking.id, "waiting", ["Bash touch x"]),
        (running.id, "running", []),
        (idle.id, "idle", []),
    ]
    held.release()


async def test_diffs_of_the_working_tree_a_branch_and_a_commit(session, work):
    git(work, "switch", "-qc", "topic")
    git(work, "mv", "a.txt", "moved a.txt")
    git(work, "commit", "-qm", "Move")
    (work / "new").write_text("--- a\n++ b\n[x]\n")
    stored = sorted((work / ".git").rglob("*"))
    working = await session.run_command("/diff working")
    assert working.title == "Changes in the working tree: 1 file, +3 −0"
    assert (await session.run_command("/diff branch")).rows == [
        ("moved a.txt", "+0 −0  renamed from a.txt"),
        ("new", "+3 −0  added"),
    ]
    assert len((await session.changes("commit", ref="main")).files) == 3
    assert sorted((work / ".git").rglob("*")) == stored
    with pytest.raises(WirecodeError, match='no branch or commit "--output=x"'):
        await session.changes("branch", ref="--output=x")


def test_the_commands(wirecode, model, work):
    model.add(bash("echo theirs >b.txt"), "done")
    assert wirecode("--worktree", "fix", "-p", "change").returncode == 0
    (work / "b.txt").write_text("mine\n")
    assert wirecode("worktree", "list").stdout.startswith("fix  1 file to merge, 1 conflict  /")
    refused = wirecode("-c", "--worktree", "fix", "-p", "/merge")
    assert refused.returncode == 1 and "b.txt: both changed" in refused.stderr
    assert wirecode("worktree", "remove", "fix").returncode == 1
    assert wirecode("worktree", "remove", "fix", "--force").stdout == "Removed fix.\n"
