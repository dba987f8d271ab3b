import base64
import json
import os
import pty
import stat

import pytest

from tests.importer import kimi as k
from tests.support import REPORT, logged, session_folder
from wirecode.core import records as r
from wirecode.core.agent import unfinished
from wirecode.core.fold import replay
from wirecode.core.history import UNKNOWN, history
from wirecode.features import table
from wirecode.features.goals.logic import GOALS
from wirecode.features.plan.logic import PLAN
from wirecode.features.todos.logic import TODOS, Todo
from wirecode.importer.protocols import upgrade
from wirecode.importer.run import import_kimi
from wirecode.importer.transcript import CLEARED, KEPT
from wirecode.journal import catalog, reader
from wirecode.llm.messages import Usage
from wirecode.testing import Call


@pytest.fixture
def imported(source, home, work):
    """Imports one session of these records, and returns the main agent's state."""

    def run(*records, **log):
        k.write_session(source, work, records, **log)
        assert import_kimi(str(source), str(home)).lines() == ["Imported 1 session."]
        state = replay(reader.Log(str(session_folder(home))), table.logic())
        assert not unfinished(state, table.logic()) and not state.inbox and not state.calls
        return state

    return run


def texts(state):
    wrapper = ("<system-reminder>\n", "\n</system-reminder>")
    return [m.text.removeprefix(wrapper[0]).removesuffix(wrapper[1]) for m in history(state)[0]]


def test_a_session_goes_on_under_its_id_with_the_default_for_a_lost_model(
    source, work, wirecode, model
):
    k.write_session(source, work, k.turn("one", "first"), alias="kimi-code/kimi-for-coding")
    before = k.snapshot(source)
    done = wirecode("import", "kimi")
    assert (done.returncode, done.stdout, done.stderr) == (0, "Imported 1 session.\n", "")

    model.add("second")
    done = wirecode("-S", "session_1", "-p", "two")
    assert '"kimi-code/kimi-for-coding" is no longer defined; using m' in done.stderr
    sent = [m["content"] for m in model.requests[0].json["messages"][1:]]
    assert (sent[:2], sent[-1]) == (["one", "first"], "two")
    assert k.snapshot(source) == before


async def test_thinking_goes_back_to_the_same_model_at_the_configured_effort(
    configure, imported, harness, model
):
    configure('[thinking]\neffort = "high"\n[models.t]\nprovider = "p"\nmodel = "scripted"\n'
              'capabilities = ["thinking"]')  # fmt: skip
    thought = k.part({"type": "think", "think": "hmm"})
    imported(k.said("one"), k.begin(), thought, k.part(k.text("first")), k.end(), alias="t")
    model.add("second")
    await (await harness.resume_session("session_1")).run("two")
    assert model.requests[0].json["reasoning_effort"] == "high"
    assert model.requests[0].json["messages"][2]["reasoning_content"] == "hmm"


