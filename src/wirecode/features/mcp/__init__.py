"""MCP: the tools and prompts of outside servers. With none configured, no client is loaded."""

from collections.abc import Mapping

from wirecode.core.logic import Logic
from wirecode.engine.feature import AppPorts, Feature, Handler, Runtime, SessionPorts


class _Stateless(Logic[None]):
    name = "mcp"
    initial = None


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.mcp.runtime import Servers

    return Servers(session)


def _app_methods(app: AppPorts) -> Mapping[str, Handler]:
    from wirecode.features.mcp.manage import ServerSettings

    return ServerSettings(app).methods()


FEATURE = Feature(logic=_Stateless(), runtime=_runtime, app_methods=_app_methods)
