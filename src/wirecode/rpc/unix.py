"""The socket transport: a frame a line, over a Unix socket in an owner-only folder."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wirecode.core.errors import WirecodeError

LONGEST_ADDRESS = 100  # bytes; systems allow 104 to 108


class SocketTransport:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def send(self, frame: bytes) -> None:
        if self._writer.is_closing():
            raise BrokenPipeError
        self._writer.write(frame + b"\n")
        await self._writer.drain()

    async def receive(self) -> bytes:
        try:
            return await self._reader.readuntil(b"\n")
        except (asyncio.IncompleteReadError, OSError):
            return b""
        except asyncio.LimitOverrunError as error:
            raise ValueError(error) from None

    async def close(self) -> None:
        self._writer.transport.abort()  # closing gently would wait for a peer that never reads


def folder_of(home: str) -> str:
    return f"{home}/server"


@contextmanager
def address(home: str) -> Iterator[str]:
    """A name for the socket that is short enough. It stays in `home`, which sandboxes hide."""
    path = f"{folder_of(home)}/socket"
    if len(os.fsencode(path)) <= LONGEST_ADDRESS:
        yield path
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        os.symlink(folder_of(home), f"{short}/server")
        yield f"{short}/server/socket"


async def connect(home: str) -> SocketTransport:
    try:
        with address(home) as path:
            return SocketTransport(
                *await asyncio.open_unix_connection(path, limit=sys.maxsize // 2)
            )
    except (FileNotFoundError, ConnectionRefusedError):
        message = f"No server is running for {home}. Start one with `wirecode serve`."
        raise WirecodeError("NO_SERVER", message) from None
