"""The requests that an editor sends."""

import functools
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from os.path import realpath
from typing import Any, ParamSpec, TypeVar

import acp
from acp import schema as s

from wirecode import __version__
from wirecode.acp.session import AcpSession
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness

P = ParamSpec("P")
T = TypeVar("T")
ERRORS = {"NO_SESSION": -32002, "INVALID": -32602}


def explained(handler: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Editors show an error's message, which would otherwise be "Internal error"."""

    @functools.wraps(handler)
    async def handle(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await handler(*args, **kwargs)
        except WirecodeError as error:
            number = ERRORS.get(error.code, -32603)
            raise acp.RequestError(number, error.message, {"code": error.code}) from None

    return handle


class Agent:
    """Holds the sessions that its one editor has open, each once."""

    def __init__(self, harness: Harness, options: dict[str, Any]) -> None:
        self._harness = harness
        self._options = options
        self._sessions: dict[str, AcpSession] = {}
        self._files = s.FileSystemCapabilities()

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(
        self, client_capabilities: s.ClientCapabilities | None = None, **_: Any
    ) -> s.InitializeResponse:
        self._files = (client_capabilities and client_capabilities.fs) or self._files
        return s.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=s.Implementation(name="wirecode", title="Wirecode", version=__version__),
            agent_capabilities=s.AgentCapabilities(
                load_session=True,
                prompt_capabilities=s.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=s.McpCapabilities(http=True, sse=True),
                session_capabilities=s.SessionCapabilities(
                    list=s.SessionListCapabilities(), close=s.SessionCloseCapabilities()
                ),
            ),
        )

    @explained
    async def new_session(self, cwd: str, mcp_servers: list[Any], **_: Any) -> s.NewSessionResponse:
        opened = await self._open(None, cwd, mcp_servers)
        return s.NewSessionResponse(session_id=opened.session.id, **await opened.settings())

    @explained
    async def load_session(
        self, session_id: str, cwd: str, mcp_servers: list[Any], **_: Any
    ) -> s.LoadSessionResponse:
        await self.close_session(session_id)
        opened = await self._open(session_id, cwd, mcp_servers)
        return s.LoadSessionResponse(**await opened.settings())

    async def _open(self, id: str | None, cwd: str, servers: list[Any]) -> AcpSession:
        entries = {server.name: _mcp_entry(server) for server in servers or ()}
        opened = AcpSession(self._harness, self._editor, self._files, cwd)
        await opened.open(id, self._options | {"cwd": cwd, "mcp_servers": entries})
        self._sessions[opened.session.id] = opened
        return opened

    async def close_session(self, session_id: str, **_: Any) -> None:
        if opened := self._sessions.pop(session_id, None):
            await opened.close()

    @explained
    async def list_sessions(self, cwd: str | None = None, **_: Any) -> s.ListSessionsResponse:
        sessions = [
            s.SessionInfo(
                session_id=info.id,
                cwd=cwd or info.work_dir,
                title=info.title,
                updated_at=datetime.fromtimestamp(info.updated_at / 1000, UTC).isoformat(),
            )
            for info in await self._harness.list_sessions(everywhere=True)
            if cwd is None or info.work_dir == realpath(cwd)
        ]
        return s.ListSessionsResponse(sessions=sessions)

    @explained
    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> s.PromptResponse:
        return s.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

    @explained
    async def cancel(self, session_id: str, **_: Any) -> None:
        await self._session(session_id).cancel()

    @explained
    async def set_session_mode(self, session_id: str, mode_id: Any, **_: Any) -> None:
        session = self._session(session_id).session
        if mode_id != "plan":
            await session.set_mode(mode_id)
        await session.set_plan(mode_id == "plan")

    @explained
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> s.SetSessionConfigOptionResponse:
        if config_id == "mode":
            await self.set_session_mode(session_id, value)
        elif config_id == "model":
            await self._session(session_id).session.set_model(str(value))
        else:
            raise WirecodeError("INVALID", f'There is no option "{config_id}" (mode, model).')
        options = (await self._session(session_id).settings())["config_options"]
        return s.SetSessionConfigOptionResponse(config_options=options)

    def _session(self, id: str) -> AcpSession:
        if id not in self._sessions:
            raise WirecodeError("NO_SESSION", f'Session "{id}" is not open; load it first.')
        return self._sessions[id]


def _mcp_entry(server: Any) -> dict[str, Any]:
    if isinstance(server, s.McpServerStdio):
        env = {each.name: each.value for each in server.env}
        return {"command": server.command, "args": server.args, "env": env}
    headers = {each.name: each.value for each in server.headers}
    return {"transport": server.type, "url": server.url, "headers": headers}
