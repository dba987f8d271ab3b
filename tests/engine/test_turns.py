import asyncio
import json
import time
from itertools import pairwise

import pytest

from tests.support import KEY, alive, bash, logged, session_folder, until
from wirecode import Harness, WirecodeError
from wirecode.core import records as r
from wirecode.core.events import AssistantDelta, Notice, ToolProgress
from wirecode.engine.services.clock import Clock
from wirecode.testing import Call, Fail, Reply


def results(home):
    return [x.event for x in logged(home, r.LoopEvent) if isinstance(x.event, r.CallResult)]


async def test_a_prompt_returns_its_turn_and_names_the_session(session, model):
    model.add("one", "two")
    assert await session.prompt("Fix\nthe login bug", id="mine") == 1
    await session.idle()
    assert await session.prompt("and test it") == 2
    assert (await session.idle()).text == "two"
    assert await session.prompt("Fix\nthe login bug", id="mine") is None
    status = await session.status()
    assert (status.title, status.last_prompt) == ("Fix the login bug", "and test it")
    assert len(model.requests) == 2


async def test_prompts_sent_while_busy_run_in_order(session, model):
    first = model.hold("first answer")
    model.add("second", "third")
    await session.prompt("one")
    assert await asyncio.gather(session.prompt("two"), session.prompt("three")) == [None, None]
    first.release()
    await session.idle()
    assert [request.user_texts[-1] for request in model.requests] == ["one", "two", "three"]


async def test_steering_joins_the_turn_after_the_running_calls(session, model, home, work):
    model.add(bash("touch began; until [ -e go ]; do sleep 0.01; done"), "ok", "idle answer")
    await session.prompt("work")
    await until((work / "began").exists)
    assert await session.steer("use tabs") is None
    (work / "go").touch()
    await session.idle()
    roles = [message["role"] for message in model.requests[1].json["messages"]]
    assert roles == ["system", "user", "user", "assistant", "tool", "user"]
    assert len(logged(home, r.TurnStarted)) == 1
    assert await session.steer("nothing runs now") == 2
    assert (await session.idle()).text == "idle answer"


async def test_steering_during_the_last_reply_is_answered(session, model):
    last = model.hold("done")
    model.add("also done")
    await session.prompt("work")
    await until(last.reached.is_set)
    await session.steer("one more thing")
    last.release()
    assert (await session.idle()).text == "also done"


async def test_cancel_keeps_partial_text_and_can_hold_the_queue(session, model):
    events = []
    session.on_event(events.append)
    model.hold("half an ans")
    model.add("corrected", "queued answer")
    await session.prompt("one")
    await session.prompt("queued")
    await until(
        lambda: "".join(e.text for e in events if isinstance(e, AssistantDelta)) == "half an ans"
    )
    await session.cancel("changed my mind", hold=True)
    result = await session.idle()
    assert (result.status, result.reason, result.text) == (
        "cancelled",
        "changed my mind",
        "half an ans",
    )
    assert len(model.requests) == 1
    await session.prompt("do this first")
    await session.idle()
    assert [request.user_texts[-1] for request in model.requests[1:]] == ["do this first", "queued"]
    assert b"half an ans" in model.requests[1].body


async def test_cancel_ends_the_command_and_keeps_usage_and_output(session, model, home, work):
    events = []
    session.on_event(events.append)
    model.add([bash("echo $$ > pid; echo early; sleep 60"), bash("touch never")], "next")
    await session.prompt("go")
    await until(lambda: any(isinstance(event, ToolProgress) for event in events))
    await session.cancel()
    assert not alive(int((work / "pid").read_text()))
    assert (await session.status()).usage.output > 0
    await session.run("again")
    first, second = model.requests[1].results
    assert "early" in first and "did not run" in second
    assert not (work / "never").exists()
    kinds = [type(record) for record in logged(home)]
    assert kinds.index(r.UsageRecord) < kinds.index(r.LoopEvent)


