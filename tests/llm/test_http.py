import asyncio
import os
import shutil
import socket
import ssl
import subprocess
import sys

import pytest
import trustme

from tests.support import logged, until
from wirecode import Harness
from wirecode.core.records import StepBegin, StepFailed
from wirecode.llm import http, routes
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Model
from wirecode.llm.routes import proxy_for, tls_context

HELLO = b'data: {"choices": [{"delta": {"content": "hello"}, "finish_reason": "stop"}]}\n\n'


async def test_a_connection_is_reused_and_one_that_was_closed_meanwhile_is_not(wire, ask):
    for _ in range(3):
        wire.whole(HELLO)
    await ask(wire.url)
    await ask(wire.url)
    assert len(wire.tasks) == 1
    # The loop gets no turn between the close and the next request.
    wire.sockets[0].shutdown(socket.SHUT_WR)
    assert (await ask(wire.url)).message.text == "hello"
    assert len(wire.tasks) == 2
    assert len(wire.requests) == 3


@pytest.mark.parametrize("pause", [0, 0.05], ids=["still opening", "open"])
async def test_a_connection_that_was_opened_ahead_takes_the_request(wire, client, ask, pause):
    wire.whole(HELLO)
    for _ in range(2):
        client.connect_ahead(Model("m", "openai", "m", wire.url, 100_000))
    await asyncio.sleep(pause)
    while pause and not wire.tasks:
        await asyncio.sleep(0.01)
    assert not wire.requests
    assert (await ask(wire.url)).message.text == "hello"
    assert len(wire.tasks) == 1


async def test_a_connection_that_is_spoken_to_before_its_request_is_given_up(
    wire, client, ask, caplog
):
    wire.whole(HELLO)
    client.connect_ahead(Model("m", "openai", "m", wire.url, 100_000))
    await until(lambda: wire.sockets)
    os.write(wire.sockets[0].fileno(), b"HTTP/1.1 408 Idle\r\ncontent-length: 0\r\n\r\n")
    await until(wire.tasks[0].done)
    assert (await ask(wire.url)).message.text == "hello"
    assert not caplog.records


async def test_requests_that_come_together_each_get_a_connection_ahead(wire, client, ask):
    for coming in (1, 2, 3, 3):
        wire.whole(HELLO)
        client.connect_ahead(Model("m", "openai", "m", wire.url, 100_000), coming)
    await until(lambda: len(wire.tasks) >= 3)
    await asyncio.gather(*(ask(wire.url) for _ in range(3)))
    assert len(wire.tasks) == 3


async def test_a_failure_to_connect_ahead_is_reported_by_the_request(wire, client, ask):
    await wire.stop()
    for url, complaint in (wire.url, "is the server running"), ("nowhere", "base_url must"):
        client.connect_ahead(Model("m", "openai", "m", url, 100_000))
        await asyncio.sleep(0.01)
        with pytest.raises(ProviderError, match=complaint):
            await ask(url)


@pytest.mark.parametrize(
    "answered",
    [b"", b"HTTP/1.1 2", b"HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\ndata: {"],
    ids=["not at all", "in part of the head", "in part of the body"],
)
async def test_a_request_that_the_server_dropped_is_not_sent_again(wire, ask, answered):
    wire.whole(HELLO)
    wire.answers.append([answered, None])
    wire.whole(HELLO)
    await ask(wire.url)
    with pytest.raises(ProviderError, match="closed before the reply ended") as caught:
        await ask(wire.url)
    assert caught.value.kind == "transient"
    assert len(wire.requests) == 2


@pytest.mark.parametrize("mishap", [[None], [b"HTTP/1.1 401 X\r\ncontent-length: 0\r\n\r\n"]])
async def test_each_request_is_a_step_in_the_log(wire, env, home, work, mishap):
    (home / "config.toml").write_text(
        f'default_model = "m"\n[providers.p]\ntype = "openai"\nbase_url = "{wire.url}"\n'
        'api_key_command = "echo printed-key"\n'
        '[models.m]\nprovider = "p"\nmodel = "m"\nmax_context_size = 100000\n'
    )
    wire.whole(HELLO)
    wire.answers.append(mishap)
    wire.whole(HELLO)
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session()
        await session.run("one")
        assert await session.run("two") == "hello"
    assert len(wire.requests) == 3
    assert len(logged(home, StepBegin)) == 3
    assert len(logged(home, StepFailed)) == 1


