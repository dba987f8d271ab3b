import re
import subprocess

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from wirecode.tools.base import ToolError
from wirecode.tools.diff import diff
from wirecode.tools.edit import replace
from wirecode.tools.table import load


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nB\nc", b"a\r\nB\nB\nc\r\n"),
        (b"a\r\nb\n", "a\r\n", "a\n", b"a\nb\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"caf\xe9 = 1\n\xff", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n\xff"),
        ("“a” = 1\n“b”\n".encode(), '"a" = 1', '"a" = 2', "“a” = 2\n“b”\n".encode()),
        (b"a  \nb \nc \n", "a\nb", "a\nB", b"a  \nB \nc \n"),
        (b"if:\n\tx\n", "if:\n    x", "if:\n    x\n        y", b"if:\n\tx\n\t\ty\n"),
        ("'a' ‘a’".encode(), "'a'", r"\1", "\\1 ‘a’".encode()),
    ],
)
async def test_only_the_changed_bytes_change(call, work, before, old, new, after):
    (work / "a").write_bytes(before)
    await call("Edit", path="a", old_string=old, new_string=new)
    assert (work / "a").read_bytes() == after
    call.output.display.body.encode()  # raises on a lone surrogate


@given(*[st.text("ab \t\n'.", max_size=size) for size in (30, 3, 3)])
def test_an_exact_match_is_a_plain_replacement(text, old, new):
    assume(old and old in text and not re.search(r"(?m)^[ \t]", text))
    assert replace(text, old, new, everywhere=True)[0] == text.replace(old, new)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-be"])
async def test_a_file_keeps_its_encoding(call, work, encoding):
    (work / "a").write_bytes("你好\r\n世界\r\n".encode(encoding))
    await call("Edit", path="a", old_string="世界", new_string="朋\n友", encoding=encoding)
    assert (work / "a").read_bytes() == "你好\r\n朋\r\n友\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("data", "arguments", "error"),
    [
        (b"x\ny\nx\n", {"old_string": "x"}, "more than once, first at lines 1 and 3"),
        (b"xxx", {"old_string": "xx"}, "more than once"),
        ("‘x’ ‘x’".encode(), {"old_string": "'x'", "replace_all": True}, "more than once"),
        (b"x", {"old_string": ""}, "is empty"),
        (b"z", {"old_string": "z"}, "are the same"),
        (b"", {"old_string": "x"}, "Nothing in the file is like it"),
        (b"\xfe\xff\0x", {"old_string": "x", "encoding": "utf-16"}, "would change other bytes"),
        (b"a\xe9b", {"old_string": "a\ufffdb", "new_string": "c\ufffdd"}, "`encoding`"),
    ],
)
async def test_a_doubtful_edit_changes_nothing(call, work, data, arguments, error):
    (work / "a").write_bytes(data)
    with pytest.raises(ToolError, match=error):
        await call("Edit", path="a", **{"new_string": "z"} | arguments)
    assert (work / "a").read_bytes() == data


async def test_a_miss_shows_the_closest_region(call, work):
    filler = "x = 1\n" * 50
    (work / "a").write_text(f"{filler}def total(items):\n    return sum(items)\n{filler}")
    with pytest.raises(ToolError, match=r"51\tdef total\(items\):\n52\t    return sum") as miss:
        await call("Edit", path="a", old_string="def total(item):\n  return sum()", new_string="")
    assert str(miss.value).count("\n") == 6


async def test_links_and_mode_survive(call, work):
    real = work / "real"
    real.write_text("a a\n")
    real.chmod(0o751)
    (work / "soft").symlink_to("real")
    (work / "hard").hardlink_to(real)
    text = await call("Edit", path="soft", old_string="a", new_string="b", replace_all=True)
    assert text == "Edited soft (+1 -1). Replaced 2 occurrences."
    assert call.action.writes == (str(real.resolve()),)
    assert (work / "soft").is_symlink() and (work / "hard").read_text() == "b b\n"
    assert real.stat().st_mode & 0o777 == 0o751


async def test_a_file_that_an_earlier_call_will_create_still_has_a_preview(call):
    tool = load("Edit")
    args = tool.parse({"path": "later", "old_string": "a", "new_string": "b"})
    assert (await tool.resolve(args, call.context)).preview.body.endswith("-a\n+b\n")


@pytest.mark.parametrize("count", [30, 60_000])
def test_git_can_apply_the_diff(work, env, count):
    before = "".join(f"{n}\n" for n in range(count))
    after = before.replace("\n9\n", "\nnine\n9\n").removesuffix("\n")
    (work / "a").write_text(before)
    patch = diff("./a", before, after, limit=10**7).body
    assert "@@ -7," in patch
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=work, env=env, check=True)
    assert (work / "a").read_text() == after
