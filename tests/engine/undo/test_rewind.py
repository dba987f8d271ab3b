import asyncio
import os
import random
import re
import shutil
from pathlib import Path
from shlex import quote

import pytest

from tests.checkpoints.test_store import mutate, state
from tests.host.sshd import sshd  # noqa: F401
from tests.support import REPORT, alive, git, logged, session_folder, until
from wirecode import Harness
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.patches import readable
from wirecode.sdk.session import Approval
from wirecode.testing import Call, Reply


def texts(work):
    return {path.name: path.read_text() for path in work.iterdir() if path.is_file()}


def todo(title):
    return Call("TodoList", {"todos": [{"title": title, "status": "pending"}]})


def cut_log(home, kind):
    """Leave the log as a crash would have, just after its last record of this type."""
    path = session_folder(home) / "agents/main/wire.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    last = max(n for n, line in enumerate(lines) if line.startswith(b'{"type":"%b"' % kind))
    path.write_bytes(b"".join(lines[: last + 1]))


async def test_undo_takes_back_a_command_the_todos_and_the_words(session, turn, model, work):
    git(work, "init")
    repository = state(work / ".git")
    await turn("one", todo("first"), "echo 1 >a; echo 1 >b")
    await turn("two", todo("second"), "echo 2 >a; rm b; echo 2 >c")

    preview = await session.rewind(dry_run=True)
    assert "-2\n+1\n" in preview.diff
    assert texts(work) == {"a": "2\n", "c": "2\n"}
    done = await session.rewind()

    assert (done.turns, done.prompt, done.restored) == ((2,), "two", ("a", "b", "c"))
    assert texts(work) == {"a": "1\n", "b": "1\n"}
    assert [item.title for item in (await session.status()).checklist] == ["first"]
    assert state(work / ".git") == repository
    await turn("three")
    assert model.requests[-1].user_texts == ["one", "three"]
    with pytest.raises(WirecodeError, match="no rewind"):
        await session.redo()


async def test_several_turns_go_and_come_back_in_order(session, turn, model, work):
    for number in "123":
        await turn(number, f"echo {number} >>a")
    await turn("4")
    points = await session.rewind_points()
    assert [p.prompt for p in points if p.changed_files] == ["3", "2", "1"]
    assert "+1\n+2\n+3\n" in await session.diff()
    assert " 2\n+3\n" in await session.diff(2)
    with pytest.raises(WirecodeError, match="Cannot undo 5 turns: the conversation has 4"):
        await session.rewind(5)

    await session.rewind(2)
    await session.rewind(2)
    assert (texts(work), await session.diff()) == ({}, "")
    await session.redo()
    assert texts(work) == {"a": "1\n2\n"}
    await session.redo()
    assert texts(work) == {"a": "1\n2\n3\n"}
    await turn("5")
    assert model.requests[-1].user_texts == [*"12345"]


async def test_a_subagents_changes_belong_to_the_turn(session, turn, work):
    write = Call("Write", {"path": "child", "content": "x"})
    await turn("delegate", Call("Agent", {"prompt": "write"}), write, "touch too", Reply(REPORT))
    assert (await session.rewind()).restored == ("child", "too")
    assert texts(work) == {}


async def test_an_ignored_file_comes_back(session, turn, work):
    for name, text in {".gitignore": "*.local\n", "a.local": "old\r\n", "b.local": "old"}.items():
        (work / name).write_bytes(text.encode())
    edit = Call("Edit", {"path": "a.local", "old_string": "old", "new_string": "new"})
    await turn("edit", "printf new >b.local", Call("Read", {"path": "a.local"}), edit)
    assert (await session.rewind()).restored == ("a.local", "b.local")
    assert (work / "a.local").read_bytes() == b"old\r\n"
    assert (work / "b.local").read_text() == "old"


async def test_the_users_later_edit_is_left_alone_and_named(session, turn, work):
    await turn("write", "echo agent | tee a b")
    (work / "a").write_text("mine")
    (work / "notes").write_text("mine")
    done = await session.rewind()
    assert (done.restored, done.skipped) == (("b",), ("a",))
    assert texts(work) == {"a": "mine", "notes": "mine"}


