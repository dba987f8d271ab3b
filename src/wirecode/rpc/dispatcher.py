"""The engine's end of one connection."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from typing import Any

import msgspec

from wirecode import __version__
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Failure
from wirecode.core.text import to_json
from wirecode.engine.api.connection import Connection
from wirecode.engine.app.app import App
from wirecode.rpc.contract import AppMethods, SessionMethods
from wirecode.rpc.frames import TOO_LARGE, Request, Response, Transport, failure_of
from wirecode.rpc.methods import Method, methods_of
from wirecode.tools.base import ToolError

MOST_CALLS = 4096  # unanswered, on one connection


class _Open(msgspec.Struct, frozen=True):
    """A request that has not been answered."""

    method: Method | None
    task: asyncio.Task[None]


class Dispatcher:
    """Answers each request once, in a task of its own, and outlasts all of those tasks."""

    def __init__(self, app: App, transport: Transport) -> None:
        self._app = app
        self._transport = transport
        self._connection: Connection | None = None
        self._open: dict[int, _Open] = {}

    async def serve(self) -> None:
        """Until the client goes."""
        try:
            while frame := await self._transport.receive():
                if refusal := self._take(frame):
                    await self._reply(refusal)
                    await asyncio.sleep(0)  # a flood must not starve the other clients
        except ValueError:
            await self._reply(Response(0, error=TOO_LARGE))
        finally:
            await self._transport.close()
        for each in self._open.values():
            if each.method and each.method.only_waits:
                each.task.cancel()
        await asyncio.gather(*(each.task for each in self._open.values()), return_exceptions=True)
        if self._connection:
            await self._connection.close()

    def _take(self, frame: bytes) -> Response | None:
        try:
            request = msgspec.json.decode(frame, type=Request)
        except (ValueError, RecursionError) as error:
            return Response(0, error=Failure("BAD_FRAME", str(error)))
        id = request.id
        if request.method == "$cancel":
            if (each := self._open.get(id)) and not (each.method and each.method.indivisible):
                each.task.cancel()
        elif id in self._open:
            return Response(0, error=Failure("BAD_FRAME", f"Request {id} is still open."))
        elif len(self._open) >= MOST_CALLS:
            return Response(id, error=Failure("TOO_MANY", f"{MOST_CALLS:,} requests are open."))
        else:
            method = methods_of(SessionMethods if request.session else AppMethods).get(
                request.method
            )
            task = asyncio.create_task(self._answer(request, method))
            self._open[id] = _Open(method, task)
            task.add_done_callback(lambda _: self._open.pop(id))
        return None

    async def _answer(self, request: Request, method: Method | None) -> None:
        try:
            result = await self._call(request, method)
            response = Response(request.id, msgspec.Raw(to_json(result)))
        except ToolError as error:
            response = Response(request.id, error=Failure("INVALID", str(error)))
        except Exception as error:
            response = Response(request.id, error=failure_of(error))
        await self._reply(response)

    async def _reply(self, response: Response) -> None:
        with suppress(OSError):  # the client has gone, as `serve` is about to find
            await self._transport.send(to_json(response))

    async def _call(self, request: Request, declared: Method | None) -> Any:
        name = request.method
        if declared and name == "hello":
            return self._hello(**declared.check(request.params))
        if self._connection is None:
            raise _out_of_order() if declared else _no_method(name)
        handler = self._connection.handler(request.session, name)
        if handler is None:
            raise _no_method(name, declared is not None)
        method = declared or Method(handler)
        outcome = handler(**method.check(request.params))
        if not isinstance(outcome, AsyncGenerator):
            return await outcome
        async with aclosing(outcome):
            async for lines in outcome:
                await self._reply(Response(request.id, events=[*map(msgspec.Raw, lines)]))
        return None

    def _hello(self, cwd: str, env: Mapping[str, str]) -> str:
        if self._connection:
            raise _out_of_order()
        self._connection = Connection(self._app, cwd, env)
        return __version__


def _out_of_order() -> WirecodeError:
    return WirecodeError("INVALID", "The first request, and no other, must be hello.")


def _no_method(name: str, declared: bool = False) -> WirecodeError:
    if declared:
        why = "only a server has it, or a feature that this engine lacks"
        return WirecodeError("NO_METHOD", f'The method "{name}" is not served here: {why}.')
    return WirecodeError("NO_METHOD", f'There is no method "{name}".')
