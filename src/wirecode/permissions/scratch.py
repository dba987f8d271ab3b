"""A session's scratch folder: in /tmp on the workspace's machine, and made on first use."""

import zlib

from wirecode.host.base import Host

# Anybody can make a name in /tmp, so one that exists already must prove to be our own folder.
_MAKE = 'mkdir -m 700 "$0" 2>/dev/null || { [ ! -L "$0" ] && [ -d "$0" ] && [ -O "$0" ]; }'


async def locate(host: Host, session: str) -> str:
    """The same path whenever that session is opened."""
    number = zlib.crc32(session.encode(errors="surrogateescape"))
    return f"{await host.realpath('/tmp')}/scratch-{number:08x}"


async def make(host: Host, folder: str) -> None:
    done = await host.run(["/bin/sh", "-c", _MAKE, folder], "/", env={"PATH": "/usr/bin:/bin"})
    if done.code:
        raise OSError(f"The scratch folder {folder} cannot be made, or is somebody else's.")
