"""Background commands, plan mode, questions, goals and skills."""

import pytest

from tests.support import REPORT, alive, bash, logged, until
from wirecode import Approval, WirecodeError
from wirecode.core import records as r
from wirecode.testing import Call, Fail

GATE = "echo $$ > pid; mv pid ready; echo begun; until [ -e go ]; do sleep 0.01; done; echo over"


async def outcome(session):
    (summary,) = await session.summaries()
    return summary.data


def settle(status):
    return Call("UpdateGoal", {"status": status})


@pytest.mark.parametrize("how", [{"run_in_background": True}, {"timeout": 0.05}, {}])
async def test_a_background_commands_end_starts_a_turn(session, model, work, how):
    model.add(bash(GATE, **how), "started", Call("TaskOutput", {"task_id": "task-1"}), "it ended")
    await session.prompt("go")
    await until((work / "ready").exists)
    if not how:
        await session.to_background()
    await session.idle()
    assert "task_id: task-1" in model.requests[1].results[0]
    (work / "go").touch()
    await until(lambda: len(model.requests) == 4)
    assert (await session.idle()).text == "it ended"
    assert "exit code 0" in model.requests[2].user_texts[-1]
    told = "".join(model.requests[3].results)
    assert told.count("begun\n") == 1 and told.endswith("over\n")


async def test_tasks_can_be_listed_awaited_and_stopped(session, model, home, work):
    wait = Call("WaitFor", {"timeout": 600})
    stop = Call("MoreTools", {"name": "TaskStop", "arguments": {"task_id": "task-1"}})
    model.add(bash(GATE, run_in_background=True), Call("TaskList"), wait, stop, "ok")
    await session.prompt("go")
    await until(lambda: len(logged(home, r.LoopEvent)) == 5 and (work / "ready").exists())
    await session.steer("never mind")
    await session.idle()
    _, listed, waited, stopped = model.requests[-1].results
    assert "task-1\trunning" in listed and "running" in waited and "cancelled" in stopped
    assert not alive(int((work / "ready").read_text()))


async def test_a_task_that_ended_just_before_is_not_waited_for(session, model, home, work):
    model.add([bash(command, run_in_background=True) for command in ("sleep 600", GATE)])
    held = model.hold(Call("WaitFor", {"timeout": 600}))
    model.add("ok")
    await session.prompt("go")
    await until(held.reached.is_set)
    (work / "go").touch()
    await until(lambda: logged(home, r.TaskEnded))
    held.release()
    await until(lambda: len(model.requests) == 3)
    assert "over" in model.requests[2].user_texts[-1].partition("</system-reminder>")[2]


async def test_an_agent_that_cannot_wait_leaves_no_command_behind(harness, model):
    model.add(bash(GATE, timeout=0.05), "ok")
    await (await harness.create_session(agent="lean")).run("go")
    assert "was stopped" in model.requests[1].results[0]


async def test_closing_ends_leftover_commands(session, model, home, work):
    model.add(bash(GATE, run_in_background=True), "ok")
    await session.run("go")
    await until((work / "ready").exists)
    await session.close()
    assert not alive(int((work / "ready").read_text()))
    assert [end.status for end in logged(home, r.TaskEnded)] == ["cancelled"]


async def test_plan_mode_is_read_only_until_the_plan_is_approved(harness, model, work):
    answers = iter([Approval(False, feedback="add tests"), Approval(True)])
    shown = []
    session = await harness.create_session(
        plan=True,
        mode="yolo",
        on_approval=lambda ask: shown.append(ask.preview.body) or next(answers),
    )
    write = bash("cat > a.txt <<EOF\nx\nEOF")
    child = Call("Agent", {"prompt": "write it"})
    model.add([write, bash("ls")], child, write, REPORT, Call("ExitPlanMode", {"plan": "# One"}))
    model.add(write, Call("ExitPlanMode", {"plan": "# Two"}), bash("ls; touch b.txt"), "done")
    await session.run("go")
    assert "Plan mode is on" in model.requests[0].user_texts[0]
    assert "plan mode" in model.requests[3].results[0]
    assert shown == ["# One", "# Two"] and "add tests" in model.requests[5].results[-1]
    assert [path.name for path in work.iterdir()] == ["b.txt"]


