"""The tasks: a small repository, a prompt, and a check that the agent never sees."""

import os
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path
from shlex import quote

import msgspec

HALVES = ("tuning", "published")
CHECK_SECONDS = 60
PARSERS = {".py": "python3 -m py_compile", ".js": "node --check", ".sh": "bash -n"}


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str
    files: dict[str, str]
    check: str  # a shell command, with the agent's last message in $ANSWER
    fix: list[tuple[str, str, str]] = []  # a solution that proves the check: path, old, new
    answer: str = ""  # the same for a question

    @property
    def own_check(self) -> str:
        """What its files offer: their tests or, without any, that each source still parses."""
        if re.search(r"(?m)^test:", self.files.get("Makefile", "")):
            return "make test"
        if any(fnmatch(name, "test*.py") for name in self.files):
            return "python3 -m unittest"
        parsers = (
            (PARSERS.get(Path(name).suffix), name) for name in self.files if self.files[name]
        )
        return (
            " && ".join(f"{parser} {quote(name)}" for parser, name in parsers if parser) or "true"
        )

    def set_up(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        commit = "git -c user.name=Eval -c user.email=eval@example.com commit -qm Start"
        script = f"git init -qb main && git add -A && {commit}"
        subprocess.run(script, shell=True, cwd=folder, env=_bare_env(), check=True)

    def passes(self, folder: Path, answer: str) -> bool:
        env = _bare_env() | {"ANSWER": answer.replace("\0", ""), "PYTHONDONTWRITEBYTECODE": "1"}
        try:
            done = subprocess.run(
                self.check,
                shell=True,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=CHECK_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return False
        return done.returncode == 0


def load(path: Path) -> dict[str, Task]:
    return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, Task])


def half(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")


def _bare_env() -> dict[str, str]:
    """Checks run what a model wrote, so they get no keys."""
    return {"PATH": os.environ["PATH"]}
