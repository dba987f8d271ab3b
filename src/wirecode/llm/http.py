"""A streaming HTTP/1.1 client. General clients cost more to import than our whole start-up."""

import asyncio
import select
import socket
import zlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, quote, urlsplit

import httptools

from wirecode.llm import routes
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Body

if TYPE_CHECKING:
    import ssl

MAX_HEAD = 1 << 20
MAX_RESPONSE = 256 << 20
CONNECT_TIMEOUT_S = 30
# A router may forget an idle connection without a word, which would cost a whole deadline.
KEEP_ALIVE_S = 60

Origin = tuple[str, str, int]
Trust = Callable[[Mapping[str, str]], "ssl.SSLContext | None"]  # from the environment


class HttpConnection(asyncio.Protocol):
    """One socket, and the response that is arriving on it."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.closed = False
        self.idle_since = 0.0
        self._changed = asyncio.Event()
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append  # the parser calls this for every chunk
        self._reset()
        self.complete = True  # no response is awaited

    def _reset(self) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.received = 0
        self.complete = self.reusable = False
        self._fault: OSError | None = None
        self._pieces.clear()
        self._gzip: zlib._Decompress | None = None
        self._unpacked = 0
        self._parser = httptools.HttpResponseParser(self)
        # Strictness protects a server or proxy from smuggled requests. We pass nothing on.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )

    async def send(self, head: bytes, body: Body) -> None:
        """Write a request and wait for the status and headers."""
        self._reset()
        self.transport.write(head + body[:65_536])  # joining it all would copy megabytes
        self.transport.write(memoryview(body)[65_536:])
        while not self.status:
            await self._wait()

    async def read(self) -> bytes:
        """All of the body that has arrived since the last call; empty at its end."""
        while True:
            while not (self._pieces or self.complete):
                await self._wait()
            data = self._unpack(b"".join(self._pieces))
            self._pieces.clear()
            if data or self.complete:
                return data

    def _unpack(self, data: bytes) -> bytes:
        """Some gateways compress although we ask them not to."""
        coding = self.headers.get("content-encoding", "identity").strip().lower()
        if coding in ("identity", "none", "", "utf-8"):
            return data
        if coding not in ("gzip", "x-gzip", "deflate"):
            problem = f"The reply (HTTP {self.status}) is compressed with {coding}"
            raise ProviderError("invalid", f"{problem}, which was not asked for")
        self._gzip = self._gzip or zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
        try:
            data = self._gzip.decompress(data, MAX_RESPONSE - self._unpacked + 1)
        except zlib.error as error:
            raise ConnectionError(f"the reply is not valid {coding} ({error})") from None
        self._unpacked += len(data)
        if self._unpacked > MAX_RESPONSE:
            raise ConnectionError(f"the reply is larger than {MAX_RESPONSE >> 20} MiB")
        return data

    def close(self, fault: OSError | None = None) -> None:
        self.closed = True
        self._fault = self._fault or fault
        self.transport.abort()
        self._changed.set()

    def is_fresh(self) -> bool:
        """Whether an idle connection can take another request, as far as this end can tell."""
        idle_for = asyncio.get_running_loop().time() - self.idle_since
        sock = self.transport.get_extra_info("socket")
        if self.closed or not self.reusable or sock is None or idle_for > KEEP_ALIVE_S:
            return False
        if self.transport.is_closing():
            return False
        # Nothing was asked, so anything to read is a close that the loop has not seen yet.
        poll = select.poll()
        poll.register(sock, select.POLLIN)
        return not poll.poll(0)

    async def _wait(self) -> None:
        if self.closed:
            raise self._fault or ConnectionError("the connection closed before the reply ended")
        self._changed.clear()
        await self._changed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]
        # Probes keep a router from forgetting the connection while a model reasons in silence.
        sock = transport.get_extra_info("socket")
        idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)
        with suppress(OSError):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            sock.setsockopt(socket.IPPROTO_TCP, idle, KEEP_ALIVE_S)

    def eof_received(self) -> None:
        self.reusable = False

    def connection_lost(self, exc: Exception | None) -> None:
        framed = "content-length" in self.headers or "transfer-encoding" in self.headers
        if self.status and not (framed or exc or self.closed):
            self.complete = True  # such a body ends with its connection
        self.close()

    def data_received(self, data: bytes) -> None:
        if self.complete:  # nothing was asked
            return self.close()
        self.received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.close(ConnectionError(f"the reply is not valid HTTP ({error})"))
        if self.received > (limit := MAX_RESPONSE if self.status else MAX_HEAD):
            self.close(ConnectionError(f"the reply is larger than {limit >> 20} MiB"))
        return self._changed.set()

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("a second response to one request")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # lower ones precede the real one
            self.status = status

    def on_message_complete(self) -> None:
        self.complete = bool(self.status)
        self.reusable = self.complete and self._parser.should_keep_alive()


class Http:
    """Keeps connections for reuse, and writes each request once.

    A server that hangs up may have acted on the request, so only the caller may send it again.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._idle: dict[Origin, list[HttpConnection]] = {}
        # Those that no request has claimed as yet.
        self._opening: dict[Origin, list[asyncio.Task[HttpConnection]]] = {}
        self._tls: dict[Trust, ssl.SSLContext | None] = {}
        self._tls_lock = asyncio.Lock()

    @asynccontextmanager
    async def post(
        self, url: str, headers: Mapping[str, str], body: Body | None
    ) -> AsyncIterator[HttpConnection]:
        """The response, once its headers are in; with no `body`, to a GET. Redirects are
        never followed, so that a key goes to one host only. Network faults raise OSError."""
        target, origin = _split(url)
        proxy, relay = self._route(origin)
        head = _head(target, headers, body, relay=relay)
        idle = self._idle.setdefault(origin, [])
        while idle and not idle[-1].is_fresh():
            idle.pop().close()
        if idle:
            connection = idle.pop()
        elif opening := self._opening.get(origin):
            connection = await opening.pop(0)
        else:
            connection = await self._connect(origin, proxy, relay)
        try:
            await connection.send(head, body or b"")
            yield connection
        finally:
            if connection.reusable and not connection.closed:
                connection.idle_since = asyncio.get_running_loop().time()
                idle.append(connection)
            else:
                connection.close()

    def connect_ahead(self, url: str, requests: int) -> None:
        """Open one more connection if the coming `requests` would lack one. Nothing is sent."""
        origin = _split(url)[1]
        opening = self._opening.setdefault(origin, [])
        if len(opening) + sum(each.is_fresh() for each in self._idle.get(origin, ())) >= requests:
            return

        def keep(task: asyncio.Task[HttpConnection]) -> None:
            # A failure is left for the request to meet again and report.
            failed = task.cancelled() or task.exception()
            if task in opening:
                opening.remove(task)
                if not failed:
                    connection = task.result()
                    connection.reusable = True
                    connection.idle_since = task.get_loop().time()
                    self._idle.setdefault(origin, []).append(connection)

        opening.append(asyncio.create_task(self._connect(origin, *self._route(origin))))
        opening[-1].add_done_callback(keep)

    async def stop_connecting(self) -> None:
        tasks = [task for opening in self._opening.values() for task in opening]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    def _route(self, origin: Origin) -> tuple[SplitResult | None, SplitResult | None]:
        """The proxy, and the same again if it is to relay requests and not to tunnel them."""
        proxy = routes.proxy_for(self._env, *origin)
        # Proxies commonly allow tunnels to port 443 alone, so plain HTTP is handed over whole.
        return proxy, proxy if proxy and proxy.scheme == origin[0] == "http" else None

    async def _connect(
        self, origin: Origin, proxy: SplitResult | None, relay: SplitResult | None
    ) -> HttpConnection:
        if origin[0] != "https":
            return await self._open(origin, proxy, relay, None)
        if quick := await self._context(routes.quick_tls_context):
            try:
                return await self._open(origin, proxy, relay, quick)
            except ProviderError:  # it lacks the server's authority
                self._tls[routes.quick_tls_context] = None
        return await self._open(origin, proxy, relay, await self._context(routes.tls_context))

    async def _open(
        self,
        origin: Origin,
        proxy: SplitResult | None,
        relay: SplitResult | None,
        tls: "ssl.SSLContext | None",
    ) -> HttpConnection:
        _, host, port = origin
        connect = asyncio.get_running_loop().create_connection
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                if relay:
                    opened = connect(HttpConnection, relay.hostname or "", relay.port or 0)
                elif proxy:
                    sock = await routes.tunnel(proxy, host, port)
                    name = host if tls else None
                    opened = connect(HttpConnection, sock=sock, ssl=tls, server_hostname=name)
                else:
                    race = 0.25 if tls else None  # so that a broken IPv6 route does not stall us
                    opened = connect(HttpConnection, host, port, ssl=tls, happy_eyeballs_delay=race)
                return (await opened)[1]
        except TimeoutError:
            raise ConnectionError(f"no connection within {CONNECT_TIMEOUT_S} s") from None
        except OSError as error:
            if not hasattr(error, "verify_message"):  # as `ssl.SSLCertVerificationError` has
                raise
            problem = f"The certificate of {host} is not trusted ({error.verify_message})"
            raise ProviderError("invalid", f"{problem}; SSL_CERT_FILE can name your CA") from None

    async def _context(self, trust: Trust) -> "ssl.SSLContext | None":
        async with self._tls_lock:
            if trust not in self._tls:
                self._tls[trust] = await asyncio.to_thread(trust, self._env)
            return self._tls[trust]


