import json
import os
import shutil
import zipfile

import pytest

from tests.support import logged, session_folder
from wirecode.core import records as r
from wirecode.testing import Call


@pytest.fixture
async def session(harness, model):
    """Two turns that each write to a file. It is still open, in this process."""
    session = await harness.create_session(mode="auto")
    for word in "first", "second":
        model.add(Call("Bash", {"command": f"echo {word} >>a"}), f"Wrote the {word} \x1b[2Jline.")
        await session.run(f"write the {word}")
    return session


async def test_list(wirecode, session, harness, model, work, tmp_path):
    model.add("hi")
    await (await harness.create_session(cwd=tmp_path)).run("elsewhere")
    (row,) = json.loads(wirecode("session", "list", "--json", "--archived").stdout)
    expected = {"id": session.id, "workDir": str(work), "archived": False, "metadata": {}}
    expected |= {"sessionDir": (await session.status()).folder, "lastTurnReason": "completed"}
    assert row == row | expected
    assert 0 < row["createdAt"] < row["updatedAt"]
    (line,) = wirecode("session", "list", "--all", "--limit", 1).stdout.splitlines()
    assert "elsewhere" in line
    assert wirecode("session", "list", "--cwd", "/", "--json").stdout == "[]\n"


async def test_reading_a_session_that_is_open_elsewhere(wirecode, session, work):
    shown = wirecode("session", "show").stdout
    assert "> write the second\n  • Bash echo second >>a\nWrote the second \\x1b[2Jline." in shown
    assert f"Turn 2 completed (seq {(await session.status()).seq})" in shown
    assert "+first\n+second\n" in wirecode("session", "diff", session.id[:6]).stdout
    (hit,) = wirecode("session", "search", "ECHO second").stdout.splitlines()
    assert hit.startswith(session.id)
    assert wirecode("session", "search", ".*").returncode == 1
    assert wirecode("session", "export").stdout.startswith("# write the first\n")
    wirecode("session", "export", "-o", "out.HTML")
    assert (work / "out.HTML").read_text().startswith("<!doctype html>")
    wirecode("session", "export", "--format", "zip")
    assert zipfile.is_zipfile(work / f"{session.id}.zip")


async def test_request_and_verify(wirecode, session, model, home):
    last = wirecode("session", "request")
    assert (last.stdout, last.stderr) == (model.requests[-1].body.decode() + "\n", "")
    assert "4 requests rebuilt exactly" in wirecode("session", "verify").stdout
    assert "has 4 requests" in wirecode("session", "request", "--step", 5).stderr

    await session.close()
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.write_text(log.read_text().replace("write the first", "changed") + "junk\n")
    changed = wirecode("session", "request", "--step", 1)
    assert json.loads(changed.stdout)["messages"][-1]["content"] == "changed"
    assert "differs from what was sent" in changed.stderr
    checked = wirecode("session", "verify")
    assert (checked.returncode, "is damaged" in checked.stdout) == (1, True)
    assert "4 rebuilt requests, from step 1 on, differ" in checked.stderr


async def test_rewind_redo_and_fork_need_no_model(wirecode, session, home, work):
    await session.close()
    (home / "config.toml").unlink()
    unasked = wirecode("session", "rewind")
    assert (unasked.returncode, "--yes" in unasked.stderr) == (1, True)
    assert "-second\nWould undo turn 2: write the second\n  restore     a" in unasked.stdout
    assert (work / "a").read_text() == "first\nsecond\n"

    assert "Undid turns 1, 2" in wirecode("session", "rewind", "--turns", 2, "--yes").stdout
    assert not (work / "a").exists()
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    assert "Redid" in wirecode("session", "redo", stdin=terminal).stdout
    os.close(keyboard)
    os.close(terminal)
    assert (work / "a").read_text() == "first\nsecond\n"
    assert [record.mode for record in logged(home, r.SetMode)] == ["auto"]

    fork = wirecode("session", "fork", "--at", logged(home, r.TurnEnded)[0].seq).stdout.strip()
    shown = wirecode("session", "show", fork).stdout
    assert (session.id in shown, "first" in shown, "second" in shown) == (True, True, False)


async def test_repeating_a_rewind_that_crashed_goes_no_further(wirecode, session, home, work):
    await session.rewind()
    await session.close()
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    (work / "a").write_text("first\nsecond\n")
    assert wirecode("session", "rewind", "--yes").returncode == 0
    assert (work / "a").read_text() == "first\n"


async def test_rewind_brings_back_a_project_that_is_gone(wirecode, session, model, work, home):
    model.add(Call("Bash", {"command": f"mv {work} {work}-gone"}), "Gone.")
    await session.run("tidy up")
    await session.close()
    wirecode("session", "rewind", session.id, "--yes", cwd=work.parent)
    assert (work / "a").read_text() == "first\nsecond\n"
    assert {record.cwd for record in logged(home, r.ConfigUpdate)} <= {str(work), None}


async def test_delete_takes_only_a_named_and_closed_session(wirecode, session, home):
    assert wirecode("session", "delete", "").returncode == 1
    assert "in use" in wirecode("session", "delete", session.id).stderr
    await session.close()
    assert wirecode("session", "delete", session.id).returncode == 0
    assert [*home.glob("sessions/*/*"), *home.glob("checkpoints/*/refs/*/*")] == []
    assert "No session" in wirecode("session", "show").stderr


async def test_single_files_go_back_and_come_back_after_a_later_turn(
    wirecode, session, model, work
):
    model.add(Call("Bash", {"command": "echo 1 >b; echo 'echo 2 >c' | sh"}), "Done.", "Later.")
    await session.run("make two")
    await session.close()
    preview = wirecode("session", "rewind").stdout
    assert "  delete      b\n  delete      c (changed while a command ran)\n" in preview

    assert wirecode("session", "rewind", "--path", "c", "--yes").returncode == 0
    assert ((work / "b").exists(), (work / "c").exists()) == (True, False)
    assert wirecode("-c", "-p", "go on").stdout == "Later.\n"
    assert "single files\n     c\n" in wirecode("session", "rewind", "--list").stdout
    assert wirecode("session", "rewind", "--bring-back", 1, "--yes").returncode == 0
    assert (work / "c").read_text() == "2\n"


async def test_a_rewind_that_cannot_restore_the_files_fails(wirecode, session, home):
    await session.close()
    shutil.rmtree(home / "checkpoints")
    done = wirecode("session", "rewind", "--yes")
    assert (done.returncode, "no longer stored" in done.stdout) == (1, True)
