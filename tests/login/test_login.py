import asyncio
import json
from subprocess import PIPE

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.login import stand_in
from tests.login.stand_in import CLIENT, ROUTER_KEY, browse, come_back
from tests.support import bash, until
from wirecode import Harness
from wirecode.core.errors import WirecodeError
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import LoginRef
from wirecode.login import renewal, store
from wirecode.testing import Call, Fail

vendors = stand_in.vendors
PASTED = "pasted-0123456789"


@pytest.fixture
async def app(vendors, env, work):
    async with Harness(cwd=work, env=env) as harness:
        yield harness


async def log_in(app, provider="chatgpt"):
    url = await app.login_begin(provider)
    return await app.login_finish(await asyncio.to_thread(browse, url))


def waiting_login(wirecode, provider):
    process = wirecode.start("login", provider, "--no-browser", stdin=PIPE)
    assert process.stdout.readline().startswith("Open this address")
    return process, browse(process.stdout.readline().strip())


def stored_elsewhere(home, secret):
    files = [path for path in home.rglob("*") if path.is_file() and path.name != "logins.json"]
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_a_plan_is_logged_in_to_used_and_logged_out_of(wirecode, vendors, model, home, env):
    process, address = waiting_login(wirecode, "chatgpt")
    assert come_back(address.replace("state=", "state=x")) == 404
    assert come_back(address) == 200
    said = process.communicate()[0]
    assert "as ada@example.com" in said and "now uses chatgpt/gpt-5.5" in said
    path = home / "credentials/logins.json"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    env |= {"KIMI_MODEL_TEMPERATURE": "0.5", "COPY": vendors.refresh, "OPENAI_API_KEY": PASTED}
    model.script = vendors.plan([bash("env"), Call("Read", {"path": str(path)})], "Done.")
    assert wirecode("-p", "go").stdout == "Done.\n"
    assert model.requests[0].json["input"][0]["type"] == "additional_tools"
    variables, read = model.requests[1].results
    assert "COPY" not in variables and "client_id" not in read
    assert stored_elsewhere(home, vendors.access) == stored_elsewhere(home, vendors.refresh) == []

    assert wirecode("logout").stdout == "Logged out of chatgpt.\n"
    revoked = {"token": vendors.refresh, "token_type_hint": "refresh_token", "client_id": CLIENT}
    assert vendors.revoked == [revoked] and vendors.refresh not in path.read_text()
    (home / "config.toml").unlink()
    assert "run `wirecode login chatgpt`" in wirecode("-c", "-p", "again").stderr


def test_openrouter_from_another_machine_ends_with_a_pasted_address(wirecode, vendors, home):
    process, address = waiting_login(wirecode, "OpenRouter")
    said, _ = process.communicate(f"\n {address}\r\n")
    assert (process.returncode, ROUTER_KEY in said) == (0, False)
    assert store.read(str(home)).logins["openrouter"].key == ROUTER_KEY


def test_a_piped_key_goes_only_to_the_server_that_it_was_stored_for(
    wirecode, home, env, model, nowhere
):
    (home / "config.toml").unlink()
    env["ANTHROPIC_BASE_URL"] = model.url
    assert wirecode("login", "anthropic", input=f"\ufeff{PASTED}\r\n").returncode == 0
    env |= {"ANTHROPIC_BASE_URL": nowhere, "ANTHROPIC_API_KEY": "shell-0123456789"}
    model.add("Hello.")
    assert wirecode("-p", "hi").stdout == "Hello.\n"
    assert model.requests[0].headers["x-api-key"] == PASTED
    (home / "config.toml").write_text(f'providers.anthropic.base_url = "{nowhere}"')
    assert "The login to anthropic is not used" in wirecode("doctor").stdout


@pytest.mark.parametrize(
    ("provider", "key", "problem"),
    [
        ("groq", "two words", "one word"),
        ("groq", "ключ", "one word"),
        ("chatgpt", PASTED, "takes no key"),
        (PASTED, PASTED, "not a provider"),
        ("p", PASTED, "config.toml gives providers.p a key"),
    ],
)
async def test_a_key_that_would_not_work_is_refused(harness, home, provider, key, problem):
    with pytest.raises(WirecodeError, match=problem) as caught:
        await harness.login_with_key(provider, key)
    assert PASTED not in caught.value.message
    assert store.read(str(home)).logins == {}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"denies": True}, "access_denied"),
        ({"scope": "openid email"}, "did not let Wirecode use your plan"),
        ({"claims": {"nonce": "other"}}, "another login"),
        ({"claims": {"aud": "other"}}, "Audience"),
        ({"claims": {"iss": "other"}}, "issuer"),
        ({"claims": {"exp": 1}}, "expired"),
        ({"signer": rsa.generate_private_key(65537, 2048)}, "Signature"),
        ({"outage": True}, "HTTP 503"),
    ],
)
async def test_a_login_that_cannot_be_trusted_stores_nothing(app, vendors, home, change, problem):
    vars(vendors).update(change)
    with pytest.raises(WirecodeError, match=problem):
        await log_in(app)
    assert store.read(str(home)).logins == {}


