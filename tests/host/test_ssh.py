import asyncio
import getpass
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.host.commands import LINGER, alive, shell, until
from tests.host.sshd import new_key, sshd  # noqa: F401
from wirecode.host.ssh import connect
from wirecode.host.ssh_process import MarkedStream

# ruff: noqa: F811

RELAY = """
import os, select, socket, sys
open(sys.argv[2], "w").write(" ".join(os.environ))
server = socket.create_connection(("127.0.0.1", int(sys.argv[1]))).detach()
while data := os.read(source := select.select([0, server], [], [])[0][0], 65536):
    os.write(1 if source else server, data)
"""


async def greets(target, env):
    host, folder = await connect(target, env)
    try:
        return await shell(host, "echo hi", folder) == (0, "hi\n")
    finally:
        await host.close()


async def test_the_remote_home_profile_and_real_folder_are_used(sshd, env, work):
    (sshd.remote_home / "project").symlink_to(work)
    (sshd.remote_home / ".bashrc").write_text("echo welcome; echo noise >&2")
    (sshd.remote_home / ".profile").write_text("PATH=/extra:$PATH")
    host, folder = await connect(sshd.target("/~/project"), env)
    assert (folder, host.home) == (str(work), str(sshd.remote_home))
    assert (await shell(host, "echo $PATH", folder))[1].startswith("/extra:")
    await host.close()


async def test_what_cannot_be_reached_gets_one_line_of_advice(sshd, env, work):
    async def refusal(target):
        with pytest.raises(OSError) as raised:
            await connect(target, env)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    for target in sshd.address, "127.0.0.1:port/x", "127.0.0.1:~/x", f"ssh://{sshd.target(work)}":
        assert f"{target} is not [user@]host[:port]/path" in await refusal(target)
    assert "there is no folder" in await refusal(sshd.target(work / "absent"))
    (sshd.dot_ssh / "id_ed25519").unlink()
    assert "ssh-add" in await refusal(sshd.target(work))
    known = sshd.dot_ssh / "known_hosts"
    known.write_text(f"[127.0.0.1]:{sshd.port} {new_key(work / 'other')}")
    assert "has changed" in await refusal(sshd.target(work))
    known.unlink()
    assert f"is unknown; run `ssh -p {sshd.port} " in await refusal(sshd.target(work))
    (sshd.dot_ssh / "config").write_text("Port many")
    assert "config line 1" in await refusal("127.0.0.1/x")
    (sshd.dot_ssh / "config").unlink()
    sshd.stop()
    assert f"cannot connect to {sshd.address}" in await refusal(sshd.target(work))


