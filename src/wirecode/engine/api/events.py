"""How a client follows a session."""

from collections.abc import AsyncGenerator

from wirecode.core.items import Page
from wirecode.engine.api.served import served
from wirecode.engine.session.streams import Streams


class EventsApi:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams

    @served
    def listen(
        self, client: str, after: int, items: int | None, *, records: bool, progress: bool
    ) -> AsyncGenerator[list[bytes], None]:
        return self._streams.listen(client, after, items, records=records, progress=progress)

    @served
    async def items(self, *, agent: str, before: str | None, limit: int, until: int | None) -> Page:
        if until:
            return await self._streams.early_page(agent, before, limit, until=until)
        return await self._streams.page(agent, before, limit)
