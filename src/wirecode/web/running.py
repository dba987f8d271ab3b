"""Finding the gateway that runs for a home, and starting one in the background."""

import asyncio
import fcntl
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.web.address import Address
from wirecode.web.folder import Folder

START_TIMEOUT_S = 60


@contextmanager
def announced(folder: Folder, address: Address) -> Iterator[None]:
    """The lock lasts as long as the process, so a file that a crash left is not believed."""
    path = folder.path / f"{address.port}.address"
    with open(path, "ab") as file:
        with suppress(BlockingIOError):  # the same port of another interface is announced
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            file.write(msgspec.json.encode(address))
            file.flush()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def find(folder: Folder) -> Address | None:
    for path in sorted(folder.path.glob("*.address")):
        with suppress(FileNotFoundError, msgspec.DecodeError), open(path, "rb") as file:
            address = msgspec.json.decode(file.read(), type=Address)
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return address
    return None


async def find_or_start(home: str, cwd: str, env: Mapping[str, str]) -> Address:
    """One that is started here lasts until the server is stopped."""
    folder = Folder(home)
    if address := find(folder):
        return address
    log = folder.path / "log"
    with open(log, "ab") as output:
        started = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", "wirecode", "web", "--background"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=cwd,
            env={**env, "WIRECODE_HOME": home},
            start_new_session=True,
        )
    with suppress(TimeoutError):
        async with asyncio.timeout(START_TIMEOUT_S):
            while not started.poll():
                if address := find(folder):
                    return address
                await asyncio.sleep(0.02)
    raise WirecodeError("NO_SERVER", f"The web client did not start. See {log}.")
