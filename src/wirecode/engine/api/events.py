"""How a client follows a session, and does work for it."""

from collections.abc import AsyncGenerator

from wirecode.core.items import Page
from wirecode.engine.api.served import served
from wirecode.engine.services.clients import Clients
from wirecode.engine.session.buffers import Buffers
from wirecode.engine.session.streams import Streams
from wirecode.engine.session.user_tools import UserTools
from wirecode.llm.messages import ToolSpec


class EventsApi:
    def __init__(
        self, *, streams: Streams, clients: Clients, user_tools: UserTools, buffers: Buffers
    ) -> None:
        self._streams = streams
        self._clients = clients
        self._user_tools = user_tools
        self._buffers = buffers

    @served
    def listen(
        self, client: str, after: int, items: int | None
    ) -> AsyncGenerator[list[bytes], None]:
        return self._streams.listen(client, after, items)

    @served
    async def items(self, *, agent: str, before: str | None, limit: int) -> Page:
        return await self._streams.page(agent, before, limit)

    @served
    async def finish_request(self, client: str, id: str, text: str, failed: bool) -> None:
        self._clients.named(client).finish(id, text, failed)

    @served
    async def register_user_tool(self, client: str, spec: ToolSpec, read_only: bool) -> None:
        await self._user_tools.register(client, spec, read_only)

    @served
    async def share_buffers(self, client: str) -> None:
        self._buffers.share(client)