async def test_early_hints_and_a_body_that_ends_with_its_connection(wire, ask):
    wire.answers.append(
        [b"HTTP/1.1 103 Hints\r\n\r\n", 0.01, b"HTTP/1.0 200 OK\r\n\r\n", HELLO, None]
    )
    assert (await ask(wire.url)).message.text == "hello"


async def test_a_key_does_not_follow_a_redirect(wire, start_wire, ask):
    other = await start_wire()
    wire.whole(b"", 307, {"location": other.url})
    with pytest.raises(ProviderError, match=f"redirected to {other.url}"):
        await ask(wire.url)
    assert other.tasks == []


async def test_header_values_are_trimmed_and_checked(wire, ask):
    wire.whole(HELLO)
    await ask(wire.url, api_key=" key\n", headers={"User-Agent": "mine "})
    assert "authorization: Bearer key\r\n" in wire.requests[0][0]
    assert "user-agent: mine\r\n" in wire.requests[0][0]
    for key in "ke\r\nx-more: y", "kéy":
        with pytest.raises(ProviderError, match="'authorization' header holds"):
            await ask(wire.url, api_key=key)


async def test_an_endless_response_is_refused(wire, ask, monkeypatch):
    monkeypatch.setattr(http, "MAX_RESPONSE", 1 << 20)
    wire.answers.append([b"HTTP/1.1 200 OK\r\n\r\n", b"x" * (2 << 20), 60])
    with pytest.raises(ProviderError, match="larger than 1 MiB"):
        await ask(wire.url)


@pytest.mark.parametrize("type", ["openai", "anthropic"])
@pytest.mark.parametrize("url", ["", "localhost:1/v1", "ftp://x", "http://[", "http://localhost:p"])
async def test_a_bad_address_is_named(ask, url, type):
    with pytest.raises(ProviderError, match="base_url must look like"):
        await ask(url, type)


async def test_a_server_that_is_not_running_is_named(wire, ask):
    await wire.stop()
    with pytest.raises(ProviderError, match=f"{wire.port} failed: connection refused"):
        await ask(wire.url)


