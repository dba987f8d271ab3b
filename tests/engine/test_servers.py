"""MCP servers in a whole session."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.support import REPORT, alive
from wirecode.testing import Call

PLAIN = str(Path(__file__).parents[1] / "features/mcp/plain_server.py")


@pytest.fixture
def serve(home, tmp_path):
    """Configures a server, and returns a function that reads what it was sent."""

    def write(**settings):
        path = tmp_path / "plain.json"
        path.write_text(json.dumps(settings))
        entry = {"command": sys.executable, "args": ["-S", PLAIN, str(path)]}
        (home / "mcp.json").write_text(json.dumps({"mcpServers": {"plain": entry}}))
        log = Path(f"{path}.log")
        return lambda kind: [x for x in map(json.loads, log.open()) if x["method"] == kind]

    return write


async def connected(session):
    while (await session.mcp_status())[0].state == "pending":
        await asyncio.sleep(0.02)
    return session


async def test_agents_share_one_server_behind_the_gate(harness, serve, model):
    seen = serve(
        tools=[
            {
                "name": "look",
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": True},
            }
        ]
    )
    asked = []
    call = Call("mcp__plain__look", {"n": 1})
    model.add(call, Call("Agent", {"prompt": "x"}), call, REPORT, "ok")
    session = await harness.create_session(on_approval=lambda ask: asked.append(ask) or True)
    await (await connected(session)).run("go")
    assert [(ask.agent, ask.tool) for ask in asked] == [("main", call.name), ("agent-0", call.name)]
    assert model.requests[1].results == ['["look", {"n": 1}]']
    await session.close()
    (start,) = seen("start")
    assert not alive(start["pid"])


async def test_many_tools_hide_behind_two_and_keep_their_rules(
    harness, configure, serve, model, work
):
    rule = '[[permission.deny]]\npattern = "mcp__plain__t7"'
    configure(f'{rule}\n[[hooks]]\nevent = "PreToolUse"\nmatcher = "t8$"\ncommand = "cat > heard"')
    seen = serve(tools=[{"name": f"t{n}", "inputSchema": {"type": "object"}} for n in range(200)])
    calls = [Call("McpCall", {"name": f"mcp__plain__t{n}", "arguments": {"a": n}}) for n in (7, 8)]
    model.add(Call("McpSearch", {"query": "t8"}), calls, "ok")
    await (await connected(await harness.create_session())).run("go")
    found, denied, ran = model.requests[-1].results
    assert "mcp__plain__t8" in found and "Refused" in denied and "t8" in ran
    assert len(seen("tools/call")) == 1 and len(model.requests[0].body) < 16_000
    assert json.loads((work / "heard").read_text())["tool_input"] == {"a": 8}


async def test_a_servers_question_reaches_the_user_and_its_failure_the_model(harness, serve, model):
    serve()
    form = {"type": "object", "properties": {"city": {"type": "string"}}}
    model.add(Call("mcp__plain__ask", {"message": "Where?", "requestedSchema": form}))
    model.add(Call("mcp__plain__crash"), Call("mcp__plain__where"), "ok")
    session = await harness.create_session(on_question=lambda ask: ["Oslo"] * len(ask.questions))
    await (await connected(session)).run("go")
    answered, crashed, back = model.requests[-1].results
    assert "Oslo" in answered and "not repeated" in crashed and "cwd" in back


def test_servers_are_managed_without_a_model(wirecode, home, tmp_path):
    (home / "config.toml").unlink()
    (settings := tmp_path / "plain.json").write_text("{}")
    added = wirecode("mcp", "add", "-e", "A=b", "plain", sys.executable, "-S", PLAIN, settings)
    assert added.returncode == 0, added.stderr
    assert wirecode("mcp", "list").stdout.split()[:3] == ["plain", "connected", "stdio"]
    assert "no MCP server" in wirecode("mcp", "login", "other").stderr
    wirecode("mcp", "remove", "plain")
    assert json.loads((home / "mcp.json").read_text()) == {"mcpServers": {}}
