"""One page's socket, joined to a connection of its own to the server."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from wirecode.core.errors import WirecodeError
from wirecode.core.records import MAIN, Failure
from wirecode.core.text import one_line, to_json
from wirecode.rpc import unix
from wirecode.rpc.frames import Request, Response, failure_of
from wirecode.rpc.methods import Method
from wirecode.web import methods
from wirecode.web.backend import Backend

LONGEST_FRAME = 32 * 2**20
MOST_OWN_CALLS = 256  # unanswered; the server limits those that it is passed
CHECK_EVERY_S = 1


class _Head(msgspec.Struct):
    type: str
    seq: int = 0
    agent: str = MAIN


class _Opening(msgspec.Struct):
    options: dict[str, Any] = {}


class Bridge:
    """Passes on only what `methods` allows, and only for as long as the page's token holds."""

    def __init__(
        self,
        page: WebSocket,
        backend: Backend,
        own: Mapping[str, Method],
        is_admitted: Callable[[], bool],
    ) -> None:
        self._page = page
        self._backend = backend
        self._own = own
        self._is_admitted = is_admitted
        self._answering: dict[int, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        """Until either side goes."""
        server = await unix.connect(self._backend.home)
        jobs: list[asyncio.Task[None]] = []
        try:
            hello = to_json({"cwd": self._backend.cwd, "env": dict(self._backend.env)})
            await server.send(to_json(Request(0, "hello", params=msgspec.Raw(hello))))
            await server.receive()
            work = (self._from_page(server), self._from_server(server), self._until_revoked())
            jobs += map(asyncio.create_task, work)
            await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        finally:
            jobs += self._answering.values()
            for job in jobs:
                job.cancel()
            await server.close()
            await asyncio.gather(*jobs, return_exceptions=True)

    async def _until_revoked(self) -> None:
        while self._is_admitted():
            await asyncio.sleep(CHECK_EVERY_S)

    async def _from_page(self, server: unix.SocketTransport) -> None:
        async for text in self._page.iter_text():
            if not self._is_admitted():
                return
            id = 0
            try:
                request = _decode(text)
                id = request.id
                if request.method in self._own:
                    self._begin(request)
                elif request.method == "$cancel" and id in self._answering:
                    self._answering[id].cancel()
                else:
                    _check(request)
                    # Line breaks are mere spacing in JSON, but would end the server's frame.
                    await server.send(to_json(request).replace(b"\n", b" "))
            except (WirecodeError, msgspec.DecodeError) as error:
                await self._send(to_json(Response(id, error=failure_of(error))))

    async def _from_server(self, server: unix.SocketTransport) -> None:
        while frame := await server.receive():
            response = msgspec.json.decode(frame, type=Response)
            if response.events:
                response.events = [*map(_without_content, response.events)]
            await self._send(to_json(response))

    def _begin(self, request: Request) -> None:
        if request.id in self._answering or len(self._answering) >= MOST_OWN_CALLS:
            raise WirecodeError("TOO_MANY", "Too many requests are open, or one with this id.")
        task = self._answering[request.id] = asyncio.create_task(self._answer(request))
        task.add_done_callback(lambda _: self._answering.pop(request.id))

    async def _answer(self, request: Request) -> None:
        method = self._own[request.method]
        result: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET
        failure: Failure | None = None
        try:
            result = msgspec.Raw(to_json(await method.stub(**method.check(request.params))))
        except Exception as error:
            failure = failure_of(error)
        await self._send(to_json(Response(request.id, result, failure)))

    async def _send(self, frame: bytes) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # it has gone, as `serve` will find
            await self._page.send_text(frame.decode())


def _decode(text: str) -> Request:
    try:
        return msgspec.json.decode(text, type=Request)
    except (ValueError, RecursionError) as error:
        raise WirecodeError("BAD_FRAME", str(error)) from None


def _check(request: Request) -> None:
    name = request.method
    if name != "$cancel" and name not in (
        methods.OF_SESSION if request.session else methods.OF_APP
    ):
        raise WirecodeError("FORBIDDEN", f'A page may not call "{one_line(name, 40)}".')
    if name == "open_session":
        options = msgspec.json.decode(request.params, type=_Opening).options
        if others := sorted(options.keys() - methods.OPTIONS):
            raise WirecodeError("FORBIDDEN", f'A page may not set "{one_line(others[0], 40)}".')


def _without_content(event: msgspec.Raw) -> msgspec.Raw:
    """Of a record, a page needs only that it happened. The items that follow say the rest."""
    head = msgspec.json.decode(event, type=_Head)
    return msgspec.Raw(to_json(head)) if head.seq else event
