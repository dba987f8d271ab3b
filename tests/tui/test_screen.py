import os
import re
import shutil
import signal
import subprocess

import pytest

from tests.support import COMMAND, wait_for
from wirecode.testing import Call, Fail, Reply

CODE = "total = " + " + ".join(f"value_{n}" for n in range(14))


def test_a_reply_taller_than_the_screen_is_printed_once(terminal, model):
    paragraphs = [f"Paragraph **{n}** ends." for n in range(30)]
    code = [f"line_{n} = {n}" for n in range(30)]
    text = "\n\n".join([*paragraphs, "```python\n" + "\n".join([*code, CODE]) + "\n```", "Over."])
    model.add(Reply(text, thinking="First I ponder. " * 40, delay=0.001))
    ui = terminal(size=(60, 16))
    ui.send("go", "Over.")
    ui.idle()
    assert re.findall(r"Paragraph (\d+) ends", ui.text) == [str(n) for n in range(30)]
    assert re.findall(r"(?m)^line_.*", ui.text) == code
    assert ui.text.count("∴ First I ponder.") == ui.text.count("❯ go") == 1
    assert "```" not in ui.text and ui.text.count("context") == 1
    assert CODE in re.sub(r"\x1b\[[\d;]*m", "", ui.output.decode()).splitlines()  # unbroken
    assert not re.search(rb"\x1b\[[23]J|\x1b\[\?1049h", ui.output)
    assert ui.output.count(b"\x1b[?2026h") == ui.output.count(b"\x1b[?2026l") > 0


def test_escape_sequences_and_markup_are_shown_as_text(terminal, model, work):
    nasty = "[bold]a[/x] <b>Vec<T></b> \x1b]2;owned\x07 \x1b[31m"
    shown = r"[bold]a[/x] <b>Vec<T></b> \x1b]2;owned\x07 \x1b[31m"
    (work / "f").write_text(f"out {nasty}")
    model.add(Reply(thinking=f"so {nasty}", calls=[Call("Bash", {"command": "cat f"})]))
    model.add(f"said {nasty}")
    ui = terminal("--yolo", NO_COLOR="1")
    # A command's output has lost its control codes before any client gets it.
    ui.send("go", f"so {shown}", "out [bold]a[/x] <b>Vec<T></b>\n", f"said {shown}")
    assert ui.screen.title == "go"
    assert not re.search(rb"\x1b\[(\d+;)*[349]\d(;\d+)*m", ui.output)


def test_the_cursor_stays_at_the_caret_in_wide_text_while_a_reply_streams(terminal, model):
    model.hold("| 名前 | n |\n|---|---|\n| 日本語 | 1 |\n| ab | 2 |\n\n" + "漢字" * 30)
    ui = terminal(size=(40, 30))
    ui.send("表", "│ 日本語 │ 1 │", "│ ab     │ 2 │", "漢字" * 9)
    ui.press("你好" * 10, "你ab", "Left")
    ui.see("好你ab")
    ui.until(lambda: ui.screen.cursor.x == 7)
    assert ui.screen.row(ui.screen.cursor.y) == "  好你ab"


def test_a_tiny_terminal_still_works(terminal, model, work):
    model.add(Call("Write", {"path": "名前.txt", "content": "👩‍💻 漢字\n"}), "終わり")
    ui = terminal(size=(10, 8))
    ui.send("👩‍💻 書いて", "1. Yes")
    ui.press("1")
    ui.see("終わり")
    assert model.requests[0].user_texts[0].startswith("👩‍💻 書いて")


def test_a_failed_attempt_does_not_stay_as_an_answer(terminal, model):
    held = model.hold("A half-baked ans")
    model.add(Fail(429, "Slow down.", {"retry-after": "1"}), "The real answer.")
    ui = terminal()
    ui.send("go", "A half-baked")
    for connection in list(model._server.connections):
        connection.shutdown(2)
    held.release()
    ui.see("Attempt 3 of", "Slow down.")
    ui.see("The real answer.")
    assert "half-baked" not in ui.text


