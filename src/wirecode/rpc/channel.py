"""The client's end of a connection."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.text import to_json
from wirecode.rpc.frames import LONGEST_REQUEST, TOO_LARGE, Request, Response, Transport

OnEvents = Callable[[list[msgspec.Raw]], None]
_decode = msgspec.json.Decoder(Response).decode


class Channel:
    """Every call gets its answer, or an error once the connection has closed."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ids = count(1)
        self._pending: dict[int, tuple[asyncio.Future[msgspec.Raw], OnEvents | None]] = {}
        self._reader = asyncio.create_task(self._read())

    async def call(
        self, method: str, session: str, params: bytes, on_events: OnEvents | None = None
    ) -> msgspec.Raw:
        if self._reader.done():
            raise _disconnected()
        id = next(self._ids)
        frame = to_json(Request(id, method, session, msgspec.Raw(params)))
        if len(frame) > LONGEST_REQUEST:  # a server would hang up
            raise WirecodeError(TOO_LARGE.code, TOO_LARGE.message)
        answer: asyncio.Future[msgspec.Raw] = asyncio.get_running_loop().create_future()
        self._pending[id] = answer, on_events
        try:
            await self._transport.send(frame)
            return await answer
        except OSError:
            raise _disconnected() from None
        except asyncio.CancelledError:
            with suppress(OSError):
                await self._transport.send(to_json(Request(id, "$cancel")))
            raise
        finally:
            del self._pending[id]
            answer.cancel()  # so that an outcome which came too late is not reported as lost

    async def _read(self) -> None:
        try:
            while frame := await self._transport.receive():
                response = _decode(frame)
                answer, on_events = self._pending.get(response.id, (None, None))
                if answer is None or answer.done():
                    continue
                if response.error:
                    answer.set_exception(WirecodeError(response.error.code, response.error.message))
                elif response.result is not msgspec.UNSET:
                    answer.set_result(response.result)
                elif on_events and response.events:
                    on_events(response.events)
        finally:
            for answer, _ in self._pending.values():
                if not answer.done():
                    answer.set_exception(_disconnected())

    async def close(self) -> None:
        await self._transport.close()
        await asyncio.wait([self._reader])


def _disconnected() -> WirecodeError:
    return WirecodeError("DISCONNECTED", "The connection to the engine has closed.")
