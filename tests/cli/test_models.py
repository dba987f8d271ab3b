import json

import pytest

from wirecode.testing import Fail

LISTED = [
    {
        "id": "acme/coder-1",
        "context_length": 64_000,
        "pricing": {"prompt": "0.0000005", "completion": "0.000002"},
    },
    {"id": "anthropic/claude-haiku-4.5"},
    {"id": "text-embedding-3-small"},
    {"id": "bad\x1b[2Jname"},
    "not a model",
]


@pytest.fixture(autouse=True)
def nothing_configured(home):
    (home / "config.toml").write_text("")


def found(result):
    assert result.returncode == 0, result.stderr
    return {row.pop("name"): row for row in map(json.loads, result.stdout.splitlines())}


def test_a_server_is_asked_for_its_models(wirecode, env, model):
    env.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="the-key")
    model.routes["/v1/models"] = {"data": LISTED}
    lines = [line.split() for line in wirecode("models").stdout.splitlines()]
    assert lines[0] == ["MODEL", "PROVIDER", "WINDOW", "INPUT", "OUTPUT"]
    assert lines[2:] == [
        ["openai/acme/coder-1", "openai", "64,000", "$0.50", "$2.00"],
        ["openai/anthropic/claude-haiku-4.5", "openai", "200,000", "-", "-"],
    ]
    assert model.lookups[0].headers["authorization"] == "Bearer the-key"


def test_text_also_finds_models_that_are_not_set_up(wirecode):
    rows = found(wirecode("models", "--json", "HAIKU", "4-5"))
    assert rows["anthropic/claude-haiku-4-5"] == {
        "provider": "anthropic",
        "window": 200_000,
        "price": [1, 5],
        "problem": "needs ANTHROPIC_API_KEY",
    }
    assert "bedrock/anthropic.claude-haiku-4-5" in rows
    nothing = wirecode("models", "zzz")
    assert (nothing.returncode, nothing.stderr) == (1, 'error: No model has "zzz" in its name.\n')


def test_a_server_that_refuses_is_named_and_the_rest_is_shown(wirecode, env, model):
    env.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="the-key")
    model.routes["/v1/models?limit=1000"] = Fail(401, "invalid x-api-key")
    result = wirecode("models", "--json")
    assert found(result)["anthropic/claude-sonnet-5-5"]["window"] == 1_000_000
    assert "warning: anthropic: " in result.stderr and "invalid x-api-key" in result.stderr


async def test_the_slash_command_shows_the_same(configure, harness, model):
    configure()
    session = await harness.create_session()
    model.routes["/v1/models"] = {"data": LISTED}
    (choice,) = (await session.run_command("/model acme")).choices
    assert choice.detail.endswith(" · 64,000 tokens · $0.50 in, $2.00 out")
    assert choice in (await session.run_command("/model")).choices
    assert "acme/coder-1" in (await session.run_command(choice.command)).text


def test_an_effort_that_does_not_exist_is_refused(wirecode, configure, model):
    configure()
    result = wirecode("--effort", "hihg", "-p", "hi")
    assert result.returncode and not model.requests
    assert '"hihg" is not a thinking effort; use off, minimal, low' in result.stderr


def test_a_refused_kimi_key_names_the_other_hosts(wirecode, env, model):
    env.update(KIMI_BASE_URL=model.url, KIMI_API_KEY="sk-mainland")
    model.add(Fail(401, "Invalid Authentication"))
    assert "-m kimi-cn for api.moonshot.cn" in wirecode("-p", "hi").stderr


def test_vllm_gives_its_window_and_its_models(wirecode, env, model):
    env["VLLM_BASE_URL"] = model.url.removesuffix("/v1")
    served = {"id": "Qwen/Qwen3-32B", "owned_by": "vllm", "max_model_len": 40_960}
    model.routes["/v1/models"] = {"data": [served]}
    assert [*found(wirecode("models", "--json"))] == ["vllm/Qwen/Qwen3-32B"]
    assert "(models: Qwen/Qwen3-32B)" in wirecode("-m", "vllm/qwen", "-p", "hi").stderr


@pytest.mark.parametrize("server", ["vllm", "lmstudio"])
def test_a_local_servers_window_is_the_one_it_runs_with(wirecode, env, model, home, server):
    env[f"{server.upper()}_BASE_URL"] = model.url
    model.routes["/v1/models"] = {"data": [{"id": "m", "max_model_len": 20_480}]}
    model.routes["/api/v0/models"] = {"data": [{"id": "m", "max_context_length": 131_072}]}

    def load(request):
        model.routes["/api/v0/models"] = {"data": [{"id": "m", "loaded_context_length": 20_480}]}
        return "Hello."

    model.script = load
    (home / "config.toml").write_text(f'default_model = "{server}/m"')
    assert "a window of 20,480 tokens" in wirecode("doctor").stdout


def test_groqs_free_plan_gets_a_cap_that_fits_its_minute(wirecode, env, model):
    def free_plan(request):
        asked = len(request.body) // 4 + request.json["max_tokens"]
        words = f"Request too large on tokens per minute (TPM): Limit 8000, Requested {asked}"
        return Fail(413, words) if asked > 8000 else "Hello."

    model.script = free_plan
    result = wirecode("-m", "groq", "--base-url", model.url, "-p", "hi")
    assert (result.returncode, result.stdout) == (0, "Hello.\n"), result.stderr


def test_a_search_says_which_server_has_no_list_to_search(wirecode, env, model):
    env.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="the-key")
    result = wirecode("models", "--json", "gpt-4o-mini")
    assert "openai/gpt-4o-mini" not in found(result)
    assert "openai: its server lists no models" in result.stderr and "openai/NAME" in result.stderr
