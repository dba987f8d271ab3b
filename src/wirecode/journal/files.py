"""Owner-only files beside the logs, and content stored by hash."""

import contextlib
import errno
import os
from collections.abc import Iterable
from typing import BinaryIO, Literal

from wirecode.host.digests import sha256
from wirecode.host.files import flush

MOST_OPEN = 64  # files of one session; macOS allows a process 256
LARGEST_BLOB = 256 << 20  # bytes; no tool stores one so large


def make_folder(path: str) -> None:
    """Like `makedirs`, but every folder that it makes is owner-only."""
    try:
        os.mkdir(path, 0o700)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)
    except OSError:
        if not os.path.isdir(path):
            raise


class Appender:
    """Keeps files open between appends. One that was moved or replaced is opened anew."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[int, object]] = {}

    def append(self, path: str, data: bytes) -> None:
        """All of `data`, or none."""
        descriptor = self._descriptor(path)
        written = 0
        try:
            while written < len(data):
                written += os.write(descriptor, data[written:])
        except OSError:
            if written:  # the next record would join the fragment
                os.ftruncate(descriptor, os.fstat(descriptor).st_size - written)
            raise

    def close(self, *paths: str) -> None:
        for path in self._open.keys() & paths:
            os.close(self._open.pop(path)[0])

    def _descriptor(self, path: str) -> int:
        if path in self._open:
            descriptor, opened = self._open[path]
            if _identity(path) == opened:
                return descriptor
            self.close(path)
        elif len(self._open) == MOST_OPEN:
            self.close(next(iter(self._open)))
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._open[path] = descriptor, _identity(descriptor)
        return descriptor


def _identity(file: str | int) -> tuple[int, int] | None:
    try:
        stat = os.stat(file)
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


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
