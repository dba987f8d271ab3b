"""The requests that an editor sends."""

import functools
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from os.path import realpath
from typing import Any, ParamSpec, TypeVar

import acp
from acp import schema as s

from wirecode import __version__
from wirecode.acp import auth, status
from wirecode.acp.session import AcpSession
from wirecode.core.errors import WirecodeError, lacks_key
from wirecode.sdk.harness import Harness

P = ParamSpec("P")
T = TypeVar("T")
LOGIN_NEEDED = -32000  # the editor then offers the login methods
ERRORS = {
    "NO_MODEL": LOGIN_NEEDED,
    "PROVIDER_AUTH": LOGIN_NEEDED,
    "NO_SESSION": -32002,
    "INVALID": -32602,
}


def explained(handler: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Editors show an error's message, which would otherwise be "Internal error"."""

    @functools.wraps(handler)
    async def handle(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await handler(*args, **kwargs)
        except WirecodeError as error:
            number = LOGIN_NEEDED if lacks_key(error) else ERRORS.get(error.code, -32603)
            raise acp.RequestError(number, error.message, {"code": error.code}) from None

    return handle


class Agent:
    """Holds the sessions that its one editor has open, each once."""

    def __init__(self, harness: Harness, options: dict[str, Any]) -> None:
        self._harness = harness
        self._options = options
        self._sessions: dict[str, AcpSession] = {}
        self._capabilities = s.ClientCapabilities()
        self._model_of_login: str | None = None  # for new sessions, once the editor has logged in

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(
        self, client_capabilities: s.ClientCapabilities | None = None, **_: Any
    ) -> s.InitializeResponse:
        self._capabilities = client_capabilities or self._capabilities
        return s.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=s.Implementation(name="wirecode", title="Wirecode", version=__version__),
            auth_methods=await auth.methods(self._harness, self._capabilities),
            agent_capabilities=s.AgentCapabilities(
                load_session=True,
                prompt_capabilities=s.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=s.McpCapabilities(http=True, sse=True),
                session_capabilities=s.SessionCapabilities(
                    list=s.SessionListCapabilities(),
                    close=s.SessionCloseCapabilities(),
                    resume=s.SessionResumeCapabilities(),
                    delete=s.SessionDeleteCapabilities(),
                    additional_directories=s.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    @explained
    async def authenticate(self, method_id: str, **_: Any) -> s.AuthenticateResponse:
        self._model_of_login = await auth.log_in(self._harness, method_id) or self._model_of_login
        return s.AuthenticateResponse()

    @explained
    async def new_session(self, **request: Any) -> s.NewSessionResponse:
        opened = await self._open(None, request, show_past=False)
        return s.NewSessionResponse(session_id=opened.session.id, **await opened.settings())

    @explained
    async def load_session(self, session_id: str, **request: Any) -> s.LoadSessionResponse:
        opened = await self._open(session_id, request, show_past=True)
        return s.LoadSessionResponse(**await opened.settings())

    @explained
    async def resume_session(self, session_id: str, **request: Any) -> s.ResumeSessionResponse:
        opened = await self._open(session_id, request, show_past=False)
        return s.ResumeSessionResponse(**await opened.settings())

    async def _open(self, id: str | None, request: dict[str, Any], show_past: bool) -> AcpSession:
        servers = request.get("mcp_servers") or ()
        folders = request.get("additional_directories") or ()
        options = self._options | {
            "cwd": request["cwd"],
            "mcp_servers": {server.name: _mcp_entry(server) for server in servers},
            "add_dirs": (*self._options.get("add_dirs", ()), *folders),
        }
        if id is not None:
            await self.close_session(id)
        elif self._model_of_login and not options.get("model"):
            options["model"] = self._model_of_login
        opened = AcpSession(self._harness, self._editor, self._capabilities, request["cwd"])
        await opened.open(id, options, show_past=show_past)
        self._sessions[opened.session.id] = opened
        return opened

    @explained
    async def delete_session(self, session_id: str, **_: Any) -> s.DeleteSessionResponse:
        await self.close_session(session_id)
        # Elsewhere the start of an id is enough. Here, one that is unknown is deleted already.
        if session_id in [each.id for each in await self._harness.list_sessions(everywhere=True)]:
            await self._harness.delete_session(session_id)
        return s.DeleteSessionResponse()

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
        session = self._session(session_id).session
        if config_id == "mode":
            await self.set_session_mode(session_id, value)
        elif config_id == "model":
            if value != (await session.status()).model:  # or it would lose its --base-url
                await session.set_model(str(value))
        elif config_id == "effort":
            if value != status.DEFAULT_EFFORT:  # which is on offer only while it holds
                await session.run_command(f"/effort {value}")
        else:
            known = "mode, model, effort"
            raise WirecodeError("INVALID", f'There is no option "{config_id}" ({known}).')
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
