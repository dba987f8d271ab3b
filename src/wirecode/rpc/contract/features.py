"""The methods that features serve, declared here so that clients have their types.

An engine that lacks the feature refuses them. A feature needs no entry here to serve a method.
"""
# mypy: disable-error-code="empty-body"

from typing import Any, Literal

from wirecode.core import views
from wirecode.core.actions import Mode
from wirecode.rpc.methods import Remote, method


class FeatureAppMethods(Remote):
    @method()
    async def mcp_list(self) -> tuple[list[views.ServerState], list[str]]:
        """Internal. Connect to each configured server; return their states, and warnings."""

    @method()
    async def mcp_add(self, name: str, words: list[str], *, fields: dict[str, Any] = {}) -> None:
        """Internal. Add a server to mcp.json: a URL or a command line, and further fields."""

    @method()
    async def mcp_remove(self, name: str) -> None:
        """Internal. Remove a server from mcp.json."""

    @method(only_waits=True)
    async def mcp_login(self, name: str, *, open_browser: bool = True) -> str:
        """Internal. Begin an OAuth login, and return the URL for the user to visit."""

    @method(only_waits=True)
    async def mcp_login_finish(self, name: str, redirect: str = "") -> None:
        """Internal. Wait for that login to end, after handing in any pasted redirect."""

    @method()
    async def mcp_logout(self, name: str) -> None:
        """Internal. Forget a server's tokens."""

    @method()
    async def schedule_add(
        self,
        prompt: str,
        *,
        cron: str | None = None,
        after: str | None = None,
        at: str | None = None,
        options: dict[str, Any] = {},
    ) -> tuple[dict[str, Any], list[str]]:
        """Internal. Schedule a prompt here, and start the server; return it, and warnings."""

    @method()
    async def schedule_list(self, id: str = "") -> tuple[list[dict[str, Any]], list[str]]:
        """Internal. Every folder's schedules or just one, with their runs; and warnings."""

    @method()
    async def schedule_remove(self, id: str) -> str:
        """Internal. Delete a schedule, and say what became of it."""

    @method()
    async def schedule_run(self, id: str) -> dict[str, Any]:
        """Internal. Run a schedule now, in this engine, and return how that ended."""

    @method(only_waits=True)
    async def schedule_catch_up(self) -> list[str]:
        """Internal. Lend the server this environment; return how each run that was due ended."""


class FeatureSessionMethods(Remote):
    @method()
    async def set_plan(self, active: bool) -> None:
        """Turn plan mode on or off."""

    @method()
    async def next_mode(self) -> Mode | None:
        """Internal. Step through manual, edits and plan. Returns the mode, if that changed."""

    @method()
    async def start_goal(self, objective: str, *, until: str = "", replace: bool = False) -> None:
        """Internal. Keep turns coming until this goal is settled and the command `until` passes."""

    @method()
    async def control_goal(self, action: Literal["pause", "resume", "cancel"]) -> None:
        """Internal. Pause, resume or drop the goal."""

    @method()
    async def mcp_status(
        self, *, reload: bool = False, restart: str = ""
    ) -> list[views.ServerState]:
        """Internal. `reload` follows mcp.json, retries failures and reconnects `restart`."""
