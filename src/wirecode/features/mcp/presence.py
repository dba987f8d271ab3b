"""Whether a workspace has MCP servers, which is all that an ordinary start asks."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace


def has_servers(workspace: "Workspace") -> bool:
    """Whether any file or plugin may name one."""
    of_plugins = any(active.plugin.servers for active in workspace.plugins)
    own_file = os.path.exists(f"{workspace.home}/mcp.json")
    return bool(workspace.project.mcp_files) or of_plugins or own_file
