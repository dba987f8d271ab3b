"""MCP: the tools and prompts of outside servers. With none configured, no client is loaded."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wirecode.core.logic import Stateless
from wirecode.core.records import Attendance
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import (
    AppPorts,
    Command,
    Feature,
    Findings,
    Handler,
    Runtime,
    SessionPorts,
)
from wirecode.features.mcp.presence import has_servers

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace
    from wirecode.features.mcp.runtime import States

SHOW = CommandInfo("mcp", "the state of each MCP server", words=("reload",))
CONFIGURE = CommandInfo(
    "mcp-config", "manage MCP servers", words=("add", "remove", "list", "login", "logout")
)


def _commands(session: SessionPorts, states: "States") -> list[Command]:
    async def show(word: str, attendance: Attendance) -> CommandResult:
        from wirecode.features.mcp import commands

        return await commands.show(states, word)

    async def configure(text: str, attendance: Attendance) -> CommandResult:
        from wirecode.features.mcp import commands

        return await commands.configure(session, states, text)

    return [Command(SHOW, show), Command(CONFIGURE, configure)]


def _idle(session: SessionPorts) -> bool:
    given = session.option("mcp_servers", None) or session.option("mcp_config", None)
    return not (given or has_servers(session.workspace))


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.mcp.runtime import Servers

    return Servers(session, _commands)


def _app_methods(app: AppPorts) -> Mapping[str, Handler]:
    from wirecode.features.mcp.manage import ServerSettings

    return ServerSettings(app).methods()


def _examine(workspace: "Workspace") -> Findings:
    from wirecode.features.mcp.doctor import examine

    return examine(workspace)


FEATURE = Feature(
    logic=Stateless("mcp"), runtime=_runtime, idle=_idle, app_methods=_app_methods, examine=_examine
)