def test_an_absent_user_is_notified_and_a_present_one_is_not(terminal, model):
    model.add("one done", Call("Write", {"path": "a", "content": "a"}), "two done")
    ui = terminal()
    ui.send("one", "one done")
    ui.idle()
    assert b"\x1b]9;" not in ui.output
    ui.press("two", "Enter", "\x1b[O")
    ui.see("Allow Write")
    ui.press("1")
    ui.until(lambda: b"\x1b]9;Wirecode: the turn is completed" in ui.output)
    assert b"\x1b]9;Wirecode: your answer is needed" in ui.output


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_restores_the_terminal(terminal, model, number):
    held = model.hold()
    ui = terminal()
    ui.press("go", "Enter")
    ui.until(held.reached.is_set)
    ui.process.send_signal(number)
    assert ui.ended() == 128 + number


def test_an_error_at_the_start_restores_the_terminal(terminal):
    ui = terminal("-S", "nonesuch")
    assert ui.ended() == 1
    assert 'error: There is no session "nonesuch"' in ui.text


def test_closing_the_terminal_ends_the_program(terminal):
    ui = terminal()
    ui.idle()
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), ui.master)
    assert ui.process.wait(30) == 129


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_resizing_and_suspending_leave_one_input_box_and_the_whole_transcript(
    home, env, work, model
):
    def tmux(*args):
        command = ["tmux", "-u", "-L", f"wirecode-test-{os.getpid()}", *map(str, args)]
        return subprocess.run(command, env=env, cwd=work, capture_output=True, text=True).stdout

    def rules():
        return re.findall("─+", tmux("capture-pane", "-p", "-S", "-"))

    model.add("The answer.")
    tmux("new-session", "-d", "-x", 110, "-y", 30, "sh -i")
    try:
        tmux("send-keys", f"sh -c '{COMMAND}; exit'", "Enter")  # in a wrapper, like `uv run`
        wait_for(rules)
        tmux("send-keys", "hello", "Enter")
        wait_for(lambda: re.search("(?s)The answer.*Ask for", tmux("capture-pane", "-p")))
        tmux("send-keys", "a draft", "C-z")
        wait_for(lambda: re.search("Stopped|Suspended", tmux("capture-pane", "-p")))
        tmux("send-keys", "fg", "Enter")
        wait_for(lambda: "❯ a draft" in tmux("capture-pane", "-p"))
        for width in (40, 90):
            tmux("resize-window", "-x", width, "-y", 30)
            wait_for(lambda width=width: rules() == ["─" * width] * 2)
        assert "❯ hello\n\n◆ The answer." in tmux("capture-pane", "-p", "-S", "-")
    finally:
        tmux("kill-session")


def test_keys_are_painted_before_the_engine_has_loaded_and_none_is_lost(terminal, model):
    model.add("Heard.")
    ui = terminal()
    ui.press("early wors", "\x7f", "d", "Left", "l")
    ui.see("❯ early world")
    ui.send("", "Heard.")
    assert model.requests[0].user_texts[0].startswith("early world")
    assert ui.text.count("/help lists") == 1
    assert ui.output.index("❯".encode()) < ui.output.index(b"\x1b[?1004h")


def test_a_command_that_is_sent_ahead_of_the_start_runs(terminal, model):
    terminal("--", "/status").see("Session", "Ask for anything")
    assert not model.requests


def test_a_prompt_on_the_command_line_opens_the_ui_and_a_mistyped_command_does_not(terminal, model):
    model.add("Fixed.")
    ui = terminal("--yolo", "fix the bug")
    ui.see("❯ fix the bug", "Fixed.", "Ask for anything")
    ui.press("/compa")
    ui.see("/compact")
    ui = terminal("doctr")
    assert ui.ended() == 1
    assert ui.text.startswith("error: ") and "did you mean doctor?" in ui.text
    assert "─" not in ui.text and len(model.requests) == 1
