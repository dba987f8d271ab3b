"""Logging in and out, which also works before a model is set up."""

import asyncio

from wirecode.core.views import LoginOption, LoginOutcome
from wirecode.tui import style
from wirecode.tui.actions import engine
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.actions.servers import PASTE
from wirecode.tui.panels import Menu


async def login(scope: ActionScope, name: str) -> None:
    if (outcome := await log_in(scope, name)) is None:
        return
    if not outcome.models:
        scope.scrollback.note("/model PROVIDER/MODEL switches to one of its models.")
    elif scope.current.status is None:
        scope.current.chosen |= {"model": outcome.models[0]}
        await scope.current.open(None)
    else:
        await engine.run(scope, f"/model {outcome.models[0]}")


async def logout(scope: ActionScope, name: str) -> None:
    with scope.dialogs.waiting("Logging out"):
        scope.scrollback.note(await scope.harness.logout(name))


async def log_in(scope: ActionScope, name: str) -> LoginOutcome | None:
    """None if the user gives up."""
    options = await scope.harness.login_options(name)
    option = options[0] if name else await _choose(scope, options)
    if option is None:
        return None
    outcome = None
    if option.in_browser:
        outcome = await _in_browser(scope, option.provider)
    elif key := await scope.dialogs.enter(f"The API key for {option.provider}", secret=True):
        outcome = await scope.harness.login_with_key(option.provider, key)
    if outcome:
        scope.scrollback.note(outcome.text)
    return outcome


async def _choose(scope: ActionScope, options: list[LoginOption]) -> LoginOption | None:
    rows = [(each.provider, "logged in" if each.logged_in else each.label) for each in options]
    chosen = await scope.dialogs.choose(Menu("Log in to which provider?", rows))
    return None if chosen is None else options[chosen]


async def _in_browser(scope: ActionScope, provider: str) -> LoginOutcome | None:
    harness = scope.harness
    url = await harness.login_begin(provider)
    # In one piece, so that the terminal can open or copy it.
    scope.scrollback.add(lambda _: ["", "Open this address to log in:", *style.lines(url)])
    pasted = asyncio.create_task(scope.dialogs.enter(PASTE))
    finished = asyncio.create_task(harness.login_finish())
    try:
        await asyncio.wait([pasted, finished], return_when=asyncio.FIRST_COMPLETED)
        if finished.done():
            return finished.result()
        finished.cancel()
        address = pasted.result()
        return await harness.login_finish(address) if address else None
    finally:
        pasted.cancel()
        finished.cancel()
        await harness.login_cancel()
