"""Ollama and llama-server, played by the scripted model."""

import json
from pathlib import Path

import pytest

from tests.support import logged, session_folder
from wirecode import WirecodeError
from wirecode.core import records as r
from wirecode.core.events import AssistantDelta, Notice
from wirecode.journal import reader, requests
from wirecode.testing import Fail, Reply

ECHO = '{"name": "Bash", "arguments": {"command": "echo hi"}}'


def answer(text):
    return json.dumps({"name": "final answer", "arguments": {"text": text}})


def actions(request):
    return request.json["response_format"]["json_schema"]["schema"]["anyOf"]


def logged_model(home):
    return [update.model for update in logged(home, r.ConfigUpdate) if update.model][-1]


@pytest.fixture
def ollama(env, model):
    def serve(window=32_768, size="30.5B", settings="", capabilities=("completion", "tools")):
        shown = {"parameters": settings, "capabilities": capabilities}
        model.routes = {
            "/api/show": shown | {"details": {"parameter_size": size}},
            "/api/generate": {"done_reason": "load"},
            "/api/ps": {"models": [{"name": "q:latest", "context_length": window}]},
            "/api/tags": {"models": [{"name": "q:latest"}, {"name": "nomic-embed-text:latest"}]},
        }

    env["OLLAMA_HOST"] = model.url.removeprefix("http://").removesuffix("/v1")
    serve()
    return serve


@pytest.fixture
def llamacpp(env, model):
    env["LLAMACPP_BASE_URL"] = model.url
    slot = {"n_ctx": 20_000, "params": {"temperature": 0.800000011920929}}
    model.routes = {
        "/props": {"default_generation_settings": slot, "modalities": {"vision": True}},
        "/v1/models": {
            "data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_params": 8 * 10**9}}]
        },
    }
    return slot


def test_ollama_tells_the_window_the_capabilities_and_the_sampling(ollama, wirecode, model, home):
    ollama(window=4096, settings="temperature    0.6", capabilities=["tools", "vision"])
    model.add("ok")
    assert wirecode("-m", "ollama/q", "-p", "hi").stdout == "ok\n"
    found, sent = logged_model(home), model.requests[0].json
    assert (found.window, found.capabilities, found.small) == (4096, ("image_in",), True)
    assert (sent["temperature"], sent["top_p"]) == (0.6, 0.95)
    assert [each.path for each in model.lookups] == ["/api/show", "/api/generate", "/api/ps"]


@pytest.mark.parametrize(("own", "sent"), [(0.8, 0.2), (0.6, None)])
def test_llama_server_does_too(llamacpp, wirecode, model, home, own, sent):
    llamacpp["params"]["temperature"] = own
    model.add("ok")
    assert wirecode("-m", "llamacpp/any", "-p", "hi").stdout == "ok\n"
    found = logged_model(home)
    assert (found.window, found.capabilities, found.small) == (20_000, ("image_in",), True)
    assert model.requests[0].json.get("temperature") == sent


@pytest.mark.parametrize(("configured", "window"), [(3000, 3000), (99_000, 8192)])
def test_the_users_settings_win_unless_the_window_is_not_there(
    ollama, wirecode, configure, model, configured, window
):
    ollama(window=8192, size="3B")
    home = configure(
        f'[models.q]\nprovider = "ollama"\nmodel = "q"\nmax_context_size = {configured}\n'
        'temperature = 0\nsmall = false\ntool_calls = "native"'
    )
    model.add(ECHO, "ok")
    assert wirecode("-m", "q", "--agent", "lean", "-p", "hi").stdout == "ok\n"
    assert (logged_model(home).window, logged_model(home).small) == (window, False)
    assert model.requests[1].json["temperature"] == 0 and "Bash" in model.requests[1].tools


async def test_a_reopened_session_learns_that_the_window_grew(ollama, harness, model):
    model.add(Reply("ok", usage={"input": 2048}))
    session = await harness.create_session(model="ollama/q")
    await session.run("word " * 8000)
    assert (await session.status()).window == 2048
    await session.close()
    reopened = await harness.resume_session(session.id)
    assert (await reopened.status()).window == 32_768
    await reopened.close()
    ollama(window=65_536)
    assert (await (await harness.resume_session(session.id)).status()).window == 65_536


def test_a_server_that_is_down_or_lacks_the_model_gets_one_line(ollama, wirecode, model, home):
    model.routes["/api/show"] = Fail(404, "model 'z' not found")
    for name, words in [("ollama/z", "(models: q); `ollama pull z`"), ("llamacpp/z", "running?")]:
        result = wirecode("-m", name, "-p", "hi")
        assert result.returncode == 1 and words in result.stderr
        assert len(result.stderr.splitlines()) == 1 and not (home / "sessions").exists()


