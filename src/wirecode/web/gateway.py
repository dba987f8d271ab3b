"""The web server: the page's files, and its socket."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from wirecode.core.errors import WirecodeError
from wirecode.web.access import Guard, token_of
from wirecode.web.address import Address, Wanted, listen
from wirecode.web.backend import Backend
from wirecode.web.bridge import LONGEST_FRAME, Bridge
from wirecode.web.methods import own_methods
from wirecode.web.push import push_while_waiting

MOST_PAGES = 64
PROTOCOL = "wirecode"
FAREWELL_S = 1


class _Embedded(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's


def create_app(backend: Backend, address: Address) -> ASGIApp:
    own = own_methods(backend)
    seats = asyncio.Semaphore(MOST_PAGES)
    static = GZipMiddleware(StaticFiles(packages=[("wirecode.web", "page")], html=True))

    async def socket(page: WebSocket) -> None:
        if seats.locked():
            return await page.close()
        token = token_of(page)
        async with seats:
            await page.accept(PROTOCOL if PROTOCOL in page.scope["subprotocols"] else None)
            with suppress(WirecodeError, OSError):  # no server: the page tries again
                await Bridge(page, backend, own, lambda: backend.folder.token() == token).serve()
            with suppress(WebSocketDisconnect, RuntimeError):
                await page.close()
        return None

    async def files(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await static(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    app = Starlette(routes=[WebSocketRoute("/socket", socket), Mount("/", files)])
    return Guard(app, backend.folder, address)


@asynccontextmanager
async def serving(backend: Backend, wanted: Wanted) -> AsyncIterator[Address]:
    listener, address = listen(wanted)
    with listener:
        config = uvicorn.Config(
            create_app(backend, address),
            log_level="error",
            lifespan="off",
            ws="websockets-sansio",
            ws_max_size=LONGEST_FRAME,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=FAREWELL_S,
            ssl_certfile=wanted.cert,
            ssl_keyfile=wanted.key,
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            message = f"Cannot use the certificate {wanted.cert} and its key: {error}"
            raise WirecodeError("USAGE", message) from None
        server = _Embedded(config)
        running = asyncio.create_task(server.serve([listener]))
        pushing = asyncio.create_task(push_while_waiting(backend))
        try:
            yield address
        finally:
            pushing.cancel()
            server.should_exit = True
            await running
