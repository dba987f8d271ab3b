"""When the files for `@` are listed. The UI is in this process, and has no terminal.

Its start never ends here, as at a first launch that is still trying the sandbox.
"""

import asyncio
import select
from types import SimpleNamespace

import pytest

from tests.support import git, until
from wirecode.host import early_listing, early_status
from wirecode.sdk.session import Session
from wirecode.tui import completion, current
from wirecode.tui import ui as ui_module
from wirecode.tui.keys import Key


@pytest.fixture
async def ui(harness, env, work, monkeypatch):
    (work / "notes.txt").touch()
    monkeypatch.setattr(current, "YIELD_S", 0)
    screen = SimpleNamespace(ours=False, size=(100, 40))
    monkeypatch.setattr(ui_module, "Screen", lambda *_: screen)
    ui = ui_module.Ui(harness, {}, env)
    yield ui
    await ui.jobs.close()


@pytest.fixture
def listings(monkeypatch):
    """For each that was asked for, whether it was of the tracked files alone."""
    asked = []
    usual = Session.files_as_text

    def noting(self, tracked):
        asked.append(tracked)
        return usual(self, tracked)

    monkeypatch.setattr(Session, "files_as_text", noting)
    return asked


async def settle(ui, *, waiting=0):
    """Until no more than so many jobs are left."""
    async with asyncio.timeout(30):
        while len(ui.jobs._tasks) > waiting:
            await asyncio.wait(ui.jobs._tasks, return_when=asyncio.FIRST_COMPLETED)


def offered(ui):
    return [choice for choice, _ in ui._input._completions.found]


async def test_a_repository_is_listed_before_any_key(ui, work):
    git(work, "init")
    await ui.current.open(None)
    await settle(ui)
    ui._press(Key("text", "@"))
    assert offered(ui) == ["@notes.txt"]


async def test_another_folder_is_listed_only_for_a_mention(ui, listings):
    await ui.current.open(None)
    await settle(ui, waiting=1)
    assert listings == []
    ui._press(Key("text", "@"))
    await settle(ui, waiting=1)
    assert offered(ui) == ["@notes.txt"]


@pytest.fixture
async def listed_early(work, monkeypatch):
    """A listing from the start has ended, and there is a file that it does not know."""
    git(work, "init")
    (work / ".env").touch()
    (work / "notes.txt").touch()
    monkeypatch.chdir(work)
    monkeypatch.setattr(early_status, "FRESH_SECONDS", 600)
    monkeypatch.setattr(current, "YIELD_S", 600)
    early_listing.begin()
    select.select([early_listing._waiting[0]._output], [], [])
    (work / "written.txt").touch()
    yield
    early_listing.forget()


def hold(monkeypatch, method):
    """Keeps the answers of a method back until the event is set."""
    release = asyncio.Event()
    usual = getattr(Session, method)

    async def held(self, *args):
        await release.wait()
        return await usual(self, *args)

    monkeypatch.setattr(Session, method, held)
    return release


async def test_the_listing_from_the_start_stands_in_without_secrets(ui, listed_early, monkeypatch):
    release = hold(monkeypatch, "files_as_text")
    await ui.current.open(None)
    ui._press(Key("text", "@"))
    await until(lambda: offered(ui))
    assert offered(ui) == ["@notes.txt"]
    release.set()
    await settle(ui, waiting=2)
    assert offered(ui) == ["@notes.txt", "@written.txt"]


async def test_a_slow_listing_from_the_start_holds_nothing_up(ui, listed_early, monkeypatch):
    release = hold(monkeypatch, "early_files")
    await ui.current.open(None)
    ui._press(Key("text", "@"))
    await until(lambda: offered(ui))
    release.set()
    await settle(ui, waiting=2)
    assert offered(ui) == ["@notes.txt", "@written.txt"]


async def test_the_listing_from_the_start_may_finish_first(ui, listed_early, listings, monkeypatch):
    monkeypatch.setattr(completion, "EARLY_WAIT_S", 600)
    release = hold(monkeypatch, "early_files")
    await ui.current.open(None)
    ui._press(Key("text", "@"))
    await until(lambda: listings)
    assert listings == [True]
    release.set()
    await settle(ui, waiting=2)
    assert listings == [True, False]


async def test_tracked_files_stand_in_after_a_listing_that_timed_out(ui, work, monkeypatch):
    usual = Session.files_as_text
    timed_out = asyncio.Queue()  # what each full listing gives; the second is still running
    timed_out.put_nowait("")

    def slow(self, tracked):
        return usual(self, tracked) if tracked else timed_out.get()

    git(work, "init")
    git(work, "add", "notes.txt")
    monkeypatch.setattr(Session, "files_as_text", slow)
    await ui.current.open(None)
    await settle(ui)
    ui._press(Key("text", "@"))
    await until(lambda: offered(ui))
    assert offered(ui) == ["@notes.txt"]
