"""Sessions that Kimi Code really wrote go on here with the conversation that it would send."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from wirecode import Harness
from wirecode.core.history import UNKNOWN
from wirecode.importer.run import import_kimi
from wirecode.importer.transcript import KEPT
from wirecode.testing.strict import signature

PROBE = "CONTINUE-PROBE"
SAMPLES = Path(os.environ.get("WIRECODE_TEST_DATA", "/nonexistent"), "kimi-sessions")
# What each product adds by itself as it sends.
THEIRS = (
    r"\AWall time: [\d.]+ seconds\n",
    r"\A<system>ERROR: Tool execution failed.</system>\n",
    r"<system-reminder>\n\[compaction-continuation\]\n</system-reminder>",
    r"\[interrupted-tool\]",
)
OURS = (re.escape(UNKNOWN), re.escape(KEPT), "Attached to the tool results above:")
BRIEFINGS = ("Today is ", "<situation>")


def said(text):
    for pattern in (*THEIRS, *OURS):
        text = re.sub(pattern, "", text)
    return re.sub(r"\A<system-reminder>\n(.*)\n</system-reminder>\Z", r"\1", text, flags=re.S)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def conversation(messages):
    """Messages of either protocol as a flat list, up to the new prompt."""
    items = []
    for message in messages:
        role = message["role"]
        content = blocks(message.get("content"))
        if message.get("reasoning_content"):
            items.append(("thinking", message["reasoning_content"]))
        if role == "tool":  # Chat Completions has no images in results, so ours follow them
            whole = "".join(block.get("text", "") for block in content)
            items.append(("result", message["tool_call_id"], said(whole)))
            content = [block for block in content if block["type"] != "text"]
        for block in content if role != "system" else []:
            if PROBE in block.get("text", ""):
                return items
            if block["type"] == "tool_result":
                whole = "".join(each["text"] for each in block["content"])
                items.append(("result", block["tool_use_id"], said(whole)))
            elif block["type"] != "text":
                items.append(block)
            elif words := said(block["text"]):
                items += [] if words.startswith(BRIEFINGS) else [(role, words)]
        for call in message.get("tool_calls", ()):
            function = call["function"]
            items.append(("call", call["id"], function["name"], json.loads(function["arguments"])))
    raise AssertionError("the new prompt was not sent")


@pytest.mark.parametrize("name", sorted(path.parent.name for path in SAMPLES.glob("*/sessions")))
async def test_an_imported_sample_sends_the_expected_conversation(
    name, configure, model, env, work, tmp_path
):
    sample = Path(shutil.copytree(SAMPLES / name, tmp_path / name, copy_function=shutil.copyfile))
    anthropic = name.endswith("anthropic")
    for path in [*sample.rglob("wire.jsonl"), *sample.glob("*.json")] if anthropic else []:
        # The scripted model takes back only its own signature.
        signed = signature("/messages", "scripted")
        path.write_text(path.read_text().replace("c2lnLW1vY2s=", signed))
    alias = '[models.mock]\nprovider = "p"\nmodel = "scripted"\nmax_context_size = 200000\n'
    home = configure(
        alias + 'capabilities = ["image_in", "thinking"]', type="anthropic" if anthropic else "kimi"
    )

    report = import_kimi(str(sample), str(home))
    assert report.lines() == ["Imported 1 session."]
    model.add("Going on.")
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.resume_session(next(sample.glob("sessions/*/*")).name)
        assert await session.run(PROBE) == "Going on."

    (request,) = model.requests
    expected = json.loads(min(sample.glob("expected*.json")).read_text())
    assert conversation(request.json["messages"]) == conversation(expected)
    assert "You are Wirecode" in request.system