async def test_the_registration_is_reused_until_it_is_forgotten(app, vendors):
    for forget in (False, True, False):
        await log_in(app)
        await app.logout("chatgpt", forget=forget)
    unregistered = "dynamic_agent_client"
    assert [visit["client_id"] for visit in vendors.visits] == [unregistered, CLIENT, unregistered]
    assert len({visit["ext_agent_host_id"] for visit in vendors.visits}) == 1


async def test_many_processes_share_one_renewal(app, vendors, model, wirecode):
    vendors.lifetime = 0
    await log_in(app)
    vendors.lifetime = 3600
    model.script = vendors.plan("Hi.", "Hi.", "Hi.")
    runs = [wirecode.start("-p", "hi") for _ in range(3)]
    assert [run.communicate()[0] for run in runs] == ["Hi.\n"] * 3
    assert vendors.grants == ["authorization_code", "refresh_token"]


async def test_a_renewal_is_saved_though_its_caller_is_cancelled(app, vendors, home, env, model):
    await log_in(app)
    first = vendors.access
    vendors.may_answer.clear()
    which = LoginRef("chatgpt", model.url)
    callers = [asyncio.create_task(renewal.current(str(home), env, which, first)) for _ in "ab"]
    await until(lambda: vendors.access != first)
    callers[0].cancel()
    vendors.may_answer.set()
    assert (await callers[1]).key == vendors.access
    assert vendors.grants.count("refresh_token") == 1


async def test_an_outage_of_the_login_server_loses_nothing(app, vendors, home, env, model):
    vendors.lifetime = 100
    await log_in(app)
    vendors.outage = True
    which = LoginRef("chatgpt", model.url)
    assert (await renewal.current(str(home), env, which, None)).key == vendors.access
    with pytest.raises(ProviderError) as caught:
        await renewal.current(str(home), env, which, vendors.access)
    assert caught.value.kind == "transient"
    assert store.read(str(home)).logins["chatgpt"].grant.refresh_token == vendors.refresh


async def outcome(session):
    await session.prompt("go")
    return await session.idle()


async def test_a_refused_token_is_renewed_and_the_new_one_hidden(app, vendors, model, home, work):
    (work / ".wirecode").mkdir()
    (work / ".wirecode/config.toml").write_text("default_plan_mode = false")
    await log_in(app)
    vendors.access = "withdrawn"
    (work / "leak.txt").write_text("access-0123456789-2 refresh-0123456789-2")
    model.script = vendors.plan(Call("Read", {"path": "leak.txt"}), "Done.")
    session = await app.create_session()
    assert (await outcome(session)).error is None
    assert "[key removed] [key removed]" in model.requests[-1].results[0]

    vendors.access = vendors.refresh = "withdrawn"
    assert "run `wirecode login chatgpt`" in (await outcome(session)).error.message
    assert stored_elsewhere(home / "sessions", "-0123456789-") == []
    await app.logout()
    assert "has ended" in (await outcome(session)).error.message


async def test_a_token_that_stays_refused_is_renewed_only_once(app, vendors, model):
    await log_in(app)
    model.script = lambda request: Fail(401, "No.")
    assert (await outcome(await app.create_session())).error.code == "PROVIDER_AUTH"
    assert vendors.grants.count("refresh_token") == 1


async def test_the_plans_limit_stops_the_turn_at_once(app, vendors, model):
    await log_in(app)
    model.add(Fail(429, "subscription_sharing_usage_limit_exceeded"))
    error = (await outcome(await app.create_session())).error
    assert "https://chatgpt.com/settings/usage" in error.message
    assert len(model.requests) == 1


async def test_the_slash_command_logs_in_and_switches(app, vendors, model):
    events = []
    session = await app.create_session(model="m", base_url=model.url, on_event=events.append)
    command = asyncio.create_task(session.run_command("/login chatgpt"))
    (text,) = await until(lambda: [e.text for e in events if "log in" in getattr(e, "text", "")])
    await asyncio.to_thread(lambda: come_back(browse(text.split()[-1])))
    assert "The model is now chatgpt/gpt-5.5" in (await command).text


def test_a_damaged_file_is_named_and_not_overwritten(wirecode, home):
    (home / "credentials").mkdir()
    (path := home / "credentials/logins.json").write_text(json.dumps({"logins": 3}))
    assert f"{path}: is damaged" in wirecode("login", "groq", input=PASTED).stderr
    assert json.loads(path.read_text()) == {"logins": 3}
