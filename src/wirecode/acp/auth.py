"""The logins that an editor can offer."""

from typing import Any

from acp import schema as s

from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness

# The editor runs a terminal login itself, by adding these to the command that it starts us with.
TERMINAL = s.TerminalAuthMethod(
    id="terminal",
    name="Log in from a terminal",
    description="Paste any provider's API key",
    args=["--login"],
    type="terminal",
)


async def methods(harness: Harness, editor: s.ClientCapabilities) -> list[Any]:
    try:
        options = await harness.login_options()
    except WirecodeError:  # a broken configuration, which opening a session will explain
        options = []
    offered: list[Any] = [
        s.AuthMethodAgent(id=each.provider, name=each.label, description="Opens your browser")
        for each in options
        if each.in_browser
    ]
    if editor.auth and editor.auth.terminal:
        offered.append(TERMINAL)
    return offered


async def log_in(harness: Harness, method: str) -> str | None:
    """Returns the model that the login brings."""
    if method == TERMINAL.id:
        return None
    if method not in [each.provider for each in await harness.login_options() if each.in_browser]:
        raise WirecodeError("INVALID", f'There is no login method "{method}".')
    await harness.login_begin(method)
    return (await harness.login_finish()).models[0]
