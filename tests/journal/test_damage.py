"""Whatever happens to one line of a log, the session is no looser and no old undo runs again."""

import json
import os
import random
import resource
import shutil
import zlib

import pytest

from tests.support import session_folder
from wirecode.core import records as r
from wirecode.core.fold import replay
from wirecode.features import table
from wirecode.journal import lines as log_lines
from wirecode.journal import reader
from wirecode.journal.files import sync_paths
from wirecode.journal.writer import Journal
from wirecode.llm.messages import Usage
from wirecode.testing import Call


@pytest.fixture
async def log(harness, home, model):
    """Of a session that began loose, undid a turn, worked on, and was then tightened."""
    session = await harness.create_session(mode="yolo", max_steps=9, max_tokens=10**6)
    for name in ("undone", "kept"):
        model.add(Call("Write", {"path": "f", "content": name}), "ok")
        await session.run(name)
        if name == "undone":
            await session.rewind()
    await session.set_plan(True)
    await session.set_mode("manual")
    await session.close()
    journal = Journal(str(session_folder(home)))
    journal.restore(r.MAIN, table.logic())
    journal.append(r.MAIN, [r.ConfigUpdate(sandbox=True)], 1)
    journal.close()
    return session_folder(home) / "agents/main/wire.jsonl"


def restrictions(state):
    ledger = state.ledger
    return {
        "mode": ledger.mode,
        "read only": table.logic().read_only(state),
        "sandbox": state.setup.sandbox,
        "limits": ledger.limits,
        "spent": ledger.usage,
        "grants": ledger.grants,
        "features": ledger.features,
        "rewinding": state.past.rewinding,
    }


def lost(line, chance):
    return b""


def garbled(line, chance):
    at = chance.randrange(len(line) - 4)
    return line[:at] + b"\0\xff\0" + line[at + 3 :]


def joined_to_the_next(line, chance):
    return line[:-1] + b"#"


def retyped(line, chance):
    at = len('{"type":"') + chance.randrange(4)
    return line[:at] + b"X" + line[at + 1 :]


def renumbered(line, chance):
    return line.replace(b'"seq":', b'"seq":9', 1)


def one_letter_changed(line, chance):
    at = chance.choice([at for at, byte in enumerate(line) if chr(byte).isalnum()])
    return line[:at] + (b"8" if line[at] == ord("9") else b"9") + line[at + 1 :]


@pytest.mark.parametrize(
    "harm", [lost, garbled, joined_to_the_next, retyped, renumbered, one_letter_changed]
)
async def test_damage_to_any_one_line_loosens_nothing(log, tmp_path, harm):
    chance = random.Random(19)
    folder = log.parents[2]
    before = restrictions(replay(reader.Log(str(folder)), table.logic()))
    assert before["read only"] and before["sandbox"] and before["mode"].mode == "manual"
    lines = log.read_bytes().splitlines(keepends=True)
    for at in range(1, len(lines)):
        copy = shutil.copytree(folder, tmp_path / str(at))
        damaged = [*lines[:at], harm(lines[at], chance), *lines[at + 1 :]]
        (copy / "agents/main/wire.jsonl").write_bytes(b"".join(damaged))
        for opening in ("first", "again"):
            journal = Journal(str(copy))
            state = journal.restore(r.MAIN, table.logic())
            journal.append(r.MAIN, [r.SessionUpdate(title=opening)], 1)
            journal.close()
            assert restrictions(state) == before, (opening, lines[at])
            # A changed letter in the conversation leaves a line as good as any.
            assert journal.take_problems() or harm is one_letter_changed, (opening, lines[at])


@pytest.mark.parametrize("has_spare", [True, False])
async def test_a_damaged_end_of_an_undo_does_not_undo_newer_work(log, harness, work, has_spare):
    log.write_bytes(log.read_bytes().replace(b'{"type":"rewind",', b"?"))
    if not has_spare:
        log.with_name("spare").unlink()
    session = await harness.resume_session(needs_model=False)
    await session.finish_rewind()
    assert (work / "f").read_text() == "kept"
    assert (await session.rewind_points())[0].prompt == "kept"


async def test_a_damaged_log_without_a_spare_copy_opens_in_manual_mode(log, harness):
    log.write_bytes(log.read_bytes().replace(b'"mode":"manual"', b"?"))
    log.with_name("spare").unlink()
    session = await harness.resume_session(needs_model=False, keep_mode=True)
    assert (await session.status()).mode == "manual"
    assert "check the mode" in session.notices[0]


async def test_a_damaged_spare_copy_changes_nothing(log):
    spare = log.with_name("spare")
    spare.write_bytes(spare.read_bytes().replace(b"manual", b"yolo"))
    read = reader.Log(str(log.parents[2]))
    assert replay(read).ledger.mode.mode == "manual"
    assert not read.damage


@pytest.mark.parametrize("whole", [False, True], ids=["its figures", "all of it, as 0.2.0 did"])
def test_a_changed_count_of_tokens_is_taken_from_a_copy_of(tmp_path, whole):
    spent = r.UsageRecord("a model", Usage(700, 5, 3, 2), cost=0.25, aside=True)
    journal = Journal(str(tmp_path))
    journal.append("agent-0", [r.StepBegin(), spent], 1)
    journal.close()
    log = tmp_path / "agents/agent-0/wire.jsonl"
    if whole:
        body = b"2 %b\n" % log.read_bytes().splitlines()[-1]
        log.with_name("spare").write_bytes(b"%08x %b" % (zlib.crc32(body), body))
    for damaged in (False, True):
        read = reader.Log(str(tmp_path), "agent-0")
        assert list(read)[-1] == spent
        assert bool(read.damage) == damaged
        log.write_bytes(log.read_bytes().replace(b"700", b"100"))


async def test_long_lines_are_read_and_longer_ones_skipped(log, monkeypatch):
    monkeypatch.setattr(log_lines, "CHUNK", 64)
    monkeypatch.setattr(log_lines, "LONGEST_LINE", 2000)
    read = reader.Log(str(log.parents[2]))
    numbers = [record.seq for record in read]
    lines = log.read_bytes().splitlines()[1:]
    assert numbers == [json.loads(line)["seq"] for line in lines if len(line) < 2000]
    assert read.damage.skipped


def test_a_huge_unfinished_line_is_not_read_into_memory(wirecode, home, model):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))

    model.add("one", "two")
    wirecode("-p", "first")
    os.truncate(session_folder(home) / "agents/main/wire.jsonl", 400 << 20)
    assert "first" in wirecode("session", "list", preexec_fn=cap).stdout
    assert wirecode("-c", "-p", "next", preexec_fn=cap).stdout == "two\n"


def test_a_sync_that_fails_names_its_file(tmp_path, monkeypatch):
    def failing(descriptor):
        raise OSError(5, "Input/output error")

    (log := tmp_path / "wire.jsonl").touch()
    monkeypatch.setattr("wirecode.journal.files.flush", failing)
    with pytest.raises(OSError, match=r"Input/output error: .*wire\.jsonl"):
        sync_paths([str(log)])
