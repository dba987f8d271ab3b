"""The user's Python variables are for their project, and not for Wirecode."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND
from wirecode.testing import Call

LAUNCHER = Path(__file__).parents[2] / "scripts/launcher"


@pytest.fixture
def planted(work):
    for name in ("sitecustomize", "queue", "token", "re", "msgspec", "gc", "asyncio"):
        (work / f"{name}.py").write_text("import os; os._exit(9)")


@pytest.mark.parametrize(
    ("name", "value"), [("PYTHONPATH", "."), ("PYTHONPATH", "/none:"), ("PYTHONHOME", "/none")]
)
def test_they_reach_commands_and_nothing_else(planted, env, work, model, name, value):
    link = work.parent / "with space"
    link.symlink_to(COMMAND)
    model.add(Call("Bash", {"command": f"printenv {name}"}), "done")
    argv = [link, "-p", "go", "--yolo", "-m", "scripted", "--base-url", model.url]
    subprocess.run(argv, cwd=work, env=env | {name: value}, stdin=subprocess.DEVNULL, check=True)
    assert model.requests[1].results == [f"{value}\n"]


def test_the_module_does_not_import_from_the_current_folder(planted, env, work):
    subprocess.run([sys.executable, "-m", "wirecode", "--help"], cwd=work, env=env, check=True)


def test_outside_a_virtual_environment_the_launcher_finds_its_python(tmp_path):
    (tmp_path / "lib/python3.99/site-packages/wirecode").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    for name, text in (("wirecode", LAUNCHER.read_text()), ("python3.99", '#!/bin/sh\necho "$@"')):
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
    said = subprocess.check_output(["wirecode", "-V"], env=env, text=True)
    assert said == f"-E -P {tmp_path}/bin/wirecode -V\n"


def test_a_worker_of_a_process_pool_does_not_run_the_command_again(monkeypatch):
    runs = []
    monkeypatch.setattr("wirecode.cli.main.main", lambda packed: runs.append(packed))
    runpy.run_path(str(LAUNCHER), run_name="__mp_main__")  # as `multiprocessing` does
    assert runs == []
    runpy.run_path(str(LAUNCHER), run_name="__main__")
    assert runs == [True]
