"""Undo destroys nothing, covers all that a prompt caused, and takes nothing of anybody else's."""

import os
import re
import shutil

import pytest

from tests.checkpoints.test_store import LARGE, age, write
from tests.engine.undo.test_rewind import texts
from tests.support import REPORT, bash, git, logged, session_folder, until
from wirecode import Harness
from wirecode.checkpoints.changes import ANOTHER_SESSIONS, NOT_COVERED, ONLY_COPY
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.testing import Call
from wirecode.testing.script import Held


def hidden(command):
    """The same command, whose paths the gate cannot see."""
    return f"echo '{command}' | sh"


def wait_for(name):
    return f"while [ ! -e {name} ]; do sleep .02; done"


def cast(model, **plans):
    """A script for each agent, by its first prompt."""
    steps = {name: iter(plan) for name, plan in plans.items()}
    model.script = lambda request: next(steps.get(request.user_texts[0], steps["main"]))


def refs(home):
    return list(home.glob("checkpoints/*/refs/*/*"))


async def test_small_ignored_files_come_back_and_large_folders_are_not_stored(
    session, turn, work, home
):
    write(work, {".gitignore": ".env\ndata\nnode_modules\nbuild\n", ".env": "key", "data/db": "1"})
    write(work, {f"build/{n}": "built" for n in range(150)} | {"node_modules/a": "module"})
    await turn("tidy up", hidden("echo other >.env; rm -r data build"))
    assert await session.diff() == ""

    done = await session.rewind()
    assert (done.restored, done.reasons) == ((".env", "data/db"), {"build": NOT_COVERED})
    assert ((work / ".env").read_text(), done.complete) == ("key", False)
    (store,) = home.glob("checkpoints/*")
    stored = git(store, "cat-file", "--batch-all-objects", "--batch-check")
    for name in "node_modules/a", ".env":
        assert (git(work, "hash-object", name).strip() in stored) == (name == ".env")


async def test_paths_that_a_command_names_are_covered(session, turn, work):
    write(work, {".gitignore": "*.db\nbuild\n", "a.db": LARGE, "../downloads/data.csv": "1,2"})
    write(work, {f"build/{n}": str(n) for n in range(150)})
    await turn("move", "echo >a.db; mv ../downloads/data.csv .; mv build out")
    done = await session.rewind()
    assert (done.skipped, done.complete) == ((), True)
    assert sorted(os.listdir(work)) == [".gitignore", "a.db", "build"]
    assert ((work / "a.db").read_bytes(), (work / "build/7").read_text()) == (LARGE, "7")
    assert (work.parent / "downloads/data.csv").read_text() == "1,2"


@pytest.mark.parametrize(
    ("command", "kept"),
    [("mv a.db moved", "moved"), ("gzip a.db", "a.db.gz"), ("mv ../far near", "near")],
)
async def test_what_came_out_of_an_uncovered_place_stays(session, turn, work, command, kept):
    write(work, {".gitignore": "*.db\n", "a.db": LARGE, "../far": "far"})
    await turn("move", hidden(f"{command}; echo 1 >made"))
    done = await session.rewind()
    assert (done.deleted, done.reasons[kept]) == (("made",), ONLY_COPY)
    assert (work / kept).exists()


async def test_an_overwritten_file_that_is_not_covered_is_named(session, turn, work):
    write(work, {".gitignore": "*.db\n", "a.db": LARGE, "b.db": LARGE})
    await turn("append", hidden("echo 1 >>a.db"))
    done = await session.rewind()
    assert (done.reasons, done.complete) == ({"a.db": NOT_COVERED}, False)


async def test_an_added_folder_is_covered(harness, turn, work):
    write(work.parent, {"more/a": "0", "more/gone/b": "0"})
    more = work.parent / "more"
    session = await harness.create_session(mode="auto", add_dirs=[str(more)])
    await turn("change", hidden("cd ../more; echo 1 | tee a c; rm -r gone"), on=session)
    assert (await session.rewind()).deleted == (f"{more}/c",)
    assert (texts(more), texts(more / "gone")) == ({"a": "0"}, {"b": "0"})


