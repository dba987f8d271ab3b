"""Who gets in, and what a page can then do and see. No browser is needed for that."""

import asyncio
import json
import time
from base64 import urlsafe_b64decode
from contextlib import asynccontextmanager

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support import KEY, bash, until
from wirecode import WirecodeError
from wirecode.web import access, bridge, push
from wirecode.web.address import Wanted, listen


@pytest.fixture(autouse=True)
def short_waits(monkeypatch, env):
    monkeypatch.setattr(access, "FIRST_DELAY_S", 0.001)
    monkeypatch.setattr(bridge, "CHECK_EVERY_S", 0.01)
    monkeypatch.setattr(push, "LOOK_EVERY_S", 0.01)
    env["PRIVATE"] = "a value from the environment"


@pytest.fixture
async def http(web):
    async with httpx2.AsyncClient(base_url=web.address.url, trust_env=False) as client:
        yield client


def bearer(web):
    return {"Authorization": f"Bearer {web.backend.folder.token()}"}


@asynccontextmanager
async def page_of(web, token=None, **settings):
    """`await page.call(method, session, **params)` gives the whole answer."""
    protocols = ["wirecode", f"token.{token or web.backend.folder.token()}"]
    address = f"ws://127.0.0.1:{web.address.port}/socket"
    async with connect(address, subprotocols=protocols, proxy=None, **settings) as page:

        async def call(method, session="", **params):
            request = {"id": 1, "method": method, "session": session, "params": params}
            await page.send(json.dumps(request))
            return json.loads(await page.recv())

        page.call = call
        yield page


async def test_every_route_and_the_socket_need_the_token(web, http):
    for path in ("", "app.js", "manifest.json", "icon.png", "socket", "enter", "nothing"):
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert (await http.get(path, headers=headers)).status_code == 401
    assert (await http.post("enter", headers=bearer(web))).status_code == 204
    policy = (await http.get("")).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
    assert (await http.get("%2e%2e/access.py")).status_code == 404

    # The cookie opens the page's files, and nothing else.
    ((name, cookie),) = http.cookies.items()
    assert (await http.post("enter")).status_code == 401
    with pytest.raises(InvalidStatus):
        async with page_of(web, cookie, additional_headers={"Cookie": f"{name}={cookie}"}):
            pass


async def test_another_host_or_origin_is_refused_even_with_the_token(web, http):
    for header in (
        {"Host": "rebound.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert (await http.get("", headers=bearer(web) | header)).status_code == 403
    tunnelled = {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    assert (await http.get("", headers=bearer(web) | tunnelled)).status_code == 200
    with pytest.raises(InvalidStatus):
        async with page_of(web, origin="https://other.invalid"):
            pass


async def test_wrong_tokens_wait_in_line_and_the_right_one_does_not(web, http, monkeypatch):
    monkeypatch.setattr(access, "MOST_DELAYED", 2)
    monkeypatch.setattr(access, "FIRST_DELAY_S", 0.1)
    began = time.monotonic()
    tries = [http.get("", headers={"Authorization": f"Bearer {n}"}) for n in range(8)]
    *wrong, right = await asyncio.gather(*tries, http.get("", headers=bearer(web)))
    assert {each.status_code for each in wrong} == {401, 429} and right.status_code == 200
    assert time.monotonic() - began >= 0.3


async def test_a_new_token_logs_out_pages_and_cookies(web, http):
    await http.post("enter", headers=bearer(web))
    async with page_of(web) as page:
        web.backend.folder.rotate_token()
        await page.wait_closed()
    assert (await http.get("")).status_code == 401
    assert (web.backend.folder.path / "token").stat().st_mode & 0o077 == 0


async def test_a_page_calls_only_its_methods_and_sees_no_key_or_environment(web, model, work):
    (work / "leak").write_text(KEY)
    model.add(bash("cat leak"), "Done.")
    session = await web.harness.create_session(mode="yolo")
    await session.run("read it")
    async with page_of(web) as page:
        for method, params in (
            ("hello", {}),
            ("providers", {}),
            ("web._look", {}),
            ("open_session", {"id": None, "options": {"base_url": model.url}}),
        ):
            assert (await page.call(method, **params))["error"]["code"] == "FORBIDDEN"
        seen = [await page.call("open_session", id=session.id, options={})]
        assert (await page.call("set_mode", session.id, mode="auto"))["error"][
            "code"
        ] == "FORBIDDEN"
        seen += [await page.call(name) for name in ("web.about", "web.providers", "web.sessions")]
        seen += [await page.call(name, session.id) for name in ("status", "items")]
        seen.append(await page.call("run_command", session.id, text="/status"))
    assert all("result" in each for each in seen) and "cat leak" in str(seen)
    assert KEY not in str(seen) and "a value from the environment" not in str(seen)


async def test_a_bad_frame_is_answered_and_a_long_one_closes_the_socket(web):
    async with page_of(web, compression=None) as page:
        for frame in ("{", '{"id": 1, "method": "models", "params": ' + "[" * 100_000):
            await page.send(frame)
            assert json.loads(await page.recv())["error"]["code"] == "BAD_FRAME"
        with pytest.raises(ConnectionClosed):
            await page.call("web.highlight", code="x" * bridge.LONGEST_FRAME, language="")


@pytest.mark.parametrize("flags", [{"host": "0.0.0.0"}, {"public_url": "http://box.invalid"}])
def test_plain_http_beyond_this_machine_needs_its_flag(flags):
    with pytest.raises(WirecodeError, match="--insecure-http"):
        listen(Wanted(port=0, **flags))


async def test_a_closed_page_gets_an_empty_signed_push_when_a_session_waits(web, model):
    pushes = []

    async def service(reader, writer):
        pushes.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 410 Gone\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(service, "127.0.0.1") as server, page_of(web) as page:
        origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        key = (await page.call("web.push_key"))["result"]
        await page.call("web.subscribe", endpoint=f"{origin}/phone")
        model.add(bash("touch it"))
        await (await web.harness.create_session(approvals=True)).prompt("go")
        await until(lambda: not web.backend.folder.read("devices"))  # the service said it is gone
    (head,) = pushes
    point = urlsafe_b64decode(key + "=")
    public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    jwt.decode(head.partition("vapid t=")[2].partition(",")[0], public, ["ES256"], audience=origin)
    assert head.startswith("POST /phone") and "content-length: 0" in head.lower()
