"""Leaving in the middle of a turn, and coming back."""

import json
import signal

import pytest

from tests.support import bash, logged, session_folder, wait_for
from wirecode.core import records as r


@pytest.fixture
def server(wirecode):
    yield
    wirecode("serve", "--stop")


def approve(ui, made):
    ui.until(lambda: "1. Yes" in ui.visible or "1 Yes" in ui.visible)
    ui.press("1")
    ui.until(made.exists)


def test_a_turn_goes_on_after_its_terminal_has_closed(
    terminal, wirecode, server, model, work, home
):
    waits = "echo ran >>count; until [ -e go ]; do sleep 0.02; done; echo finished"
    model.script = lambda request: (
        [bash(waits), bash("touch second")][len(request.results)]
        if len(request.results) < 2
        else "All done."
    )
    ui = terminal()
    ui.idle()
    ui.send("work", "until")
    approve(ui, work / "count")
    ui.send("/detach", "You can close this terminal")
    ui.process.send_signal(signal.SIGHUP)
    (work / "go").touch()
    ui.ended()

    def waiting():
        return [s for s in json.loads(wirecode("agents", "--json").stdout) if s["asks"]]

    (live,) = wait_for(waiting)
    assert (live["hosted"], live["asks"]) == (True, ["Bash touch second"])
    again = terminal("-c")
    approve(again, work / "second")
    again.see("All done.")
    assert (work / "count").read_text() == "ran\n" and "finished" in model.requests[-1].results[0]
    assert not any(each.note for each in logged(home, r.Checkpoint))


def test_a_reply_that_is_arriving_is_asked_for_again(terminal, server, model, home):
    held = model.hold("half of it")
    model.add("all of it")
    ui = terminal()
    ui.idle()
    ui.send("work", "half of")
    ui.send("/detach", "wirecode attach")
    assert ui.ended() == 0
    held.release()
    (ended,) = wait_for(lambda: logged(home, r.TurnEnded))
    assert ended.status == "completed"


def test_web_opens_this_session_and_the_terminal_stays_on_it(terminal, server, model, home, work):
    browser = work / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >{work}/link\n')
    browser.chmod(0o755)
    model.add("first answer", "second answer")
    ui = terminal(BROWSER=str(browser))
    ui.idle()
    ui.send("one", "first answer")
    ui.send("/web", "In a browser:")
    ui.until((work / "link").exists)
    link = wait_for((work / "link").read_text)
    assert f"#/session/{session_folder(home).name}/chat?token=" in link
    assert ui.output.rindex(b"first answer") < ui.output.index(b"In a browser:")
    ui.send("two", "second answer")