@lru_cache
def _split(url: str) -> tuple[SplitResult, Origin]:
    try:
        target = urlsplit(url)
        port = {"http": 80, "https": 443}[target.scheme]
        if host := target.hostname:
            return target, (target.scheme, host, target.port or port)
    except (ValueError, KeyError):
        pass
    raise ProviderError("invalid", "base_url must look like https://host[:port]/path")


@lru_cache
def _host_and_path(target: SplitResult) -> tuple[str, str]:
    path = f"{target.path}?{target.query}" if target.query else target.path
    return target.netloc.rpartition("@")[2], quote(path, "/:?&=%@+,")


def _head(
    target: SplitResult, headers: Mapping[str, str], body: Body | None, relay: SplitResult | None
) -> bytes:
    host, path = _host_and_path(target)
    fields = {"host": host, "accept-encoding": "identity", **headers}
    if body is not None:
        fields["content-length"] = str(len(body))
    if relay:
        path = f"http://{host}{path}"
        fields = fields | routes.proxy_login(relay)
    method = "GET" if body is None else "POST"
    lines = [f"{method} {path} HTTP/1.1"]
    for name, value in fields.items():
        lines.append(line := f"{name.strip()}: {value.strip()}")
        if not (line.isascii() and line.isprintable()):
            problem = "holds a line break or a character that is not ASCII"
            raise ProviderError("invalid", f"The {name!a} header {problem}; check its setting")
    return "\r\n".join([*lines, "", ""]).encode()
