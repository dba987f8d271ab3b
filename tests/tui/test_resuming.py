from tests.support import REPORT
from wirecode.testing import Call, Reply

EXPLORE = Call("Agent", {"description": "Find it", "prompt": "Find", "subagent_type": "explore"})


def test_a_resumed_session_looks_as_it_did_without_the_undone_turns(terminal, model):
    todos = Call("TodoList", {"todos": [{"title": "Look", "status": "pending"}]})
    model.add(Call("ExitPlanMode", {"plan": "Paint it blue"}), todos, EXPLORE)
    model.add(Call("Glob", {"pattern": "*.py"}), REPORT, "All done.", "Regretted.")
    ui = terminal("--plan")
    ui.send("go", "Go ahead with this plan?")
    ui.press("1")
    ui.see("All done.")
    ui.send("!echo $((6 * 7))", "  42")
    ui.idle()
    ui.send("a mistake", "Regretted.")
    ui.idle()
    ui.send("/undo 1", "Undid 1 turn.", "─\n❯ a mistake")
    ui.press("Ctrl-U")
    ui.send("/exit")
    ui.ended()
    shown = ui.text[ui.text.index("❯ go") : ui.text.index("❯ a mistake")]
    assert "Paint it blue" in shown and "explore · m · 1 tool" in shown
    ui = terminal("-c")
    ui.see(shown, "○ Look")
    assert "Regretted." not in ui.text and "Undid" not in ui.text


def test_attaching_shows_what_has_streamed_so_far(terminal, model, wirecode):
    model.add(EXPLORE, Call("Glob", {"pattern": "*.py"}))
    report = model.hold(Reply(f"Found it.\n{REPORT}"))
    answer = model.hold("Half an answer")
    try:
        first = terminal("--detach")
        first.send("go", "│ Found it.")
        second = terminal("attach")
        second.see("❯ go", "○ explore Find it · m · 1 tool", "│ Found it.")
        report.release()
        first.see("Half an")
        third = terminal("attach")
        third.see("Half an", "Writing")
        answer.release()
        third.idle()
        assert third.text.count("Half an answer") == 1
    finally:
        wirecode("serve", "--stop")
