"""One connection to a server. This module is slow to import, because the SDK is."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.client import Client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from wirecode import __version__
from wirecode.core.text import clean
from wirecode.features.mcp import catalog, instructions, oauth
from wirecode.features.mcp.catalog import Listing, McpPrompt
from wirecode.features.mcp.errors import McpFailure
from wirecode.features.mcp.process import MAX_MESSAGE, Child
from wirecode.features.mcp.settings import McpServer
from wirecode.llm.messages import Json
from wirecode.tools.transport import http_client

MAX_ERROR_BODY = 1 << 20
MAX_PAGES = 1000
RELIST_PAUSE = 0.2  # seconds; a server may announce a change for each tool that it adds

# With no handler, logging would write the SDK's warnings and tracebacks to the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpConnection:
    """One run of the protocol with one server. Once `lost` is done, it is never used again."""

    def __init__(self, name: str, server: McpServer, home: str, env: Mapping[str, str]) -> None:
        self._name = name
        self._server = server
        self._home = home
        self._env = env
        self._stale = asyncio.Event()
        self.lost: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._refusal = ""  # the status of the last POST, if it failed; the SDK does not tell
        self._told_roots: Sequence[str] | None = None

    @asynccontextmanager
    async def open(
        self,
        child: Child | None,
        elicit: Callable[[Json], Awaitable[Json]],
        roots: Callable[[], Sequence[str]],
    ) -> AsyncIterator[None]:
        async def on_elicit(_: object, params: types.ElicitRequestParams) -> types.ElicitResult:
            return types.ElicitResult(**await elicit(_json(params)))

        async def on_roots(_: object) -> types.ListRootsResult:
            self._told_roots = roots()
            folders = [{"uri": Path(p).as_uri(), "name": Path(p).name} for p in self._told_roots]
            return types.ListRootsResult.model_validate({"roots": folders})

        async def on_message(message: object) -> None:
            if getattr(message, "method", "").endswith("/list_changed"):
                self._stale.set()

        self._client = Client(
            self._streams(child),
            client_info=types.Implementation(name="wirecode", version=__version__),
            elicitation_callback=on_elicit,  # type: ignore[arg-type]
            list_roots_callback=on_roots if self._server.roots else None,  # type: ignore[arg-type]
            message_handler=on_message,
            middleware=[_set_tools_aside],
            validate_tool_results=False,  # the call has run, so its result is worth showing
            mode="legacy" if self._server.kind == "sse" else "auto",
        )
        async with self._client, anyio.create_task_group() as tasks:
            if self._client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                tasks.start_soon(self._subscribe)
            yield
            tasks.cancel_scope.cancel()

    async def listing(self, dropped: Callable[[str], None]) -> Listing:
        client = self._client
        offers = {}
        offered = client.server_capabilities
        for tool in await _pages(client.list_tools, "tools", required=bool(offered.tools)):
            tool = tool["_meta"]["original"]
            try:
                offers[tool["name"]] = catalog.offer(tool)
            except (ValueError, RecursionError) as error:
                why = str(error).partition("\n")[0]
                dropped(f"tool {tool.get('name')!r} is left out: {why}")
        if offered.resources and await self._resources(pages=1):
            offers = {tool.name: tool for tool in catalog.RESOURCE_TOOLS} | offers
        prompts = []
        for prompt in await _pages(client.list_prompts, "prompts") if offered.prompts else ():
            names = tuple(argument["name"] for argument in prompt.get("arguments", ()))
            prompts.append(
                McpPrompt(
                    server=self._name,
                    name=prompt["name"],
                    description=prompt.get("description", ""),
                    arguments=names,
                )
            )
        said = self._server.hide((client.instructions or "").strip(), self._env)
        tools = tuple(offers[name] for name in sorted(offers))
        return Listing(tools, tuple(prompts), said[: instructions.MAX_EACH])

    async def announce_roots(self, roots: Sequence[str]) -> None:
        """Tell a server that has asked for them if they have changed. A modern one asks anew."""
        modern = self._client.protocol_version in MODERN_PROTOCOL_VERSIONS
        if not modern and self._told_roots not in (None, roots):
            self._told_roots = roots
            await self._client.session.send_notification(types.RootsListChangedNotification())

    async def changed(self) -> None:
        """Returns when the server's lists have changed, and raises when the connection is lost."""
        await self._stale.wait()
        await asyncio.wait([self.lost], timeout=RELIST_PAUSE)
        self._stale.clear()
        if self.lost.done():
            raise self.lost.result()

    def lose(self, error: Exception) -> None:
        if not self.lost.done():
            self.lost.set_result(error)
        self._stale.set()

    async def request(
        self, method: str, name: str, arguments: Json, progress: Callable[[str], None]
    ) -> Json:
        async def report(progress_: float, total: float | None, message: str | None) -> None:
            count = f"{progress_:g}/{total:g}" if total else f"{progress_:g}"
            progress(f"{count} {message}\n" if message else f"{count}\n")

        match method:
            case "resources/list":
                return {"resources": await self._resources()}
            case "resources/read":
                return _json(await self._client.read_resource(arguments["uri"]))
            case "prompts/get":
                return _json(await self._client.get_prompt(name, arguments))
        return _json(await self._client.call_tool(name, arguments, progress_callback=report))  # type: ignore[arg-type]

    async def explain(self, error: BaseException) -> McpFailure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError):
            lost = self.lost.result() if self.lost.done() else error
            error = error.__cause__ or lost
        match error:
            case AuthorizationRequiredError():
                await oauth.remember(self._home, error)
                return McpFailure(oauth.advice(self._name), needs_auth=True, unsent=True)
            case SessionNotFoundError():
                return McpFailure("it has forgotten the session", lost=True, unsent=True)
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                unsent = error.request.method == "POST"  # a GET resumes a call that has begun
                return McpFailure(f"cannot connect: {error}", lost=True, unsent=unsent)
            case httpx2.HTTPStatusError():  # its own message holds the URL
                return McpFailure(f"HTTP {error.response.status_code}")
            case ConnectionClosedError():  # over streamable HTTP, only this request's stream
                return McpFailure("the connection closed", lost=self._server.kind != "http")
            case MCPError():
                return McpFailure(f"{self._refusal}{error.message}", answered=True)
        return McpFailure(str(error) or type(error).__name__)

    async def _resources(self, pages: int = MAX_PAGES) -> list[Json]:
        client = self._client
        found = await _pages(client.list_resources, "resources", pages)
        return found + await _pages(client.list_resource_templates, "resourceTemplates", pages)

    async def _subscribe(self) -> None:
        """Since 2026-07-28 a server announces changes only to those who ask."""
        offered = self._client.server_capabilities
        if not any(part and part.list_changed for part in (offered.tools, offered.prompts)):
            return
        with suppress(MCPError):
            while True:
                with suppress(SubscriptionLost):
                    listen = self._client.listen(tools_list_changed=True, prompts_list_changed=True)
                    async with listen as changes:
                        async for _ in changes:
                            self._stale.set()
                await asyncio.sleep(5)
                self._stale.set()  # changes in the gap are not replayed

    @asynccontextmanager
    async def _streams(self, child: Child | None) -> AsyncIterator[Any]:
        """The transport, watched for its end, which the SDK tells only to calls in flight."""

        async def relay() -> None:
            with inlet:
                try:
                    async for message in incoming:
                        await inlet.send(message)
                    raise ConnectionError("it closed the connection")
                except (ConnectionError, anyio.BrokenResourceError) as error:
                    self.lose(error)

        async with AsyncExitStack() as stack:
            incoming, outgoing = (_read(child), _Stdin(child)) if child else await self._dial(stack)
            inlet, outlet = anyio.create_memory_object_stream[Any]()
            async with outlet, anyio.create_task_group() as tasks:
                tasks.start_soon(relay)
                yield outlet, outgoing
                tasks.cancel_scope.cancel()

    async def _dial(self, stack: AsyncExitStack) -> Any:
        server = self._server
        headers = httpx2.Headers({name: value.strip() for name, value in server.headers.items()})
        if variable := server.bearer_token_env_var:
            if not self._env.get(variable, "").strip():
                raise ValueError(f"the environment variable {variable} is not set")
            headers["Authorization"] = f"Bearer {self._env[variable].strip()}"
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise ValueError("a header or token holds a character that HTTP does not allow")
        own = "Authorization" in headers or httpx2.URL(server.url).userinfo
        http = http_client(
            self._env,
            headers=headers,
            auth=None if own else oauth.user_auth(self._home, server, self._env),
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._inspect]},
        )
        if server.kind == "sse":
            transport = sse_client(
                server.url,
                httpx_client_factory=lambda *_, **__: http,
                max_sse_event_size=MAX_MESSAGE,
            )
        else:
            transport = streamable_http_client(
                server.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=MAX_MESSAGE,
                keep_open_on_network_error=True,
            )
        return await stack.enter_async_context(transport)

    async def _inspect(self, response: httpx2.Response) -> None:
        if response.is_error:
            response.stream = _BoundedBody(response, MAX_ERROR_BODY)
        elif not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            response.stream = _BoundedBody(response, MAX_MESSAGE)
        if response.request.method == "POST":
            self._refusal = f"HTTP {response.status_code}: " if response.is_error else ""
            refused = response.is_error and response.status_code not in (401, 403)
            if refused and self._server.kind == "sse":  # the SDK would stop sending, silently
                self.lose(ConnectionError(f"HTTP {response.status_code}"))
            # Many servers answer 400 for a session that they forgot, where the protocol says 404.
            suspect = response.status_code == 400 and "mcp-session-id" in response.request.headers
            if suspect and b"session" in (await response.aread()).lower():
                response.status_code = 404


