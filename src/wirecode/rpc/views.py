"""The kernel's options and status, with the released fields that features add to them."""

from typing import Any

from wirecode.core import views


class Options(views.Options, kw_only=True):
    plan: bool = False
    mcp_servers: dict[str, dict[str, Any]] = {}  # entries as in mcp.json
    mcp_config: tuple[str, ...] = ()  # files like mcp.json, or their text


class SessionStatus(views.SessionStatus, kw_only=True):
    plan: bool = False
