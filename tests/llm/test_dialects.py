"""What real servers and gateways send that the protocols' own documents do not foresee."""

import gzip
import json
import time
import zlib

import pytest

from tests.llm.test_client import CHUNKED, HELLO, OPEN, failure, fragment, sse
from wirecode.llm import chat, http
from wirecode.llm.errors import ProviderError
from wirecode.testing import Reply, ScriptedModel

WHOLE = '{"a":1}'
ONE_CALL = {
    "again at the next index": [(0, "x", "A", WHOLE), (1, "x", "A", '{"a": 1}')],
    "again at its index": [(0, "x", "A", WHOLE), (0, "x", "A", WHOLE)],
    "again with no id": [(0, "x", "A", WHOLE), (0, None, "A", WHOLE)],
    "again with no id, at the next index": [(0, "x", "A", WHOLE), (1, None, "A", WHOLE)],
    "all so far in each piece": [(0, "x", "A", '{"a'), (0, "", "", '{"a":'), (0, "", "", WHOLE)],
    "again in pieces": [(0, "x", "A", WHOLE), (0, "x", "A", ""), (0, "", "", WHOLE)],
    "a new id each time": [(0, "x", "A", ""), (0, "y", "", '{"a"'), (0, "z", None, ":1}")],
    "a new id and the name": [(0, "x", "A", ""), (0, "y", "A", '{"a"'), (0, "z", "A", ":1}")],
    "a second id": [(0, "x", "A", '{"a"'), (0, "y", "", ":1"), (0, "y", "", "}")],
    "a new index each time": [(0, "x", "A", '{"a"'), (1, "", "", ":1"), (2, "", "", "}")],
    "whole at the end": [(0, "x", "A", '{"a"'), (0, "", "", ":1}"), (0, "", "", WHOLE)],
    "empty first": [(0, "x", "A", "{}"), (0, "", "", '{"a"'), (0, "", "", ":1}")],
    "empty first, named twice": [(0, "x", "A", "{}"), (0, "x", "A", WHOLE)],
    "empty last": [(0, "x", "A", WHOLE), (0, "", "", "{}")],
    "the name late": [(0, "x", "", ""), (0, "", "A", WHOLE)],
}


@pytest.mark.parametrize("fragments", ONE_CALL.values(), ids=ONE_CALL)
async def test_one_call_stays_one_call(wire, ask, fragments):
    wire.whole(sse(*(fragment(*each) for each in fragments)))
    (call,) = (await ask(wire.url)).message.calls
    assert (call.id, call.name, call.parse()) == ("x", "A", {"a": 1})


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "x", "A", WHOLE), (1, "y", "A", WHOLE)],
        [(0, "x", "A", WHOLE), (0, "y", "A", WHOLE)],
        [(0, "x", "A", WHOLE), (1, "x", "A", '{"a":2}')],
        [(0, None, "A", WHOLE), (1, None, "A", WHOLE)],
    ],
)
async def test_two_calls_stay_two(wire, ask, fragments):
    wire.whole(sse(*(fragment(*each) for each in fragments)))
    calls = (await ask(wire.url)).message.calls
    assert [call.arguments for call in calls] == [each[3] for each in fragments]


def says(text, **more):
    return {"choices": [{"delta": {"content": text}, **more}]}


AMONG_TEXT = {
    "more text": says("data: é"),
    "half a character": says("\ud83d"),
    "a finish": says("b", finish_reason="length"),
    "usage": says("b") | {"usage": {"prompt_tokens": 7}},
    "usage in the choice": says("b", usage={"prompt_tokens": 7}),
    "an error": says("b") | {"error": {"message": "no"}},
    "an error in the choice": says("b", error={"message": "no"}),
    "an error's type": says("b") | {"type": "error"},
    "reasoning": {"choices": [{"delta": {"content": "b", "reasoning": "hm"}}]},
    "two choices": {"choices": says("b")["choices"] * 2},
}


@pytest.mark.parametrize("event", AMONG_TEXT.values(), ids=AMONG_TEXT)
def test_an_event_means_the_same_in_a_burst_of_text_as_alone(event):
    events = [says("a"), says("a"), event, says("c"), says("c", finish_reason="stop")]
    lines = [f"data: {json.dumps(each)}\n\n".encode() for each in events]

    def outcome(reads):
        stream = chat.Stream({})
        try:
            for data in reads:
                stream.feed(data)
            return stream.reply()
        except ProviderError as error:
            return str(error)

    assert outcome([b"".join(lines)]) == outcome(lines)


