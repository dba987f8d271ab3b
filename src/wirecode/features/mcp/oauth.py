"""Logging in to a server. The SDK keeps the tokens, and refreshes them under a shared lock."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp.client import oauth as sdk

from wirecode.config.keys import desktop_env
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line, printable
from wirecode.features.mcp.settings import McpServer, OAuth
from wirecode.host import browser
from wirecode.llm.errors import ProviderError
from wirecode.tools.transport import http_client

LOGIN_TIMEOUT = 600  # seconds
_DONE = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can return to Wirecode now."


async def login(
    home: str,
    name: str,
    server: McpServer,
    env: Mapping[str, str],
    *,
    show_url: Callable[[str], None],
    pasted: Callable[[], Awaitable[str]],
    open_browser: bool = True,
) -> None:
    """Finish with whichever comes first: the browser's callback, or the redirect pasted by hand."""
    redirects: asyncio.Queue[str] = asyncio.Queue()
    state = ""

    async def callback(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, IndexError, asyncio.LimitOverrunError):
            target = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ")[1]
            ours = ("state", state) in parse_qsl(target.partition("?")[2])
            writer.write(_DONE if ours else b"HTTP/1.0 404 Not Found\r\n\r\n")
            if ours:
                redirects.put_nowait(origin + target)
        writer.close()

    async def read_paste() -> None:
        with suppress(EOFError):
            if text := (await pasted()).strip():
                redirects.put_nowait(text)

    with _explained(name, server, env):
        options = server.oauth or OAuth()
        auth = user_auth(home, server, env)
        listener = await asyncio.start_server(callback, "127.0.0.1", options.callback_port)
        paste = None
        try:
            port = listener.sockets[0].getsockname()[1]
            # A client registered by hand needs an address that can be known beforehand.
            origin = f"http://{'localhost' if options.client_id else '127.0.0.1'}:{port}"
            path = "/callback" if options.client_id else "/{issuer_hash}/callback"
            stored = await _store(home).get(_challenge_key(server.url))
            challenge = sdk.Challenge.model_validate_json(stored) if stored else None
            request = await auth.start_authorization(
                challenge, session_id=name, redirect_uri=origin + path
            )
            state = request.state
            show_url(request.url)
            if open_browser:
                browser.open_browser(request.url, desktop_env(home, env))
            paste = asyncio.create_task(read_paste())
            redirect = await asyncio.wait_for(redirects.get(), LOGIN_TIMEOUT)
        finally:
            listener.close()
            if paste:
                paste.cancel()
        if ("state", state) not in parse_qsl(urlsplit(redirect).query):
            raise ValueError("paste the whole address that the browser ended on in this login")
        await auth.finish_authorization(redirect, session_id=name)


async def logout(
    home: str, name: str, server: McpServer, env: Mapping[str, str] | None = None
) -> None:
    """Forget the tokens, and ask for them to be revoked; `env` has the proxies for that."""
    with _explained(name, server, env or {}):
        await user_auth(home, server, env or {}).delete_tokens()


def user_auth(home: str, server: McpServer, env: Mapping[str, str]) -> sdk.UserAuth:
    """Sends the stored token, if there is one, and never starts a login."""
    options = server.oauth or OAuth()
    settings = sdk.ServerSettings(
        scopes=options.scopes,
        issuer=options.issuer,
        allow_fixed_redirect_uri=bool(options.client_id),
    )
    app = sdk.OAuthApp(
        "Wirecode",
        store=_store(home),
        server_settings={server.url: settings},
        steps=_Registered(options) if options.client_id else None,
        http_client_factory=lambda: http_client(env),
    )
    return app.auth(server.url, user_id="local")


def advice(name: str) -> str:
    return f"needs a login: run `wirecode mcp login {shlex.quote(name)}`"


async def remember(home: str, error: sdk.AuthorizationRequiredError) -> None:
    """Keep the server's challenge, so that a login in any process asks for the scopes in it."""
    if challenge := error.challenge:
        store = _store(home)
        key = _challenge_key(challenge.server_url)
        await store.compare_and_set(key, await store.get(key), challenge.model_dump_json(), 86_400)


class _Registered(sdk.OAuthSteps):
    """Signs in as the client that the settings name, and registers none."""

    def __init__(self, options: OAuth) -> None:
        self._options = options

    async def get_client(
        self, ctx: sdk.StepContext, discovery: sdk.Discovery, scopes: Sequence[str], /
    ) -> sdk.RegisteredClient:
        return sdk.RegisteredClient(
            issuer=discovery.authorization_server.issuer,
            client_id=self._options.client_id,
            client_secret=self._options.client_secret or None,
        )


def _store(home: str) -> sdk.FileOAuthStore:
    return sdk.FileOAuthStore(f"{home}/credentials/mcp", encryption_key=None)


def _challenge_key(url: str) -> sdk.StoreKey:
    return sdk.StoreKey(kind="challenge", id=url)


@contextmanager
def _explained(name: str, server: McpServer, env: Mapping[str, str]) -> Iterator[None]:
    try:
        if server.kind == "stdio":
            raise ValueError("a stdio server has no login; give it keys in `env`")
        yield
        return
    except sdk.PreRegistrationRequiredError as error:
        reason = (
            f"register a client at {error.issuer} with the redirect http://localhost:PORT/callback,"
            ' and set "oauth": {"clientId": ..., "callbackPort": PORT} in mcp.json'
        )
    except TimeoutError:
        reason = f"the login was not finished in {LOGIN_TIMEOUT // 60} minutes"
    except (sdk.OAuthError, ProviderError, OSError, ValueError, httpx2.InvalidURL) as error:
        reason = ": ".join(str(part) for part in (error, error.__cause__) if part)
    message = f"MCP server {name}: {server.hide(reason, env)}"
    raise WirecodeError("MCP_AUTH", printable(one_line(message, 500)))