@pytest.fixture
async def secure(start_wire, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "model.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    wire = await start_wire(tls)
    wire.whole(HELLO)
    wire.ca = str(tmp_path / "ca.pem")
    return wire


async def test_a_private_authority_is_trusted_only_when_named(secure, ask, env, client):
    url = f"https://127.0.0.1:{secure.port}/v1"
    env["SSL_CERT_FILE"] = "/no/such.pem"
    with pytest.raises(ProviderError, match="not a readable PEM file"):
        await ask(url)
    del env["SSL_CERT_FILE"]
    with pytest.raises(ProviderError, match=r"not trusted .* SSL_CERT_FILE"):
        await ask(url)
    env["SSL_CERT_FILE"] = secure.ca
    async with http.Http(env).post(url, {"connection": "close"}, b"") as response:
        assert await response.read() == HELLO
        response.close()


async def test_an_authority_in_the_systems_hashed_folder_is_trusted(
    secure, ask, tmp_path, monkeypatch
):
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("needs OpenSSL's store")
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    # These move OpenSSL's own defaults. The session's environment names no authority.
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    assert (await ask(f"https://127.0.0.1:{secure.port}/v1")).message.text == "hello"


async def test_the_systems_file_is_read_only_for_an_authority_that_its_folder_lacks(
    secure, tmp_path, monkeypatch
):
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("needs OpenSSL's store")
    read = []
    monkeypatch.setattr(routes, "tls_context", lambda env: read.append(env) or tls_context(env))
    other = tmp_path / "other/ca.pem"
    other.parent.mkdir()
    trustme.CA().cert_pem.write_to_path(other)
    subprocess.run(["openssl", "rehash", tmp_path, other.parent], check=True)

    async def ask(folder, file):
        monkeypatch.setenv("SSL_CERT_DIR", str(folder))
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        url = f"https://127.0.0.1:{secure.port}/v1"
        async with http.Http({}).post(url, {"connection": "close"}, b"") as response:
            assert await response.read() == HELLO
            response.close()

    await ask(tmp_path, secure.ca)
    assert not read
    secure.whole(HELLO)
    await ask(other.parent, secure.ca)
    assert len(read) == 1
    with pytest.raises(ProviderError, match="not trusted"):
        await ask(other.parent, other)
    assert routes.quick_tls_context({}).check_hostname


def test_a_companys_authority_need_not_meet_the_strict_profile(monkeypatch, tmp_path):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
    monkeypatch.setattr(ssl, "create_default_context", lambda **where: strict)
    for env in {}, {"SSL_CERT_DIR": str(tmp_path)}:
        context = tls_context(env)
        assert not context.verify_flags & ssl.VERIFY_X509_STRICT
        assert context.check_hostname and context.verify_mode == ssl.CERT_REQUIRED


@pytest.mark.parametrize(("name", "scheme"), [("HTTPS_PROXY", "http"), ("all_proxy", "socks")])
async def test_https_goes_through_a_proxy(secure, ask, env, name, scheme):
    asked, ended = [], asyncio.Event()

    async def pump(source, sink):
        while data := await source.read(65_536):
            sink.write(data)
        sink.close()

    async def proxy(reader, writer):
        if scheme == "socks":
            for answer in b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6):
                asked.append(await reader.read(512))
                writer.write(answer)
        else:
            asked.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        up, down = await asyncio.open_connection("127.0.0.1", secure.port)
        await asyncio.gather(pump(reader, down), pump(up, writer), return_exceptions=True)
        ended.set()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        env[name] = f"{scheme}://me:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        env["SSL_CERT_FILE"] = secure.ca
        assert (await ask("https://model.test/v1")).message.text == "hello"
        await secure.stop()
        await ended.wait()
    seen = b"".join(asked)
    assert b"model.test" in seen and b"test-key" not in seen
    assert (b"p@ss" if scheme == "socks" else b"bWU6cEBzcw==") in seen


async def test_plain_http_is_handed_to_the_proxy_and_a_refusal_is_reported(wire, ask, env):
    env["ALL_PROXY"] = f"me:pw@127.0.0.1:{wire.port}"
    wire.whole(HELLO)
    await ask("http://model.test/v1")
    head = wire.requests[0][0]
    assert head.startswith("POST http://model.test/v1/chat/completions ")
    assert "proxy-authorization: Basic bWU6cHc=" in head
    wire.whole(b"", 407)
    with pytest.raises(ProviderError, match=r"proxy at 127\.0\.0\.1 refused: 407"):
        await ask("https://model.test/v1")


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("localhost", "", True),
        ("127.0.0.2", "", True),
        ("::1", "", True),
        ("api.corp.test", "a.test, .CORP.test", True),
        ("notcorp.test", "corp.test", False),
        ("corp.test", "corp.test:443", True),
        ("corp.test", "corp.test:80", False),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("corp.test", "*", True),
    ],
)
def test_which_hosts_skip_the_proxy(host, no_proxy, direct):
    env = {"https_proxy": "http://proxy.test:3128", "NO_PROXY": no_proxy}
    assert (proxy_for(env, "https", host, 443) is None) == direct


def test_a_bad_proxy_setting_is_named_without_its_password():
    with pytest.raises(ProviderError, match=r"^ALL_PROXY must look like [^@]*$"):
        proxy_for({"ALL_PROXY": "gopher://me:secret@proxy.test"}, "https", "model.test", 443)


async def test_a_large_body_arrives_whole_and_an_unasked_response_is_ignored(wire):
    wire.answers.append([b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok" * 2])
    body = bytes(range(256)) * 20_000
    async with http.Http({}).post(wire.url, {}, body) as response:
        assert [await response.read(), await response.read()] == [b"ok", b""]
    assert wire.requests[0][1] == body and response.closed