async def test_a_project_that_an_outer_repository_ignores_is_covered(harness, turn, work):
    git(work, "init")
    write(work, {".gitignore": "*\n", "project/a": LARGE})
    session = await harness.create_session(cwd=work / "project", mode="auto")
    await turn("change", hidden("echo 1 >a"), on=session)
    assert (await session.rewind()).restored == ("a",)
    assert (work / "project/a").read_bytes() == LARGE


@pytest.mark.skipif(os.getuid() != 0, reason="gives a repository to another user")
async def test_a_repository_of_another_owner_keeps_its_tracked_files(session, turn, work):
    git(work, "init")
    write(work, {".gitignore": "*.gen\n", "a.gen": LARGE})
    git(work, "add", "-f", "a.gen")
    for path in work, work / ".git":
        os.chown(path, 12345, 12345)
    await turn("change", hidden("echo 1 >a.gen"))
    assert (await session.rewind()).restored == ("a.gen",)


async def test_a_moved_head_and_a_clones_repository_are_named(session, turn, work):
    git(work, "init", "-b", "main")
    write(work, {"a": "0"})
    git(work, "add", ".")
    git(work, "commit", "-m", "first")
    await turn("branch", "git checkout -qb topic; git clone -q . copy")
    done = await session.rewind()
    assert (done.deleted, done.reasons) == (("copy/a",), {"copy/.git": NOT_COVERED})
    assert re.search(r"HEAD moved from main \(\w+\) to topic", done.notes[0])


async def test_a_renamed_project_is_refused(session, turn, env, work):
    await turn("one", "echo 1 >a")
    await turn("two", "rm a")
    await session.close()
    renamed = work.rename(work.with_name("renamed"))
    async with Harness(cwd=renamed, env=env) as harness:
        session = await harness.resume_session(session.id, needs_model=False)
        with pytest.raises(WirecodeError, match="renamed or removed"):
            await session.rewind()
        assert (work.exists(), len(await session.rewind_points())) == (False, 2)

        work.symlink_to("renamed")
        assert (await session.rewind()).restored == ("a",)


@pytest.mark.parametrize("turns", [1, 2])
async def test_the_opening_checkpoint_alone_is_enough(harness, session, turn, work, home, turns):
    write(work, {"a": "0"})
    await turn("one", "echo 1 | tee a b")
    if turns == 2:
        await turn("two", "echo 2 >a")
    await session.close()
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.write_text(re.sub(r'("after","snapshot":")\w+', r"\1", log.read_text(), count=1))
    write(work, {"mine": "later"})

    done = await (await harness.resume_session()).rewind(turns)
    assert (texts(work), done.complete) == ({"a": "0", "mine": "later"}, True)


async def test_a_turn_that_makes_the_folder_too_large_is_undone(configure, env, work, turn):
    configure("[checkpoints]\nmax_files = 5")
    write(work, {"a": "0", "b": "0"})
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session(mode="auto")
        await turn("one", hidden("echo 1 >a; rm b; mkdir c; cd c; touch 1 2 3 4 5 6"), on=session)
        done = await session.rewind()
    assert texts(work) == {"a": "0", "b": "0"}
    assert "Files that a command added stay" in done.notes[0]


async def test_a_pruned_checkpoint_costs_only_its_own_turn(session, turn, work, home):
    await turn("one", "echo 1 >a")
    await turn("two", "echo 2 >b")
    first = logged(home, r.Checkpoint)[0].snapshot
    next(home.glob(f"checkpoints/*/objects/{first[:2]}/{first[2:]}")).unlink()
    assert re.match(r"\[turn 1 is left out.*\+2\n$", await session.diff(), re.S)
    done = await session.rewind(2)
    assert (texts(work), done.complete) == ({"a": "1\n"}, False)
    assert "turn 1" in done.notes[0]


