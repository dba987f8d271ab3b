"""Blocking file operations of the local host. No failure leaves a file half written."""

import errno
import fcntl
import os
import re
import stat
from contextlib import suppress
from typing import Literal

from wirecode.host.base import Stat

MAX_LINKS = 40  # in one path, as in Linux
KINDS: dict[int, Literal["file", "dir", "link"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "link",
}


def describe(mode: int, size: int, mtime: float) -> Stat:
    return Stat(
        kind=KINDS.get(stat.S_IFMT(mode), "other"), size=size, mode=stat.S_IMODE(mode), mtime=mtime
    )


def summarize(info: os.stat_result) -> Stat:
    return describe(info.st_mode, info.st_size, info.st_mtime)


def failure(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


def require_regular(path: str, found: Stat) -> None:
    if found.kind == "dir":
        raise failure(errno.EISDIR, path)
    if found.kind != "file":
        raise OSError(errno.EINVAL, "Not a regular file but a pipe, socket or device", path)


def staging_path(path: str) -> str:
    """An unused name beside `path`, from which a rename is atomic."""
    return os.path.join(os.path.dirname(path), f".wirecode-{os.urandom(6).hex()}.tmp")


def is_staged(name: str) -> bool:
    return re.fullmatch(r"\.wirecode-[0-9a-f]{12}\.tmp", name) is not None


def listdir(path: str) -> dict[str, Stat]:
    found = {}
    with os.scandir(path) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # deleted while we list
                found[entry.name] = summarize(entry.stat(follow_symlinks=False))
    return found


def read(path: str, offset: int, size: int) -> bytes:
    # Without O_NONBLOCK, a pipe swapped in since the caller looked would block for good.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        require_regular(path, summarize(os.fstat(file.fileno())))
        file.seek(offset)
        return file.read(size)


def write(path: str, data: bytes, mode: int | None, backups: str | None) -> None:
    path = os.path.realpath(path)
    try:
        old = os.stat(path)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _replace(path, data, mode, old=None)
        return
    require_regular(path, summarize(old))
    if not os.access(path, os.W_OK):  # a rename would not ask
        raise failure(errno.EACCES, path)
    if old.st_nlink == 1:
        try:
            _replace(path, data, mode, old=old)
            return
        except OSError as error:
            # Another's file, a read-only folder or a mount point can only be written in place.
            if error.errno not in (errno.EPERM, errno.EACCES, errno.EBUSY, errno.EROFS):
                raise
    _overwrite(path, data, backups)
    if mode is not None:
        os.chmod(path, mode)


def _replace(path: str, data: bytes, mode: int | None, old: os.stat_result | None) -> None:
    if mode is None and old:
        mode = stat.S_IMODE(old.st_mode)
    staged = staging_path(path)
    access = 0o666 if mode is None else 0o600
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, access)) as file:
            file.write(data)
            file.flush()
            if old:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
                _copy_attributes(path, file.fileno())
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            flush(file.fileno())
        os.replace(staged, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(staged)
        raise OSError(error.errno, error.strerror, path) from None


def _copy_attributes(path: str, fd: int) -> None:
    if not hasattr(os, "listxattr"):
        return
    try:
        for name in os.listxattr(path):
            os.setxattr(fd, name, os.getxattr(path, name))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise


def _overwrite(path: str, data: bytes, backups: str | None) -> None:
    """Write in place, with a copy that stays behind only if we die or the disk fails midway."""
    with open(path, "r+b", buffering=0) as file:
        fd = file.fileno()
        old = file.readall()
        copy = backups and f"{backups}/{os.urandom(6).hex()}-{os.path.basename(path)[-50:]}"
        if copy:
            write(copy, old, 0o600, backups=None)
        try:
            # Growing comes first, so that a full disk stops us before any old byte is gone.
            _put(fd, data[len(old) :], len(old))
        except OSError:
            os.ftruncate(fd, len(old))
            if copy:
                os.unlink(copy)
            raise
        try:
            _put(fd, data[: len(old)], 0)
        except OSError as error:
            kept = f"; the old content is in {copy}" if copy else ""
            raise OSError(error.errno, f"{error.strerror}{kept}", path) from None
        os.ftruncate(fd, len(data))
        if copy:
            os.unlink(copy)


def _put(fd: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(fd, memoryview(data)[done:], offset + done)
    flush(fd)


def flush(fd: int) -> None:
    """Return once the data would outlast a power cut. On macOS, `fsync` does not wait for that."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(fd, full_sync)
            return
    os.fsync(fd)
