import base64
import io
import json
import os
import re

import pytest
from PIL import Image, ImageColor

from tests.support import KEY
from wirecode.engine.app.live.checks import CHECKS, COLOURS
from wirecode.testing import Call, Fail, Reply


def door(name):
    return Call("look_up_code", {"door": name})


def capable(request):
    """A model that does all that it is asked."""
    question = request.user_texts[-1]
    if request.results:
        return " ".join(request.results)
    if "two tool calls" in question:
        return [door("east"), door("west")]
    if "door" in question:
        return Reply(thinking="It is 397.", calls=[door("397")])
    if "colours" in question:
        encoded = re.search(rb"iVBOR[\w+/=]+", request.body)[0]
        seen = {rgb for _, rgb in Image.open(io.BytesIO(base64.b64decode(encoded))).getcolors()}
        return " ".join(name for name, code in COLOURS.items() if ImageColor.getrgb(code) in seen)
    return Reply("Hello.", usage={"cache_read": 4096 if len(request.user_texts) > 1 else 0})


def table(done):
    rows = re.findall(rf"(?m)^(\w+) +({'|'.join(CHECKS)}) ", done.stdout)
    return {check: level for level, check in rows}


@pytest.mark.parametrize("protocol", ["openai", "openai_responses", "anthropic", "google-genai"])
def test_a_capable_model_passes_every_check(wirecode, configure, model, protocol):
    configure("price = {input = 1, output = 5}", type=protocol)
    model.script = capable
    done = wirecode("doctor", "--live")
    assert (done.returncode, table(done)) == (0, dict.fromkeys(CHECKS, "ok")), done.stdout
    assert "roughly $0.02" in done.stdout.splitlines()[1]
    assert re.search(r"Spent: [\d,]+ tokens, \$0\.0", done.stdout)


def test_a_model_that_only_chats_fails_what_needs_more(wirecode, model):
    model.script = lambda request: "Hello."
    done = wirecode("doctor", "--live")
    expected = dict.fromkeys(CHECKS, "problem") | {"text": "ok", "cache": "warning"}
    assert (done.returncode, table(done)) == (1, expected)


def test_a_result_that_never_reaches_the_model_is_noticed(wirecode, model):
    model.script = lambda request: "It is secret." if request.results else capable(request)
    assert table(wirecode("doctor", "--live"))["tool call"] == "problem"


def test_calls_without_ids_get_some_as_in_a_session(wirecode, model):
    unnamed = [Call("look_up_code", {"door": name}, id="") for name in ("east", "west")]
    model.add("Hello.", unnamed)
    model.script = capable
    assert table(wirecode("doctor", "--live"))["tool call"] == "ok"
    ids = [each["tool_call_id"] for each in model.requests[2].json["messages"][-2:]]
    assert all(ids) and len(set(ids)) == 2


def test_a_refused_key_costs_one_request_and_is_not_saved(wirecode, model, work):
    model.add(Fail(401, f"{KEY} is wrong"))
    done = wirecode("doctor", "--live", "--save", "out.json")
    assert table(done) == dict.fromkeys(CHECKS, "skipped") | {"text": "problem"}
    assert (done.returncode, len(model.requests)) == (1, 1)
    assert KEY not in done.stdout + (work / "out.json").read_text()


def test_what_is_learned_is_said_and_the_exchange_is_saved(wirecode, configure, model, work):
    configure(f'temperature = 0.5\nextra_body = {{note = "{KEY}"}}')
    model.add(Fail(400, "Unsupported parameter: 'temperature' is not supported with this model."))
    model.script = capable
    done = wirecode("doctor", "--live", "--save", "out.json")
    assert (done.returncode, done.stdout.count("does not take temperature")) == (0, 1)
    saved = (work / "out.json").read_text()
    exchanges = [each for result in json.loads(saved)["results"] for each in result["exchanges"]]
    sent = [request.json | {"note": "[key removed]"} for request in model.requests]
    assert [each["request"] for each in exchanges] == sent
    assert "HTTP 400" in exchanges[0]["error"] and exchanges[1]["stream"].startswith("data: ")
    assert KEY not in saved


def test_nothing_is_spent_on_a_mistake_or_without_consent(wirecode, model, work):
    (work / "kept").write_text("mine")
    assert "File exists" in wirecode("doctor", "--live", "--save", "kept").stderr
    assert "need --live" in wirecode("doctor", "--save", "new").stderr
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    done = wirecode("doctor", "--live", stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, "Go ahead?" in done.stderr) == (1, True)
    assert (model.requests, (work / "kept").read_text()) == ([], "mine")
