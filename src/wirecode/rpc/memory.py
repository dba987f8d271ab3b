"""The memory transport: an engine in this process, behind the same frames as a socket."""

import asyncio
from collections.abc import Sequence

from wirecode.engine.app.app import App
from wirecode.features import extensions, table
from wirecode.rpc.dispatcher import Dispatcher


class _End:
    def __init__(self, incoming: asyncio.Queue[bytes], outgoing: asyncio.Queue[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    async def send(self, frame: bytes) -> None:
        self._outgoing.put_nowait(frame)

    async def receive(self) -> bytes:
        return await self._incoming.get()

    async def close(self) -> None:
        self._outgoing.put_nowait(b"")


class MemoryTransport(_End):
    """The client's end. Closing it closes the engine and its sessions."""

    def __init__(self, home: str, given: Sequence[object] = ()) -> None:
        """`given` are the program's own extensions, which no frame could carry."""
        up = asyncio.Queue[bytes]()
        down = asyncio.Queue[bytes]()
        super().__init__(down, up)
        own = extensions.with_given(given)
        features = [own if each is extensions.FEATURE else each for each in table.features()]
        self.app = App(home, features)
        self._serving = asyncio.create_task(Dispatcher(self.app, _End(up, down)).serve())

    async def close(self) -> None:
        try:
            await self.app.close()
        finally:
            await super().close()
            await self._serving
