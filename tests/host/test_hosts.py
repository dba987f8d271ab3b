"""What every host promises, on this machine, over SSH and in the sandbox."""

import asyncio
import errno
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.host.commands import AWAIT_LINGER, LINGER, alive, shell, start_agent, until
from tests.host.sshd import sshd  # noqa: F401
from wirecode.host.local import LocalHost
from wirecode.host.sandbox import sandboxed
from wirecode.host.ssh import connect

unconfined = pytest.mark.parametrize("host", ["local", "ssh"], indirect=True)


@pytest.fixture(params=["local", "ssh", "sandbox"])
async def host(request, env, work):
    if request.param == "ssh":
        host, _ = await connect(request.getfixturevalue("sshd").target(work), env)
    else:
        host = LocalHost(env)
    outer = host
    if request.param == "sandbox":
        if not shutil.which("bwrap"):
            pytest.skip("bubblewrap is not installed")
        host = await sandboxed(host, writable=[str(work)], frozen=[], hidden=[], network=False)
    yield host
    await host.close()
    await outer.close()


async def test_files_are_written_read_and_listed(host, work):
    name = os.fsdecode(b"it's $a \xff\n-file")
    path, data = f"{work}/new/{name}", bytes(range(256)) * 4000
    await host.write(path, data, mode=0o640)
    assert await host.read(path) == data
    assert await host.read(path, 257, 3) == b"\1\2\3"
    assert await host.read(path, len(data) + 5) == b""
    found = await host.stat(path)
    assert (found.kind, found.size, found.mode) == ("file", len(data), 0o640)
    assert await host.listdir(f"{work}/new") == {name: found}
    await host.write(path, b"")
    assert await host.read(path) == b""
    assert await host.stat(f"{work}/absent") is None
    assert await host.stat(f"{path}/below") is None
    with pytest.raises(FileNotFoundError):
        await host.read(f"{work}/absent")

    (work / "link").symlink_to("new/not/yet")
    assert await host.realpath(f"{work}/link/../x") == f"{work}/new/not/x"
    assert (await host.stat(f"{work}/link", follow=False)).kind == "link"
    assert await host.stat(f"{work}/link") is None


