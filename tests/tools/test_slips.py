"""What a call means when it is not written as offered."""
# ruff: noqa: E501, SIM905

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from wirecode.features.table import features
from wirecode.llm.messages import ToolSpec
from wirecode.tools import builtin, table
from wirecode.tools.base import Dialect, ToolError
from wirecode.tools.slips import meant, understand

FROM_FEATURES = [entry for feature in features() for entry in feature.tools]
TOOLS = {entry.name: table.build(entry) for entry in [*builtin.BUILTIN, *FROM_FEATURES]}
EVERY_TOOL = TOOLS | {entry.name: table.build(entry) for entry in builtin.UNLISTED}
EDIT = {"path": "a", "old_string": "x", "new_string": "y"}
PATCH = "*** Begin Patch\n*** Delete File: a\n*** End Patch"


def outside(name, properties=None, aliases=(), **schema):
    spec = ToolSpec(name, "", {"type": "object", "properties": properties or {}, **schema})
    tool = replace(TOOLS["Read"], spec=spec, parse=dict, dialect=lambda: Dialect(names=aliases))
    return {name: tool}


def read(name, arguments, tools=TOOLS):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    tool, arguments = understand(name, text, tools)
    tool.parse(arguments)
    return tool.spec.name, arguments


@pytest.mark.parametrize(
    "written",
    [" Read", "read", "READ\n", "functions.Read", "functions.read_file:0", "Read<|channel|>x"],
)
def test_a_mangled_name_means_the_tool(written):
    assert meant(written, TOOLS) == "Read"


def test_no_two_tools_share_an_alias():
    for name, tool in EVERY_TOOL.items():
        assert {meant(alias, TOOLS) for alias in (name, *tool.dialect().names)} == {name}


def test_a_real_tool_beats_an_alias():
    tools = TOOLS | outside("shell") | outside("apply_patch") | outside("read")
    written = ["shell", "Shell", "functions.shell", "read", "Read", "READ"]
    assert [meant(name, tools) for name in written] == [*["shell"] * 3, "read", "Read", None]
    assert understand("apply_patch", "{}", tools)[0] is tools["apply_patch"]


def test_an_alias_never_reaches_a_tool_that_was_not_given():
    tools = {name: TOOLS[name] for name in ("Read", "Bash")} | outside(
        "mcp__s__write", {}, ["write"]
    )
    for name in ("write_file", "Write", "edit", "apply_patch", "MultiEdit", "LS", "Task", ""):
        assert meant(name, tools) is None
    with pytest.raises(ToolError, match="needs Write"):
        read("str_replace_editor", {"command": "create", "path": "a", "file_text": ""}, tools)
    with pytest.raises(ToolError, match="needs apply_patch"):
        read("Bash", {"command": f"apply_patch <<'E'\n{PATCH}\nE"}, tools)


def test_a_name_with_two_meanings_is_refused():
    with pytest.raises(ToolError, match="could mean Read or mcp__fs__read_file"):
        read("read_file", {}, TOOLS | outside("mcp__fs__read_file", {}, ["read_file"]))


