"""Keeps an extension's code off the standard streams, which belong to a front end."""

import io
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any, TextIO

LONGEST_LINE = 2000  # bytes

Streams = dict[str, TextIO]  # by their names in `sys`

running: ContextVar[Streams | None] = ContextVar("running", default=None)
# A thread that an extension starts has no context, so it is known by the code that it runs.
by_file: dict[str, Streams] = {}


def make(heard: Callable[[str], None]) -> Streams:
    """Streams with nothing to read, whose lines go to `heard`."""
    output = io.TextIOWrapper(_Lines(heard), "utf-8", "backslashreplace", write_through=True)
    return {"stdin": io.StringIO(), "stdout": output, "stderr": output}


def divert() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if not isinstance(stream := getattr(sys, name), _Switch | None):
            setattr(sys, name, _Switch(name, stream))


def end_line(streams: Streams) -> None:
    if not streams["stdout"].closed:
        streams["stdout"].write("\n")


class _Lines(io.BytesIO):
    """Holds no more than the start of one unfinished line."""

    def __init__(self, heard: Callable[[str], None]) -> None:
        self._heard = heard
        self._begun = b""

    def write(self, data: Any) -> int:
        *lines, rest = (self._begun + bytes(data)).split(b"\n")
        self._begun = rest[:LONGEST_LINE]
        for line in filter(bytes.strip, lines):
            self._heard(line[:LONGEST_LINE].decode(errors="replace"))
        return len(data)


class _Switch:
    """Stands in for a standard stream, and is that stream to everybody but an extension."""

    def __init__(self, name: str, real: TextIO) -> None:
        self._name = name
        self._real = real

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._current(), attribute)

    def __iter__(self) -> Any:
        return iter(self._current())

    def _current(self) -> TextIO:
        streams = running.get() or _of_this_thread()
        return streams[self._name] if streams else self._real


def _of_this_thread() -> Streams | None:
    if threading.current_thread() is threading.main_thread():
        return None
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in by_file:
        frame = frame.f_back
    return by_file[frame.f_code.co_filename] if frame else None
