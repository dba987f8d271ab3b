"""One server over a session's life: its state, its cached lists, and connecting again."""

from __future__ import annotations

import asyncio
import hashlib
import importlib
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from wirecode import __version__
from wirecode.config.schema import Mcp
from wirecode.core.text import one_line, printable
from wirecode.features.mcp.catalog import Listing
from wirecode.features.mcp.elicit import Ask, fill
from wirecode.features.mcp.errors import McpFailure
from wirecode.features.mcp.process import GRACE, run_child
from wirecode.features.mcp.settings import McpServer
from wirecode.host import files
from wirecode.llm.messages import Json

if TYPE_CHECKING:
    from wirecode.features.mcp.client import McpConnection

Progress = Callable[[str], None]
State = Literal["pending", "connected", "needs-auth", "failed", "disabled"]

HEAD_START = 0.3  # seconds that the first model request has to itself when a server is known
RETRIES = (0.5, 2, 10)  # seconds before each attempt to win back a dropped server
STEADY = 60  # seconds of connection after which the retries count from the start
LARGEST_CACHE = 64 << 20  # bytes; a longer one does not decode, and the server is asked
STDERR_BYTES = 16_384


class Setting(Struct, frozen=True):
    """What all of a session's servers share."""

    home: str
    cwd: str
    env: Mapping[str, str]
    child_env: Mapping[str, str]
    config: Mcp
    roots: Callable[[], Sequence[str]]
    changed: Callable[[], None]
    notice: Callable[[str], None]


class _Call(Struct, eq=False):
    ask: Ask | None
    clock: asyncio.Timeout
    forms: set[asyncio.Task[Json]] = set()