def test_a_gateway_without_those_routes_works_and_others_are_not_asked(ollama, wirecode, model):
    model.routes = {}
    model.add("ok", "ok")
    assert wirecode("-p", "hi").stdout == "ok\n" and model.lookups == []
    assert wirecode("-m", "ollama/q", "-p", "hi").stdout == "ok\n"


def test_with_no_model_the_error_names_the_local_ones(ollama, wirecode, home):
    (home / "config.toml").unlink()
    result = wirecode("-p", "hi")
    assert result.returncode == 1 and result.stderr.rstrip().endswith("machine: ollama/q")


async def test_a_constrained_session_logs_ordinary_calls_and_text(ollama, harness, model, home):
    ollama(size="3.1B")
    session, events = await harness.create_session(model="ollama/q"), []
    session.on_event(events.append)
    model.add(ECHO, answer('It says "hi" 😀\nBye.'), answer("A summary."), answer("Yes."))
    assert await session.run("go") == 'It says "hi" 😀\nBye.'
    shown = "".join(event.text for event in events if isinstance(event, AssistantDelta))
    assert shown == 'It says "hi" 😀\nBye.'
    first, second = model.requests
    assert "tools" not in first.json and "\n- Bash(command" in first.system
    assert all(list(action["properties"]) == ["name", "arguments"] for action in actions(first))
    assert second.json["messages"] == [
        *first.json["messages"],
        {"role": "assistant", "content": ECHO},
        {"role": "user", "content": "Result of Bash:\nhi\n"},
    ]
    await session.compact()
    await session.idle()
    assert [each["properties"]["name"] for each in actions(model.requests[2])] == [
        {"const": "final answer"}
    ]
    assert "\nA summary." in logged(home, r.CompactionComplete)[0].summary
    assert await session.run("more") == "Yes."
    folder = str(session_folder(home))
    rebuilt = requests.rebuild(folder, reader.Log(folder))
    assert [each.body for each in rebuilt] == [each.body for each in model.requests]


async def test_a_constrained_reply_that_is_cut_off_never_counts(ollama, harness, model):
    ollama(capabilities=["completion"])
    cut = [Reply(ECHO, finish="truncated"), Reply(answer("Half")[:-5], finish="truncated")]
    model.add(*cut, answer("Whole."))
    assert await (await harness.create_session(model="ollama/q")).run("go") == "Whole."
    assert "did not run" in model.requests[1].user_texts[-1]
    assert "cut off" in model.requests[2].user_texts[-1]


@pytest.mark.parametrize("replies", [[ECHO], [f"I will run it.\n{ECHO}", ECHO]])
async def test_auto_changes_over_for_good_when_a_call_comes_as_text(
    ollama, harness, model, replies
):
    session, events = await harness.create_session(model="ollama/q"), []
    session.on_event(events.append)
    model.add(*replies, answer("Done."), answer("Still."))
    assert await session.run("go") == "Done."
    assert model.requests[-1].user_texts[-1] == "Result of Bash:\nhi\n"
    assert sum(isinstance(e, Notice) and "constrained" in e.text for e in events) == 1
    await session.close()
    assert await (await harness.resume_session(session.id)).run("again") == "Still."
    assert model.requests[0].tools and not any(each.tools for each in model.requests[1:])
    before, after = (each.json["messages"] for each in model.requests[-2:])
    assert after[: len(before)] == before


async def test_constrained_needs_chat_completions(harness, configure):
    configure('tool_calls = "constrained"', type="anthropic")
    with pytest.raises(WirecodeError, match="needs Chat Completions"):
        await harness.create_session()


def test_a_dummy_key_stays_a_word(wirecode, model, env, home, work):
    config = Path(home, "config.toml")
    config.write_text(config.read_text() + '[providers.ollama]\napi_key = "placeholder"')
    model.add("ok")
    wirecode("-p", "Change the placeholder text, not sk-scripted-0123456789.")
    assert "Change the placeholder text, not [key removed]." in model.requests[0].user_texts


@pytest.mark.parametrize(
    ("size", "settings", "guided"),
    [
        ("3B", "", True),
        ("3B", "guided = false", False),
        ("3B", 'tool_calls = "constrained"', False),
        ("8B", "", False),
        ("8B", "guided = true", True),
    ],
)
async def test_only_a_tiny_model_is_guided_unasked(
    ollama, harness, configure, model, work, size, settings, guided
):
    ollama(size=size)
    configure(f'[models.q]\nprovider = "ollama"\nmodel = "q"\n{settings}')
    (work / "a.py").write_text("size = 1\n")
    model.add("```\nsize = 2\n```")
    await (await harness.create_session(model="q", mode="auto")).run("Set size to 2 in a.py")
    assert (work / "a.py").read_text() == f"size = {2 if guided else 1}\n"
