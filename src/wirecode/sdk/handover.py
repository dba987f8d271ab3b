"""Moving a session from this process to the background server."""

from collections.abc import Callable
from typing import Any

from wirecode.core.errors import WirecodeError
from wirecode.sdk.background import running_server
from wirecode.sdk.session import Session

# The log has these, and the user may have changed them since the flags were given.
LOGGED = ("model", "base_url", "effort", "mode", "plan", "worktree", "cwd", "ssh")


async def to_server(
    session: Session, options: dict[str, Any], released: Callable[[], object] = lambda: None
) -> None:
    """Have the server go on with a session that this process opened with `options`.

    Calls that are running end here first. Until `released` is called, giving up changes nothing.
    """
    kept = {name: value for name, value in options.items() if name not in LOGGED}
    async with await running_server() as server:
        server.need_same_version()
        await session.suspend()
        released()
        await session.close()
        try:
            going_on: dict[str, Any] = kept | {"keep_mode": True}
            there = await server.resume_session(session.id, **going_on)
            if (await there.status()).pending:
                await there.recover()
        except WirecodeError as error:
            advice = f"Nothing is lost: `wirecode -S {session.id}` goes on with it."
            problem = f"The server did not take the session: {error.message} {advice}"
            raise WirecodeError(error.code, problem) from None
