"""Rules, instructions, servers and a schema for one run, and sessions that are not kept."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import REPORT, bash, session_folder, until
from wirecode import WirecodeError
from wirecode.testing import Call

SCHEMA = {"type": "array", "items": {"enum": ["red", "green"]}}


async def test_they_bind_subagents_and_end_with_the_run(harness, model, work):
    session = await harness.create_session(
        mode="manual",
        allow=["Bash(touch *)"],
        deny=["Bash(touch no*)"],
        append_system_prompt="Speak Latin.",
        output_schema=SCHEMA,
    )
    model.add(Call("Agent", {"prompt": "x"}), [bash("touch yes"), bash("touch no")], REPORT, "[]")
    await session.run("go")
    await session.close()
    main, child = model.requests[:2]
    assert [path.name for path in work.iterdir()] == ["yes"]
    assert "Speak Latin." in main.system and "Speak Latin." in child.system
    assert "green" in main.system and "green" not in child.system
    session = await harness.resume_session(mode="manual")
    model.add(bash("touch more"), "Plain words.")
    assert await session.run("again") == "Plain words." and not (work / "more").exists()
    assert "Bash(touch no*)" in session.notices[0] and "Latin" not in model.requests[-1].system


async def test_a_list_of_tools_binds_subagents_and_spares_the_programs_own(harness, model):
    with pytest.raises(WirecodeError, match='no tool "Raed"'):
        await harness.create_session(tools=["Raed"])
    session = await harness.create_session(tools=["Read", "Agent"])
    await session.register_tool("mine", "Mine.", {"type": "object"}, lambda: "")
    model.add(Call("Agent", {"prompt": "x"}), REPORT, "Done.")
    await session.run("go")
    main, child = model.requests[:2]
    assert sorted(main.tools) == ["Agent", "Read", "mine"]
    assert "Read" in child.tools and "Bash" not in child.tools


async def test_they_outlast_a_crash(harness, model, work, crash):
    session = await harness.create_session(deny=["Bash(touch *)"], output_schema=SCHEMA)
    held = model.hold("lost")
    await session.prompt("go")
    await until(held.reached.is_set)
    session = await crash(session, keep_mode=True)
    model.add(bash("touch a"), "Done.", '["red"]')
    await session.recover()
    assert (await session.idle()).structured_output == ["red"] and not (work / "a").exists()


async def test_a_wrong_answer_is_sent_back_with_its_mistake_and_then_fails(harness, model):
    session = await harness.create_session(output_schema=SCHEMA)
    model.add('["blue"]', 'Here:\r\n```json\r\n["red"]\r\n```')
    assert await session.run("go") == '["red"]'
    assert 'at /0: "blue"' in model.requests[1].user_texts[-1]
    model.add("no", "[NaN]", "[" * 100_000, "{}")
    with pytest.raises(WirecodeError, match="After 4 tries"):
        await session.run("again")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"deny": ["Read,Edit"]}, "several rules"),
        ({"deny": ["Bash(rm *), Bash(mv *)"]}, "several rules"),
        ({"allow": ["git push"]}, "is not Tool or Tool"),
        ({"output_schema": {"type": "thing"}}, "schema is not valid"),
        ({"output_schema": {"$ref": "other.json"}}, "schema is not valid"),
        ({"mcp_config": ["absent.json"]}, "does not exist"),
        ({"mcp_config": ['{"mcpServers": {"s": {}}}']}, "server 's'"),
    ],
)
async def test_one_that_would_do_nothing_is_refused(harness, home, options, said):
    with pytest.raises(WirecodeError, match=said):
        await harness.create_session(ephemeral=True, **options)
    assert not list(home.glob("sessions/*/*"))


async def test_a_file_of_servers_adds_their_tools(harness, model, work, monkeypatch):
    monkeypatch.setattr("wirecode.features.mcp.hub.FIRST_WAIT", 0)  # so any server is a slow one
    (work / "plain.json").write_text("{}")
    program = Path(__file__).parents[1] / "features/mcp/plain_server.py"
    entry = {"command": sys.executable, "args": [str(program), "plain.json"]}
    (work / "servers.json").write_text(json.dumps({"mcpServers": {"s": entry}}), "utf-8-sig")
    model.add("ok")
    await (await harness.create_session(mcp_config=["servers.json"])).run("go")
    assert "mcp__s__reply" in model.requests[0].tools


async def test_an_empty_file_of_servers_is_refused(harness, work):
    (work / "servers.json").touch()
    with pytest.raises(WirecodeError, match="is empty"):
        await harness.create_session(mcp_config=["servers.json"])


async def test_a_server_that_fails_before_anyone_listens_is_reported(harness):
    heard = []
    servers = '{"mcpServers": {"s": {"command": "no-such-program"}}}'
    await harness.create_session(mcp_config=[servers], on_event=heard.append)
    await until(lambda: any("MCP server s" in getattr(each, "text", "") for each in heard))


async def test_an_ephemeral_session_is_unlisted_and_takes_what_a_crash_left(harness, model, home):
    first = await harness.create_session(ephemeral=True)
    model.add(bash("touch a"), "ok", "ok")
    await first.run("go")
    folder = session_folder(home)
    shutil.copytree(folder, folder.with_name("tmp-killed"))
    assert await harness.list_sessions() == []
    await (await harness.create_session(ephemeral=True)).close()
    assert session_folder(home) == folder and await first.run("still there?") == "ok"
    await first.close()
    assert not folder.exists()
    with pytest.raises(WirecodeError, match="for a new session"):
        await harness.resume_session(ephemeral=True)


async def test_a_tool_that_the_profile_would_hide_is_refused(harness):
    session = await harness.create_session(agent="explore")
    with pytest.raises(WirecodeError, match="never get submit"):
        await session.register_tool("submit", "", {"type": "object"}, str, read_only=True)
