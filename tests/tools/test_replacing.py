"""An edit with a slip in it is put right, or refused with the cause."""

import pytest

from wirecode.tools.base import ToolError
from wirecode.tools.edit import replace

TABS = "def f(x):\n\tfor i in x:\n\t\ta(i)\n\treturn 1\n"
SPACES = "def f(x):\n    if x:\n        return 2\n    return 1\n"
WITH_Y = "def f(x):\n    if x:\n        y = 2\n        return y\n    return 1\n"
WITH_3 = SPACES.replace("2", "3")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (TABS, "    a(i)", "    a(i)\n    b(i)", TABS.replace("a(i)", "a(i)\n\t\tb(i)")),
        (TABS, "  a(i)", "  a(i)\n  b(i)", TABS.replace("a(i)", "a(i)\n\t\tb(i)")),
        (TABS, "\ta(i)", "\ta(i)\n\tb(i)", TABS.replace("a(i)", "a(i)\n\t\tb(i)")),
        (TABS, "    a(i)", "    if i:\n        a(i)", TABS.replace("a(i)", "if i:\n\t\t\ta(i)")),
        (SPACES, "    return 2", "    y = 2\n    return y", WITH_Y),
        (SPACES, "return 2", "y = 2\nreturn y", WITH_Y),
        (SPACES, "            return 2", "            y = 2\n            return y", WITH_Y),
        (SPACES, "if x:\n    return 2", "if x:\n    y = 2\n    return y", WITH_Y),
        (SPACES, "  if x:\n    return 2", "  if x:\n    y = 2\n    return y", WITH_Y),
        (SPACES, "\tif x:\n\t\treturn 2", "\tif x:\n\t\ty = 2\n\t\treturn y", WITH_Y),
        (
            SPACES,
            "return 1",
            "if y:\n    return 1",
            SPACES.replace("return 1", "if y:\n        return 1"),
        ),
        (SPACES, "2\t    if x:\n3\t        return 2", "2\t    if x:\n3\t        return 3", WITH_3),
        (SPACES, "     3→        return 2", "        return 3", WITH_3),
        (SPACES, "        return 2", "3\t        return 3", WITH_3),
        (SPACES, "return 2", "3\t        return 3", WITH_3),
        (SPACES, "        return 2", "        y = 2\n4\t        return y", WITH_Y),
    ],
)
def test_a_slip_with_one_meaning_is_taken_and_the_result_shown(before, old, new, after, end):
    edited, note = replace(before.replace("\n", end), old, new)
    assert edited == after.replace("\n", end)
    assert f"\n4\t{after.splitlines()[3]}" in note


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        (SPACES, "return 2", "y = 2\n        return y"),
        (SPACES, "if x:\n        return 2", "if y:\n        return 2\n    z = 1"),
        (SPACES, "return 1", "if y:\n        return 1"),
        ("id\tname\n", "id\tname\n", "id\tname\n2\tBo\n"),
        ("1\tAl\n", "Al", "Al\n2\tBo"),
    ],
)
def test_a_correct_edit_is_taken_literally_without_a_note(before, old, new):
    assert replace(before, old, new) == (before.replace(old, new), "")


def test_lines_that_leave_the_block_are_written_as_given_and_shown():
    new = "return 1\n\n\ndef g():\n    pass"
    edited, note = replace(SPACES, "return 1", new)
    assert edited == SPACES.replace("return 1", new) and "7\tdef g():" in note


def test_deleting_a_line_takes_all_of_its_indentation():
    assert replace("a:\n    b\n    c\n", "  b\n", "")[0] == "a:\n    c\n"


def test_each_occurrence_gets_the_indentation_of_its_line():
    edited, _ = replace("  a\n    a\n", "a", "b\nc", everywhere=True)
    assert edited == "  b\n  c\n    b\n    c\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "cause"),
    [
        (SPACES, "return 2", "return 2\nprint(x)", "indented by 8 spaces"),
        (TABS, "a(i)", "if i:\n    a(i)", "indented by 2 tabs"),
        (SPACES, "if x:\nreturn 2", "if y:\nreturn 2", "Line 2 is indented by 4 spaces"),
        (TABS, "    a(i)", "    a(i)\nb(i)", "Line 3 is indented by 2 tabs, not by 4 spaces"),
        (SPACES, "          return 2", "        return 2", "only in indentation"),
        ("msg = “hello” – it’s", 'msg = "hello" - it\'s', 'msg = "bye"', "curly"),
        ('M = "He said “yes” – twice"', 'He said "yes"', 'She said "no"', "curly"),
        ("say “a”", 'say "a"', 'say "b", "a"', "curly"),
        ("x = 1\nna\u200bme = 2\n", "name = 2", "z", "Line 2 has U.200B ZERO WIDTH SPACE"),
        ("a\u202fb\n", "a b", "z", "special spaces.*U.202F"),
        ("a b\n", "a\xa0b", "z", "It has U.00A0 NO-BREAK SPACE"),
        ("cafe\u0301 = 1\n", "caf\xe9 = 1", "z", "NFD"),
        ("a\tb\n", "a b", "z", "only in tabs"),
        ("a = 1\n", "a = 1 ", "z", "only in trailing spaces"),
        ("a = 1\r\n", "a = 1\r\r", "z", "CRLF"),
        ("a\n\nb\n", "a\nb", "z", "only in blank lines"),
        (SPACES, "if x:\\n        return 2", "z", "escaped once too often"),
        (SPACES, "2:     if x:\n3:         return 2", "z", "holds line numbers"),
        (SPACES, "if z:\n        return 2", "if x:\n        return 2", "already holds new_string"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, old, new, cause):
    with pytest.raises(ToolError, match=cause):
        replace(text, old, new)


def test_a_placeholder_in_the_place_of_code_is_pointed_out():
    assert "put them back" in replace(SPACES, SPACES, "def g(x):\n    # ... as before\n")[1]


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("it’s\nend\n", "it's\n", "it's\nline  \nbreak\n", "it’s\nline  \nbreak\nend\n"),
        ("it’s\none  \n", "it's\none  \n", "it's\ntwo  \n", "it’s\ntwo  \n"),
        ("a\nb\n", "a \nb", "a \nc", "a\nc\n"),
    ],
)
def test_a_loose_match_keeps_the_trailing_spaces_of_new_lines(before, old, new, after):
    assert replace(before, old, new)[0] == after


@pytest.mark.parametrize("line", ["# ... rest unchanged", "// The rest of it stays the same"])
def test_a_placeholder_is_noted_even_in_a_longer_text(line):
    assert "written as it is" in replace("a\nb\n", "a\nb", f"z\n{line}")[1]


def test_a_long_old_string_in_a_repetitive_file():
    old = "0,\n" * 2000 + "1,"
    with pytest.raises(ToolError, match="not found"):
        replace("0,\n" * 50_000, old, "x")
    assert replace("0,\r\n" * 50_000 + "1,", old, "x")[0] == "0,\r\n" * 48_000 + "x"
