import asyncio
import json
import stat
import weakref

import pytest

from tests.support import logged, until
from wirecode import Harness, WirecodeError, events
from wirecode.engine.services import clients
from wirecode.rpc import dispatcher, unix
from wirecode.rpc.frames import LONGEST_REQUEST
from wirecode.rpc.server import Server
from wirecode.testing import Call

TOUCH = Call("Bash", {"command": "touch a"})
NOTHING = {"type": "object"}


class Bare:
    """A client with no SDK."""

    def __init__(self, line):
        self.line = line

    async def send(self, id, method, session="", /, **params):
        frame = {"id": id, "method": method, "session": session, "params": params}
        await self.line.send(json.dumps(frame).encode())

    async def read(self):
        return json.loads(await self.line.receive())

    async def call(self, method, session="", **params):
        await self.send(1, method, session, **params)
        return await self.read()


@pytest.fixture
async def bare(server):
    client = Bare(await unix.connect(server.home))
    yield client
    await client.line.close()


async def test_only_the_owner_can_reach_the_socket(server, home):
    assert stat.S_IMODE((home / "server").stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "server/socket").stat().st_mode) == 0o600


async def test_a_home_may_have_a_long_path(tmp_path, env):
    home = tmp_path / ("long" * 50)
    async with Server(str(home)).listening(), Harness.connect(home=home, env=env) as harness:
        assert await harness.list_sessions() == []
        assert (home / "server/socket").is_socket()


async def test_each_session_has_its_own_clients_folder_and_environment(
    connect, model, env, tmp_path
):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        async with connect(cwd=tmp_path / name, env=env | {"WHO": name}) as harness:
            model.add(Call("Bash", {"command": "echo $WHO in $PWD"}), "Done.")
            await (await harness.create_session()).run("go")
        assert f"{name} in {tmp_path / name}" in model.requests[-1].results[-1]


async def test_two_clients_watch_and_steer_and_the_first_answer_wins(connect, model, work):
    async with connect() as a, connect() as b:
        heard, heard_too, waiting = [], [], []

        async def hesitate(asked):
            waiting.append(asyncio.current_task())
            await asyncio.Future()

        first = await a.create_session(on_event=heard.append, on_approval=hesitate)
        second = await b.resume_session(first.id, on_event=heard_too.append)
        model.add(TOUCH, "Done.")
        await first.prompt("go")
        await until(lambda: waiting)
        (asked,) = (await second.status()).asks
        await second.steer("and hurry")
        assert await second.approve(asked.id) is True
        assert await first.reject(asked.id) is False
        assert await first.idle() == await second.idle()
    assert heard == heard_too and asked in heard
    assert waiting[0].cancelled()
    assert (work / "a").exists()
    assert "and hurry" in model.requests[-1].user_texts[-1]


async def test_an_approval_waits_for_the_next_client(connect, model, work):
    async with connect() as harness:
        heard = []
        session = await harness.create_session(on_event=heard.append, approvals=True)
        model.add(TOUCH, "Done.")
        await session.prompt("go")
        await until(lambda: any(isinstance(event, events.ApprovalAsked) for event in heard))
    async with connect() as harness:
        (hosted,) = (await harness.server_status()).sessions
        assert (hosted.state, hosted.clients) == ("asking", 0)
        session = await harness.resume_session(on_approval=lambda asked: True)
        assert (await session.idle()).text == "Done."
    assert (work / "a").exists()


async def test_a_client_that_keeps_losing_its_connection_misses_and_doubles_nothing(
    connect, model, home
):
    model.add(*(Call("Bash", {"command": f"echo {n}"}) for n in range(10)), "Done.")
    async with connect() as harness:
        session = await harness.create_session()
        await session.prompt("go")
    heard, seq, visits = [], 0, 0
    while not any(isinstance(event, events.TurnEnded) for event in heard):
        async with connect() as harness:
            session = await harness.resume_session(session.id, after=seq, on_event=heard.append)
            await harness._channel._transport.close()
        seq, visits = session.seq, visits + 1
    assert visits > 1
    assert [event for event in heard if event.seq] == logged(home)


async def test_a_session_is_closed_once_it_has_no_client_and_no_work(
    server, connect, model, env, work
):
    async with connect() as harness:
        session = await harness.create_session()
        wait = {"command": "until [ -e go ]; do sleep 0.02; done", "description": "wait"}
        model.add(Call("Bash", wait | {"run_in_background": True}), "Started.", "It ended.")
        await session.run("go")
    hosted = weakref.ref(server.sessions[session.id])
    (work / "go").touch()
    await until(lambda: hosted() is None)
    assert not server.sessions
    async with Harness(cwd=work, env=env) as here:
        assert (await (await here.resume_session()).idle()).text == "It ended."


