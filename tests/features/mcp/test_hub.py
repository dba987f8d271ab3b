import asyncio
import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from wirecode.features.mcp import hub
from wirecode.features.mcp.settings import McpServer
from wirecode.tools.base import ToolError

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def tool(name, schema=NUMBER, **more):
    return {"name": name, "inputSchema": schema, **more}


async def test_the_first_request_has_every_page_of_an_unknown_servers_tools(connect, plain, capfd):
    session = await connect(s=plain().server, wait=False)
    assert (session.status.state, session.names()) == ("pending", [])
    await session.hub.ready()
    names = ["ask", "crash", "grow", "hang", "reply", "tick", "where"]
    assert session.changes == [[f"mcp__s__{name}" for name in names]]
    assert (session.status.state, session.status.tools) == ("connected", 7)
    assert "\\x1b[2Jstarting up" in session.status.stderr
    assert "a banner on stdout" in session.status.stderr
    assert capfd.readouterr() == ("", "")


async def test_a_known_server_delays_nothing_and_changes_nothing(connect, plain):
    server = plain()
    specs = [tool.spec for tool in (await connect(s=server.server)).hub.tools()]
    server.hold.touch()
    session = await connect(s=server.server, wait=False)
    with pytest.raises(StopIteration):  # it does not even yield to the event loop
        session.hub.ready().send(None)
    assert msgspec.json.encode([t.spec for t in session.hub.tools()]) == msgspec.json.encode(specs)
    call = asyncio.create_task(session.call("mcp__s__where"))
    server.hold.unlink()
    assert "cwd" in (await call).text
    assert session.changes == []


async def test_a_slow_server_is_waited_for_once_and_joins_later(connect, plain, monkeypatch):
    monkeypatch.setattr(hub, "FIRST_WAIT", 0.05)
    server = plain()
    server.hold.touch()
    session = await connect(s=server.server, wait=False)
    await session.hub.ready()
    monkeypatch.setattr(hub, "FIRST_WAIT", 600)
    await session.hub.ready()
    assert session.names() == []
    server.hold.unlink()
    await session.hub.settled()
    assert len(session.changes[0]) == 7


async def test_each_state_comes_with_its_reason(connect, plain):
    slow = plain(startup_timeout_ms=100)
    slow.hold.touch()
    session = await connect(
        missing=McpServer(command="no-such-program"),
        dies=McpServer(
            command="sh",
            args=("-c", "echo bad $API_KEY >&2; exit 2"),
            env={"API_KEY": "hunter2222"},
        ),
        slow=slow.server,
        off=McpServer(command="x", enabled=False),
        tokenless=McpServer(url="http://127.0.0.1/mcp", bearer_token_env_var="TOKEN"),
        fine=plain().server,
    )
    missing, dies, timed_out, off, tokenless, fine = session.hub.statuses()
    assert {s.state for s in (missing, dies, timed_out, tokenless)} == {"failed"}
    assert "no-such-program: not found" in missing.reason
    assert dies.reason == "it exited with status 2 (last output: bad [hidden])"
    assert "no answer in 0.1 s" in timed_out.reason
    assert "TOKEN is not set" in tokenless.reason
    assert (off.state, fine.state, len(session.notices)) == ("disabled", "connected", 4)
    assert slow.running() == []


async def test_a_server_gets_its_folder_and_variables_but_not_our_keys(connect, plain, work):
    (work / "sub").mkdir()
    server = plain(cwd="sub", env={"MINE": "1"}).server
    session = await connect(s=server, user_env={"OPENAI_API_KEY": "sk-1"})
    seen = json.loads((await session.call("mcp__s__where")).text)
    assert (seen["cwd"], seen["env"]["MINE"]) == (str(work / "sub"), "1")
    assert "OPENAI_API_KEY" not in seen["env"]