@pytest.mark.parametrize("type", ["openai", "openai_responses", "anthropic", "google-genai"])
async def test_an_unknown_finish_is_never_success(ask, type):
    with ScriptedModel(Reply("First I will chan", finish="melted")) as model:
        error = await failure(ask(model.url, type))
    assert error.kind == "transient"
    assert "melted" in str(error)


async def test_other_words_for_known_finishes(wire, ask):
    for word, finish in ("sensitive", "filtered"), ("eos", "completed"), ("STOP", "completed"):
        wire.whole(sse({"content": "hello"}, finish=word))
        assert (await ask(wire.url)).finish == finish
    wire.whole(sse({"content": "hel"}, finish="insufficient_system_resource"))
    assert (await failure(ask(wire.url))).busy


def events(*each):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in each).encode()


def choice(**fields):
    return events({"choices": [fields]})


def candidate(part, finish=None):
    return {"candidates": [{"content": {"parts": [part]}, "finishReason": finish}]}


def stop_reason(word):
    return {"type": "message_delta", "delta": {"stop_reason": word}}


HALF = sse({"content": "First I will chan"}, finish=None)
TEXT_DELTA = {"type": "response.output_text.delta", "output_index": 0, "delta": "First I"}


@pytest.mark.parametrize(
    ("type", "stream"),
    [
        ("openai", HALF + sse(finish="length") + sse()),
        ("openai", HALF + choice(finish_reason="stop", native_finish_reason="MAX_TOKENS")),
        ("anthropic", events(stop_reason("max_tokens"), stop_reason("end_turn"))),
        ("google-genai", events(candidate({"text": "a"}, "MAX_TOKENS"), candidate({}, "STOP"))),
    ],
)
async def test_a_gateways_stop_does_not_hide_a_cut(wire, ask, type, stream):
    wire.whole(stream)
    assert (await ask(wire.url, type)).finish == "truncated"


@pytest.mark.parametrize(
    ("type", "stream"),
    [
        ("openai", HALF + sse(finish="abort") + sse()),
        ("openai", HALF + choice(finish_reason="stop", native_finish_reason="network_error")),
        ("openai", HALF + choice(finish_reason="stop", error={"message": "gone", "code": 502})),
        (
            "openai_responses",
            events(
                TEXT_DELTA, {"type": "response.completed", "response": {"status": "incomplete"}}
            ),
        ),
    ],
)
async def test_a_gateways_stop_does_not_hide_a_fault(wire, ask, type, stream):
    wire.whole(stream)
    assert (await failure(ask(wire.url, type))).kind == "transient"


async def test_a_placeholder_or_an_upstreams_own_word_spoils_no_reply(wire, ask):
    ending = choice(finish_reason="stop", native_finish_reason="all_done")
    wire.whole(sse({"content": "hello"}, finish="null") + ending)
    assert (await ask(wire.url)).finish == "completed"


async def test_a_call_without_an_id_is_known_again_by_its_signature(wire, ask):
    unsigned = {"functionCall": {"name": "A", "args": {"a": 1}}}
    signed = unsigned | {"thoughtSignature": "c2ln"}
    for second, count in (signed, 1), (unsigned, 2):
        wire.whole(events(candidate(signed), candidate(second, "STOP")))
        assert len((await ask(wire.url, "google-genai")).message.calls) == count


async def test_nested_arguments_are_not_taken_for_a_restatement(wire, ask):
    wire.whole(sse(fragment(0, "x", "A", '{"a":'), fragment(0, "", "", '{"a":1}}')))
    assert (await ask(wire.url)).message.calls[0].parse() == {"a": {"a": 1}}


def in_pieces(data):
    return [step for at in range(0, len(data), 7) for step in (data[at : at + 7], 0.001)]


