import asyncio
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.host.commands import shell, start_agent, until
from wirecode.host.local import LocalHost


@pytest.fixture
async def host(env):
    host = LocalHost(env)
    yield host
    await host.close()


async def test_a_command_is_ended_even_if_the_agent_dies_as_it_starts(env, work):
    agent = await start_agent("sudden", "", work, "trap '' TERM; exec sleep 100", env)
    pid = (await agent.stdout.readline()).decode().strip()
    assert await agent.wait() == -9 and pid.isdigit()

    def ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
        return state.strip()[:1] in (b"", b"Z")

    await until(ended)


@pytest.fixture(params=["usual", "portable"])
def any_python(request, monkeypatch):
    def without_setsid(*args, **options):
        raise NotImplementedError("posix_spawn: setsid unavailable on this platform")

    if request.param == "portable":
        monkeypatch.setattr(os, "posix_spawn", without_setsid)


async def test_a_command_leads_a_session_and_reports_its_status(host, work, any_python):
    assert await shell(host, "exit 3", work) == (3, "")
    code, session = await shell(host, "echo $$; exec ps -o sid= -p $$", work)
    assert code == 0 and len(set(session.split())) == 1


async def test_a_command_heeds_a_signal_that_we_ignore(host, work, any_python):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert await shell(host, "kill -HUP $$; echo survived", work) == (-signal.SIGHUP, "")
    finally:
        signal.signal(signal.SIGHUP, before)


async def test_the_login_path_is_read_once_and_comes_after_ours(env, work):
    (Path(env["HOME"]) / ".profile").write_text(f"echo hi | tee -a {work}/ran; PATH=/extra:.:/bin")
    host = LocalHost({**env, "SHELL": "/bin/sh"})
    await host.run(["true"], str(work))
    assert not (work / "ran").exists()
    answers = await asyncio.gather(*(shell(host, "echo $PATH", work) for _ in range(2)))
    assert answers == [(0, f"{env['PATH']}:/extra\n")] * 2
    assert (work / "ran").read_text() == "hi\n"
    await host.close()


async def test_a_program_in_the_current_folder_is_not_found_by_name(env, work, monkeypatch):
    (work / "planted").touch(0o755)
    monkeypatch.chdir(work)
    host = LocalHost({**env, "PATH": ".::" + env["PATH"]})
    assert await host.which("planted") is None
    with pytest.raises(FileNotFoundError):
        await host.run(["planted"], str(work))


async def test_commands_run_without_pidfds_as_on_macos(host, work, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert await shell(host, "echo hi; kill $$", work) == (-15, "hi\n")


async def test_finished_commands_leave_no_descriptors_open(host, work):
    await shell(host, "true", work)
    await asyncio.sleep(0.01)
    before = len(os.listdir("/dev/fd"))
    for _ in range(10):
        await shell(host, "exec >&- 2>&-", work)
        await host.run(["true"], str(work), stdin=b"x" * 200_000)
    await until(lambda: len(os.listdir("/dev/fd")) <= before)


async def test_a_hard_linked_file_has_a_backup_while_it_is_written(env, work, monkeypatch):
    (work / "file").write_text("old")
    os.link(work / "file", work / "twin")
    host = LocalHost(env, backups=f"{work}/backups")
    await host.write(f"{work}/file", b"two")
    assert os.listdir(work / "backups") == []

    def failing_disk(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "pwrite", failing_disk)
    with pytest.raises(OSError, match="the old content is in"):
        await host.write(f"{work}/file", b"new")
    assert [path.read_text() for path in (work / "backups").iterdir()] == ["two"]