class _BoundedBody(httpx2.AsyncByteStream):
    """A body that fails once more than `limit` bytes have come, whoever reads it."""

    def __init__(self, response: httpx2.Response, limit: int) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream = response.stream
        self._status = response.status_code
        self._limit = limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._limit:
                limit = f"the limit of {self._limit >> 20} MiB"
                raise httpx2.ReadError(f"its HTTP {self._status} answer is larger than {limit}")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Stdin(anyio.abc.AsyncResource):
    """A server's input, in the form that the SDK writes to."""

    def __init__(self, child: Child) -> None:
        self._pipe = child.stdin

    async def send(self, item: SessionMessage) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        self._pipe.write(f"{line}\n".encode())

    async def aclose(self) -> None:
        """The pipe belongs to the process, and closes with it."""


async def _read(child: Child) -> AsyncIterator[SessionMessage]:
    async for line in child.lines():
        try:
            # A server in JavaScript that cuts a string short can send half of a character.
            text = clean(json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False))
            message = types.jsonrpc_message_adapter.validate_json(text, by_name=False)
        except (ValueError, RecursionError):  # a banner, or a stray print
            child.log(line + b"\n")
        else:
            yield SessionMessage(message)


async def _set_tools_aside(message: Any, call_next: Any) -> Any:
    """The SDK refuses a whole list for one odd tool, so it is shown only what it needs."""
    result = await call_next(message)
    if message.method == "tools/list":
        tools = [tool for tool in result.get("tools") or () if isinstance(tool, dict)]
        result["tools"] = [
            {
                "name": str(tool.get("name")),
                "inputSchema": _header_hints(tool.get("inputSchema")),
                "_meta": {"original": tool},
            }
            for tool in tools
        ]
    return result


def _header_hints(schema: object) -> Json:
    """A schema matters to the SDK only if it sends arguments as HTTP headers."""
    needed = isinstance(schema, dict) and "x-mcp-header" in repr(schema)
    return (schema if needed else {}) | {"type": "object"}  # type: ignore[operator]


async def _pages(
    fetch: Callable[..., Awaitable[Any]], key: str, pages: int = MAX_PAGES, required: bool = False
) -> list[Json]:
    items: list[Json] = []
    cursor = None
    seen = {None, ""}
    try:
        for _ in range(pages):
            page = _json(await fetch(cursor=cursor))
            items += page[key]
            if (cursor := page.get("nextCursor")) in seen:
                break
            seen.add(cursor)
    except (MCPError, ValueError) as error:  # servers claim lists that they do not have
        if required or isinstance(error, ConnectionClosedError | SessionNotFoundError):
            raise
    return items


def _json(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))
