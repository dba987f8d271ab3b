"""`version-1/` was written by the first release, and must never be edited."""

import re
import shutil
from pathlib import Path

import pytest

from wirecode.core import records as r
from wirecode.core.events import event_types
from wirecode.core.fold import replay
from wirecode.core.history import history
from wirecode.features import table
from wirecode.journal import layout, reader
from wirecode.journal.writer import Journal

STORED = Path(__file__).with_name("version-1")


@pytest.fixture
def folder(home):
    return shutil.copytree(STORED, home / "sessions/wd_project/stored")


def test_every_record_of_version_1_still_reads():
    records = list(reader.merged(str(STORED)))
    lines = sum(len(log.read_bytes().splitlines()) - 1 for log in STORED.glob("agents/*/*.jsonl"))
    assert len(records) == lines
    assert len({record.type for record in records}) == 40


async def test_a_version_1_session_goes_on(folder, harness, model):
    session = await harness.resume_session("stored")
    status = await session.status()
    assert (status.title, status.plan) == ("A stored session", True)
    assert "complete" in (await session.run_command("/goal status")).text
    assert [agent.id for agent in status.agents] == ["main", "agent-0"]
    assert [todo.title for todo in status.checklist] == ["Edit it"]
    model.add("ok")
    await session.run("Again.")
    body = model.requests[0].body.decode()
    assert all(text in body for text in ("We changed a.txt.", "Changed 日本語.", "Last words."))
    assert "To be undone." not in body


def test_old_records_migrate_a_version_at_a_time(folder, monkeypatch):
    def appending(mark):
        def migrate(record):
            if isinstance(record, r.SessionUpdate) and record.title:
                record.title += mark
            return record

        return lambda: migrate

    log = folder / "agents/main/wire.jsonl"
    before, messages = log.read_bytes(), history(replay(reader.Log(str(folder))))
    monkeypatch.setattr(reader, "VERSION", 3)
    monkeypatch.setattr(layout, "VERSION", 3)
    monkeypatch.setattr(reader, "MIGRATIONS", {1: appending(" 2"), 2: appending(" 3")})
    journal = Journal(str(folder))
    state = journal.restore("main", table.logic())
    assert state.ledger.title == "A stored session 2 3" and history(state) == messages
    journal.append("main", [r.SessionUpdate(title="new")], now=1)
    journal.close()
    assert log.read_bytes().startswith(
        before + b'{"type":"metadata","format":"wirecode","version":3}'
    )
    assert replay(reader.Log(str(folder))).ledger.title == "new"


def test_the_manual_describes_every_event_and_field():
    page = (Path(__file__).parents[2] / "docs/reference/log-format.md").read_text()
    rows = re.findall(r"^\| `([\w.]+)` \| `(\w+)` \|([^|]*)\|", page, re.MULTILINE)
    described = {tag: (name, tuple(re.findall(r"`(\w+)`", fields))) for tag, name, fields in rows}
    of_features = table.logic().record_types
    kinds = {
        kind.__struct_config__.tag: (kind.__name__, kind.__match_args__)
        for kind in (*event_types(), *of_features)
    }
    assert described.items() <= kinds.items()
    assert {
        kind.__struct_config__.tag for kind in (*r.record_types(), *of_features)
    } <= described.keys()