async def test_results_are_logged_as_they_finish_and_sent_in_call_order(session, model, home):
    async def slow():
        await until(lambda: results(home))
        return "slow"

    schema = {"type": "object"}
    await session.register_tool("Slow", "", schema, slow, read_only=True)
    await session.register_tool("Fast", "", schema, lambda: "fast", read_only=True)
    model.add([Call("Slow"), Call("Fast")], "ok")
    await session.run("go")
    assert [result.content[0].text for result in results(home)] == ["fast", "slow"]
    assert model.requests[1].results == ["slow", "fast"]


async def test_calls_on_one_file_run_in_call_order(session, model, work):
    write = Call("Write", {"path": "a.txt", "content": "one\n"})
    edit = Call("Edit", {"path": "./a.txt", "old_string": "one", "new_string": "two"})
    model.add([write, edit, Call("Read", {"path": "a.txt"}), bash("cat a.txt")], "ok")
    await session.run("go")
    assert model.requests[1].results[2:] == ["1\ttwo", "two\n"]


async def test_bad_calls_get_precise_errors_and_a_valid_history(session, model, work):
    calls = [
        Call("Bash", '{"command": "touch a'),
        Call("Bash", {"line": "touch b"}),
        Call("Nope"),
        Call("Bash", '{"command": "echo raw\necho newline"}'),
        Call("Bash", "[]"),
    ]
    model.add(calls, "ok")
    await session.run("go")
    bad_json, wrong, unknown, raw, array = model.requests[1].results
    assert "not valid JSON" in bad_json and "JSON object" in array
    assert "`line`" in wrong and 'no tool "Nope"' in unknown
    assert raw == "raw\nnewline\n"
    assert list(work.iterdir()) == []


async def test_calls_that_share_an_id_all_run(session, model):
    same = [Call("Bash", {"command": f"echo {n}"}, id="functions.Bash:0") for n in range(3)]
    model.add(same[:2], same[2], "ok")
    await session.run("go")
    assert model.requests[2].results == ["0\n", "1\n", "2\n"]


async def test_a_cut_off_call_never_runs_but_the_whole_one_before_it_does(session, model, work):
    calls = [bash("touch whole"), Call("Bash", '{"command": "touch cut')]
    model.add(Reply(calls=calls, finish="truncated"), "ok")
    await session.run("go")
    assert "cut off" in model.requests[1].results[1]
    assert [path.name for path in work.iterdir()] == ["whole"]


async def test_calls_decide_whether_the_turn_goes_on(session, model):
    model.add(Reply(calls=[bash("echo ran")], finish="completed"), "ok")
    assert await session.run("go") == "ok"


@pytest.mark.parametrize(
    ("finish", "text", "tries"), [("truncated", "half", 4), ("filtered", "", 1)]
)
async def test_an_unfinished_reply_ends_the_turn_and_says_so(session, model, finish, text, tries):
    model.add(*[Reply(text, finish=finish)] * tries, "fine")
    await session.prompt("go")
    result = await session.idle()
    assert (result.status, result.error.code, result.text) == ("failed", finish.upper(), text)
    assert await session.run("again") == "fine"


async def test_the_step_limit_interrupts_a_turn(harness, model):
    model.script = lambda request: bash(f"echo {len(request.results)}")
    session = await harness.create_session(max_steps=3)
    with pytest.raises(WirecodeError, match="limit of 3 steps"):
        await session.run("go")
    assert len(model.requests) == 3


@pytest.mark.parametrize("cycle", [["echo a"], ["echo a", "echo b"]])
async def test_repetition_draws_a_nudge_and_then_stops(session, model, cycle):
    model.script = lambda request: bash(cycle[len(request.results) % len(cycle)])
    with pytest.raises(WirecodeError) as stopped:
        await session.run("go")
    assert stopped.value.code == "REPEATING"
    assert len(model.requests) == 8 * len(cycle)
    assert "same calls 3 times" in model.requests[3 * len(cycle)].user_texts[-1]


