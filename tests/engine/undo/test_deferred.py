"""In a large project, calls that name all they change run before the scan. Here all are large."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from tests.checkpoints.test_large import commit, files, next_second
from tests.checkpoints.test_store import git, write  # noqa: F401
from wirecode.checkpoints import adoption, loan, recording
from wirecode.checkpoints.scan import Scanner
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
    monkeypatch.setattr(recording, "LARGE_INDEX_BYTES", 1)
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


async def test_named_changes_cost_one_scan_and_leave_the_users_edit_alone(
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
    assert scans == ["a\nb\n"]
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


async def test_undo_outlives_a_repository_whose_objects_were_on_loan(
    harness, session, turn, work, env, monkeypatch
):
    monkeypatch.setattr(adoption, "MANY_LOOSE", -1)
    monkeypatch.setattr(loan, "PAUSE_SECONDS", 3600)
    await next_second()
    os.utime(work / ".git/index")
    original = files(work)
    await turn("Go.", "cat b >>a", NEW)
    await session.close()
    assert list(Path(env["HOME"]).parent.rglob("borrowed/info"))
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
