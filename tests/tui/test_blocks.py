import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wirecode.tui import blocks, style
from wirecode.tui.completion import Files
from wirecode.tui.editor import Editor
from wirecode.tui.keys import Decoder, Key

PIECES = [
    "a",
    "word ",
    "漢",
    "👩‍💻",
    "e\u0301",
    "\t",
    "\n",
    "\n\n",
    "\r",
    "\x1b[31m",
    "\x9b",
    "&#27;",
]
PIECES += ["```", "~~~py\n", "| a | b |\n", "|---|---|\n", "> ", "- ", "1. ", "# ", "**", "![x](y)"]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@settings(max_examples=150)
@given(texts, st.integers(8, 50))
def test_any_markdown_renders_without_control_codes(text, width):
    for row in blocks.markdown(text, width):
        assert not {"\x1b", "\x9b", "\r", "\n", "\t"} & set(style.STYLE.sub("", row))


@given(texts, st.integers(8, 50), st.integers(0, 20))
def test_any_draft_fits_with_its_caret_in_sight(text, width, steps_left):
    editor = Editor(text)
    for _ in range(steps_left):
        editor.press(Key("left"))
    rows, (y, x) = editor.view(width, 3)
    assert editor.value == text and y < len(rows) <= 3 and x < width
    assert all(style.cells(row) <= width for row in rows)


def test_keys_mean_the_same_however_the_reads_are_cut():
    data = "é\x1b[1;5D\x1b[13;2u\x1b[115;5u\x1b[27;2;13~\x1bb\x1b[200~a\r\nb\x1b[201~\x1b".encode()
    names = ["ctrl-left", "shift-enter", "ctrl-s", "shift-enter", "alt-b"]
    expected = [Key("text", "é"), *map(Key, names), Key("paste", "a\r\nb"), Key("esc")]
    for cut in range(1, len(data)):
        decoder = Decoder()
        assert decoder.feed(data[:cut]) + decoder.feed(data[cut:]) + decoder.feed(b"") == expected


@pytest.mark.parametrize(
    ("name", "spellings"),
    {
        "home": ["[H", "OH", "[1~", "[7~", "[57423u"],
        "end": ["[F", "OF", "[4~", "[8~", "[1;129F"],
        "alt-left": ["[1;3D", "\x1b[D"],  # and no Esc, which would interrupt the turn
        "ctrl-c": ["[99;5u", "[99;69u", "[27;5;99~", "[1089::99;5u"],
        "super-c": ["[99;9u"],
        "unknown": ["[[A", "OP", "[15~"],
    }.items(),
)
def test_each_terminal_spells_a_key_its_own_way(name, spellings):
    for spelling in spellings:
        assert Decoder().feed(f"\x1b{spelling}".encode()) == [Key(name)]


def test_a_slow_link_a_stray_report_and_a_broken_paste_type_no_junk():
    decoder = Decoder()
    reads = [b"\x1b[1;", b"", b"5C\xe6\xbc", b"", b"\xa2", b"\x1b]10;rgb:00/00/00\x1b\\"]
    reads += [b"\x1b[32;2u\x1b[200~cut", b"", b"\x03"]
    keys = [key for data in reads for key in decoder.feed(data)]
    assert keys == [Key("ctrl-right"), Key("text", "漢"), Key("text", " "), Key("paste", "cut")]


def test_up_and_down_follow_wrapped_rows_before_they_reach_the_history():
    editor = Editor("one two 漢字 three four")
    assert editor.view(10, 5) == (["one two ", "漢字 ", "three ", "four "], (3, 4))
    for before in ("one two 漢字 thre", "one two 漢字", "one "):
        assert editor.change_row(-1) and editor.before == before
    assert not editor.change_row(-1)


def test_no_key_leaves_half_a_placeholder():
    for keys in (["ctrl-w"], ["alt-backspace"], ["alt-b", "alt-d"], ["left", "delete"]):
        editor = Editor("see ")
        editor.press(Key("paste", "line\n" * 50))
        for key in keys:
            editor.press(Key(key))
        assert editor.value == "see "
        editor.press(Key("ctrl-y"))
        assert editor.value == "see " + "line\n" * 50


def test_markdown_keeps_line_breaks_and_marks_that_are_code():
    kept = ["__init__.py and 2*3*4", "src/*.py, tests/*.py and a/**/b, c/**/d"]
    rows = blocks.markdown("\n".join([*kept, "**src/** is *new*"]), 80)
    assert [style.STYLE.sub("", row).strip() for row in rows] == ["", *kept, "src/ is new"]


def test_files_rank_by_letters_together_then_by_name_then_by_length():
    ranked = [
        "a/Util.py",
        "long/path/util.py",
        "a/py.util",
        "util/x.py",
        "a/unit_tail.py",
        "u/t/i/l.py",
    ]
    files = Files("\0".join([*sorted(ranked), "Other.py", ""]))
    assert [files.find(query) for query in ("util", "u", "util")][::2] == [ranked, ranked]
    assert (files.find("oTHe"), len(files.find(""))) == (["Other.py"], len(ranked) + 1)


def test_backspace_takes_a_whole_emoji_or_paste():
    editor = Editor("a👩‍💻")
    editor.press(Key("paste", "line\n" * 50))
    for left in ("a👩‍💻", "a"):
        editor.press(Key("backspace"))
        assert editor.value == left
