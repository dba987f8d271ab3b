"""Whatever decides the next effect is in the log, and so survives a crash."""

import asyncio
import json

import pytest

from tests.engine.test_gate import needs_bubblewrap
from tests.support import REPORT, alive, bash, git, logged, until
from wirecode import Approval, WirecodeError
from wirecode.core import records as r
from wirecode.testing import Call, Reply

WAITING = "echo begun; echo $$ > pid; mv pid ready; until [ -e go ]; do sleep 0.01; done"


async def asked(session):
    while not (asks := (await session.status()).asks):
        await asyncio.sleep(0.005)
    return asks[0]


async def test_a_call_does_not_overtake_one_that_awaited_approval(
    harness, configure, crash, model, work
):
    configure('[permission]\nallow = ["Bash(rm *)"]')
    (work / "data").write_text("precious")
    model.add([bash("cp data backup"), bash("rm data")], "ok")
    session = await harness.create_session(approvals=True)
    await session.prompt("go")
    await asked(session)

    session = await crash(session, approvals=True)
    await session.recover()
    ask = await asked(session)
    await asyncio.sleep(0.2)
    await session.approve(ask.id)
    await session.idle()
    assert {path.name: path.read_text() for path in work.iterdir()} == {"backup": "precious"}


async def test_a_new_mode_settles_an_approval_from_before_a_crash(harness, crash, model, work):
    model.add(bash("touch a"), "ok")
    session = await harness.create_session(approvals=True)
    await session.prompt("go")
    await asked(session)
    session = await crash(session, approvals=True)
    await session.recover()
    await session.set_mode("yolo")
    assert (await session.idle()).text == "ok" and (work / "a").exists()


async def test_hooks_hear_what_an_approval_from_before_a_crash_was_about(
    harness, configure, crash, model, work
):
    configure('[[hooks]]\nevent = "PermissionResult"\ncommand = "cat > ../p; mv ../p ../heard"')
    model.add(bash("touch a"), "ok")
    session = await harness.create_session(approvals=True)
    await session.prompt("go")
    await asked(session)
    session = await crash(session, on_approval=lambda ask: False)
    await session.recover()
    await until((work.parent / "heard").exists)
    heard = json.loads((work.parent / "heard").read_text())
    assert (heard["action"], heard["decision"]) == ("touch a", "rejected")


async def test_the_users_command_is_logged_before_it_ends(session, crash, model, work):
    running = asyncio.create_task(session.shell(WAITING))
    await until((work / "ready").exists)
    await until(lambda: any("begun" in p.read_text() for p in work.parent.rglob("shell-*.log")))
    session = await crash(session)
    await asyncio.gather(running, return_exceptions=True)
    model.add("ok")
    await session.run("what happened?")
    told = model.requests[0].user_texts[0]
    assert WAITING in told and "begun\n" in told and "ended when Wirecode did" in told


async def test_the_users_command_can_be_cancelled_after_its_caller_gave_up(session, home, work):
    running = asyncio.create_task(session.shell(WAITING))
    await until((work / "ready").exists)
    running.cancel()
    await session.cancel()
    assert not alive(int((work / "ready").read_text()))
    assert "begun" in logged(home, r.ShellEnded)[0].output


async def test_the_users_command_leaves_a_crashed_turn_for_later(session, crash, model):
    held = model.hold("lost")
    await session.prompt("go")
    await until(held.reached.is_set)
    session = await crash(session)
    assert await session.shell("echo mine") == "mine\n"
    assert (await session.status()).pending and len(model.requests) == 1
    model.add("found")
    assert await session.recover() and (await session.idle()).text == "found"


async def test_only_the_running_command_goes_to_the_background(session, model, home, work):
    steps = [bash(WAITING), bash("sleep 0.2; echo test >> order"), bash("echo deploy >> order")]
    model.add(steps, "ok")
    await session.prompt("go")
    await until((work / "ready").exists)
    await session.to_background()
    await session.idle()
    assert (work / "order").read_text() == "test\ndeploy\n"
    assert len(logged(home, r.TaskStarted)) == 1


async def test_a_command_that_died_in_a_crash_is_closed_by_recovery(session, crash, model, home):
    model.add(bash("sleep 600", timeout=0.05), "started")
    await session.run("go")
    session = await crash(session)
    status = await session.status()
    assert (status.tasks[0].status, status.pending) == ("interrupted", True)
    assert await session.recover()
    await session.idle()
    status = await session.status()
    assert (status.tasks[0].status, status.pending) == ("cancelled", False)
    model.add("ok")
    await session.run("and?")
    assert "it ended when Wirecode did" in model.requests[-1].user_texts[-2]


async def test_limits_hold_after_a_crash_and_lapse_with_a_word(harness, crash, model):
    model.add(Reply(calls=[bash("true")], usage={"input": 600}))
    held = model.hold("lost")
    session = await harness.create_session(max_tokens=1000)
    await session.prompt("go")
    await until(held.reached.is_set)
    session = await crash(session)
    model.add(Reply(calls=[bash("true")], usage={"input": 600}))
    await session.recover()
    assert (await session.idle()).error.code == "BUDGET"
    await session.close()
    assert "no longer applies" in (await harness.resume_session()).notices[0]


