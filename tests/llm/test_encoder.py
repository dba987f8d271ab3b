import itertools
import json
from collections.abc import Iterator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from wirecode.llm.catalogue import describe
from wirecode.llm.encoder import Encoder, output_cap
from wirecode.llm.messages import Media, Message, Text, Think, ToolCall, ToolSpec
from wirecode.llm.model import Access, Model
from wirecode.llm.presets import PRESETS
from wirecode.llm.protocol import adapter_for
from wirecode.llm.schemas import portable
from wirecode.testing import Call, Reply, Request, ScriptedModel, strict

NAMES = {
    "kimi": "kimi-k2.6",
    "openai": "gpt-5",
    "openai_responses": "gpt-5.5",
    "anthropic": "claude-sonnet-5",
    "google-genai": "gemini-3.5-flash",
    "vertexai": "gemini-2.5-pro",
}
CHECKS = {
    "kimi": strict.chat,
    "openai": strict.chat,
    "openai_responses": strict.responses,
    "anthropic": strict.anthropic,
    "google-genai": strict.google,
    "vertexai": strict.google,
}
TOOLS = [ToolSpec("Read", "Reads.", {"type": "object", "properties": {"path": {"type": "string"}}})]
IMAGE = Media("image/png", "pixels")


def model_of(type, url="https://models.example/v1", name=None, **fields):
    name = name or NAMES[type]
    facts = describe(name)
    model = Model("m", type, name, url, facts.window, facts.max_output, "high", facts.capabilities)
    model = replace(model, efforts=facts.efforts, quirks=facts.quirks)
    return replace(model, **fields)


def encoder_of(model):
    return Encoder(model, "Be brief.", TOOLS, "session-1", str.encode)


def body_of(model, *history, room=100_000):
    return json.loads(encoder_of(model).body(history or [user("hi")], 0, room))


def user(text, *media):
    return Message("user", (Text(text), *media))


async def converse(client, server, model, history, stale):
    """One prompt, two parallel calls with reasoning, and an answer. Returns the three bodies."""
    calls = [Call("Read", {"path": "a"}), Call("Read", {"path": "b"})]
    server.add(Reply("Looking.", "First read.", calls), Reply("Done.", "Now answer."), "Bye.")
    encoder = encoder_of(model)
    history.append(user("go", IMAGE))
    for _ in range(3):
        body = encoder.body(history, stale, 100_000)
        reply = await client.generate(model, Access("key"), body, lambda *_: None)
        parts = tuple(
            replace(part, id=f"c{len(history)}_{at}") if isinstance(part, ToolCall) else part
            for at, part in enumerate(reply.message.content)
        )
        history.append(said := Message("assistant", parts))
        answers = [Message("tool", (Text("seen"), IMAGE), call_id=call.id) for call in said.calls]
        history += answers or [user("more")]
    return server.requests[-3:]


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


@pytest.mark.parametrize(("before", "after"), list(itertools.product(NAMES, NAMES)))
async def test_a_session_can_switch_between_any_two_providers(client, server, before, after):
    history = []
    await converse(client, server, model_of(before, server.url, "earlier"), history, 0)
    for kept in history[:4], history[1:4]:  # in mid-turn, and as compaction may leave it
        requests = await converse(client, server, model_of(after, server.url), kept, len(kept))
        plain = after == "kimi" and before not in ("anthropic", "openai_responses")  # unsigned
        assert (b"First read." in requests[0].body) == plain
        assert requests[-1].results == ["seen"] * 4
        assert (requests[-1].system, requests[-1].tools) == ("Be brief.", ["Read"])


@pytest.mark.parametrize("type", NAMES)
async def test_reasoning_goes_back_and_each_request_extends_the_last(client, server, type):
    first, second, third = await converse(client, server, model_of(type, server.url), [], 0)
    for earlier, later in (first, second), (second, third):
        assert later.body.startswith(earlier.body[: earlier.body.rindex(b'],"')])
    assert (b"thoughtSignature" if "gemini" in NAMES[type] else b"First read.") in second.body
    assert b"skip_thought" not in third.body
    assert second.body.count(b"cGl4ZWxz") == 3  # the prompt's image, and one for each result


def assert_kept(sent, parsed):
    """Pydantic drops keys that a type does not name, and checks iterables only when read."""
    if isinstance(sent, dict):
        for key, value in sent.items():
            assert_kept(value, parsed[key])
    elif isinstance(sent, list):
        for pair in zip(
            sent, list(parsed) if isinstance(parsed, Iterator) else parsed, strict=True
        ):
            assert_kept(*pair)


