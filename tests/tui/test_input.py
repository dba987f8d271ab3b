from PIL import Image

from tests.support import logged
from wirecode.core import records as r
from wirecode.llm.messages import Media
from wirecode.testing import Call

GATE = "echo started; until [ -e gate ]; do sleep 0.02; done"


def sent(home):
    return [record.input[0].text for record in logged(home, r.TurnPrompt)]


def test_the_queue_is_visible_and_editable_and_esc_holds_it(terminal, model):
    model.hold("Half an answer")
    model.add("Second answer.")
    ui = terminal()
    ui.send("one", "Half an", "Writing")
    ui.send("two", "↳ queued two")
    ui.press("Up")
    ui.see("❯ two")
    ui.send(" more", "↳ queued two more")
    ui.press("Esc")
    ui.see("Stopped: the user interrupted it.", "↳ held two more")
    assert len(model.requests) == 1 and ui.text.count("Half an") == 1
    ui.send("", "❯ two more", "Second answer.")


def test_a_steer_is_shown_where_the_model_reads_it(terminal, model, work):
    model.add(Call("Bash", {"command": GATE}), "Steered.")
    ui = terminal("--auto")
    ui.send("go", "│ started", "Running Bash")
    ui.send("left", "↳ queued left")
    ui.press("Ctrl-S")
    ui.see("↳ steering left")
    ui.press("right", "Ctrl-S")
    ui.see("↳ steering right")
    (work / "gate").touch()
    ui.see("Steered.")
    assert ui.text.index("● Bash") < ui.text.index("❯ left") < ui.text.index("❯ right")
    assert len(model.requests) == 2


def test_a_big_paste_folds_and_arrives_byte_for_byte(terminal, model, home):
    pasted = "".join(f"\tline {n} é  \n" for n in range(5000))
    model.add("Got it.", "Got that too.")
    ui = terminal()
    ui.press("see \x1b[200~", pasted.replace("\n", "\r"), "\x1b[201~")
    ui.see("see [paste #1: 5,000 lines]")
    ui.send("", "Got it.", "5,000 lines")
    assert "line 20" not in ui.text
    ui.press("a terminal that\rdoes not mark pastes\r")
    ui.see("❯ a terminal that\n  does not mark pastes")
    ui.send("", "Got that too.")
    assert sent(home) == [f"see {pasted}", "a terminal that\ndoes not mark pastes\n"]


def test_lines_history_and_an_outside_editor(terminal, model, home):
    model.add("First.", "Second.")
    ui = terminal()
    ui.send("one\\", "❯ one\n\n")
    ui.press("two", "\x1b\r", "three")
    ui.send("", "First.")
    ui.idle()
    ui.press("an unsent draft", "Ctrl-C", "Ctrl-C", "Ctrl-C")
    assert ui.ended() == 0 and "To go on: wirecode -S" in ui.text
    ui = terminal("-c", EDITOR="perl -pi -e s/two/edited/")
    ui.press("Up")
    ui.see("❯ an unsent draft")
    ui.press("Up", "Ctrl-G")
    ui.see("  edited")
    ui.send("", "Second.")
    assert sent(home) == ["one\ntwo\nthree", "one\nedited\nthree"]
    assert (home / "history.jsonl").stat().st_mode & 0o077 == 0


def test_files_are_found_by_a_few_letters_and_images_by_their_path(terminal, model, work, home):
    (work / "my src").mkdir()
    (work / "my src/helper_util.py").write_text("SECRET_SAUCE = 1\n")
    Image.new("RGB", (4, 4)).save(work / "a shot.png")
    model.add("Seen.")
    ui = terminal()
    ui.idle()
    ui.press("read @hlp")
    ui.see('❯ @"my src/helper_util.py"')
    ui.press("Tab")
    ui.send(r"and a\ shot.png", "with 1 image", "Seen.")
    assert b"SECRET_SAUCE" in model.requests[0].body
    assert isinstance(logged(home, r.TurnPrompt)[0].input[-1], Media)


def test_a_shell_command_runs_without_the_model_which_then_sees_it(terminal, model):
    model.add("Noted.")
    ui = terminal()
    ui.send("!echo $((6 * 7))", "● ! echo $((6 * 7))\n  42")
    ui.send(f"!{GATE}", "│ started")
    ui.send("!true", "still running", "❯ !true")
    ui.press("Esc")
    ui.see("✗ ! echo started", "[The user interrupted it.]")
    ui.press("Ctrl-U")
    ui.send("well?", "Noted.")
    assert len(model.requests) == 1 and "42" in "".join(model.requests[0].user_texts)


def test_ctrl_b_moves_only_the_running_command_and_the_others_keep_their_order(
    terminal, model, work
):
    test = "echo testing; until [ -e tested ]; do sleep 0.02; done; echo test >> order"
    commands = [GATE, test, "echo deploy >> order"]
    model.add([Call("Bash", {"command": command}) for command in commands], "Deployed.")
    ui = terminal("--auto")
    ui.send("go", "│ started", "Ctrl-B")
    ui.press("Ctrl-B")
    ui.see("│ testing", "echo deploy >> order · waiting", "1 task")
    assert not (work / "order").exists()
    (work / "tested").touch()
    ui.see("Deployed.")
    assert (work / "order").read_text() == "test\ndeploy\n" and "2 tasks" not in ui.text


def test_ctrl_b_stops_waiting_and_ctrl_o_shows_folded_output(terminal, model):
    model.add(Call("Bash", {"command": GATE}), Call("Bash", {"command": "seq 101 120"}), "Counted.")
    ui = terminal("--auto")
    ui.send("go", "│ started", "Ctrl-B")
    ui.press("Ctrl-B")
    ui.see("… 17 more lines", "│ 120", "Counted.", "1 task")
    ui.press("Ctrl-O")
    ui.see("Show in full")
    ui.send("seq", "  101\n  102")