async def test_what_an_undo_replaced_outlasts_later_turns_and_pruning(
    configure, env, work, home, turn
):
    configure("[checkpoints]\nmax_store_mb = 1")
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session(mode="auto")
        await turn("one", "mkdir d; echo only copy | tee a d/b", on=session)
        await session.rewind()
        first = set(refs(home))
        for _ in range(3):
            age(home / "checkpoints")
            await turn("fill", "head -c 400000 /dev/urandom >big; echo newer >a", on=session)
        assert first - set(refs(home))

        assert [entry.paths for entry in await session.replaced()] == [("a", "d/b")]
        await session.bring_back(1)
        assert (work / "a").read_text() == (work / "d/b").read_text() == "only copy\n"
        await session.bring_back(2, paths=["a"])
        assert (work / "a").read_text() == "newer\n"


async def test_files_follow_a_conversation_that_was_just_dropped(session, turn, work):
    await turn("one", "echo 1 >a")
    await turn("two", "echo 2 >b")
    await session.rewind(files=False)
    assert ((await session.rewind(conversation=False)).turns, texts(work)) == ((2,), {"a": "1\n"})
    assert ((await session.rewind(conversation=False)).turns, texts(work)) == ((1,), {})


async def test_one_file_goes_back_and_the_rest_can_follow(session, turn, work):
    await turn("one", "mkdir d; touch d/a d/b")
    with pytest.raises(WirecodeError, match="No change to c"):
        await session.rewind(conversation=False, paths=["c"])
    done = await session.rewind(conversation=False, paths=["d/a"])
    assert (done.deleted, done.skipped, os.listdir(work / "d")) == (("d/a",), (), ["b"])
    await session.rewind()
    assert os.listdir(work) == []


async def test_another_sessions_files_stay_and_unclaimed_ones_are_marked(harness, model, work):
    write_b = Call("Write", {"path": "b", "content": "b"})
    waiting = bash(f"echo a >a; {wait_for('mine')}")
    cast(model, main=[waiting, "done"], B=[write_b, bash("echo c >c"), "done"])
    one = await harness.create_session(mode="auto")
    other = await harness.create_session(mode="auto")
    await one.prompt("A")
    await until((work / "a").exists)
    await other.run("B")
    (work / "mine").write_text("mine")
    await one.idle()

    done = await one.rewind()
    assert (done.deleted, done.unnamed) == (("a", "mine"), ("mine",))
    assert (done.reasons, done.complete) == (dict.fromkeys("bc", ANOTHER_SESSIONS), True)
    assert (await other.rewind()).deleted == ("b", "c")


async def test_a_folder_that_another_session_copied_or_moved_stays_whole(harness, model, work):
    write(work, {"old/f": "f"})
    waiting = bash(f"echo a >a; {wait_for('copy/f')}")
    cast(model, main=[waiting, "done"], B=[bash("mv old new; cp -r new copy"), "done"])
    one = await harness.create_session(mode="auto")
    await one.prompt("A")
    await until((work / "a").exists)
    await (await harness.create_session(mode="auto")).run("B")
    await one.idle()

    done = await one.rewind()
    assert done.reasons == dict.fromkeys(["copy/f", "new/f", "old/f"], ANOTHER_SESSIONS)
    assert sorted(work.rglob("*")) == [work / name for name in ("copy", "copy/f", "new", "new/f")]


async def test_each_turn_keeps_its_own_paths_while_both_are_at_work(session, model, work):
    child = Held(Call("Write", {"path": "child", "content": "x"}))
    delegate = Call("Agent", {"prompt": "CHILD", "run_in_background": True})
    command = bash(f"touch ../go; {wait_for('child')}; {hidden('echo b >b')}")
    last = Held("done")
    cast(model, main=[delegate, "begun", command, last], CHILD=[child, Held(REPORT)])
    await session.prompt("A")
    await until(lambda: len(model.requests) == 3)
    await session.prompt("B")
    await until((work.parent / "go").exists)
    child.release()
    await until(last.reached.is_set)

    await session.rewind()
    assert texts(work) == {"child": "x"}
    await session.rewind()
    assert texts(work) == {}


