import json
import urllib.error
import urllib.request

import httpx2
import pytest

from wirecode.testing import Call, Fail, Reply, ScriptedModel

HI = {"role": "user", "content": "hi"}
REPLY = Reply(
    "Let me look.",
    "A file is needed.",
    [Call("Read", {"path": "a"}), Call("Read", {"path": "b"})],
    usage={"input": 100, "output": 7, "cache_read": 60},
)
ARGUMENTS = [{"path": "a"}, {"path": "b"}]


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def direct(monkeypatch):
    """An HTTP client for the SDKs, which would otherwise read keys and proxies from the shell."""
    monkeypatch.setattr("os.environ", {})
    with httpx2.Client(trust_env=False) as client:
        yield client


def post(model, route="/chat/completions", **body):
    data = json.dumps({"model": "m", "max_tokens": 99, **body}).encode()
    request = urllib.request.Request(model.url + route, data, {"anthropic-version": "1"})
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        return error


def test_the_openai_sdk_reads_both_of_its_protocols(model, direct):
    import openai

    model.add(REPLY, REPLY)
    sdk = openai.OpenAI(api_key="k", base_url=model.url, http_client=direct)
    with sdk.chat.completions.stream(model="m", messages=[HI]) as stream:
        chat = stream.get_final_completion()
    message = chat.choices[0].message
    assert (message.content, message.reasoning_content) == (REPLY.text, REPLY.thinking)
    assert [json.loads(call.function.arguments) for call in message.tool_calls] == ARGUMENTS
    assert chat.usage.prompt_tokens_details.cached_tokens == 60

    with sdk.responses.stream(model="m", input="hi") as stream:
        response = stream.get_final_response()
    assert (response.output_text, response.output[0].summary[0].text) == (
        REPLY.text,
        REPLY.thinking,
    )
    assert [json.loads(item.arguments) for item in response.output[2:]] == ARGUMENTS


def test_responses_tools_need_not_be_functions(model):
    model.add("ok")
    tools = [{"type": "custom", "name": "apply_patch"}, {"type": "web_search"}]
    with post(model, "/responses", input="hi", tools=tools) as response:
        assert response.status == 200 and model.requests[0].tools == ["apply_patch"]


def test_the_anthropic_sdk_reads_it(model, direct):
    import anthropic

    model.add(REPLY)
    sdk = anthropic.Anthropic(api_key="k", base_url=model.url[:-3], http_client=direct)
    with sdk.messages.stream(model="m", max_tokens=99, messages=[HI]) as stream:
        message = stream.get_final_message()
    thinking, text, *calls = message.content
    assert (text.text, thinking.thinking) == (REPLY.text, REPLY.thinking)
    assert [call.input for call in calls] == ARGUMENTS
    assert (message.stop_reason, message.usage.input_tokens) == ("tool_use", 40)


def test_the_google_sdk_reads_it(model, direct):
    from google import genai

    model.add(REPLY)
    options = {"base_url": model.url[:-3], "httpx_client": direct}
    sdk = genai.Client(api_key="k", vertexai=False, http_options=options)
    chunks = list(sdk.models.generate_content_stream(model="m", contents="hi"))
    parts = [part for chunk in chunks for part in chunk.parts]
    assert "".join(part.text or "" for part in parts if not part.thought) == REPLY.text
    assert [call.args for call in chunks[-1].function_calls] == ARGUMENTS
    assert model.requests[0].user_texts == ["hi"]


def test_the_queue_answers_first_then_the_script(model):
    model.add(Fail(429, "slow down", {"retry-after": "3"}), "queued")
    assert post(model, messages=[HI]).headers["retry-after"] == "3"
    assert b"queued" in post(model, messages=[HI]).read()
    assert b"ran out" in post(model, messages=[HI]).read()
    model.script = lambda request: request.user_texts[-1].upper()
    assert b"HI" in post(model, messages=[HI]).read()
    model.window = 5
    assert b"maximum context length is 5 tokens" in post(model, messages=[HI]).read()
    assert (len(model.requests), model.refused) == (5, [])


def test_a_held_reply_streams_its_text_and_then_waits(model):
    held = model.hold("early")
    response = post(model, messages=[HI])
    assert held.reached.wait(10)
    assert any(b"early" in line for line in response)
    held.release()
    assert b'"finish_reason": "stop"' in response.read()


def calling(*ids, arguments="{}"):
    function = {"name": "Read", "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": id, "function": function} for id in ids]}


def result(id):
    return {"role": "tool", "tool_call_id": id, "content": "ok"}


UNSIGNED = {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}]}
FOREIGN = {"type": "reasoning", "summary": [], "encrypted_content": "other"}
ASKED = {"role": "user", "parts": [{"text": "hi"}]}
CALLED = {"role": "model", "parts": [{"functionCall": {"name": "Read", "args": {}}}]}


@pytest.mark.parametrize(
    ("route", "history", "why"),
    [
        ("/chat/completions", [HI, calling("a")], "not followed by their results"),
        ("/chat/completions", [HI, calling("a"), HI, result("a")], "not followed"),
        ("/chat/completions", [HI, result("a")], "does not answer"),
        ("/chat/completions", [HI, calling("a", "a")], "used twice"),
        ("/chat/completions", [HI, calling("a:0"), result("a:0")], "invalid tool call id"),
        ("/chat/completions", [HI, calling("a", arguments="{"), result("a")], "JSONDecodeError"),
        ("/chat/completions", [HI, {"role": "assistant", "content": ""}, HI], "empty"),
        ("/chat/completions", [{"role": "user", "content": "\ud800"}], "DecodeError"),
        ("/messages", [HI, HI], "alternate"),
        ("/messages", [HI, UNSIGNED, HI], "unsigned"),
        ("/responses", [HI, FOREIGN], "another model"),
        ("/models/m:streamGenerateContent", [ASKED, CALLED, ASKED], "thought_signature"),
    ],
)
def test_a_history_that_a_provider_refuses_is_refused(model, route, history, why):
    model.add("unused")
    assert post(model, route, messages=history, input=history, contents=history).status == 400
    assert why in model.refused[0]
