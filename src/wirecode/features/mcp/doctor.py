"""What `wirecode doctor` says of the configured servers. None of them is started."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wirecode.features.mcp.runtime import configured

if TYPE_CHECKING:
    from wirecode.engine.feature import Findings, Workspace


async def examine(workspace: Workspace) -> Findings:
    servers, warnings = configured(workspace)
    names = ", ".join(servers)
    yield "ok", f"{names}; `wirecode mcp list` connects to each" if names else "no servers"
    for warning in warnings:
        yield "warning", warning
    for name, server in servers.items():
        by_name = server.command and "/" not in server.command and "PATH" not in server.env
        if server.enabled and by_name and not await workspace.local.which(server.command):
            yield "warning", f"{name} runs {server.command}, which is not on PATH; install it"
