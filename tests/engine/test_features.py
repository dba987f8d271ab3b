"""The feature interface: features can be left out, and a new one needs nothing of the kernel."""

import asyncio
import json

import pytest

from tests.support import REPORT, bash, logged, session_folder, until
from wirecode import WirecodeError
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Action
from wirecode.core.logic import Logic
from wirecode.core.origins import Origin
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import Command, Feature, Runtime
from wirecode.engine.services import driver
from wirecode.engine.services.clock import Clock
from wirecode.features import table
from wirecode.llm.messages import Text, ToolSpec
from wirecode.testing import Call
from wirecode.tools.base import Output, Tool

TOOLS = {"todos": "TodoList", "plan": "EnterPlanMode", "goals": "UpdateGoal"}


@pytest.fixture
def app(harness):
    return harness._channel._transport.app


@pytest.fixture
def use(app):
    """Changes the features that the harness opens sessions with."""

    def change(features, clock=None):
        app.__init__(app.home, features, clock)

    return change


@pytest.mark.parametrize("name", [*table.NAMES, "all"])
async def test_a_session_runs_without_a_feature(name, harness, use, configure, model, work):
    configure('[[hooks]]\nevent = "PreToolUse"\ncommand = "true"')
    todo = Call("TodoList", {"todos": [{"title": "a", "status": "done"}]})
    model.add(todo, Call("UpdateGoal", {"status": "complete"}), "ok")
    session = await harness.create_session()
    await session.start_goal("use them all")
    await session.idle()
    await session.set_plan(False)
    await session.close()

    use([each for each in table.features() if name not in (each.logic.name, "all")])
    session = await harness.resume_session(on_approval=lambda ask: True)
    model.add(Call("Agent", {"prompt": "x"}), bash("touch a"), REPORT, "done", "a summary")
    assert await session.run("go") == "done" and session.notices == []
    assert TOOLS.get(name) not in model.requests[-1].tools
    await session.compact()
    assert (await session.idle()).status == "completed"
    assert (await session.rewind()).restored == ("a",)
    assert await harness.fork_session(session.id) and not (await session.status()).plan


async def test_schedules_and_swarms_add_under_300_bytes_to_a_request(harness, use, model):
    model.add("Hello.", "Hello.")
    await (await harness.create_session()).run("Hi")
    use([each for each in table.features() if each.logic.name not in ("schedules", "swarm")])
    await (await harness.create_session()).run("Hi")
    whole, without = (request.body for request in model.requests)
    assert all(name in whole and name not in without for name in (b"CronCreate", b"AgentSwarm"))
    assert len(whole) - len(without) < 300


async def test_the_method_of_a_feature_that_is_left_out_is_refused(harness, use):
    use([])
    with pytest.raises(WirecodeError, match="a feature that this engine lacks"):
        await (await harness.create_session()).set_plan(True)


class Alarm(Logic):
    """Prompts the agent at a time that the user names."""

    name = "alarm"
    initial = None
    rewinds = True
    follows = (r.Extension,)
    origins = {"alarm": Origin()}

    def apply(self, own, record, state):
        return record.data if record.name == "alarm.set" else own

    def wake_at(self, state):
        return self.of(state)

    def when_idle(self, state, inputs):
        if (time := self.of(state)) is None or inputs.now < time:
            return ()
        return [
            r.Extension("alarm.set", None),
            r.TurnPrompt(f"alarm-{time}", (Text("RING"),), "alarm"),
        ]


class AlarmControl(Runtime):
    def prompt_sections(self):
        return ["An alarm may ring."]

    def commands(self):
        return [Command(CommandInfo("alarm", "set it"), self.command)]

    def methods(self):
        return {"alarm_time": self.alarm_time}

    async def alarm_time(self, offset: int = 0) -> int:
        return Alarm().of(self.session.main) + offset

    async def command(self, text, attendance):
        await self.session.wake()
        await self.session.log(r.Extension("alarm.set", int(text)))
        return CommandResult(text="set")


class HandClock(Clock):
    def __init__(self):
        self.time = 1_800_000_000_000

    def now(self):
        return self.time

    async def sleep_until(self, moment):
        await until(lambda: self.time >= moment)


