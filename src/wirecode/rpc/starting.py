"""Starting the server in the background, for whoever needs one."""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.journal.files import make_folder
from wirecode.rpc import unix

START_TIMEOUT_S = 60
# What Python needs to run us. Sessions get their client's environment, never this one.
INHERITED = r"HOME|LANG|LC_[A-Z]+|TZ|TMPDIR|PYTHONUSERBASE|LD_LIBRARY_PATH"


async def server_runs(home: str) -> bool:
    with suppress(WirecodeError):
        await (await unix.connect(home)).close()
        return True
    return False


async def ensure_server(home: str, env: Mapping[str, str]) -> None:
    started = None
    log = f"{unix.folder_of(home)}/log"
    with suppress(TimeoutError):
        async with asyncio.timeout(START_TIMEOUT_S):
            while not (started and started.poll()):
                if await server_runs(home):
                    return
                # One that found the lock taken may have met a server on its way out.
                if started is None or started.returncode == 0:
                    started = _start(home, env, log)
                await asyncio.sleep(0.01)
    raise WirecodeError("NO_SERVER", f"The server did not start. See {log}.")


def _start(home: str, given: Mapping[str, str], log: str) -> subprocess.Popen[bytes]:
    env = {name: value for name, value in given.items() if re.fullmatch(INHERITED, name)}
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
