import asyncio
import email
import json
import time
from email.utils import formatdate

import pytest

from wirecode.llm.client import ModelClient
from wirecode.llm.errors import ProviderError
from wirecode.llm.failures import classify
from wirecode.llm.lessons import Omit
from wirecode.llm.model import Access, Model
from wirecode.llm.refusals import lesson_from
from wirecode.testing import Call, Fail, Reply, ScriptedModel

TYPES = ["openai", "openai_responses", "anthropic", "google-genai"]
OPEN = b"HTTP/1.1 200 OK\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"


def sse(*deltas, finish="stop"):
    choices = [{"delta": delta} for delta in deltas]
    if finish:
        choices.append({"finish_reason": finish})
    return "".join(f"data: {json.dumps({'choices': [each]})}\n\n" for each in choices).encode()


def fragment(index, id, name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "function": function}]}


async def failure(asking):
    with pytest.raises(ProviderError) as caught:
        await asking
    return caught.value


HELLO = sse({"content": "hello"})


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "x", "A", '{"a"'), (1, "y", "B", '{"b"'), (0, "", "", ":1}"), (1, None, None, ":2}")],
        [(0, "x", "A", '{"a"'), (0, "", "", ":1}"), (0, "y", "B", '{"b"'), (0, "", "", ":2}")],
        [(0, "x", "A", '{"a"'), (0, "y", "B", '{"b"'), (0, "x", "A", ":1}"), (0, "y", "B", ":2}")],
        [(0, "x", "A", '{"a":1}'), (1, "x", "B", '{"b":2}')],
        [(None, None, "A", {"a": 1}), (None, None, "B", ""), (None, None, None, '{"b":2}')],
    ],
    ids=["interleaved", "one index", "by id", "one id", "neither"],
)
async def test_argument_fragments_reach_the_right_call(wire, ask, fragments):
    wire.whole(sse(*(fragment(*each) for each in fragments)))
    reply = await ask(wire.url)
    assert [(c.name, c.parse()) for c in reply.message.calls] == [("A", {"a": 1}), ("B", {"b": 2})]
    assert reply.finish == "tool_calls"


async def test_a_call_with_no_arguments_yet_is_cut_off_when_the_reply_is(wire, ask):
    for finish in "length", "content_filter", "stop":
        wire.whole(sse(fragment(0, "x", "A", ""), finish=finish))
        assert (await ask(wire.url)).message.calls[0].cut_off == (finish != "stop")


async def test_split_surrogates_are_joined_and_lone_ones_replaced(wire, ask):
    wire.whole(sse({"content": "a\ud83d"}, {"content": "\ude00\udc00"}))
    deltas = []
    assert (await ask(wire.url, deltas=deltas)).message.text == "a😀\ufffd"
    assert deltas == [("text", "a😀\ufffd")]  # one network read, one delta


@pytest.mark.parametrize("type", TYPES)
async def test_an_empty_reply_is_a_failure_unless_truncated_or_filtered(ask, type):
    with ScriptedModel("", Reply(" ", " ")) as model:
        for _ in range(2):
            error = await failure(ask(model.url, type))
            assert error.kind == "transient" and error.usage.input
        for finish in "truncated", "filtered":
            model.add(Reply(thinking="hmm", finish=finish))
            assert (await ask(model.url, type)).finish == finish


@pytest.mark.parametrize(
    "steps",
    [
        [OPEN, sse({"content": "hel"}, finish=None), None],
        [OPEN, HELLO[:20], None],
        [CHUNKED, b"%x\r\n%b\r\n" % (len(HELLO), HELLO), None],
        [CHUNKED, b"nonsense\r\n", 5],
        [OPEN, b'data: {"choices": [{"delta": {"content": 5}}]}\n\n', 5],
        [OPEN, b"data: [1]\n\n", 5],
        [b"SSH-2.0\r\n", 5],
        [None],
    ],
)
async def test_a_stream_that_stops_or_breaks_is_worth_another_try(wire, ask, steps):
    wire.answers.append(steps)
    assert (await failure(ask(wire.url))).kind == "transient"


async def test_a_server_that_never_sends_a_finish_reason_can_be_allowed(wire, ask):
    wire.whole(sse({"content": "hello"}, finish=None))
    assert (await ask(wire.url, options={"finish_optional": True})).finish == "completed"


async def test_silence_ends_the_attempt_and_names_the_setting(wire, ask):
    wire.answers += [[5], [OPEN, 5], [OPEN, b": alive\n\n", 5]]
    for setting in "first_byte_timeout_s", "first_byte_timeout_s", "idle_timeout_s":
        error = await failure(ask(wire.url, **{setting: 0.1}))
        assert error.kind == "transient" and setting in str(error)
    assert len(wire.tasks) == 3


async def test_a_finished_reply_does_not_wait_for_a_server_that_lingers(wire, ask):
    wire.answers.append([OPEN, HELLO + b"data: [DONE]\n\n", 600])
    assert (await ask(wire.url)).message.text == "hello"