async def test_a_tool_runs_in_its_own_client_and_goes_with_it(connect, model):
    async with connect() as a, connect() as b:
        calls = []

        async def hang():
            calls.append("owner")
            await asyncio.Future()

        stays = await a.create_session()
        await stays.register_tool("Mine", "", NOTHING, lambda: calls.append("old"), read_only=True)
        goes = await b.resume_session(stays.id)
        await goes.register_tool("Mine", "", NOTHING, hang, read_only=True)
        model.add(Call("Mine"), "Done.")
        await stays.prompt("go")
        await until(lambda: calls)
        await b._channel._transport.close()
        await stays.idle()
    assert calls == ["owner"]
    assert "Outcome unknown" in model.requests[1].results[-1]
    assert ["Mine" in request.tools for request in model.requests] == [True, False]


async def test_a_client_that_does_not_read_holds_nobody_up_and_loses_no_record(
    server, connect, bare, model, home, monkeypatch
):
    monkeypatch.setattr(clients, "MOST_BUFFERED", 100_000)
    async with connect() as harness:
        session = await harness.create_session()
        await bare.call("hello", cwd="/", env={})
        await bare.call("open_session", id=session.id, options={})
        await bare.send(2, "listen", session.id, client="slow", after=0)
        await bare.read()
        bare.line._writer.transport.pause_reading()
        for n in range(40):
            await session.set_title(f"{n}")
            server.sessions[session.id].feed.notice("noise " * 10_000)
        slow = server.sessions[session.id].clients.named("slow")
        assert slow.behind and sum(map(len, slow._lines)) <= 100_000
        model.add("Done.")
        assert await session.run("go") == "Done."
        bare.line._writer.transport.resume_reading()
        seqs = []
        while session.seq not in seqs:
            seqs += [event["seq"] for event in (await bare.read())["events"] if "seq" in event]
    titles = [record.seq for record in logged(home) if record.type == "session.update"]
    assert seqs == list(range(titles[0], session.seq + 1))


async def test_malformed_frames_get_errors_and_the_connection_goes_on(bare, monkeypatch):
    nested = b'{"id":1,"method":"hello","params":' + b"[" * 100_000
    for frame in (b"", b"not json", b"\xff", b"[]", b'{"id":"x"}', nested):
        await bare.line.send(frame)
        assert (await bare.read())["error"]["code"] == "BAD_FRAME"
    assert "hello" in (await bare.call("models"))["error"]["message"]
    assert "error" not in await bare.call("hello", cwd="/", env={})
    for code, answer in [
        ("INVALID", await bare.call("hello", cwd="/", env={})),
        ("NO_METHOD", await bare.call("close")),
        ("INVALID", await bare.call("list_sessions", limit="many")),
        ("CLOSED", await bare.call("status", "nobody")),
    ]:
        assert answer["error"]["code"] == code
    assert (await bare.call("models"))["result"] == ["m"]
    monkeypatch.setattr(dispatcher, "MOST_CALLS", 0)
    assert (await bare.call("models"))["error"]["code"] == "TOO_MANY"


async def test_an_oversized_frame_ends_only_its_own_connection(connect, bare, model):
    async with connect() as harness:
        session = await harness.create_session()
        await bare.line.send(b"x" * (LONGEST_REQUEST + 1))
        assert (await bare.read())["error"]["code"] == "TOO_LARGE"
        assert await bare.line.receive() == b""
        model.add("Fine.")
        assert await session.run("go") == "Fine."


async def test_listeners_hear_when_the_server_stops(server, connect):
    async with connect() as harness:
        heard = []
        session = await harness.create_session(on_event=heard.append)
        await session.status()  # by now the server knows that we listen
        await server.close()
        await until(lambda: heard)
    assert heard == [events.Notice("The server has stopped.", "DISCONNECTED")]


async def test_a_server_of_another_version_can_be_stopped_but_not_used(
    server, connect, monkeypatch
):
    monkeypatch.setattr(dispatcher, "__version__", "0.0.1")
    async with connect() as harness:
        with pytest.raises(WirecodeError, match="serve --stop"):
            await harness.create_session()
        await harness.stop_server()
    assert server.stopping.is_set()


async def test_a_goal_resumed_in_a_server_waits_only_for_who_resumed_it(connect, model):
    held = model.hold("never")
    model.add(
        Call("Bash", {"command": "touch f"}), Call("UpdateGoal", {"status": "complete"}), "done"
    )
    async with connect() as harness:
        session = await harness.create_session(
            mode="manual", on_approval=lambda ask: asyncio.Event().wait()
        )
        await session.run_command("/goal G")
        await until(held.reached.is_set)
        await session.cancel()
        await session.idle()
        await session.close()
        session = await harness.resume_session(session.id, mode="manual")
        await session.run_command("/goal resume")
        assert (await session.idle()).text == "done"
