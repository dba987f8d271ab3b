import json

from tests.support import REPORT, logged
from wirecode.core import records as r
from wirecode.testing import Call, Reply

WRITE = Call("Write", {"path": "new.txt", "content": "new\n"})


def test_an_edit_shows_context_and_true_line_numbers_and_answers_to_a_digit(terminal, model, work):
    (work / "a.py").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    edit = Call("Edit", {"path": "a.py", "old_string": "line 16", "new_string": "changed"})
    model.add(Call("Read", {"path": "a.py"}), edit, "Done.")
    ui = terminal()
    ui.send("go", "● Read a.py · 20 lines", "Allow Edit a.py?", "3. Yes, always")
    assert "   15   line 15\n   16 - line 16\n   16 + changed\n   17   line 17" in ui.visible
    ui.press("1")
    ui.see("● Edit a.py · +1 -1", "Done.")
    assert "changed" in (work / "a.py").read_text() and ui.text.count("16 + changed") == 1


def test_typing_cannot_answer_a_panel_that_appears_meanwhile(terminal, model, home, work):
    held = model.hold(WRITE)
    model.add("Understood.")
    ui = terminal()
    ui.press("go", "Enter")
    ui.until(held.reached.is_set)
    held.release()
    draft = "step"
    ui.press(draft)
    while "when you stop typing" not in ui.visible or len(draft) < 8:
        ui.press("x1")  # a digit alone would be an answer, if this test were held up for a second
        ui.see(f"❯ {(draft := draft + 'x1')[:90]}")
    ui.see("Allow Write", "1-5 choose")
    ui.press(" then 1")  # the pause was only for thought
    ui.see(" then 1")
    assert not logged(home, r.ApprovalAnswered)
    ui.press("Ctrl-U")
    ui.see("Allow Write")
    ui.press("5")
    ui.see("What should it do instead?")
    ui.send("use another name", "Understood.")
    assert "use another name" in model.requests[-1].results[0]
    assert not (work / "new.txt").exists()


def test_a_narrow_panel_shows_each_choice_whole_and_ctrl_e_the_preview(terminal, model):
    model.add(Call("Bash", {"command": "touch a-long-name\n" + "echo filler\n" * 30 + "echo last"}))
    ui = terminal(size=(40, 24))
    ui.send(
        "go",
        "Ctrl-E shows all",
        "  6. Yes, always and everywhere\n     saved to config.toml",
        "1-6 choose",
    )
    assert "echo last" not in ui.text
    ui.press("Ctrl-E")
    ui.see("echo last")


def test_a_plan_and_questions_are_answered_by_digits(terminal, model):
    options = [{"label": "Red"}, {"label": "Green", "description": "calm"}, {"label": "Blue"}]
    questions = [{"question": "Which colour?", "options": options}]
    questions += [{"question": "Which others?", "options": options, "multi_select": True}]
    model.add(Call("AskUserQuestion", {"questions": questions}))
    model.add(Call("ExitPlanMode", {"plan": "# The plan\n\n1. Paint it"}), "Painted.")
    ui = terminal()
    ui.idle()
    ui.press("Shift-Tab")
    ui.see("edits · m")
    ui.press("Shift-Tab")
    ui.see("plan · manual")
    ui.send("go", "(1/2) Which colour?", "calm")
    ui.press("2")
    ui.see("(2/2) Which others?")
    ui.press("1", "4")
    ui.see("[x] Red", "[x] Something else", "1-4 tick")
    ui.send("", "Enter accepts")
    ui.send("Teal", "Paint it", "Go ahead with this plan?")
    ui.press("2")
    ui.see("Painted.")
    ui.until(lambda: "edits · m" in ui.visible)
    assert model.requests[1].results == [
        "Which colour?\nAnswer: Green\nWhich others?\nAnswer: Red, Teal"
    ]


def test_the_first_launch_offers_the_sandbox_once(bare_terminal, model, work):
    server = {"OPENAI_API_KEY": "sk-mine", "OPENAI_BASE_URL": model.url}
    ui = bare_terminal(**server)
    ui.see("Run commands in a sandbox?", "1-2 choose")
    ui.press("1")
    ui.see("edits · sandbox")
    model.add(WRITE, Call("Bash", {"command": "cp new.txt copy.txt"}), "Done.")
    ui.send("go", "Done.")
    assert (work / "copy.txt").exists()
    bare_terminal(**server).see("edits · sandbox")


def test_a_sandbox_that_cannot_start_is_not_saved(terminal, home, work):
    (work / ".claude").symlink_to("elsewhere")
    ui = terminal()
    ui.send("/sandbox", "1-2 choose")
    ui.press("1")
    ui.see("The sandbox stays off", "manual · ")
    assert "sandbox" not in (home / "config.toml").read_text()


def test_esc_on_an_approval_ends_the_turn(terminal, model, home):
    model.add(WRITE)
    ui = terminal()
    ui.send("go", "Allow Write", "1-5 choose")
    ui.press("Esc")
    ui.until(lambda: logged(home, r.TurnEnded))
    assert logged(home, r.TurnEnded)[0].status == "cancelled" and len(model.requests) == 1


def test_a_subagent_has_a_live_card_and_todos_are_pinned(terminal, model):
    todos = [{"title": "Look", "status": "in_progress"}, {"title": "Fix", "status": "pending"}]
    task = {"description": "Find it", "prompt": "Find", "subagent_type": "explore"}
    model.add(Call("TodoList", {"todos": todos}), Call("Agent", task))
    model.add(Call("Glob", {"pattern": "*.py"}))
    held = model.hold(Reply(f"Found it.\n{REPORT}"))
    model.add("All done.")
    ui = terminal()
    ui.send("go", "○ explore Find it · m · 1 tool", "│ Found it.", "◐ Look\n  ○ Fix")
    held.release()
    ui.see("● Agent Find it · explore · m · 1 tool", "All done.")
    assert "TodoList" not in ui.text
    ui.send("/usage", "cache hits", "  main ", "  total ")
    assert "explore" in ui.text.partition("Tokens used")[2]


def test_an_untrusted_project_shows_its_commands_and_defaults_to_no(terminal, work):
    (work / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}})
    )
    ui = terminal()
    ui.see("touch ran", "Trust this project", "❯ 1. No")
    ui.see("1-2 choose")
    ui.press("Enter")
    ui.idle()
    ui.send("/mcp", "No MCP server")
    assert not (work / "ran").exists()
    ui = terminal()
    ui.see("Trust this project")
    ui.press("2")
    ui.until((work / "ran").exists)


def test_a_shared_session_shows_the_other_client_and_outlives_this_one(
    terminal, model, wirecode, home
):
    model.add("Hello.", WRITE)
    held = model.hold("Written.")
    try:
        first = terminal("--detach")
        first.send("hi", "Hello.")
        second = terminal("attach")
        second.see("❯ hi", "Hello.")
        second.send("write it", "Allow Write")
        first.see("❯ write it", "Allow Write")
        first.press("1")
        second.lose("Allow Write")
        second.until(held.reached.is_set)
        first.send("/exit", "To go on: wirecode attach")
        assert first.ended() == 0
        held.release()
        first.until(lambda: len(logged(home, r.TurnEnded)) == 2)
        assert logged(home, r.TurnEnded)[1].status == "completed"
    finally:
        wirecode("serve", "--stop")
    assert second.ended() == 1 and "The server has stopped." in second.text
