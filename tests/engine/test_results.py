"""Each prompt has a result of its own."""

import asyncio

import pytest

from tests.support import REPORT, logged, until
from wirecode import WirecodeError
from wirecode.testing import Call, Fail
from wirecode.testing.script import Held


def echo(request):
    return f"answer to {request.user_texts[-1]}"


async def test_prompts_sent_together_get_their_own_answers(session, model):
    model.script = echo
    answers = await asyncio.gather(session.run("A"), session.run("B"))
    assert answers == ["answer to A", "answer to B"]


async def test_a_failure_is_not_hidden_by_the_next_prompt(session, model):
    model.add(Fail(400, "bad"), "fine")
    bad, good = await asyncio.gather(session.run("A"), session.run("B"), return_exceptions=True)
    assert (bad.code, good) == ("PROVIDER_INVALID", "fine")


async def test_a_refused_key_holds_the_queue(session, model):
    held = model.hold(Fail(401, "bad key"))
    for id in "abc":
        await session.prompt(id, id=id)
    held.release()
    results = [await session.result(id) for id in "abc"]
    assert [result.error.code for result in results] == ["PROVIDER_AUTH"] * 3
    assert "held" in results[1].error.message and len(model.requests) == 1
    assert [item.text for item in (await session.status()).queue] == ["b", "c"]

    model.script = echo
    assert await session.run("NEW") == "answer to NEW"
    assert (await session.result("c")).text == "answer to c"


async def test_a_result_waits_for_what_its_prompt_caused(session, model):
    child = Held(REPORT)
    main = iter(
        [Call("Agent", {"prompt": "CHILD", "run_in_background": True}), "begun", "B's", "A's"]
    )
    model.script = lambda request: child if request.user_texts[0] == "CHILD" else next(main)
    first = asyncio.create_task(session.run("A"))
    await until(child.reached.is_set)
    assert await session.run("B") == "B's"
    child.release()
    assert await first == "A's"


async def test_a_steer_shares_the_result_of_the_turn_that_it_joins(session, model):
    held = model.hold("first")
    model.add("both")
    await session.prompt("A", id="a")
    await until(held.reached.is_set)
    await session.steer("B", id="b")
    held.release()
    assert [(await session.result(id)).text for id in "ab"] == ["both", "both"]


async def test_a_prompt_that_was_taken_back_or_never_sent_says_so(session, model):
    model.hold("never")
    await session.prompt("A")
    await session.prompt("B", id="b")
    await session.unqueue("b")
    assert (await session.result("b")).status == "cancelled"
    with pytest.raises(WirecodeError, match='No prompt has the id "x"'):
        await session.result("x")


DELEGATE = Call("Agent", {"prompt": "CHILD", "run_in_background": True})
TOUCH = Call("Bash", {"command": "touch f"})


def cast(model, main, child):
    main = iter(main)
    model.script = lambda request: child if request.user_texts[0] == "CHILD" else next(main)


def count(home, kind):
    return sum(record.type == kind for record in logged(home))


def never(ask):
    return asyncio.Event().wait()


async def test_a_report_that_comes_during_another_prompt_gets_its_own_turn(session, model, home):
    child = Held(REPORT)
    other = Held("B's")
    cast(model, [DELEGATE, "begun", other, "A's"], child)
    first = asyncio.create_task(session.run("A"))
    await until(lambda: len(model.requests) == 3)
    second = asyncio.create_task(session.run("B"))
    await until(other.reached.is_set)
    child.release()
    await until(lambda: count(home, "turn.steer"))
    other.release()
    assert [await first, await second] == ["A's", "B's"]


async def test_the_parent_hears_that_its_subagent_ran_out_of_time(configure, harness, model):
    configure("[subagent]\ntimeout_ms = 300")
    cast(model, [DELEGATE, "begun", "It timed out."], Held(REPORT))
    session = await harness.create_session()
    assert await session.run("A") == "It timed out."


async def test_a_prompt_whose_subagent_is_stopped_is_not_completed(session, model, home):
    child = Held(REPORT)
    cast(model, [DELEGATE, "begun"], child)
    await session.prompt("A", id="a")
    await until(lambda: child.reached.is_set() and count(home, "turn.ended"))
    await session.rewind()
    assert (await session.result("a")).status == "cancelled"


async def test_nobody_is_waited_for_who_went_with_an_earlier_process(harness, model, work):
    held = model.hold("never")
    model.add("new", TOUCH, "old")
    session = await harness.create_session(mode="manual", on_approval=never)
    await session.prompt("A")
    await until(held.reached.is_set)
    await session.prompt("OLD")
    await session.close()
    session = await harness.resume_session(session.id, mode="manual")
    await session.prompt("NEW")
    assert (await session.idle()).text == "old"
    assert not (work / "f").exists()
