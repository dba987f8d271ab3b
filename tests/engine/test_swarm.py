"""One call that gives each item to a subagent of its own."""

import re
import subprocess
import threading

import pytest

from tests.support import bash, git, logged, until
from wirecode import Harness
from wirecode.core import records as r
from wirecode.features.swarm.checks import filled
from wirecode.testing import Call, Fail, Reply
from wirecode.testing.script import Held

DONE = "This piece of work is done."


def swarm(*items, **more):
    given = {"description": "Mend", "prompt_template": "do {{item}}", "items": items}
    return Call("AgentSwarm", given | more)


def play(model, child, *calls):
    """The parent makes these calls in turn, and `child` answers for an item."""

    def script(request):
        first = request.user_texts[0]
        if first.startswith("do "):
            return child(first.split()[1], request)
        return calls[len(request.results)] if len(request.results) < len(calls) else "All done."

    model.script = script


def running(command):
    return lambda item, request: DONE if request.results else bash(command.format(item))


def result(model):
    return model.requests[-1].results[-1]


@pytest.fixture
def project(work):
    (work / "shared").write_text("".join(f"{n}\n" for n in range(1, 10)))
    git(work, "init", "-q")
    git(work, "add", "-A")
    git(work, "commit", "-qm", "first")


async def test_the_result_is_in_input_order_and_a_failed_child_can_go_on(session, model):
    def child(item, request):
        is_resumed = "again" in request.user_texts
        return Fail(400, 'No "way"') if item == "b" and not is_resumed else f"{DONE} <{item}>"

    play(model, child, swarm(" a ", "b"), swarm("c", resume_agent_ids={"agent-1": "again"}))
    assert await session.run("/swarm mend all") == "All done."
    assert "AgentSwarm" in model.requests[0].body.decode().partition("/swarm mend all")[2]
    first, second = model.requests[-1].results
    assert re.sub("<resume_hint>.*\n", "HINT\n", first) == (
        "<agent_swarm_result>\n<summary>completed: 1, failed: 1</summary>\nHINT\n"
        f'<subagent agent_id="agent-0" item="a" outcome="completed">{DONE} <a></subagent>\n'
        '<subagent agent_id="agent-1" item="b" state="started" outcome="failed" '
        'stop_reason="HTTP 400: No &quot;way&quot;">HTTP 400: No "way"</subagent>\n'
        "</agent_swarm_result>"
    )
    assert second.splitlines()[1:3] == [
        "<summary>completed: 2</summary>",
        f'<subagent mode="resume" agent_id="agent-1" item="b" outcome="completed">{DONE} <b>'
        "</subagent>",
    ]


async def test_children_can_have_another_model_and_the_conversation(harness, model, configure):
    configure('[models.cheap]\nprovider = "p"\nmodel = "small-fry"\nmax_context_size = 100000')
    calls = [bash("echo $((6 * 7))"), swarm("a", "b", model="dear")]
    model.add(*calls, swarm("a", "b", model="cheap", fork=True), DONE, DONE, "All done.")
    session = await harness.create_session()
    await session.run("Mind the tabs.")
    assert 'no model "dear" (models: m, cheap)' in model.requests[2].results[-1]
    for child in model.requests[3:5]:
        told = "".join(child.user_texts)
        assert child.json["model"] == "small-fry"
        assert "Mind the tabs." in told and "[tool] 42" in told


