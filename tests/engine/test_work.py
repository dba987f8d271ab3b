"""Work, and its changes to files, belong to the prompt that caused them."""

import gc

import pytest

from tests.support import REPORT, bash, logged, session_folder, until
from wirecode.core import records as r
from wirecode.engine.agent.agent import Agent
from wirecode.journal.writer import Journal
from wirecode.testing import Call
from wirecode.testing.script import Held


def agent(prompt, **more):
    return Call("Agent", {"prompt": prompt, **more})


def write(name, text):
    return bash(f"echo {text} > {name}")


def texts(work):
    return {path.name: path.read_text().strip() for path in work.iterdir()}


def cast(model, main, child):
    main, child = iter(main), iter(child)
    model.script = lambda request: next(child if request.user_texts[0] == "CHILD" else main)


async def test_undo_covers_a_subagent_that_works_after_its_parent_has_answered(
    harness, session, model, home, work
):
    (work / "a").write_text("0")
    late = Held([write("a", 2), write("child", 2)])
    cast(
        model,
        [[write("a", 1), agent("CHILD", run_in_background=True)], "ok", "noted"],
        [late, REPORT],
    )
    await session.prompt("go")
    await until(lambda: logged(home, r.TurnEnded))
    late.release()
    await session.idle()
    assert "child" in await session.diff() and "child" in await harness.diff_session(session.id)
    undone = await session.rewind()
    assert (undone.restored, undone.skipped, texts(work)) == (("a", "child"), (), {"a": "0"})
    await session.redo()
    assert texts(work) == {"a": "2", "child": "2"}


async def test_undo_covers_a_command_in_the_background(session, model, home, work):
    late = "until [ -e ../go ]; do sleep 0.01; done; echo 1 > late"
    model.add(bash(late, timeout=0.05), "ok", "noted")
    await session.run("go")
    (work.parent / "go").touch()
    await until(lambda: logged(home, r.TaskEnded))
    await session.idle()
    undone = await session.rewind()
    assert texts(work) == {} and "in the background" in undone.notes[0]


async def test_undoing_a_later_prompt_keeps_an_earlier_ones_work(session, model, home, work):
    before, after = Held(write("early", 1)), Held(write("late", 1))
    main = [agent("CHILD", run_in_background=True), "ok", write("second", 1), "ok", "noted"]
    cast(model, main, [before, after, REPORT])
    await session.prompt("first")
    await until(lambda: logged(home, r.TurnEnded))
    before.release()
    await until(after.reached.is_set)
    await session.run("second")
    after.release()
    await session.idle()
    await session.rewind()
    assert texts(work) == {"early": "1", "late": "1"}
    await session.rewind()
    assert texts(work) == {}


async def test_a_resumed_subagent_has_forgotten_an_undone_instruction(session, model):
    resume = [agent(text, resume="agent-0") for text in ("UNDONE", "KEPT")]
    cast(model, [agent("CHILD"), "ok", resume[0], "ok", resume[1], "ok"], [REPORT] * 3)
    await session.run("one")
    await session.run("two")
    await session.rewind()
    await session.run("three")
    assert model.requests[-2].user_texts == ["CHILD", "KEPT"]


async def test_the_model_hears_nothing_of_an_undone_turns_work(session, model):
    model.add("ok", bash("sleep 600", timeout=0.05), "started", Call("TaskList"), "ok")
    await session.run("one")
    await session.run("two")
    await session.rewind()
    await session.run("three")
    assert b"task-1" not in model.requests[-1].body


async def test_a_command_after_a_subagent_waits_for_it(session, model):
    cast(
        model,
        [[agent("CHILD"), bash("cat made")], "ok"],
        [bash("sleep 0.2; echo x > made"), REPORT],
    )
    await session.run("go")
    assert model.requests[-1].results[-1] == "x\n"


async def test_subagents_are_freed_and_not_read_again(harness, session, model, home, monkeypatch):
    cast(model, [[agent("CHILD") for _ in range(5)], "ok"], [REPORT] * 5)
    await session.run("go")
    spent = (await session.status()).usage
    gc.collect()
    ours = [
        x
        for x in gc.get_objects()
        if isinstance(x, Agent) and x.state.setup.cache_key == session.id
    ]
    assert [each.id for each in ours] == ["main"]
    await session.close()

    restored = []
    restore = Journal.restore
    monkeypatch.setattr(
        Journal,
        "restore",
        lambda self, id, features: restored.append(id) or restore(self, id, features),
    )
    status = await (await harness.resume_session()).status()
    assert (restored, status.usage, len(status.agents)) == (["main"], spent, 6)


async def test_the_number_of_running_tasks_has_a_limit(harness, configure, model, home):
    configure("[background]\nmax_running_tasks = 1")
    start = bash("sleep 600", timeout=0.05)
    model.add([start, start, agent("CHILD", run_in_background=True)], "ok")
    await (await harness.create_session()).run("go")
    _, command, subagent = model.requests[-1].results
    assert "running already" in command and "running already" in subagent
    assert len(logged(home, r.TaskStarted)) == 1


@pytest.mark.parametrize("last", [b'"work.ended"', b'"turn.steer"'])
async def test_a_tasks_end_is_told_once_wherever_a_crash_came(
    harness, session, model, home, work, last
):
    model.add(bash("until [ -e go ]; do sleep 0.01; done", timeout=0.05), "ok", "noted")
    await session.run("go")
    (work / "go").touch()
    await until(lambda: logged(home, r.TaskEnded))
    await session.idle()
    await session.close()
    log = session_folder(home) / "agents/main/wire.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[: 1 + max(n for n, line in enumerate(lines) if last in line)]))

    model.script = lambda request: "noted"
    session = await harness.resume_session()
    await session.recover()
    await session.idle()
    assert model.requests[-1].body.count(b"Background task task-1") == 1
    assert len(logged(home, r.TurnSteer)) == len(logged(home, r.TaskEnded)) == 1
