"""Servers that refuse what their vendors are known to refuse, in their words."""

import json

import pytest

from tests.support import REPORT, bash, logged, session_folder
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.journal.requests import rebuild
from wirecode.testing import Call, Fail, Reply


def field(request, path):
    value = request.json
    for key in path.split("."):
        value = (value or {}).get(key)
    return value


def assert_rebuilt(home, model):
    bodies = [each.body for each in rebuild(str(session_folder(home)), logged(home))]
    assert bodies == [request.body for request in model.requests]


def entry(name, more=""):
    return (
        f'[models.x]\nprovider = "p"\nmodel = "{name}"\nmax_context_size = 200000\n'
        f'max_output_size = 64000\ncapabilities = ["thinking"]\n{more}\n'
    )


CASES = {
    "summary": (
        ("openai_responses", "scripted", "low"),
        "Your organization must be verified to generate reasoning summaries.",
        ("reasoning", {"effort": "low"}),
    ),
    "listed levels": (
        ("openai", "scripted", "xhigh"),
        "Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model. "
        "Supported values are: 'low', 'medium', and 'high'.",
        ("reasoning_effort", "high"),
    ),
    "unlisted levels": (
        ("openai", "scripted", "max"),
        "This model does not support `reasoning_effort` value `max`.",
        ("reasoning_effort", "high"),
    ),
    "no effort": (
        ("openai", "scripted", "high"),
        "Model scripted does not support parameter reasoningEffort.",
        ("reasoning_effort", None),
    ),
    "no thinking": (
        ("openai", "scripted", "high"),
        '"scripted" does not support thinking',
        ("reasoning_effort", None),
    ),
    "always thinks": (
        ("anthropic", "scripted", "off"),
        '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive" '
        'and "output_config.effort" to control thinking behavior.',
        ("thinking", None),
    ),
    "no budget": (
        ("anthropic", "scripted", "high"),
        '"thinking.type.enabled" is not supported for this model.',
        ("thinking.type", "adaptive"),
    ),
    "level in capitals": (
        ("google-genai", "scripted", "minimal"),
        "Thinking level MINIMAL is not supported for this model.",
        ("generationConfig.thinkingConfig.thinkingLevel", "LOW"),
    ),
    "usage": (
        ("openai", "scripted", ""),
        "[{'loc': ['body', 'stream_options'], 'msg': 'Extra inputs are not permitted'}]",
        ("stream_options", None),
    ),
    "cache key": (
        ("openai", "scripted", ""),
        "Unrecognized request argument supplied: prompt_cache_key",
        ("prompt_cache_key", None),
    ),
    "cache mark": (
        ("anthropic", "scripted", ""),
        "cache_control: Extra inputs are not permitted",
        ("cache_control", None),
    ),
    "name of the cap": (
        ("openai", "my-deployment", ""),
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead.",
        ("max_completion_tokens", 64_000),
    ),
    "cap": (
        ("anthropic", "scripted", ""),
        "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for "
        "claude-opus-4-20250514",
        ("max_tokens", 32_000),
    ),
    "cap under the upstream's name": (
        ("openai", "scripted", ""),
        "Input validation error: `max_new_tokens` must be <= 8192",
        ("max_tokens", 8192),
    ),
    "cap in everyday words": (
        ("openai", "scripted", ""),
        "The maximum tokens you requested exceeds the model limit of 8192.",
        ("max_tokens", 8192),
    ),
    "cap in a range": (
        ("openai", "scripted", ""),
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        ("max_tokens", 8192),
    ),
    "cap below a bound": (
        ("google-genai", "scripted", ""),
        "Unable to submit request because it has a maxOutputTokens value of 64000 but the "
        "supported range is from 1 (inclusive) to 8193 (exclusive).",
        ("generationConfig.maxOutputTokens", 8192),
    ),
}


@pytest.mark.parametrize(("setting", "words", "wanted"), CASES.values(), ids=CASES)
async def test_a_refused_field_is_mended_once_and_for_good(
    harness, configure, model, setting, words, wanted
):
    type, name, effort = setting
    home = configure(entry(name), type=type)
    path, value = wanted
    model.script = lambda request: "ok" if field(request, path) == value else Fail(400, words)
    session = await harness.create_session(model="x", effort=effort)
    assert await session.run("one") == "ok"
    await session.close()
    assert await (await harness.resume_session()).run("two") == "ok"
    assert len(model.requests) == 3
    assert len(logged(home, r.Learned)) == 1
    assert_rebuilt(home, model)


async def test_a_field_may_be_refused_with_a_500(harness, configure, model):
    configure(entry("scripted"))
    refusal = Fail(500, "UnsupportedParamsError: does not support parameters: ['reasoning_effort']")
    model.script = lambda request: refusal if "reasoning_effort" in request.json else "ok"
    assert await (await harness.create_session(model="x", effort="high")).run("go") == "ok"
    assert len(model.requests) == 2


def test_the_user_is_told_once_although_a_subagent_asks_too(wirecode, model):
    replies = [Call("Agent", {"prompt": "look", "description": "look"}), REPORT, "done"]
    refusal = Fail(400, "Unknown parameter: 'stream_options'.")
    model.script = lambda request: refusal if "stream_options" in request.json else replies.pop(0)
    result = wirecode("-p", "go")
    assert (result.returncode, result.stdout, len(model.requests)) == (0, "done\n", 4)
    assert result.stderr.count("does not take stream_options") == 1


