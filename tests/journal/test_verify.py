import pytest

from tests.support import session_folder
from wirecode.core import records as r
from wirecode.core.logic import NO_FEATURES
from wirecode.journal.files import store_blob
from wirecode.journal.verify import verify
from wirecode.journal.writer import Journal
from wirecode.llm.messages import Media
from wirecode.testing import Call


@pytest.fixture
async def folder(session, model, home):
    model.add(Call("Glob", {"pattern": "*"}), "done")
    await session.run("hello")
    await session.close()
    return session_folder(home)


@pytest.mark.parametrize(
    ("marker", "harm", "problem"),
    [
        (b"turn.started", lambda line: b"\0\0\n", "is damaged"),
        (b"usage.record", lambda line: b"", "is followed by"),
        (b"usage.record", lambda line: line * 2, "is used twice"),
        (b"tool.result", lambda line: b"", "has no result"),
        (b"tool.result", lambda line: line * 2, "belongs to no open call"),
        (b"turn.ended", lambda line: line[:-5], "last line is unfinished"),
        (b'"cache_key":', lambda line: b"", "cannot be rebuilt"),
    ],
)
async def test_harm_to_a_log_is_named_and_left_as_it_is(folder, marker, harm, problem):
    assert verify(str(folder)).problems == []
    log = folder / "agents/main/wire.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    harmed = b"".join(harm(line) if marker in line else line for line in lines)
    log.write_bytes(harmed)
    assert problem in "\n".join(verify(str(folder)).problems)
    assert log.read_bytes() == harmed


async def test_blobs_are_checked_against_their_names(folder):
    lost, changed = (store_blob(str(folder), data) for data in (b"one", b"two"))
    journal = Journal(str(folder))
    journal.restore("main", NO_FEATURES)
    journal.append("main", [r.TurnPrompt("p", (Media("a/b", lost), Media("a/b", changed)))], now=1)
    journal.close()
    (folder / "blobs" / lost).unlink()
    (folder / "blobs" / changed).write_text("other")
    assert {problem.rpartition("/")[2] for problem in verify(str(folder)).problems} == {
        f"{lost} is missing",
        f"{changed} is damaged",
    }
