"""The one owner of the terminal: scrollback that is written once, and a live region below it."""

import asyncio
import os
import termios
import time
from binascii import b2a_base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from wirecode.tui import early
from wirecode.tui.keys import TOGETHER_S, Decoder, Key
from wirecode.tui.style import RESET, cells, fit, label
from wirecode.tui.theme import Theme

# Bracketed paste, focus reports and a saved title; and whether Shift-Enter can be told from Enter.
ENTER = "\x1b[?2004h\x1b[?1004h\x1b[22;2t\x1b[?u"
LEAVE = "\x1b[?2004l\x1b[?1004l\x1b[23;2t\x1b[?25h"
# Margins, colours, the mouse, arrows, the keypad and the screen, which a killed program leaves set.
TAKE_BACK = b"\x1b[r\x1b[0m\x1b[?1000;1002;1003;1006l\x1b[?1l\x1b>\x1b[>4m\x1b[?1049l"


class Screen:
    """Writes only between `enter` and `leave`, and remembers the live rows as last drawn."""

    def __init__(
        self, env: Mapping[str, str], press: Callable[[Key], None], lost: Callable[[], None]
    ) -> None:
        self._env = env
        self._theme = Theme(env)
        self._press = press
        self._lost = lost
        self._decoder = Decoder()
        self._cooked = termios.tcgetattr(0)
        self._settle: asyncio.TimerHandle | None = None
        self._heard = 0.0  # when bytes last came
        self._rows: list[str] = []
        self._cursor = (0, 0)
        self._drawn_size = self.size
        self._title = ""
        self._leave: str | None = None  # the codes that restore the terminal, while it is ours
        self.focused: bool | None = None  # None until the terminal says

    @property
    def size(self) -> tuple[int, int]:
        width = height = 0
        with suppress(OSError):
            width, height = os.get_terminal_size(1)
        return max(8, width or 80), max(3, height or 24)

    @property
    def ours(self) -> bool:
        return self._leave is not None

    def enter(self) -> None:
        reads = self._take_over(early.EarlyInput.current) if early.EarlyInput.current else []
        early.make_raw()
        self._leave = LEAVE
        self._title = ""
        self._write(self._theme.query + ENTER)
        asyncio.get_running_loop().add_reader(0, self._read)
        for when, data in reads:
            self._hear(when, data)

    def _take_over(self, first: early.EarlyInput) -> list[tuple[float, bytes]]:
        """Its rows become the live region. Returns what it has read."""
        first.hand_over()
        self._cooked = first.cooked
        self._rows = first.rows
        self._cursor = (early.INPUT_ROW, 0)
        return first.reads

    def leave(self) -> None:
        self.draw([], [""], (0, 0))
        asyncio.get_running_loop().remove_reader(0)
        self._write(self._leave or "")
        self._leave = None
        self._rows = []
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, self._cooked)

    @contextmanager
    def lent(self, hear: Callable[[bytes], None]) -> Iterator[Callable[[bytes], None]]:
        """Pass bytes both ways as they are, for a program that fills the screen."""
        import tty

        loop = asyncio.get_running_loop()
        self.leave()
        tty.setraw(0, termios.TCSANOW)
        loop.add_reader(0, self._read, hear)
        self._write_bytes(b"\x1b[?1049h")
        try:
            yield self._write_bytes
        finally:
            self._write_bytes(TAKE_BACK)
            loop.remove_reader(0)
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._cooked)
                self.enter()

    def _read(self, hear: Callable[[bytes], None] | None = None) -> None:
        data = b""
        with suppress(OSError):
            data = os.read(0, 2**16)
        if not data:
            asyncio.get_running_loop().remove_reader(0)
            return self._lost()
        return hear(data) if hear else self._hear(time.monotonic(), data)

    def _hear(self, when: float, data: bytes) -> None:
        if self._settle:
            self._settle.cancel()
        keys = self._decoder.feed(data, after_pause=when - self._heard > TOGETHER_S)
        self._heard = when
        self._settle = asyncio.get_running_loop().call_later(self._decoder.wait, self._give_up)
        self._pass_on(keys)

    def _give_up(self) -> None:
        self._pass_on(self._decoder.feed(b""))

    def _pass_on(self, keys: list[Key]) -> None:
        for key in keys:
            if key.name in ("focus", "blur"):
                self.focused = key.name == "focus"
            elif key.name == "background":
                self._theme.hear(key.text)
            elif key.name == "extended-keys":
                self._write("\x1b[>5u")  # unambiguous keys, with their Latin stand-ins
                if self._leave:
                    self._leave += "\x1b[<u"
            else:
                self._press(key)

    def draw(self, printed: Sequence[str], rows: list[str], cursor: tuple[int, int] | None) -> None:
        """Add `printed` to the scrollback, and make `rows` the live region, in one frame."""
        width, _ = self.size
        old = self._rows
        y, x = self._cursor
        rows = [fit(row, width) for row in rows]
        # A terminal that got narrower has wrapped the rows above the cursor.
        y = sum(max(1, -(-cells(row) // width)) for row in old[:y]) + x // width
        out = [_move(y, 0)]
        if printed or self.size != self._drawn_size:
            # From the second column: tmux would save a screen that is erased from its corner.
            out += ["\x1b[2K\x1b[C\x1b[J\r", *(f"{row}{RESET}\n" for row in printed)]
            old = []
        out.append("\x1b[?7l")  # so that a glyph that we measure wrongly cannot add a row
        for n, row in enumerate(rows):
            if n:
                out.append("\r\n")
            if old[n : n + 1] != [row]:
                out.append(f"\x1b[2K{row}{RESET}")
        if len(old) > len(rows):
            out.append("\r\n\x1b[J\x1b[A")
        y, x = cursor or (len(rows) - 1, 0)
        out.append("\x1b[?7h" + _move(len(rows) - 1 - y, x))
        if cursor:
            out.append("\x1b[?25h")
        if self.ours and (printed or rows != old or (y, x) != self._cursor):
            frame = self._theme.apply("".join(out))
            self._write(f"\x1b[?2026h\x1b[?25l{frame}\x1b[?2026l")
            self._rows = rows
            self._cursor = (y, x)
            self._drawn_size = self.size

    def clear(self) -> None:
        self._write("\x1b[H\x1b[2J")
        self._rows = []
        self._cursor = (0, 0)

    def title(self, text: str) -> None:
        if text != self._title:
            self._title = text
            self._write(f"\x1b]2;{label(text, 80)}\a")

    def notify(self, text: str) -> None:
        sequence = f"\x1b]9;Wirecode: {label(text, 120)}\a"
        self._write((f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in self._env else sequence) + "\a")

    def copy(self, text: str) -> None:
        self._write(f"\x1b]52;c;{b2a_base64(text.encode(), newline=False).decode()}\a")

    def _write(self, text: str) -> None:
        if self.ours:
            self._write_bytes(text.encode(errors="replace"))

    def _write_bytes(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(1, data) :]
        except OSError:
            self._lost()


def _move(up: int, column: int) -> str:
    upward = f"\x1b[{up}A" if up else ""
    rightward = f"\x1b[{column}C" if column else ""
    return f"\r{upward}{rightward}"
