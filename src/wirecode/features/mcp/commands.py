"""`/mcp` and `/mcp-config`. Neither asks the model."""

import asyncio
import shlex
from contextlib import ExitStack, nullcontext

from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted
from wirecode.core.text import counted
from wirecode.core.views import CommandResult, ServerState
from wirecode.engine.feature import AppPorts, SessionPorts
from wirecode.features.mcp.manage import ServerSettings
from wirecode.features.mcp.runtime import States

PATIENCE_S = 10  # for a server that is still starting
POLL_S = 0.1
STDERR_LINES = 10
USAGE = (
    "Use /mcp-config add NAME URL, add NAME COMMAND…, remove NAME, list, login NAME or logout NAME."
)


async def show(states: States, word: str) -> CommandResult:
    if word.lower() not in ("", "reload"):
        raise WirecodeError("USAGE", "Use /mcp or /mcp reload. /mcp-config changes the servers.")
    return await _report(states, reload=bool(word))


async def configure(session: SessionPorts, states: States, text: str) -> CommandResult:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise WirecodeError("USAGE", f"{error}. {USAGE}") from None
    workspace = session.workspace
    with ExitStack() as unfinished_logins:
        ports = AppPorts(
            home=workspace.home,
            cwd=workspace.local_cwd,
            env=workspace.env,
            unattended=session.unattended,
            workspace=lambda: nullcontext(workspace),
            on_close=unfinished_logins.callback,
        )
        note = await _change(ServerSettings(ports), session, words)
    restart = words[1] if words[:1] == ["logout"] else ""
    result = await _report(states, reload=True, restart=restart)
    result.text = "\n".join(filter(None, (result.text, note)))
    return result


async def _change(settings: ServerSettings, session: SessionPorts, words: list[str]) -> str | None:
    """Returns what there is to say besides the servers' states."""
    match words:
        case []:
            return USAGE
        case ["list"]:
            pass
        case ["add", name, first, *rest] if _has_options(name, first, rest):
            raise WirecodeError("USAGE", "For options, run `wirecode mcp add`, then /mcp reload.")
        case ["add", name, "--", *address] | ["add", name, *address] if address:
            await settings.add(name, address, fields={})
        case ["remove", name]:
            await settings.remove(name)
        case ["login", name]:
            url = await settings.login(name, open_browser=True)
            session.notice(f"Open this address to log in: {url}")
            await settings.finish_login(name, "")
            return f"Logged in to {name}."
        case ["logout", name]:
            await settings.logout(name)
            return f"Logged out of {name}."
        case _:
            raise WirecodeError("USAGE", USAGE)
    return None


def _has_options(name: str, first: str, rest: list[str]) -> bool:
    return (
        name.startswith("-")
        or (first.startswith("-") and first != "--")
        or ("://" in first and bool(rest))
    )


async def _report(states: States, *, reload: bool, restart: str = "") -> CommandResult:
    servers = await states(reload, restart)
    for _ in range(round(PATIENCE_S / POLL_S)):
        if all(server.state != "pending" for server in servers):
            break
        await asyncio.sleep(POLL_S)
        servers = await states(False, "")
    if not servers:
        return CommandResult(text="No MCP server is configured. /mcp-config add NAME URL adds one.")
    return CommandResult(
        title="MCP servers",
        rows=[(s.name, dotted(s.state, s.reason or counted(s.tools, "tool"))) for s in servers],
        text="\n".join(line for server in servers for line in _last_words(server)),
    )


def _last_words(server: ServerState) -> list[str]:
    if server.state != "failed" or server.stderr.strip() in server.reason:
        return []
    return [f"{server.name} said:", *server.stderr.splitlines()[-STDERR_LINES:]]