async def test_what_the_user_does_during_a_turn_that_only_edits_stays(session, turn, model, work):
    await turn("one", "echo 1 | tee a b")
    model.add(Call("Write", {"path": "new/file", "content": "x"}))
    reply = model.hold("done")
    await session.prompt("two")
    await until(reply.reached.is_set)
    (work / "a").write_text("mine")
    (work / "b").rename(work / "c")
    assert (await session.rewind(dry_run=True)).restored == ("new/file",)
    reply.release()
    await session.idle()

    done = await session.rewind(2)
    assert (done.restored, done.skipped) == (("new/file",), ("a",))
    assert (texts(work), (work / "new").exists()) == ({"a": "mine", "c": "1\n"}, False)


async def test_a_command_after_an_edit_is_undone_too(session, turn, work):
    await turn("one", Call("Write", {"path": "a", "content": "x"}), "touch b")
    assert (await session.rewind()).restored == ("a", "b")


async def test_only_the_conversation(session, turn, model, work):
    await turn("one", "echo 1 >a")
    await session.rewind(files=False)
    await turn("two")
    assert (texts(work), model.requests[-1].user_texts) == ({"a": "1\n"}, ["two"])


async def test_only_the_files_and_the_model_is_told(session, turn, model, work):
    await turn("one", "echo 1 >a")
    await turn("two")
    await turn("three", "echo 3 >a")
    for expected in {"a": "1\n"}, {"a": "1\n"}, {}:
        await session.rewind(conversation=False)
        assert texts(work) == expected
    await turn("four")
    assert model.requests[-1].user_texts[:3] == ["one", "two", "three"]
    assert "restored these files: a" in model.requests[-1].user_texts[3]


async def test_turns_whose_files_were_undone_do_not_block_a_later_undo(session, turn, work):
    await turn("one", "echo 1 >a")
    await session.rewind(conversation=False)
    await turn("two", "echo 2 >a")
    assert (await session.rewind(2)).skipped == ()
    assert texts(work) == {}


@pytest.mark.parametrize("conversation", [True, False])
async def test_a_deeper_rewind_after_files_alone_and_a_new_turn(session, turn, work, conversation):
    await turn("one", "echo 1 >a")
    await turn("two", "echo 2 | tee a b")
    await session.rewind(conversation=False)
    (work / "b").write_text("2\n")  # the user's, though it is what the second turn wrote
    await turn("three", "echo 3 >>a")

    done = await session.rewind(3 if conversation else 2, conversation=conversation)
    assert (done.restored, done.skipped, texts(work)) == (("a",), (), {"b": "2\n"})
    await session.redo()
    assert texts(work) == {"a": "1\n3\n", "b": "2\n"}


async def test_undo_goes_back_past_a_compaction(session, turn, model, work):
    await turn("one")
    await turn("two", "touch a", "touch b", "touch c")
    model.add("A summary.")
    await session.compact()
    await session.idle()
    await session.rewind()
    await turn("three")
    assert (texts(work), model.requests[-1].user_texts) == ({}, ["one", "three"])


async def test_spending_grants_and_the_mode_do_not_rewind(harness, turn, work):
    asked = []
    approve = lambda ask: asked.append(ask) or Approval(True, "session")  # noqa: E731
    session = await harness.create_session(mode="yolo", on_approval=approve)
    await turn("one", on=session)
    await session.set_mode("manual")
    await turn("two", "touch a", on=session)
    before = await session.status()
    await session.rewind(2)
    after = await session.status()
    assert (after.usage, after.mode, texts(work)) == (before.usage, "manual", {})
    await turn("again", "touch a", on=session)
    assert (len(asked), texts(work)) == (1, {"a": ""})


async def test_running_work_is_stopped_first(session, model, work, home, tmp_path):
    pid = tmp_path / "pid"
    server = {"command": f"touch a; echo $$ >{pid}; exec sleep 100", "run_in_background": True}
    model.add(Call("Bash", server))
    reply = model.hold("never")
    await session.prompt("start")
    await session.prompt("queued")
    await until(lambda: reply.reached.is_set() and pid.exists() and pid.read_text())
    started = pid.read_text().strip()

    await session.rewind()

    assert (texts(work), alive(started)) == ({}, False)
    order = [type(record) for record in logged(home, r.TaskEnded | r.TurnEnded | r.RewindBegin)]
    assert order == [r.TurnEnded, r.TaskEnded, r.RewindBegin]
    status = await session.status()
    assert (status.busy, status.held, status.queue[0].text) == (False, True, "queued")


