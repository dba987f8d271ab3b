"""Owner-only files beside the logs, and content stored by hash."""

import contextlib
import errno
import os
from collections.abc import Iterable
from typing import BinaryIO, Literal

from wirecode.host.digests import sha256
from wirecode.host.files import flush

LARGEST_BLOB = 256 << 20  # bytes; no tool stores one so large


def make_folder(path: str) -> None:
    """Like `makedirs`, but every folder that it makes is owner-only."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)


def sync_paths(paths: Iterable[str]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush(descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None
        finally:
            os.close(descriptor)


def open_private(path: str, mode: Literal["wb", "ab"]) -> BinaryIO:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: str, data: bytes, *, sync: bool = True) -> None:
    """Replace `path` in one step."""
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open_private(partial, "wb") as file:
            file.write(data)
        if sync:
            sync_paths([partial])
        os.replace(partial, path)
        if sync:
            sync_paths([os.path.dirname(path)])
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)


def store_blob(folder: str, data: bytes) -> str:
    """Keep `data` in a session's folder, on disk before any record can name it."""
    name = sha256(data)
    if not os.path.exists(f"{folder}/blobs/{name}"):
        make_folder(f"{folder}/blobs")
        write_private(f"{folder}/blobs/{name}", data)
    return name


def load_blob(folder: str, name: str) -> bytes:
    with open(f"{folder}/blobs/{os.path.basename(name)}", "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > LARGEST_BLOB:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), file.name)
        return file.read(size)
