"""The background server, for a client that needs one."""

import os
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.host.paths import within
from wirecode.rpc.starting import ensure_server
from wirecode.sdk.harness import Harness


async def running_server() -> Harness:
    """A harness to enter, on a server that is started first if none is running."""
    harness = Harness.connect()
    await ensure_server(harness.home, os.environ)
    return harness


async def is_hosted(id: str, worktree: str | bool | None) -> bool:
    """Whether the server has this session open, where "" is the folder's latest."""
    with suppress(WirecodeError):
        async with Harness.connect() as server:
            hosted = [each for each in await server.live_sessions() if each.hosted]
            if worktree:
                trees = [each for each in await server.list_worktrees() if each.name == worktree]
                return any(within(each.cwd, tree.path) for each in hosted for tree in trees)
            return await server.find_session(id) in {each.id for each in hosted}
    return False