@pytest.mark.parametrize(
    ("command", "config"),
    [("echo x >> n; wc -l n", ""), ("sleep 0", ""), ("true", "[loop_control]\nrepeat_limit = 0")],
)
async def test_progress_and_polling_are_not_repetition(harness, configure, model, command, config):
    configure(config)
    model.add(*[bash(command)] * 10, "ok")
    await (await harness.create_session()).run("go")
    assert model.requests[-1].user_texts == ["go"]


async def test_failed_attempts_are_announced_and_leave_no_trace(session, model, home):
    model.add(Fail(500, "oops"), "", "ok")
    assert await session.run("go") == "ok"
    first, second = logged(home, r.StepFailed)
    assert 300 <= first.delay_ms <= 360 and 600 <= second.delay_ms <= 720
    assert len({request.body for request in model.requests}) == 1


@pytest.mark.parametrize(
    ("failure", "config", "attempts", "code"),
    [
        (Fail(500, "down", {"retry-after": "0"}), "", 3, "PROVIDER_TRANSIENT"),
        (
            Fail(429, "slow", {"retry-after": "0"}),
            "max_attempts_per_step = 2",
            2,
            "PROVIDER_TRANSIENT",
        ),
        (Fail(401, f"bad key {KEY}"), "", 1, "PROVIDER_AUTH"),
        (Fail(402, "pay up"), "", 1, "PROVIDER_QUOTA"),
    ],
)
async def test_attempts_by_kind_of_error(
    harness, configure, model, failure, config, attempts, code
):
    home = configure(f"[loop_control]\n{config}")
    model.script = lambda request: failure
    with pytest.raises(WirecodeError, match=failure.message[:4]) as failed:
        await (await harness.create_session()).run("go")
    assert (failed.value.code, len(model.requests)) == (code, attempts)
    assert KEY not in (session_folder(home) / "agents/main/wire.jsonl").read_text()


async def test_a_long_wait_can_be_cancelled(session, model, home):
    model.add(Fail(429, "later", {"retry-after": "600"}))
    await session.prompt("go")
    (failed,) = await until(lambda: logged(home, r.StepFailed))
    assert failed.delay_ms == 600_000
    await session.cancel()
    assert (await session.idle()).status == "cancelled"


@pytest.mark.parametrize(
    "type", ["openai", "kimi", "anthropic", "openai_responses", "google-genai"]
)
async def test_each_request_extends_the_last_across_a_restart(harness, configure, model, type):
    configure(type=type)
    calls = [bash("echo a"), bash("echo b")]
    model.add(Reply("Looking.", "hmm", calls), Reply("one", "so"), Reply(calls=calls), "two")
    session = await harness.create_session()
    await session.run("first \u2028 line")
    await session.close()
    session = await harness.resume_session()
    await session.set_plan(True)
    await session.run("second")

    def parts(request):
        body = json.loads(request.body.replace(b',"cache_control":{"type":"ephemeral"}', b""))
        messages = body.get("messages") or body.get("input") or body["contents"]
        return [request.system, body["tools"], *messages]

    for earlier, later in pairwise(map(parts, model.requests)):
        assert later[: len(earlier)] == earlier


async def test_a_new_day_is_news_and_not_a_new_system_prompt(session, model, monkeypatch):
    model.add("one", "two")
    await session.run("first")
    noon = time.mktime((2099, 1, 2, 12, 0, 0, 0, 0, -1))
    monkeypatch.setattr(Clock, "now", lambda clock: int(noon * 1000))
    await session.run("second")
    assert model.requests[1].system == model.requests[0].system
    assert "Today is 2099-01-02" in model.requests[1].user_texts[1]