class McpLink:
    """One server across all of its connections, of which at most one is live.

    `listing` outlasts a connection, and may come from the cache before there has been one.
    """

    def __init__(self, name: str, server: McpServer, setting: Setting) -> None:
        self.name = name
        self.server = server
        self._setting = setting
        self.state: State = "pending" if server.enabled else "disabled"
        self.reason = "" if server.enabled else "turned off in its mcp.json"
        self.listing: Listing | None = None
        self.settled = asyncio.Event()
        self._stderr = b""
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._connection: McpConnection | None = None
        self._calls: list[_Call] = []
        self._told: set[str] = set()
        self._patience = (server.tool_timeout_ms or setting.config.tool_timeout_ms) / 1000
        identity = ascii([__version__, name, server, server.command and setting.cwd]).encode()
        self._cache = f"{setting.home}/cache/mcp/{hashlib.sha256(identity).hexdigest()[:32]}.json"
        if not server.enabled:
            self.settled.set()
            return
        with suppress(OSError, msgspec.DecodeError), open(self._cache, "rb") as file:
            self.listing = msgspec.json.decode(file.read(LARGEST_CACHE), type=Listing)

    @property
    def stderr(self) -> str:
        return printable(self.hide(self._stderr.decode(errors="replace")))

    @property
    def _live(self) -> McpConnection | None:
        return self._connection if self._connection and not self._connection.lost.done() else None

    def start(self, *, now: bool = True) -> None:
        """Connect, unless there is a connection or one is on its way."""
        if self._live:
            self._enter("connected")
        elif self.server.enabled:
            self._enter("pending")
            if now or self.listing is None:
                self._wanted.set()
            if not self._task or self._task.done():
                self._task = asyncio.create_task(self._keep())

    async def close(self) -> None:
        self.server = msgspec.structs.replace(self.server, enabled=False)
        self._enter("disabled", "it has been stopped")
        if task := self._task:
            task.cancel()
            await asyncio.wait([task], timeout=2 * GRACE)
            task.cancel()  # an HTTP server is not taking our goodbye

    async def request(
        self,
        method: str,
        name: str,
        arguments: Json,
        progress: Progress = lambda _: None,
        ask: Ask | None = None,
    ) -> Json:
        """The server's result. A request is sent twice only if the first cannot have run."""
        for last in (False, True):
            self.start()
            await self.settled.wait()
            if not (connection := self._live):
                raise McpFailure(self.reason or "the connection closed")
            try:
                await connection.announce_roots(self._setting.roots())
                send = partial(connection.request, method, name, arguments)
                return await self._timed(send, progress, ask)
            except Exception as error:
                failure = await connection.explain(error)
            reason = self.hide(str(failure))
            if failure.needs_auth:
                self._enter("needs-auth", reason)
            if failure.lost:
                connection.lose(failure)
            if last or not (failure.lost and failure.unsent):
                break
        known = failure.unsent or failure.answered
        raise McpFailure(
            reason if known else f"{reason}; the call may have run, and was not repeated"
        )

    async def _timed(
        self, send: Callable[[Progress], Awaitable[Json]], progress: Progress, ask: Ask | None
    ) -> Json:
        def report(text: str) -> None:
            self._wind([call])
            progress(text)

        call = _Call(ask, asyncio.timeout(None))
        self._calls.append(call)
        try:
            async with call.clock:
                self._wind([call])
                return await send(report)
        except TimeoutError:
            raise McpFailure(f"no answer in {self._patience:g} s (toolTimeoutMs)") from None
        finally:
            self._calls.remove(call)
            for form in call.forms:
                form.cancel()

    def _wind(self, calls: Sequence[_Call]) -> None:
        """Restart the clocks of `calls`. They stand still while the user is being asked."""
        asking = any(call.forms for call in self._calls)
        deadline = None if asking else asyncio.get_running_loop().time() + self._patience
        for call in calls:
            if call in self._calls and not call.clock.expired():
                call.clock.reschedule(deadline)

    async def _elicit(self, request: Json) -> Json:
        # The protocol does not say which call a question belongs to.
        call = next((call for call in reversed(self._calls) if call.ask), None)
        if not (call and call.ask):
            return {"action": "cancel"}
        form = asyncio.create_task(fill(self.name, request, call.ask))
        call.forms.add(form)
        self._wind(self._calls)
        try:
            await asyncio.wait([form])
            return {"action": "cancel"} if form.cancelled() else form.result()
        finally:
            form.cancel()
            call.forms.remove(form)
            self._wind(self._calls)

    async def _keep(self) -> None:
        """Hold a connection. One that drops is retried a few times, and then at the next call."""
        clock = asyncio.get_running_loop().time
        delays = [HEAD_START]
        connected_before = False
        while self.server.enabled and (delays or self._wanted.is_set()):
            with suppress(TimeoutError):
                async with asyncio.timeout(delays.pop(0) if delays else None):
                    await self._wanted.wait()
            began = clock()
            self._enter("pending")
            if await self._connect() and (not connected_before or clock() - began > STEADY):
                delays = list(RETRIES)
                connected_before = True

    async def _connect(self) -> bool:
        """Serve one connection to its end, and say whether it came up at all."""
        server = self.server
        setting = self._setting
        seconds = (server.startup_timeout_ms or setting.config.startup_timeout_ms) / 1000
        startup = asyncio.timeout(seconds)
        connection = None
        came_up = False
        try:
            async with AsyncExitStack() as stack:
                child = None
                if server.kind == "stdio":
                    running = run_child(server, setting.cwd, setting.child_env, log=self._log)
                    child = await stack.enter_async_context(running)
                await _load_sdk()
                from wirecode.features.mcp.client import McpConnection

                connection = McpConnection(
                    name=self.name, server=server, home=setting.home, env=setting.env
                )
                async with startup, connection.open(child, self._elicit, setting.roots):
                    self._learn(await connection.listing(self.tell))
                    startup.reschedule(None)
                    self._wanted.clear()
                    self._connection = connection
                    came_up = True
                    self._enter("connected")
                    try:
                        while True:
                            await connection.changed()
                            async with asyncio.timeout(seconds):
                                self._learn(await connection.listing(self.tell))
                    finally:
                        self._connection = None
        except Exception as error:
            failure = await connection.explain(error) if connection else McpFailure(str(error))
            reason = str(failure)
            if startup.expired():
                reason = f"no answer in {seconds:g} s (startupTimeoutMs)"
            if not came_up:
                self._wanted.clear()
            if server.enabled and not self._wanted.is_set():
                last_words = self.stderr.strip().rpartition("\n")[2]
                reason += f" (last output: {last_words})" if last_words else ""
                self._enter("needs-auth" if failure.needs_auth else "failed", reason)
        return came_up

    def _enter(self, state: State, reason: str = "") -> None:
        if not self.server.enabled and state != "disabled":
            return
        self.state = state
        self.reason = printable(one_line(self.hide(reason), 400))
        if state == "pending":
            self.settled.clear()
        else:
            self.settled.set()
        if state in ("failed", "needs-auth"):
            self.tell(self.reason)

    def _learn(self, listing: Listing) -> None:
        if listing != self.listing:
            self.listing = listing
            self._setting.changed()
            with suppress(OSError):  # without it, the next session only has to wait
                files.write(self._cache, msgspec.json.encode(listing), 0o600, backups=None)

    def tell(self, news: str) -> None:
        if news not in self._told:
            self._told.add(news)
            self._setting.notice(printable(one_line(f"MCP server {self.name}: {news}", 500)))

    def _log(self, output: bytes) -> None:
        self._stderr = (self._stderr + output)[-STDERR_BYTES:]

    def hide(self, text: str) -> str:
        return self.server.hide(text, self._setting.env)


async def _load_sdk() -> None:
    """Import in a thread that, unlike an executor's, does not hold up the exit."""
    loop = asyncio.get_running_loop()
    loaded = asyncio.Event()

    def load() -> None:
        with suppress(Exception):  # the caller's own import reports it
            importlib.import_module("wirecode.features.mcp.client")
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(loaded.set)

    threading.Thread(target=load, daemon=True).start()
    await loaded.wait()
