import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wirecode.core.actions import Display
from wirecode.core.errors import WirecodeError
from wirecode.testing import Call, Reply
from wirecode.tui import blocks, calls, diffs, markdown, shell, streaming, style
from wirecode.tui.calls import Card
from wirecode.tui.frames import Frames
from wirecode.tui.jobs import Refresh
from wirecode.tui.theme import Role, Theme

SERVER = Path(__file__).parents[1] / "features/mcp/plain_server.py"
LINES = ["", "", "text", "**bold** and 漢字", "# Title", "- item", "  - inner", "    deep", "---"]
LINES += ["1. step", "1. step", "   more", "   ```sh", "   ```", "```python", "```", 'x = """']
LINES += ["> quote", "> - quoted", ">", "| a | b |", "|---|---|", "| 1 | 2 |", "word " * 12]


def plain(rows):
    return [style.STYLE.sub("", row).rstrip() for row in rows]


def shown(text, width=60):
    return "\n".join(plain(blocks.markdown(text, width))).strip("\n")


def streamed(text, step, width=40):
    stream = streaming.Stream(markdown.MARGIN)
    rows = []
    for end in range(step, len(text), step):
        rows += stream.advance(text[:end], width)
    return rows + stream.finish(text, width)


@settings(max_examples=100)
@given(st.lists(st.sampled_from(LINES), min_size=10, max_size=50), st.integers(5, 40))
def test_a_reply_looks_the_same_however_it_was_streamed(lines, step):
    text = "\n".join([*lines, "end"])
    assert plain(streamed(text, step)) == plain(blocks.markdown(text, 40))


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "1. item {}"),
        ("- outer\n", "  - item {}"),
        ("```python\n", "x = f({})"),
        ("| a | b |\n|---|---|\n", "| row | {} |"),
        ("", "line {} of one paragraph"),
    ],
)
def test_a_long_block_is_not_read_again_for_each_frame(head, line, monkeypatch):
    read = []

    def counting(lines, *others, **named):
        read.append(len(lines))
        return markdown.Document(lines, *others, **named)

    monkeypatch.setattr(streaming, "Document", counting)
    text = head + "\n".join(line.format(n) for n in range(200))
    assert streamed(text, 40) == blocks.markdown(text, 40)
    assert max(read[:-1]) < 30


def test_lists_keep_their_levels_and_numbers_around_code():
    text = "1. Run:\n\n    ```sh\n    make\n    ```\n\n    Then **wait**.\n\n"
    text += "1. Look\n   - a\n\n     - b"
    assert [row for row in shown(text).split("\n") if row] == [
        "  1. Run:",
        "sh",
        "make",
        "     Then wait.",
        "  2. Look",
        "     ◦ a",
        "       • b",
    ]


def test_a_table_becomes_records_rather_than_break_a_word():
    text = "| Function | File | Why |\n|-|-|-|\n"
    text += "| `IntRange._clamp` | src/click/types.py | Open bounds |"
    assert "│ IntRange._clamp │ src/click/types.py │ Open bounds │" in shown(text, 80)
    records = ["  Function  IntRange._clamp", "  File      src/click/types.py"]
    assert shown(text, 45).split("\n") == [*records, "  Why       Open bounds"]


def test_chinese_fills_its_rows_and_no_row_begins_with_a_stop():
    rows = shown("`IntRange._clamp` 在处理开区间时，返回了边界本身。" * 3, 30).split("\n")
    assert rows[0] == "  IntRange._clamp 在处理开区间"
    assert not any(row.strip()[0] in "，。" for row in rows)


def test_a_diff_is_tinted_and_coloured_and_marks_the_changed_words():
    text = "--- a.py\n+++ a.py\n@@ -9,2 +9,2 @@\n def f():\n"
    text += "-    return low + 1\n+    return high + 1\n"
    rows = diffs.render(text, False, 80)
    assert plain(rows) == [
        "    9   def f():",
        "   10 -     return low + 1",
        "   10 +     return high + 1",
    ]
    assert f"{Role.KEYWORD}{Role.REMOVED}return" in rows[1]
    assert re.findall(re.escape(Role.REMOVED_WORD) + r"(\w+)", rows[1]) == ["low"]
    assert re.findall(re.escape(Role.ADDED_WORD) + r"(\w+)", rows[2]) == ["high"]


def test_a_long_line_of_a_diff_wraps_between_words_at_its_indentation():
    text = "--- a\n+++ a\n@@ -0,0 +1 @@\n+    sign = less if is_open else at_most\n"
    assert plain(diffs.render(text, False, 32)) == [
        " 1 +     sign = less if is_open",
        "         else at_most",
    ]


def test_a_command_is_shown_whole_and_its_failure_stands_out():
    command = "cd src && " + " ".join(f"--flag-{n}" for n in range(12))
    output = Display(body="one\nFAILED test_a\n[Exit code 1.]")
    card = Card(name="Bash", subject=command, kind="execute", display=output, failed=True)
    rows = calls.result(card, 45)
    assert " ".join(" ".join(plain(rows[:-2])).split()) == f"✗ Bash {command} · exit code 1"
    assert f"{Role.FUNCTION}cd" in rows[0] and style.red("FAILED test_a") in rows[-1]
    assert plain(shell.excerpt("a\nb\nc\nd", 3, from_end=True, failed=False, width=45)) == [
        f"  │ {line}" for line in "abcd"
    ]


