"""The installed program in a pseudo-terminal, with pyte reading the screen."""

import os
import select
import subprocess
import termios
import time

import pyte
import pytest

from tests.support import COMMAND

NAMED = {"Enter": "\r", "Esc": "\x1b", "Tab": "\t", "Shift-Tab": "\x1b[Z", "Up": "\x1b[A"}
NAMED |= {"Down": "\x1b[B", "Left": "\x1b[D"}
NAMED |= {f"Ctrl-{letter}": chr(ord(letter) - 64) for letter in "BCDEGJORSTUVXZ"}


class Screen(pyte.Screen):
    def __init__(self, *size):
        super().__init__(*size)
        self.scrollback = []

    def row(self, y):
        return "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.row(0))
        super().index()


class Terminal:
    def __init__(self, args, cwd, env, size):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, size[::-1])
        self.settings = termios.tcgetattr(self.slave)
        self.screen = Screen(*size)
        self.output = b""
        self._stream = pyte.ByteStream(self.screen)
        self._fed = 0
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(
            [COMMAND, *args], cwd=cwd, env=env, start_new_session=True, **pipes
        )
        self.until(lambda: self.output)

    def _read(self, timeout):
        while select.select([self.master], [], [], timeout)[0]:
            self.output += os.read(self.master, 2**16)
            timeout = 0
        # Like a terminal with synchronised output, never show half a frame.
        begun = self.output.rfind(b"\x1b[?2026h")
        ended = self.output.rfind(b"\x1b[?2026l")
        whole = begun if begun > ended else len(self.output)
        self._stream.feed(self.output[self._fed : whole])
        self._fed = max(whole, self._fed)

    @property
    def visible(self):
        return "\n".join(map(self.screen.row, range(self.screen.lines))).rstrip()

    @property
    def text(self):
        return "\n".join([*self.screen.scrollback, self.visible])

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text
            self._read(0.01)

    def see(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def lose(self, text):
        self.until(lambda: text not in self.visible)

    def press(self, *keys):
        data = "".join(NAMED.get(key, key) for key in keys).encode()
        while data:
            data = data[os.write(self.master, data[:1024]) :]

    def send(self, text, *expected):
        self.press(text, "Enter")
        self.see(*expected)

    def idle(self):
        self.until(lambda: "Ask for anything" in self.visible and "context" in self.visible)

    def ended(self):
        self.until(lambda: self.process.poll() is not None)
        self._read(0)
        assert termios.tcgetattr(self.slave) == self.settings
        assert not self.screen.cursor.hidden
        assert self.output.rfind(b"\x1b[?2004l") > self.output.rfind(b"\x1b[?2004h")
        return self.process.returncode


@pytest.fixture
def bare_terminal(env, work):
    """Starts the UI with whatever configuration the test has written."""
    started = []

    def start(*args, size=(100, 40), **variables):
        started.append(Terminal(args, work, env | variables, size))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        os.close(each.master)
        os.close(each.slave)
        assert b"Traceback" not in each.output, each.text


@pytest.fixture
def terminal(bare_terminal, home):
    return bare_terminal