LINES = ("Read", {"path": "a", "line_offset": 3, "n_lines": 2})
TODO = ("TodoList", {"todos": [{"title": "t", "status": "done"}]})
# fmt: off
SLIPS = [
    ("Read", {"file_path": "a", "offset": 3, "limit": "2"}, LINES),
    ("read_file", {"filePath": "a", "startLine": "3", "endLine": 4}, LINES),
    ("str_replace_editor", {"command": "view", "path": "a", "view_range": "[3, 4]"}, LINES),
    ("Read", {"path": "a", "file_path": "a", "filename": ""}, ("Read", {"path": "a"})),
    ("text_editor", {"command": "create", "path": "a", "file_text": ""}, ("Write", {"path": "a", "content": ""})),
    ("text_editor", {"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"}, ("Edit", EDIT)),
    ("write", {"path": "a", "content": {"b": 1}}, ("Write", {"path": "a", "content": '{\n  "b": 1\n}'})),
    ("write", {"path": "a", "content": '"\\n"'}, ("Write", {"path": "a", "content": '"\\n"'})),
    ("edit", {"path": "a", "oldText": "x", "newText": "y"}, ("Edit", EDIT)),
    ("replace", EDIT | {"instruction": "why", "expected_replacements": 1}, ("Edit", EDIT)),
    ("edit", {"path": "a", "edits": '[{"oldText": "x", "newText": "y"}]'}, ("MultiEdit", {"path": "a", "edits": [{"old_string": "x", "new_string": "y"}]})),
    ("replace_in_file", {"path": "a", "diff": "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"}, ("MultiEdit", {"path": "a", "edits": [{"old_string": "x", "new_string": "y"}]})),
    ("Grep", {"pattern": "a.", "include": "*.c", "context": 2, "literal": True}, ("Grep", {"pattern": "a\\.", "glob": "*.c", "-C": 2, "output_mode": "content"})),
    ("Grep", {"pattern": 404, "output_mode": "count", "case_sensitive": "False"}, ("Grep", {"pattern": "404", "output_mode": "count_matches", "-i": True})),
    ("list_files", {"path": "a", "recursive": "true"}, ("Glob", {"pattern": "*", "path": "a"})),
    ("shell", {"command": ["bash", "-lc", "a | b"], "workdir": "w", "timeout_ms": 500}, ("Bash", {"command": "a | b", "cwd": "w", "timeout": 0.5})),
    ("Bash", {"cmd": ["echo", "a b", "$c"], "background": 1}, ("Bash", {"command": "echo 'a b' '$c'", "run_in_background": True})),
    ("Bash", {"command": '["ls","-la"]'}, ("Bash", {"command": "ls -la"})),
    ("shell", {"command": '[ "a" ]'}, ("Bash", {"command": '[ "a" ]'})),
    ("Bash", {"command": f"cat <<'EOF' | apply_patch\n{PATCH}\nEOF"}, ("apply_patch", {"input": PATCH})),
    ("shell", {"command": ["apply_patch", PATCH]}, ("apply_patch", {"input": PATCH})),
    ("apply_patch", {"command": ["apply_patch", PATCH]}, ("apply_patch", {"input": PATCH})),
    ("apply_patch", {"patch": PATCH}, ("apply_patch", {"input": PATCH})),
    ("apply_patch", PATCH, ("apply_patch", {"input": PATCH})),
    ("apply_patch", json.dumps(PATCH), ("apply_patch", {"input": PATCH})),
    ("Bash", {"command": f"cd 'b c' && apply_patch <<E\n{PATCH}\nE\n", "cwd": "w"}, ("apply_patch", {"input": PATCH.replace(": a", ": w/b c/a")})),
    ("Bash", {"command": f"cat <<E\n{PATCH}\nE"}, ("Bash", {"command": f"cat <<E\n{PATCH}\nE"})),
    ("TodoWrite", {"todos": [{"id": "1", "content": "t", "activeForm": "T", "status": "completed"}]}, TODO),
    ("TodoList", {"todos": '[{"title": "t", "status": "Done"},]'}, TODO),
    ("update_plan", {"explanation": "e", "plan": [{"step": "t", "status": "completed"}]}, TODO),
    ("write_todos", {"todos": [{"description": "t", "status": "completed"}]}, TODO),
    ("WebFetch", {"url": "u", "prompt": "p"}, ("FetchURL", {"url": "u"})),
    ("BashOutput", {"bash_id": "task-1"}, ("TaskOutput", {"task_id": "task-1"})),
    ("TaskOutput", {"task_id": "t", "block": True, "timeout": 30000}, ("WaitFor", {"task_id": "t", "timeout": 30})),
    ("KillShell", {"shell_id": "t"}, ("TaskStop", {"task_id": "t"})),
]
AMBIGUOUS = [
    ("Read", {"path": "a", "file_path": "b"}, "`path` and `file_path` both mean `path`"),
    ("Read", '{"path": "a", "path": "b"}', "given twice"),
    ("Read", '{"path": "a"}{"path": "b"}', "one call for each"),
    ("Read", '{"path": "a"', "not valid JSON"),
    ("Read", {"path": "a", "end_line": 9, "limit": 2}, "disagree"),
    ("Read", {"path": "a", "start_line": 5, "end_line": 2}, "no range"),
    ("Read", {"path": "a", "this": 1, "that": 2}, "Unknown fields `this`, `that`"),
    ("text_editor", {"command": "undo_edit", "path": "a"}, "no command 'undo_edit'"),
    ("Write", {"path": "a", "content": ["x", "y"]}, "Expected `str`"),
    ("Write", {"path": "a", "content": None}, "missing required field"),
    ("Edit", EDIT | {"expected_replacements": 2}, "expected_replacements"),
    ("Grep", {"pattern": "a", "-c": True}, "Unknown field `-c`"),
    ("Grep", r'{"pattern": "\bx\d"}', "not valid JSON"),
    ("Bash", {"command": "ls", "env": {"A": "b"}}, "Unknown field `env`"),
    ("Bash", {"command": ["ls", "|", "wc"]}, "two meanings"),
    ("Bash", {"command": f"apply_patch <<E\n{PATCH}\nE\nmake"}, "whole command"),
]
# fmt: on