@pytest.mark.parametrize(
    ("words", "more"),
    [
        ("Unknown parameter: 'tools'.", ""),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", ""),
        ("Unsupported parameter: 'top_p'", "extra_body = { top_p = 0.5 }"),
    ],
)
async def test_what_cannot_be_left_out_fails_at_once(harness, configure, model, words, more):
    configure(entry("scripted", more), type="anthropic")
    model.script = lambda request: Fail(400, words)
    with pytest.raises(WirecodeError, match=words[:12]):
        await (await harness.create_session(model="x", effort="high")).run("go")
    assert len(model.requests) == 1


async def test_a_server_that_refuses_everything_is_not_asked_for_ever(harness, configure, model):
    configure(entry("scripted"))
    model.script = lambda request: Fail(400, "Unsupported: max_tokens, reasoning_effort 'max'")
    with pytest.raises(WirecodeError, match="Unsupported"):
        await (await harness.create_session(model="x", effort="max")).run("go")
    assert len({request.body for request in model.requests}) == len(model.requests) < 10


async def test_a_cap_that_the_balance_covers_lasts_for_the_turn(harness, configure, model):
    home = configure(entry("scripted"))
    words = "This request requires more credits, or fewer max_tokens. You requested up to 64000 "
    model.add(Fail(402, f"{words}tokens, but can only afford 10000."), bash("true"), "ok")
    model.add(Fail(402, f"{words}tokens, but can only afford 367."))
    session = await harness.create_session(model="x")
    assert await session.run("one") == "ok"
    with pytest.raises(WirecodeError, match="more credits"):
        await session.run("two")
    assert [each.json["max_tokens"] for each in model.requests] == [64_000, 8000, 8000, 64_000]
    assert_rebuilt(home, model)


@pytest.mark.parametrize("status", [413, 429])
async def test_a_request_is_fitted_into_a_minutes_allowance(harness, configure, model, status):
    home = configure(entry("scripted"))

    def script(request):
        asked = len(request.body) // 4 + request.json["max_tokens"]
        words = f"Request too large on tokens per minute (TPM): Limit 30000, Requested {asked}"
        return Fail(status, words) if asked > 30_000 else "ok"

    model.script = script
    assert await (await harness.create_session(model="x")).run("go") == "ok"
    assert len(model.requests) == 2
    assert logged(home, r.CompactionBegin) == []


async def test_reasoning_goes_back_or_not_as_the_server_demands(harness, configure, model):
    home = configure(entry("scripted"))
    model.add(Reply(thinking="hmm", calls=[bash("true")]))
    model.add(Fail(400, "'messages.2' : property 'reasoning_content' is unsupported"), "ok")
    await (await harness.create_session(model="x")).run("go")
    assert [b"reasoning_content" in each.body for each in model.requests] == [False, True, False]
    assert_rebuilt(home, model)


async def test_a_refused_signature_does_not_end_the_session(harness, configure, model):
    home = configure(type="anthropic")
    refusal = Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    model.add(Reply(thinking="hmm", calls=[bash("true")]))
    model.script = lambda request: refusal if b'"signature"' in request.body else "ok"
    assert await (await harness.create_session()).run("go") == "ok"
    assert len(model.requests) == 3
    assert_rebuilt(home, model)


async def grow(session, model, work):
    """Three turns that leave about 25,000 tokens of history."""
    (work / "big").write_text("a line of some length, to fill the window with\n" * 650)
    for _ in range(3):
        model.add(Call("Read", {"path": "big"}), "read")
        await session.run("read it")
        (work / "big").write_text((work / "big").read_text().swapcase())


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "prompt too long; exceeded max context length by 900 tokens"),
        Fail(400, "total message size 2306631 exceeds limit 2097152"),
        Fail(413, "<html>nginx</html>"),
        Reply(finish="model_context_window_exceeded"),
        Fail(400, "Die Anfrage ist zu groß."),
    ],
)
async def test_an_overflow_in_any_words_starts_a_compaction(session, model, work, home, refusal):
    await grow(session, model, work)
    limit = len(model.requests[-1].body)
    model.script = lambda request: refusal if len(request.body) > limit else "short"
    assert await session.run("go on") == "short"
    assert logged(home, r.CompactionComplete)


async def test_a_refusal_that_was_no_overflow_costs_no_history(session, model, work, home):
    await grow(session, model, work)
    model.script = lambda request: Fail(400, "Computer says no.")
    with pytest.raises(WirecodeError, match="Computer says no"):
        await session.run("go on")
    assert logged(home, r.CompactionComplete | r.WindowLearned) == []


@pytest.mark.parametrize("type", ["anthropic", "openai", "google-genai", "openai_responses"])
async def test_silence_after_results_draws_a_message_not_a_repeat(harness, configure, model, type):
    configure(type=type)
    model.add(bash("true"), "", "All done.")
    assert await (await harness.create_session()).run("go") == "All done."
    assert "no answer" in model.requests[2].user_texts[-1]


def test_a_reply_that_keeps_breaking_off_is_no_answer(wirecode, model):
    model.script = lambda request: Reply("First I will chan", finish="network_error")
    result = wirecode("-p", "go")
    assert (result.returncode, result.stdout, len(model.requests)) == (1, "", 3)
    assert "network_error" in result.stderr


async def test_plain_reasoning_outlasts_an_epoch_behind_a_gateway(harness, configure, model):
    configure(entry("gateway/deepseek-v4-pro"))
    model.add(Reply(thinking="hmm", calls=[bash("true")]), "one", "two")
    session = await harness.create_session(model="x")
    await session.run("first")
    await session.set_model("x", effort="high")
    await session.run("second")
    messages = json.loads(model.requests[-1].body)["messages"]
    replies = [each for each in messages if each["role"] == "assistant"]
    assert [each["reasoning_content"] for each in replies] == ["hmm", " "]
