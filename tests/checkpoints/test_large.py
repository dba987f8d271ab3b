"""What is done for the sake of large workspaces, tried on small ones that count as large."""

import asyncio
import itertools
import os
import random
import shutil
import tempfile
import time
from hashlib import sha1
from pathlib import Path

import pytest

from tests.checkpoints.test_store import (  # noqa: F401
    age,
    git,
    host,
    mutate,
    open_store,
    size,
    state,
    store,
    take,
    undo,
    write,
)
from wirecode.checkpoints import recording
from wirecode.checkpoints.manifest import compare, gaps
from wirecode.checkpoints.store import Store
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.config.schema import CheckpointsConfig

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(recording, "MANY_FILES", 1)


async def next_second():
    """Only what changed in an earlier second is relied on. File times lag the clock a little."""
    await asyncio.sleep(1.02 - time.time() % 1)


def commit(git, folder):
    git("init", cwd=folder)
    git("add", "-A", cwd=folder)
    git("commit", "-m", "all", cwd=folder)


def files(folder):
    return {name: each for name, each in state(folder).items() if ".git" not in name.split("/")}


def wipe(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def rewrite_keeping_time(path, content):
    old = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))


NOISE = random.Random(0).randbytes(300_000)


async def test_undo_is_exact_whatever_the_repository_holds_and_outlives_it(
    open_store, work, git, tmp_path, monkeypatch
):
    monkeypatch.setattr("wirecode.checkpoints.large.INDEX_BYTES", 1)
    git("init")
    git("config", "filter.flip.clean", "tr a-z A-Z")
    git("config", "core.trustctime", "false")
    write(work, {".gitattributes": "crlf text\nmixed text\nfiltered filter=flip\n"})
    write(work, {"crlf": "a\r\nb\r\n", "mixed": "a\r\nb\n", "filtered": "abc", "noise": NOISE})
    write(work, dict.fromkeys(["assumed", "skipped", "sparse", "racy", "private", "tool"], "old"))
    write(work, {"module/noise": NOISE[::-1]})
    write(work, {name: name for name in ["a\nb", '"a\\nb"', "missing", " é missing "]})
    (work / "link").symlink_to("crlf")
    (work / "private").chmod(0o600)
    (work / "tool").chmod(0o750)
    commit(git, work / "module")
    commit(git, work)
    git("gc", cwd=work / "module")
    folder = work / ".git/objects" / sha1(b"blob 3\0old").hexdigest()[:2]
    folder.symlink_to(folder.rename(work / ".git/moved"))
    git("update-index", "--assume-unchanged", "assumed")
    git("update-index", "--skip-worktree", "skipped", "sparse")
    (work / "sparse").unlink()
    write(work, {"assumed": "new", "skipped": "new", "untracked": "new", ".gitattributes": ""})
    rewrite_keeping_time(work / "racy", b"new")
    await next_second()
    original = files(work)
    times = {path: path.stat().st_mtime_ns for path in (work / ".git").rglob("*")}
    store = open_store()

    before = await take(store)

    assert size(tmp_path / "store/objects") < len(NOISE) / 10
    assert times == {path: path.stat().st_mtime_ns for path in (work / ".git").rglob("*")}
    git("gc", "--prune=now")
    wipe(work)
    after = await take(store)
    await undo(store, (before, after))
    assert files(work) == original

    # Deleting another session tidies the store up, which then needs the links no more.
    await take(other := open_store("other"))
    await other.forget()
    assert not (tmp_path / "store/borrowed").exists()
    wipe(work)
    await undo(store, (before, after))
    assert files(work) == original
    age(tmp_path / "store")
    await store.forget()
    assert size(tmp_path / "store") < 20_000


async def test_objects_are_copied_from_a_repository_on_another_file_system(
    open_store, work, git, tmp_path
):
    elsewhere = Path(tempfile.mkdtemp(dir="/dev/shm" if os.path.isdir("/dev/shm") else None))
    try:
        write(elsewhere, {"noise": NOISE, "deep/a": "a"})
        commit(git, elsewhere)
        git("worktree", "add", str(work / "tree"), cwd=elsewhere)
        await next_second()
        original = files(work / "tree")
        store = open_store(root=work / "tree")
        before = await take(store)
    finally:
        shutil.rmtree(elsewhere)
    assert list((tmp_path / "store").glob("*/pack/*.pack"))
    wipe(work / "tree")
    await undo(store, (before, await take(store)))
    assert files(work / "tree") == original


async def test_a_checkpoint_lists_only_the_folders_in_which_something_changed(
    open_store, work, git, monkeypatch
):
    names = ["quiet", "edited", "sly", "mode", "grown", "shrunk", "ignored"]
    write(work, {f"{name}/deep/file": "old" for name in names})
    await next_second()
    await take(open_store())
    original, before = state(work), await take(open_store())
    write(work, {"edited/deep/file": "other", "grown/deep/new": "", ".gitignore": "ignored/\n"})
    rewrite_keeping_time(work / "sly/deep/file", b"new")
    (work / "mode/deep/file").chmod(0o600)
    (work / "shrunk/deep/file").unlink()
    listed = set()
    listings = LiveFiles.listings

    def noting(self, folders):
        listed.update(folders)
        return listings(self, folders)

    monkeypatch.setattr(LiveFiles, "listings", noting)
    store = open_store()
    after = await take(store)
    assert listed == {"", *(f"{name}/deep" for name in names[1:])}
    assert "ignored/deep/file" in (await store.meta(after)).ignored

    # A second change within the second, with the same size and time, is one that git overlooks.
    os.utime(work / "quiet/deep/file", (1, 1))
    first = await take(store)
    rewrite_keeping_time(work / "quiet/deep/file", b"new")
    await undo(store, (before, first), (first, await take(store)))
    assert state(work) == original


async def test_shortcuts_find_what_a_whole_scan_and_a_whole_comparison_find(host, work, tmp_path):
    async def story(seed):
        dice = random.Random(seed)
        root = work / str(seed)
        root.mkdir()

        def opened(name):
            return Store(host, str(root), f"{tmp_path}/{seed}-{name}", "one", CheckpointsConfig())

        store, ids = opened("store"), []
        for round in range(3):
            for _ in range(8 if round else 60):
                mutate(root, dice)
            write(root, {".gitignore": "\n".join(dice.sample(["a", "b/", "-rf", "%s", "é*"], 2))})
            if not round:
                await next_second()
                await take(store)
            ids.append(await take(store))
            assert ids[-1] == await take(opened(round))
        archive = (await store.open()).archive
        for pair in itertools.combinations(ids, 2):
            parts = await archive.manifests(*pair)
            wholes = [await archive.manifest(id) for id in pair]
            assert (compare(*parts), gaps(*parts)) == (compare(*wholes), gaps(*wholes))

    await asyncio.gather(*map(story, range(int(os.environ.get("WIRECODE_TEST_SEEDS", 3)))))
