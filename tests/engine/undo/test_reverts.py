"""Reverting one file of a diff, and committing."""

import pytest

from tests.support import KEY, bash, git
from wirecode import WirecodeError


@pytest.fixture
def repository(work):
    git(work, "init", "-qb", "main")
    git(work, "config", "user.name", "Test")
    git(work, "config", "user.email", "test@example.com")
    for name in ("a*", "ab", "moved", "gone"):
        (work / name).write_bytes(f"{name}\r\n\xe9\r\n".encode("latin-1"))
    git(work, "add", ".")
    git(work, "commit", "-qm", "first")


async def changed(session, *of, **which):
    return [file.path for file in (await session.changes(*of, **which)).files]


async def test_a_file_of_the_session_goes_back_and_undo_returns_it(harness, model, work):
    session = await harness.create_session(mode="yolo")
    model.add(bash("echo 1 >a; echo 1 >b"), "Done.", bash("echo 2 >a; echo 2 >b"), "Done.", "Ok.")
    await session.run("one")
    await session.run("two")
    with pytest.raises(WirecodeError, match="a is left alone: changed since"):
        await session.revert_file("a", turn=1)
    await session.revert_file("a", turn=2)
    await session.revert_file("b")
    assert (work / "a").read_text() == "1\n" and not (work / "b").exists()
    assert await changed(session) == ["a"]
    with pytest.raises(WirecodeError, match="a is already as it was"):
        await session.revert_file("a", turn=2)
    await session.rewind()
    assert (work / "b").read_text() == "2\n"
    await session.run("three")
    assert b"the changes to a in turn 2 are taken back" in model.requests[-1].body


async def test_a_file_of_the_branch_goes_back_to_its_base(session, work, repository):
    git(work, "switch", "-qc", "topic")
    git(work, "mv", "moved", "renamed")
    git(work, "commit", "-qm", "second")
    for name in ("a*", "ab", "-new"):
        (work / name).write_text("mine\n")
    for path in ("a*", "-new", "renamed"):
        await session.revert_file(path, "branch")
    assert await changed(session, "branch") == ["ab"]
    assert (work / "a*").read_bytes() == b"a*\r\n\xe9\r\n"
    with pytest.raises(WirecodeError, match=r"\.\./x has not changed"):
        await session.revert_file("../x", "working")
    await session.rewind(3)
    assert [(work / name).read_text() for name in ("a*", "-new")] == ["mine\n", "mine\n"]
    assert (work / "renamed").exists() and not (work / "moved").exists()


async def test_a_commit_takes_the_chosen_files_and_obeys_hooks(session, model, work, repository):
    for name in ("a*", "ab", "new"):
        (work / name).write_text("mine\n")
    git(work, "add", "ab")
    git(work, "rm", "-q", "gone")
    (work / "moved").rename(work / "renamed")
    hook = work / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\necho not tidy {KEY}; exit 1\n")
    hook.chmod(0o755)
    chosen = ["a*", "gone", "new", "renamed"]
    with pytest.raises(WirecodeError, match="not tidy") as refusal:
        await session.commit("Mend", chosen)
    assert KEY not in refusal.value.message
    hook.unlink()
    name = await session.commit("--amend $(it)", chosen)
    assert git(work, "log", "-1", "--format=%h %s") == f"{name} --amend $(it)\n"
    assert git(work, "status", "--short") == "M  ab\n"
    model.add("Ok.")
    await session.run("go on")
    assert f"as {name}".encode() in model.requests[-1].body
