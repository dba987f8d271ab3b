"""The input line that is on the screen while the rest of the program loads.

It runs before anything else does, so it imports only what the interpreter has at hand: no `re`,
`typing`, `signal`, `threading` or `contextlib`. The keys are echoed here, and decoded later.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import select
import sys
import termios
import time

from wirecode import __version__

HEADER = f"\x1b[1;36mWirecode\x1b[0m \x1b[2m{__version__} · /help lists the keys\x1b[0m"
INPUT_ROW = 3
SMALLEST = (45, 6)  # columns and rows in which nothing wraps or scrolls away
_MARK = "\x1b[1;36m❯ \x1b[0m"
_PASTES_ON = "\x1b[?2004h"
_PASTES_OFF = "\x1b[?2004l"


def make_raw() -> None:
    """Have the terminal pass on each key as it is. What was typed ahead is kept."""
    settings = termios.tcgetattr(0)
    settings[0] &= ~(termios.IXON | termios.ICRNL | termios.INLCR)
    settings[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
    settings[6][termios.VMIN] = 1
    settings[6][termios.VTIME] = 0
    termios.tcsetattr(0, termios.TCSANOW, settings)
    os.set_blocking(1, True)  # an earlier program may have left it otherwise


def begin() -> None:
    """Paint the input, if there is a terminal with room for it."""
    if os.isatty(0) and os.isatty(1):
        width, height = os.get_terminal_size(1)
        if width >= SMALLEST[0] and height >= SMALLEST[1]:
            EarlyInput(width).start()


def give_back() -> None:
    """Leave the terminal as it was found, unless the UI has taken it over."""
    if EarlyInput.current:
        EarlyInput.current.erase()


def has_line() -> bool:
    """Whether Enter has been pressed before the UI could take over."""
    reads = EarlyInput.current.reads if EarlyInput.current else []
    return any(b"\r" in data or b"\n" in data for _, data in reads)


class EarlyInput:
    """Has the terminal from its making until `hand_over` or `erase`, whichever is first.

    Every byte that it has read is in `reads`, with the time at which it came.
    """

    current: "EarlyInput | None" = None  # the one that has the terminal

    def __init__(self, width: int) -> None:
        self.cooked = termios.tcgetattr(0)
        self.reads: list[tuple[float, bytes]] = []
        self.rows: list[str] = []
        self._typed = bytearray()
        self._woken, self._wake = os.pipe()
        self._reading = _thread.allocate_lock()
        self._width = width
        EarlyInput.current = self

    def start(self) -> None:
        for number in (_signal.SIGTERM, _signal.SIGHUP):  # so that `give_back` is reached
            _signal.signal(number, lambda number, _: sys.exit(128 + number))
        make_raw()
        rule = f"\x1b[2m{'─' * self._width}\x1b[0m"
        self.rows = [HEADER, "", rule, "", rule]
        _write(_PASTES_ON + "\r\n".join(self.rows) + "\x1b[A")
        self._echo()
        _thread.start_new_thread(self._read, ())

    def hand_over(self) -> None:
        """Stop reading. The terminal stays raw, with the cursor in `INPUT_ROW` of `rows`."""
        EarlyInput.current = None
        os.write(self._wake, b".")
        self._reading.acquire()
        os.close(self._wake)

    def erase(self) -> None:
        self.hand_over()
        if self.rows:
            _write(f"\r\x1b[{INPUT_ROW}A\x1b[2K\x1b[C\x1b[J\r{_PASTES_OFF}")
        try:
            termios.tcsetattr(0, termios.TCSANOW, self.cooked)
        except termios.error:
            return  # it has been closed

    def _read(self) -> None:
        if not self._reading.acquire(blocking=False):
            return  # it was handed over before this thread first ran
        try:
            while self._woken not in select.select([0, self._woken], [], [])[0]:
                if not (data := os.read(0, 2**16)):
                    break
                self.reads.append((time.monotonic(), data))
                self._follow(data)
                self._echo()
        except OSError:
            pass  # it has been closed, as whoever has it next will find
        finally:
            os.close(self._woken)
            self._reading.release()

    def _follow(self, data: bytes) -> None:
        """Only plain typing shows at once. Other keys take effect when the editor has loaded."""
        if data == b"\x03" and not self._typed:
            os.kill(os.getpid(), _signal.SIGINT)
        elif data == b"\x03":
            self._typed.clear()
        elif data in (b"\x7f", b"\b"):
            self._typed[:] = self._typed.decode(errors="ignore")[:-1].encode()
        elif b"\x1b" not in data:
            self._typed += data

    def _echo(self) -> None:
        text = self._typed.decode(errors="ignore")[3 - self._width :]
        self.rows[INPUT_ROW] = _MARK + "".join(filter(str.isprintable, text))
        _write(f"\r\x1b[2K\x1b[?7l{self.rows[INPUT_ROW]}\x1b[?7h")


def _write(text: str) -> None:
    data = (text.replace("[1;36m", "[1m") if os.environ.get("NO_COLOR") else text).encode()
    try:
        while data:
            data = data[os.write(1, data) :]
    except OSError:
        return  # it has been closed