def test_rules_and_gaps_do_not_crowd_out_what_a_command_said():
    text = f"one\n\n{'-' * 70}\ntwo\n\n{'=' * 30} 1 failed {'=' * 30}\n"
    rows = shell.excerpt(text, 3, from_end=True, failed=False, width=45)
    assert plain(rows) == ["  │ one", "  │ two", "  │ === 1 failed ==="]


def test_a_hooks_note_is_shown_after_coloured_output():
    display = Display(body="ok\nA note.", coloured="\x1b[32mok\x1b[0m")
    assert shell.result(display) == "\x1b[32mok\x1b[0m\nA note."


def test_output_keeps_colours_but_not_what_hides_or_moves():
    (row,) = shell.output("\x1b[8;31mred\x1b[5m\x1b[905m\x1b[0m \x1b[2J")
    assert row == "\x1b[31mred\x1b[0m \\x1b[2J"


def test_nothing_that_renders_is_loaded_at_the_start():
    code = "import sys, wirecode.tui.launch; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "wirecode.tui.frames" in loaded
    assert not loaded & {"pygments", "markdown_it", "rich", "difflib"}


def test_the_theme_follows_the_terminal():
    row = style.banded(Role.ADDED, "x")
    theme = Theme({"TERM": "xterm-256color"})
    assert "48;" not in theme.apply(row)  # until the background is known
    theme.hear("\x1b]11;rgb:ffff/ffff/ffff\a")
    assert "48;5;194m" in theme.apply(row)
    assert "48;2;" in Theme({"COLORTERM": "truecolor", "WIRECODE_THEME": "Dark"}).apply(row)
    assert not re.search(r"[34]\d", Theme({"NO_COLOR": "1", "WIRECODE_THEME": "dark"}).apply(row))
    with pytest.raises(WirecodeError, match="not one of auto, dark, light, plain"):
        Theme({"WIRECODE_THEME": "blue"})


def test_a_turn_as_it_is_seen(terminal, model, work):
    for name in "ab":
        (work / name).write_text("needle\n")
    reads = [Call("Read", {"path": name}) for name in "ab"]
    paint = r"printf 'x \033[32mPASSED\033[0m\033[2K\rx \033[34mBROKEN\033[0m\n'; exit 3"
    model.add(
        Reply(thinking="**Looking**\n\nAt both.", calls=[*reads, Call("Glob", {"pattern": "a"})]),
        Call("Bash", {"command": paint}),
        Call("Agent", {"prompt": "Look.", "description": "Survey", "subagent_type": "explore"}),
        "There are **two** needles.",
        "Over.",
    )
    ui = terminal("--auto", TERM="xterm-256color")
    ui.until(lambda: b"\x1b]11;?" in ui.output)
    ui.press("\x1b]11;rgb:0000/0000/0000\x1b\\")
    ui.send("go", "◆ Over.")
    assert "∴ Looking: At both." in ui.text
    assert "● Explored · 2 files · 1 search\n  │ Read a, b\n" in ui.text
    assert "exit code 3\n  │ x BROKEN\n" in ui.text and b"x \x1b[34mBROKEN" in ui.output
    assert "│ There are two needles." in ui.text and "agent_id" not in ui.text
    assert "\\u001b" not in repr(model.requests[-1].body)
    prompt = next(y for y in range(ui.screen.lines) if ui.screen.row(y) == "❯ go")
    assert ui.screen.buffer[prompt][2].bg != "default"


def test_small_things_that_are_met_every_day(terminal, model, work):
    (work / "settings").write_text("{}")
    form = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    model.add(Call("mcp__s__ask", {"message": "Where?", "requestedSchema": form}), "Noted.")
    held = model.hold(Reply("So far", thinking="A deep thought."))
    ui = terminal("--yolo")
    ui.send("/effort", "❯ 1. unset")
    ui.send("", "The effort stays unset.")
    ui.send("/p-config", "❯ /mcp-config")  # completed, and not run
    ui.send(f"add s {sys.executable} {SERVER} settings", "s  connected")
    ui.send("go", "MCP server s asks: Where?", "Enter accepts")
    assert "Something else" not in ui.text and "Ctrl-B" not in ui.text
    ui.send("Oslo", 'mcp__s__ask message: "Where?"', "Noted.")
    assert b"Oslo" in model.requests[1].body
    ui.send("more", "So far")
    ui.press("Esc")
    ui.see("Stopped")
    held.release()
    ui.press("Ctrl-O")
    ui.see("❯ ∴ A deep thought.")
    assert ui.text.count("A deep thought.") == 2


async def test_nothing_is_drawn_until_a_resize_has_ended():
    screen = Mock(size=(100, 40))
    refresh = Refresh()
    parts = {name: Mock() for name in ("scrollback", "current", "asks", "dialogs", "input")}
    parts["current"].configure_mock(status=None, busy=False)
    parts["dialogs"].wait = None
    focus = Mock()
    focus.panel().view.return_value = (["panel"], None)
    frames = Frames(screen, refresh=refresh, focus=focus, **parts)
    for width in (60, 44):
        screen.size = (width, 40)
        frames.draw([f"at {width}"])
    screen.draw.assert_not_called()
    await refresh.wanted.wait()
    frames.draw()
    assert screen.draw.call_args.args[0] == ["at 60", "at 44"]
