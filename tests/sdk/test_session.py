import asyncio
import threading

import pytest

from tests.support import REPORT, until
from wirecode import Approval, Harness, WirecodeError, events
from wirecode.journal import reader
from wirecode.testing import Call, Fail, Reply

WRITE = Call("Write", {"path": "a.txt", "content": "new"})
QUESTION = {"question": "Which?", "options": [{"label": "red"}, {"label": "blue"}]}
ASK = Call("AskUserQuestion", {"questions": [QUESTION]})
NUMBERS = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def fail(*_, **__):
    raise RuntimeError("broken")


async def error_of(call):
    with pytest.raises(WirecodeError) as caught:
        await call
    return caught.value.code, caught.value.message


async def test_listeners_get_the_log_in_order_with_the_streamed_text(harness, model):
    heard = []
    session = await harness.create_session(on_event=heard.append)
    opened = session.seq
    model.add(Reply("Writing.", thinking="Hm.", calls=[WRITE]), "Done \u2028 here.")
    assert await session.run("go") == "Done \u2028 here."
    log = list(reader.merged((await session.status()).folder))
    assert [event for event in heard if event.seq] == log[opened:]
    said = [event.text for event in heard if isinstance(event, events.AssistantDelta)]
    assert "".join(said) == "Writing.Done \u2028 here."


async def test_a_front_end_can_follow_items_without_the_records(harness, model):
    heard, shown = [], []
    session = await harness.create_session(
        on_event=heard.append, on_item=shown.append, records=False
    )
    model.add("Done.")
    assert await session.run("go") == "Done."
    assert shown[-1].answer == "Done." and session.seq == shown[-1].updated
    assert heard and any(event.seq for event in heard) == harness.connected


async def test_a_front_end_can_ask_for_outcomes_alone(harness, model):
    heard, shown = [], []
    session = await harness.create_session(
        on_event=heard.append, on_item=shown.append, records=False, progress=False
    )
    model.add(Call("Bash", {"command": "echo hi"}), "Done.")
    assert await session.run("go") == "Done."
    assert shown[-1].answer == "Done." and session.seq == shown[-1].updated
    states = [item.state for item in shown if hasattr(item, "state")]
    if harness.connected:  # a server is not asked to leave anything out
        assert "running" in states and heard
    else:
        assert states == ["done", "waiting", "done", "done"] and not heard


async def test_a_listener_that_raises_harms_nothing(session, model, caplog):
    heard = []
    session.on_event(fail)
    stop = session.on_event(heard.append)
    model.add("one", "two")
    assert await session.run("go") == "one"
    assert isinstance(heard[-1], events.TurnEnded)
    assert "A listener raised on turn.ended" in caplog.text
    stop()
    heard.clear()
    assert await session.run("again") == "two"
    assert heard == []
    with pytest.raises(WirecodeError, match="plain function"):
        session.on_event(session.run)


async def test_subagents_are_heard_too(session, model):
    heard = []
    session.on_event(heard.append)
    model.add(Call("Agent", {"description": "look", "prompt": "look around"}), REPORT, "Done.")
    await session.run("go")
    (spawned,) = (event for event in heard if isinstance(event, events.AgentSpawned))
    ended = [event.agent for event in heard if isinstance(event, events.TurnEnded)]
    assert ended == [spawned.id, "main"]


async def allow(asked):
    return True


@pytest.mark.parametrize(
    ("handler", "result"),
    [
        (allow, "Created a.txt"),
        (lambda asked: False, "rejected this call."),
        (lambda asked: "yes", "rejected this call."),
        (lambda asked: Approval(False, feedback=f"no {asked.tool}"), "said: no Write"),
        (fail, "the program that approves calls failed"),
    ],
)
async def test_the_approval_handler_decides(harness, model, work, handler, result):
    session = await harness.create_session(on_approval=handler)
    model.add(WRITE, "Done.")
    await session.run("go")
    assert result in model.requests[-1].results[-1]
    assert (work / "a.txt").exists() == (handler is allow)


async def test_an_approval_for_the_session_is_asked_once(harness, model):
    asks = []
    handler = lambda asked: asks.append(asked) or Approval(True, "session")  # noqa: E731
    session = await harness.create_session(on_approval=handler)
    model.add(*[Call("Bash", {"command": "touch a"})] * 2, "Done.")
    await session.run("go")
    assert [asked.subject for asked in asks] == ["touch a"]


async def test_an_approval_with_a_wrong_scope_rejects_instead_of_hanging(harness, model, work):
    session = await harness.create_session(on_approval=lambda asked: Approval(True, "ever"))
    model.add(WRITE, "Done.")
    await session.run("go")
    assert not (work / "a.txt").exists()


async def test_a_cancel_ends_the_handler_that_waits(harness, model):
    waiting = []

    async def never(asked):
        waiting.append(asyncio.current_task())
        await asyncio.Future()

    session = await harness.create_session(on_approval=never)
    model.add(WRITE)
    running = asyncio.create_task(session.run("go"))
    await until(lambda: waiting)
    await session.cancel("enough")
    assert await error_of(running) == ("CANCELLED", "The turn was cancelled: enough.")
    await until(waiting[0].cancelled)


@pytest.mark.parametrize(
    ("handler", "result"),
    [
        (lambda asked: [asked.questions[0].options[1].label], "Answer: blue"),
        (lambda asked: None, "No answer"),
        (lambda asked: ["one", "too many"], "No answer"),
        (fail, "No answer"),
        (None, "No answer"),
    ],
)
async def test_the_question_handler_answers(harness, model, handler, result):
    session = await harness.create_session(on_question=handler)
    model.add(ASK, "Done.")
    await session.run("go")
    assert result in model.requests[-1].results[-1]


