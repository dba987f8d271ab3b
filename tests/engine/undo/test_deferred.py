"""In a large project, calls that name all they change run before the scan. Here all are large."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.checkpoints.test_large import commit, files
from tests.checkpoints.test_outline import amend_and_prune, until, until_held
from tests.checkpoints.test_store import git, write  # noqa: F401
from wirecode.checkpoints import holding, large
from wirecode.checkpoints.scan import Scanner
from wirecode.engine.undo import head_start
from wirecode.testing import Call

# ruff: noqa: F811

NEW = Call("Write", {"path": "new/file", "content": "new\n"})
PRUNE = (
    "git checkout -q --orphan new && git rm -rqf --cached . && git for-each-ref"
    " --format='delete %(refname)' | git update-ref --stdin && rm -rf .git/logs"
    " && git gc -q --prune=now"
)


@pytest.fixture(autouse=True)
def scans(monkeypatch, work, git):
    """What the file `a` held at each scan."""
    monkeypatch.setattr(large, "INDEX_BYTES", 1)
    monkeypatch.setattr(head_start, "PAUSE_SECONDS", 3600)
    write(work, {"a": "a\n", "b": "b\n", "c/d": "d\n"})
    commit(git, work)
    seen = []
    scan = Scanner.scan

    def noting(self, index):
        seen.append((work / "a").exists() and (work / "a").read_text())
        return scan(self, index)

    monkeypatch.setattr(Scanner, "scan", noting)
    return seen


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


async def test_named_changes_cost_no_scan_and_leave_the_users_edit_alone(
    session, model, work, scans
):
    original = files(work)
    replies = [bash("cat b >>a"), NEW, "ok"]

    def reply(_):
        if len(replies) == 1:
            write(work, {"b": "mine\n"})
        return replies.pop(0)

    model.script = reply
    await session.run("Go.")
    assert scans == []
    changed = files(work)
    done = await session.rewind()
    assert (done.restored, done.complete) == (("a", "new/file"), True)
    assert files(work) == original | {"b": changed["b"]}
    await session.redo()
    assert files(work) == changed


async def test_any_other_command_waits_for_the_scan(session, turn, work, scans):
    original = files(work)
    write(work.parent, {"script": "echo more >>a; rm -r c; echo more >>new/file"})
    await turn("Go.", "echo first >>a", NEW, "sh ../script")
    assert scans == ["a\nfirst\n", "a\nfirst\nmore\n"]
    assert (await session.rewind()).complete
    assert files(work) == original


async def test_a_file_with_a_second_name_is_not_changed_before_the_scan(session, turn, work):
    os.link(work / "a", work / "c/twin")
    original = files(work)
    await turn("Go.", "echo more >>a")
    assert (await session.rewind()).restored == ("a", "c/twin")
    assert files(work) == original


async def test_a_new_ignore_rule_takes_nothing_from_what_the_turn_found(session, turn, work):
    write(work, {f"data/{number}": "only copy" for number in range(101)})
    original = files(work)
    await turn("Go.", "echo data >>.gitignore", "git clean -qfdX")
    assert not (work / "data").exists()
    assert (await session.rewind()).complete
    assert files(work) == original


async def test_a_file_that_has_a_check_waits_for_the_scan(harness, turn, work, configure):
    configure('[[checks]]\nglob = "file"\ncommand = "echo fixed >b"\n')
    original = files(work)
    session = await harness.create_session(mode="auto")
    await turn("Go.", NEW, "rm a", on=session)
    assert (await session.rewind()).restored == ("a", "b", "new/file")
    assert files(work) == original


async def test_a_redirect_to_a_wildcard_waits_for_the_scan(session, turn, work):
    original = files(work)
    await turn("Go.", "sh -c 'echo more >>c/*'")  # which takes the star for a name
    assert (await session.rewind()).restored == ("c/*",)
    assert files(work) == original


async def test_the_first_scan_runs_while_the_model_thinks_and_opens_no_turn(
    session, model, work, scans, monkeypatch
):
    monkeypatch.setattr(head_start, "PAUSE_SECONDS", 0)
    reply = model.hold(bash("rm b"))
    model.add("ok")
    await session.prompt("Go.")
    await until(lambda: scans)
    write(work, {"a": "mine\n"})
    mine = files(work)
    reply.release()
    await session.idle()
    assert scans == ["a\n", "mine\n", "mine\n"]
    assert (await session.rewind()).restored == ("b",)
    assert files(work) == mine


async def test_a_head_start_goes_with_its_session(harness, session, model, env, monkeypatch):
    def refs():
        return list(Path(env["HOME"]).parent.rglob("checkpoints/*/refs/*/*"))

    monkeypatch.setattr(head_start, "PAUSE_SECONDS", 0)
    reply = model.hold("ok")
    await session.prompt("Look.")
    await until(refs)
    reply.release()
    await session.idle()
    await session.close()
    await harness.delete_session(session.id)
    assert not refs()


async def test_a_named_file_that_the_user_staged_can_be_redone_without_the_repository(
    session, model, work, git, env
):
    original = files(work)
    model.add(bash("echo more >>a"))
    last = model.hold("ok")
    await session.prompt("Go.")
    await asyncio.to_thread(last.reached.wait)
    git("add", "a")
    last.release()
    await session.idle()
    subprocess.run(PRUNE, shell=True, cwd=work, env=env, check=True)
    assert (await session.rewind()).restored == ("a",)
    assert files(work) == original
    await session.redo()
    assert (work / "a").read_text() == "a\nmore\n"


async def test_undo_of_a_turn_without_a_scan_outlives_the_repository(
    harness, session, turn, work, env
):
    original = files(work)
    await turn("Go.", "cat b >>a", NEW)
    await session.close()
    subprocess.run(PRUNE, shell=True, cwd=work, env=env, check=True)

    resumed = await harness.resume_session(session.id)
    write(work.parent, {"script": "rm -rf .git *"})
    await turn("Go on.", "sh ../script", on=resumed)
    assert files(work) == {}
    assert (await resumed.rewind(turns=2)).skipped == (".git",)
    assert files(work) == original


async def test_a_fork_gets_all_files_as_the_turn_found_them(harness, session, turn, model, work):
    original = files(work)
    await turn("Look.")
    at = (await session.status()).seq
    model.add(bash("echo more >>a"), NEW)
    last = model.hold("ok")
    await session.prompt("Go.")
    await asyncio.to_thread(last.reached.wait)

    async def forked():
        id = await harness.fork_session(session.id, at=at, worktree=True)
        fork = await harness.resume_session(id)
        return files(Path((await fork.status()).cwd))

    assert await forked() == original
    last.release()
    await session.idle()
    await turn("Again.", "rm b")
    assert await forked() == original


async def test_a_fork_has_the_users_edits_up_to_the_turns_end_and_none_since(
    harness, session, turn, model, work, git, scans
):
    await turn("First.", "echo first >>a")
    write(work, {"b": "mine\n", "draft": "mine\n"})
    await turn("Go.", NEW)
    then = files(work)
    at = (await session.status()).seq
    assert scans == []
    write(work, {"b": "later\n", "c/d": "later\n", "c/e": "later\n"})
    (work / "draft").unlink()
    commit(git, work)
    _, copy = await in_a_worktree(harness, session, at)
    assert files(copy) == then


async def test_a_fork_has_a_turns_files_after_the_user_rewrote_history(
    harness, session, turn, home, work, git, scans
):
    await turn("Go.", "echo more >>a")
    then = files(work)
    at = (await session.status()).seq
    assert scans == []
    await session.close()
    await until_held(next(home.glob("checkpoints/*")))
    write(work, {"b": "later\n", "c/d": "later\n"})
    amend_and_prune(git)
    _, copy = await in_a_worktree(harness, session, at)
    assert files(copy) == then


async def test_an_ephemeral_session_leaves_no_process_to_hold_its_commit(
    harness, turn, scans, monkeypatch
):
    monkeypatch.delattr(holding, "subprocess")
    session = await harness.create_session(mode="auto", ephemeral=True)
    await turn("Go.", NEW, on=session)
    assert scans == []
    assert (await session.rewind()).complete


async def test_a_fork_has_an_edit_that_the_user_made_during_the_first_turn(
    harness, session, model, work, scans
):
    model.add(NEW)
    last = model.hold("ok")
    await session.prompt("Go.")
    await asyncio.to_thread(last.reached.wait)
    await asyncio.sleep(1)  # which a person needs
    write(work, {"b": "mine\n"})
    last.release()
    await session.idle()
    assert scans == []
    _, copy = await in_a_worktree(harness, session, (await session.status()).seq)
    assert files(copy) == files(work)


async def test_with_a_model_that_takes_its_time_a_fork_has_modes_and_empty_folders_as_they_were(
    harness, session, model, work, git, scans, monkeypatch
):
    monkeypatch.setattr(head_start, "PAUSE_SECONDS", 0)
    (work / "b").chmod(0o600)
    (work / "empty").mkdir()
    reply = model.hold(bash("echo more >>a"))
    model.add("ok")
    await session.prompt("Go.")
    await until(lambda: scans)
    reply.release()
    await session.idle()
    then = files(work)
    at = (await session.status()).seq

    (work / "empty").rename(work / "later")
    (work / "b").chmod(0o644)
    write(work, {"c/d": "later\n"})
    amend_and_prune(git)
    _, copy = await in_a_worktree(harness, session, at)
    assert files(copy) == then


async def in_a_worktree(harness, session, at):
    """A fork, and its folder."""
    fork = await harness.resume_session(
        await harness.fork_session(session.id, at=at, worktree=True)
    )
    return fork, Path((await fork.status()).cwd)


async def test_a_fork_of_a_session_in_a_worktree_has_its_uncommitted_files(harness, session, turn):
    await turn("First.", NEW)
    fork, folder = await in_a_worktree(harness, session, None)
    write(folder, {"b": "mine\n"})
    await turn("Go.", "echo more >>a", on=fork)
    _, copy = await in_a_worktree(harness, fork, (await fork.status()).seq)
    assert files(copy) == files(folder)


async def test_a_fork_has_what_the_user_changed_after_a_turn_that_only_read(
    harness, session, turn, work
):
    await turn("Look.")
    write(work, {"b": "mine\n"})
    await turn("Go.", NEW)
    _, copy = await in_a_worktree(harness, session, (await session.status()).seq)
    assert files(copy) == files(work)


async def test_a_fork_from_before_a_turn_that_went_on_to_need_a_scan(harness, session, turn, work):
    original = files(work)
    await turn("Look.")
    at = (await session.status()).seq
    await turn("Go.", NEW, "rm b")
    _, copy = await in_a_worktree(harness, session, at)
    assert files(copy) == original


async def test_a_fork_from_a_turn_that_was_undone_has_its_changes(harness, session, turn, work):
    await turn("Go.", NEW)
    then = files(work)
    at = (await session.status()).seq
    await session.rewind()
    await turn("Another way.", "echo more >>a")
    _, copy = await in_a_worktree(harness, session, at)
    assert files(copy) == then


async def test_a_fork_from_within_a_turn_undoes_all_of_it(harness, session, model, work):
    original = files(work)
    model.add(NEW)
    last = model.hold("ok")
    await session.prompt("Go.")
    await asyncio.to_thread(last.reached.wait)
    at = (await session.status()).seq
    last.release()
    await session.idle()
    fork, copy = await in_a_worktree(harness, session, at)
    assert (await fork.rewind()).complete
    assert files(copy) == original


async def test_a_fork_whose_worktree_is_gone_can_be_forked_from_before_it_moved(
    harness, session, turn, work
):
    await turn("Go.", NEW)
    at = (await session.status()).seq
    fork, folder = await in_a_worktree(harness, session, at)
    shutil.rmtree(folder)
    _, copy = await in_a_worktree(harness, fork, at)
    assert files(copy) == files(work)


async def test_a_repository_that_hides_changes_is_scanned_when_the_turn_ends(
    session, turn, work, git, scans
):
    git("update-index", "--assume-unchanged", "b")
    original = files(work)
    await turn("Go.", "echo more >>a")
    assert scans == ["a\nmore\n"]
    await session.rewind()
    assert files(work) == original


async def test_a_change_to_gits_attributes_waits_for_the_scan(turn, scans):
    await turn("Go.", "echo more >>a", "echo '* text' >.gitattributes")
    assert len(scans) == 2
