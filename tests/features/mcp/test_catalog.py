import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirecode.features.mcp.catalog import full_name, offer

TEXT = {"type": "string"}
NAMES = st.lists(st.sampled_from(["a" * 20, *"1_-. /é\n"])).map("".join)


def test_names_are_cleaned_as_in_kimi_code():
    assert full_name("my srv", "do.it") == "mcp__my_srv__do_it"
    assert full_name("a__b", "1 . 2") == "mcp__a_b__1_2"


@given(NAMES, NAMES)
def test_any_name_is_one_that_providers_accept(server, tool):
    first = full_name(server, tool)
    second = full_name(server, tool, {first})
    assert first != second
    assert all(re.fullmatch(r"mcp__[\w-]{1,59}", name, re.ASCII) for name in (first, second))


def test_a_schema_is_sent_without_references_or_not_at_all():
    schema = {"$defs": {"Text": TEXT}, "properties": {"a": {"$ref": "#/$defs/Text", "title": "A"}}}
    sent = {"type": "object", "properties": {"a": TEXT | {"title": "A"}}}
    assert offer({"name": "x", "inputSchema": schema}).parameters == sent
    old = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {"n": {"minimum": 0, "exclusiveMinimum": True}},
    }
    assert offer({"name": "x", "inputSchema": old}).parameters is None


def test_a_schema_cannot_pull_in_a_file(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps({"type": "object"}))
    with pytest.raises(ValueError):
        offer({"name": "x", "inputSchema": {"$ref": (tmp_path / "schema.json").as_uri()}})
