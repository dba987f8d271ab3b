import argparse
import asyncio
import os
import select
import subprocess
import sys

import pytest

from tests.support import git
from wirecode.cli import chat
from wirecode.host import early_status
from wirecode.host.local import LocalHost


@pytest.fixture
def repo(work, monkeypatch):
    git(work, "init", "-b", "topic")
    (work / "before").touch()
    monkeypatch.chdir(work)
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 600)
    yield work
    early_status.forget()


@pytest.fixture
def outdated(repo):
    """An early status that has ended, and a file that it does not know."""
    early_status.begin()
    select.select([early_status._waiting[0]._lifeline], [], [])  # no shell reads it any more
    (repo / "after").touch()


async def uncommitted(harness, model, **options):
    model.add("ok")
    await (await harness.create_session(**options)).run("go")
    return model.requests[-1].situation.partition("Uncommitted: ")[2].splitlines()[0]


def program(tmp_path, script):
    """A folder for PATH, with this script as its git."""
    path = tmp_path / "bin/git"
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return f"{path.parent}:{os.environ['PATH']}"


async def test_only_the_first_look_takes_it(outdated, harness, model):
    assert await uncommitted(harness, model) == "before"
    assert await uncommitted(harness, model) == "after before"


async def test_not_once_somebody_could_have_changed_a_file(outdated, harness, model, monkeypatch):
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 0)
    assert await uncommitted(harness, model) == "after before"


async def test_not_in_another_folder(outdated, harness, model, tmp_path):
    git(tmp_path, "init", "other")
    assert await uncommitted(harness, model, cwd=str(tmp_path / "other")) == "nothing"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("config.toml", '[[hooks]]\nevent = "SessionStart"\ncommand = "true"'),
        ("extensions/mine.py", ""),
        ("mcp.json", '{"mcpServers": {"x": {"command": "true"}}}'),
    ],
)
async def test_not_after_a_program_of_the_users(outdated, harness, model, home, path, text):
    (home / path).parent.mkdir(exist_ok=True)
    with open(home / path, "a") as file:
        file.write(f"\n{text}\n")
    assert await uncommitted(harness, model) == "after before"


async def test_not_after_a_file_was_written(repo):
    early_status.begin()
    await LocalHost({}).write(f"{repo}/after", b"")
    assert await early_status.take(str(repo)) is None


async def test_one_that_nobody_takes_leaves_no_process(repo, harness, monkeypatch):
    early_status.begin()
    shell = early_status._waiting[0]._pid
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 0)
    monkeypatch.setattr(chat, "Harness", lambda: harness)

    async def idle_ui(*args, **options):
        await asyncio.sleep(0.001)  # timers run in order
        return 0

    monkeypatch.setattr("wirecode.tui.launch.launch", idle_ui)
    chat.configure(parser := argparse.ArgumentParser())
    await chat._open(parser.parse_args([]), {}, None)
    with pytest.raises(ProcessLookupError):
        os.kill(shell, 0)  # a zombie would take it


async def test_one_that_fails_is_asked_again(repo, harness, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", program(tmp_path, "echo half; exit 1"))
    early_status.begin()
    assert await uncommitted(harness, model) == "before"


async def test_it_runs_no_program_of_the_repository(repo, tmp_path):
    git(repo, "add", ".")
    (repo / "before").write_text("changed")
    (repo / ".gitattributes").write_text("* filter=x\n")
    for setting in ("core.fsmonitor", "filter.x.clean"):
        git(repo, "config", setting, f"touch {tmp_path}/ran")
    early_status.begin()
    assert "AM before\0" in await early_status.take(str(repo))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("end", ["early_status.forget(); input()", "os.kill(os.getpid(), 9)"])
def test_a_git_that_hangs_is_not_left_behind(repo, tmp_path, end):
    os.mkfifo(alive := tmp_path / "alive")
    env = {"PATH": program(tmp_path, f'[ "${{*%status*}}" = "$*" ] || exec sleep 600 >{alive}')}
    script = (
        f"import os; from wirecode.host import early_status; early_status.begin(); input(); {end}"
    )
    with subprocess.Popen([sys.executable, "-c", script], env=env, stdin=subprocess.PIPE) as ours:
        with open(alive) as held:
            os.write(ours.stdin.fileno(), b"\n")
            assert select.select([held], [], [], 30)[0] and held.read() == ""
        ours.kill()


def test_the_command_asks_git_once_and_waits_for_a_pipe(repo, home, env, model, tmp_path):
    calls = tmp_path / "calls"
    noting = f'case "$*" in *" status "*) echo >>{calls};; esac; exec git "$@"'
    env = env | {"PATH": program(tmp_path, noting)}
    model.add("ok", "ok")
    run = f"{sys.executable} -c 'import wirecode.host.early_status as s; s.FRESH_SECONDS = 600;"
    run += " from wirecode.cli.main import main; main()' -p hi"
    subprocess.run(f"{run} </dev/null", shell=True, env=env, check=True)
    assert calls.read_text() == "\n"
    assert "Uncommitted: before\n" in model.requests[0].situation
    # More than a pipe holds, so the file is made only once the command is reading.
    subprocess.run(f"{{ seq 20000; touch after; }} | {run}", shell=True, env=env, check=True)
    assert "Uncommitted: after before\n" in model.requests[1].situation
