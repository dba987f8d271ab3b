"""Starting the server in the background, for a client that needs one."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.host.paths import within
from wirecode.journal.files import make_folder
from wirecode.rpc import unix
from wirecode.sdk.harness import Harness

START_TIMEOUT_S = 60
# What Python needs to run us. Sessions get their client's environment, never this one.
INHERITED = r"HOME|LANG|LC_[A-Z]+|TZ|TMPDIR|PYTHONUSERBASE|LD_LIBRARY_PATH"


async def running_server() -> Harness:
    """A harness to enter, on a server that is started first if none is running."""
    harness = Harness.connect()
    started = None
    log = f"{unix.folder_of(harness.home)}/log"
    with suppress(TimeoutError):
        async with asyncio.timeout(START_TIMEOUT_S):
            while not (started and started.poll()):
                with suppress(WirecodeError):
                    await (await unix.connect(harness.home)).close()
                    return harness
                # One that found the lock taken may have met a server on its way out.
                if started is None or started.returncode == 0:
                    started = _start(harness.home, log)
                await asyncio.sleep(0.01)
    raise WirecodeError("NO_SERVER", f"The server did not start. See {log}.")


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


def _start(home: str, log: str) -> subprocess.Popen[bytes]:
    env = {name: value for name, value in os.environ.items() if re.fullmatch(INHERITED, name)}
    env |= {"WIRECODE_HOME": home, "PATH": os.defpath}
    make_folder(os.path.dirname(log))
    with open(log, "ab") as output:
        return subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", "wirecode", "serve", "--background"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,
        )
