"""The key of a login at the moment of a request."""

import asyncio
import time
from collections.abc import Mapping

from wirecode.core.errors import WirecodeError
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import LoginRef
from wirecode.login import store
from wirecode.login.store import Login

MARGIN_S = 120  # a key is renewed this long before it expires


async def current(home: str, env: Mapping[str, str], which: LoginRef, refused: str | None) -> Login:
    """The stored login, renewed if its key is about to expire or is the one that was `refused`.

    It is read each time, so that what another process did to it holds here at once.
    """
    name = which.provider
    try:
        login = store.read(home).logins.get(name)
        if login and _is_due(login, refused):
            # A cancel between the server's answer and our saving it would lose the login.
            renewing = asyncio.ensure_future(_renew(home, env, name, refused))
            renewing.add_done_callback(lambda done: done.cancelled() or done.exception())
            login = await asyncio.shield(renewing)
    except WirecodeError as error:
        raise ProviderError("auth", error.message) from None
    if login is None or login.base_url != which.base_url:
        raise ProviderError("auth", f"The login to {name} has ended; run `wirecode login {name}`.")
    return login


def _is_due(login: Login, refused: str | None) -> bool:
    if login.grant is None:
        return False
    return login.key == refused or login.grant.expires_at < time.time() + MARGIN_S


async def _renew(home: str, env: Mapping[str, str], name: str, refused: str | None) -> Login | None:
    from wirecode.login import chatgpt
    from wirecode.login.web import LoginFailure

    async with store.changing(home) as stored:
        login = stored.logins.get(name)
        if not (login and login.grant and _is_due(login, refused)):
            return login  # whoever held the lock has seen to it
        try:
            stored.logins[name] = await chatgpt.renew(login, login.grant, env)
        except LoginFailure as failure:
            if login.key != refused and login.grant.expires_at > time.time():
                return login  # it is good for this request, and the next tries again
            problem = f"The login to {name} could not be renewed: {failure.message}"
            may_pass = failure.status is None or failure.status == 429 or failure.status >= 500
            if may_pass and failure.reason not in chatgpt.FINAL:
                raise ProviderError("transient", problem) from None
            raise ProviderError("auth", f"{problem}; run `wirecode login {name}`.") from None
        return stored.logins[name]
