"""Snapshots that name a commit in place of a scan."""

import os
import random
import shutil

import pytest

from tests.checkpoints.test_large import commit, files
from tests.checkpoints.test_store import (  # noqa: F401
    LARGE,
    git,
    host,
    mutate,
    open_store,
    store,
    write,
)
from wirecode.checkpoints import outline
from wirecode.checkpoints.git import status
from wirecode.core.errors import WirecodeError

# ruff: noqa: F811


async def outlined(store, host):
    """The id of an outline of the files as they are; None if it would take a scan."""
    named = [f"{store.root}/named"]
    before = await store.snapshot_of(named)
    found = await status(host, store.root)
    taken = found and await store.outlines(before.id, named, found)
    return taken[1] if taken else None


async def copy_of(store, id, folder):
    folder.mkdir()
    await store.checkout(id, str(folder))
    return files(folder)


def as_git_sees(found):
    """Each link's target, and each file's content with whether it is executable."""
    links = {name: each for name, each in found.items() if isinstance(each, str)}
    others = {name: each for name, each in found.items() if name not in links}
    return links | {
        name: (int(mode, 8) & 0o100, content)
        for name, (mode, content) in others.items()
        if content is not None
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIRECODE_TEST_SEEDS", 3))))
async def test_a_copy_has_the_files_as_they_were_whatever_happened_since(
    store, host, work, git, tmp_path, seed
):
    dice = random.Random(seed)
    apart = tmp_path / "apart"

    def change(times, then=()):
        os.rename(work / ".git", apart)  # where the changes cannot reach it
        for _ in range(times):
            mutate(work, dice)
        os.rename(apart, work / ".git")
        for command in then:
            git("-c", "core.protectNTFS=false", *command.split())

    git("init")
    write(work, {".git/info/exclude": "\n".join(dice.sample(["a", "b/", "%s", "é*"], 2))})
    save = "add -A", "commit --allow-empty -m all"
    change(70, save)
    change(8, save[: dice.randrange(2)])
    change(8)
    then = as_git_sees(files(work))
    id = await outlined(store, host)
    change(15, save[: dice.randrange(3)])
    change(10)
    assert as_git_sees(await copy_of(store, id, tmp_path / "copy")) == then


async def test_a_copy_has_modes_empty_folders_and_small_ignored_files(
    store, host, work, git, tmp_path
):
    write(work, {".gitignore": ".env\nlocal/\nlarge\nnode_modules\n", "private": "1", "old/a": "1"})
    (work / "private").chmod(0o600)
    (work / "empty").mkdir()
    commit(git, work)
    write(work, {".env": "KEY=1", "local/notes": "1", "new/draft": "1", "new/.env": "1"})
    (work / ".env").chmod(0o600)
    then = files(work)
    write(work, {"large": LARGE, "node_modules/module": "1"})
    write(work, {"new/large": LARGE, "new/node_modules/module": "1"})
    id = await outlined(store, host)
    shutil.rmtree(work / "old")
    write(work, {".env": "KEY=2", "local/more": "2", "new/draft": "2", "later/file": "2"})
    write(work, {"private": "2"})
    commit(git, work)
    assert await copy_of(store, id, tmp_path / "copy") == then


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
async def test_a_copy_lacks_a_later_change_that_git_is_told_to_overlook(
    store, host, work, git, tmp_path, flag
):
    write(work, {"a": "a"})
    commit(git, work)
    then = files(work)
    id = await outlined(store, host)
    git("update-index", flag, "a")
    write(work, {"a": "later"})
    assert await copy_of(store, id, tmp_path / "copy") == then


async def test_an_outline_is_not_taken_from_the_status_of_another_commit(store, host, work, git):
    write(work, {"a": "a"})
    commit(git, work)
    earlier = await status(host, store.root)
    before = await store.snapshot_of([])
    write(work, {"a": "other"})
    commit(git, work)
    assert await store.outlines(before.id, [], earlier) is None


async def test_an_outline_holds_no_file_over_the_limit(open_store, host, work, git):
    write(work, {"a": "a"})
    commit(git, work)
    write(work, {"large": LARGE})
    assert await outlined(open_store(max_file_mb=1), host) is None


HIDING = {
    "a flag": "git update-index --assume-unchanged a",
    "a sparse checkout": "git update-index --skip-worktree a",
    "a submodule": "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module",
    "a filter": "mkdir deep; echo '* filter=lfs' >deep/.gitattributes; git add deep",
    "a filter that is not committed": "echo 'a filter=crypt' >.git/info/attributes",
    "line ends": "git config core.autocrlf yes",
    "line ends of text": "git config core.eol crlf",
    "a nested repository": "mkdir inner; git init -q --separate-git-dir=../apart inner",
    "no commit": "git checkout -q --orphan new",
    "no repository": "rm -rf .git",
    "many new files": "mkdir new; touch new/1 new/2 new/3 new/4 new/5",
    "many changes": "touch 1 2 3 4 5",
    "a large change": "seq 1000 >a",
}


@pytest.mark.parametrize("kind", HIDING)
async def test_what_git_hides_or_lists_at_length_takes_a_scan(
    store, host, work, git, monkeypatch, kind
):
    monkeypatch.setattr(outline, "MOST_PATHS", 4)
    monkeypatch.setattr(outline, "MOST_BYTES", 1000)
    write(work, {"a": "a", ".gitattributes": "* text=auto\n"})
    commit(git, work)
    assert (await host.run(["sh", "-ec", HIDING[kind]], str(work))).code == 0
    assert await outlined(store, host) is None


async def test_a_copy_is_refused_once_the_repository_has_lost_the_commit(
    store, host, work, git, tmp_path
):
    write(work, {"a": "a", ".gitattributes": "* text=auto\n"})
    commit(git, work)
    id = await outlined(store, host)
    shutil.rmtree(work / ".git")
    write(work, {"a": "other"})
    commit(git, work)
    with pytest.raises(WirecodeError, match=r"need the commit \w{8}, which .* has lost"):
        await copy_of(store, id, tmp_path / "copy")


async def test_an_outline_outlives_the_collection_of_garbage(open_store, host, work, git, tmp_path):
    write(work, {"a": "a"})
    commit(git, work)
    write(work, {"b": "b"})
    then = files(work)
    store = open_store()
    id = await outlined(store, host)
    await open_store("another").forget()
    assert list((tmp_path / "store/objects/pack").iterdir())
    write(work, {"a": "later", "b": "later"})
    assert await copy_of(store, id, tmp_path / "copy") == then
