import base64
import os
import random
import re
import tracemalloc

import pytest
from PIL import Image

from wirecode.llm.model import Model
from wirecode.tools import read, textfile
from wirecode.tools.base import ToolError
from wirecode.tools.table import load


@pytest.mark.parametrize(
    "data", [b"a\n\nb\n", b"a\n\nb", b"a\r\rb\r", b"a\r\n\r\nb\r\n", b"\xef\xbb\xbfa\r\n\nb\n"]
)
async def test_lines_are_numbered_however_the_file_was_saved(call, work, data):
    (work / "a.ts").write_bytes(data)
    assert await call("Read", path="a.ts") == "1\ta\n2\t\n3\tb"
    assert await call("Read", path="a.ts", line_offset=-1) == "3\tb"
    assert call.action.reads == (str((work / "a.ts").resolve()),)


async def test_a_window_says_how_to_go_on(call, work):
    (work / "a").write_text("a\nb\u2028b\nc\n")
    text = await call("Read", path="a", line_offset=2, n_lines=1)
    assert text == "2\tb\u2028b\n[The file has 3 lines. Continue with line_offset=3.]"
    assert (
        await call("Read", path="a", line_offset=9)
        == "[The file ends before line 9: it has 3 lines.]"
    )
    (work / "a").write_text("")
    assert await call("Read", path="a") == "[The file is empty.]"


@pytest.mark.parametrize("budget", [1, 25, 26, 27, 32, 40])
@pytest.mark.parametrize("streamed", [False, True])
async def test_following_the_hints_gives_the_whole_file(call, work, monkeypatch, budget, streamed):
    monkeypatch.setattr(read, "CHUNK", 5)
    monkeypatch.setattr(textfile, "MAX_BYTES", 0 if streamed else 1000)
    lines = ["abc", "", "漢字" * 12, "d", "0123456789" * 3, "", "end"]
    (work / "a").write_bytes("\r\n".join(lines).encode())
    seen, position = [""] * len(lines), {"line_offset": 1}
    while position:
        text = await call("Read", path="a", max_chars=budget, **position)
        for number, line in re.findall(r"(?m)^(\d+)\t(.*)$", text):
            seen[int(number) - 1] += line
        position = dict(re.findall(r"(\w+_offset)=(\d+)", text))
    assert seen == lines


async def test_a_huge_file_is_read_in_little_memory(call, work):
    with open(work / "huge", "wb") as file:
        file.seek(100 * 2**20)
        file.write(b"\nlast\n")
    tracemalloc.start()
    try:
        assert (await call("Read", path="huge", line_offset=-1)).startswith("2\tlast\n[")
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


async def test_another_encoding_is_shown_with_a_note_and_can_be_named(call, work):
    (work / "a").write_bytes("café\n".encode("cp1252"))
    text = await call("Read", path="a")
    assert text.startswith("1\tcaf\ufffd\n[Bytes that are not valid utf-8")
    assert "`encoding`" in text
    assert await call("Read", path="a", encoding="cp1252") == "1\tcafé"
    (work / "a").write_bytes("café\n".encode("utf-16"))
    assert "such as utf-16" in await call("Read", path="a")
    assert await call("Read", path="a", encoding="utf-16") == "1\tcafé"


async def test_a_binary_file_does_not_flood_the_context(call, work):
    (work / "a.txt").write_bytes(bytes(range(256)) * 1000)
    text = await call("Read", path="a.txt")
    assert "binary" in text and "\0" not in text and len(text) < 3000


async def test_what_cannot_be_read_is_refused_by_name(call, work):
    os.mkfifo(work / "pipe")
    for path in ("pipe", "/dev/zero"):
        with pytest.raises(OSError, match=path):
            await call("Read", path=path)
    with pytest.raises(ToolError, match="is a directory"):
        await call("Read", path=".")
    with pytest.raises(ToolError, match="gone does not exist"):
        await call("Read", path="gone")
    with pytest.raises(ToolError, match="Unknown encoding 'hex'"):
        await call("Read", path="pipe", encoding="hex")


async def test_pages_fit_the_window_and_skip_nothing(call, work):
    (work / "a").write_text("".join(f"line {n}\n" for n in range(1, 3001)))
    call.state.setup.window = 16_000
    text = await call("Read", path="a", max_chars=500_000)
    *rows, note = text.split("\n")
    assert 7000 < len(text) < 8100
    assert note == f"[The file has 3000 lines. Continue with line_offset={len(rows) + 1}.]"


async def test_long_lines_and_base64_do_not_crowd_out_the_rest(call, work):
    blob = base64.b64encode(bytes(range(256)) * 300).decode()
    (work / "a").write_text(f'<img src="data:,{blob}" alt="logo">\n{"x;" * 50_000}!\nend\n')
    text = await call("Read", path="a")
    assert len(text) < 2400 and "3\tend" in text
    assert 'characters of base64 from column 40]" alt="logo">' in text
    assert "[… 98,001 characters from column 2000]" in text
    rest = await call("Read", path="a", line_offset=2, column_offset=2000, n_lines=1)
    assert rest.startswith(f"2\t{'x;' * 49_000}!\n")


async def test_binary_content_after_a_long_text_start_is_noticed(call, work):
    (work / "a").write_bytes(b"header\n" * 1000 + bytes(range(256)) * 1000)
    text = await call("Read", path="a")
    assert len(text) < 2000 and "binary" in text and "Continue" not in text


async def test_an_image_points_only_to_a_tool_that_is_offered(call, work):
    Image.new("RGB", (1, 1)).save(work / "a.png")
    assert (await call("Read", path="a.png")).endswith("You have no way to look at it.]")
    setup = call.state.setup
    setup.tools = (load("ReadMediaFile").spec,)
    setup.model = Model("m", "openai", "m", "", 100_000, capabilities=("image_in",))
    assert (await call("Read", path="a.png")).endswith("ReadMediaFile shows it.]")


async def test_base64_that_is_wrapped_over_many_lines_is_cut(call, work):
    data = random.Random(0).randbytes(5700) + bytes(570)
    (work / "mail").write_text(f"begin\n{base64.encodebytes(data).decode()}end\n")
    rows = (await call("Read", path="mail")).splitlines()
    assert rows[9:] == ["[… more base64, to line 111. max_chars shows it.]", "112\tend"]
    with pytest.raises(ToolError, match="line_offset=10"):
        await call("Write", path="mail", content="new")
    assert (await call("Read", path="mail", n_lines=20)).endswith("line_offset=21.]")
    assert len((await call("Read", path="mail", max_chars=20_000)).splitlines()) == 112


async def test_a_list_of_hashes_is_not_taken_for_base64(call, work):
    chance = random.Random(0)
    (work / "sums").write_text("".join(f"{chance.randbytes(32).hex()}\n" for _ in range(50)))
    assert len((await call("Read", path="sums")).splitlines()) == 50
