"""Piped input: waiting for a slow pipe, without hanging on one that was merely left open."""

import os
import select
import stat
from collections.abc import Iterator
from contextlib import suppress

from wirecode.cli.terminal import say
from wirecode.core.errors import WirecodeError

# Seconds of silence.
NOTICE_S = 2
LEFT_OPEN_S = 10  # from the program that started us
UNKNOWN_S = 30  # from a writer that cannot be seen
PRODUCING_S = 600  # from a command in a pipeline, or from any writer that has begun
LONGEST_INPUT = 10_000_000

WAITING = "Waiting for piped input. If there is none, run with `< /dev/null`."
SILENT = (
    "The piped input was silent for {} s and has not ended, so nothing was sent. "
    "Give it longer with --stdin-timeout, or run with `< /dev/null` if there is none."
)
GOING_ON = "warning: the program that started this run has written nothing to stdin, so it goes on."


def read(patience: int | None) -> str | None:
    """All that stdin holds, or None if the program that started us has only left it open.

    `patience` is the seconds of silence to allow from any writer, and 0 is no limit.
    """
    if patience is None and not _begins():
        say(GOING_ON)
        return None
    limit = PRODUCING_S if patience is None else patience
    data = bytearray()
    while len(data) <= LONGEST_INPUT:
        _wait(limit)
        if not (chunk := os.read(0, 2**20)):
            return data.decode("utf-8-sig", "replace")
        data += chunk
    raise WirecodeError("USAGE", f"The piped input is over {LONGEST_INPUT:,} bytes.")


def _begins() -> bool:
    if _readable(NOTICE_S):
        return True
    say(WAITING)
    if _has_producer():
        _wait(PRODUCING_S)
    elif _is_our_starters():
        return _readable(LEFT_OPEN_S - NOTICE_S)
    else:
        _wait(UNKNOWN_S)
    return True


def _wait(seconds: int) -> None:
    if not _readable(seconds or None):
        raise WirecodeError("USAGE", SILENT.format(seconds))


def _readable(seconds: int | None) -> bool:
    return bool(select.select([0], [], [], seconds and min(seconds, 10**8))[0])


def _has_producer() -> bool:
    """Whether our stdin is another process's output. Only Linux lets us see that."""
    processes = filter(str.isdecimal, _names("/proc"))
    return any(_writes_to_us(f"/proc/{id}/fd/{fd}") for id in processes for fd in (1, 2))


def _is_our_starters() -> bool:
    if stat.S_ISSOCK(os.fstat(0).st_mode):  # which Node gives every child, unless told otherwise
        return True
    folders = [f"/proc/{id}/fd" for id in _ancestors()]
    return any(_writes_to_us(f"{folder}/{fd}") for folder in folders for fd in _names(folder))


def _ancestors() -> Iterator[int]:
    id = os.getppid()
    with suppress(OSError):
        while id:
            yield id
            with open(f"/proc/{id}/stat", "rb") as file:
                id = int(file.read().rpartition(b")")[2].split()[1])


def _writes_to_us(descriptor: str) -> bool:
    try:
        is_ours = os.readlink(descriptor) == os.readlink("/proc/self/fd/0")
        return is_ours and stat.S_IMODE(os.lstat(descriptor).st_mode) & 0o600 == stat.S_IWUSR
    except OSError:  # it has ended, or is another user's
        return False


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
