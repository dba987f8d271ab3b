"""Logging in to providers, for one client."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.config.keys import desktop_env
from wirecode.core.errors import WirecodeError
from wirecode.core.views import LoginOption, LoginOutcome
from wirecode.engine.api.served import served

if TYPE_CHECKING:
    from wirecode.login.accounts import Accounts


class _Attempt(Struct, frozen=True):
    task: asyncio.Task[LoginOutcome]
    pasted: asyncio.Queue[str]


class LoginsApi:
    """At most one login waits for a browser, and none past the client's connection."""

    def __init__(self, home: str, env: Mapping[str, str]) -> None:
        self._home = home
        self._env = env
        self._attempt: _Attempt | None = None

    @cached_property
    def _accounts(self) -> Accounts:
        from wirecode.login.accounts import Accounts

        return Accounts(self._home, self._env)

    @served
    async def login_options(self, provider: str) -> list[LoginOption]:
        return [self._accounts.option(provider)] if provider else self._accounts.options()

    @served
    async def login_with_key(self, provider: str, key: str) -> LoginOutcome:
        return await self._accounts.save_key(provider, key)

    @served
    async def login_begin(self, provider: str, *, open_browser: bool) -> str:
        await self.login_cancel()
        page: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        pasted: asyncio.Queue[str] = asyncio.Queue()
        task = asyncio.create_task(
            self.sign_in(provider, page.set_result, pasted=pasted, open_browser=open_browser)
        )
        self._attempt = _Attempt(task, pasted)
        await asyncio.wait([task, page], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if not page.done():
            await self.login_finish("")  # to say why
        return page.result()

    @served
    async def login_finish(self, pasted: str) -> LoginOutcome:
        if (attempt := self._attempt) is None:
            raise WirecodeError("INVALID", "No login was begun.")
        if pasted:
            attempt.pasted.put_nowait(pasted)
        await asyncio.wait([attempt.task])
        if attempt.task.cancelled():
            raise WirecodeError("CANCELLED", "The login was given up.")
        return attempt.task.result()

    @served
    async def login_cancel(self) -> None:
        if self._attempt:
            self._attempt.task.cancel()

    @served
    async def logout(self, provider: str, *, forget: bool) -> str:
        return await self._accounts.log_out(provider, forget=forget)

    async def sign_in(
        self,
        provider: str,
        show: Callable[[str], None],
        *,
        pasted: asyncio.Queue[str],
        open_browser: bool,
    ) -> LoginOutcome:
        from wirecode.host import browser
        from wirecode.login.browser import Person

        def visit(url: str) -> None:
            show(url)
            if open_browser:
                browser.open_browser(url, desktop_env(self._home, self._env))

        return await self._accounts.sign_in(provider, Person(visit, pasted.get))
