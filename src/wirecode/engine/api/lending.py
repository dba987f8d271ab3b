"""What a client lends to a session: its own tools, and its unsaved text."""

from wirecode.engine.api.served import served
from wirecode.engine.services.clients import Clients
from wirecode.engine.session.buffers import Buffers
from wirecode.engine.session.user_tools import UserTools
from wirecode.llm.messages import ToolSpec


class LendingApi:
    def __init__(self, *, clients: Clients, user_tools: UserTools, buffers: Buffers) -> None:
        self._clients = clients
        self._user_tools = user_tools
        self._buffers = buffers

    @served
    async def finish_request(self, client: str, id: str, text: str, failed: bool) -> None:
        self._clients.named(client).finish(id, text, failed)

    @served
    async def register_user_tool(self, client: str, spec: ToolSpec, read_only: bool) -> None:
        await self._user_tools.register(client, spec, read_only)

    @served
    async def share_buffers(self, client: str) -> None:
        self._buffers.share(client)
