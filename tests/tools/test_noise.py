import base64
import json
import random
import tracemalloc

import pytest

from wirecode.tools.noise import Excerpt, VirtualScreen, tidy

KEY = "sk-very-secret"
BYTES = random.Random(1).randbytes(9000)


def shown(text, room=30_000):
    return tidy(text, room, lambda text: text.replace(KEY, "[key]"))[0]


DRAWINGS = [
    ("\x1b[1;31mred\x1b[0m \x1b(B\x1b[mplain\x07\n", "red plain\n"),
    ("a\r\nb\r\r\nlast\r", "a\nb\nlast"),
    ("a long frame\r50%\rWARNING\n\r99%\r100%\n", "WARNING\n100%\n"),
    ("wait |\b/\b-\bdone\n", "wait done\n"),
    ("_\bm_\ba_\bn", "man"),
    ("top\na 1%\nb 1%\n\x1b[2Aa 9%\nb 9%\nend", "top\na 9%\nb 9%\nend"),
    ("top\na 1%\nb 1%\n\x1b[2F\x1b[Jok\n", "top\nok\n"),
    ("a\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n", "a\nc\n"),
    ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07\x1b[?25lhere", "link here"),
    ("error\x1b[2J\x1b[Hagain", "error\nagain"),
    ("\x1b]never ended\nnext", "never ended\nnext"),
]


@pytest.mark.parametrize(("drawn", "left"), DRAWINGS)
def test_only_what_a_terminal_would_leave_is_kept_however_it_arrives(drawn, left):
    assert tidy(drawn, 30_000, str) == (left, False)
    screen = VirtualScreen()
    assert "".join(map(screen.feed, drawn)) + screen.showing() == left


def test_plain_text_passes_unchanged_in_pieces_of_any_size():
    chance = random.Random(2)
    text = "".join("x" * chance.choice([0, 5, 80, 3000]) + "\n" for _ in range(900))
    for size in (7, 1000, 200_000):
        screen = VirtualScreen()
        final = [screen.feed(text[at : at + size]) for at in range(0, len(text), size)]
        assert "".join(final) + screen.showing() == text


def test_long_lines_lose_their_middle_and_not_their_neighbours():
    minified = "var a=1;" * 25_000
    text, cut = tidy(f"first\n{minified}\nError: here\n{minified}\nlast\n", 30_000, str)
    assert cut and len(text) < 4200 and text.count("[198,000 characters left out]") == 2
    assert text.split("\n")[::2] == ["first", "Error: here", "last"]
    assert len(shown("x" * 200_000)) < 2100


def test_a_long_line_that_was_asked_for_stays():
    data = json.dumps([{"id": n} for n in range(1500)])
    for text in (data, "log\n" * 9 + data + "\n", "word " * 2000 + "\n"):
        assert tidy(text, 30_000, str) == (text, False)
    text, cut = tidy(data, 4000, str)
    assert cut and 3800 < len(text) < 4100
    assert text.startswith(data[:2000]) and text.endswith(data[-900:])


def test_encoded_data_is_collapsed():
    picture = json.dumps({"png": base64.b64encode(BYTES * 9).decode(), "width": 3})
    assert len(shown(picture)) < 120 and json.loads(shown(picture))["width"] == 3
    for data in (base64.encodebytes(BYTES).decode(), BYTES.decode(errors="replace"), "\0" * 9000):
        text, cut = tidy(f"before\n{data}\nafter\n", 30_000, str)
        assert cut and len(text) < 400
        assert text.startswith("before\n") and text.endswith("\nafter\n")


def test_text_that_only_resembles_encoded_data_stays():
    hashes = "".join(f"{BYTES[n : n + 32].hex()}\n" for n in range(50))
    for text in (hashes, "a.py\0" * 50, "caf\ufffd au lait, and more words\n" * 50):
        assert shown(text) == text


def test_neither_an_escape_nor_a_cut_disguises_a_key():
    assert shown("sk-\x1b[31mvery\x1b[m\x1b[K-secret") == "[key]"
    for padding in range(1490, 1500):
        assert "sk-" not in shown("." * padding + KEY + "." * 50_000)


@pytest.mark.parametrize("piece", ["x" * 60_000, "y\n" * 30_000, ("z" * 600 + "\x1b[H") * 99])
def test_memory_stays_flat(piece):
    screen, excerpt = VirtualScreen(), Excerpt(3000)
    tracemalloc.start()
    try:
        for _ in range(10_000_000 // len(piece)):
            excerpt.add(screen.feed(piece))
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()
    text, cut = excerpt.text(screen.showing())
    assert cut and len(text) < 3100
