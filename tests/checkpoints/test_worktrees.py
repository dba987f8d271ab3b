"""Worktrees of repositories that have submodules, or lack some of their own files."""

from types import SimpleNamespace

import pytest

from tests.support import git
from wirecode.engine.work import worktrees
from wirecode.host.local import LocalHost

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
async def workspace(env, work):
    host = LocalHost(env)
    yield SimpleNamespace(host=host, cwd=str(work))
    await host.close()


@pytest.fixture
def nested(work, tmp_path):
    library = repository(tmp_path / "a lib", "lib.txt")
    include(library, repository(tmp_path / "deep", "deep.txt"))
    include(repository(work, "a"), library)
    git(work, *LOCAL, "submodule", "update", "--init", "--recursive")


async def test_submodules_are_there_and_work_in_them_is_kept(workspace, nested, work, tmp_path):
    tree = tmp_path / "child"
    base = await worktrees.make(workspace, str(work), str(tree))
    assert (tree / "a lib/lib.txt").read_text() == "lib.txt\n"
    (tree / "a lib/deep/deep.txt").write_text("changed\n")
    summary = await worktrees.collect(workspace, str(tree), base, "Work")
    assert "In the submodule deep" in summary and not tree.exists()
    assert git(work / "a lib/deep", "show", "wirecode/child:deep.txt") == "changed\n"
    library = git(work / "a lib", "rev-parse", "wirecode/child")
    assert git(work, "rev-parse", "wirecode/child:a lib") == library
    assert git(work, "status", "--short") == ""
    assert git(work / "a lib", "worktree", "list").count("\n") == 1


async def test_work_in_a_submodule_that_was_not_there_is_left(workspace, nested, work, tmp_path):
    git(work, "submodule", "deinit", "--all", "--force")
    tree = tmp_path / "child"
    base = await worktrees.make(workspace, str(work), str(tree))
    (tree / "a lib/new").write_text("work\n")
    assert "is left in" in await worktrees.collect(workspace, str(tree), base, "Work")
    assert (tree / "a lib/new").exists()


async def test_a_sparse_partial_clone_needs_no_fetch(workspace, work, tmp_path):
    origin = repository(tmp_path / "origin", "kept/a", "absent/b")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", "--sparse", origin.as_uri(), str(work))
    git(work, "sparse-checkout", "set", "kept")
    tree = tmp_path / "child"
    base = await worktrees.make(workspace, str(work), str(tree))
    assert (tree / "kept/a").exists() and not (tree / "absent").exists()
    (tree / "kept/a").write_text("changed\n")
    assert "1 file changed" in await worktrees.collect(workspace, str(tree), base, "Work")