async def test_the_model_can_change_between_any_two_steps(harness, configure, model):
    kinds = ["anthropic", "google-genai", "openai_responses", "kimi", "vertexai", "anthropic"]
    configure(
        "".join(
            f'[providers.p{n}]\ntype = "{kind}"\nbase_url = "{model.url}"\napi_key = "x"\n'
            f'[models.m{n}]\nprovider = "p{n}"\nmodel = "s{n}"\nmax_context_size = 99000\n'
            for n, kind in enumerate(kinds)
        )
    )
    session = await harness.create_session()
    held = [model.hold(Reply("step", "why", [bash(f"echo {n}")])) for n in range(len(kinds))]
    model.add("done", "a summary", "after")
    await session.prompt("go")
    for n, reply in enumerate(held):
        await until(reply.reached.is_set)
        await session.set_model(f"m{n}", effort="high")
        reply.release()
    assert (await session.idle()).text == "done"
    assert model.requests[-1].results == [f"{n}\n" for n in range(len(kinds))]
    await session.compact()
    await session.set_model("m1")
    assert await session.run("more") == "after"


async def test_a_paused_reply_goes_on_by_itself(harness, configure, model):
    configure(type="anthropic")
    model.add(Reply("searching", finish="paused"), "found")
    assert await (await harness.create_session()).run("go") == "found"


async def test_a_server_that_cuts_the_prompt_is_noticed(session, model):
    events = []
    session.on_event(events.append)
    model.add(Reply("ok", usage={"input": 2048}))
    await session.run("word " * 20_000)
    assert any(isinstance(e, Notice) and "cutting the prompt" in e.text for e in events)


async def test_a_refused_image_is_dropped_and_the_request_tried_again(session, model, home, work):
    from PIL import Image

    Image.new("RGB", (4000, 100), "red").save(work / "shot.png")
    model.add("a red bar", Fail(400, "Could not process image"), "without it")
    await session.prompt("what is this?", images=[(work / "shot.png").read_bytes()])
    await session.idle()
    assert await session.run("and now?") == "without it"
    assert [b"data:image" in request.body for request in model.requests] == [True, True, False]
    (blob,) = (session_folder(home) / "blobs").iterdir()
    assert Image.open(blob).width == 2000
    assert "base64" not in (session_folder(home) / "agents/main/wire.jsonl").read_text()


async def test_mentioned_files_come_along_unless_they_are_sensitive(session, model, work):
    (work / "notes.txt").write_text("remember the milk\n")
    (work / ".env").write_text("PASSWORD=hunter2\n")
    model.add(Call("Write", {"path": "notes.txt", "content": "new\n"}), "ok")
    await session.prompt("see these", files=["notes.txt", ".env", "nobody"])
    await session.idle()
    assert b"remember the milk" in model.requests[0].body
    assert b"hunter2" not in model.requests[0].body
    assert (work / "notes.txt").read_text() == "new\n"


async def test_odd_text_cannot_poison_the_history(session, model):
    model.add(Call("Bash", '{"command": "printf \'\\\\xff\' # \\ud800"}'), "ok")
    assert await session.run("lone \ud83d surrogate") == "ok"
    assert model.requests[1].user_texts == ["lone \ufffd surrogate"]


async def test_keys_reach_neither_commands_nor_logs(configure, model, env, work):
    leak = "cat ~/.wirecode/config.toml"
    home = configure(f'[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "{leak}"')
    async with Harness(cwd=work, env=env | {"OPENAI_API_KEY": "sk-ambient-0123"}) as harness:
        model.add([bash("env"), bash(leak)], "ok")
        await (await harness.create_session(mode="auto")).run(f"why is {KEY} refused?")
    shown, config = model.requests[1].results
    assert "OPENAI_API_KEY" not in shown and "default_model" in config
    assert KEY not in (session_folder(home) / "agents/main/wire.jsonl").read_text()


async def test_calls_past_the_limit_are_refused(session, model):
    model.add([Call("TodoList")] * 300, "ok")
    await session.run("go")
    assert ["at most 256" in result for result in model.requests[1].results].count(True) == 44


async def test_a_bug_in_a_machine_stops_the_session_and_hangs_nobody(session, model, monkeypatch):
    monkeypatch.setattr("wirecode.core.replies.with_unique_ids", lambda *_: 1 / 0)
    model.add("ok")
    with pytest.raises(WirecodeError, match="ZeroDivisionError"):
        await session.run("go")


