import pytest

from tests.support import logged
from wirecode import WirecodeError
from wirecode.core import records as r
from wirecode.core.compaction import threshold
from wirecode.core.records import Limits
from wirecode.testing import Call, Fail, Reply


def asks_for_summary(request):
    return "Write a summary" in request.user_texts[-1]


def noise(n, size=6000):
    return Call("Bash", {"command": f"echo marker-{n}; yes filler | head -c {size}"})


def working(steps, size=6000, summary="SUMMARY OF WORK"):
    calls = iter([noise(n, size) for n in range(steps)])
    return lambda request: summary if asks_for_summary(request) else next(calls, "finished")


@pytest.mark.parametrize(
    ("window", "at"), [(1_000_000, 850_000), (200_000, 150_000), (16_000, 12_000)]
)
def test_when_compaction_is_due(window, at):
    assert threshold(window, Limits()) == at


async def test_a_long_turn_fits_a_small_window(harness, configure, model, work):
    home = configure(window=16_000)
    model.window = 16_000
    todos = [{"title": "keep going", "status": "in_progress"}]
    model.add([Call("TodoList", {"todos": todos}), Call("Write", {"path": "a.py", "content": "x"})])
    model.script = working(30, 3000)
    assert await (await harness.create_session()).run("THE TASK") == "finished"

    done = logged(home, r.CompactionComplete)
    assert 2 <= len(done) <= 8 and not logged(home, r.StepFailed)
    assert all(each.tokens_after < each.tokens_before for each in done)
    index = max(n for n, request in enumerate(model.requests) if asks_for_summary(request))
    before, asking, after = model.requests[index - 1 : index + 2]
    sent = before.json["messages"]
    assert asking.json["messages"][: len(sent)] == sent and asking.tools == before.tools
    for carried in ("SUMMARY OF WORK", "THE TASK", "keep going", str(work / "a.py")):
        assert carried in after.user_texts[0]
    assert after.results == asking.results[-3:]


async def test_what_was_summarised_can_be_searched_and_read_files_stay_known(session, model, work):
    (work / "a.txt").write_text("old")
    model.add(Call("Read", {"path": "a.txt"}), *map(noise, range(5)), "done", "short")
    await session.run("go")
    await session.compact("keep the numbers")
    await session.idle()
    assert "keep the numbers" in model.requests[-1].user_texts[-1]
    search = Call("SearchHistory", {"query": "MARKER-0"})
    model.add([search, Call("Write", {"path": "a.txt", "content": "new"})], "ok")
    await session.run("again")
    assert b"marker-0" not in model.requests[-2].body
    assert "marker-0\nfiller" in model.requests[-1].results[-2]
    assert (work / "a.txt").read_text() == "new"


async def test_an_overflow_teaches_the_window_until_it_is_set_anew(session, configure, model, home):
    model.window, model.script = 16_000, working(25)
    assert await session.run("go") == "finished"
    assert (await session.status()).window == 16_000
    triggers = [begin.trigger for begin in logged(home, r.CompactionBegin)]
    assert triggers[0] == "overflow" and set(triggers[1:]) == {"auto"}
    configure(window=64_000)
    await session.set_model("m")
    assert (await session.status()).window == 64_000


async def test_one_result_larger_than_the_window_is_never_sent(harness, configure, model, work):
    home = configure(window=16_000)
    (work / "big.txt").write_text("a long line of text\n" * 20_000)
    model.window, model.script = 16_000, working(0)
    model.add(Call("Read", {"path": "big.txt"}))
    assert await (await harness.create_session()).run("go") == "finished"
    assert not logged(home, r.StepFailed)
    assert "The file has 20000 lines" in model.requests[-1].results[0]


async def test_when_every_summary_request_overflows_no_model_is_needed(harness, configure, model):
    home = configure(window=16_000)
    model.script = working(8, summary=Fail(400, "prompt is too long"))
    assert await (await harness.create_session()).run("THE TASK") == "finished"
    assert [shrink.stage for shrink in logged(home, r.CompactionShrink)][:3] == [1, 2, 3]
    assert "called Bash" in model.requests[-1].user_texts[0]


async def test_three_fruitless_compactions_fail_the_turn(session, model, home):
    model.add("hello")
    await session.run("hi")
    model.script = lambda q: "summary" if asks_for_summary(q) else Fail(400, "prompt is too long")
    with pytest.raises(WirecodeError) as failed:
        await session.run("go")
    assert failed.value.code == "CONTEXT_OVERFLOW"
    assert len(logged(home, r.CompactionComplete)) == 3


@pytest.mark.parametrize(
    "summary", [Reply("half a summ", finish="truncated"), Reply("Let me check.", calls=[noise(0)])]
)
async def test_a_cut_off_or_empty_summary_is_refused(harness, configure, model, summary):
    home = configure("[loop_control]\nmax_attempts_per_step = 1")
    session = await harness.create_session()
    model.add("hello", summary, "still here")
    await session.run("remember 42")
    await session.compact()
    assert "empty or cut off" in (await session.idle()).error.message
    await session.run("again")
    assert model.requests[-1].user_texts == ["remember 42", "again"]
    assert not logged(home, r.CompactionComplete) and not logged(home, r.LoopEvent)


async def test_input_during_a_compaction_comes_after_it_and_a_cancel_drops_it(session, model, home):
    model.add("hello")
    await session.run("hi")
    held = model.hold("summary")
    model.add("answer")
    await session.compact()
    await session.steer("typed meanwhile")
    held.release()
    await session.idle()
    assert model.requests[-1].user_texts[-1] == "typed meanwhile"
    model.hold("never finished")
    await session.compact()
    await session.cancel()
    assert len(logged(home, r.CompactionComplete)) == 1


async def test_there_is_nothing_to_compact_at_first(session):
    await session.compact()
    assert (await session.idle()).error.code == "NOTHING_TO_COMPACT"
