import argparse
import os
from types import SimpleNamespace

import pytest

from tests.support import git, until
from wirecode.cli import chat
from wirecode.host import early_listing, early_status, listing
from wirecode.tui.early import EarlyInput


@pytest.fixture
def repo(work, monkeypatch):
    git(work, "init")
    (work / "a").touch()
    (work / "b é").touch()
    monkeypatch.chdir(work)
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 600)
    yield work
    early_listing.forget()


async def take(folder):
    return await early_listing.take(str(folder))


async def test_it_is_given_once_and_without_what_is_ignored(repo):
    (repo / ".git/info/exclude").write_text("a\n")
    early_listing.begin()
    assert await take(repo) == "b é\0"
    assert await take(repo) == ""


async def test_it_has_no_more_paths_than_the_limit(repo, monkeypatch):
    monkeypatch.setattr(listing, "MOST_PATHS", 1)
    early_listing.begin()
    assert await take(repo) == "a\0"


async def test_it_is_not_given_for_another_folder(repo, tmp_path):
    early_listing.begin()
    assert await take(tmp_path) == ""


async def test_it_gives_way_and_ends_if_nobody_takes_it(repo, monkeypatch):
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 0)
    for number in range(400):  # more than a pipe holds, so that it cannot end by itself
        (repo / f"{number:0200}").touch()
    early_listing.begin()
    shell = early_listing._waiting[0]._pid
    assert os.getpriority(os.PRIO_PROCESS, shell) == 19
    await until(lambda: not early_listing._waiting)
    with pytest.raises(ProcessLookupError):
        os.kill(shell, 0)  # a zombie would take it


@pytest.mark.parametrize(
    ("typed", "opening", "listed"),
    [(b"@a", "", True), (b"Go.\r", "", False), (b"", "Go.", False)],
)
async def test_the_ui_begins_one_unless_a_prompt_waits(
    repo, harness, monkeypatch, typed, opening, listed
):
    async def idle_ui(*args, **options):
        return 0

    monkeypatch.setattr(EarlyInput, "current", SimpleNamespace(reads=[(0, typed)]))
    monkeypatch.setattr(chat, "Harness", lambda: harness)
    monkeypatch.setattr("wirecode.tui.launch.launch", idle_ui)
    chat.configure(parser := argparse.ArgumentParser())
    args = parser.parse_args([])
    args.opening = opening
    await chat._open(args, {}, None)
    assert bool(await take(repo)) == listed
