"""Listing, adding and logging in to MCP servers, outside any session."""

import asyncio
from collections.abc import Mapping
from typing import Any

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.views import ServerState
from wirecode.engine.feature import AppPorts, Handler
from wirecode.features.mcp import settings
from wirecode.features.mcp.runtime import configured, make_hub, own_folders


class _Login(msgspec.Struct, frozen=True):
    task: asyncio.Task[None]
    pasted: asyncio.Queue[str]


class ServerSettings:
    """Holds at most one unfinished login for each server, and none past its connection."""

    def __init__(self, app: AppPorts) -> None:
        self._app = app
        self._logins: dict[str, _Login] = {}
        app.on_close(self._give_up_logins)

    def methods(self) -> Mapping[str, Handler]:
        return {
            "mcp_list": self.states,
            "mcp_add": self.add,
            "mcp_remove": self.remove,
            "mcp_login": self.login,
            "mcp_login_finish": self.finish_login,
            "mcp_logout": self.logout,
        }

    async def states(self) -> tuple[list[ServerState], list[str]]:
        async with self._app.workspace() as workspace:
            found, warnings = configured(workspace)
            hub = make_hub(workspace, found, changed=lambda: None, notice=warnings.append)
            try:
                await hub.sync(found)
                await hub.settled()
                states = hub.statuses()
                shown = tuple(f"MCP server {s.name}:" for s in states if s.state != "connected")
                return states, workspace.warnings + [w for w in warnings if not w.startswith(shown)]
            finally:
                await hub.close()

    async def add(self, name: str, words: list[str], *, fields: dict[str, Any]) -> None:
        try:
            entry = msgspec.to_builtins(settings.parse_server(words)) | fields
            server = msgspec.convert(entry, settings.McpServer)
        except msgspec.ValidationError as error:
            raise WirecodeError("MCP_CONFIG", f"{name}: {error}") from None
        settings.add(self._app.home, name, server)

    async def remove(self, name: str) -> None:
        async with self._app.workspace() as workspace:
            settings.remove(self._app.home, name, own_folders(workspace))

    async def login(self, name: str, *, open_browser: bool) -> str:
        from wirecode.features.mcp import oauth

        url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        pasted: asyncio.Queue[str] = asyncio.Queue()
        logging_in = oauth.login(
            self._app.home,
            name,
            await self._server(name),
            env=self._app.env,
            show_url=url.set_result,
            pasted=pasted.get,
            open_browser=open_browser,
        )
        if name in self._logins:
            self._logins[name].task.cancel()
        task = asyncio.create_task(logging_in)
        self._logins[name] = _Login(task, pasted)
        await asyncio.wait([task, url], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        return url.result() if url.done() else task.result() or ""

    async def finish_login(self, name: str, redirect: str) -> None:
        if name not in self._logins:
            raise WirecodeError("INVALID", f"No login to {name} was begun.")
        if redirect:
            self._logins[name].pasted.put_nowait(redirect)
        await asyncio.shield(self._logins[name].task)

    async def logout(self, name: str) -> None:
        from wirecode.features.mcp import oauth

        await oauth.logout(self._app.home, name, await self._server(name), self._app.env)

    async def _server(self, name: str) -> settings.McpServer:
        async with self._app.workspace() as workspace:
            found, _ = configured(workspace)
        if name not in found:
            known = ", ".join(found) or "none"
            message = f'There is no MCP server "{name}" (servers: {known}).'
            raise WirecodeError("MCP_CONFIG", message)
        return found[name]

    def _give_up_logins(self) -> None:
        for login in self._logins.values():
            login.task.cancel()
