"""An editor's unsaved buffers, laid over the workspace's files.

The host always goes first, so what it refuses is never asked of the editor, and the disk holds
every change that a checkpoint has to see.
"""

from contextlib import suppress
from itertools import count
from typing import Any, cast

from wirecode.core.events import BufferCall
from wirecode.engine.services.clients import Client, Clients
from wirecode.host.base import Host
from wirecode.tools.base import ToolError

BOM = "\ufeff"


class Buffers:
    """Knows the one editor that shares its buffers, and which of them were last seen unedited."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._editor: Client | None = None
        self._ids = count()
        self._saved: dict[str, int] = {}  # a hash of the text that was last in both places

    def share(self, client: str) -> None:
        self._editor = self._clients.named(client)

    def over(self, host: Host) -> Host:
        return cast(Host, _Overlay(host, self)) if self._editor else host

    async def unsaved(self, path: str, saved: bytes) -> bytes:
        """The file as the editor would save it."""
        on_disk = _text(saved)
        if on_disk is None or (shown := await self._call(path)) is None:
            return saved
        text = _plain(shown)
        if text == _plain(on_disk):
            self._saved[path] = hash(text)
        if self._saved.get(path) == hash(text):  # unedited, though perhaps not yet reloaded
            return saved
        if 0 < on_disk.count("\r\n") == on_disk.count("\n"):
            text = text.replace("\n", "\r\n")
        return (BOM + text if on_disk.startswith(BOM) else text).encode()

    async def show(self, path: str, data: bytes) -> None:
        """Bring the buffer in line with what was just written."""
        if (text := _text(data)) is None:
            return
        # Some editors keep a file's BOM out of its buffer, and would save a second one.
        if text.startswith(BOM) and not (await self._call(path) or BOM).startswith(BOM):
            text = text.removeprefix(BOM)
        if await self._call(path, text) is not None:
            self._saved[path] = hash(_plain(text))

    async def _call(self, path: str, text: str | None = None) -> str | None:
        assert self._editor
        with suppress(ToolError):  # the editor has gone, or keeps to its own project
            return await self._editor.run(BufferCall(f"buffer-{next(self._ids)}", path, text))
        return None


class _Overlay:
    """A host whose whole-file reads and writes also go through the editor."""

    def __init__(self, host: Host, buffers: Buffers) -> None:
        self._host = host
        self._buffers = buffers

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    async def read(self, path: str, offset: int = 0, size: int = -1) -> bytes:
        data = await self._host.read(path, offset, size)
        return data if offset or size >= 0 else await self._buffers.unsaved(path, data)

    async def write(self, path: str, data: bytes, *, mode: int | None = None) -> None:
        await self._host.write(path, data, mode=mode)
        await self._buffers.show(path, data)


def _text(data: bytes) -> str | None:
    """None for bytes that would not survive a trip through the editor."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")