async def test_no_summary_is_bought_once_the_budget_is_spent(harness, model):
    model.add(Reply("done", usage={"input": 5000}))
    session = await harness.create_session(max_tokens=1000)
    await session.run("go")
    await session.compact()
    assert (await session.idle()).error.code == "BUDGET" and len(model.requests) == 1


async def test_a_cancelled_request_counts_what_the_provider_had_counted(harness, configure, model):
    configure(type="anthropic")
    model.hold(Reply("half", usage={"input": 150_000}))
    heard = []
    session = await harness.create_session(on_event=heard.append)
    await session.prompt("go")
    await until(lambda: any(event.type == "assistant.delta" for event in heard))
    await session.cancel()
    assert (await session.status()).usage.input == 150_000


async def test_a_visitor_who_left_is_not_waited_for(harness, model, work):
    session = await harness.create_session(mode="manual")
    await (await harness.resume_session(session.id, approvals=True)).close()
    model.add(bash("touch a"), "refused")
    assert await session.run("go") == "refused" and not (work / "a").exists()


async def test_an_approval_is_withdrawn_when_the_only_visitor_leaves(harness, env, model, work):
    session = await harness.create_session(mode="manual")
    held = model.hold(bash("touch a"))
    model.add("refused")
    running = asyncio.create_task(session.run("go"))
    await until(held.reached.is_set)
    visitor = await harness.resume_session(session.id, approvals=True)
    held.release()
    await asked(visitor)
    await visitor.close()
    assert await running == "refused" and not (work / "a").exists()


@pytest.mark.parametrize("how", ["undone", "queued"])
async def test_a_mention_counts_as_read_only_while_the_model_can_see_it(session, model, work, how):
    (work / "a.txt").write_text("precious")
    write = Call("Write", {"path": "a.txt", "content": "replaced"})
    if how == "undone":
        model.add("ok", write, "ok")
        await session.prompt("look", files=["a.txt"])
        await session.idle()
        await session.rewind()
        await session.run("write")
    else:
        held = model.hold(write)
        model.add("ok", "ok")
        await session.prompt("write")
        await session.prompt("look", files=["a.txt"])
        held.release()
        await session.idle()
    assert (work / "a.txt").read_text() == "precious"


async def test_a_worktree_is_logged_before_it_is_made(session, model, home, work):
    git(work, "init")
    git(work, "commit", "--allow-empty", "-m", "First")
    branches = []
    session.on_event(
        lambda event: isinstance(event, r.AgentSpawned) and branches.append(git(work, "branch"))
    )
    write = Call("Write", {"path": "a.txt", "content": "a"})
    model.add(Call("Agent", {"prompt": "x", "isolation": "worktree"}), write, REPORT, "ok")
    await session.run("go")
    assert "wirecode/" not in branches[0] and "wirecode/" in git(work, "branch")


async def test_whose_change_a_file_is_does_not_depend_on_a_restart(session, crash, model, work):
    model.add(Call("Write", {"path": "ours", "content": "x"}))
    held = model.hold("lost")
    await session.prompt("go")
    await until(held.reached.is_set)
    (work / "theirs").write_text("the user's")
    session = await crash(session)
    await session.rewind()
    assert [path.name for path in work.iterdir()] == ["theirs"]


async def test_a_rule_granted_to_a_subagent_outlives_it(harness, model):
    asks = []
    handler = lambda ask: asks.append(ask) or Approval(True, "session")  # noqa: E731
    model.add(Call("Agent", {"prompt": "x"}), bash("touch a"), REPORT, bash("touch a"), "ok")
    await (await harness.create_session(on_approval=handler)).run("go")
    assert [ask.agent for ask in asks] == ["agent-0"]


@needs_bubblewrap
async def test_adding_a_folder_keeps_the_sandboxs_tmp(harness, model, work):
    (work.parent / "more").mkdir()
    session = await harness.create_session(sandbox=True)
    model.add(bash("echo kept > /tmp/note"), "ok", bash("cat /tmp/note"), "ok")
    await session.run("write")
    await session.add_dir("../more")
    await session.run("read")
    assert model.requests[-1].results[-1] == "kept\n"


async def test_a_word_in_an_edit_does_not_pass_for_waiting(session, model, work):
    (work / "a.sh").write_text("true\n")
    failing = Call("Edit", {"path": "a.sh", "old_string": "sleep 1", "new_string": "sleep 2"})
    model.script = lambda request: [failing, bash("sleep 0")]
    with pytest.raises(WirecodeError, match="same calls 8 times"):
        await session.run("go")


async def test_polling_may_go_on_for_longer_but_not_for_ever(harness, configure, model):
    configure("[loop_control]\nrepeat_limit = 2")
    model.script = lambda request: Call("WaitFor")
    with pytest.raises(WirecodeError, match="same calls 50 times"):
        await (await harness.create_session()).run("go")
