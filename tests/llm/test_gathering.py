"""When the words of a reply are gathered before they are passed on."""

import asyncio
import ssl

import pytest
import trustme

from tests.llm.test_client import OPEN, fragment, sse
from tests.support import until
from wirecode.llm import client as client_module


def words(*texts, finish=None):
    return sse(*({"content": text} for text in texts), finish=finish)


@pytest.fixture
def waits(monkeypatch):
    """Gathering begins with the first word. This has the transport of each wait."""
    transports = []
    usual = client_module._gather

    async def noting(transport):
        transports.append(transport)
        await usual(transport)

    monkeypatch.setattr(client_module, "GATHER_AFTER_S", 0)
    monkeypatch.setattr(client_module, "_gather", noting)
    return transports


async def test_words_that_come_during_a_wait_make_one_delta(wire, ask, waits, monkeypatch):
    usual = client_module._gather
    wire.answers.append([OPEN + words("one "), 600])

    async def with_more_words(transport):
        waiting = asyncio.create_task(usual(transport))
        with wire.sockets[0].dup() as server:
            server.sendall(words("two "))
            await asyncio.sleep(0)
            assert not transport.is_reading()
            server.sendall(words("three", finish="stop") + b"data: [DONE]\n\n")
        await waiting

    monkeypatch.setattr(client_module, "_gather", with_more_words)
    deltas = []
    assert (await ask(wire.url, deltas=deltas)).message.text == "one two three"
    assert deltas == [("text", "one "), ("text", "two three")]


@pytest.mark.parametrize(
    ("first", "after_s"),
    [
        (words("one "), 600),
        (sse({"content": "one "}, fragment(0, "x", "A", "{}"), finish=None), 0),
        (words("o" * client_module.TRICKLE_BYTES), 0),
        (words("one", finish="stop") + b"data: [DONE]\n\n", 0),
    ],
    ids=["a short reply", "a call", "a flood", "the end"],
)
async def test_what_is_never_kept_waiting(wire, ask, waits, monkeypatch, first, after_s):
    monkeypatch.setattr(client_module, "GATHER_AFTER_S", after_s)
    wire.answers.append([OPEN + first, 0.01, words(finish="stop"), None])
    await ask(wire.url)
    assert waits == []


async def test_a_cancel_does_not_wait(wire, ask, waits, monkeypatch):
    monkeypatch.setattr(client_module, "GATHER_S", 600)
    wire.answers.append([OPEN + words("one "), 600])
    asking = asyncio.create_task(ask(wire.url))
    await until(lambda: waits)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert waits[0].is_closing()


async def test_a_secure_connection_goes_on_reading(
    start_wire, ask, env, waits, tmp_path, monkeypatch
):
    monkeypatch.setattr(client_module, "GATHER_S", 600)
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    wire = await start_wire(tls)
    wire.answers.append([OPEN + words("one "), 600])
    asking = asyncio.create_task(ask(f"https://127.0.0.1:{wire.port}/v1"))
    await until(lambda: waits)
    await wire.stop()
    await until(lambda: waits[0].is_closing())
    assert not asking.done()
    asking.cancel()
    await asyncio.gather(asking, return_exceptions=True)
