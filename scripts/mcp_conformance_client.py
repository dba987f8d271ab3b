"""The client that scripts/mcp-conformance tests: a Hub, and a user who logs in when told to."""

import asyncio
import json
import os
import sys
import tempfile
from types import SimpleNamespace

import httpx2

from wirecode.config.schema import Mcp
from wirecode.core.errors import WirecodeError
from wirecode.features.mcp.hub import Hub
from wirecode.features.mcp.oauth import login
from wirecode.features.mcp.settings import McpServer, OAuth
from wirecode.tools.base import ToolError

LOGINS = 3  # before the user gives up


async def log_in(home, server):
    urls = []

    async def browse():
        async with httpx2.AsyncClient(trust_env=False, follow_redirects=True) as browser:
            await browser.get(urls[0])
        return ""

    await login(home, "s", server, {}, show_url=urls.append, pasted=browse, open_browser=False)


async def call_every_tool(hub):
    async def take_defaults(questions):
        return [""] * len(questions)

    context = SimpleNamespace(progress=print, redact=str, ask=take_defaults)
    for tool in hub.tools():
        arguments = dict.fromkeys(tool.spec.parameters.get("required", ()), 2)
        print((await tool.run(tool.parse(arguments), context)).text)


async def main(url, home):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    if os.environ["MCP_CONFORMANCE_SCENARIO"] == "auth/basic-cimd":
        given["client_id"] = "https://conformance-test.local/client-metadata.json"
    server = McpServer(
        url=url, oauth=OAuth(given.get("client_id", ""), given.get("client_secret", ""))
    )
    hub = Hub(
        {}, home=home, cwd=home, env={}, child_env={}, config=Mcp(), changed=print, notice=print
    )
    try:
        for attempt in range(LOGINS + 1):
            if attempt:
                await log_in(home, server)
            await hub.sync({"s": server})
            await hub.settled()
            try:
                await call_every_tool(hub)
            except ToolError:
                if hub.statuses()[0].state == "connected":
                    raise
            [status] = hub.statuses()
            if status.state != "needs-auth":
                break
        return status.reason or None
    except WirecodeError as error:
        return error.message
    finally:
        await hub.close()


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(asyncio.run(main(sys.argv[-1], scratch)))
