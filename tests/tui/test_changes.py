"""Reading a diff, and having it reviewed."""

import json

from tests.support import git


def test_a_long_diff_is_summed_up_paged_and_reviewed(terminal, work, model):
    git(work, "init", "-q")
    for name in "ab":
        (work / name).write_text("".join(f"{name} line {n}\n" for n in range(60)))
    ui = terminal()
    ui.idle()
    ui.send("/diff working", "2 files, +120", "a line 0", "q closes")
    assert "a line 59" not in ui.text
    ui.press(" ")
    ui.see("a line 59")
    ui.press("G")
    ui.see("b line 59")
    ui.press("q")
    ui.lose("b line 59")
    assert "2 files, +120" in ui.text
    ui.idle()
    model.hold("never")
    ui.send("/review")
    ui.until(lambda: model.requests)
    ui.see("/review the working tree")
    ui.press("Esc")
    ui.see("The review did not finish")
    found = {"path": "a", "line": 3, "severity": "low", "title": "Odd", "body": "See __x__."}
    model.add(json.dumps({"findings": [found]}))
    ui.send("/review", "1. a:3 [low] Odd", "See __x__.")
    ui.send("/status", "Session")
    assert ui.text.count("[low] Odd") == 1
