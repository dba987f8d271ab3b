import json
import shutil
from pathlib import Path

from tests.support import REPORT, logged, session_folder, until
from wirecode.core import records as r
from wirecode.core.fold import apply
from wirecode.core.state import State
from wirecode.core.text import to_json
from wirecode.features.table import logic
from wirecode.journal import reader
from wirecode.sdk.recording import Recordings
from wirecode.testing import Call
from wirecode.testing.script import Held
from wirecode.vis.views import VIEWS, Query, Views


def opened(home):
    return Views(Recordings(str(home)), session_folder(home).name)


def recorded(home):
    return opened(home).recording


def ask(views, name, **query):
    return json.loads(to_json(VIEWS[name](views, Query(**query))))


async def test_the_state_at_every_record_is_that_of_a_replay_from_the_start(story, home, model):
    for number in range(20):  # long enough to need snapshots
        model.add(Call("Bash", {"command": f"echo {number} > a.txt"}), "written")
        await story.run(f"again {number}")
        await story.shell("true")
    recording = recorded(home)
    states = {}
    assert len(recording.records) > 300
    for record in logged(home):
        state = states.setdefault(record.agent, State())
        apply(state, record, logic())
        found = recording.state_at(record.agent, record.seq)
        found.ledger.call_ids = state.ledger.call_ids
        assert found == state


async def test_spans_show_what_ran_side_by_side_and_what_was_rewound(story, home):
    views = opened(home)
    spans = {(span.agent, span.label): span for span in views.outline.spans}
    a, b = spans["main", "Read a.txt"], spans["main", "Read b.txt"]
    assert a.start < b.end and b.start < a.end
    call, child = spans["main", "Agent scout"], spans["agent-0", "step 1"]
    assert call.start < child.start < child.end < call.end
    assert spans["main", "compaction"].start < spans["main", "step 7 · summary"].start
    assert ("main", "step 8") in spans  # as `session request --step` counts
    assert all(span.end for span in spans.values())
    assert views.recording.undone == {logged(home, r.TurnStarted)[2].seq}


async def test_all_of_a_rewound_background_subagent_is_marked(session, model, home):
    def script(request):
        return child if request.user_texts[0] == "help" else "ok"

    child = Held(REPORT)
    model.script = script
    model.add(Call("Agent", {"prompt": "help", "description": "aid", "run_in_background": True}))
    await session.prompt("go")
    await until(lambda: logged(home, r.TurnEnded))
    child.release()
    await session.idle()
    await session.rewind()
    views = opened(home)
    rows = [row for row in views.outline.rows if row.agent != "main" or "agent." in row.type]
    assert "agent.finished" in {row.type for row in rows}
    assert [row for row in rows if row.part_of not in views.recording.undone] == []


async def test_a_redo_brings_a_turn_back(session, model, home):
    model.add("hello")
    await session.run("hi")
    await session.rewind()
    recording = recorded(home)
    assert recording.undone
    await session.redo()
    recording.catch_up()
    assert not recording.undone


async def test_following_reads_only_whole_new_lines(story, home):
    await story.close()
    expected = list(reader.merged(str(session_folder(home))))
    path = session_folder(home) / "agents/main/wire.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    recording = recorded(home)
    assert recording.records == expected[:-1]
    last = whole.rindex(b"\n", 0, -1) + 1
    path.write_bytes(b"x" * last + whole[last:])  # reading any of that again would fail
    recording.catch_up()
    path.write_bytes(whole)
    assert recording.records == expected


async def test_a_running_call_is_shown_as_running(story, home):
    views = opened(home)
    at = next(
        i
        for i, row in enumerate(views.outline.rows)
        if row.text == "Read a.txt" and row.type == "tool.call"
    )
    context = ask(views, "context", at=at, last=99)
    assert context["open"][0]["phase"] == "running"
    assert context["last"][-1]["role"] == "assistant"


async def test_commands_limits_and_the_slices_of_features_are_shown(harness, home):
    session = await harness.create_session(max_steps=7, plan=True)
    await session.shell("echo hello")
    views = opened(home)
    rows = {row.type: row.text for row in views.outline.rows}
    assert "max_steps=7" in rows["limits.update"]
    assert rows["shell.started"] == "! echo hello"
    assert [span.label for span in views.outline.spans if span.end] == ["! echo hello"]
    state = ask(views, "state", at=len(views.outline.rows) - 1)
    assert state["features"]["plan"] is True
    assert state["badges"] == ["plan"]


async def test_records_of_unknown_features_are_shown_as_they_are(story, home):
    await story.close()
    lines = [
        {"type": "ext", "name": "cron.set", "data": {"every": 5}, "seq": 1000, "time": 1},
        {"type": "memory.saved", "facts": ["tabs"], "seq": 1001, "time": 1},
    ]
    with open(session_folder(home) / "agents/main/wire.jsonl", "a") as log:
        log.writelines(f"{json.dumps(line)}\n" for line in lines)
    views = opened(home)
    assert [(row.type, row.text) for row in views.outline.rows[-2:]] == [
        ("ext", 'cron.set {"every":5}'),
        ("memory.saved", 'facts=["tabs"]'),
    ]
    count = len(views.outline.rows)
    assert [ask(views, "record", at=at) for at in (count - 2, count - 1)] == lines
    assert ask(views, "search", text="tabs", at=count - 2) == [count - 1]


def test_every_view_opens_at_every_record_of_a_version_1_log(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "journal/version-1", tmp_path / "sessions/wd/old")
    views = opened(tmp_path)
    phases = set()
    for at, row in enumerate(views.outline.rows):
        shown = {name: ask(views, name, at=at, agent=row.agent) for name in VIEWS}
        assert shown["record"]["seq"] == row.seq
        phases.add(shown["state"]["phase"])
    assert {"idle", "thinking", "acting", "retrying", "compacting"} <= phases
