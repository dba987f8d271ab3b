"""Keys as terminals and slow links really deliver them, and what the editor makes of them."""

import pytest

from wirecode.tui.editor import Editor
from wirecode.tui.keys import Decoder, Key

WAITED = b""


def heard(*reads):
    """Each read comes after a pause. Typed text is given as itself, and other keys by name."""
    decoder = Decoder()
    keys = []
    for data in reads:
        keys += decoder.feed(data, after_pause=data != WAITED)
    return "".join(key.text if key.name == "text" else f"<{key.name}>" for key in keys)


def edited(editor, *keys):
    for key in keys:
        for each in [Key(key[1:])] if key[0] == ":" else [Key("text", c) for c in key]:
            editor.press(each)
    return editor.text


@pytest.mark.parametrize(
    ("reads", "keys"),
    [
        ([b"\x1b[", WAITED, b"h", b"ello"], "<alt-[>hello"),
        ([b"\x1b[", b"h", b"ello"], "<alt-[>hello"),
        ([b"\x1b", b"[A"], "<up>"),
        ([b"\x1b[1;", WAITED, b"5D"], "<ctrl-left>"),
        ([b"\x1b", WAITED, b"[A"], "<esc><up>"),
        ([b"\x1b", b"\x1b", WAITED], "<esc><esc>"),
        ([b"\x1b", b"b"], "<esc>b"),
        ([b"\x1b]10;rgb:ff", WAITED, b"ff/0000/0000\a", b"x"], "x"),
        ([b"\x1b", b"]11;rgb:0000/0000/0000\x1b", WAITED, b"\\"], "<background>"),
        ([b"\x1bOq\x1bOk\x1bOM"], "1+<enter>"),
        ([b"\x1b[57400u\x1b[57413u\x1b[57414u\x1b[57417u"], "1+<enter><left>"),
        ([b"\x1f\x1b[47;5u\x1b[45:95;6u"], "<ctrl-_><ctrl-/><ctrl-_>"),
        ([b"\x1b[55296u\x1b[9999999u"], "<unknown><unknown>"),
    ],
)
def test_keys_survive_a_slow_link_and_every_spelling(reads, keys):
    assert heard(*reads) == keys


@pytest.mark.parametrize(
    "character",
    [
        "น้ำ",
        "कि",
        "\u05e9\u05c1\u05b8",
        "\u304b\u3099",
        "\u1112\u1161\u11ab",
        "\U0001f3f4\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
        "🇯🇵",
        "👩🏽‍💻",
    ],
)
def test_the_caret_never_enters_a_character(character):
    editor = Editor(f"a\n{character}{character}")
    assert edited(editor, ":left", "x") == f"a\n{character}x{character}"
    assert edited(editor, ":delete", ":backspace", ":backspace") == "a\n"


def test_undo_goes_back_by_words_and_brings_back_what_was_cut_or_cleared():
    editor = Editor()
    edited(editor, "one two three", ":ctrl-w", ":ctrl-w")
    assert edited(editor, ":ctrl-y") == "one two three"
    assert edited(editor, ":ctrl-_") == "one "
    assert edited(editor, ":ctrl-_", ":ctrl-_") == "one two "
    assert edited(editor, ":alt-_") == "one two three"
    editor.press(Key("paste", "line\n" * 50))
    editor.set("")
    edited(editor, ":ctrl-_")
    assert editor.value == "one two three" + "line\n" * 50
