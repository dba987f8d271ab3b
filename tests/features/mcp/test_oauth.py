import asyncio
import base64
import hashlib
import secrets
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import httpx2
import pytest
from mcp.server.mcpserver import MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

from tests.support import COMMAND
from wirecode.core.errors import WirecodeError
from wirecode.features.mcp.oauth import login, logout
from wirecode.features.mcp.settings import McpServer, OAuth
from wirecode.tools.base import ToolError


class Authority:
    """An MCP server behind its own authorisation server, whose refresh tokens work once."""

    def __init__(self):
        server = MCPServer("vault", log_level="CRITICAL")
        server.add_tool(lambda: "gold", name="open")
        self.mcp = server.streamable_http_app()
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.grants, self.bearers = [], []
        self.rivals = None  # a barrier, so that two clients are refused at the same moment
        self.dynamic, self.down, self.denies, self.needed = True, False, False, "read"

    async def __call__(self, scope, receive, send):
        app = self.mcp if scope["type"] == "lifespan" else await self.route(Request(scope, receive))
        await app(scope, receive, send)

    async def route(self, request):
        match request.url.path:
            case "/mcp":
                self.bearers.append(token := request.headers.get("authorization", "")[7:])
                if self.needed in self.access.get(token, ""):
                    return self.mcp
                if self.rivals:
                    await self.rivals.wait()
                    self.rivals = None
                known = token in self.access
                error = ', error="insufficient_scope"' if known else ""
                challenge = f'Bearer scope="{self.needed}"{error}'
                return JSONResponse({}, 403 if known else 401, {"WWW-Authenticate": challenge})
            case "/.well-known/oauth-protected-resource/mcp":
                about = {"resource": f"{self.url}/mcp", "authorization_servers": [self.url]}
                return JSONResponse(about)
            case "/.well-known/oauth-authorization-server":
                names = ["authorization", "token", "revocation"] + ["registration"] * self.dynamic
                about = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                about |= {"issuer": self.url, "response_types_supported": ["code"]}
                return JSONResponse(about | {"code_challenge_methods_supported": ["S256"]})
            case "/registration":
                client = await request.json() | {"client_id": secrets.token_hex()}
                self.clients[client["client_id"]] = client["redirect_uris"]
                return JSONResponse(client, 201)
            case "/authorization":
                query = request.query_params
                assert query["redirect_uri"] in self.clients[query["client_id"]]
                self.codes[code := secrets.token_hex()] = query
                answer = {"error": "access_denied"} if self.denies else {"code": code}
                answer["state"] = query["state"]
                return RedirectResponse(f"{query['redirect_uri']}?{urlencode(answer)}")
            case "/token":
                return await self.token(await request.form())
            case "/revocation":
                self.refresh.pop((await request.form())["token"], None)
                return JSONResponse({})
        return JSONResponse({}, 404)

    async def token(self, form):
        if self.down:
            return JSONResponse({}, 503)
        self.grants.append(form["grant_type"])
        if "code" in form:
            query = self.codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(
                hashlib.sha256(form["code_verifier"].encode()).digest()
            )
            assert proof.decode().rstrip("=") == query["code_challenge"]
            scope = query["scope"]
        elif not (scope := self.refresh.pop(form["refresh_token"], None)):
            return JSONResponse({"error": "invalid_grant"}, 400)
        await asyncio.sleep(0.1 * ("code" not in form))  # room for a rival to try the same token
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self.refresh[refresh] = scope
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return JSONResponse(tokens | {"scope": scope, "expires_in": 3600})


@pytest.fixture
async def authority(serve):
    authority = Authority()
    authority.url = await serve(authority)
    authority.server = McpServer(url=f"{authority.url}/mcp")
    return authority


@pytest.fixture
def log_in(home, env, authority):
    async def run(server=None, *, paste=False):
        """The user's browser is on this machine, or else they paste where it ended up."""
        urls = []

        async def pasted():
            async with httpx2.AsyncClient(trust_env=False) as browser:
                redirect = (await browser.get(urls[0])).headers["location"]
                if paste:
                    return f" {redirect}\n" if paste is True else paste
                await browser.get(redirect.partition("?")[0] + "?code=stray&state=other")
                await browser.get(redirect)
            return await asyncio.Future()

        server = server or authority.server
        await login(home, "v", server, env, show_url=urls.append, pasted=pasted, open_browser=False)

    return run


