import os

import pytest

from wirecode.testing import Call
from wirecode.tools.base import ToolError


async def test_a_new_file_gets_its_folders_and_is_not_stored_twice(call, work):
    content = "".join(f"line {n}\n" for n in range(1000))
    assert await call("Write", path="a/b/c", content=content) == "Created a/b/c (+1000 -0)."
    assert (work / "a/b/c").read_text() == content
    assert "+line 999\n" in call.action.preview.body
    assert len(call.output.display.body) < 1100
    assert call.output.records[0].changed
    await call("Write", path="a/b/c", content="")
    assert "shrink it from 1,000 to 0 lines" in call.output.text


async def test_only_a_file_whose_content_was_read_is_replaced(call, work):
    file = work / "a"
    file.write_text("mine\n")
    with pytest.raises(ToolError, match="you have not read it"):
        await call("Write", path="a", content="new\n")
    await call("Read", path="a")
    file.write_text("more\n")
    with pytest.raises(ToolError, match="changed since you read it"):
        await call("Write", path="a", content="new\n")
    assert file.read_text() == "more\n"
    await call("Read", path="a")
    os.utime(file, (1, 1))  # an autosave
    await call("Write", path="a", content="new\n")
    assert file.read_text() == "new\n"
    assert call.output.display.body.endswith("-more\n+new\n")


async def test_appending_or_editing_does_not_count_as_reading(call, work):
    (work / "a").write_text("one\n")
    await call("Write", path="a", content="two\n", mode="append")
    await call("Edit", path="a", old_string="two", new_string="2")
    with pytest.raises(ToolError, match="not read"):
        await call("Write", path="a", content="")
    assert (work / "a").read_text() == "one\n2\n"
    await call("Read", path="a")
    await call("Edit", path="a", old_string="one", new_string="1")
    await call("Write", path="a", content="")
    assert (work / "a").read_text() == ""


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
async def test_a_replaced_file_keeps_its_bom_and_line_ends(call, work, end):
    (work / "a").write_bytes(b"\xef\xbb\xbfa" + end)
    await call("Read", path="a")
    assert await call("Write", path="a", content="b\nc\n") == "Replaced a (+2 -1)."
    assert (work / "a").read_bytes() == b"\xef\xbb\xbfb" + end + b"c" + end


async def test_an_empty_file_has_nothing_to_lose_and_needs_no_read(call, work):
    (work / "a").touch()
    await call("Write", path="a", content="new\n")
    assert (work / "a").read_text() == "new\n"


async def test_encodings(call, work):
    await call("Write", path="a", content="é", encoding="utf-16")
    await call("Write", path="a", content="漢", encoding="utf-16", mode="append")
    assert (work / "a").read_text("utf-16") == "é漢"
    with pytest.raises(ToolError, match="'漢' cannot be written in cp1252"):
        await call("Write", path="a", content="漢", encoding="cp1252")
    await call("Write", path="a", content="é", encoding="cp1252")
    with pytest.raises(ToolError, match="Pass the file's `encoding`"):
        await call("Write", path="a", content="\ufffd!")
    assert (work / "a").read_bytes() == b"\xe9"


STATS = "def mean(xs):\n    return sum(xs)\n\n\ndef median(xs):\n    return sorted(xs)[1]\n"
MEAN = "def mean(xs):\n    return sum(xs) / len(xs)\n"


async def test_a_file_is_replaced_only_once_every_page_was_read(call, work):
    (work / "a").write_text("1\n2\n3\n4\n5\n")
    await call("Read", path="a", n_lines=1)
    await call("Read", path="a", line_offset=-2)
    with pytest.raises(ToolError, match=r"only a part.*from line_offset=2\."):
        await call("Write", path="a", content="a\nb\nc\n")
    await call("Read", path="a", line_offset=2, n_lines=2)
    assert await call("Write", path="a", content="a\nb\nc\n") == "Replaced a (+3 -5)."


async def test_a_shortened_line_has_not_been_read(call, work):
    (work / "a").write_text(f"a\n{'b ' * 2000}\nc\n")
    await call("Read", path="a")
    with pytest.raises(ToolError, match="line_offset=2, column_offset=2000"):
        await call("Write", path="a", content="d " * 2000)
    await call("Read", path="a", line_offset=2, column_offset=2000)
    await call("Write", path="a", content="d " * 2000)


