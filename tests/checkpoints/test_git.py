import shutil
import subprocess

import pytest

from wirecode.checkpoints import git as repository
from wirecode.core.errors import WirecodeError
from wirecode.host.local import LocalHost
from wirecode.worktrees import branches


@pytest.fixture
async def host(env):
    host = LocalHost(env | {"GIT_DIR": "/missing"})
    yield host
    await host.close()


@pytest.fixture
def git(env, work, tmp_path):
    """Git in a repository with one commit, whose every helper program leaves a mark."""

    def git(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *args], cwd=work, env=env, text=True)

    git("init", "-qb", "main")
    (work / "a").write_text("0\n")
    (work / ".gitignore").write_text("*.log\n")
    (work / ".gitattributes").write_text("* filter=x diff=x\n")
    git("add", ".")
    git("commit", "-m", "First commit")
    mark = tmp_path / "mark"
    mark.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    mark.chmod(0o755)
    for key in "core.fsmonitor", "diff.external", "diff.x.textconv", "gpg.program":
        git("config", key, str(mark))
    for key in "clean", "smudge", "process":
        git("config", f"filter.x.{key}", str(mark))
    for key in "filter.x.required", "commit.gpgsign":
        git("config", key, "true")
    (work / ".git/hooks").mkdir(exist_ok=True)
    for hook in "pre-commit", "post-checkout", "reference-transaction":
        shutil.copy(mark, work / ".git/hooks" / hook)
    yield git
    assert not (tmp_path / "ran").exists()


async def test_context_names_the_branch_commits_and_a_bounded_list_of_changes(host, work, git):
    (work / "a").write_text("1\n")
    for number in range(49):
        (work / f"new{number}").touch()
    text = await repository.context(host, str(work))
    assert text.startswith("Branch: main\nRecent commits:\n")
    assert "First commit\nChanged files:\n   M a\n" in text
    assert text.endswith("and 10 more")
    assert await repository.branch(host, str(work)) == "main"


async def test_outside_a_repository(host, work, tmp_path):
    for name in "src/é\n.py", ".venv/x", ".env":
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).touch()
    assert await repository.context(host, str(work)) == ""
    assert await repository.branch(host, str(work)) == ""
    assert await repository.list_files(host, str(work)) == [".env", "src/é\n.py"]
    with pytest.raises(WirecodeError, match="not a git repository"):
        await branches.add_worktree(host, str(work), str(tmp_path / "tree"), "child")


async def test_listed_files_are_those_not_ignored(host, work, git):
    (work / "new").touch()
    (work / "x.log").touch()
    listed = await repository.list_files(host, str(work))
    assert listed == [".gitattributes", ".gitignore", "a", "new"]


async def test_work_in_a_worktree_ends_up_on_its_branch(host, work, git, tmp_path):
    tree = tmp_path / "a tree"
    base = await branches.add_worktree(host, str(work), str(tree), "wirecode/child")
    assert base == git("rev-parse", "HEAD").strip()
    assert await branches.finish_worktree(host, str(tree), base, "Nothing") == ""
    (tree / "a").write_text("1\n")
    (tree / "new").write_text("1\n")
    assert await branches.add_worktree(host, str(work), str(tree), "wirecode/child") == base
    summary = await branches.finish_worktree(host, str(tree), base, "It's done")
    assert "2 files changed" in summary
    assert "without its git filter; add it again before pushing: new: filter: x" in summary
    for _ in range(2):
        await branches.remove_worktree(host, str(work), str(tree))
    assert not tree.exists()
    assert git("log", "-1", "--format=%s", "wirecode/child") == "It's done\n"
    assert (work / "a").read_text() == "0\n"
    for _ in range(2):
        assert await branches.add_worktree(host, str(work), str(tree), "wirecode/child") == base
        assert (tree / "new").read_text() == "1\n"
        shutil.rmtree(tree)


async def test_the_working_diff_has_new_files_and_writes_nothing(host, work, git):
    def stored():
        return {path: path.read_bytes() for path in (work / ".git").rglob("*") if path.is_file()}

    (work / "a").write_text("1\n")
    (work / "new").write_text("fresh\n")
    (work / "x.log").write_text("ignored\n")
    before = stored()
    patch = await repository.working_diff(host, str(work))
    assert "-0\n+1\n" in patch
    assert "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+fresh\n" in patch
    assert "ignored" not in patch
    assert stored() == before
