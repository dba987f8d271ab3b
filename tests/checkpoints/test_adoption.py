"""A first checkpoint that starts from the repository's index, in small ones that count as large."""

import asyncio
import os
import random
import shutil
import subprocess
import tempfile
from hashlib import sha1
from pathlib import Path

import pytest

from tests.checkpoints.test_large import (  # noqa: F401
    commit,
    files,
    large,
    next_second,
    rewrite_keeping_time,
    wipe,
)
from tests.checkpoints.test_store import (  # noqa: F401
    git,
    host,
    mutate,
    open_store,
    store,
    take,
    undo,
    write,
)
from tests.host.sshd import sshd  # noqa: F401
from wirecode.checkpoints import index_file
from wirecode.checkpoints.index import Index
from wirecode.checkpoints.store import Store
from wirecode.config.schema import CheckpointsConfig
from wirecode.host.ssh import connect

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def adopted(monkeypatch):
    """The files that were taken over, by the name of their repository's folder."""
    monkeypatch.setattr("wirecode.checkpoints.large.INDEX_BYTES", 1)
    found = {}
    take_as_open = Index.take_as_open

    def noting(self, survey):
        found[Path(self.root).name] = set(survey.stored({}))
        take_as_open(self, survey)

    monkeypatch.setattr(Index, "take_as_open", noting)
    return found


PLAIN = {"plain": "plain\n", "deep/er/é \udcff\n": "odd name", "deep/empty": "", '"a\\b\r': "c"}


def converted_by_attributes(root, git):
    rules = "crlf text\nident ident\nebcdic working-tree-encoding=IBM037\nunconverted text\n"
    write(root, {".gitattributes": rules, "crlf": "a\r\nb\n", "ident": "$Id: 1 $"})
    write(root, {"ebcdic": "abc".encode("cp037"), "unconverted": "a\n"})
    git("add", ".")
    return {*PLAIN, ".gitattributes", "unconverted"}


def converted_by_a_setting_that_is_gone(root, git):
    write(root, {"crlf": "a\r\n"})
    git("-c", "core.autocrlf=true", "add", ".")
    return set(PLAIN)


def filtered_at_the_same_size_by_settings_that_are_gone(root, git):
    write(root, {".git/info/attributes": "secret filter=flip", "secret": "abc"})
    git("-c", "filter.flip.clean=tr a-z A-Z", "add", ".")
    (root / ".git/info/attributes").unlink()
    return set(PLAIN)


def marked_or_changed_behind_gits_back(root, git):
    git("config", "core.trustctime", "false")
    git("config", "core.fileMode", "false")
    names = ["assumed", "skipped", "sly", "private", "tool", "gone", "now a folder"]
    write(root, dict.fromkeys(names, "old") | {"one/same": "1", "two/same": "2"})
    (root / "tool").chmod(0o755)
    (root / "private").chmod(0o600)
    (root / "link").symlink_to("plain")
    git("add", ".")
    git("update-index", "--assume-unchanged", "assumed")
    git("update-index", "--skip-worktree", "skipped")
    rewrite_keeping_time(root / "sly", b"new")
    for old, new in ("one", "three"), ("two", "one"), ("gone", "moved"), ("now a folder", "x"):
        (root / old).rename(root / new)
    write(root, {"intended": "", "now a folder/inner": "1", "untracked/file": "1"})
    git("add", "-N", "intended")
    return set(PLAIN)


def in_conflict_and_in_the_compact_format(root, git):
    write(root, {"both": "0", "long/" + "n" * 200: "1"})
    commit(git, root)
    blob = subprocess.check_output(["git", "-C", root, "rev-parse", ":both"], text=True).strip()
    stages = f"0 {'0' * 40}\tboth\n100644 {blob} 2\tboth\n100644 {blob} 3\tboth\n"
    subprocess.run(["git", "-C", root, "update-index", "--index-info"], input=stages.encode())
    git("update-index", "--index-version", "4")
    git("gc")
    return {*PLAIN, "long/" + "n" * 200}


