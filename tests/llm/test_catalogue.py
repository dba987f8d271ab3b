import json

import pytest

from wirecode.config.models import resolve
from wirecode.config.schema import Config, ModelEntry, Provider
from wirecode.journal.migrations import _with_quirks
from wirecode.llm.catalogue import Facts, describe, offered_by
from wirecode.llm.encoder import Encoder
from wirecode.llm.messages import Message, Text
from wirecode.llm.model import Model
from wirecode.llm.presets import PRESETS, offers_of
from wirecode.llm.protocol import adapter_for

ENV = {name: "a-key" for preset in PRESETS.values() for name in preset.key_vars} | {
    "AZURE_OPENAI_ENDPOINT": "https://team.openai.azure.com/",
    "AWS_REGION": "eu-west-1",
    "GOOGLE_CLOUD_PROJECT": "p",
}


def sent(name, config=None, **flags):
    model, _ = resolve(config or Config(), ENV, name, **flags)
    history = [Message("user", (Text("hi"),))]
    return json.loads(Encoder(model, "", [], "", bytes).body(history, 0, model.window))


def at(body, path):
    for key in path.split("."):
        body = (body or {}).get(key)
    return body


@pytest.mark.parametrize(
    ("theirs", "makers"),
    [
        ("anthropic/claude-haiku-4.5", "claude-haiku-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("databricks-claude-opus-4-6", "claude-opus-4-6"),
        ("accounts/fireworks/models/kimi-k2p6", "kimi-k2.6"),
        ("moonshotai/Kimi-K3:free", "kimi-k3"),
        ("prod-gpt-5.4-mini-eastus", "gpt-5.4-mini"),
        ("gpt-4o-2024-08-06", "gpt-4o"),
        ("gpt-oss:20b", "gpt-oss-20b"),
        ("models/gemini-flash-latest", "gemini-flash-latest"),
        ("claude-sonnet-9-1", "claude-opus-5-5"),
    ],
)
def test_a_model_is_known_under_any_gateways_name(theirs, makers):
    assert describe(theirs) == describe(makers) != Facts()


@pytest.mark.parametrize("name", ["", "test", "glm-5.9", "qwen3:8b", "gpt-j", "a-" * 100_000])
def test_another_model_is_not_mistaken_for_a_known_one(name):
    assert describe(name) == Facts()


@pytest.mark.parametrize(
    ("name", "window", "sees"),
    [
        ("mistral", 262_144, True),
        ("xai/grok-4.5", 500_000, True),
        ("deepseek/deepseek-flash", 1_000_000, True),
        ("deepseek/deepseek-v4-pro", 1_000_000, False),
        ("google/gemini-pro-latest", 1_048_576, True),
        ("bedrock/anthropic.claude-haiku-4-5", 200_000, True),
        ("openai/gpt-5.5", 922_000, True),
        ("kimi-code", 262_144, True),
    ],
)
def test_windows_and_images(name, window, sees):
    model, _ = resolve(Config(), ENV, name)
    assert (model.window, "image_in" in model.capabilities) == (window, sees)


@pytest.mark.parametrize("name", [name for name, each in PRESETS.items() if each.default_model])
def test_each_default_is_a_current_model(name):
    assert PRESETS[name].default_model in offered_by(offers_of(PRESETS[name]))


GEMINI = "generationConfig.thinkingConfig"


@pytest.mark.parametrize(
    ("name", "effort", "path", "value"),
    [
        ("anthropic/claude-opus-5-5", "off", "output_config.effort", "low"),
        ("anthropic/claude-sonnet-5-5", "off", "thinking.type", "adaptive"),
        ("anthropic/claude-sonnet-5", "off", "thinking.type", "disabled"),
        ("anthropic/claude-opus-4-6", "xhigh", "output_config.effort", "max"),
        ("anthropic/claude-opus-4-1", "high", "thinking.type", "enabled"),
        ("bedrock/anthropic.claude-haiku-4-5", "high", "thinking.type", "enabled"),
        ("xai/grok-4.5", "off", "reasoning_effort", "low"),
        ("xai/grok-4.5", "max", "reasoning_effort", "high"),
        ("openrouter/x-ai/grok-4.7", "max", "reasoning_effort", "xhigh"),
        ("openai/gpt-6-astra", "off", "reasoning.effort", "low"),
        ("openai/gpt-6.2-sol", "max", "reasoning.effort", "max"),
        ("openai/gpt-5.5", "max", "reasoning.effort", "xhigh"),
        ("openai/gpt-5.5", "off", "reasoning.effort", "none"),
        ("mistral", "low", "reasoning_effort", "high"),
        ("mistral", "off", "reasoning_effort", "none"),
        ("groq", "xhigh", "reasoning_effort", "high"),
        ("groq", "off", "reasoning_effort", "low"),
        ("google/gemini-3.5-flash", "xhigh", f"{GEMINI}.thinkingLevel", "HIGH"),
        ("google/gemini-3.8-flash", "minimal", f"{GEMINI}.thinkingLevel", "LOW"),
        ("google/gemini-2.5-pro", "off", f"{GEMINI}.thinkingBudget", 128),
        ("ollama/qwen3:8b", "off", "reasoning_effort", "none"),
        ("kimi-code", "xhigh", "reasoning_effort", "max"),
        ("kimi/kimi-k2.7-code", "off", "thinking", None),
        ("deepseek", "off", "thinking.type", "disabled"),
        ("zai/glm-4.7", "off", "thinking.type", "disabled"),
        ("zai/glm-5.3", "off", "reasoning_effort", "low"),
        ("qwen", "off", "enable_thinking", False),
    ],
)
def test_the_nearest_effort_that_the_model_takes_is_sent(name, effort, path, value):
    assert at(sent(name, effort=effort), path) == value


@pytest.mark.parametrize(
    ("name", "field", "cap"),
    [
        ("groq", "max_tokens", 32_768),
        ("openrouter", "max_tokens", 32_768),
        ("kimi", "max_completion_tokens", 32_768),
        ("deepseek", "max_tokens", 131_072),
        ("mistral/zai-glm-5-3", "max_tokens", 131_072),
        ("anthropic/claude-haiku-5-5", "max_tokens", 128_000),
        ("openai/unheard-of", "max_tokens", None),
    ],
)
def test_the_output_cap(name, field, cap):
    assert sent(name).get(field) == cap


def test_configuration_beats_the_catalogue():
    entry = ModelEntry("openrouter", "x-ai/grok-4.5", max_output_size=99_000)
    entry.support_efforts = ["low", "max"]
    body = sent("mine", Config(models={"mine": entry}), effort="max")
    assert (body["max_tokens"], body["reasoning_effort"]) == (99_000, "max")


def test_a_deployment_can_say_which_model_it_runs():
    config = Config(models={"work": ModelEntry("azure", "prod", base_model="gpt-5.5")})
    body = sent("work", config, effort="max")
    assert (body["model"], body["reasoning"]["effort"]) == ("prod", "xhigh")


@pytest.mark.parametrize(
    ("name", "base_url", "route"),
    [
        ("gpt-5.5", "https://eu.api.openai.com/v1", "/responses"),
        ("gpt-5.3-codex", "https://api.openai.com/v1", "/responses"),
        ("gpt-5.2-pro", "https://api.openai.com/v1", "/responses"),
        ("gpt-5.5", "https://team.openai.azure.com/openai/v1", "/responses"),
        ("gpt-4o", "https://api.openai.com/v1", "/chat/completions"),
        ("gpt-5.5", "https://gateway.test/v1", "/chat/completions"),
    ],
)
def test_responses_is_used_where_a_model_needs_it(name, base_url, route):
    model, _ = resolve(Config(), {"WIRECODE_API_KEY": "k"}, f"openai/{name}", base_url=base_url)
    assert adapter_for(model).endpoint(model, "")[0] == base_url + route


@pytest.mark.parametrize(
    ("kind", "name", "effort", "path", "value"),
    [
        ("anthropic", "claude-sonnet-5", "high", "thinking.type", "adaptive"),
        ("anthropic", "claude-haiku-4-5", "high", "thinking.type", "enabled"),
        ("anthropic", "claude-fable-5", "off", "thinking", None),
        ("openai", "gpt-5", "off", "reasoning_effort", "low"),
        ("openai", "gpt-5.5", "max", "reasoning.effort", "max"),
        ("kimi", "kimi-k3", "medium", "reasoning_effort", "high"),
        ("google-genai", "gemini-2.5-pro", "off", f"{GEMINI}.thinkingBudget", 128),
    ],
)
def test_a_request_in_a_version_1_log_is_rebuilt_as_it_was_sent(kind, name, effort, path, value):
    url = "https://api.openai.com/v1"
    logged = Model("m", kind, name, url, 99_000, effort=effort, capabilities=("thinking",))
    encoder = Encoder(_with_quirks(logged), "", [], "", bytes)
    assert at(json.loads(encoder.body([Message("user", (Text("hi"),))], 0, 9000)), path) == value


@pytest.mark.parametrize(
    ("name", "quirks"),
    [
        ("accounts/fireworks/models/kimi-k2p6", {"plain_reasoning", "typed_schemas"}),
        ("moonshotai/Kimi-K2-0905", {"typed_schemas"}),
        ("DeepSeek_V5", {"plain_reasoning", "padded_reasoning"}),
        ("MiniMaxAI/MiniMax-M9", {"think_tags"}),
        ("gemini-1.5-pro", {"media_after_results"}),
        ("team/Sonnet-Prod", {"claude"}),
        ("llama-3.3-70b", set()),
    ],
)
def test_a_familys_quirks_hold_for_members_that_have_no_row(name, quirks):
    assert set(describe(name).quirks) == quirks


def test_a_deployment_sends_reasoning_back_as_its_base_model_needs():
    entry = ModelEntry("p", "prod", base_model="deepseek-v4-pro")
    provider = Provider("openai", base_url="http://127.0.0.1:9/v1")
    model, _ = resolve(Config(providers={"p": provider}, models={"x": entry}), {}, "x")
    history = [Message("user", (Text("hi"),)), Message("assistant", (Text("hello"),))]
    body = json.loads(Encoder(model, "", [], "", bytes).body(history, 0, 9000))
    assert body["messages"][1]["reasoning_content"] == " "


@pytest.mark.parametrize(
    ("name", "kind"), [("proxy", "openai"), ("proxy", None), ("lmstudio", "openai")]
)
def test_a_server_that_is_set_up_by_hand_is_taken_as_described(name, kind):
    provider = Provider(kind, base_url="http://localhost:8000/v1")
    model, _ = resolve(Config(providers={name: provider}), {}, f"{name}/gpt-4o")
    assert (model.server, model.window) == (None, 128_000)
    assert "image_in" in model.capabilities
