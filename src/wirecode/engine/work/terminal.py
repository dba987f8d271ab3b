"""The terminal of a command that the user runs and types into."""

import asyncio
import re
import shlex
from collections import deque
from contextlib import suppress

from wirecode.engine.services.workspace import Workspace
from wirecode.host.base import Process

# What a host sets because nobody attends its commands. Pagers stay off: the transcript scrolls.
ATTENDED = (
    "TERM",
    "NO_COLOR",
    "EDITOR",
    "VISUAL",
    "GIT_EDITOR",
    "GIT_SEQUENCE_EDITOR",
    "GIT_TERMINAL_PROMPT",
    "GCM_INTERACTIVE",
    "SSH_ASKPASS_REQUIRE",
)
OUTLIVE = "trap '' HUP"  # or what the command leaves in the background would end with it
KEPT_PIECES = 1000  # of a full screen's output, for a client that does not fetch it
_SWITCH = re.compile(rb"\x1b\[\?(?:1049|1047|47)([hl])")
_UNFINISHED = re.compile(rb"\x1b(?:\[(?:\?\d{0,4})?)?\Z")


class UserTerminal(Process):
    """What is drawn on the alternate screen, as by an editor, goes to the client alone.

    `read` returns the rest, which is the command's output.
    """

    def __init__(self, columns: int, rows: int) -> None:
        self._resize = f"stty cols {columns} rows {rows}"
        self._process: Process | None = None
        self._typed_ahead = b""
        self._held = b""  # perhaps the start of a switch between the screens
        self._fills_screen = False
        self._pieces: deque[bytes] = deque(maxlen=KEPT_PIECES)
        self._changed = asyncio.Event()
        self._closed = False

    async def start(self, command: str, workspace: Workspace) -> Process:
        env = workspace.child_env
        own = [f"export {name}={shlex.quote(env[name])}" for name in ATTENDED if name in env]
        setup = "; ".join([self._resize, OUTLIVE, f"unset {' '.join(ATTENDED)}", *own])
        script = f"{setup}; eval {shlex.quote(command)}"
        self._process = await workspace.host.spawn(script, workspace.cwd, terminal=True)
        self.send(self._typed_ahead)
        return self

    async def drawn(self) -> bytes:
        """Empty where the command gave the screen back, and after `close`."""
        while not (self._pieces or self._closed):
            self._changed.clear()
            await self._changed.wait()
        return self._pieces.popleft() if self._pieces else b""

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def read(self) -> bytes:
        assert self._process
        while data := await self._process.read():
            if output := self._divide(self._held + data):
                return output
        return b""

    def send(self, keys: bytes) -> None:
        if self._process is None:
            self._typed_ahead += keys
            return
        with suppress(OSError):  # it has ended, or reads nothing, and a terminal would say no more
            self._process.send(keys)

    def resize(self, columns: int, rows: int) -> None:
        if self._process:
            self._process.resize(columns, rows)

    async def wait(self) -> int:
        assert self._process
        return await self._process.wait()

    async def stop(self) -> None:
        assert self._process
        await self._process.stop()

    def _divide(self, data: bytes) -> bytes:
        unfinished = _UNFINISHED.search(data[-8:])
        self._held = unfinished[0] if unfinished else b""
        pieces = _SWITCH.split(data.removesuffix(self._held))
        output = b""
        for switch, piece in zip([None, *pieces[1::2]], pieces[::2], strict=True):
            if switch == b"h":
                self._draw(b"\x1b[H")  # which also tells the client to lend its screen
            elif switch == b"l" and self._fills_screen:
                self._draw(b"")
            if switch:
                self._fills_screen = switch == b"h"
            if not self._fills_screen:
                output += piece
            elif piece:
                self._draw(piece)
        return output

    def _draw(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._changed.set()
