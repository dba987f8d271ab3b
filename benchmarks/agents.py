"""The agents that can be measured, and running one in a home and a repository of its own."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from model import Model

WINDOW = 10**8  # so that no agent compacts


class Agent(NamedTuple):
    command: str | Path
    settings: dict[str, str]  # by path in the home; URL and WORK are filled in
    env: dict[str, str] = {}
    once: tuple[str, ...] = ("-p",)
    again: tuple[str, ...] = ("--continue", "-p")
    interactive: tuple[str, ...] = ()
    shell: tuple[str, str] = ("Bash", "command")  # the tool and its argument
    read: str = "Read"  # without one, it runs `cat`
    subagents: bool = True
    only_starts: bool = False  # no script of calls has been written for it


_KIMI = f"""default_model = "instant"
telemetry = false
[providers.local]
type = "openai"
base_url = "URL"
api_key = "none"
[models.instant]
provider = "local"
model = "instant"
max_context_size = {WINDOW}
[loop_control]
max_steps_per_turn = 100000
"""
_CODEX = f"""model = "instant"
model_provider = "local"
model_context_window = {WINDOW}
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.local]
name = "local"
base_url = "URL"
wire_api = "responses"
[projects."WORK"]
trust_level = "trusted"
"""
_GROK = f"""[models]
default = "instant"
[model.instant]
model = "instant"
base_url = "URL"
api_key = "none"
context_window = {WINDOW}
[features]
telemetry = false
"""
_PI = {"baseUrl": "URL", "api": "openai-completions", "apiKey": "none"}
_PI_MODELS = [{"id": "instant", "contextWindow": WINDOW}]

AGENTS = {
    "Wirecode": Agent("wirecode", {".wirecode/config.toml": _KIMI}),
    "Kimi Code": Agent(
        "kimi",
        {".kimi-code/config.toml": _KIMI},
        {"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_TELEMETRY": "1"},
    ),
    "codex": Agent(
        "codex",
        {".codex/config.toml": _CODEX},
        once=("exec",),
        again=("exec", "resume", "--last"),
        interactive=("--no-daemon",),
        shell=("exec_command", "cmd"),
        read="",
        subagents=False,
    ),
    "pi": Agent(
        "pi",
        {
            ".pi/agent/models.json": json.dumps(
                {"providers": {"local": _PI | {"models": _PI_MODELS}}}
            ),
            ".pi/agent/settings.json": '{"defaultProvider": "local", "defaultModel": "instant"}',
        },
        {"PI_OFFLINE": "1"},
        shell=("bash", "command"),
        read="read",
        subagents=False,
    ),
    "Grok Build": Agent(
        "grok", {".grok/config.toml": _GROK}, {"GROK_DISABLE_AUTOUPDATER": "1"}, only_starts=True
    ),
}

# A child's peak memory starts at its parent's, so a small process has to stand between.
_WATCH = """
import os, sys, time
began = time.monotonic()
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
cpu, wall = used.ru_utime + used.ru_stime, time.monotonic() - began
print(began, wall * 1e3, cpu * 1e3, used.ru_maxrss * 1024 / 1e6, file=open(sys.argv[1], "w"))
sys.exit(status != 0)
"""


class Run(NamedTuple):
    output: str
    began: float
    wall: float  # ms
    cpu: float  # ms, of all its processes
    memory: float  # MB, the peak of its largest process


class Seat:
    """An agent with its scratch folders and its model."""

    def __init__(self, agent: Agent, folder: Path, work: Path | None = None) -> None:
        self.agent = agent
        self.model = Model()
        self.home = folder / "home"
        self.work = work or folder / "work"
        self.program = shutil.which(agent.command) or agent.command
        node = os.path.dirname(shutil.which("node") or "/usr/bin/node")
        self.env = {"HOME": str(self.home), "PATH": f"{node}:/usr/bin:/bin", **agent.env}
        self.env |= {"SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        for name, text in agent.settings.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            text = text.replace("URL", self.model.url).replace("WORK", str(self.work))
            (self.home / name).write_text(text)
        subprocess.run(["git", "init", "--quiet", self.work], env=self.env, check=True)

    def run(self, *args: str) -> Run:
        used = self.home.with_name("used")
        said = self.home.with_name("said")
        with said.open("w") as output:
            argv = [sys.executable, "-IS", "-c", _WATCH, used, self.program, *args]
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            status = subprocess.call(argv, cwd=self.work, env=self.env, timeout=900, **streams)
        assert status == 0, f"{self.agent.command} failed: {said.read_text()[-500:]}"
        return Run(said.read_text(), *map(float, used.read_text().split()))

    def stored(self) -> float:
        """Megabytes in its home."""
        return sum(path.lstat().st_size for path in self.home.rglob("*") if path.is_file()) / 1e6

    @contextmanager
    def terminal(self, *args: str) -> Iterator["Terminal"]:
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        terminal = Terminal(ours)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with subprocess.Popen(
            [self.program, *args], cwd=self.work, env=self.env, start_new_session=True, **streams
        ) as process:
            terminal.pid = process.pid
            try:
                yield terminal
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                os.close(ours)
                os.close(theirs)


class Terminal:
    # Programs ask for the cursor, the colours and the terminal's kind, and wait for an answer.
    ANSWERS = {
        "\x1b[6n": "\x1b[1;1R",
        "\x1b]10;?": "\x1b]10;rgb:eeee/eeee/eeee\a",
        "\x1b]11;?": "\x1b]11;rgb:1111/1111/1111\a",
        "\x1b[c": "\x1b[?1;2c",
    }

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.shown = ""
        self.pid = 0  # of the program, once it runs
        self.began = time.monotonic()

    def type(self, keys: str) -> None:
        os.write(self._fd, keys.encode())

    def until(self, done: Callable[[], object], pressing: str = "") -> float:
        """Milliseconds to wait for `done`, with a key pressed every 20 while input is raw."""
        began = time.monotonic()
        pressed = 0.0
        while not done():
            now = time.monotonic()
            assert now - began < 60, f"stuck at {self.shown[-500:]!r}"
            if now - pressed > 0.02 and not termios.tcgetattr(self._fd)[3] & termios.ICANON:
                self.type(pressing)
                pressed = now
            if select.select([self._fd], [], [], 0.002)[0]:
                self.shown += (text := os.read(self._fd, 1 << 16).decode(errors="replace"))
                self.type("".join(self.ANSWERS[ask] for ask in self.ANSWERS if ask in text))
        return (time.monotonic() - began) * 1e3
