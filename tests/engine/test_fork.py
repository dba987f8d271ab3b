import io
from pathlib import Path

import pytest
from PIL import Image

from tests.host.sshd import sshd  # noqa: F401
from tests.support import REPORT, git, until
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.journal import reader
from wirecode.journal.verify import verify
from wirecode.testing import Call


@pytest.fixture
async def session(harness):
    return await harness.create_session(mode="auto")


@pytest.fixture
def turn(session, model):
    """Runs a turn of shell commands, and returns the seq at its end."""

    async def run(prompt, *commands, on=session):
        model.add(*(Call("Bash", {"command": command}) for command in commands), "ok")
        await on.run(prompt)
        return (await on.status()).seq

    return run


@pytest.fixture
def fork(harness, session):
    async def open_fork(of=session, **how):
        id = await harness.fork_session(of.id, **how)
        return await harness.resume_session(id, keep_mode=True)

    return open_fork


@pytest.fixture
def repository(work):
    git(work, "init")
    (work / "a").write_text("0\n")
    git(work, "add", ".")
    git(work, "commit", "-m", "First")


async def files(session):
    folder = Path((await session.status()).cwd)
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != ".git"}


async def test_a_fork_and_its_original_go_their_own_ways(session, turn, fork, model):
    first = await turn("one")
    await turn("two")
    early, late = await fork(at=first), await fork()
    for each, before in (early, ["one"]), (late, ["one", "two"]), (session, ["one", "two"]):
        await turn("next", on=each)
        assert model.requests[-1].user_texts == [*before, "next"]
    assert model.requests[-2].body == model.requests[-1].body  # so they share the provider's cache
    with pytest.raises(WirecodeError, match="seq 1 to"):
        await fork(at=999)


async def test_a_fork_at_any_record_is_sound_and_runs_nothing(session, fork, model, work):
    child = Call("Agent", {"prompt": "help"})
    model.add(child, Call("Bash", {"command": "echo ran >>count"}), REPORT, "done", "done too")
    await session.prompt("one")
    await session.prompt("two")
    last = (await session.idle()).seq
    for at in range(1, last + 1):
        copy, sent = await fork(at=at), len(model.requests)
        assert not await copy.recover()
        model.add("fine")
        assert await copy.run("go on") == "fine"
        assert len(model.requests) == sent + 1
        report = verify((await copy.status()).folder)
        assert (report.problems, report.warnings) == ([], [])
        await copy.close()
    assert (work / "count").read_text() == "ran\n"


async def test_a_fork_of_a_running_goal_has_no_goal_and_no_tasks(session, fork, turn, model):
    model.add(Call("Bash", {"command": "sleep 100 >out", "run_in_background": True}))
    reply = model.hold("working")
    await session.start_goal("finish")
    await until(reply.reached.is_set)

    copy = await fork()

    status = await copy.status()
    assert (status.badges, status.pending, status.tasks[0].status) == ([], False, "cancelled")
    await turn("hello", on=copy)
    assert "stayed with the original" in "".join(model.requests[-1].user_texts)
    assert "when it was forked" in (await copy.rewind(2)).notes[0]
    original = await session.status()
    assert (original.busy, original.tasks[0].status) == (True, "running")


async def test_a_fork_never_brings_back_a_laxer_mode(session, turn, fork):
    first = await turn("one")
    await session.set_mode("manual")
    assert (await (await fork(at=first)).status()).mode == "manual"


async def test_a_fork_outlives_its_original(harness, session, turn, fork, model, work):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    model.add("seen")
    await session.prompt("look", images=[picture.getvalue()])
    await session.idle()
    await turn("write", "touch a")
    copy = await fork()
    (blob,) = Path((await copy.status()).folder, "blobs").iterdir()
    assert blob.stat().st_nlink == 2

    with pytest.raises(WirecodeError, match="in use"):
        await harness.delete_session(session.id)
    await session.close()
    assert await harness.delete_session(session.id) == ""

    assert [info.id for info in await harness.list_sessions()] == [copy.id]
    assert (await copy.rewind()).restored == ("a",)
    await turn("again", on=copy)
    assert b"data:image/png" in model.requests[-1].body


async def test_a_worktree_has_that_turns_files(repository, session, turn, fork, work):
    (work / "mine").write_text("uncommitted")
    start = await turn("look")
    first = await turn("one", "echo 1 >a; touch b")
    await turn("two", "echo 2 >a; rm b")
    await session.rewind()
    rewound = (await session.status()).seq
    await session.redo()
    (work / "a").write_text("now")
    folder = (await session.status()).folder
    begun = [record.seq for record in reader.Log(folder) if isinstance(record, r.TurnStarted)]

    one = {"a": "1\n", "b": ""}
    points = {start: {"a": "0\n"}, begun[2]: one, rewound: one, None: {"a": "now"}, first: one}
    for at, expected in points.items():
        copy = await fork(at=at, worktree=True)
        assert await files(copy) == expected | {"mine": "uncommitted"}

    await turn("three", "echo 3 >a", on=copy)
    assert (await files(copy))["a"] == "3\n"
    await copy.rewind(2)
    assert await files(copy) == {"a": "0\n", "mine": "uncommitted"}
    assert await files(session) == {"a": "now", "mine": "uncommitted"}


async def test_a_worktree_that_cannot_be_made_leaves_nothing(harness, turn, fork, work, configure):
    await turn("one")
    with pytest.raises(WirecodeError, match="not in a git repository"):
        await fork(worktree=True)
    git(work, "init")
    git(work, "commit", "--allow-empty", "-m", "First")
    configure("[checkpoints]\nmax_files = 1")
    (work / "a").touch()
    (work / "b").touch()
    with pytest.raises(WirecodeError, match="No checkpoint holds"):
        await fork(worktree=True)
    assert len(git(work, "worktree", "list").splitlines()) == 1
    assert "wirecode" not in git(work, "branch")
    assert len(await harness.list_sessions(everywhere=True)) == 1


async def test_a_worktree_over_ssh(request, repository, harness, turn, fork, work):
    server = request.getfixturevalue("sshd")
    session = await harness.create_session(mode="auto", ssh=server.target(work))
    await turn("one", on=session)
    copy = await fork(session, worktree=True)
    status = await copy.status()
    assert status.ssh == server.target(server.remote_home / ".wirecode/worktrees" / copy.id)
    assert await files(copy) == {"a": "0\n"}
