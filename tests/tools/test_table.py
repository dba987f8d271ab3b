import enum
import json
import subprocess
import sys
from typing import Any

import jsonschema_rs
import msgspec
import pytest

from wirecode.tools.base import ToolError
from wirecode.tools.table import load, schema

LEAN = ["Read", "Write", "Edit", "Grep", "Glob", "Bash"]
NAMES = [*LEAN, "ReadMediaFile", "FetchURL", "WebSearch"]


def test_schemas_are_small():
    def size(names):
        return sum(len(msgspec.json.encode(load(name).spec)) for name in names)

    assert size(LEAN) < 3800
    assert size(NAMES) < 6000


@pytest.mark.parametrize("name", NAMES)
def test_schemas_use_only_what_every_provider_accepts(name):
    def check(shape):
        assert set(shape) <= {"type", "description", "enum", "items", "properties", "required"}
        assert shape["type"] in ("string", "integer", "number", "boolean", "array", "object")
        for inner in shape.get("properties", {}).values():
            check(inner)

    check(load(name).spec.parameters)
    assert jsonschema_rs.meta.is_valid(load(name).spec.parameters)


def test_building_the_schemas_imports_nothing_heavy(env):
    code = (
        "import json, sys; from wirecode.tools.table import load;"
        f"[load(name) for name in {NAMES}]; print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code], env=env))
    heavy = {"difflib", "PIL", "httpx2", "pathspec", "markdownify", "bs4", "wcmatch", "hashlib"}
    assert not heavy & set(modules)


def test_a_blank_is_absent_and_a_number_may_be_quoted():
    edit = load("Edit").parse({"path": "a", "old_string": "b", "new_string": "", "encoding": ""})
    assert (edit.new_string, edit.encoding) == ("", "utf-8")
    args = load("Grep").parse({"pattern": "5\ud800", "glob": None, "-A": "5", "-i": "true"})
    assert (args.pattern, args.glob, args.after, args.ignore_case) == ("5\ufffd", "", 5, True)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("Read", {"file_path": "a"}, r"Unknown field `file_path` \(known: path, line_offset"),
        ("Read", {"path": None}, "missing required field `path`"),
        ("Read", {"path": "a", "n_lines": "many"}, r"Expected `int`.*n_lines"),
        ("Read", {"path": "a", "n_lines": -1}, ">= 0.*n_lines"),
        ("Write", {"path": "a", "content": "", "mode": "add"}, "'add'.*mode"),
        ("ReadMediaFile", {"path": "a", "region": {"left": 1}}, "`left`.*x, y, width"),
    ],
)
def test_wrong_arguments_are_named(name, arguments, error):
    with pytest.raises(ToolError, match=error):
        load(name).parse(arguments)


def test_a_schema_covers_the_types_that_arguments_have():
    class Colour(enum.Enum):
        RED = "red"

    class Args(msgspec.Struct):
        counts: dict[str, int]
        tags: set[str]
        anything: Any
        colour: Colour
        id: int | str | None

    assert schema(Args)["properties"] == {
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "tags": {"type": "array", "items": {"type": "string"}},
        "anything": {},
        "colour": {"type": "string", "enum": ["red"]},
        "id": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
    }
