"""Earlier releases, run from this repository's history: what they stored goes on working."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support import REPORT, bash, git, session_folder, wait_for
from wirecode.journal.layout import VERSION
from wirecode.testing import Call

ROOT = Path(__file__).parents[1]
RELEASES = {"79adff5": 1, "66418f9": 2}  # with the version of the log that each writes


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    archive = subprocess.run(
        ["git", "archive", request.param, "src", "examples"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp(request.param, numbered=False)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture
def start_old(release, home, env, work):
    def start(*args):
        return subprocess.Popen(
            [sys.executable, "-m", "wirecode", *args],
            cwd=work,
            env=env | {"PYTHONPATH": str(release / "src")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    return start


def test_its_sessions_open_recover_and_undo(release, start_old, wirecode, model, home, work):
    git(work, "init")
    (work / "a").write_text("0\n")
    model.add(bash("echo 1 > a"), "first done")
    assert start_old("-p", "first").wait() == 0
    model.add(bash("echo 2 > a"), Call("Agent", {"prompt": "CHILD"}), bash("echo 2 > b"))
    held = model.hold("lost")
    with start_old("-c", "-p", "second") as process:
        wait_for(held.reached.is_set)
        process.kill()
    log = session_folder(home) / "agents/main/wire.jsonl"
    stored = log.read_bytes()
    assert b'"version":%d' % RELEASES[release.name] in stored

    model.add(REPORT, "second done")
    assert wirecode("recover").stdout == "second done\n"
    assert REPORT.strip() in model.requests[-1].results[-1] and log.read_bytes().startswith(stored)
    assert wirecode("session", "verify").returncode == 0
    assert wirecode("session", "rewind", "--yes").returncode == 0
    assert (work / "a").read_text() == "1\n" and not (work / "b").exists()
    assert wirecode("session", "rewind", "--yes").returncode == 0
    assert (work / "a").read_text() == "0\n"
    if RELEASES[release.name] < VERSION:
        assert start_old("-c", "-p", "too new for it").wait() == 1


def test_ignored_files_do_not_fail_the_undo_of_its_crashed_turn(start_old, wirecode, model, work):
    git(work, "init")
    for name in ".env", "build/output", "node_modules/index.js":
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text("untouched\n")
    (work / ".gitignore").write_text(".env\nbuild\nnode_modules\n")
    model.add(bash("echo 1 > a"))
    held = model.hold("lost")
    with start_old("-p", "first") as process:
        wait_for(held.reached.is_set)
        process.kill()
    done = wirecode("session", "rewind", "--yes")
    assert done.returncode == 0 and "left alone" not in done.stdout
    assert not (work / "a").exists() and (work / ".env").exists()


def test_its_examples_are_still_ours(release):
    """The SDK's tests run those, so they show that programs written for it still work."""
    for example in (release / "examples").glob("*.py"):
        assert (ROOT / "examples" / example.name).read_text() == example.read_text()