@pytest.mark.parametrize(("name", "arguments", "expected"), SLIPS)
def test_a_slip_with_one_meaning_is_taken(name, arguments, expected):
    assert read(name, arguments) == expected


@pytest.mark.parametrize(("name", "arguments", "error"), AMBIGUOUS)
def test_a_slip_with_two_meanings_is_refused(name, arguments, error):
    with pytest.raises(ToolError, match=error):
        read(name, arguments)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps('{"path": "a,}", "n_lines": 2}'),
        json.dumps(json.dumps('{"path": "a,}", "n_lines": 2}')),
        '{"path": "a,}", "n_lines": 2.0,\n}',
        '{}{"path": "a,}"} {"n_lines": 2}',
        '{"path": "a,}", "n_lines": 2}' * 2,
        "{'path': 'a,}', 'n_lines': 2, 'max_chars': None}",
        '```json\n{"path": "a,}", "n_lines": 2}\n```',
        '[{"path": "a,}", "n_lines": 2}]',
        '{"name": "Read", "arguments": {"path": "a,}", "n_lines": 2}}',
    ],
)
def test_loose_json_is_read(text):
    assert read("Read", text) == ("Read", {"path": "a,}", "n_lines": 2})


def test_backslashes_that_were_never_escaped_stay():
    assert read("Grep", r'{"pattern": "\d+\.\w"}')[1]["pattern"] == r"\d+\.\w"


@pytest.mark.parametrize(
    ("timeout", "background", "seconds"),
    [
        (600, False, 600),
        (2000, False, 2),
        (1800, False, 1800),
        ("120000", False, 120),
        (2000, True, 2000),
        (600_000, True, 600),
    ],
)
def test_milliseconds_are_told_from_seconds(timeout, background, seconds):
    arguments = {"command": "x", "timeout": timeout, "run_in_background": background}
    assert read("Bash", arguments)[1]["timeout"] == seconds


@given(st.lists(st.text("ab '\"$\\;*\n"), min_size=2))
def test_a_list_of_words_reaches_the_program_as_those_words(words):
    assert shlex.split(read("Bash", {"command": words})[1]["command"]) == words


def test_any_schema_drives_the_repair_and_valid_values_stay():
    properties = {
        "depth": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "label": {"type": "string", "pattern": "^[a-z]+$"},
        "note": {"type": "string"},
        "due": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "id": {"type": ["string", "integer"]},
        "env": {"type": "object", "additionalProperties": True},
    }
    tools = outside("t", properties)
    slipped = {"Depth": "3", "tags": '["x"]', "label": "", "note": None, "due": "4"}
    assert read("t", slipped, tools)[1] == {"depth": 3, "tags": ["x"], "due": 4}
    valid = {"note": "", "due": None, "id": "7", "env": {"a_b": "1", "aB": None}, "more": "2"}
    unclear = {"tags": "x, y", "depth": "1.5"}
    assert [read("t", each, tools)[1] for each in (valid, unclear)] == [valid, unclear]


KEYS = st.sampled_from(
    "path command edits diff todos timeout view_range end_line offset input pattern literal".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('{}[]",:1a\\ '),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_any_arguments_give_a_call_or_an_error_for_the_model(value):
    for name in EVERY_TOOL:
        try:
            assert read(name, value)[0] in EVERY_TOOL
        except ToolError as error:
            assert "rguments" in str(error)