async def test_from_needs_auth_through_the_browser_to_logout(connect, authority, home, env, work):
    session = await connect(v=authority.server)
    assert session.status.state == "needs-auth"
    assert session.notices == ["MCP server v: needs a login: run `wirecode mcp login v`"]
    assert (set(authority.bearers), authority.clients) == ({""}, {})

    browser = work / "browser"
    visit = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
    browser.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -c "{visit}" "$1"\n')
    browser.chmod(0o755)
    urls, env = [], env | {"BROWSER": str(browser)}
    await login(home, "v", authority.server, env, show_url=urls.append, pasted=asyncio.Future)
    assert urls[0].startswith(f"{authority.url}/authorization?")
    await session.hub.sync({"v": authority.server})
    await session.hub.settled()
    assert (await session.call("mcp__v__open")).text == "gold"
    [store] = Path(home, "credentials/mcp").iterdir()
    assert store.stat().st_mode & 0o777 == 0o600

    await logout(home, "v", authority.server)
    assert authority.refresh == {}
    with pytest.raises(ToolError, match="wirecode mcp login v"):
        await session.call("mcp__v__open")
    assert session.status.state == "needs-auth"


async def test_an_sse_server_can_need_a_login_too(connect, authority):
    session = await connect(v=McpServer(url=authority.server.url, transport="sse"))
    assert session.status.state == "needs-auth"


async def test_a_second_login_on_another_port_can_be_pasted(connect, authority, log_in):
    await log_in()
    [[redirect]] = authority.clients.values()
    with socket.create_server(("127.0.0.1", httpx2.URL(redirect).port)):
        await log_in(paste=True)
    assert len(authority.clients) == 2
    assert (await connect(v=authority.server)).status.state == "connected"


async def test_a_client_id_stands_in_for_dynamic_registration(connect, authority, log_in):
    authority.dynamic = False
    with pytest.raises(WirecodeError, match="clientId"):
        await log_in()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    authority.clients["mine"] = [f"http://localhost:{port}/callback"]
    server = McpServer(url=authority.server.url, oauth=OAuth(client_id="mine", callback_port=port))
    await log_in(server)
    authority.access.clear()
    assert (await connect(v=server)).status.state == "connected"


async def test_a_failed_login_says_why(authority, log_in):
    with pytest.raises(WirecodeError, match="paste the whole address"):
        await log_in(paste="abc123")
    with pytest.raises(WirecodeError, match="stdio server has no login"):
        await log_in(McpServer(command="x"))
    authority.denies = True
    with pytest.raises(WirecodeError, match="access_denied"):
        await log_in()


async def test_sessions_that_share_only_the_disk_spend_a_refresh_token_once(
    connect, authority, log_in
):
    await log_in()
    sessions = [await connect(v=authority.server) for _ in range(3)]
    authority.access.clear()
    outputs = await asyncio.gather(*(session.call("mcp__v__open") for session in sessions))
    assert [output.text for output in outputs] == ["gold"] * 3
    assert authority.grants == ["authorization_code", "refresh_token"]


async def test_the_commands_log_in_and_out_and_two_processes_share_one_refresh(
    authority, home, env, work
):
    async def start(*args):
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        return await asyncio.create_subprocess_exec(
            COMMAND, "mcp", *args, cwd=work, env=env | {"WIRECODE_HOME": home}, **pipes
        )

    async def run(*args):
        return (await (await start(*args)).communicate())[0].decode()

    await run("add", "v", authority.server.url)
    login = await start("login", "v", "--no-browser")
    await login.stdout.readline()
    async with httpx2.AsyncClient(trust_env=False) as browser:
        page = await browser.get((await login.stdout.readline()).decode().strip())
    said, _ = await login.communicate(page.headers["location"].encode() + b"\n")
    assert b"Logged in to v" in said

    authority.access.clear()
    authority.rivals = asyncio.Barrier(2)
    listings = await asyncio.gather(run("list"), run("list"))
    assert [listing.split()[1] for listing in listings] == ["connected"] * 2
    assert authority.grants == ["authorization_code", "refresh_token"]
    assert "Logged out" in await run("logout", "v") and authority.refresh == {}


async def test_an_outage_does_not_cost_the_login(connect, authority, log_in):
    await log_in()
    session = await connect(v=authority.server)
    valid, authority.access, authority.down = authority.access, {}, True
    with pytest.raises(ToolError, match="503"):
        await session.call("mcp__v__open")
    authority.access = valid
    assert (await session.call("mcp__v__open")).text == "gold"


async def test_a_live_session_picks_up_a_login_for_more_scopes(connect, authority, log_in):
    await log_in()
    session = await connect(v=authority.server)
    authority.needed = "write"
    with pytest.raises(ToolError, match="wirecode mcp login v"):
        await session.call("mcp__v__open")
    await log_in()
    assert (await session.call("mcp__v__open")).text == "gold"
    assert session.status.state == "connected"
    assert list(authority.access.values()) == ["read", "read write"]