async def test_a_rewind_that_a_crash_cut_short_is_finished(harness, turn, session, work, home):
    await turn("one", "echo 1 | tee a b")
    await session.rewind()
    await session.close()
    cut_log(home, b"rewind.begin")
    (work / "b").write_text("1\n")  # the crash came between the two files

    session = await harness.resume_session()
    assert await session.recover()
    assert (texts(work), await session.rewind_points()) == ({}, [])
    await session.redo()
    assert texts(work) == {"a": "1\n", "b": "1\n"}


async def test_a_rewind_that_cannot_be_finished_leaves_a_usable_session(
    harness, session, turn, model, home, work
):
    await turn("one", "touch a")
    await session.rewind()
    await session.close()
    cut_log(home, b"rewind.begin")
    shutil.rmtree(home / "checkpoints")

    events = []
    session = await harness.resume_session(on_event=events.append)
    await turn("two", on=session)
    assert model.requests[-1].user_texts == ["one", "two"]
    assert any("Restoring files failed" in getattr(event, "text", "") for event in events)
    assert "no longer stored" in (await session.rewind(2)).notes[0]


async def test_a_client_that_stops_waiting_does_not_halve_a_rewind(session, turn, work, home):
    await turn("one", "touch a")
    call = asyncio.ensure_future(session.rewind())
    session.on_event(lambda event: isinstance(event, r.RewindBegin) and call.cancel())
    await asyncio.wait([call])
    await turn("two")
    assert (texts(work), len(logged(home, r.Rewind))) == ({}, 1)


async def test_a_turn_that_crashed_is_undone_with_a_warning(harness, session, turn, work, home):
    await turn("one", "touch a")
    await session.close()
    cut_log(home, b"step.begin")
    done = await (await harness.resume_session()).rewind()
    assert (texts(work), done.restored) == ({}, ("a",))
    assert "crash" in done.notes[0]


async def test_a_diff_has_a_turn_that_crashed(harness, session, turn, home):
    await turn("one", "echo new >a")
    await session.close()
    cut_log(home, b"step.begin")
    assert "+new\n" in await harness.diff_session()
    assert "+new\n" in await (await harness.resume_session()).diff()


async def test_a_diff_leaves_out_a_turn_that_is_running(harness, session, model):
    model.add(Call("Bash", {"command": "echo new >a"}))
    held = model.hold("done")
    await session.prompt("one")
    await until(held.reached.is_set)
    assert (await harness.diff_session(), await session.diff()) == ("", "")
    held.release()
    await session.idle()
    assert "+new\n" in await harness.diff_session()


@pytest.mark.parametrize("goes_on", [False, True])
async def test_work_done_long_after_a_crash_is_not_the_turns(
    harness, session, turn, model, work, home, goes_on
):
    (work / "a").write_text("old")
    await turn("one", "rm a")
    await session.close()
    cut_log(home, b"step.begin")
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.write_text(re.sub(r'"time":\d+', '"time":1700000000000', log.read_text()))
    (work / "b").write_text("mine")

    session = await harness.resume_session()
    if goes_on:
        model.add(Call("Bash", {"command": "echo more | tee -a b c"}), "done")
        await session.recover()
        await session.idle()
        assert texts(work) == {"b": "minemore\n", "c": "more\n"}
    await session.rewind()
    assert texts(work) == {"a": "old", "b": "mine"}


async def test_a_preview_shows_what_a_running_turn_has_done(session, model, work):
    model.add(Call("Bash", {"command": "touch a"}))
    reply = model.hold("done")
    await session.prompt("one")
    await until(reply.reached.is_set)
    assert (await session.rewind(dry_run=True)).restored == ("a",)
    (work / "b").touch()
    reply.release()
    await session.idle()
    assert (await session.rewind()).restored == ("a", "b")