@pytest.mark.parametrize(
    ("before", "content", "question"),
    [
        (STATS, MEAN, r"(?s)delete `median`.*def median\(xs\):\n    return sorted"),
        (STATS, f"{MEAN}\n# ... rest unchanged\n", "put `# ... rest unchanged` in the place"),
        ("a();\nb();\n", "c();\n// ... existing code ...\n", "existing code"),
        ("".join(f"key{n} = 1\n" for n in range(10)), "key0 = 2\n", "from 10 to 1 line"),
    ],
)
async def test_dropping_much_of_a_file_is_questioned(call, work, before, content, question):
    (work / "a").write_text(before)
    await call("Read", path="a")
    with pytest.raises(ToolError, match=question):
        await call("Write", path="a", content=content)
    assert (work / "a").read_text() == before


@pytest.mark.parametrize(
    "content",
    [
        STATS.replace("median", "middle"),
        STATS.replace("return sum(xs)", "..."),
        STATS.replace("    return sum(xs)", "    # xs is left unchanged\n    return fsum(xs)"),
    ],
)
async def test_an_ordinary_rewrite_is_not_questioned(call, work, content):
    (work / "a").write_text(STATS)
    await call("Read", path="a")
    assert (await call("Write", path="a", content=content)).endswith(").")


def test_repeating_a_questioned_write_carries_it_out(wirecode, model, work):
    (work / "stats.py").write_text(STATS)
    write = Call("Write", {"path": "stats.py", "content": MEAN})
    model.add(Call("Read", {"path": "stats.py"}), write, write, "ok")
    assert wirecode("-p", "go").returncode == 0
    assert "was not changed" in model.requests[2].results[-1]
    assert "Check that you meant to delete `median`" in model.requests[3].results[-1]
    assert (work / "stats.py").read_text() == MEAN


async def test_line_numbers_copied_from_read_are_not_written(call, work):
    (work / "a").write_text("x\n\ny\n")
    shown = await call("Read", path="a")
    await call("Write", path="a", content=shown.replace("y", "z") + "\n")
    assert (work / "a").read_text() == "x\n\nz\n"


@pytest.mark.parametrize(
    ("path", "content", "warning"),
    [
        ("a.js", "// one\\nlet a = 1\\n", "literal \\n"),
        ("a.js", "```js\nlet a = 1\n```\n", "fence"),
        ("a.js", "log('a\\n', \"b\\n\")\n", None),
        ("a.md", "```js\nlet a = 1\n```\n", None),
    ],
)
async def test_content_that_is_still_escaped_or_fenced_is_noted(call, path, content, warning):
    result = await call("Write", path=path, content=content)
    assert warning in result if warning else result.endswith(" -0).")


RATES = "import math\nRATE = 5\n\n\ndef cost(n):\n    return math.ceil(n * RATE)\n"


async def test_dropping_a_name_that_is_still_used_is_questioned(call, work):
    (work / "a.py").write_text(RATES)
    await call("Read", path="a.py")
    with pytest.raises(ToolError, match="`RATE`, `math`, which the file still uses") as refusal:
        await call("Write", path="a.py", content=RATES[RATES.index("def") :])
    assert "import math\nRATE = 5\n" in str(refusal.value)
    assert (work / "a.py").read_text() == RATES


@pytest.mark.parametrize(
    "content",
    [
        RATES.replace("RATE = 5", "from rates import RATE"),
        RATES.replace("RATE = 5", "from rates import *"),
        RATES.replace("RATE = 5\n", "").replace("(n)", "(n, RATE=5)"),
        RATES.replace("RATE = 5\n", "").replace("RATE", "5"),
    ],
)
async def test_a_name_may_move_or_go_with_its_uses(call, work, content):
    (work / "a.py").write_text(RATES)
    await call("Read", path="a.py")
    await call("Write", path="a.py", content=content)
    assert (work / "a.py").read_text() == content


async def test_lost_lines_are_quoted_once(call, work):
    (work / "a.py").write_text("class A:\n    def f(self):\n        return 1\n")
    await call("Read", path="a.py")
    with pytest.raises(ToolError) as refusal:
        await call("Write", path="a.py", content="x = 1\n")
    assert str(refusal.value).count("return 1") == 1
