import socket
from urllib.parse import urlsplit

import httpx2

from tests.support import logged, session_folder, wait_for
from wirecode.core import records as r


def get(url, **settings):
    return httpx2.get(url, trust_env=False, **settings)


async def test_the_context_at_each_request_is_what_the_model_was_sent(story, serve, home, model):
    base, query = serve(story.id[:5]).split("?")
    assert query == f"session={story.id}"
    logs = {path: path.read_bytes() for path in session_folder(home).glob("agents/*/*")}
    steps = [(at, step) for at, step in enumerate(logged(home)) if isinstance(step, r.StepBegin)]
    with httpx2.Client(base_url=f"{base}sessions/{story.id}", trust_env=False) as client:
        for (at, step), request in zip(steps, model.requests, strict=True):
            shown = client.get("context", params={"at": at, "agent": step.agent, "last": 99}).json()
            assert shown["system"] == request.system
            assert [tool["name"] for tool in shown["tools"]] == request.tools
            texts = [p["text"] for m in shown["last"] for p in m["content"] if p["type"] == "text"]
            sent = [message["content"] for message in request.json["messages"][1:]]
            assert "".join("".join(texts).split()) == "".join("".join(filter(None, sent)).split())
    assert logs == {path: path.read_bytes() for path in logs}


def test_only_the_token_and_a_local_host_name_get_in(serve):
    url = serve()
    root = url.rsplit("/", 2)[0]
    port = urlsplit(url).port
    assert root == f"http://127.0.0.1:{port}"
    assert "default-src 'none'" in get(url).headers["content-security-policy"]
    assert get(f"{url}sessions", headers={"Host": f"localhost:{port}"}).json() == []
    assert get(f"{url}sessions", headers={"Host": f"example.com:{port}"}).status_code == 400
    for path in ("", "sessions", "wrong/", "wrong/sessions", "é/app.js"):
        assert get(f"{root}/{path}").status_code == 403
    missing = get(f"{url}sessions/nope/news")
    assert missing.status_code == 400 and 'no session "nope"' in missing.text


def test_the_browser_is_opened_on_the_printed_address_with_no_key(wirecode, env, tmp_path):
    browser = tmp_path / "browser"
    opened = tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1$OPENAI_API_KEY" > {opened}\n')
    browser.chmod(0o755)
    env = env | {"BROWSER": str(browser), "OPENAI_API_KEY": "sk-from-the-shell"}
    printed = wirecode.start("vis", env=env).stdout.readline()
    assert wait_for(lambda: opened.exists() and opened.read_text()) == printed


def test_an_unknown_session_or_a_busy_port_gets_one_line(wirecode):
    assert 'There is no session "nope"' in wirecode("vis", "nope", "--no-open").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = wirecode("vis", "--no-open", "--port", port)
    assert done.returncode == 1 and f"Cannot listen on port {port}" in done.stderr