async def test_a_new_feature_has_state_a_clock_a_command_a_method_and_an_origin(
    harness, use, configure, model, home, work
):
    configure('[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "echo screened"')
    clock = HandClock()
    use([*table.features(), Feature(logic=Alarm(), runtime=AlarmControl)], clock)
    items = []
    session = await harness.create_session(on_item=items.append)
    assert (await session.run_command(f"/alarm {clock.time + 500}")).text == "set"
    assert await session.call("alarm_time", offset=1) == clock.time + 501
    with pytest.raises(WirecodeError, match="Expected `int`"):
        await session.call("alarm_time", offset="soon")
    await session.idle()
    assert model.requests == []

    model.add(bash("touch rung"), "awake")
    clock.time += 500
    await until(lambda: logged(home, r.TurnEnded))
    await session.idle()
    assert "An alarm may ring." in model.requests[0].system
    assert "screened" in model.requests[0].user_texts[0]
    assert [
        item.text
        for item in items
        if getattr(item, "origin", "") == "alarm" and hasattr(item, "text")
    ] == ["RING"]
    assert (await session.rewind()).restored == ("rung",)


async def test_records_that_nobody_knows_pass_through(harness, session, model, home):
    model.add("one", "two")
    await session.run("first")
    await session.close()
    seq = logged(home)[-1].seq
    lines = [
        {"type": "ext", "name": "later.thing", "data": {"a": [1]}, "seq": seq + 1, "time": 1},
        {"type": "later.kind", "b": None, "seq": seq + 2, "time": 2},
    ]
    with open(session_folder(home) / "agents/main/wire.jsonl", "a") as log:
        log.writelines(json.dumps(line) + "\n" for line in lines)

    heard = []
    session = await harness.resume_session(after=seq, on_event=heard.append)
    assert session.notices == [] and [event.type for event in heard] == ["ext", "later.kind"]
    assert await session.run("second") == "two"
    copy = await harness.fork_session(session.id)
    (log,) = home.glob(f"sessions/*/{copy}/agents/main/wire.jsonl")
    assert all(line in map(json.loads, log.read_text().splitlines()) for line in lines)


# ---- What the driver does with an effect that misbehaves


def with_tool(run, resolve=None):
    async def harmless(arguments, context):
        return Action()

    tool = Tool(ToolSpec("Odd", "", {"type": "object"}), dict, resolve or harmless, run)

    class Offering(Runtime):
        def tools(self, allowed):
            return [tool]

    return [Feature(logic=Alarm(), runtime=Offering)]


async def test_an_effect_that_ignores_a_cancel_is_cancelled_again(harness, use, model, monkeypatch):
    monkeypatch.setattr(driver, "GRACE_S", 0.05)
    began = asyncio.Event()

    async def stubborn(arguments, context):
        began.set()
        try:
            await asyncio.Future()
        finally:
            await asyncio.Future()

    use(with_tool(stubborn))
    model.add(Call("Odd"))
    session = await harness.create_session()
    await session.prompt("go")
    await began.wait()
    await session.cancel()
    assert (await session.idle()).status == "cancelled"


async def test_a_bug_in_a_tool_fails_its_call_and_the_turn_goes_on(harness, use, model):
    async def broken(arguments, context):
        raise KeyError("oops")

    use(with_tool(broken))
    model.add(Call("Odd"), "went on")
    assert await (await harness.create_session()).run("go") == "went on"
    assert "hit a bug: KeyError('oops')" in model.requests[1].results[0]


async def test_a_bug_in_a_feature_fails_the_turn_and_not_the_session(harness, use, model):
    class Broken(Runtime):
        async def check_input(self, agent, input, steers):
            if input.input[0].text == "bad":
                raise KeyError("oops")
            return e.Accepted()

    use([Feature(logic=Alarm(), runtime=Broken)])
    session = await harness.create_session()
    with pytest.raises(WirecodeError, match="oops"):
        await session.run("bad")
    model.add("ok")
    assert await session.run("good") == "ok"


async def test_a_call_that_was_slow_to_resolve_waits_for_another_agents(harness, use, model):
    """The second agent's call starts while the first one's paths are still unknown."""
    slow, inside, overlaps = asyncio.Event(), [], []

    async def resolve(arguments, context):
        if arguments["slow"]:
            await slow.wait()
        return Action(writes=(f"{context.cwd}/a",))

    async def run(arguments, context):
        inside.append(context.call_id)
        slow.set()
        await asyncio.sleep(0.2)
        overlaps.append(len(inside))
        inside.remove(context.call_id)
        return Output("")

    def script(request):
        who = request.user_texts[0]
        if request.results:
            return REPORT
        if who == "go":
            return [Call("Agent", {"prompt": "slow"}), Call("Agent", {"prompt": "quick"})]
        return Call("Odd", {"slow": who == "slow"})

    use(with_tool(run, resolve))
    model.script = script
    await (await harness.create_session(mode="auto")).run("go")
    assert overlaps == [1, 1]
