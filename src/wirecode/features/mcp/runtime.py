"""A session's MCP servers."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.events import Waiting
from wirecode.core.views import CommandInfo, ServerState
from wirecode.engine.feature import Command, Handler, Runtime, SessionPorts
from wirecode.features.mcp.presence import has_servers
from wirecode.host import early_status
from wirecode.llm.messages import Json

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace
    from wirecode.features.mcp.hub import Hub
    from wirecode.features.mcp.settings import McpServer
    from wirecode.tools.base import Tool

# Follows mcp.json if told to, reconnects the server that is named, and says how all stand.
States = Callable[[bool, str], Awaitable[list[ServerState]]]


def configured(
    workspace: Workspace, extra: Mapping[str, Json] = {}, of_run: Mapping[str, McpServer] = {}
) -> tuple[dict[str, McpServer], list[str]]:
    if not (extra or of_run or has_servers(workspace)):
        return {}, []
    from wirecode.features.mcp import settings

    servers, warnings = settings.load(
        workspace.home,
        workspace.project.mcp_files,
        workspace.env,
        rejected=workspace.project.servers_off,
        folders=own_folders(workspace),
    )
    for plugin in (active for active in workspace.plugins if active.plugin.servers):
        servers = settings.of_plugin(plugin, workspace.env, warnings) | servers
    servers |= of_run
    try:
        servers |= msgspec.convert(extra, dict[str, settings.McpServer])
    except msgspec.ValidationError as error:
        raise WirecodeError("MCP_CONFIG", f"mcp_servers: {error}") from None
    for server in servers.values():
        if server.bearer_token_env_var:
            workspace.withhold(server.bearer_token_env_var)
    return servers, warnings


def _of_run(session: SessionPorts) -> dict[str, McpServer]:
    sources: Sequence[str] = session.option("mcp_config", ())
    if not sources:
        return {}
    from wirecode.features.mcp import settings

    return settings.of_run(sources, session.workspace.local_cwd, session.workspace.env)


def own_folders(workspace: Workspace) -> list[str]:
    """Those for which the user may keep servers. A path on another machine means none here."""
    is_local = workspace.host is workspace.local
    return list(dict.fromkeys([workspace.project.root, workspace.cwd])) if is_local else []


def make_hub(
    workspace: Workspace,
    servers: dict[str, McpServer],
    *,
    changed: Callable[[], None],
    notice: Callable[[str], None],
    more_roots: Callable[[], Sequence[str]] = tuple,
) -> Hub:
    from wirecode.features.mcp.hub import Hub

    return Hub(
        servers,
        home=workspace.home,
        cwd=workspace.local_cwd,
        env=workspace.env,
        child_env=workspace.child_env,
        config=workspace.config.mcp,
        changed=changed,
        notice=notice,
        more_roots=more_roots,
    )


class Servers(Runtime):
    """Has a hub from the moment that a server is configured in a session that is open for turns."""

    def __init__(
        self, session: SessionPorts, commands: Callable[[SessionPorts, States], list[Command]]
    ) -> None:
        super().__init__(session)
        self._commands = commands(session, self.mcp_status)
        self._extra: dict[str, Json] = session.option("mcp_servers", {})
        self._of_run = _of_run(session)
        self._servers, self._warnings = configured(session.workspace, self._extra, self._of_run)
        self._hub: Hub | None = None
        self._waited = False
        self.needs_client = bool(self._extra or self._of_run)  # their entries may hold keys

    def start(self) -> Sequence[str]:
        session = self.session
        if self._servers:
            early_status.forget()  # a server may write to the project as it starts
            self._hub = make_hub(
                session.workspace,
                self._servers,
                changed=session.tools_changed,
                notice=session.notice,
                more_roots=self._added_folders,
            )
            self._hub.start()
            session.tools_changed()
        return self._warnings

    def _added_folders(self) -> Sequence[str]:
        """Only those on this machine, where the servers run."""
        workspace = self.session.workspace
        return self.session.main.add_dirs if workspace.host is workspace.local else ()

    def prompt_sections(self) -> Sequence[str]:
        if not (self._hub and (said := self._hub.instructions(self.session.may_offer))):
            return ()
        from wirecode.features.mcp.instructions import section

        return [section(said)]

    async def ready(self) -> None:
        if self._hub and not self._waited:
            self.session.emit(Waiting("MCP servers to list their tools"))
            try:
                await self._hub.ready(needed={*self._of_run, *self._extra})
                self._waited = True
            finally:
                self.session.emit(Waiting(""))

    def tools(self, allowed: Callable[[str], bool]) -> Sequence[Tool]:
        return self._hub.tools(allowed) if self._hub else []

    def commands(self) -> Sequence[Command]:
        return self._commands

    def prompts(self) -> Sequence[CommandInfo]:
        return [
            CommandInfo(f"{each.server}:{each.name}", each.description, prompts=True)
            for each in (self._hub.prompts() if self._hub else [])
        ]

    async def expand(self, name: str, arguments: str) -> str | None:
        if self._hub and ":" in name:
            await self.ready()
            for prompt in self._hub.prompts():
                if name == f"{prompt.server}:{prompt.name}":
                    return await self._hub.get_prompt(prompt.server, prompt.name, arguments)
        return None

    def methods(self) -> Mapping[str, Handler]:
        return {"mcp_status": self.mcp_status}

    async def mcp_status(self, reload: bool, restart: str) -> list[ServerState]:
        if reload:
            workspace = self.session.workspace
            self._servers, self._warnings = configured(workspace, self._extra, self._of_run)
            if self._hub:
                await self._hub.sync(self._servers, restart)
            else:
                self.start()
            for warning in self._warnings:
                self.session.notice(warning)
        return self._hub.statuses() if self._hub else []

    async def close(self) -> None:
        if self._hub:
            await self._hub.close()
