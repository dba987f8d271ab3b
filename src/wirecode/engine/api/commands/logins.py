"""Logging in and out from a session. A key is never taken here, since commands are remembered."""

import asyncio

from wirecode.core.views import Choice, CommandResult
from wirecode.engine.api.commands import settings
from wirecode.engine.api.commands.scope import CommandScope


async def login(scope: CommandScope, name: str) -> CommandResult:
    if not name:
        choices = [
            Choice(each.provider, f"/login {each.provider}", detail=each.label)
            for each in await scope.logins.login_options("")
            if each.in_browser
        ]
        text = "For a provider that takes a key, run `wirecode login` in a terminal."
        return CommandResult(title="Log in to which provider?", text=text, choices=choices)

    def show(url: str) -> None:
        scope.notice(f"Open this address to log in: {url}")

    outcome = await scope.logins.sign_in(name, show, pasted=asyncio.Queue(), open_browser=True)
    switched = await settings.model(scope, outcome.models[0])
    return CommandResult(text=f"{outcome.text} {switched.text}", data=switched.data)


async def logout(scope: CommandScope, name: str) -> CommandResult:
    return CommandResult(text=await scope.logins.logout(name, forget=False))