async def test_cancelling_leaves_other_calls_and_the_next_one_unharmed(ask):
    with ScriptedModel() as model:
        held = model.hold("never mind")
        model.script = lambda request: Call("Read")
        waiting = asyncio.create_task(ask(model.url))
        await asyncio.to_thread(held.reached.wait)
        others = asyncio.gather(*(ask(model.url) for _ in range(16)))
        waiting.cancel()
        assert len({reply.message.calls[0].id for reply in await others}) == 16
        held.release()
        assert waiting.cancelled() and (await ask(model.url)).message.text == ""


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (429, {"error": {"type": "exceeded_current_quota_error"}}, {"kind": "quota"}),
        (429, {"error": {"code": "insufficient_quota"}}, {"kind": "quota", "busy": False}),
        (400, {"error": "Your credit balance is too low"}, {"kind": "quota"}),
        (503, b"", {"kind": "transient", "busy": True}),
        (500, b"\xff", {"kind": "transient", "busy": False}),
        (404, {"detail": "retired, effective immediately"}, {"kind": "invalid", "media": False}),
        (413, {"error": {"type": "request_too_large"}}, {"kind": "invalid", "media": True}),
        (400, {"error": "Could not process image"}, {"kind": "invalid", "media": True}),
        (400, {"error": "exceeded model token limit: 262144"}, {"window": 262_144}),
        (400, {"error": "exceeds the available context size (4096 tokens)"}, {"window": 4096}),
    ],
)
async def test_errors_are_sorted_by_what_can_be_done(wire, ask, status, body, expected):
    wire.whole(body, status)
    error = await failure(ask(wire.url))
    assert {key: getattr(error, key) for key in expected} == expected


async def test_the_wait_comes_from_the_headers(wire, ask):
    for headers, wait in [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": formatdate(time.time() + 600, usegmt=True)}, pytest.approx(600, abs=60)),
        ({"Retry-After": "soon"}, None),
    ]:
        wire.whole(b"slow down", 429, headers)
        assert (await failure(ask(wire.url))).retry_after == wait


async def test_an_error_is_one_readable_line_without_keys(wire, ask):
    wire.whole(
        b"<style>a{}</style><h1>Bad\n\x1bgateway</h1> for hunter2hunter2, tenant-secret", 502
    )
    error = await failure(ask(wire.url, api_key="hunter2hunter2", headers={"X-T": "tenant-secret"}))
    assert str(error) == "HTTP 502: Bad gateway for [key], [key]"
    wire.whole(b"<html>Welcome to nginx</html>")
    assert "check base_url): Welcome to nginx" in str(await failure(ask(wire.url)))


async def test_an_expired_key_is_renewed_once_for_all_who_hold_it(ask, printed_keys):
    printed_keys += ["first-key\n", "second-key\n", "third-key\n", "unused"]
    good = {"Bearer second-key"}
    with ScriptedModel() as model:

        def script(request):
            key = request.headers["authorization"]
            return "hello" if key in good else Fail(401, f"{key} has expired")

        model.script = script

        async def ask_again_once_expired():
            error = await failure(ask(model.url, api_key_command="print"))
            assert (error.kind, error.retry_after) == ("transient", 0)
            assert str(error) == "HTTP 401: Bearer [key] has expired"
            return await ask(model.url, api_key_command="print")

        await asyncio.gather(*(ask_again_once_expired() for _ in range(4)))
        assert printed_keys == ["third-key\n", "unused"]
        good.clear()
        error = await failure(ask_again_once_expired())
        assert (error.kind, str(error)) == ("auth", "HTTP 401: Bearer [key] has expired")
        assert printed_keys == ["unused"]


async def test_a_key_command_that_fails_or_prints_nothing_says_so(wire, ask, printed_keys):
    printed_keys.append("\n")
    for words in "must print the key", "api_key_command failed":
        assert words in str(await failure(ask(wire.url, api_key_command="print")))


async def test_vertex_signs_in_with_the_named_account_and_renews_its_token(wire, tmp_path):
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048).private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "a@p.example", "project_id": "p"}
    account |= {"private_key": key.decode(), "token_uri": f"{wire.url}/token"}
    (path := tmp_path / "account.json").write_text(json.dumps(account))
    for token in "old", "new":
        wire.whole({"access_token": token, "expires_in": 3600})
    client = ModelClient({"GOOGLE_APPLICATION_CREDENTIALS": str(path)}, None)
    with ScriptedModel(Fail(401, "expired"), "hello") as server:
        model = Model("m", "vertexai", "g", server.url, 1, options={"project": "p"})
        body = b'{"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}'
        expired = await failure(client.generate(model, Access(), body, lambda *_: None))
        assert expired.kind == "transient"
        await client.generate(model, Access(), body, lambda *_: None)
        await client.close()
    assert [r.headers["authorization"] for r in server.requests] == ["Bearer old", "Bearer new"]


async def test_a_video_is_uploaded_to_kimi(wire, client):
    wire.whole({"id": "f1"})
    model = Model("m", "kimi", "k", wire.url, 1)
    assert await client.upload_video(model, Access("k"), b"\0\r\n\xff", "video/mp4") == "ms://f1"
    head, body = wire.requests[0]
    line, fields = head.split("\r\n", 1)
    purpose, file = email.message_from_bytes(fields.encode() + body).get_payload()
    assert (line, purpose.get_payload()) == ("POST /v1/files HTTP/1.1", "video")
    assert (file.get_filename(), file.get_payload(decode=True)) == ("video.mp4", b"\0\r\n\xff")


FORBIDDEN = [{"loc": ["body", "stream_options"], "msg": "Not permitted", "input": {"top_p": 1}}]


@pytest.mark.parametrize(
    "body",
    [
        {"detail": FORBIDDEN},
        {"message": "Validation failed", "detail": FORBIDDEN},
        {"error": {"message": "Validation failed", "details": FORBIDDEN}},
        {"object": "error", "message": {"detail": FORBIDDEN}},
    ],
)
def test_a_field_that_only_the_detail_names_is_left_out(body):
    error = classify(422, {}, json.dumps(body))
    sent = json.dumps({"top_p": 1, "stream_options": {"include_usage": True}}).encode()
    assert lesson_from(error, sent, [], {}) == Omit("stream_options")
    assert "top_p" not in str(error)
