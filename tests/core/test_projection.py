"""The items that every client renders, live and from a log."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support import REPORT, session_folder, until
from wirecode import WirecodeError
from wirecode.core import items as i
from wirecode.core.events import AssistantDelta
from wirecode.core.transcript import Transcript
from wirecode.features.table import logic
from wirecode.journal import reader
from wirecode.testing import Call, Fail, Reply

VERSION_1 = Path(__file__).parents[1] / "journal/version-1"
DELEGATE = Call("Agent", {"prompt": "look around", "description": "scout"})


def replayed(folder):
    return Transcript(logic(), reader.merged(str(folder))).items()


def only(kind, items):
    return [item for item in items if isinstance(item, kind)]


def latest(updates):
    """What a client holds after these updates."""
    return list({item.id: item for item in updates}.values())


def test_a_version_1_log_has_its_items():
    items = replayed(VERSION_1)
    assert [(item.agent, item.text, item.undone) for item in only(i.Prompt, items)] == [
        ("main", "Change a.txt.", False),
        ("main", "Be careful.", False),
        ("agent-0", "Check it.", False),
        ("main", "Finish.", False),
        ("main", "Change it again.", True),
        ("main", "One more.", False),
    ]
    edit = next(call for call in only(i.Call, items) if call.name == "Edit")
    assert (edit.tool_kind, edit.headline, edit.state) == ("edit", "a.txt", "done")
    assert "+two" in edit.display.body
    assert [item.state for item in only(i.Subagent, items)] == ["completed"]
    assert [item.state for item in only(i.Compaction, items)] == ["done", "cancelled"]
    assert only(i.Checklist, items)[0].entries == (i.Check("Edit it", "in_progress"),)
    assert {item.state for item in only(i.Reply, items)} == {"done", "discarded"}


def test_an_item_keeps_its_id_kind_and_place_as_the_log_grows():
    transcript = Transcript(logic())
    known = []
    for record in reader.merged(str(VERSION_1)):
        changed = transcript.add(record)
        assert all(item.updated == record.seq for item in changed)
        now = [(item.id, type(item), item.agent) for item in transcript.items()]
        assert now[: len(known)] == known
        known = now
    assert len(only(i.Call, transcript.items())) == 10


async def test_live_items_are_those_of_the_replayed_log(harness, model, work, home):
    updates = []
    session = await harness.create_session(on_item=updates.append, on_approval=lambda _: True)
    write = Call("Write", {"path": "a.txt", "content": "a"})
    todos = Call("TodoList", {"todos": [{"title": "write", "status": "done"}]})
    model.add(Fail(500, "a hiccup", {"retry-after": "0"}), Reply("Hm.", calls=[write, todos]))
    model.add(DELEGATE, REPORT, "Done.", "a summary")
    await session.shell("echo mine")
    await session.run("go")
    await session.compact()
    await session.idle()
    model.hold("never ends")
    await session.prompt("more")
    await until(lambda: len(model.requests) == 7)
    await session.cancel()
    await session.idle()

    items = replayed(session_folder(home))
    assert latest(updates) == items
    states = [item.state for item in only(i.Call, updates) if item.name == "Write"]
    assert states == ["waiting", "asking", "waiting", "running", "done"]
    assert [(item.state, item.output.strip()) for item in only(i.Shell, items)] == [
        ("done", "mine")
    ]
    assert "streaming" not in {item.state for item in only(i.Reply, items)}


async def test_pages_go_back_to_the_start_without_a_gap(session, model, home):
    model.add("one", DELEGATE, REPORT, "two")
    await session.run("first")
    await session.run("second")
    page = await session.items(limit=3)
    found = page.items
    while page.more:
        page = await session.items(before=found[0].id, limit=3)
        assert 0 < len(page.items) <= 3
        found = page.items + found
    assert found == [item for item in replayed(session_folder(home)) if item.agent == "main"]
    child = await session.items(agent="agent-0")
    assert [item.text for item in only(i.Reply, child.items)] == [REPORT]
    with pytest.raises(WirecodeError, match='no item "nope"'):
        await session.items(before="nope")
    with pytest.raises(WirecodeError, match='no agent "nope"'):
        await session.items(agent="nope")


async def test_a_client_that_joins_in_mid_reply_gets_the_text_so_far(harness, session, model):
    events = []
    session.on_event(events.append)
    held = model.hold(Reply("So far so good.", thinking="Hm."))
    await session.prompt("go")
    await until(lambda: "".join(e.text for e in only(AssistantDelta, events)) == "So far so good.")
    updates = []
    late = await harness.resume_session(session.id, on_item=updates.append, past_items=50)
    (partial,) = only(i.Reply, updates)
    assert (partial.state, partial.text, partial.thinking) == (
        "streaming",
        "So far so good.",
        "Hm.",
    )
    assert [item.text for item in only(i.Prompt, updates)] == ["go"]
    held.release()
    await late.idle()
    (whole,) = only(i.Reply, latest(updates))
    assert (whole.id, whole.state) == (partial.id, "done")


async def test_a_rewind_marks_its_turn_and_subagents_until_a_redo(harness, session, model, home):
    model.add("kept", DELEGATE, REPORT, "regretted")
    await session.run("first")
    await session.run("second")
    before = replayed(session_folder(home))

    await session.rewind()
    *items, rewound = replayed(session_folder(home))
    assert (rewound.turns, rewound.redo) == ((2,), False)
    assert [replace(item, undone=False) for item in items] == before
    for item in items:
        assert item.undone == (item.agent != "main" or item.turn == 2), item
    past = []
    await harness.resume_session(session.id, on_item=past.append, past_items=50)
    assert [item.text for item in only(i.Prompt | i.Reply, past)] == ["first", "kept"]

    await session.redo()
    *items, _, redone = replayed(session_folder(home))
    assert redone.redo
    assert items == before


async def test_a_rewind_of_files_alone_leaves_the_items(harness, model, home):
    session = await harness.create_session(mode="auto")
    model.add(Call("Write", {"path": "a.txt", "content": "a"}), "written")
    await session.run("write")
    await session.rewind(conversation=False)
    items = replayed(session_folder(home))
    assert only(i.Rewound, items)[0].files_only
    assert not any(item.undone for item in items)


async def test_a_call_that_takes_only_numbers_is_known_by_them(session, model):
    model.add(Call("sum", {"a": 1, "b": 2.5}), "ok")
    await session.run("add")
    (call,) = (item for item in (await session.items()).items if isinstance(item, i.Call))
    assert call.headline == "a: 1, b: 2.5"
