"""Servers built on the official Python and TypeScript SDKs, on every transport."""

import os
import shutil
import socket
import subprocess
import sys
from typing import Annotated

import pytest
import trustme
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from wirecode.core.errors import WirecodeError
from wirecode.features.mcp.catalog import McpPrompt
from wirecode.features.mcp.settings import McpServer
from wirecode.tools.base import ToolError


class Person(BaseModel):
    name: str


def notes():
    server = MCPServer("notes", log_level="CRITICAL")

    @server.tool()
    def add(a: int, b: Annotated[int, Field(json_schema_extra={"x-mcp-header": "B"})]) -> int:
        return a + b

    @server.tool()
    async def grow(ctx: Context) -> None:
        server.add_tool(lambda: "new", name="late")
        await ctx.notify_tools_changed()

    def who() -> Elicit[Person]:
        return Elicit("Who?", Person)

    @server.tool()
    def greet(person: Annotated[Person, Resolve(who)]) -> str:
        return f"Hello, {person.name}"

    @server.resource("note://today")
    def today() -> str:
        return "buy milk"

    @server.prompt(description="Review a file")
    def review(path: str, focus: str = "bugs") -> str:
        return f"Review <{path}> for <{focus}>"

    return server


@pytest.fixture(params=["stdio", "http", "sse"])
def kind(request):
    return request.param


async def test_tools_resources_prompts_and_questions(connect, serve, kind):
    if kind == "stdio":
        server = McpServer(command=sys.executable, args=(__file__,))
    elif kind == "http":
        server = McpServer(url=await serve(notes().streamable_http_app()) + "/mcp")
    else:
        server = McpServer(url=await serve(notes().sse_app()) + "/sse", transport="sse")
    session = await connect(s=server)
    assert (session.status.state, session.status.transport) == ("connected", kind)
    assert (await session.call("mcp__s__add", a=2, b=3)).text == "5"
    assert "note://today" in (await session.call("mcp__s__list_resources")).text
    assert (await session.call("mcp__s__read_resource", uri="note://today")).text == "buy milk"
    session.answers = [["Ada"]]
    assert (await session.call("mcp__s__greet")).text == "Hello, Ada"

    assert session.hub.prompts() == [McpPrompt("s", "review", "Review a file", ("path", "focus"))]
    for words, expected in [
        ("a.py", "<a.py> for <bugs>"),
        ('"my a.py" what\'s slow', "<my a.py> for <what's slow>"),
        ('focus="x y" a.py', "<a.py> for <x y>"),
    ]:
        assert await session.hub.get_prompt("s", "review", words) == f"Review {expected}"
    with pytest.raises(WirecodeError, match="usage: review PATH FOCUS"):
        await session.hub.get_prompt("s", "review", "")


async def test_a_server_of_the_newest_revision_announces_a_new_tool(connect, serve, until):
    session = await connect(s=McpServer(url=await serve(notes().streamable_http_app()) + "/mcp"))
    await session.call("mcp__s__grow")
    await until(lambda: "mcp__s__late" in session.changes[-1])
    assert (await session.call("mcp__s__late")).text == "new"


async def test_an_sse_server_that_refuses_one_message_is_reconnected(connect, serve):
    app, refusals = notes().sse_app(), []

    async def flaky(scope, receive, send):
        await (refusals.pop() if refusals and scope["method"] == "POST" else app)(
            scope, receive, send
        )

    session = await connect(s=McpServer(url=await serve(flaky) + "/sse", transport="sse"))
    refusals.append(JSONResponse({}, 502))
    with pytest.raises(ToolError, match="HTTP 502; the call may have run"):
        await session.call("mcp__s__add", a=1, b=1)
    assert (await session.call("mcp__s__add", a=2, b=3)).text == "5"


async def test_an_error_body_past_the_limit_fails_only_its_call(connect, serve):
    app = notes().streamable_http_app()
    refusals = []

    async def flaky(scope, receive, send):
        answer = refusals.pop() if refusals and scope["method"] == "POST" else app
        await answer(scope, receive, send)

    session = await connect(s=McpServer(url=await serve(flaky) + "/mcp"))
    refusals.append(JSONResponse("x" * (2 << 20), 400))
    with pytest.raises(ToolError, match="larger than the limit of 1 MiB"):
        await session.call("mcp__s__add", a=1, b=1)
    assert (await session.call("mcp__s__add", a=2, b=3)).text == "5"