async def test_odd_tools_are_adapted_and_only_a_broken_one_is_dropped(connect, plain):
    tools = [
        tool("do.it"),
        tool("do_it", annotations={"readOnlyHint": True}),
        tool("x" * 100),
        tool("either", {"anyOf": [NUMBER, {"required": ["m"]}]}),
        {"name": "bare"},
        tool("broken", {"type": "object", "properties": {"n": {"type": "int"}}}),
        tool("odata", {"type": "object", "properties": {"$filter": {"type": "string"}}}),
    ]
    session = await connect(s=plain({"tools": tools}).server)
    [notice] = session.notices
    assert notice.startswith("MCP server s: tool 'broken' is left out")
    *names, search, call = session.names()
    assert (search, call) == ("McpSearch", "McpCall")
    reached = {json.loads((await session.call(name, n=1)).text)[0]: name for name in names}
    assert set(reached) == {"do.it", "do_it", "x" * 100, "either", "bare"}
    assert reached["do_it"] == "mcp__s__do_it"
    assert "$filter" in (await session.call(search, query="odata")).text
    with pytest.raises(ToolError, match="Invalid arguments"):
        await session.call("mcp__s__either")
    actions = [await session.tool(reached[n]).resolve({}, None) for n in ("do_it", "do.it")]
    assert [(a.external, a.exclusive) for a in actions] == [(True, False), (True, True)]


async def test_many_tools_go_behind_two_that_stay_the_same(connect, plain, until):
    tools = [tool(f"t{n}", description=f"Does job{n}.") for n in range(200)] + [tool("grow", {})]
    big = plain({"tools": tools}, disabled_tools=("t3",))
    session = await connect(big=big.server, small=plain(enabled_tools=("reply",)).server)
    before = [tool.spec for tool in session.hub.tools()]
    assert session.names() == ["mcp__small__reply", "McpSearch", "McpCall"]
    found = await session.call("McpSearch", query="job42")
    assert found.text.startswith('mcp__big__t42: Does job42.\n{"type": "object"')

    _, search, call = session.hub.tools(lambda name: name != "mcp__big__t7")
    arguments = call.parse({"name": "mcp__big__t42", "arguments": {"n": 1}})
    action = await call.resolve(arguments, session.context)
    assert (action.tool, action.external) == ("mcp__big__t42", True)
    assert (await call.run(arguments, session.context)).text == '["t42", {"n": 1}]'
    with pytest.raises(ToolError, match=r'n: "one" is not of type "integer"'):
        call.parse({"name": "mcp__big__t42", "arguments": {"n": "one"}})
    for name in ("mcp__big__t7", "mcp__big__t3"):
        assert f"{name}," not in (await search.run({"query": ""}, session.context)).text
        with pytest.raises(ToolError, match="No tool is called"):
            call.parse({"name": name, "arguments": {"n": 1}})

    await session.call("McpCall", name="mcp__big__grow", arguments={"tools": [tool("late")]})
    await until(lambda: session.status.tools == 201)
    assert [tool.spec for tool in session.hub.tools()] == before
    assert "mcp__big__late:" in (await session.call("McpSearch", query="late")).text


async def test_a_crashed_server_comes_back_and_the_call_is_not_repeated(connect, plain, until):
    server = plain()
    session = await connect(s=server.server)
    with pytest.raises(ToolError, match="status 3; the call may have run"):
        await session.call("mcp__s__crash")
    assert "cwd" in (await session.call("mcp__s__where")).text
    assert [call["params"]["name"] for call in server.seen("tools/call")] == ["crash", "where"]

    with pytest.raises(ToolError):
        await session.call("mcp__s__crash")
    await until(lambda: len(server.seen("start")) == 3 and session.status.state == "connected")
    assert len(session.changes) == 1


async def test_progress_holds_off_the_timeout_and_silence_does_not(connect, plain, until):
    server = plain(tool_timeout_ms=550)
    session = await connect(s=server.server)
    await session.call("mcp__s__tick")
    assert session.progress[:3] == ["1/4\n", "2/4\n", "3/4\n"]
    with pytest.raises(ToolError, match=r"no answer in 0\.55 s .* may have run"):
        await session.call("mcp__s__hang")
    await until(lambda: server.seen("notifications/cancelled"))