@pytest.mark.parametrize("background", [True, False])
async def test_work_done_long_after_a_crash_is_not_the_running_commands(
    harness, session, model, work, home, background
):
    write(work, {"a": "old", "gone": "old"})
    model.add(bash("rm gone; sleep 100", run_in_background=background), "started")
    await session.prompt("start")
    await until(lambda: not (work / "gone").exists())
    await until(lambda: not background or logged(home, r.TurnEnded))
    log = session_folder(home) / "agents/main/wire.jsonl"
    crashed = re.sub(r'"time":\d+', '"time":1700000000000', log.read_text())
    await session.close()
    log.write_text(crashed)
    write(work, {"a": "mine", "b": "mine"})

    await (await harness.resume_session()).rewind()
    assert texts(work) == {"a": "mine", "b": "mine", "gone": "old"}


async def test_a_failed_checkpoint_frees_what_it_wrote(home, env, work, turn, tmp_path):
    """A limit on the size of files stands in for a full disk."""
    limited = tmp_path / "bin/git"
    write(tmp_path, {"bin/git": f'#!/bin/sh\nulimit -f 200; exec {shutil.which("git")} "$@"\n'})
    limited.chmod(0o755)
    write(work, {"a": os.urandom(50_000), "b": os.urandom(500_000)})
    async with Harness(cwd=work, env=env | {"PATH": f"{limited.parent}:{env['PATH']}"}) as harness:
        session = await harness.create_session(mode="auto")
        await turn("one", hidden("touch c"), on=session)
        done = await session.rewind()
    assert "only files that calls name" in done.notes[0] and not done.complete
    assert sum(path.stat().st_size for path in home.glob("checkpoints/*/objects/*/*")) < 5000


async def test_a_turn_without_checkpoints_is_not_undone_in_silence(configure, env, work, turn):
    configure("[checkpoints]\nenabled = false")
    async with Harness(cwd=work, env=env) as harness:
        await turn("one", "touch a", on=await harness.create_session(mode="auto"))
    configure("")
    async with Harness(cwd=work, env=env) as harness:
        done = await (await harness.resume_session()).rewind()
    assert "turned off" in done.notes[0] and not done.complete


async def test_a_folder_that_is_not_covered_is_named_after_a_command(session, turn, work):
    write(work, {".gitignore": "data/\nnode_modules/\n", "node_modules/a": "x"})
    write(work, {f"data/{number}": "old" for number in range(150)})
    await turn("one", Call("Write", {"path": "a", "content": "x"}))
    assert (await session.rewind()).notes == ()
    await turn("two", hidden("echo new > data/7"))
    (note,) = (await session.rewind()).notes
    assert note.startswith("Undo does not cover data: ")


@pytest.mark.parametrize(("made", "complete"), [("a", False), ("a b", True)])
async def test_an_undo_that_later_edits_block_entirely_is_incomplete(
    session, turn, work, made, complete
):
    await turn("one", f"touch {made}")
    write(work, {"a": "mine"})
    assert (await session.rewind()).complete == complete
    assert texts(work) == {"a": "mine"}


async def test_a_fresh_copy_in_a_renamed_projects_place_is_not_taken_for_it(session, turn, work):
    write(work, {"a": "old"})
    await turn("one", "echo new > a")
    renamed = work.rename(work.with_name("renamed"))
    write(work, {"a": "old"})
    done = await session.rewind()
    assert "newer than the turn" in done.notes[0] and not done.complete

    shutil.rmtree(work)
    renamed.rename(work)
    await session.redo()
    await session.rewind()
    assert texts(work) == {"a": "old"}
