"""The memory transport: an engine in this process, behind the same frames as a socket."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wirecode.engine.app.app import App
from wirecode.features import extensions, table
from wirecode.rpc.dispatcher import Dispatcher
from wirecode.rpc.frames import MemoryEnd

if TYPE_CHECKING:
    from wirecode.rpc.unattended import AppUnattended


def _unattended(app: App) -> "AppUnattended":
    from wirecode.rpc.unattended import AppUnattended

    return AppUnattended(app)


class MemoryTransport(MemoryEnd):
    """The client's end. Closing it closes the engine and its sessions."""

    def __init__(self, home: str, given: Sequence[object] = ()) -> None:
        """`given` are the program's own extensions, which no frame could carry."""
        up = asyncio.Queue[bytes]()
        down = asyncio.Queue[bytes]()
        super().__init__(down, up)
        own = extensions.with_given(given)
        features = [own if each is extensions.FEATURE else each for each in table.features()]
        self.app = App(home, features, make_unattended=_unattended)
        self._serving = asyncio.create_task(Dispatcher(self.app, MemoryEnd(up, down)).serve())

    async def close(self) -> None:
        try:
            await self.app.close()
        finally:
            await super().close()
            await self._serving
