"""Snapshots that name a commit in place of a scan."""

import asyncio
import fcntl
import os
import random
import shutil
import signal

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
from tests.host.sshd import sshd  # noqa: F401
from wirecode.checkpoints import holding, outline
from wirecode.checkpoints.borrow import MAKE_ROOM_FOR_LINKS
from wirecode.checkpoints.git import status
from wirecode.checkpoints.store import Store
from wirecode.config.schema import CheckpointsConfig
from wirecode.core.errors import WirecodeError
from wirecode.host.local import LocalHost
from wirecode.host.ssh import connect
from wirecode.journal.catalog import EPHEMERAL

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


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def held(folder):
    return list(folder.glob("refs/held/*"))


async def until_held(folder, commits=1):
    """Until the store in this folder holds that many, and nothing is at work in it."""
    await until(lambda: len(held(folder)) == commits and not list(folder.glob("tmp/*")))


def amend_and_prune(git):
    git("add", "-A")
    git("commit", "--amend", "-m", "amended")
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "--prune=now")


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
    "modes": "git config core.fileMode no",
    "links": "git config core.symlinks false",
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


async def test_a_project_on_another_machine_takes_a_scan(sshd, env, work, git, tmp_path):
    write(work, {"a": "a"})
    commit(git, work)
    host, root = await connect(sshd.target(work), env)
    store = Store(host, root, str(tmp_path / "store"), "one", CheckpointsConfig())
    try:
        assert await outlined(store, host) is None
    finally:
        await host.close()


async def test_a_copy_keeps_the_line_ends_of_an_unchanged_file(store, host, work, git, tmp_path):
    write(work, {"a": "a\r\n", ".gitattributes": "* text=auto\n"})
    commit(git, work)
    id = await outlined(store, host)
    assert await copy_of(store, id, tmp_path / "copy") == files(work)


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("loss", ["amended", "deleted", "begun anew"])
async def test_a_copy_outlives_the_commit(store, host, work, git, tmp_path, loss, links):
    write(work, {"a": "a", "b/c": "c", "same": "same"})
    (work / "empty").mkdir()
    commit(git, work)
    then = files(work)
    if not links:  # as in a store that has been tidied up
        write(tmp_path, {"store/objects/pack/other": ""})
    id = await outlined(store, host)
    await until_held(tmp_path / "store")
    assert (tmp_path / "store/borrowed").exists() == links

    shutil.rmtree(work / "b")
    write(work, {"a": "other", "later/file": "later"})
    if loss == "amended":
        amend_and_prune(git)
    else:
        shutil.rmtree(work / ".git")
    if loss == "begun anew":
        commit(git, work)
    assert await copy_of(store, id, tmp_path / "copy") == then


async def test_each_commit_is_held_once_and_the_repository_stays_as_it_is(
    store, host, work, git, tmp_path, monkeypatch
):
    def repository():
        return {path: path.stat().st_mtime_ns for path in (work / ".git").rglob("*")}

    for count in 1, 2:
        write(work, {"a": str(count)})
        commit(git, work)
        before = repository()
        id = await outlined(store, host)
        await until_held(tmp_path / "store", count)
        assert repository() == before
    monkeypatch.delattr(holding, "subprocess")
    assert await outlined(store, host) == id
    shutil.rmtree(work / ".git")
    write(work, {"a": "later"})
    assert (await copy_of(store, id, tmp_path / "copy"))["a"][1] == b"2"


async def test_a_commit_is_held_for_as_long_as_any_session_has_its_outline(
    open_store, host, work, git, tmp_path
):
    write(work, {"a": "a"})
    commit(git, work)
    then = files(work)
    original = open_store()
    id = await outlined(original, host)
    await until_held(tmp_path / "store")
    fork = original.for_session("fork")
    await fork.keep([id])
    await original.forget()

    write(work, {"a": "later"})
    amend_and_prune(git)
    assert await copy_of(fork, id, tmp_path / "copy") == then
    await fork.forget()
    assert not held(tmp_path / "store")
    assert not (tmp_path / "store/borrowed").exists()


async def test_a_full_store_drops_a_commit_with_its_last_outline(
    open_store, host, work, git, tmp_path
):
    async def grow():
        write(work, {"noise": os.urandom(300_000)})
        await store.snapshot()

    write(work, {"a": "a"})
    commit(git, work)
    store = open_store(max_store_mb=1)
    await outlined(store, host)
    await until_held(tmp_path / "store")
    for _ in range(4):
        await grow()
        await outlined(store, host)
        assert held(tmp_path / "store")
    for _ in range(6):
        await grow()
    assert not held(tmp_path / "store")


@pytest.fixture
async def stalled(env, work, git, tmp_path, monkeypatch):
    """A store and its outline, whose process stops halfway for as long as the file `stall` exists.

    The id of each process that stops is a line of that file.
    """
    stall = tmp_path / "stall"
    stalling = f"""#!/bin/sh
    case $* in *--no-object-names*)
      [ ! -e {stall} ] || {{ env >{stall}.env; echo $$ >>{stall}; }}
      while [ -e {stall} ]; do sleep 0.02; done
    esac
    exec {shutil.which("git")} "$@"
    """
    write(tmp_path, {"bin/git": stalling, "stall": ""})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    write(work, {"a": "a"})
    commit(git, work)
    host = LocalHost(env | {"PATH": f"{tmp_path}/bin:{env['PATH']}", "OPENAI_API_KEY": "secret"})
    store = Store(host, str(work), str(tmp_path / "store"), "one", CheckpointsConfig())
    try:
        id = await outlined(store, host)
        await until(stall.read_text)
        yield store, id
    finally:
        stall.unlink(missing_ok=True)
        await host.close()


