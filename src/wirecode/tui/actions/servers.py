"""The commands for MCP servers, which also work before a model is set up."""

import asyncio
import shlex
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.tui import style
from wirecode.tui.actions import engine
from wirecode.tui.actions.scope import ActionScope

PASTE = "Waiting for the browser. If it is on another machine, paste the address that it ends at."


async def status(scope: ActionScope, word: str) -> None:
    await _run(scope, f"/mcp {word}" if scope.current.status else "/mcp reload")


async def configure(scope: ActionScope, text: str) -> None:
    words = []
    with suppress(ValueError):  # the engine says what is wrong
        words = shlex.split(text)
    match words:
        case ["login", name]:
            await _login(scope, name)
            await _run(scope, "/mcp reload")
        case _:
            await _run(scope, f"/mcp-config {text}")


async def _run(scope: ActionScope, command: str) -> None:
    with scope.dialogs.waiting("Asking the MCP servers"):
        async with scope.current.any_session() as session:
            result = await session.run_command(command)
    assert result is not None, command
    await engine.show(scope, result)


async def _login(scope: ActionScope, name: str) -> None:
    """Like the engine's, but it can also end with a pasted address."""
    harness = scope.harness
    with scope.dialogs.waiting(f"Waiting for {name}"):
        url = await harness.mcp_login(name)
    # In one piece, so that the terminal can open or copy it.
    scope.scrollback.add(lambda _: ["", "Open this address to log in:", *style.lines(url)])
    pasted = asyncio.create_task(scope.dialogs.enter(PASTE))
    finished = asyncio.create_task(harness.mcp_login_finish(name))
    try:
        await asyncio.wait([pasted, finished], return_when=asyncio.FIRST_COMPLETED)
        if finished.done():
            finished.result()
        elif redirect := pasted.result():
            await harness.mcp_login_finish(name, redirect)
        else:
            raise WirecodeError("CANCELLED", "The login was given up.")
    finally:
        pasted.cancel()
        finished.cancel()
    scope.scrollback.note(f"Logged in to {name}.")