def test_an_import_is_private_and_never_the_latest_work(source, work, home, wirecode, model):
    model.add("today's answer")
    wirecode("-p", "today's work")
    k.write_session(source, work, k.turn("one", "first"), state={"title": "Old work"})
    import_kimi(str(source), str(home))
    folder = next(home.glob("sessions/*/session_1"))
    assert {stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    new, old = catalog.sessions(str(home), str(work), table.logic())
    assert (new.title, old.title, old.turns) == ("today's work", "Old work", 1)
    assert (old.updated_at, old.last_turn_reason) == (k.START + 4000, "completed")


def test_results_come_in_call_order_and_a_killed_call_is_closed(imported):
    state = imported(
        k.said("go"),
        k.begin(),
        k.call("a"),
        k.call("b"),
        k.call("c"),
        k.result("c", "third", note="note"),
        k.said("meanwhile", "injection"),
        k.result("a", "first", isError=True),
        k.result("nobody's", "orphan"),
        *k.turn("again", "done"),
    )
    assert texts(state) == ["go", "", "first", UNKNOWN, "third\nnote", "meanwhile", "again", "done"]
    assert [m.is_error for m in history(state)[0][2:5]] == [True, True, False]


def test_a_result_may_follow_the_end_of_an_interrupted_step(imported):
    cancelled = {"type": "turn.ended", "reason": "cancelled"}
    steps = (k.begin(), k.call("a"), k.end("interrupted"), cancelled, k.result("a", "late"))
    state = imported(k.said("go"), *steps)
    assert (texts(state), state.last_ended.end.status) == (["go", "", "late"], "cancelled")


def test_a_failed_step_leaves_no_empty_reply(imported):
    failed = {"type": "turn.ended", "reason": "failed", "error": {"code": "api", "message": "400"}}
    state = imported(k.said("go"), k.begin(), k.part(k.text(" \n")), k.end("error"), failed)
    assert (texts(state), state.last_ended.end.error) == (["go"], r.Failure("api", "400"))


def test_call_ids_that_another_provider_would_refuse_are_replaced(imported):
    def step(id):
        return k.begin(), k.call(id), k.result(id, id), k.end("tool_use")

    messages = history(imported(k.said("go"), *step("a"), *step("a"), *step("fn.Read:0")))[0]
    ids = [call.id for message in messages for call in message.calls]
    assert ids == [m.call_id for m in messages if m.role == "tool"]
    assert len(set(ids)) == 3 and ids[0] == "a" and all(map(str.isidentifier, ids))


def test_protocol_1_0_nests_the_calls_of_appended_messages(imported):
    nested = {"type": "function", "id": "a", "function": {"name": "Read", "arguments": '{"n":1}'}}
    messages = (
        {"role": "assistant", "content": [], "toolCalls": [nested]},
        {"role": "tool", "toolCallId": "a", "content": [k.text("read")]},
        {"role": "assistant", "content": [k.text("done")]},
    )
    appended = ({"type": "context.append_message", "message": each} for each in messages)
    state = imported(k.said("go"), *appended, version="1.0")
    (call,) = history(state)[0][1].calls
    assert (call.name, call.parse(), texts(state)) == ("Read", {"n": 1}, ["go", "", "read", "done"])
    assert state.last_ended.end.status == "completed"


def test_old_records_go_up_to_the_newest_protocol():
    approval = {"type": "permission.record_approval_result", "result": {"scope": "session"}}
    assert upgrade(approval | {"action": "edit file"}, "1.0")["sessionApprovalRule"] == "Write"
    assert "sessionApprovalRule" not in upgrade(approval | {"action": "edit file"}, "1.2")
    assert "sessionApprovalRule" not in upgrade(
        approval | {"action": "run background command"}, "1.1"
    )
    usage = {"type": "goal.account_usage", "goalId": "g", "wallClockMs": 5, "time": 9}
    assert upgrade(usage, "1.3") == {
        "type": "goal.update",
        "wallClockMs": 5,
        "time": 9,
        "wallClockResumedAt": 9,
    }


def test_the_older_compaction_keeps_a_tail_that_can_be_undone(imported):
    turns = [*k.turn("one", "first"), *k.turn("two", "second"), *k.turn("three", "third")]
    state = imported(*turns, k.compaction("summary", compactedCount=2), k.undo(1), k.undo(2))
    assert texts(state) == ["summary", "two", "second"]


def test_a_second_older_compaction_counts_the_first_summary(imported):
    state = imported(
        *k.turn("one", "first"),
        k.compaction("early", compactedCount=2),
        *k.turn("two", "second"),
        *k.turn("three", "third"),
        k.compaction({"role": "assistant", "content": [k.text("late")]}, count=3),
    )
    assert texts(state) == ["late", "three", "third"]


def test_the_newer_compaction_keeps_every_prompt_before_the_summary(imported):
    state = imported(
        *k.turn("one;", "first"),
        k.said("a reminder", "injection"),
        k.compaction("early", keptUserMessageCount=1),
        *k.turn("two;", "second"),
        k.said("steer;", inTurn=True),
        k.compaction("short", contextSummary="late", keptUserMessageCount=3),
        k.undo(1),
        *k.turn("three", "third"),
    )
    assert texts(state) == [KEPT, "one;two;steer;", "late", "three", "third"]


def test_over_20000_tokens_of_prompts_keep_their_start_and_end(imported):
    turns = [*k.turn("a" * 4000, "1"), *k.turn("b" * 100_000, "2"), *k.turn("界" * 1000, "3")]
    state = imported(*turns, k.compaction("summary", keptUserMessageCount=3))
    *head, gap, tail, last = (part.text for part in history(state)[0][1].content)
    assert (head, tail, last) == (["a" * 4000, "b" * 4000], "b" * 68_000, "界" * 1000)
    assert "left out" in gap


def test_a_cleared_conversation_stays_cleared(imported):
    state = imported(*k.turn("one", "first"), {"type": "context.clear"}, *k.turn("two", "second"))
    assert texts(state) == [CLEARED, "two", "second"]


def test_a_branch_is_undone_once_with_its_own_reminders_and_todos(imported):
    todos = {"type": "tools.update_store", "key": "todo"}
    state = imported(
        *k.turn("one", "first"),
        todos | {"value": [{"title": "kept", "status": "done"}]},
        k.said("about two", "injection", ownerPromptId="two"),
        *k.turn("two", "second"),
        todos | {"value": []},
        k.said("steer", inTurn=True),
        k.said("a task ended", "task"),
        *k.turn("three", "third"),
        {"type": "agent.switched", "branch": "b1", "base": {"branch": "main", "line": 6}},
        k.undo(2),
        k.undo(5),
        *k.turn("instead", "fourth"),
    )
    assert texts(state) == ["one", "first", "instead", "fourth"]
    assert TODOS.of(state) == (Todo("kept", "done"),)


async def test_an_imported_turn_can_be_undone_here(imported, harness, model):
    imported(*k.turn("one", "first"), *k.turn("two", "second"))
    session = await harness.resume_session("session_1")
    assert (await session.rewind(1)).prompt == "two"
    model.add("third")
    await session.run("three")
    assert "one" in model.requests[0].user_texts and "two" not in model.requests[0].user_texts


def test_usage_comes_along_and_permissions_and_running_goals_do_not(imported):
    usage = {"inputOther": 1, "inputCacheRead": 20, "inputCacheCreation": 300, "output": 4}
    state = imported(
        {"type": "permission.set_mode", "mode": "auto"},
        {"type": "permission.record_approval_result", "sessionApprovalRule": "Bash"},
        {"type": "plan_mode.enter"},
        {"type": "goal.create", "goalId": "g", "objective": "win"},
        {"type": "goal.update", "status": "active"},
        *k.turn("one", "first"),
        {"type": "usage.record", "model": "m", "usage": usage},
    )
    ledger = state.ledger
    goal = GOALS.of(state).goal
    assert (ledger.usage, ledger.mode, ledger.grants) == (Usage(321, 4, 20, 300), None, [])
    assert (goal.objective, goal.status, PLAN.of(state)) == ("win", "paused", True)


def test_images_are_stored_and_a_missing_one_is_named(source, home, work):
    urls = ("blobref:image/png;ab", f"data:image/gif;base64,{base64.b64encode(b'GIF').decode()}")
    images = [
        {"type": "image_url", "imageUrl": {"url": u}} for u in (*urls, "blobref:image/png;cd")
    ]
    blobs = k.write_session(source, work, [k.said(images)]) / "agents/main/blobs"
    blobs.mkdir()
    (blobs / "ab").write_bytes(b"PNG")
    import_kimi(str(source), str(home))
    *stored, missing = logged(home, r.TurnPrompt)[0].input
    found = [(m.mime, (session_folder(home) / "blobs" / m.blob).read_bytes()) for m in stored]
    assert found == [("image/png", b"PNG"), ("image/gif", b"GIF")]
    assert "not stored" in missing.text


async def test_a_subagent_comes_along_and_can_be_resumed(source, home, work, harness, model):
    delegation = k.call("a", "Agent", prompt="look", description="look around")
    late = {"time": k.START + 60_000}
    answer = k.result("a", "agent_id: agent-0\n[summary]\nseen") | late
    folder = k.write_session(source, work, [k.said("go"), k.begin(), delegation, answer, k.end()])
    brief = k.said("look", "system_trigger", name="subagent")
    bound = {"type": "profile.bind", "profileName": "explore"}
    k.write_log(folder, "agent-0", [bound, brief, *k.turn("", "seen")[1:]], start=k.START + 9000)
    import_kimi(str(source), str(home))

    records = logged(home)
    assert [record.seq for record in records] == list(range(1, len(records) + 1))
    child = [record.seq for record in records if record.agent == "agent-0"]
    spawned = records[child[0] - 2]
    finished = records[child[-1]]
    assert (spawned.call_id, spawned.profile, spawned.description) == (
        "a",
        "explore",
        "look around",
    )
    assert finished.status == "completed"

    resume = Call("Agent", {"prompt": "more", "description": "more", "resume": "agent-0"})
    model.add(resume, REPORT, "done")
    assert await (await harness.resume_session("session_1")).run("ask it again") == "done"
    assert [m["content"] for m in model.requests[1].json["messages"][1:3]] == ["look", "seen"]


def test_damage_is_reported_and_stops_nothing_else(source, home, work, wirecode):
    logs = {
        id: k.write_session(source, work, k.turn(id, "answer"), id) / "agents/main/wire.jsonl"
        for id in ("garbage", "lost", "mistyped", "scratched", "torn", "whole")
    }
    k.write_session(source, work, k.turn("newer", "answer"), "newer", version="1.6")
    logs["garbage"].write_bytes(b"\x00\xff\n[1]\n")
    logs["lost"].unlink()
    logs["mistyped"].write_text(logs["mistyped"].read_text().replace('"m"', "7"))
    logs["scratched"].write_text(logs["scratched"].read_text().replace("\n", "\n{oops\n", 1))
    logs["torn"].write_bytes(logs["torn"].read_bytes()[:-20])

    done = wirecode("import", "kimi")
    first, *rest = done.stdout.splitlines()
    assert (done.returncode, first) == (1, "Imported 4 sessions.")
    expected = (
        ("Note", "newer/agents/main/wire.jsonl: protocol 1.6"),
        ("Note", "scratched/agents/main/wire.jsonl: line 2 is damaged"),
        ("Note", "torn/agents/main/wire.jsonl: line 6 is damaged or unfinished"),
        *(("Failed", f"/{id}") for id in ("garbage", "lost", "mistyped")),
    )
    for line, (kind, words) in zip(rest, expected, strict=True):
        assert line.startswith(kind) and words in line
    for folder in home.glob("sessions/*/*"):
        assert texts(replay(reader.Log(str(folder)))) == [folder.name, "answer"]
    assert not list(home.glob(".import-*"))


def test_an_impossible_time_costs_nothing(imported):
    state = imported(k.said("one") | {"time": 10**30})
    assert (texts(state), state.time) == (["one"], k.START + 1000)


def test_an_early_session_finds_its_folder_in_the_index(source, home, work):
    (k.write_session(source, work, k.turn("one", "first")) / "state.json").write_text("{}")
    entry = json.dumps({"sessionId": "session_1", "workDir": "/early"})
    (source / "session_index.jsonl").write_text(f"torn\n{entry}\n")
    import_kimi(str(source), str(home))
    (info,) = catalog.sessions(str(home), "/early", table.logic())
    assert info.work_dir == "/early"


def test_a_second_run_adds_only_new_sessions(source, home, work):
    log = k.write_session(source, work, k.turn("one", "first")) / "agents/main/wire.jsonl"
    import_kimi(str(source), str(home))
    before = k.snapshot(home)
    k.write_session(source, work, k.turn("two", "second"), "session_2")
    lines = import_kimi(str(source), str(home)).lines()
    assert lines == ["Imported 1 session.", "Already here: 1 session."]
    assert before.items() < k.snapshot(home).items()

    os.utime(log, (2**32, 2**32))
    assert "session_1 changed in Kimi Code" in import_kimi(str(source), str(home)).lines()[-1]


def test_a_terminal_shows_a_progress_bar(source, work, wirecode):
    for id in "ab":
        k.write_session(source, work, k.turn("one", "first"), id)
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as screen:
        assert wirecode.start("import", "kimi", stderr=terminal).wait() == 0
        assert f"[{'#' * 15:<30}] 1/2 sessions\r[{'#' * 30}] 2/2".encode() in screen.read(999)
    os.close(terminal)