def lacking_an_object(root, git):
    write(root, {"lost": "lost"})
    git("add", ".")
    blob = subprocess.check_output(["git", "-C", root, "rev-parse", ":lost"], text=True).strip()
    (root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    return set(PLAIN)


def with_an_object_that_a_power_cut_emptied(root, git):
    write(root, {"emptied": "emptied"})
    git("add", ".")
    blob = sha1(b"blob 7\0emptied").hexdigest()
    (path := root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    path.touch()
    return set(PLAIN)


def with_a_nested_repository(root, git):
    write(root, {"module/inner": "inner", "module/.gitignore": "junk", "module/junk": "junk"})
    commit(git, root / "module")
    git("add", ".")
    return set(PLAIN)


def split(root, git):
    git("add", ".")
    git("update-index", "--split-index")


def sparse(root, git):
    commit(git, root)
    git("sparse-checkout", "set", "--cone", "--sparse-index", "other")


def with_sha256(root, git):
    shutil.rmtree(root / ".git")
    git("init", "--object-format=sha256")
    git("add", ".")


KINDS = [
    converted_by_attributes,
    converted_by_a_setting_that_is_gone,
    filtered_at_the_same_size_by_settings_that_are_gone,
    marked_or_changed_behind_gits_back,
    in_conflict_and_in_the_compact_format,
    lacking_an_object,
    with_an_object_that_a_power_cut_emptied,
    with_a_nested_repository,
    split,
    sparse,
    with_sha256,
]


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


async def test_only_blobs_that_are_the_files_bytes_are_taken_over(
    host, work, git, tmp_path, adopted
):
    expected = {}
    for kind in KINDS:
        root = work / kind.__name__
        write(root, PLAIN)
        git("init", cwd=root)
        expected[root.name] = kind(root, lambda *args, cwd=root: git(*args, cwd=cwd))
    await next_second()

    async def story(root):
        os.utime(root / ".git/index")  # as if git had written it again since
        original = files(root)
        repository = times(root / ".git")
        store = Store(host, str(root), f"{tmp_path}/{root.name}", "one", CheckpointsConfig())
        before = await take(store)
        # Whatever git is asked about a split or sparse index, it touches the other parts.
        assert times(root / ".git") == repository or root.name in ("split", "sparse")
        wipe(root)
        await undo(store, (before, await take(store)))
        assert (files(root), adopted.get(root.name)) == (original, expected[root.name])

    await asyncio.gather(*map(story, work.iterdir()))


async def test_it_gives_the_snapshot_that_reading_every_file_gives(
    host, work, git, tmp_path, adopted, monkeypatch
):
    roots = [work / str(seed) for seed in range(int(os.environ.get("WIRECODE_TEST_SEEDS", 3)))]
    for root in roots:
        dice = random.Random(root.name)
        write(root, PLAIN | {"tracked/kept": "kept"})
        for _ in range(60):
            mutate(root, dice)
        # The repository lies apart meanwhile, where the changes cannot reach it.
        apart = f"--git-dir={root}.git", f"--work-tree={root}"
        git(*apart, "init")
        git(*apart, "-c", "core.protectNTFS=false", "add", "-A")
        for _ in range(10):
            mutate(root, dice)
        write(root, {".gitignore": "\n".join(dice.sample(["a", "b/", "deep", "%s", "é*"], 2))})
        os.rename(f"{root}.git", root / ".git")
    await next_second()

    async def snapshots(name):
        config = CheckpointsConfig()
        stores = (Store(host, str(r), f"{tmp_path}/{name}{r.name}", "one", config) for r in roots)
        return await asyncio.gather(*map(take, stores))

    quick = await snapshots("quick")
    assert any(adopted.values())
    monkeypatch.setattr("wirecode.checkpoints.large.INDEX_BYTES", 1 << 40)
    assert quick == await snapshots("thorough")


async def test_a_file_is_not_taken_over_if_it_is_as_new_as_the_index(store, work, git, adopted):
    write(work, {"a": "a"})
    commit(git, work)
    os.utime(work / ".git/index", ns=((work / "a").stat().st_ctime_ns - 1000,) * 2)
    await next_second()
    await take(store)
    assert adopted == {work.name: set()}


async def test_a_linked_worktree_on_another_file_system_has_its_blobs_copied(
    open_store, work, git, adopted
):
    elsewhere = Path(tempfile.mkdtemp(dir="/dev/shm" if os.path.isdir("/dev/shm") else None))
    try:
        write(elsewhere, PLAIN)
        commit(git, elsewhere)
        git("worktree", "add", str(work / "tree"), cwd=elsewhere)
        await next_second()
        os.utime(elsewhere / ".git/worktrees/tree/index")
        original = files(work / "tree")
        store = open_store(root=work / "tree")
        before = await take(store)
    finally:
        shutil.rmtree(elsewhere)
    wipe(work / "tree")
    await undo(store, (before, await take(store)))
    assert (files(work / "tree"), adopted) == (original, {"tree": set(PLAIN)})


async def test_objects_that_an_earlier_release_left_on_loan_are_linked(store, work, git, tmp_path):
    write(work, PLAIN)
    git("init")
    git("add", ".")
    await next_second()
    git("commit", "-m", "all")
    original = files(work)
    on_loan = await take(store)
    shutil.rmtree(tmp_path / "store/borrowed")
    write(tmp_path, {"store/borrowed/info/alternates": f"{work}/.git/objects\n"})
    await take(store)
    shutil.rmtree(work / ".git")
    wipe(work)
    await undo(store, (on_loan, await take(store)))
    assert files(work) == original


async def test_it_works_over_ssh(request, env, work, git, tmp_path, adopted):
    write(work, PLAIN)
    git("init")
    git("add", ".")
    await next_second()
    git("commit", "-m", "all")
    original = files(work)
    host, root = await connect(request.getfixturevalue("sshd").target(work), env)
    store = Store(host, root, str(tmp_path / "store"), "one", CheckpointsConfig())
    assert await store.can_defer([f"{root}/plain", f"{root}/deep/new"])
    before = await take(store)
    wipe(work)
    await undo(store, (before, await take(store)))
    await host.close()
    assert (files(work), adopted) == (original, {work.name: set(PLAIN)})


def test_an_index_that_is_cut_short_is_refused(work, git):
    write(work, PLAIN)
    commit(git, work)
    data = (work / ".git/index").read_bytes()
    assert {entry.path for entry in index_file.entries(data)} == set(PLAIN)
    for length in range(200):
        with pytest.raises(ValueError):
            index_file.entries(data[:length])