async def test_the_program_runs_its_own_tools(session, model):
    async def halve(n):
        return {"half": n / 2}

    heard = []
    session.on_event(heard.append)
    await session.register_tool("Halve", "Halves.", NUMBERS, halve, read_only=True)
    await session.register_tool("Spell", "Spells.", NUMBERS, lambda n: "x" * n, read_only=True)
    await session.register_tool("Fail", "Fails.", NUMBERS, fail, read_only=True)
    calls = [Call(name, {"n": 3}) for name in ("Halve", "Spell", "Fail")]
    model.add([*calls, Call("Halve", {"n": "three"})], "Done.")
    await session.run("go")
    half, spelt, failed, wrong = model.requests[-1].results
    assert (half, spelt) == ('{"half": 1.5}', "xxx")
    assert "RuntimeError: broken" in failed
    assert "Wrong arguments for Halve" in wrong
    assert [event.type for event in heard].count("tools.register_user_tool") == 3


async def test_a_programs_tool_passes_the_gate(harness, model):
    ran = []
    session = await harness.create_session(on_approval=lambda asked: False)
    await session.register_tool("Deploy", "Deploys.", NUMBERS, lambda n: ran.append(n))
    model.add(Call("Deploy", {"n": 1}), "Done.")
    await session.run("go")
    assert ran == []
    assert "rejected" in model.requests[-1].results[-1]


async def test_a_tool_that_blocks_does_not_block_a_cancel(session, model):
    began, release = threading.Event(), threading.Event()
    block = lambda n: began.set() or release.wait(30)  # noqa: E731
    await session.register_tool("Block", "Blocks.", NUMBERS, block, read_only=True)
    model.add(Call("Block", {"n": 1}))
    await session.prompt("go")
    await until(began.is_set)
    await session.cancel()
    assert (await session.idle()).status == "cancelled"
    release.set()


async def test_mistakes_get_a_code_and_one_line(harness, session, model):
    model.add(Fail(401, "bad key"))
    for call, code, words in [
        (session.run("go"), "PROVIDER_AUTH", "bad key"),
        (session.prompt(" "), "INVALID", "empty"),
        (session.prompt(7), "INVALID", "Expected `str`"),
        (session.prompt(object()), "INVALID", "unsupported"),
        (session.prompt("x" * 2**26), "TOO_LARGE", "64 MiB"),
        (session.set_mode("wild"), "INVALID", "wild"),
        (session.register_tool("Bash", "", NUMBERS, fail), "INVALID", "taken"),
        (session.register_tool("T", "", {"type": "array"}, fail), "INVALID", "schema"),
        (harness.create_session(modle="m"), "INVALID", "modle"),
        (harness.list_sessions(limit=-1), "INVALID", "limit"),
        (harness.resume_session("nope"), "NO_SESSION", "nope"),
        (harness.resume_session(session.id, max_steps=3), "INVALID", "max_steps"),
        (Harness().list_sessions(), "INVALID", "async with"),
    ]:
        found, message = await error_of(call)
        assert found == code and words in message and "\n" not in message
    await session.close()
    assert await error_of(session.status()) == ("CLOSED", f"Session {session.id} is not open.")


async def test_a_step_is_heard_of_although_nothing_follows_it(session, model):
    heard = []
    session.on_event(lambda event: heard.append(event.type))
    model.add(Call("Bash", {"command": "echo begun; sleep 60"}))
    await session.prompt("go")
    await until(lambda: "tool.progress" in heard)
    assert heard[-2:] == ["context.append_loop_event", "tool.progress"]
    await session.cancel()


async def test_giving_up_on_a_call_leaves_the_turn_running(session, model):
    held = model.hold("late")
    await session.prompt("go")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(session.idle(), 0.01)
    held.release()
    assert (await session.idle()).text == "late"


async def test_giving_up_on_a_rewind_does_not_cut_it_short(session, model, work):
    model.add(WRITE, "Done.")
    await session.run("go")
    rewinding = asyncio.create_task(session.rewind())
    for _ in range(10):  # enough for it to begin, which git is too slow to finish in
        await asyncio.sleep(0)
    rewinding.cancel()
    await until(lambda: not (work / "a.txt").exists())


async def test_a_session_stays_open_for_its_last_holder(harness, session, model):
    second = await harness.resume_session(session.id, model=None)
    await session.close()
    model.add("still here")
    assert await second.run("go") == "still here"


async def test_resuming_replays_from_a_seq_even_past_a_damaged_line(harness, session, model):
    model.add("one")
    await session.run("go")
    folder = (await session.status()).folder
    await session.close()
    with open(f"{folder}/agents/main/wire.jsonl", "a") as log:
        log.write("not a record\n")
    heard = []
    await harness.resume_session(after=3, on_event=heard.append)
    assert heard == list(reader.merged(folder))[3:]


async def test_both_transports_tell_the_same_story(server, env, work, model):
    async def story(make):
        heard = []
        async with make(cwd=work, env=env) as harness:
            session = await harness.create_session(on_event=heard.append, on_approval=allow)
            model.add(Call("Bash", {"command": "touch a"}), "Done.", Fail(400, "no"))
            told = [await session.run("one"), await error_of(session.run("two"))]
            model.hold("half")
            told += [await session.prompt("three"), await session.prompt("four", id="4")]
            await until(lambda: events.AssistantDelta("half") in heard)
            told += [await session.unqueue("4"), await session.cancel(), await session.idle()]
        told.append(await error_of(session.status()))
        return told, [(event.seq, event.type) for event in heard if event.seq]

    told, heard = await story(Harness)
    assert (told, heard) == await story(Harness.connect)
    assert (told[-2].status, told[-1][0]) == ("cancelled", "DISCONNECTED")
