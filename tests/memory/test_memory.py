from concurrent.futures import ThreadPoolExecutor

import pytest

from wirecode import WirecodeError
from wirecode.extensions import ToolError
from wirecode.memory.notebook import Notebook
from wirecode.testing import Call


async def say(session, text):
    return (await session.run_command(text)).text


async def test_it_adds_nothing_to_a_request_unless_it_is_on(session, model, home):
    model.add("a", "b", "c", "d")
    await session.run("never used")
    assert "is off" in await say(session, "/memory")
    assert not (home / "memory").exists()
    await say(session, "/memory add Use tabs.")
    await session.run("off")
    await say(session, "/memory on")
    await session.run("on")
    await say(session, "/memory off")
    await session.run("off again")

    never, off, on, again = [(request.system, request.tools) for request in model.requests]
    assert never == off == again and "Remember" not in never[1]
    assert "- Use tabs." in on[0] and on[1] == [*never[1], "Remember", "Forget", "Recall"]


async def test_notes_reach_later_sessions_of_the_same_project_only(harness, model, tmp_path):
    first = await harness.create_session()
    await say(first, "/memory on")
    model.add(Call("Remember", {"note": "Deploy with `make ship`."}), "ok", "ok")
    await first.run("remember")
    await first.run("next")
    assert len({request.system for request in model.requests}) == 1

    model.add(Call("Recall", {"query": "how to DEPLOY"}), Call("Forget", {"text": "ship"}), "ok")
    await (await harness.create_session()).run("go")
    assert "make ship" in model.requests[-1].system
    assert model.requests[-2].results == ["- Deploy with `make ship`."]
    assert "no notes" in await say(first, "/memory")

    await say(first, "/memory add Private.")
    (tmp_path / "other").mkdir()
    model.add("ok")
    await (await harness.create_session(cwd=tmp_path / "other")).run("go")
    assert "Private." not in model.requests[-1].system


async def test_the_command_edits_one_note_of_a_file_written_by_hand(session, home, work):
    path = Notebook(str(home), str(work)).path
    path.parent.mkdir()
    path.write_bytes(b"\xef\xbb\xbf# Style\r\n\r\n* one\r\n  more\r\n* two\r\n\r\nA paragraph.")

    assert "1. one more\n2. two\n3. A paragraph." in await say(session, "/memory")
    await say(session, "/memory edit 2 second")
    await say(session, "/memory forget 3")
    assert path.read_text() == "# Style\n\n* one\n  more\n- second\n\n"
    for bad, cause in [("forget 9", "no note 9"), ("forget on", "2 notes"), ("what", "it takes")]:
        with pytest.raises(WirecodeError, match=cause):
            await say(session, f"/memory {bad}")


async def test_the_prompt_holds_only_the_newest_of_many_notes(harness, model, home, work):
    notebook = Notebook(str(home), str(work))
    notebook.switch(on=True)
    notebook.path.write_text("".join(f"- Fact number {n}.\n" for n in range(5000)))
    model.add("ok")
    await (await harness.create_session()).run("go")

    system = model.requests[0].system
    assert "number 4999." in system and "number 4000." not in system and "Recall finds" in system


def test_writers_at_once_lose_no_note(tmp_path):
    notes = [f"note {n}" for n in range(20)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda note: Notebook(str(tmp_path), "/p").add(note), notes))
    notebook = Notebook(str(tmp_path), "/p")
    assert sorted(notebook.notes()) == sorted(notes)
    assert not notebook.add("note 3")
    with pytest.raises(ToolError, match="2000"):
        notebook.add("x" * 2001)