async def test_a_token_is_sent_and_never_shown(connect, serve):
    app = notes().streamable_http_app()

    async def guarded(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization")
        if scope["type"] == "lifespan" or given == b"Bearer right-token":
            return await app(scope, receive, send)
        error = {"code": -32001, "message": f"bad {given.decode()}"}
        refusal = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 401)
        return await refusal(scope, receive, send)

    url = await serve(guarded) + "/mcp"
    session = await connect(
        right=McpServer(url=url, bearer_token_env_var="TOKEN"),
        wrong=McpServer(url=url, headers={"Authorization": "Bearer wrong-token"}),
        old=McpServer(url=f"{url}?key=wrong-key", transport="sse", headers={"Authorization": "x"}),
        split=McpServer(url=url, headers={"Key": "wrong\nkey"}),
        user_env={"TOKEN": "right-token\n"},
    )
    assert [status.reason for status in session.hub.statuses()] == [
        "",
        "HTTP 401: bad Bearer [hidden]",
        "HTTP 401",
        "a header or token holds a character that HTTP does not allow",
    ]


async def test_the_sessions_proxy_and_ca_are_used(connect, serve, tmp_path):
    hosts = []

    async def proxy(scope, receive, send):
        hosts.append(dict(scope["headers"])[b"host"])
        await JSONResponse({}, 502)(scope, receive, send)

    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    secure = await serve(notes().streamable_http_app(), ssl_certfile=tmp_path / "own.pem")
    local = McpServer(url=secure.replace("http", "https") + "/mcp")
    env = {"ALL_PROXY": await serve(proxy, lifespan="off"), "SSL_CERT_FILE": f"{tmp_path}/ca.pem"}
    session = await connect(local=local, far=McpServer(url="http://far.invalid/mcp"), user_env=env)
    assert [status.state for status in session.hub.statuses()] == ["connected", "failed"]
    assert set(hosts) == {b"far.invalid"}
    assert "cannot connect" in (await connect(local=local)).status.reason


@pytest.fixture
def everything(env, kind, until):
    """Starts npm's reference server, always on the same port."""
    program, node = shutil.which("mcp-server-everything"), shutil.which("node")
    if not (program and node):
        pytest.skip("mcp-server-everything is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {"PATH": f"{os.path.dirname(node)}:{env['PATH']}", "PORT": str(port)}
    processes = []

    def stop():
        for process in processes:
            process.kill()
            process.wait()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    async def start():
        if kind == "stdio":
            return McpServer(command=program, env=variables)
        stop()
        argv = [program, "sse" if kind == "sse" else "streamableHttp"]
        quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        processes.append(subprocess.Popen(argv, env=env | variables, **quiet))
        await until(listening)
        path = "sse" if kind == "sse" else "mcp"
        return McpServer(url=f"http://127.0.0.1:{port}/{path}", transport=kind)

    start.stop = stop
    yield start
    stop()


async def test_the_reference_server_and_its_restart(connect, everything, kind):
    session = await connect(e=await everything())
    assert (session.status.state, session.notices) == ("connected", [])
    assert (await session.call("mcp__e__echo", message="hi")).text == "Echo: hi"
    assert len((await session.call("mcp__e__get-tiny-image")).media) == 1
    assert (
        "humidity"
        in (await session.call("mcp__e__get-structured-content", location="Chicago")).text
    )
    await session.call("mcp__e__trigger-long-running-operation", duration=0.1, steps=2)
    assert session.progress[0] == "1/2\n"
    assert "demo://resource" in (await session.call("mcp__e__list_resources")).text
    assert "Oslo" in await session.hub.get_prompt("e", "args-prompt", "Oslo")
    if kind != "stdio":
        await everything()
        assert (await session.call("mcp__e__echo", message="back")).text == "Echo: back"
        session.context.progress = lambda _: everything.stop()
        with pytest.raises(ToolError, match="the call may have run, and was not repeated"):
            await session.call("mcp__e__trigger-long-running-operation", duration=20, steps=400)


if __name__ == "__main__":
    notes().run()