@pytest.mark.parametrize("command", ["rm -rf ../.git a", "git init; rm a"])
async def test_a_turn_that_moves_the_projects_root(harness, turn, work, command):
    project, folder = work / "project", work / "project/src"
    folder.mkdir(parents=True)
    git(project, "init")
    (folder / "a").write_text("mine")
    session = await harness.create_session(cwd=folder, mode="auto")
    await turn("tidy up", command, on=session)
    await session.close()

    assert "-mine" in await harness.diff_session(session.id)
    await (await harness.resume_session(session.id)).rewind()
    assert texts(folder) == {"a": "mine"}


async def test_a_turn_that_removes_the_whole_project(session, turn, work):
    (work / "src").mkdir()
    (work / "src/a").write_text("mine")
    (work / "src/a").chmod(0o600)
    before = state(work)
    git(work, "init")
    await turn("tidy up", f"rm -rf {quote(str(work))}")
    assert not work.exists()
    done = await session.rewind()
    assert (state(work), done.skipped) == (before, (".git",))


async def test_the_diff_applies_but_a_preview_only_names_binary_files(session, turn, work):
    await turn("one", r"printf 'a\0b' >image; echo 1 >text")
    patch = await session.diff()
    assert "Binary files a/image and /dev/null differ" in (await session.rewind()).diff
    assert "\nBinary files differ\ndiff --git a/text" in readable(patch)
    (work / "patch").write_text(patch)
    git(work, "apply", "patch")
    assert (work / "image").read_bytes() == b"a\0b"


async def test_a_turn_that_only_reads_takes_no_checkpoint(session, turn, work, home):
    (work / "a").write_text("text")
    child = Call("Agent", {"prompt": "look", "subagent_type": "explore"})
    read = Call("Read", {"path": "a"})
    await turn("look", read, "ls; cat a", todo("x"), child, "cat a", Reply(REPORT))
    assert (await session.rewind()).restored == ()
    assert logged(home, r.Checkpoint) == []
    assert not (home / "checkpoints").exists()


async def test_without_git_the_conversation_rewinds_and_says_so(home, env, work, turn, tmp_path):
    async with Harness(cwd=work, env=env | {"PATH": str(tmp_path / "empty")}) as harness:
        session = await harness.create_session(mode="auto")
        await turn("one", Call("Write", {"path": "a", "content": "x"}), on=session)
        done = await session.rewind()
        assert done.notes == ("Undo cannot restore files: git is not installed",)
        assert (texts(work), await session.rewind_points()) == ({"a": "x"}, [])


async def test_over_ssh(request, harness, turn, work):
    server = request.getfixturevalue("sshd")
    session = await harness.create_session(mode="auto", ssh=server.target(work))
    await turn("one", "echo 1 >a", on=session)
    await session.close()
    session = await harness.resume_session(session.id, needs_model=False)
    assert (await session.rewind()).restored == ("a",)
    assert texts(work) == {}
    assert (server.remote_home / ".wirecode/checkpoints").is_dir()


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIRECODE_TEST_SEEDS", 1))))
async def test_random_turns_are_undone_and_redone_byte_for_byte(
    session, turn, work, tmp_path, seed
):
    dice, past, undone = random.Random(seed), [state(work)], []
    for number in range(12):
        move = dice.choice(["turn", "rewind", "redo", "redo"]) if number > 2 else "turn"
        if move == "redo" and undone:
            done, past = await session.redo(), undone.pop()
            assert done.skipped == ()
        elif move != "turn" and len(past) > 1:
            count = dice.randint(1, len(past) - 1)
            undone.append(past)
            done, past = await session.rewind(count), past[:-count]
            assert done.skipped == ()
        else:
            draft = Path(shutil.copytree(work, tmp_path / f"draft-{number}", symlinks=True))
            for _ in range(dice.randint(4, 12)):
                mutate(draft, dice)
            await turn("change", f"find . -mindepth 1 -delete; cp -a {quote(str(draft))}/. .")
            past, undone = [*past, state(draft)], []
        assert state(work) == past[-1]
        assert len(await session.rewind_points()) == len(past) - 1