@pytest.mark.parametrize("attended", [True, False])
async def test_the_model_enters_plan_mode_only_if_somebody_can_end_it(harness, model, attended):
    model.add(Call("EnterPlanMode"), "ok")
    session = await harness.create_session(approvals=attended)
    await session.run("go")
    assert (await session.status()).plan == attended


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (None, "No answer"),
        (lambda q: None, "nobody can answer"),
        (lambda q: ["B"], "Answer: B"),
    ],
)
async def test_a_question_is_answered_or_plainly_not(harness, model, handler, expected):
    question = {"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
    model.add(Call("AskUserQuestion", {"questions": [question]}), "ok")
    await (await harness.create_session(on_question=handler)).run("go")
    assert expected in model.requests[1].results[0]


async def test_a_goal_keeps_turns_coming_and_input_steers_it(session, model):
    first = model.hold("some progress")
    model.add("noted", "more", settle("complete"), "all done")
    await session.start_goal("make it fast")
    await until(first.reached.is_set)
    assert await session.prompt("and small") is None
    first.release()
    assert (await session.idle()).text == "all done"
    goal = await outcome(session)
    assert (goal["status"], goal["turnsUsed"]) == ("complete", 3)
    assert model.requests[1].user_texts[-2:] == ["make it fast", "and small"]


async def test_a_goal_is_complete_only_when_its_check_passes(session, model):
    swap = Call("CreateGoal", {"objective": "easier", "replace": True})
    model.add(settle("complete"), swap, [bash("touch fixed"), settle("complete")], "done")
    await session.start_goal("fix it", until="echo checking; test -e fixed")
    await session.idle()
    refused, swapped, _, accepted = model.requests[-1].results
    assert "exited with 1" in refused and "checking" in refused and "only the user" in swapped
    assert accepted == "The goal is complete."


@pytest.mark.parametrize(("unit", "value"), [("turns", 2), ("tokens", 30), ("milliseconds", 1)])
async def test_a_spent_budget_blocks_the_goal(session, model, unit, value):
    model.add(Call("SetGoalBudget", {"value": value, "unit": unit}))
    model.script = lambda request: "still working on it"
    await session.start_goal("never done")
    await session.idle()
    goal = await outcome(session)
    assert goal["status"] == "blocked" and "budget" in goal["reason"]


@pytest.mark.parametrize(
    ("turn", "status", "reason"),
    [(["it is done"], "blocked", "no tool in 3"), ([Call("GetGoal", "{"), "hm"], "paused", "same")],
)
async def test_a_goal_that_goes_nowhere_stops(harness, configure, model, turn, status, reason):
    configure("[loop_control]\nrepeat_limit = 3")
    model.add(*turn * 5)
    session = await harness.create_session()
    await session.start_goal("never done")
    await session.idle()
    goal = await outcome(session)
    assert goal["status"] == status and reason in goal["reason"]


async def test_an_agent_that_could_never_settle_a_goal_is_not_given_one(harness):
    with pytest.raises(WirecodeError, match=r"UpdateGoal.*lean"):
        await (await harness.create_session(agent="lean")).start_goal("do it")


async def test_a_check_that_passes_late_does_not_bring_back_a_cancelled_goal(session, model, work):
    model.add(settle("complete"), "ok")
    await session.start_goal("do it", until=GATE)
    await until((work / "ready").exists)
    await session.control_goal("cancel")
    (work / "go").touch()
    await session.idle()
    assert await session.summaries() == []


async def test_a_goal_pauses_on_errors_and_interrupts_and_can_resume(session, model):
    async def status():
        await session.idle()
        return (await outcome(session))["status"]

    model.add(Fail(401, "no"))
    await session.start_goal("do it")
    assert await status() == "paused"
    held = model.hold("working")
    await session.control_goal("resume")
    await until(held.reached.is_set)
    await session.cancel(hold=True)
    assert await status() == "paused"
    model.add(settle("blocked"), "I need you")
    await session.control_goal("resume")
    assert await status() == "blocked"
    await session.control_goal("cancel")
    assert await session.summaries() == []


async def test_skills_are_listed_briefly_and_loaded_on_use(harness, model, work):
    folder = work / ".agents/skills/deploy"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: deploy\ndescription: Ships it\n---\nSend to $0.")
    model.add(Call("Skill", {"skill": "Deploy", "args": "staging"}), "ok", "ok")
    session = await harness.create_session()
    await session.run("go")
    await session.run("/deploy production")
    assert (
        "deploy: Ships it" in model.requests[0].system and b"Send to" not in model.requests[0].body
    )
    assert "Send to staging." in model.requests[1].results[0]
    assert 'SKILL.md">\nSend to production.' in model.requests[2].user_texts[-1]
    assert "deploy" in [command.name for command in await session.commands() if command.prompts]


async def test_the_users_own_command_reaches_the_model_with_the_next_prompt(session, model):
    assert await session.shell("echo mine") == "mine\n"
    assert model.requests == []
    model.add("ok")
    await session.run("see?")
    assert "$ echo mine\nmine" in model.requests[0].user_texts[0]