async def kill_stalled(tmp_path):
    os.killpg(os.getpgid(int((tmp_path / "stall").read_text())), signal.SIGKILL)
    with next(tmp_path.glob("store/tmp/*.holding")).open() as lock:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)


async def test_the_process_that_holds_a_commit_has_no_key_and_can_be_killed(
    stalled, store, host, work, git, tmp_path
):
    _, id = stalled
    then = files(work)
    await kill_stalled(tmp_path)
    assert "secret" not in (tmp_path / "stall.env").read_text()
    assert not held(tmp_path / "store")

    await outlined(store, host)
    await until_held(tmp_path / "store")
    write(work, {"a": "later"})
    amend_and_prune(git)
    assert await copy_of(store, id, tmp_path / "copy") == then


async def test_the_process_that_holds_a_commit_gives_way_to_the_next_turn(stalled, tmp_path):
    process = int((tmp_path / "stall").read_text())
    assert os.getpriority(os.PRIO_PROCESS, process) == 19
    assert os.getsid(process) == os.getsid(0)  # Linux weighs priorities only within a session
    assert os.getpgid(process) != os.getpgrp()  # so Ctrl-C does not reach it


async def test_no_second_process_starts_while_one_is_at_work_on_the_commit(
    stalled, open_store, host, monkeypatch
):
    monkeypatch.delattr(holding, "subprocess")
    assert await outlined(open_store("another"), host)


async def test_a_session_that_is_deleted_meanwhile_leaves_no_links(stalled, store, tmp_path):
    forgetting = asyncio.create_task(store.forget())
    await asyncio.wait([forgetting], timeout=0.5)
    (tmp_path / "stall").unlink()
    await forgetting
    await until_held(tmp_path / "store", 0)
    assert not (tmp_path / "store/borrowed").exists()


async def test_an_ephemeral_session_ends_without_waiting_for_anothers_process(
    stalled, open_store, monkeypatch
):
    monkeypatch.delattr(holding, "finish")
    await open_store(f"{EPHEMERAL}two").forget()


async def test_a_killed_process_keeps_no_links_in_the_store(stalled, store, tmp_path):
    await kill_stalled(tmp_path)
    await store.forget()
    assert not (tmp_path / "store/borrowed").exists()


async def test_a_process_that_never_ends_does_not_keep_a_session(
    stalled, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(holding, "WAIT_SECONDS", 0)
    await store.forget()
    assert not list(tmp_path.glob("store/refs/*/*"))
    (tmp_path / "stall").unlink()
    await until_held(tmp_path / "store", 0)


async def test_a_store_that_is_removed_meanwhile_does_not_come_back(stalled, tmp_path):
    with next(tmp_path.glob("store/tmp/*.holding")).open() as lock:
        (tmp_path / "store").rename(tmp_path / "removed")
        (tmp_path / "stall").unlink()
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
    assert not (tmp_path / "store").exists()


async def test_no_room_for_links_is_made_outside_a_store_that_has_gone(store, work, tmp_path):
    archive = (await store.open()).archive
    shutil.rmtree(tmp_path / "store")
    await archive.shell.run(f"{archive.using('none')}! {MAKE_ROOM_FOR_LINKS}", str(work))
    assert not files(work)


async def test_a_copy_takes_from_the_repository_what_a_held_commit_has_lost(
    store, host, work, git, tmp_path
):
    write(work, {"a": "a"})
    commit(git, work)
    then = files(work)
    id = await outlined(store, host)
    await until_held(tmp_path / "store")
    shutil.rmtree(tmp_path / "store/borrowed")
    write(work, {"a": "later"})
    assert await copy_of(store, id, tmp_path / "copy") == then


@pytest.fixture
def unheld(monkeypatch):
    """Outlines are stored as an earlier release did, with nothing to hold their commit."""

    async def begin(live, commit):
        pass

    monkeypatch.setattr(holding, "begin", begin)


async def test_a_commit_that_was_never_held_is_taken_from_the_repository(
    store, host, work, git, tmp_path, unheld
):
    write(work, {"a": "a"})
    commit(git, work)
    then = files(work)
    id = await outlined(store, host)
    write(work, {"a": "later"})
    commit(git, work)
    assert await copy_of(store, id, tmp_path / "copy") == then


async def test_a_copy_is_refused_if_the_commit_was_lost_before_it_was_held(
    store, host, work, git, tmp_path, unheld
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
    await until_held(tmp_path / "store")
    await open_store("another").forget()
    assert list((tmp_path / "store/objects/pack").iterdir())
    write(work, {"a": "later", "b": "later"})
    assert await copy_of(store, id, tmp_path / "copy") == then
