"""Worktrees of repositories that have submodules, or lack some of their own files."""

import pytest

from tests.support import git
from wirecode.core.errors import WirecodeError
from wirecode.host.local import LocalHost
from wirecode.worktrees.trees import Worktrees

LOCAL = ("-c", "protocol.file.allow=always")


def repository(folder, *names):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"{name}\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


def include(outer, inner):
    git(outer, *LOCAL, "submodule", "add", str(inner), inner.name)
    git(outer, "commit", "-qm", "Include")


@pytest.fixture
async def trees(env, work):
    host = LocalHost(env)
    yield Worktrees(host=host, home=str(work.parent / "ours"), cwd=str(work))
    await host.close()


@pytest.fixture
def nested(work, tmp_path):
    library = repository(tmp_path / "a lib", "lib.txt")
    include(library, repository(tmp_path / "deep", "deep.txt"))
    include(repository(work, "a"), library)
    git(work, *LOCAL, "submodule", "update", "--init", "--recursive")


async def test_submodules_are_there_and_work_in_them_is_kept(trees, nested, work, tmp_path):
    tree = tmp_path / "child"
    base = await trees.ensure(str(tree))
    assert (tree / "a lib/lib.txt").read_text() == "lib.txt\n"
    (tree / "a lib/deep/deep.txt").write_text("changed\n")
    summary = await trees.shelve(str(tree), base=base, message="Work")
    assert "In the submodule deep" in summary and not tree.exists()
    assert git(work / "a lib/deep", "show", "wirecode/child:deep.txt") == "changed\n"
    library = git(work / "a lib", "rev-parse", "wirecode/child")
    assert git(work, "rev-parse", "wirecode/child:a lib") == library
    assert git(work, "status", "--short") == ""
    assert git(work / "a lib", "worktree", "list").count("\n") == 1


async def test_work_in_a_submodule_that_was_not_there_is_left(trees, nested, work, tmp_path):
    git(work, "submodule", "deinit", "--all", "--force")
    tree = tmp_path / "child"
    base = await trees.ensure(str(tree))
    (tree / "a lib/new").write_text("work\n")
    with pytest.raises(WirecodeError, match="not checked out, yet it has files"):
        await trees.shelve(str(tree), base=base, message="Work")
    assert (tree / "a lib/new").exists()


async def test_a_sparse_partial_clone_needs_no_fetch(trees, work, tmp_path):
    origin = repository(tmp_path / "origin", "kept/a", "absent/b")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", "--sparse", origin.as_uri(), str(work))
    git(work, "sparse-checkout", "set", "kept")
    tree = tmp_path / "child"
    base = await trees.ensure(str(tree))
    assert (tree / "kept/a").exists() and not (tree / "absent").exists()
    (tree / "kept/a").write_text("changed\n")
    assert "1 file changed" in await trees.shelve(str(tree), base=base, message="Work")


async def test_a_fork_has_submodules_and_a_merge_reaches_into_them(harness, model, nested, work):
    model.add("hello")
    await (await harness.create_session()).run("hi")
    (work / "a lib/lib.txt").write_text("uncommitted\n")
    await harness.fork_session(worktree="fix")
    tree = work / (await harness.list_worktrees())[0].path
    assert (tree / "a lib/lib.txt").read_text() == "uncommitted\n"
    (tree / "a lib/deep/deep.txt").write_text("changed\n")
    assert [f.path for f in (await harness.worktree_diff("fix")).files] == ["a lib/deep/deep.txt"]
    with pytest.raises(WirecodeError, match="not merged"):
        await harness.remove_worktree("fix")
    await (await harness.create_session()).merge_worktree("fix")
    assert (work / "a lib/deep/deep.txt").read_text() == "changed\n"
    await harness.remove_worktree("fix")
    assert git(work / "a lib/deep", "worktree", "list").count("\n") == 1
