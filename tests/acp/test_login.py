import asyncio

import acp
import pytest
from acp import schema as s

from tests.acp.test_agent import Editor
from tests.login import stand_in
from tests.support import COMMAND, until

vendors = stand_in.vendors


async def test_an_editor_is_asked_for_a_login_and_makes_one(vendors, model, env, work, tmp_path):
    page = stand_in.record_pages(env, tmp_path)
    model.script = vendors.plan("On the plan.")
    editor = Editor()
    async with acp.spawn_agent_process(editor, COMMAND, "acp", env=env, cwd=work) as (agent, _):
        editor.agent = agent
        hello = await agent.initialize(1, s.ClientCapabilities())
        assert [method.id for method in hello.auth_methods] == ["chatgpt", "openrouter"]
        terminal = s.ClientCapabilities(auth=s.AuthCapabilities(terminal=True))
        assert (await agent.initialize(1, terminal)).auth_methods[-1].args == ["--login"]
        with pytest.raises(acp.RequestError) as caught:
            await agent.new_session(cwd=str(work), mcp_servers=[])
        assert caught.value.code == acp.RequestError.auth_required().code

        logging_in = asyncio.create_task(agent.authenticate("chatgpt"))
        await until(page.exists)
        stand_in.come_back(stand_in.browse(page.read_text().strip()))
        await logging_in
        editor.id = (await agent.new_session(cwd=str(work), mcp_servers=[])).session_id
        assert await editor.say("hello") == "end_turn"
    assert "On the plan." in editor.text("agent_message_chunk")


def test_the_terminal_method_runs_the_login(wirecode):
    assert "Name the provider to log in to" in wirecode("acp", "--login").stderr
