import os
import re
import select
import signal
from pathlib import Path

import pytest

from tests.support import KEY, alive, logged, session_folder, until, wait_for
from wirecode import Harness, WirecodeError, events
from wirecode.testing import Call

pytestmark = pytest.mark.usefixtures("background")


def status(wirecode):
    head, *rows = wirecode("serve", "--status").stdout.splitlines()
    return int(re.search(r"\d+", head)[0]), [row.split()[1] for row in rows]


def serve(wirecode, **settings):
    process = wirecode.start("serve", **settings)
    assert process.stderr.readline().startswith("Serving ")
    return process


def ends(home):
    return [record.status for record in logged(home, events.TurnEnded)]


def test_a_detached_run_prints_and_its_server_keeps_nothing_of_the_client(
    wirecode, model, env, home
):
    model.add(Call("Bash", {"command": "echo $WHO"}), "Done.")
    own = env | {"WHO": "first-client", "OPENAI_API_KEY": KEY}
    done = wirecode("--detach", "-p", "go", env=own)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "first-client" in model.requests[-1].results[-1]
    pid, states = status(wirecode)
    assert states == ["closed"]
    assert os.getsid(pid) == pid
    stored = [path for path in (home / "server").rglob("*") if path.is_file()]
    for path in [*stored, *Path("/proc").glob(f"{pid}/environ")]:
        assert not re.search(f"first-client|{KEY}", path.read_text())
    assert "already" in wirecode("serve").stderr
    assert wirecode("serve", "--stop").returncode == 0
    wait_for(lambda: not alive(pid))
    gone = wirecode("serve", "--status")
    assert gone.returncode == 1 and "No server is running" in gone.stderr


def test_turns_go_on_when_their_terminal_closes_or_their_client_is_killed(wirecode, model, home):
    held = model.hold("one"), model.hold("two")
    # Both find no server, and both start one.
    clients = [wirecode.start("--detach", "-p", "go") for _ in held]
    wait_for(lambda: all(each.reached.is_set() for each in held))
    for client, number in zip(clients, (signal.SIGHUP, signal.SIGKILL), strict=True):
        client.send_signal(number)
        client.communicate()
    assert status(wirecode)[1] == ["running", "running"]
    for each in held:
        each.release()
    logs = list(home.glob("sessions/*/*/agents/main/wire.jsonl"))
    ended = r'"turn.ended".*"completed"'
    wait_for(lambda: [bool(re.search(ended, log.read_text())) for log in logs] == [True, True])


async def test_a_restarted_server_goes_on_by_itself_only_with_the_keys_that_a_session_had(
    wirecode, model, env, work, home
):
    server = serve(wirecode)
    held = model.hold("lost")
    heard = []
    keyed = env | {"OPENAI_API_KEY": KEY}
    async with Harness.connect(cwd=work, env=keyed) as harness:
        session = await harness.create_session(on_event=heard.append, max_steps=2)
        await session.prompt("one")
        await session.prompt("two")
        await until(held.reached.is_set)
        log = (session_folder(home) / "agents/main/wire.jsonl").read_text()
        assert KEY not in log and '"max_steps":2' in log
        server.kill()
        with pytest.raises(WirecodeError, match="connection"):
            await session.idle()
        await until(lambda: getattr(heard[-1], "code", "") == "DISCONNECTED")
    server.wait()

    server = serve(wirecode)
    assert "it had OPENAI_API_KEY" in server.stderr.readline()
    assert status(wirecode)[1] == ["interrupted"]
    server.terminate()
    assert server.wait() == 0

    model.add("first", "second")
    server = serve(wirecode, env=keyed)
    assert server.stderr.readline() == f"Session {session.id} goes on.\n"
    await until(lambda: ends(home) == ["completed", "completed"])


def test_stopping_the_server_cancels_its_turns_and_tells_their_clients(wirecode, model, home):
    server = serve(wirecode)
    held = model.hold("half")
    client = wirecode.start("--detach", "-p", "go")
    wait_for(held.reached.is_set)
    assert wirecode("serve", "--stop").returncode == 0
    assert ends(home) == ["cancelled"]
    assert (client.wait(), server.wait()) == (1, 0)
    assert server.stderr.read() == ""


def test_attach_shows_a_running_turn_and_leaving_does_not_end_it(wirecode, model, home, env):
    assert "needs a terminal" in wirecode("attach").stderr
    held = model.hold("the-late-answer")
    client = wirecode.start("--detach", "-p", "the-early-prompt")
    wait_for(held.reached.is_set)
    client.kill()
    ours, theirs = os.openpty()
    ui = wirecode.start("attach", stdin=theirs, stdout=theirs, env=env | {"TERM": "xterm"})
    screen = bytearray()

    def shows(words):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        assert ui.poll() is None, ui.stderr.read()
        return words in screen

    wait_for(lambda: shows(b"the-early-prompt"))
    ui.send_signal(signal.SIGHUP)
    ui.wait()
    assert f"wirecode attach {session_folder(home).name}".encode() in screen + os.read(ours, 65536)
    held.release()
    wait_for(lambda: ends(home) == ["completed"])
    os.close(ours)
    os.close(theirs)
