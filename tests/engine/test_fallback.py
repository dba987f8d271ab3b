import pytest

from tests.engine.test_refusals import assert_rebuilt
from tests.support import REPORT, bash, logged, until
from wirecode.core import events
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.engine.agent import requests, silence
from wirecode.engine.services.clock import Clock
from wirecode.testing import Call, Fail, Reply

BUSY = Fail(529, "Overloaded")
USED_UP = Fail(429, "The usage limit has been reached", {"retry-after": "7200"})


@pytest.fixture
def no_waiting(monkeypatch):
    """The clock jumps over each wait."""
    real = Clock.now
    skipped = 0

    async def sleep_until(clock, moment):
        nonlocal skipped
        skipped += max(0, moment - clock.now())

    monkeypatch.setattr(Clock, "now", lambda clock: real(clock) + skipped)
    monkeypatch.setattr(Clock, "sleep_until", sleep_until)


def asked(model):
    return [request.json["model"] for request in model.requests]


async def test_a_busy_server_is_tried_for_minutes_whatever_it_suggests(
    no_waiting, session, model, home
):
    model.script = lambda request: Fail(429, "max RPM: 3, please try again after 1 seconds")
    with pytest.raises(WirecodeError, match="max RPM"):
        await session.run("go")
    waits = [each.delay_ms for each in logged(home, r.StepFailed)[:-1]]
    assert min(waits) == 1000
    assert 240_000 < sum(waits) < 360_000


@pytest.mark.parametrize("failure", [BUSY, Fail(502, "Bad gateway"), USED_UP])
async def test_fallbacks_take_over_in_order_for_one_turn(no_waiting, harness, model, home, failure):
    replies = [bash("true"), "from b"]
    model.script = lambda request: replies.pop(0) if request.json["model"] == "b" else failure
    session = await harness.create_session(fallback_models=["p/a", "p/b"])
    assert await session.run("one") == "from b"
    first, second = logged(home, r.Takeover)
    assert (first.model.alias, second.model.alias) == ("p/a", "p/b")
    assert first.time - logged(home, r.StepBegin)[0].time < 60_000
    model.add("back")
    await session.run("two")
    assert asked(model)[-3:] == ["b", "b", "scripted"]
    assert_rebuilt(home, model)


@pytest.mark.parametrize("failure", [Fail(401, "bad key"), Fail(400, "no"), Fail(402, "pay")])
async def test_a_refusal_is_never_hidden_by_a_fallback(harness, model, failure):
    model.add(failure)
    with pytest.raises(WirecodeError, match=failure.message):
        await (await harness.create_session(fallback_models=["p/a"])).run("go")
    assert asked(model) == ["scripted"]


async def test_one_hiccup_does_not_change_the_model(no_waiting, harness, model):
    model.add(BUSY, "ok")
    await (await harness.create_session(fallback_models=["p/a"])).run("go")
    assert asked(model) == ["scripted", "scripted"]


async def test_a_server_that_never_answers_is_replaced(no_waiting, harness, model, monkeypatch):
    monkeypatch.setattr(requests, "ANSWER_WITHIN_S", 0.2)
    for _ in range(3):
        model.hold(BUSY)
    model.add("from a")
    assert await (await harness.create_session(fallback_models=["p/a"])).run("go") == "from a"
    assert asked(model)[-1] == "a"


async def test_a_subagent_falls_back_too(no_waiting, harness, configure, model):
    configure(top='fallback_models = ["nobody/x", "p/a"]')
    model.add(Call("Agent", {"prompt": "look", "description": "look"}), USED_UP, REPORT, "done")
    assert await (await harness.create_session()).run("go") == "done"
    assert asked(model) == ["scripted", "scripted", "a", "scripted"]


async def test_a_crash_during_a_takeover_keeps_the_choice(harness, model, home, crash):
    model.add(USED_UP)
    held = model.hold("lost")
    session = await harness.create_session(fallback_models=["p/a"])
    await session.prompt("go")
    await until(held.reached.is_set)
    model.add(USED_UP, "ok")
    session = await crash(session)
    await session.recover()
    await session.idle()
    assert asked(model) == ["scripted", "a", "scripted", "a"]


def test_the_flag_announces_a_takeover_and_shares_the_base_url(wirecode, model):
    model.add(USED_UP, USED_UP, "ok")
    flags = ["-m", "openai/first", "--base-url", model.url, "--fallback-model", "openai/a, b"]
    result = wirecode("-p", "go", *flags)
    assert (result.returncode, result.stdout, asked(model)) == (0, "ok\n", ["first", "a", "b"])
    assert "openai/first is not available, so openai/a takes over" in result.stderr
    mistyped = wirecode("-p", "go", "--fallback-model", "nobody")
    assert mistyped.returncode != 0
    assert '"nobody" is not defined' in mistyped.stderr


async def test_unattended_work_waits_out_a_limit_that_names_its_end(
    no_waiting, session, model, home
):
    model.add(USED_UP, "ok")
    assert await session.run("go") == "ok"
    assert logged(home, r.StepFailed)[0].delay_ms == 7_200_000


async def test_somebody_who_is_there_is_told_when_the_limit_ends(harness, model):
    model.add(USED_UP)
    session = await harness.create_session(on_approval=lambda asked: True)
    with pytest.raises(WirecodeError, match="The limit ends in 2 h"):
        await session.run("go")


async def test_a_quiet_stream_says_so(harness, model, monkeypatch):
    monkeypatch.setattr(silence, "QUIET_S", 0.05)
    heard = []

    def texts(kind):
        return [event.text for event in heard if isinstance(event, kind)]

    held = model.hold(Reply("Half"))
    session = await harness.create_session(on_event=heard.append)
    await session.prompt("go")
    await until(lambda: len(texts(events.Waiting)) > 2)
    held.release()
    await session.idle()
    assert texts(events.Waiting)[0].startswith("m (silent for")
    assert texts(events.Waiting)[-1] == ""
    assert sum("has sent nothing" in text for text in texts(events.Notice)) == 1