async def test_all_is_checked_before_any_child_starts(harness, model, home):
    session = await harness.create_session(deny=["Agent(explore)", "Bash(rm *)"])
    wrong = {
        "at least 2": swarm("a"),
        "up to 128": swarm(*map(str, range(129))),
        "there twice": swarm("a", "a "),
        "needs {{item}}": swarm("a", "b", prompt_template="do it"),
        'no subagent "agent-9"': swarm("a", resume_agent_ids={"agent-9": "go on"}),
        'no subagent type "x"': swarm("a", "b", subagent_type="x"),
        "no known price": swarm("a", "b", max_cost=1),
        "Agent(explore) denies": swarm("a", "b", subagent_type="explore", check="true"),
        "Bash(rm *) denies": swarm("echo", "rm", check="{{item}} x"),
        "Refused": swarm("echo", "rm", check="{{item}} x\n'"),
    }
    model.add(list(wrong.values()), "I see.")
    await session.run("go")
    for cause, text in zip(wrong, model.requests[-1].results, strict=True):
        assert cause in text
    assert not logged(home, r.AgentSpawned)


async def test_checks_are_approved_once_and_allow_rules_cover_them(harness, model):
    asked = []
    session = await harness.create_session(
        mode="manual", allow=["Bash(sleep *)"], on_approval=lambda ask: asked.append(ask) or True
    )
    calls = swarm("0", "0.0", check="sleep {{item}}"), swarm("a", "b", check="touch '{{item}}'")
    play(model, lambda item, request: DONE, *calls)
    await session.run("go")
    assert [ask.preview.body for ask in asked] == ["touch 'a'\ntouch 'b'"]
    assert "completed: 2" in result(model)


async def test_isolated_work_is_checked_merged_and_undone(harness, model, work, project):
    (work / "mine").write_text("not committed\n")
    before = (work / "shared").read_text()
    edits = {"one": "1s/.*/one/", "uno": "1s/.*/uno/", "nine": "9s/.*/nine/", "bad": "5d"}
    all_began = threading.Barrier(len(edits))

    def child(item, request):
        if not request.results:
            all_began.wait(30)
            return bash(f"sed -i {edits[item]} shared; cp mine {item}")
        return DONE

    check = "touch litter; echo lacks {{item}}; grep -q {{item}} shared"
    play(model, child, swarm(*edits, isolation="worktree", check=check))
    session = await harness.create_session()
    await session.run("go")
    winner, *middle, last = (work / "shared").read_text().split()
    assert (middle, last) == (list("2345678"), "nine")
    assert {path.name for path in work.iterdir()} == {".git", "mine", "shared", winner, "nine"}
    assert (work / "nine").read_text() == "not committed\n"
    text = result(model)
    assert "completed: 3, failed: 1, not merged: 1" in text
    assert 'merge="conflict"' in text and "shared (both changed the same lines)" in text
    assert 'stop_reason="its check exits with 1. lacks bad" merge="unmerged"' in text
    assert sum("lacks bad\\n" in each.body.decode() for each in model.requests) == 2
    left = await harness.list_worktrees()
    assert len(left) == 2 and all(each.path in text for each in left)

    await session.rewind()
    assert {path.name for path in work.iterdir()} == {".git", "mine", "shared"}
    assert (work / "shared").read_text() == before


async def test_a_merge_writes_nothing_that_a_rule_denies(harness, model, work, project):
    (work / "make.sh").write_text('touch "$1.txt"')  # which no rule can foresee
    play(model, running("sh make.sh {}"), swarm("a", "b", isolation="worktree"))
    session = await harness.create_session(deny=["Write(b.txt)"], allow=["Bash(sh make.sh *)"])
    await session.run("go")
    assert (work / "a.txt").exists() and not (work / "b.txt").exists()
    assert 'item="b" outcome="completed" merge="unmerged"' in result(model)


async def test_one_budget_stops_them_all_and_the_rest_can_begin_later(configure, env, work, model):
    configure("[subagent]\nmax_concurrent = 1")
    usage = {"input": 600, "output": 0}
    later = swarm(resume_agent_ids={"agent-3": "go on"})
    play(model, lambda *_: Reply(DONE, usage=usage), swarm(*"abcd", max_tokens=1000), later)
    async with Harness(cwd=work, env=env) as harness:
        await (await harness.create_session()).run("go")
    first, second = model.requests[-1].results
    assert 'item="a" outcome="completed"' in first
    assert 'item="d" state="not_started" outcome="aborted" stop_reason="the budget' in first
    assert 'item="d" outcome="completed"' in second
    asked = [each.user_texts[0] for each in model.requests if each.user_texts[0] != "go"]
    assert asked == ["do a", "do b", "do d\n\ngo on"]


