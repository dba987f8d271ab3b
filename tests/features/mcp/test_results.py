import base64
from pathlib import Path

import pytest

from wirecode.tools.base import ToolError

PNG = b"\x89PNG and so on"


def text(value):
    return {"type": "text", "text": value}


def binary(kind, mime, data):
    return {"type": kind, "mimeType": mime, "data": base64.b64encode(data).decode()}


@pytest.fixture
async def session(connect, plain):
    return await connect(s=plain().server)


async def test_every_kind_of_content_reaches_the_model(session):
    content = [
        text("one\u2028line"),
        binary("image", "image/png", PNG),
        binary("image", "image/png", b"damaged"),
        binary("audio", "audio/wav", b"sound"),
        {"type": "resource", "resource": {"uri": "a://b", "text": "embedded"}},
        {"type": "resource_link", "uri": "a://c", "name": "linked"},
    ]
    output = await session.call("mcp__s__reply", content=content, structuredContent={"n": "é"})
    first, damaged, audio, *rest = output.text.split("\n")
    assert first == "one\u2028line"
    assert rest == ["embedded", "[resource_link] a://c | linked", '{"n": "é"}']
    assert (len(output.media), session.images) == (1, [PNG])
    saved = [Path(line.split("saved as ")[1][:-1]).read_bytes() for line in (damaged, audio)]
    assert saved == [b"damaged", b"sound"]
    assert "not shown (not an image)" in damaged


async def test_structured_content_that_repeats_the_text_is_sent_once(session):
    for shown, structured in [('{"a":1,"b":2}', {"b": 2, "a": 1}), ("hi", {"result": "hi"})]:
        reply = {"content": [text(shown)], "structuredContent": structured}
        assert (await session.call("mcp__s__reply", **reply)).text == shown


async def test_half_a_character_does_not_cost_the_result(connect, plain):
    session = await connect(s=plain({"tools": [{"name": "halve"}]}).server)
    assert (await session.call("mcp__s__halve")).text == "cut \ufffd"


async def test_errors_and_malformed_results_fail_only_their_call(session):
    with pytest.raises(ToolError, match=r"^no such row$"):
        await session.call("mcp__s__reply", content=[text("no such row")], isError=True)
    with pytest.raises(ToolError, match="MCP server s"):
        await session.call("mcp__s__reply", content=[{"type": "hologram"}])
    assert (await session.call("mcp__s__reply", content=[])).text == "(no output)"