async def test_budgets_stop_the_session(harness, configure, model):
    configure("price = { input = 100.0, output = 100.0 }")
    model.script = lambda request: Reply(
        calls=[bash(f"echo {len(request.results)}")], usage={"input": 1000, "output": 0}
    )
    for limit in ({"max_cost": 0.25}, {"max_tokens": 2500}):
        session = await harness.create_session(**limit)
        with pytest.raises(WirecodeError, match="budget"):
            await session.run("go")
        status = await session.status()
        assert (status.usage.input, status.cost) == (3000, pytest.approx(0.3))


async def test_a_cost_limit_needs_a_price(harness, home):
    with pytest.raises(WirecodeError, match="needs a price"):
        await harness.create_session(max_cost=1)
    assert not (home / "sessions").exists()


async def test_long_results_of_any_tool_go_to_a_file_that_read_can_open(session, model):
    await session.register_tool("Flood", "", {"type": "object"}, lambda: "line\n" * 50_000)
    model.add(Call("Flood"))
    model.script = lambda request: (
        Call("Read", {"path": request.results[0].rpartition(" ")[2][:-1], "line_offset": -1})
        if len(request.results) == 1
        else "ok"
    )
    await session.run("go")
    flood, read = model.requests[-1].results
    assert len(flood) <= 50_000 and read.startswith("50000\tline")


async def test_state_outside_the_history_is_restored(harness, model):
    todos = [{"title": "test it", "status": "in_progress"}]
    model.add(Call("TodoList", {"todos": todos}), "ok")
    session = await harness.create_session(plan=True)
    await session.run("go")
    await session.set_title("Mine")
    before = await session.status()
    await session.close()
    assert await (await harness.resume_session(session.id[:6])).status() == before
    assert before.plan and before.checklist[0].title == "test it"


async def test_instructions_are_layered_into_the_system_prompt(harness, model, home, work):
    (home / "AGENTS.md").write_text("Be brief.")
    (work / "AGENTS.md").write_text("Use tabs.")
    model.add("ok")
    await (await harness.create_session()).run("go")
    system = model.requests[0].system
    assert 0 < system.index("Be brief.") < system.index("Use tabs.")


@pytest.mark.parametrize(("agent", "most"), [("agent", 8500), ("lean", 5000)])
async def test_the_first_request_is_small(harness, configure, model, agent, most):
    home = configure('[services.moonshot_search]\nbase_url = "http://127.0.0.1:1"')
    (home / "skills").mkdir()
    (home / "skills/deploy.md").write_text("Deploys the site.")
    model.add("ok")
    await (await harness.create_session(agent=agent)).run("go")
    assert len(model.requests[0].body) < most
    assert len(model.requests[0].tools) == {"agent": 14, "lean": 6}[agent]


async def test_a_project_s_thinking_settings_outlast_a_switch_of_model(harness, configure, work):
    configure('[models.deep]\nprovider = "p"\nmodel = "deep"\ncapabilities = ["thinking"]')
    (work / ".wirecode").mkdir()
    (work / ".wirecode/config.toml").write_text('[thinking]\neffort = "low"')
    await harness.trust((await harness.project()).digest)
    session = await harness.create_session()
    await session.set_model("deep")
    assert (await session.status()).effort == "low"


async def test_a_cancel_that_waits_for_the_user_s_command_spares_a_later_prompt(session, model):
    started, asked_to_end = asyncio.Event(), asyncio.Event()
    marks = {"started\n": started, "ending\n": asked_to_end}
    session.on_event(lambda event: marks.get(getattr(event, "text", ""), asyncio.Event()).set())
    slow_to_end = "exec 2>&-; trap 'echo ending' TERM; echo started; while :; do sleep 0.02; done"
    command = asyncio.create_task(session.shell(slow_to_end))
    await started.wait()
    cancel = asyncio.create_task(session.cancel())
    await asked_to_end.wait()
    reply = model.hold("answered")
    await session.prompt("next")
    await asyncio.gather(cancel, command)
    reply.release()
    assert (await session.idle()).status == "completed"
