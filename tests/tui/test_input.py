import re
import signal
import termios

import pytest
from PIL import Image

from tests.support import logged
from wirecode.core import records as r
from wirecode.llm.messages import Media
from wirecode.testing import Call
from wirecode.tui.attachments import files_in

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
    ui.send(f"!{GATE}", "\n  started", "Keys go to your command")
    ui.press("Ctrl-B")
    ui.send("!true", "still running", "❯ !true")
    ui.press("Esc")
    ui.see("✗ ! echo started", "[The user interrupted it.]")
    ui.press("Ctrl-U")
    ui.send("well?", "Noted.")
    assert len(model.requests) == 1 and "42" in "".join(model.requests[0].user_texts)


def test_a_shell_command_has_a_terminal_and_may_fill_the_screen(terminal, model, home, work):
    model.add("Noted.")
    ui = terminal(EDITOR="my-editor")
    ui.send('!stty size; read -p "Name? " n; read -sp "Word? " w; echo "$n ${#w} $EDITOR"')
    ui.see("40 100\n  Name?")
    ui.press("Adx", "\x7f")
    ui.see("Name? Ad\n")
    ui.send("a", "  Word?")
    ui.send("sesame", "Ada 6 my-editor")
    ui.idle()
    ui.send(r"!printf '\e[?1049h\e[5;1H%s' DRA WN; read -sn1 k; printf '\e[?1049l%q\n' $k")
    ui.until(lambda: b"\x1b[5;1HWN" in ui.output)
    ui.press("Esc")  # which is the program's now
    ui.see("$'\\E'")
    ui.idle()
    ui.send("!trap 'stty size; exit' WINCH; echo $((6 * 7)); while :; do sleep 0.02; done", "  42")
    termios.tcsetwinsize(ui.slave, (39, 99))
    ui.process.send_signal(signal.SIGWINCH)
    ui.see("39 99")
    ui.idle()
    ui.send("!(until [ -e gate ]; do sleep 0.02; done; touch outlived) &", "● ! (until")
    ui.idle()
    (work / "gate").touch()
    ui.until((work / "outlived").exists)
    ui.send("well?", "Noted.")
    assert b"Ada 6" in model.requests[0].body and b"DRAWN" not in model.requests[0].body
    assert b"sesame" not in ui.output + b"".join(p.read_bytes() for p in home.rglob("*.jsonl"))


def test_ctrl_v_pastes_an_image_and_the_draft_shows_what_is_attached(
    terminal, model, home, work, env
):
    (work / "xclip").write_text(f"#!/bin/sh\nexec cat {work}/copied.png")
    (work / "xclip").chmod(0o755)
    (work / "a.py").write_text("".join(f"line {n}\n" for n in range(1, 31)))
    model.add("Seen.")
    ui = terminal(DISPLAY=":none", PATH=f"{work}:{env['PATH']}")
    ui.idle()
    ui.press("Ctrl-V")
    ui.see("holds no image")
    Image.new("RGB", (30, 20)).save(work / "copied.png")
    ui.press("Ctrl-V")
    ui.see("❯ [image #1: 30×20]")
    ui.press(" @a.py:10-12 @src/gone.py @a.py#L90 ")
    ui.see("attached: a.py:10-12, a.py#L90\n")
    ui.send("", "Seen.", "src/gone.py was not attached", "ends before line 90")
    assert "Only a part" not in ui.text
    _, lines, image = logged(home, r.TurnPrompt)[0].input
    assert re.findall(r"line (\d+)\n", lines.text) == ["10", "11", "12"]
    assert isinstance(image, Media)


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("/a/Shot\\ at\\ 9.41\u202fAM.png", ["/a/Shot at 9.41\u202fAM.png"]),
        (r"see /a/chart\ \(1\).png and '/a/b c.JPG'", ["/a/chart (1).png", "/a/b c.JPG"]),
        ("file:///a/b%20c.png https://example.com/d.png", ["/a/b c.png"]),
        ("看看@a.py，还有 (@b.py) me@example.com", ["a.py", "b.py"]),
        (r'@"a b.py":1-2, @c\ d.py:3. @"e f.png"', ["a b.py:1-2", "c d.py:3", "e f.png"]),
    ],
)
def test_paths_are_split_as_terminals_and_people_write_them(text, files):
    assert files_in(text) == files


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
