"""A snapshot only ever spares the work of a replay. It never changes what a session is."""

import zlib

import pytest

from tests.support import REPORT, bash, session_folder
from wirecode.core import records as r
from wirecode.core.fold import replay
from wirecode.core.logic import Features
from wirecode.core.transcript import Transcript
from wirecode.features import table
from wirecode.journal import reader, snapshot, spare, writer
from wirecode.llm.messages import Usage
from wirecode.testing import Call


@pytest.fixture
async def folder(harness, home, model, work, monkeypatch):
    """Of a closed session that has a snapshot, and something in most parts of its state."""
    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 10)
    (work / "notes").write_text("precious")
    session = await harness.create_session(mode="yolo")
    todos = Call("TodoList", {"todos": [{"title": "look", "status": "pending"}]})
    model.add([todos, Call("Read", {"path": "notes"}), bash("sleep 0")], "ok")
    await session.run("first")
    model.add(Call("Agent", {"prompt": "help"}), REPORT, "ok")
    await session.run("second")
    model.add(Call("Write", {"path": "f", "content": "undone"}), "ok")
    await session.run("third")
    await session.rewind()
    await session.set_plan(True)
    await session.close()
    return session_folder(home)


def loaded(folder, features=None):
    return snapshot.load(reader.Log(str(folder)), features or table.logic())


def replayed(folder):
    return replay(reader.Log(str(folder)), table.logic())


def restored(folder):
    journal = writer.Journal(str(folder))
    try:
        return journal.restore(r.MAIN, table.logic()), journal.take_problems()
    finally:
        journal.close()


async def test_a_session_goes_on_from_its_snapshot_as_from_its_log(
    folder, harness, model, work, monkeypatch
):
    state = loaded(folder)
    assert state == replayed(folder) and state.past.undone and state.branch.features

    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 1000)
    session = await harness.resume_session(folder.name)
    await session.redo()
    assert (work / "f").read_text() == "undone"
    model.add("again")
    assert await session.run("fourth") == "again"
    await session.close()
    assert loaded(folder) == state
    assert restored(folder) == (replayed(folder), [])


async def test_the_latest_items_come_from_the_snapshot_as_from_the_log(
    folder, harness, model, monkeypatch
):
    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 1000)
    for kept in range(5, 70, 4):
        monkeypatch.setattr(snapshot, "RECENT_RECORDS", kept)
        (folder / "agents/main/snapshot").unlink()
        snapshot.save(str(folder), table.logic())
        whole = Transcript(table.logic(), reader.Log(str(folder))).items()
        end = snapshot.latest_items(str(folder), table.logic(), 10**6)
        assert end.items() == [item for item in whole if item.seq > end.since]
    session = await harness.resume_session(folder.name)
    await session.redo()
    everything = await session.items(limit=1000)
    assert not everything.more and len(everything.items) > 20
    monkeypatch.setattr(reader, "merged", None)
    assert (await session.items(limit=12)).items == everything.items[-12:]


def test_a_snapshot_is_not_used_for_other_bytes_features_or_code(folder, monkeypatch):
    own = folder / "agents/main"
    whole = replayed(folder)
    assert not loaded(folder, Features(table.logic().all[1:])).seq
    for name in ("wire.jsonl", "spare", "snapshot"):
        sound = (own / name).read_bytes()
        half = len(sound) // 2
        for changed in (sound[:half], sound[:-1], sound[:half] + b"\0\0" + sound[half + 2 :]):
            (own / name).write_bytes(changed)
            assert not loaded(folder).seq, name
        (own / name).write_bytes(sound)
    assert loaded(folder) == whole
    monkeypatch.setattr(snapshot, "code_stamp", lambda *folders: "upgraded")
    assert not loaded(folder).seq


def test_damage_is_reported_on_either_side_of_a_snapshot(folder):
    log = folder / "agents/main/wire.jsonl"
    sound = log.read_bytes()
    lines = sound.count(b"\n")
    log.write_bytes(sound + b"{broken\n")
    assert f"skipped damaged line {lines + 1};" in restored(folder)[1][0]

    log.write_bytes(sound.replace(b"precious", b'pre"ious'))
    assert "skipped damaged line" in restored(folder)[1][0]
    (folder / "agents/main/snapshot").unlink()
    snapshot.save(str(folder), table.logic())
    assert not (folder / "agents/main/snapshot").exists()


def test_a_snapshot_does_not_repeat_the_messages_of_the_log(folder, monkeypatch):
    monkeypatch.setattr(snapshot, "RECENT_RECORDS", 0)
    stored = folder / "agents/main/snapshot"
    stored.unlink()
    snapshot.save(str(folder), table.logic())
    body = zlib.decompress(stored.read_bytes().partition(b"\n")[2])
    assert b"precious" not in body and b"sleep 0" not in body
    assert loaded(folder) == replayed(folder)


def test_packed_copies_still_restore_a_changed_count(folder, monkeypatch):
    monkeypatch.setattr(spare, "RUN", 20)
    journal = writer.Journal(str(folder))
    journal.restore(r.MAIN, table.logic())
    journal.append(r.MAIN, [r.UsageRecord("m", Usage(7700 + n, 5)) for n in range(50)], 1)
    journal.close()
    copies = folder / "agents/main/spare"
    unpacked = copies.stat().st_size
    snapshot.save(str(folder), table.logic())
    whole = replayed(folder)
    assert copies.stat().st_size < unpacked - 1000 and loaded(folder) == whole

    log = folder / "agents/main/wire.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"input":7725', b'"input":1'))
    state, problems = restored(folder)
    assert state.ledger.usage == whole.ledger.usage and "spare copy" in problems[0]


def test_no_snapshot_is_taken_in_the_middle_of_a_turn(folder):
    journal = writer.Journal(str(folder))
    before = journal.restore(r.MAIN, table.logic()).seq
    journal.append(r.MAIN, [r.TurnPrompt("id", ()), r.TurnStarted(4, "id")], 1)
    journal.close()
    snapshot.save(str(folder), table.logic())
    assert loaded(folder).seq == before
    assert restored(folder)[0].turn.id == 4
