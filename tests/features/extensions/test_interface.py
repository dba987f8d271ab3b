import asyncio
import enum
import inspect
import re
import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest

from tests.support import KEY, bash, session_folder, until
from wirecode import Harness, WirecodeError, extensions
from wirecode.events import Notice
from wirecode.extensions import ToolError, Verdict
from wirecode.features.extensions.interface import Interface
from wirecode.testing import Call

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/reference/extensions.md").read_text()
PRICES = ROOT / "examples/extensions/prices.py"
CHANGELOG = ROOT / "examples/extensions/changelog.py"


@pytest.fixture
def opened(home, env, work):
    @asynccontextmanager
    async def open(*given, **options):
        async with Harness(cwd=work, env=env, extensions=given) as harness:
            yield await harness.create_session(**options)

    return open


def write(path):
    return Call("Write", {"path": path, "content": "x\n"})


def test_the_surface_is_what_was_promised():
    def public(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    def parameters(method):
        return list(inspect.signature(method).parameters)[1:]

    members = {"home", "cwd", "project", "state", "tool", "command", "prompt_section", "provider"}
    members |= {"before_call", "after_call", "turn_end"}
    assert public(extensions.Wirecode) == members
    assert set(re.findall(r"(?m)^\| `wirecode\.(\w+)", MANUAL)) == members
    assert public(Interface) == members - {"home", "cwd", "project"}
    assert parameters(Interface.tool) == ["function", "name", "read_only", "when"]
    assert parameters(Interface.command) == ["function", "name"]
    assert parameters(Interface.provider) == ["name", "models", "settings"]
    assert extensions.__all__ == ["Call", "Result", "ToolError", "Verdict", "Wirecode"]
    assert extensions.Call.__struct_fields__ == ("tool", "arguments", "agent")
    assert extensions.Result.__struct_fields__ == ("text", "is_error")
    assert extensions.Verdict.__struct_fields__ == ("refuse", "ask", "arguments")


async def test_the_manuals_first_example(opened, model):
    assert PRICES.read_text() in MANUAL
    good = Call("total", {"prices": {"a": 2, "b": 3}})
    model.add([good, Call("total", {"prices": {"a": "much"}})], "ok")
    async with opened(PRICES, plan=True) as session:
        await session.run("go")

    assert model.requests[0].json["tools"][-1]["function"] == {
        "name": "total",
        "description": "Add prices.",
        "parameters": {
            "type": "object",
            "properties": {
                "prices": {"type": "object", "additionalProperties": {"type": "integer"}}
            },
            "required": ["prices"],
        },
    }
    right, wrong = model.requests[1].results
    assert right == "5" and "Expected `int`" in wrong


async def test_the_changelog_example(opened, model, work):
    model.add([write("a.txt"), write("uv.lock")], "Done.", "I will not.")
    async with opened(CHANGELOG) as session:
        assert await session.run("go") == "I will not."
        assert (await session.run_command("/unlogged")).text == "a.txt"

    assert "Describe every change" in model.requests[0].system
    assert "Lock files are generated" in model.requests[1].results[1]
    assert not (work / "uv.lock").exists()
    assert "does not cover a.txt" in model.requests[2].user_texts[-1]


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Point:
    x: int


async def test_an_async_tool_gets_values_of_its_types_and_its_own_defaults(opened, model):
    got = []

    async def setup(wirecode):
        @wirecode.tool
        async def draw(at: "list[Point]", colour: Colour, width: Annotated[int, "In pixels"] = 3):
            got.append((at, colour, width))
            return {"drawn": at}

    model.add(Call("draw", {"at": [{"x": 1}], "colour": "red", "width": None}), "ok")
    async with opened(setup) as session:
        await session.run("go")

    assert got == [([Point(1)], Colour.RED, 3)]
    assert model.requests[1].results == ['{"drawn":[{"x":1}]}']
    assert b"In pixels" in model.requests[0].body


async def test_a_blocking_tool_leaves_the_session_free_and_can_be_cancelled(opened, model):
    entered = threading.Event()
    released = threading.Event()

    def setup(wirecode):
        @wirecode.tool(read_only=True)
        def block():
            entered.set()
            released.wait()

    model.add(Call("block"))
    async with opened(setup) as session:
        await session.prompt("go")
        await until(entered.is_set)
        assert (await session.status()).busy
        await session.cancel()
        assert (await session.idle()).status == "cancelled"
    released.set()


@pytest.mark.parametrize(
    ("rule", "options", "ran"),
    [
        ("", {}, True),
        ('[permission]\ndeny = ["launch"]', {"mode": "auto"}, False),
        ('[tools]\ndisabled = ["launch"]', {}, False),
        ("", {"plan": True}, False),
        ("", {"mode": "manual"}, False),
        ('[permission]\nallow = ["launch"]', {"mode": "manual"}, True),
    ],
)
async def test_tools_pass_the_gate(opened, configure, model, rule, options, ran):
    calls = []

    def setup(wirecode):
        wirecode.tool(name="launch")(lambda: calls.append(1))

    configure(rule)
    model.add(Call("launch"), "ok")
    async with opened(setup, **options) as session:
        await session.run("go")
        assert not any("cannot match" in notice for notice in session.notices)
    assert bool(calls) == ran


async def test_changed_arguments_meet_the_rules_and_the_other_handlers(opened, configure, model):
    def guard(wirecode):
        @wirecode.before_call
        def look(call):
            if "guarded" in call.arguments["command"]:
                return Verdict(refuse="not that")
            return Verdict(ask="sure?") if "risky" in call.arguments["command"] else None

    def rewrite(wirecode):
        wirecode.before_call(
            lambda call: Verdict(arguments={"command": call.arguments["command"].lower()})
        )
        wirecode.after_call(lambda call, result: f"failed: {result.is_error}")

    configure('[permission]\ndeny = ["Bash(echo denied)"]')
    model.add([bash(f"echo {word}") for word in ("FINE", "DENIED", "GUARDED", "RISKY")], "ok")
    async with opened(guard, rewrite) as session:
        await session.run("go")

    fine, denied, guarded, risky = model.requests[1].results
    assert "fine" in fine and "failed: False" in fine
    assert "Refused" in denied and "failed: True" in denied
    assert "guard refused this call: not that" in guarded
    assert "sure?" in risky and "nobody is here" in risky


async def test_state_follows_undo_and_so_do_the_prompt_and_the_tools(opened, model, home):
    def setup(wirecode):
        @wirecode.tool(read_only=True)
        def count():
            wirecode.state["n"] = wirecode.state.get("n", 0) + 1
            wirecode.state["key"] = KEY

        wirecode.prompt_section(lambda: f"Counted {wirecode.state.get('n', 0)}.")
        wirecode.tool(name="later", when=lambda: wirecode.state.get("n") == 2)(lambda: None)

        @wirecode.command
        async def drop(text):
            del wirecode.state[text]
            return ",".join(wirecode.state)

    model.add(Call("count"), "one", Call("count"), "two", "three", "again")
    async with opened(setup) as session:
        for prompt in "abc":
            await session.run(prompt)
        await session.rewind(turns=2)
        await session.run("d")
        assert (await session.run_command("/drop n")).text == "key"

    counts = [re.search(r"Counted (\d)", request.system)[1] for request in model.requests]
    assert counts == ["0", "0", "1", "1", "2", "1"]
    assert ["later" in request.tools for request in model.requests[3:]] == [False, True, False]
    assert not any(KEY in log.read_text() for log in session_folder(home).rglob("*.jsonl"))


async def test_failing_functions_are_named_and_the_turn_goes_on(opened, model):
    def faulty(wirecode):
        async def leave(*arguments):
            raise SystemExit(3)

        async def cancelled(call, result):
            raise asyncio.CancelledError

        @wirecode.command
        def nope(text):
            raise ToolError("not today")

        wirecode.before_call(leave)
        wirecode.after_call(cancelled)
        wirecode.turn_end(lambda answer: 7)
        wirecode.prompt_section(lambda: 1 / 0)
        wirecode.tool(name="boom")(lambda: next(iter([])))

    events = []
    model.add([Call("boom"), bash("echo ran")], "ok")
    async with opened(faulty, on_event=events.append) as session:
        assert await session.run("go") == "ok"
        with pytest.raises(WirecodeError, match="/nope: not today"):
            await session.run_command("/nope")

    boom, ran = model.requests[1].results
    assert "boom failed" in boom and "ran" in ran
    said = [each.text for each in events if isinstance(each, Notice) and "faulty" in each.text]
    for cause in ("sys.exit(3)", "CancelledError", "returned int", "ZeroDivisionError"):
        assert sum(cause in text for text in said) == 1, said
    unchecked = [text for text in said if "calls go on without this before_call check" in text]
    assert len(unchecked) == 1 and "faulty failed in leave" in unchecked[0]


async def test_a_command_whose_name_is_taken_goes_by_its_extensions(opened):
    def mine(wirecode):
        wirecode.command(name="help")(lambda text: f"got {text}")

    async with opened(mine) as session:
        assert "mine:help" in [command.name for command in await session.commands()]
        assert (await session.run_command("/mine:help me")).text == "got me"
        assert (await session.run_command("/help")).title == "Commands"


async def test_a_provider_serves_models_and_its_key_stays_hidden(opened, model, env):
    secret = env["ACME_KEY"] = "acme-0123456789abcdef"

    def setup(wirecode):
        wirecode.provider(
            "acme",
            type="openai",
            base_url=model.url,
            api_key_env="ACME_KEY",
            models={"large": {"max_context_size": 200_000}},
        )

    model.add(bash("echo key=$ACME_KEY."), "ok", "ok")
    async with opened(setup, model="acme/large") as session:
        await session.run("go")
        await session.set_model("acme/other")
        await session.run("go")

    assert model.requests[0].headers["authorization"] == f"Bearer {secret}"
    assert "key=." in model.requests[1].results[0]
    assert [request.json["model"] for request in model.requests] == ["large", "large", "other"]


def test_a_server_is_not_given_extensions_in_silence():
    with pytest.raises(WirecodeError, match="cannot run this program's extensions"):
        Harness.connect(env={"HOME": "/nowhere"}, extensions=[PRICES])


async def test_a_fork_and_a_redo_have_the_state(model, home, env, work):
    model.add(write("a.txt"), "Done.", "No.")
    async with Harness(cwd=work, env=env, extensions=[CHANGELOG]) as harness:
        session = await harness.create_session()
        await session.run("go")
        copy = await harness.resume_session(await harness.fork_session(session.id))
        assert (await copy.run_command("/unlogged")).text == "a.txt"
        await session.rewind(turns=1)
        assert (await session.run_command("/unlogged")).text == "None."
        await session.run_command("/redo")
        assert (await session.run_command("/unlogged")).text == "a.txt"