@pytest.mark.parametrize("type", sorted(NAMES.keys() - {"kimi"}))
async def test_requests_fit_the_official_sdks_types(client, server, type):
    history = []
    await converse(client, server, model_of("anthropic", server.url, "earlier"), history, 0)
    requests = await converse(client, server, model_of(type, server.url), history, len(history))
    body = requests[-1].json
    if "gemini" in NAMES[type]:
        from google.genai import types  # these models refuse unknown fields

        config = {**body.pop("generationConfig"), "tools": body.pop("tools")}
        types.GenerateContentConfig.model_validate(config)
        for content in [body.pop("systemInstruction"), *body.pop("contents")]:
            types.Content.model_validate_json(json.dumps(content))
        assert body == {}
        return
    from pydantic import TypeAdapter

    if type == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params
    elif type == "openai":
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsStreaming as Params,
        )

        for message in body["messages"]:  # sent only to servers that sent it first
            message.pop("reasoning_content", None)
    else:
        from openai.types.responses.response_create_params import (
            ResponseCreateParamsStreaming as Params,
        )
    adapter = TypeAdapter(Params)
    assert_kept(body, adapter.validate_python(body))


texts = st.sampled_from(["", " \n", "words", "é\u2028"]).map(Text)
media = st.sampled_from([IMAGE, Media("video/mp4", "film"), Media("image/tiff", "scan")])
arguments = st.sampled_from(
    ["", "{}", '{"a": "x\ny"}', '{"a', "[1]", '{"a": NaN}', '{"a": "\\ud800"}', "[" * 5000]
)
calls = st.tuples(st.sampled_from(["Read", "", "functions.Read:0"]), arguments, st.booleans())
contents = st.lists(texts | media, max_size=2).map(tuple)
steps = contents | st.tuples(
    st.lists(texts | st.just(Think("cut short")), max_size=2), st.lists(calls, max_size=2), contents
).map(list)


@pytest.mark.parametrize("type", NAMES)
@settings(max_examples=40)
@given(steps=st.lists(steps, max_size=6), stale=st.integers(0, 8))
def test_any_history_gives_a_valid_request_whatever_was_cached(type, steps, stale):
    model, history = model_of(type), []
    encoder = encoder_of(model)
    for step in [*steps, (Text("and?"),)]:
        if isinstance(step, tuple):
            history.append(Message("user", step))
        else:
            made = [ToolCall(f"c{len(history)}_{at}", *call) for at, call in enumerate(step[1])]
            history.append(Message("assistant", (*step[0], *made)))
            history += [Message("tool", step[2], call_id=call.id) for call in made]
        body = encoder.body(history, stale, 5000)
        assert body == encoder_of(model).body(history, stale, 5000)
        reading = strict.Reading(Request("", {"anthropic-version": "1"}, body), "")
        CHECKS[type](json.loads(body), reading)
        reading.settled()
    rewound = [user("something else")]
    assert encoder.body(rewound, stale, 5000) == encoder_of(model).body(rewound, stale, 5000)


def test_a_body_that_a_connection_still_holds_is_not_changed_by_the_next():
    model = model_of("openai")
    history = [user("one"), Message("assistant", (Text("yes"),)), user("two")]
    encoder = encoder_of(model)
    unsent = memoryview(encoder.extended(history[:1], 5000))
    assert encoder.extended(history[1:], 5000) == encoder_of(model).body(history, 0, 5000)
    assert unsent == encoder_of(model).body(history[:1], 0, 5000)


def test_old_messages_are_not_encoded_again():
    loaded = []
    encoder = Encoder(model_of("openai"), "", [], "", lambda blob: loaded.append(blob) or b"x")
    history = [user("look", IMAGE)]
    encoder.body(history, 0, 5000)
    loaded.clear()
    encoder.body([*history, Message("assistant", (Text("A cat."),)), user("sure?")], 0, 5000)
    assert loaded == []


def test_media_that_cannot_be_sent_becomes_a_marker(tmp_path):
    blind = body_of(model_of("openai", capabilities=()), user("look", IMAGE))
    assert "image/png left out: this model cannot take it" in blind["messages"][1]["content"]
    lost = Encoder(model_of("openai"), "", [], "", lambda blob: (tmp_path / blob).read_bytes())
    assert b"stored copy is missing" in lost.body([user("look", IMAGE)], 0, 5000)