PACKED = b"HTTP/1.1 200 OK\r\ncontent-encoding: %b\r\n\r\n"
CHUNKS = b"%x\r\n%b\r\n0\r\n\r\n" % (len(HELLO), HELLO)
RESPONSES = {
    "byte-order mark": [OPEN, b"\xef", 0.01, b"\xbb\xbf" + HELLO],
    "CR alone": [OPEN, *in_pieces(HELLO.replace(b"\n", b"\r"))],
    "pings": [OPEN, b"data: ping\n\ndata: null\n\ndata: [keep-alive]\n\nping\n\n", HELLO],
    "gzip": [PACKED % b"gzip", *in_pieces(gzip.compress(HELLO))],
    "deflate": [PACKED % b"deflate", zlib.compress(HELLO)],
    "folded header": [b"HTTP/1.1 200 OK\r\nx-note: one\r\n two\r\n\r\n", HELLO],
    "bare LF": [b"HTTP/1.1 200 OK\nx-note: one\n\n", HELLO],
    "length beside chunks": [CHUNKED[:-2] + b"content-length: 5\r\n\r\n", CHUNKS],
}


@pytest.mark.parametrize("steps", RESPONSES.values(), ids=RESPONSES)
async def test_an_unusual_response_is_read(wire, ask, steps):
    wire.answers.append([*steps, None])
    assert (await ask(wire.url)).message.text == "hello"


async def test_compression_hides_neither_an_error_nor_a_size(wire, ask, monkeypatch):
    monkeypatch.setattr(http, "MAX_RESPONSE", 1 << 20)
    wire.whole(gzip.compress(b'{"error": "no such model"}'), 404, {"content-encoding": "gzip"})
    wire.whole(gzip.compress(b"x" * (2 << 20)), 200, {"content-encoding": "gzip"})
    wire.whole(b"\x1b\x03", 200, {"content-encoding": "br"})
    for words in "no such model", "larger than 1 MiB", "compressed with br":
        assert words in str(await failure(ask(wire.url)))


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("Input is too long for requested model.", 0),
        ("tokens to keep from the initial prompt is greater than the context length", 0),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192),
        ("Input length 9000 exceeds the maximum allowed input length of 8,000 tokens.", 8000),
        ("invalid params, context window exceeds limit", 0),
        ("Prompt exceeds max length", 0),
        ("Range of input length should be [1, 30720]", 30_720),
        ("litellm.ContextWindowExceededError: Max Input Tokens=8192, Got=9000", 8192),
        ("The request exceeds the model's context window", 0),
        ("prompt token count of 70000 exceeds the limit of 64000", 64_000),
        ("Your current plan supports only k3 up to 256K context.", 256_000),
    ],
)
async def test_an_overflow_is_known_in_each_servers_words(wire, ask, words, window):
    wire.whole({"error": {"message": words}}, 401 if "plan" in words else 400)
    error = await failure(ask(wire.url))
    assert (error.kind, error.window) == ("overflow", window)


@pytest.mark.parametrize(
    ("said", "kind", "wait"),
    [
        ("request reached organization TPD rate limit, current: 1505241", "quota", None),
        ("Rate limit on tokens per day (TPD). Please try again in 7m12.5s.", "quota", 432.5),
        ("Rate limit on tokens per min (TPM). Please try again in 644ms.", "transient", 0.644),
        ("Too many tokens, please wait before trying again.", "transient", None),
        ({"type": "usage_limit_reached", "resets_in_seconds": 3600}, "quota", 3600),
    ],
)
async def test_a_limit_says_whether_and_when_it_ends(wire, ask, said, kind, wait):
    wire.whole({"error": said}, 429)
    error = await failure(ask(wire.url))
    assert (error.kind, error.retry_after) == (kind, pytest.approx(wait))


async def test_a_limit_may_name_the_moment_of_its_end(wire, ask):
    end = int(time.time()) + 7200
    date = time.strftime("%Y-%m-%d at %H:%M UTC", time.gmtime(end))
    wire.whole({"error": f"You have reached your usage limits. Access returns on {date}."}, 400)
    wire.whole({"error": "free-models-per-day"}, 429, {"x-ratelimit-reset": end * 1000})
    for _ in range(2):
        assert (await failure(ask(wire.url))).retry_after == pytest.approx(7200, abs=600)


async def test_a_refused_key_is_no_outage_however_a_gateway_wraps_it(wire, ask):
    wire.whole(events({"error": {"message": "Unauthorized", "code": "401"}}))
    wire.whole({"error": {"message": "AuthenticationError: Incorrect API key provided"}}, 500)
    for _ in range(2):
        assert (await failure(ask(wire.url))).kind == "auth"
