"""apply_patch and MultiEdit change all their files or none, and no byte besides."""

import pytest

from wirecode.tools.base import ToolError


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def files(work):
    return {str(p.relative_to(work)): p.read_bytes() for p in work.rglob("*") if p.is_file()}


TWICE = b"def f():\n    x\ndef g():\n    x\n"


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "@@\n-a\n+c\n+d\n b", b"\xef\xbb\xbfc\r\nd\r\nb\r\n"),
        (b"a\nb\r\nc\n\xff", " a\n-b\n+d", b"a\nd\r\nc\n\xff"),
        (b"a\rb\r", "-b\n+c", b"a\rc\r"),
        (b"a\r\nb", " b\n+c", b"a\r\nb\r\nc"),
        (b"a\x0cb\n\nc \n", "@@ -1,3 +1,3 @@\n-a\x0cb\n+d\n\n c\n", b"d\n\nc \n"),
        ("“a”\nb\n".encode(), ' "a"\n-b', "“a”\n".encode()),
        (b"", "+a", b"a\n"),
        (b"a\n", "@@\n+b", b"a\nb\n"),
        (b"a\nc\n", "@@ -1,0 +2,1 @@\n+b", b"a\nb\nc\n"),
        (b"b\n", "@@ -0,0 +1 @@\n+a", b"a\nb\n"),
        (b"f\nx\nf\nx\n", "@@ f\n-x\n@@ f\n-x", b"f\nf\n"),
        (b"f\nx\nf\ny\n", "@@ f\n-x", b"f\nf\ny\n"),
        (b"f\nx\ny\ng\ny\n", "@@ f\n-x\n@@ f\n-y", b"f\ng\ny\n"),
        (TWICE, "@@ def g():\n-    x\n+    y", b"def f():\n    x\ndef g():\n    y\n"),
        (TWICE, "@@ def f\n def f():\n-    x", b"def f():\ndef g():\n    x\n"),
        (TWICE, "@@ def f():\n+    w", b"def f():\n    w\n    x\ndef g():\n    x\n"),
        (TWICE, "-    x\n*** End of File", b"def f():\n    x\ndef g():\n"),
        (TWICE, "@@\n-    x\n@@\n-    x", b"def f():\ndef g():\n"),
        (b"A\nf\nx\nB\nf\nx\n", "@@ B\n@@ f\n-x", b"A\nf\nx\nB\nf\n"),
    ],
)
async def test_only_the_hunks_change(call, work, before, hunks, after):
    (work / "a").write_bytes(before)
    await call("apply_patch", input=patch("*** Update File: a", hunks))
    assert (work / "a").read_bytes() == after


async def test_one_patch_adds_moves_and_deletes(call, work):
    (work / "run").write_text("old\n")
    (work / "run").chmod(0o750)
    (work / "gone").write_text("x\n")
    text = patch(
        "*** Add File: new/a.py\n+def f(:",
        "*** Update File: run\n*** Move to: bin/run\n-old\n+new",
        "*** Delete File: gone",
    )
    result = await call("apply_patch", input=text)
    assert files(work) == {"new/a.py": b"def f(:\n", "bin/run": b"new\n"}
    assert (work / "bin/run").stat().st_mode & 0o777 == 0o750
    assert result.splitlines()[:3] == [
        "Created new/a.py (+1 -0).",
        "Moved run to bin/run (+1 -1).",
        "Deleted gone (+0 -1).",
    ]
    assert "a.py" in result.splitlines()[3]  # its syntax is broken
    assert len(call.action.writes) == 4
    assert call.action.preview == call.output.display and call.output.display.summary == "+2 -2"


@pytest.mark.parametrize(
    ("section", "error"),
    [
        ("*** Update File: b\n-nowhere", "not found"),
        ("*** Update File: b\n-    x", "line 2 and at line 4"),
        ("*** Update File: b\n def f():\n-  x\n+  y", "indented differently"),
        ("*** Update File: b\n@@ def h():\n-    x", "No line is like"),
        ("*** Update File: b\n def f():", "no - or \\+ line"),
        ("*** Update File: b\nx", "Line 6"),
        ("*** Update File: b\n@@ def\n-    x", "line 2 and at line 4"),
        ("*** Update File: b\n@@ def\n+    w", "line 2 and at line 4"),
        ("*** Update File: b\n@@ -9,0 +10 @@\n+w", "past the file's end"),
        ("*** Update File: b\n*** Move to: a", "a exists"),
        ("*** Add File: b\n+x", "exists already"),
        ("*** Delete File: c", "does not exist"),
        ("*** Delete File: link", "symbolic link"),
        ("*** Add File: d\n+x\n*** Add File: d/e\n+x", "No file was changed"),
    ],
)
async def test_a_patch_that_fails_anywhere_changes_nothing(call, work, section, error):
    (work / "a").write_text("1\n")
    (work / "b").write_bytes(TWICE)
    (work / "link").symlink_to("b")
    before = files(work)
    with pytest.raises(ToolError, match=error):
        await call("apply_patch", input=patch("*** Update File: a\n-1\n+2", section))
    assert files(work) == before


@pytest.mark.parametrize(
    ("hunk", "note"),
    [
        ("@@ def f():\n-    return 2\n+    return 3", "outside the block"),
        ("@@ -4,0 +5 @@\n+    return 3", "by its line number"),
        ('-    return "a"\n+    return 3', "apart from quotes"),
        ("@@ def g():\n-    return 2\n+    return 3", None),
    ],
)
async def test_a_hunk_in_a_doubtful_place_shows_its_result(call, work, hunk, note):
    (work / "a").write_text("def f():\n    return “a”\ndef g():\n    return 2\n")
    result = await call("apply_patch", input=patch("*** Update File: a", hunk))
    if note:
        assert note in result and "\t    return 3" in result
    else:
        assert result == "Edited a (+1 -1)."


async def test_adding_over_a_file_is_questioned_as_a_write_is(call, work):
    (work / "a").write_bytes(TWICE)
    await call("Read", path="a")
    with pytest.raises(ToolError, match="would delete `g`"):
        await call("apply_patch", input=patch("*** Add File: a\n+def f():\n+    y"))
    assert files(work) == {"a": TWICE}


async def test_a_pdf_is_not_changed_as_text(call, work):
    (work / "a").write_text("%PDF-1.4\nHello\n")
    with pytest.raises(ToolError, match="is a PDF"):
        await call("apply_patch", input=patch("*** Update File: a\n-Hello\n+Bye"))
    with pytest.raises(ToolError, match="is a PDF"):
        await call("Edit", path="a", old_string="Hello", new_string="Bye")


async def test_a_patch_without_its_end_never_runs(call):
    with pytest.raises(ToolError, match="ends with"):
        await call("apply_patch", input="*** Begin Patch\n*** Add File: a\n+half")


async def test_multi_edit_makes_all_its_edits_or_none(call, work):
    (work / "a").write_bytes(b"one\r\ntwo\r\n")
    edits = [{"old_string": "one", "new_string": "1\n2"}, {"old_string": "2", "new_string": "3"}]
    with pytest.raises(ToolError, match="Edit 3 of 3"):
        await call("MultiEdit", path="a", edits=[*edits, edits[0]])
    assert files(work) == {"a": b"one\r\ntwo\r\n"}
    await call("MultiEdit", path="a", edits=edits)
    assert files(work) == {"a": b"1\r\n3\r\ntwo\r\n"}
