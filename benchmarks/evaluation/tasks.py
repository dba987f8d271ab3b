"""The tasks: a small repository, a prompt, and a check that the agent never sees."""

import os
import subprocess
from pathlib import Path

import msgspec

HALVES = ("tuning", "published")
CHECK_SECONDS = 60


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str
    files: dict[str, str]
    check: str  # a shell command, with the agent's last message in $ANSWER
    fix: list[tuple[str, str, str]] = []  # a solution that proves the check: path, old, new
    answer: str = ""  # the same for a question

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
