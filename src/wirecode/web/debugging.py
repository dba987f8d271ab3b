"""What the debugger's view asks. It is answered from the logs, with no engine."""

import asyncio

from msgspec import Raw

from wirecode.sdk.recording import Recordings
from wirecode.vis.views import Debugger, Query
from wirecode.web.backend import Backend


class Debugging:
    def __init__(self, backend: Backend) -> None:
        self._debugger = Debugger(Recordings(backend.home))

    async def debug(self, id: str, view: str, query: Query) -> Raw:
        return Raw(await asyncio.to_thread(self._debugger.answer, id, view, query))