async def test_a_cancelled_call_is_cancelled_on_the_server(connect, plain, until):
    server = plain()
    session = await connect(s=server.server)
    call = asyncio.create_task(session.call("mcp__s__hang"))
    await until(lambda: server.seen("tools/call"))
    call.cancel()
    await until(lambda: server.seen("notifications/cancelled"))
    [cancelled] = server.seen("notifications/cancelled")
    assert cancelled["params"]["requestId"] == server.seen("tools/call")[0]["id"]
    assert "cwd" in (await session.call("mcp__s__where")).text


async def test_sync_starts_stops_and_retries_and_leaves_the_rest(connect, plain, work):
    kept, removed, added, late = plain(), plain(), plain(), plain(cwd="later")
    session = await connect(kept=kept.server, removed=removed.server, late=late.server)
    stale = session.tool("mcp__removed__where")
    assert session.hub.statuses()[2].state == "failed"
    (work / "later").mkdir()
    await session.hub.sync({"kept": kept.server, "added": added.server, "late": late.server})
    await session.hub.settled()
    assert [status.state for status in session.hub.statuses()] == ["connected"] * 3
    assert (len(kept.seen("start")), removed.running()) == (1, [])
    assert {name.split("__")[1] for name in session.changes[-1]} == {"kept", "added", "late"}
    with pytest.raises(ToolError, match="has been removed"):
        await stale.run({}, session.context)


async def test_closing_ends_servers_that_are_stubborn_or_still_starting(connect, plain, until):
    stubborn, starting = plain({"stubborn": True}), plain()
    starting.hold.touch()
    session = await connect(stubborn=stubborn.server, starting=starting.server, wait=False)
    await until(lambda: session.status.state == "connected" and starting.seen("start"))
    assert len(stubborn.running()) == 2
    await session.hub.close()
    assert stubborn.running() == starting.running() == []


PROGRAM = """
import asyncio, sys, threading, msgspec
from wirecode.config.schema import Mcp
from wirecode.features.mcp.hub import Hub
from wirecode.features.mcp.settings import McpServer

class StuckImport:
    def find_spec(self, name, *_):
        if name == "mcp":
            print("importing", flush=True)
            threading.Event().wait()

async def main(home, server):
    print(*{"mcp", "pydantic", "httpx2", "jsonschema_rs"} & set(sys.modules), flush=True)
    sys.meta_path.insert(0, StuckImport())
    hub = Hub({"s": msgspec.json.decode(server, type=McpServer)}, home=home, cwd=".", env={},
              child_env={"PATH": "/bin:/usr/bin"}, config=Mcp(), changed=print, notice=print)
    hub.start()
    await asyncio.to_thread(sys.stdin.read)
    await hub.close()

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize("killed", [False, True])
async def test_no_server_outlives_us_and_a_loading_sdk_does_not_hold_the_exit(
    plain, home, env, work, until, killed
):
    server = plain({"stubborn": True})
    argv = [sys.executable, "-c", PROGRAM, home, msgspec.json.encode(server.server)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(argv, env=env, cwd=work, text=True, **pipes) as program:
        assert [program.stdout.readline(), program.stdout.readline()] == ["\n", "importing\n"]
        await until(lambda: len(server.seen("start")) == 2)
        if killed:
            program.kill()
        assert program.communicate(timeout=20) == ("", "")
    assert program.returncode == (-9 if killed else 0)
    await until(lambda: not server.running())


async def test_a_damaged_cache_is_only_a_miss(connect, plain, home):
    server = plain().server
    await connect(s=server)
    [cache] = Path(home, "cache/mcp").iterdir()
    cache.write_text('{"tools": [3')
    assert (await connect(s=server)).status.tools == 7
