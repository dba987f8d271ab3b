"""Side questions, reloading, goals in line, and the names that other agents use."""

import pytest

from tests.support import bash, logged, session_folder, until
from wirecode import WirecodeError
from wirecode.core import records as r
from wirecode.journal.requests import rebuild
from wirecode.testing import Call, Fail

DONE = Call("UpdateGoal", {"status": "complete"})


def add_skill(home, name):
    (home / "skills" / name).mkdir(parents=True)
    (home / "skills" / name / "SKILL.md").write_text(f"---\ndescription: About {name}\n---\nBODY")


async def test_a_side_question_sees_the_running_turn_and_leaves_only_its_cost(
    harness, model, work, home
):
    session = await harness.create_session(mode="auto")
    model.add(bash("touch began; until [ -e gate ]; do sleep 0.02; done"))
    model.add(bash("touch forbidden"), "It waits for a gate.", Fail(400, "No."), "Finished.")
    await session.prompt("open the gate")
    await until((work / "began").exists)
    assert (await session.run_command("/btw what is going on?")).text == "It waits for a gate."
    assert b"open the gate" in model.requests[1].body
    assert b"not finished yet" in model.requests[1].body
    with pytest.raises(WirecodeError, match="No"):
        await session.run_command("/side and now?")
    (work / "gate").touch()
    assert (await session.idle()).text == "Finished."
    assert b"going on" not in model.requests[-1].body and not (work / "forbidden").exists()
    assert [each.aside for each in logged(home, r.UsageRecord)] == [False, True, True, False]
    assert b"going on" not in b"".join(p.read_bytes() for p in home.rglob("*.jsonl"))
    assert not any(each.differs for each in rebuild(str(session_folder(home)), logged(home)))


async def test_a_side_question_is_held_to_the_budget(harness, model):
    session = await harness.create_session(max_tokens=1)
    model.add("An answer.")
    await session.run_command("/btw before any turn?")
    with pytest.raises(WirecodeError, match="budget"):
        await session.run_command("/btw again?")


async def test_reload_takes_up_what_was_written_since_and_survives_a_mistake(
    harness, model, work, home, configure
):
    session = await harness.create_session(mode="auto")
    held = model.hold("One.")
    await session.prompt("one")
    with pytest.raises(WirecodeError, match="has to wait"):
        await session.run_command("/reload")
    held.release()
    await session.idle()
    (work / "AGENTS.md").write_text("NEW INSTRUCTION")
    add_skill(home, "deploy")
    (home / "extensions").mkdir()
    (home / "extensions/hi.py").write_text(
        "def setup(api):\n    @api.command\n    def hi(text):\n"
        "        'Greet.'\n        return 'Hi'\n"
    )
    configure('[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "touch hooked"')
    result = await session.run_command("/reload")
    assert "AGENTS.md" in dict(result.rows)["Loaded"] and "Warning" not in dict(result.rows)
    assert (await session.run_command("/hi")).text == "Hi"
    configure("[[hooks")
    with pytest.raises(WirecodeError, match=r"config\.toml"):
        await session.run_command("/reload")
    configure()
    model.add("Two.")
    await session.run("/deploy")
    assert all(text in model.requests[-1].body for text in (b"NEW INSTRUCTION", b"BODY", b"One."))
    assert (work / "hooked").exists()
    await session.run_command("/reload")
    await session.set_plan(True)
    assert (await session.status()).plan


async def test_goals_in_line_stay_hidden_and_start_one_after_the_other(harness, model):
    session = await harness.create_session(mode="auto")
    held = model.hold("Thinking.")
    model.add(DONE, "First done.", DONE, "Third done.")
    await session.run_command("/goal next first thing")
    await session.run_command("/goal next second thing")
    await session.run_command('/goal next third thing --until "true"')
    assert (await session.run_command("/goal")).text.endswith("second thing\nNext: third thing")
    await session.run_command((await session.run_command("/goal next")).choices[1].command)
    held.release()
    assert (await session.idle()).text == "Third done."
    assert [b"third thing" in each.body for each in model.requests] == [False] * 3 + [True] * 2
    assert b"second thing" not in model.requests[-1].body


async def test_an_interruption_keeps_the_next_goal_from_starting(harness, model):
    session = await harness.create_session(mode="auto")
    first = model.hold("Thinking.")
    model.add(DONE)
    last = model.hold("Almost")
    await session.run_command("/goal first thing")
    await session.run_command("/goal next second thing")
    first.release()
    await until(last.reached.is_set)
    await session.cancel()
    await session.idle()
    assert "second thing\npaused" in (await session.run_command("/goal")).text
    assert len(model.requests) == 3


async def test_other_agents_commands_never_become_prompts_and_never_hide_a_skill(harness, home):
    add_skill(home, "stats")
    session = await harness.create_session()
    titles = {"/cost": "Tokens used", "/agents": "Agent profiles", "/settings": "Configuration"}
    for line, title in titles.items():
        assert (await session.run_command(line)).title == title
    for line, problem in {"/rewind": "nothing to undo", "/btw": "Give"}.items():
        with pytest.raises(WirecodeError, match=problem):
            await session.run_command(line)
    assert await session.run_command("/stats") is None