async def test_the_ssh_config_names_hosts_keys_and_proxies(sshd, env, work, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-children")
    (sshd.dot_ssh / "id_ed25519").rename(sshd.dot_ssh / "box_key")
    (sshd.dot_ssh / "relay.py").write_text(RELAY)
    (sshd.dot_ssh / "config").write_text("Include hosts\n")
    (sshd.dot_ssh / "hosts").write_text(
        f"Host inner\n ProxyJump box\n"
        f"Host far\n ProxyJump box,other\n"
        f"Host relayed\n ProxyCommand {sys.executable} ~/.ssh/relay.py %p {work}/seen\n"
        f'Match host box exec "echo %h >>{work}/hosts; env >{work}/env" !exec true\n Port 0\n'
        f'Match exec "test %n != far" exec false\n Port 0\n'
        f"Match exec true !exec false\n IdentityFile ~/.ssh/box_key\n"
        f"Host *\n HostName 127.0.0.1\n Port {sshd.port}\n User {getpass.getuser()}\n"
        " IdentitiesOnly yes\n"
    )
    for name in ["box", "inner", "far", "relayed"]:
        assert await greets(f"{name}{work}", env)
    assert "OPENAI_API_KEY" not in (work / "seen").read_text() + (work / "env").read_text()
    assert (work / "hosts").read_text() == "box\n" * 3
    assert (sshd.folder / "log").read_text().count("Accepted publickey") == 1 + 2 + 3 + 1


async def test_a_key_in_the_agent_is_enough(sshd, env, work):
    env = {**env, "SSH_AUTH_SOCK": f"{work}/a"}
    argv = ["ssh-agent", "-D", "-a", env["SSH_AUTH_SOCK"]]
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as agent:
        try:
            await until((work / "a").exists)
            subprocess.run(["ssh-add", "-q", sshd.dot_ssh / "id_ed25519"], env=env, check=True)
            (sshd.dot_ssh / "id_ed25519").unlink()
            assert await greets(sshd.target(work), env)
        finally:
            agent.terminate()


async def test_a_dropped_connection_fails_the_call_and_the_next_reconnects(sshd, env, work):
    host, folder = await connect(sshd.target(work), env)
    running = asyncio.create_task(shell(host, f"{LINGER} & wait", folder))
    await until((work / "ready").exists)
    sshd.drop()
    with pytest.raises(OSError, match="outcome unknown"):
        await running
    assert await host.read(f"{work}/ready") == b"up\n"
    assert await shell(host, "echo back", folder) == (0, "back\n")
    await until(lambda: not alive(work))
    await host.close()


@pytest.mark.parametrize("sessions", [3, 10])
async def test_more_commands_than_a_connection_allows(sshd, env, work, sessions):
    sshd.start(f"MaxSessions {sessions}")
    host, folder = await connect(sshd.target(work), env)
    wait = "until [ -e go ]; do sleep 0.1; done"
    waiting = [await host.spawn(wait, folder) for _ in range(sessions + 1)]
    await host.write(f"{work}/go", b"")
    assert {await process.wait() for process in waiting} == {0}
    await host.close()


async def test_cancelled_calls_use_up_no_sessions(sshd, env, work):
    sshd.start("MaxSessions 3")
    host, folder = await connect(sshd.target(work), env)
    for _ in range(6):
        running = asyncio.create_task(host.run(["sleep", "100"], folder))
        await asyncio.sleep(0)
        running.cancel()
        assert await shell(host, "echo hi", folder) == (0, "hi\n")
        await asyncio.sleep(0.05)
    assert (sshd.folder / "log").read_text().count("Accepted publickey") <= 2
    await host.close()


@given(st.binary(max_size=30), st.integers(1, 9))
def test_output_is_found_between_its_marks_however_it_is_cut(output, step):
    stream = MarkedStream(b"\xfftoken")
    sent = b"motd\xff" + b"\xfftoken\n" + output + b"\xff\xfftoken3\nlate"
    for at in range(0, len(sent), step):
        stream.feed(sent[at : at + step])
    assert (stream.data, stream.words) == (output + b"\xff", [b"", b"3"])


async def test_what_ssh_itself_accepts_or_passes_over_does_no_harm(sshd, env, work):
    known = sshd.dot_ssh / "known_hosts"
    known.write_bytes(b"broken\n@odd a b\n# \xff\n" + known.read_bytes())
    (sshd.dot_ssh / "id_rsa").write_text("not a key")
    (sshd.dot_ssh / "config").write_text(
        f"Host inner\n HostName 127.0.0.1\n Port {sshd.port}\n ProxyJump ssh://{sshd.address}\n"
        "Host *\n ConnectTimeout 1m30s\n ServerAliveInterval 1M\n IdentitiesOnly yes\n"
    )
    assert await greets(f"{getpass.getuser()}@inner{work}", env)
    (sshd.dot_ssh / "id_ed25519").unlink()
    with pytest.raises(OSError, match="id_rsa could not be read as a key"):
        await connect(sshd.target(work), env)


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ("UserKnownHostsFile /dev/null", "name a real file there"),
        ("ConnectTimeout soon", "line 1: Invalid ConnectTimeout time"),
    ],
)
async def test_a_setting_that_cannot_work_is_named(sshd, env, work, config, advice):
    (sshd.dot_ssh / "config").write_text(config)
    with pytest.raises(OSError, match=advice):
        await connect(sshd.target(work), env)