async def test_folders_and_pipes_are_refused_without_blocking(host, work):
    os.mkfifo(work / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        await host.read(f"{work}/pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        await host.write(f"{work}/pipe", b"x")
    with pytest.raises(IsADirectoryError):
        await host.read(str(work))
    with pytest.raises(IsADirectoryError):
        await host.write(str(work), b"x")


async def test_a_write_keeps_links_and_metadata(host, work):
    script = work / "script"
    script.write_text("old")
    script.chmod(0o751)
    (work / "link").symlink_to("script")
    await host.write(f"{work}/link", b"new")
    assert (work / "link").is_symlink()
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("new", 0o751)

    os.link(script, work / "twin")
    for text in ["a longer text", "short"]:
        await host.write(str(script), text.encode())
        assert (work / "twin").read_text() == text
    assert sorted(os.listdir(work)) == ["link", "script", "twin"]


@unconfined
async def test_a_write_keeps_the_owner_and_extended_attributes(host, work):
    file = work / "file"
    file.write_text("old")
    try:
        os.chown(file, 1234, 5678)
        os.setxattr(file, "user.label", b"kept")
    except (OSError, AttributeError):
        pytest.skip("needs root and extended attributes")
    await host.write(str(file), b"new")
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)
    assert (file.read_text(), os.getxattr(file, "user.label")) == ("new", b"kept")


@pytest.fixture
def small_disk(work):
    (work / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", work / "disk"]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    yield work / "disk"
    subprocess.run(["umount", "-l", work / "disk"], check=True)


async def test_a_full_disk_damages_nothing(host, small_disk):
    for name in ["plain", "linked"]:
        (small_disk / name).write_text("precious")
    os.link(small_disk / "linked", small_disk / "twin")
    for name in ["plain", "linked", "new"]:
        with pytest.raises(OSError) as raised:
            await host.write(f"{small_disk}/{name}", b"x" * 100_000)
        assert raised.value.errno == errno.ENOSPC
    left = {path.name: path.read_text() for path in small_disk.iterdir()}
    assert left == dict.fromkeys(["plain", "linked", "twin"], "precious")


async def test_a_cancelled_write_does_not_land_later(host, work):
    data = b"x" * 3_000_000
    writing = asyncio.create_task(host.write(f"{work}/file", data))
    await asyncio.sleep(0.001)
    writing.cancel()
    await asyncio.wait([writing])
    settled = {path.name: path.read_bytes() for path in work.iterdir()}
    assert settled in ({}, {"file": data})
    await host.close()
    assert os.listdir(work) == list(settled)


async def test_a_command_gives_its_output_in_order_and_its_status(host, work):
    command = r"pwd; echo $# >&2; printf 'a\377b'; exit 3"
    assert await shell(host, command, work) == (3, f"{work}\n0\na\ufffdb")
    assert await shell(host, "yes | head -1", work) == (0, "y\n")
    code, output = await shell(host, "echo (", work)
    assert code == 2 and "syntax error" in output
    with pytest.raises(FileNotFoundError):
        await host.spawn("true", f"{work}/absent")
    with pytest.raises(OSError, match="null byte"):
        await host.spawn("echo \0", str(work))


async def test_a_command_has_nobody_to_wait_for(host, work):
    command = "cat; (: </dev/tty) 2>/dev/null || echo $GIT_TERMINAL_PROMPT $GIT_EDITOR $PAGER"
    assert await shell(host, command, work) == (0, "0 true cat\n")


async def test_a_program_gets_its_arguments_input_and_environment(host, work):
    data = os.urandom(500_000)
    argv = ["sh", "-c", 'cat; printf %s "$1$EXTRA" >&2; exit 4', "sh", "it's $x\n"]
    done = await host.run(argv, str(work), stdin=data, env={"EXTRA": "a 'b'"})
    assert (done.code, done.stdout == data, done.stderr) == (4, True, b"it's $x\na 'b'")
    assert (await host.run(["true"], str(work), stdin=data)).code == 0
    with pytest.raises(FileNotFoundError):
        await host.run(["no-such-program"], str(work))
    assert await host.which("no-such-program") is None
    assert await host.which("bash") == host.shell


async def test_a_flood_waits_for_its_reader(host, work):
    # The writer does not block, so it can tell us once there has been no room for a while.
    flood = """
import os, select
os.set_blocking(1, False)
sent = 0
while sent < 50_000_000 and select.select([], [1], [], 0.3)[1]:
    sent += os.write(1, bytes(4096))
with open("count", "w") as file:
    file.write(str(sent))
os.rename("count", "held")
"""
    process = await host.spawn(
        f"{os.path.realpath(sys.executable)} -c {shlex.quote(flood)}", str(work)
    )
    await until((work / "held").exists)
    await asyncio.sleep(0.2)  # so that it ends while the pipe is still full
    sent = int((work / "held").read_text())
    assert 0 < sent < 12_000_000
    total = 0
    while chunk := await process.read():
        total += len(chunk)
    assert (total, await process.wait()) == (sent, 0)


async def test_a_command_of_a_megabyte_runs(host, work):
    text = "it's é, \\ and $1 in a here-document\n" * 26_000
    assert await shell(host, f"cat >long <<'END'\n{text}END\necho $#; exit 3", work) == (3, "0\n")
    assert (work / "long").read_text() == text


async def shown(process, text):
    seen = b""
    while text not in seen:
        chunk = await process.read()
        assert chunk, seen
        seen += chunk
    return seen


async def test_a_command_on_a_terminal_takes_input_and_ctrl_c(host, work):
    command = """
        trap 'echo interrupted' INT
        test -t 0 && test -t 1 && read -rp 'name? ' name </dev/tty
        sh -c 'echo "hello $0 in $PWD"; exec sleep 100' "$name"
        seq 5000; exit 4"""
    process = await host.spawn(command, str(work), terminal=True)
    assert await shown(process, b"name? ") == b"name? "
    process.send(b"Ada\n")
    await shown(process, f"hello Ada in {work}".encode())
    process.send(b"\3")
    rest = await shown(process, b"\n5000\r\n")
    assert b"interrupted" in rest and rest.endswith(b"\n5000\r\n")
    assert (await process.read(), await process.wait()) == (b"", 4)
    with pytest.raises(OSError, match="no terminal"):
        (await host.spawn("true", str(work))).send(b"x")


async def test_stopping_an_interactive_shell_ends_its_jobs(host, work):
    process = await host.spawn("bash --norc", str(work), terminal=True)
    process.send(f"{LINGER} &\n".encode())
    await until((work / "ready").exists)
    await process.stop()
    assert await process.wait() != 0
    await until(lambda: not alive(work))


@unconfined
async def test_a_server_left_running_lives_until_the_host_closes(host, work):
    chatty = "(until [ -e go ]; do sleep 0.01; done; head -c 3000000 /dev/zero && touch said)"
    command = f"{LINGER} & {chatty} & {AWAIT_LINGER}; echo started"
    assert await shell(host, command, work) == (0, "started\n")
    (work / "go").touch()
    await until((work / "said").exists)
    assert alive(work)
    closing = asyncio.create_task(host.close())
    await until(lambda: not alive(work))
    await closing


async def test_stopping_ends_the_group_and_keeps_the_output(host, work):
    command = f"echo partial; trap 'wait; exit 7' TERM; {LINGER} & wait"
    process = await host.spawn(command, str(work))
    await until((work / "ready").exists)
    await process.stop()
    await until(lambda: not alive(work))
    assert (await process.read()).startswith(b"partial\n")
    assert await process.wait() != 0


@unconfined
async def test_a_command_that_ignores_the_request_is_killed(host, work):
    process = await host.spawn("trap '' TERM; touch ready; exec yes", str(work))
    await until((work / "ready").exists)
    await process.stop()
    assert await process.wait() == -9


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
async def test_an_abandoned_program_is_ended(host, work, ending):
    argv = ["sh", "-c", "exec 5>alive; flock 5; touch ready; exec sleep 100"]
    timeout = 0.4 if ending == "timeout" else None
    running = asyncio.create_task(host.run(argv, str(work), timeout=timeout))
    (work / "alive").touch()
    if ending == "cancel":
        await until((work / "ready").exists)
        running.cancel()
    with pytest.raises(TimeoutError if timeout else asyncio.CancelledError):
        await running
    await until(lambda: not alive(work))


async def test_many_calls_at_once(host, work):
    calls = [host.run(["echo", str(number)], str(work)) for number in range(25)]
    assert [int(done.stdout) for done in await asyncio.gather(*calls)] == list(range(25))


@pytest.mark.parametrize("kind", ["local", "ssh"])
@pytest.mark.parametrize("how", [{}, {"TERMINAL": "1"}])
async def test_commands_do_not_outlive_a_killed_agent(kind, how, request, env, work):
    target = request.getfixturevalue("sshd").target(work) if kind == "ssh" else ""
    agent = await start_agent(kind, target, work, f"trap '' HUP; {LINGER} & wait", env | how)
    await until((work / "ready").exists)
    agent.kill()
    await agent.wait()
    await until(lambda: not alive(work))