def test_an_uploaded_video_is_named_only_to_kimi():
    prompt = user("watch", Media("video/mp4", "film", "ms://f1"))
    part = body_of(model_of("kimi"), prompt)["messages"][1]["content"][1]
    assert part == {"type": "video_url", "video_url": {"url": "ms://f1"}}
    part = body_of(model_of("google-genai"), prompt)["contents"][0]["parts"][1]
    assert part == {"inlineData": {"mimeType": "video/mp4", "data": "ZmlsbQ=="}}


async def test_a_paused_turn_is_sent_back_as_it_came(data, wire, ask):
    wire.whole((data / "recordings/anthropic/pause_turn_web_search.sse").read_bytes())
    paused = (await ask(wire.url, "anthropic")).message
    last = body_of(model_of("anthropic"), user("search"), paused)["messages"][-1]
    assert last["role"] == "assistant"
    searches = [block for block in last["content"] if block["type"] == "server_tool_use"]
    assert searches and all(block["input"]["query"] for block in searches)


def test_the_cap_is_the_lesser_of_the_models_limit_and_the_room_left():
    claude = model_of("anthropic")
    assert [output_cap(claude, room) for room in (900_000, 10_000, -5)] == [128_000, 9000, 16]
    assert output_cap(model_of("openai", max_output=0), 900_000) == 0
    kimi = body_of(model_of("kimi"), room=10_000)
    assert kimi["max_completion_tokens"] == 9000 and "max_tokens" not in kimi


def gemini(**thinking):
    return {"generationConfig": {"maxOutputTokens": 9000, "thinkingConfig": thinking}}


@pytest.mark.parametrize(
    ("type", "name", "effort", "fields"),
    [
        ("kimi", None, "on", {"thinking": {"type": "enabled", "keep": "all"}}),
        ("kimi", None, "off", {"thinking": {"type": "disabled"}}),
        ("kimi", "kimi-k3", "medium", {"reasoning_effort": "high", "thinking": None}),
        ("openai", "gpt-5.1", "off", {"reasoning_effort": "none", "max_tokens": None}),
        ("openai", "gpt-4o", "high", {"reasoning_effort": None, "max_tokens": 9000}),
        ("openai", "unknown", "off", {"reasoning_effort": None, "prompt_cache_key": None}),
        ("openai_responses", None, "low", {"reasoning": {"summary": "auto", "effort": "low"}}),
        ("openai_responses", None, "", {"prompt_cache_key": "session-1", "store": False}),
        ("anthropic", None, "max", {"output_config": {"effort": "max"}}),
        ("anthropic", None, "", {"thinking": {"type": "adaptive", "display": "summarized"}}),
        (
            "anthropic",
            "claude-opus-4-8",
            "",
            {"thinking": None, "cache_control": {"type": "ephemeral"}},
        ),
        ("anthropic", "claude-fable-5", "off", {"output_config": {"effort": "low"}}),
        (
            "anthropic",
            "claude-haiku-4-5",
            "high",
            {"thinking": {"type": "enabled", "budget_tokens": 6750}},
        ),
        ("google-genai", None, "low", gemini(includeThoughts=True, thinkingLevel="LOW")),
        ("vertexai", "gemini-2.5-flash", "off", gemini(includeThoughts=False, thinkingBudget=0)),
    ],
)
def test_effort_and_caching_are_spelled_each_providers_way(type, name, effort, fields):
    body = body_of(model_of(type, name=name, effort=effort), room=10_000)
    assert {key: body.get(key) for key in fields} == fields


def test_mistral_gets_short_ids_and_alternating_roles():
    history = [
        user("one"),
        user("two"),
        Message("assistant", (ToolCall("call_1", "Read", "{}"),)),
        Message("tool", (Text("ok"),), call_id="call_1"),
        user("three"),
    ]
    sent = body_of(model_of("openai", options=PRESETS["mistral"].options), *history)["messages"]
    assert [each["role"] for each in sent[1:]] == ["user", "assistant", "tool", "assistant", "user"]
    assert sent[2]["tool_calls"][0]["id"] == sent[3]["tool_call_id"]
    assert sent[3]["tool_call_id"].isalnum() and len(sent[3]["tool_call_id"]) == 9