async def test_fewer_ask_at_once_when_the_provider_pushes_back(session, model, home):
    """The provider takes two at once. Without a pace, all six would come back together."""
    held = []
    lock = threading.Lock()

    def child(item, request):
        with lock:
            if sum(not each.released.is_set() for each in held) == 2:
                return Fail(429, "Too many requests")
            held.append(Held(DONE))
            return held[-1]

    def retries():
        return [each for each in logged(home, r.StepBegin) if each.agent != r.MAIN][8:]

    play(model, child, swarm(*"abcdefgh"))
    await session.prompt("go")
    await until(lambda: len(retries()) >= 6)
    for number in range(4):
        held[number].release()
        await until(lambda count=number + 3: len(held) >= count)
    assert len(logged(home, r.StepFailed)) == 6
    model.script = lambda request: DONE
    for each in held:
        each.release()
    await session.idle()
    assert "completed: 8" in result(model)


@pytest.mark.parametrize("isolation", [None, "worktree"])
async def test_after_a_crash_finished_items_do_not_run_again(
    session, crash, model, home, work, project, isolation
):
    mark = running("echo x >> {}")

    def child(item, request):
        return Held(DONE) if item == "b" and request.results else mark(item, request)

    play(model, child, swarm("a", "b", isolation=isolation))
    await session.prompt("go")
    await until(lambda: len(model.requests) == 5 and logged(home, r.AgentFinished))
    await until(lambda: not list(home.glob("worktrees/*agent-0")))
    await until(lambda: "agent-0" not in git(work, "branch"))
    reopened = await crash(session)
    play(model, mark, None)
    assert await reopened.recover()
    assert (await reopened.idle()).text == "All done."
    assert [each.user_texts[0] for each in model.requests[5:]] == ["do b", "go"]
    assert [(work / name).read_text() for name in "ab"] == ["x\n", "x\n"]
    assert "<summary>completed: 2</summary>" in result(model)


async def test_a_cancel_says_which_had_completed(session, model, home):
    play(model, lambda item, request: DONE if item == "a" else Held(DONE), swarm("a", "b"))
    await session.prompt("go")
    await until(lambda: len(model.requests) == 3 and logged(home, r.AgentFinished))
    await session.cancel()
    await session.run("what now?")
    assert result(model).splitlines()[1:] == [
        "agent-0 (Mend #1 a) had completed.",
        "agent-1 (b) can go on by resume_agent_ids.",
    ]


async def test_long_answers_crowd_no_child_out(session, model):
    play(model, lambda item, request: item * 30_000, swarm(*"abc"))
    await session.run("go")
    assert re.findall(r'item="(.)"', result(model)) == list("abc")
    with open(re.search(r"is in (\S+)\]", result(model))[1]) as whole:
        assert "b" * 30_000 in whole.read()


async def test_the_mode_is_told_once_each_way(session, model):
    model.script = lambda request: "Yes."
    for word in ("on", "on", "off"):
        await session.run_command(f"/swarm {word}")
        await session.run("hello")
    assert re.findall(r"Swarm mode is (\w+)", model.requests[-1].body.decode()) == ["on", "off"]


@pytest.mark.parametrize(
    "place", ["x/{{item}}", '"x/{{item}}"', "'x/{{item}}'", '"$(printf %s x/{{item}})"']
)
def test_an_item_is_plain_text_wherever_the_check_has_it(place):
    item = """a  b's "$HOME" `id`"""
    command = filled(f"printf %s {place}", item)
    assert subprocess.check_output(["sh", "-c", command], text=True) == f"x/{item}"
