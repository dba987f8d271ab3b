"""Folders to start a session in, and the images that sessions have stored."""

import asyncio
import os

from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.sdk.recording import Recordings
from wirecode.web.backend import Backend

MOST_FOLDERS = 200
LARGEST_MEDIA = 20 * 2**20


class Folders(Struct, kw_only=True):
    path: str | None  # the real path of what was typed, if that is a folder
    matches: list[str]  # the folders in it, or else those whose name begins so


class Files:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def folders(self, typed: str) -> Folders:
        if typed == "~" or typed.startswith("~/"):
            typed = self._backend.env.get("HOME", "/") + typed[1:]
        return await asyncio.to_thread(_folders, os.path.join(self._backend.cwd, typed))

    async def blob(self, id: str, name: str) -> bytes:
        data = await asyncio.to_thread(Recordings(self._backend.home).blob, id, name)
        if len(data) > LARGEST_MEDIA:
            raise WirecodeError("TOO_LARGE", f"The page shows up to {LARGEST_MEDIA >> 20} MiB.")
        return data


def _folders(path: str) -> Folders:
    is_folder = os.path.isdir(path)
    parent, begun = (path, "") if is_folder else os.path.split(path)
    try:
        parent = os.path.realpath(parent)
        with os.scandir(parent) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
    except (OSError, ValueError):
        names = []
    shown = (name for name in names if begun or not name.startswith("."))
    matches = sorted((n for n in shown if n.lower().startswith(begun.lower())), key=str.lower)
    return Folders(
        path=parent if is_folder else None,
        matches=[os.path.join(parent, name) for name in matches[:MOST_FOLDERS]],
    )