@pytest.mark.parametrize(
    ("type", "base_url", "location", "start"),
    [
        ("openai", "https://api.openai.com/v1/", "", "https://api.openai.com/v1/responses"),
        ("openai", "https://a.example/v1?v=2", "", "https://a.example/v1/chat/completions?v=2"),
        ("anthropic", "https://a.example/coding", "", "https://a.example/coding/v1/messages"),
        ("google-genai", "https://a.example", "", "https://a.example/v1beta/models/gpt-6:stream"),
        ("vertexai", "", "", "https://aiplatform.googleapis.com/v1beta1/projects/p/locations/glo"),
        ("vertexai", "", "us-east5", "https://us-east5-aiplatform.googleapis.com/v1beta1/"),
        ("vertexai", "", "eu", "https://aiplatform.eu.rep.googleapis.com/v1beta1/"),
    ],
)
def test_endpoints(type, base_url, location, start):
    model = model_of(type, base_url, "gpt-6", options={"project": "p", "location": location})
    assert adapter_for(model).endpoint(model, "")[0].startswith(start)


def test_awkward_schemas_are_made_acceptable():
    node = {"properties": {"next": {"$ref": "#/$defs/Node"}, "tags": {"type": "array"}}}
    schema = {
        "$defs": {"Node": node},
        "properties": {"head": {"$ref": "#/$defs/Node", "description": "First."}},
        "anyOf": [{"properties": {"size": {"enum": [1, 2]}}, "required": ["size"]}],
    }
    fields = {"next": {"type": "object"}, "tags": {"type": "array", "items": {"type": "string"}}}
    assert portable(schema, typed=True) == {
        "type": "object",
        "properties": {
            "size": {"enum": [1, 2], "type": "integer"},
            "head": {"type": "object", "description": "First.", "properties": fields},
        },
    }


def test_a_schema_that_doubles_at_every_level_stays_bounded():
    twice = {
        f"d{n}": {"properties": dict.fromkeys("ab", {"$ref": f"#/$defs/d{n + 1}"})}  # noqa: RUF024
        for n in range(60)
    }
    assert len(json.dumps(portable({"$defs": twice, "$ref": "#/$defs/d0"}))) < 500_000


def test_a_model_that_cannot_stop_thinking_is_not_told_to():
    model = model_of("openai", effort="off", capabilities=("always_thinking",))
    assert "reasoning_effort" not in body_of(model)
    assert body_of(replace(model, options={"off_effort": "low"}))["reasoning_effort"] == "low"


def test_kimi_gets_no_type_beside_a_union_or_against_its_values():
    either = {"type": "object", "description": "One.", "properties": {"a": {"type": "string"}}}
    either["anyOf"] = [{"required": ["a"]}, {"type": "null"}]
    properties = {"either": either, "mode": {"type": "object", "enum": ["move", "copy"]}}
    sent = portable({"properties": properties}, typed=True)["properties"]
    assert sent["either"].keys() == {"description", "anyOf"}
    assert [each["type"] for each in sent["either"]["anyOf"]] == ["object", "null"]
    assert sent["either"]["anyOf"][0]["properties"] == either["properties"]
    assert sent["mode"] == {"type": "string", "enum": ["move", "copy"]}


def test_extra_fields_are_merged_and_never_written_twice():
    extra = {"reasoning": {"summary": "detailed"}, "service_tier": "flex"}
    model = model_of("openai_responses", options={"extra_body": extra})
    assert encoder_of(model).body([user("hi")], 0, 5000).count(b'"reasoning":') == 1
    assert body_of(model)["reasoning"] == {"summary": "detailed", "effort": "high"}
    assert body_of(model)["service_tier"] == "flex"


def test_a_gateways_prefix_does_not_hide_the_model():
    assert "max_completion_tokens" in body_of(model_of("openai", name="azure/gpt-5"))


@pytest.mark.parametrize(("type", "nested"), [("google-genai", True), ("vertexai", False)])
def test_gemini_gets_results_in_a_content_of_their_own(type, nested):
    call = Message("assistant", (ToolCall("c", "Read", "{}"),))
    result = Message("tool", (Text("seen"), IMAGE), call_id="c")
    *_, results, said = body_of(model_of(type), user("look"), call, result, user("and"))["contents"]
    (part,) = results["parts"]
    assert ("parts" in part["functionResponse"]) == nested
    assert len(said["parts"]) == (1 if nested else 2)
