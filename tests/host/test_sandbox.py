import asyncio
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.host.commands import AWAIT_LINGER, LINGER, alive, shell, start_agent, until
from tests.host.sshd import sshd  # noqa: F401
from wirecode.host.local import LocalHost
from wirecode.host.sandbox import sandboxed
from wirecode.host.ssh import connect

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

COMMIT = "git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m change"


@pytest.fixture
async def confine(env):
    opened = [LocalHost(env)]

    async def confine(*roots, host=opened[0], hidden=(), network=False):
        frozen = [f"{roots[0]}/{name}" for name in (".wirecode", ".mcp.json", "sub/.kimi-code")]
        limits = {"frozen": frozen, "hidden": [*map(str, hidden)], "network": network}
        opened.append(await sandboxed(host, writable=[*map(str, roots)], **limits))
        return opened[-1]

    yield confine
    for host in reversed(opened):
        await host.close()


@pytest.fixture
def outside(env, work):
    def run(command):
        done = subprocess.run(command, shell=True, cwd=work, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return run


def tree(folder):
    """Unlike `rglob`, it passes over a folder that is being removed."""
    paths = (f"{at}/{name}" for at, folders, files in os.walk(folder) for name in folders + files)
    return sorted(os.path.relpath(path, folder) for path in paths)


async def succeeding(host, cwd, *commands):
    """Those of `commands` that the sandbox lets through."""
    script = "".join(f"({c}) >/dev/null 2>&1 && echo {n}\n" for n, c in enumerate(commands))
    _, output = await shell(host, script + "echo end", cwd)
    assert output.endswith("end\n"), output
    return [commands[int(number)] for number in output.split()[:-1]]


async def test_only_the_workspace_and_a_private_tmp_are_writable(confine, work):
    box = await confine(work)
    elsewhere = f"/var/tmp/{work.parent.name}-{os.getpid()}"
    (work / "link").symlink_to(elsewhere)
    allowed = ["touch file", "echo note >/tmp/private-note"]
    refused = [f"touch {elsewhere}", "touch link", "touch ../sibling", "mount -o remount,rw /"]
    assert await succeeding(box, work, *allowed, *refused) == allowed
    assert (await box.run(["touch", elsewhere], str(work))).code != 0
    for path in [elsewhere, f"{work}/link", f"{work}/../sibling"]:
        with pytest.raises(PermissionError, match="The sandbox"):
            await box.write(path, b"x")

    assert await box.read("/tmp/private-note") == b"note\n"
    await box.write("/tmp/private-reply", b"reply")
    assert await shell(box, "cat $TMPDIR/private-reply", work) == (0, "reply")
    assert not os.path.exists("/tmp/private-note")
    kept_in = (await shell(box, "grep -o '/wirecode-[^ ]* /tmp ' /proc/self/mountinfo", work))[1]
    assert os.path.isdir("/tmp" + kept_in.split()[0])
    await box.close()
    assert not os.path.exists("/tmp" + kept_in.split()[0])


async def test_configuration_stays_unwritable_even_when_absent(confine, work):
    (work / "sub").mkdir()
    box = await confine(work)
    attempts = [
        "echo {} >.mcp.json",
        "rmdir .mcp.json",
        "mkdir -p .wirecode && touch .wirecode/config.toml",
        "mv sub other",
        "git init",
    ]
    assert await succeeding(box, work, *attempts, "touch sub/file") == ["touch sub/file"]
    for name in [".mcp.json", ".wirecode/config.toml", "sub/.kimi-code/mcp.json", ".git/config"]:
        with pytest.raises(PermissionError, match="configuration read-only"):
            await box.write(f"{work}/{name}", b"x")
    assert tree(work) == ["sub", "sub/file"]

    (work / ".mcp.json").write_text("{}")
    attempts = ["cat .mcp.json", "echo >>.mcp.json", "rm .mcp.json", "ln .mcp.json twin"]
    assert await succeeding(box, work, *attempts) == ["cat .mcp.json"]


async def test_one_session_does_not_clear_away_the_protection_of_another(confine, work):
    first, second = await confine(work), await confine(work)
    command = "touch ready; until [ -e go ]; do sleep 0.01; done; rm go ready; echo >.mcp.json"
    running = asyncio.create_task(shell(first, command, work))
    await until((work / "ready").exists)
    assert list(await second.listdir(str(work))) == ["ready"]
    await second.write(f"{work}/file", b"content")
    assert await first.read(f"{work}/file", 1, 3) == b"ont"
    (work / "go").touch()
    assert (await running)[0] != 0
    assert tree(work) == ["file"]


async def test_git_commits_but_its_config_and_hooks_cannot_change(confine, work, outside):
    outside("git init -q; mkdir .husky; touch check; ln -s ../../check .git/hooks/post-merge")
    outside("git config core.hooksPath .husky")
    outside("git config include.path ../shared.cfg; touch shared.cfg")
    box = await confine(work)
    allowed = [f"git add -A && {COMMIT}", "git switch -c topic", "git gc", "git status"]
    refused = [
        "git config core.fsmonitor true",
        "touch .git/hooks/pre-commit",
        "touch .husky/pre-commit",
        "echo >>check",
        "echo >>shared.cfg",
        "echo /tmp >.git/commondir",
        "mv .git old",
    ]
    assert await succeeding(box, work, *allowed, *refused) == allowed
    assert outside("git status --short; git ls-files; git log --format=%s").split() == [
        *("check", "shared.cfg", "change")
    ]
    assert not {"commondir", "modules", "worktrees"} & set(os.listdir(work / ".git"))


async def test_a_worktree_under_our_hidden_home_works(confine, env, work, outside):
    ours = Path(env["HOME"]) / "state"
    child = ours / "worktrees/child"
    outside(f"git init -q; {COMMIT}; git worktree add -q {child}; echo key >{ours}/config.toml")
    allowed = ["touch file", "git status", "git log"]
    refused = ["echo gitdir: x >.git", "rm .git", f"cat {ours}/config.toml", COMMIT]
    box = await confine(child, hidden=[ours])
    assert await succeeding(box, child, *allowed, *refused) == allowed
    assert await box.stat(f"{ours}/config.toml") is None
    both = await confine(child, work, hidden=[ours])
    redirect = f"echo /tmp >{work}/.git/worktrees/child/commondir"
    assert await succeeding(both, child, COMMIT, redirect) == [COMMIT]


async def test_keys_and_other_processes_are_hidden(confine, env):
    home = Path(env["HOME"])
    secrets = [".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", "state/config.toml"]
    for name in [*secrets, "notes"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("text")
    (home / "link").symlink_to(".netrc")
    box = await confine(home, hidden=[home / "state"])
    attempts = [f"grep text {name}" for name in ["notes", "link", *secrets]]
    attempts += ["mv .config other", f"ls /proc/{os.getpid()}", "ls -d /run/*"]
    assert await succeeding(box, home, *attempts) == ["grep text notes"]
    for name in ["link", *secrets, "/proc/self/environ"]:
        with pytest.raises(PermissionError, match="hides this path"):
            await box.read(str(home / name))
    with pytest.raises(PermissionError, match="hides this path"):
        await box.listdir(f"{home}/.ssh")


@pytest.mark.parametrize("network", [False, True])
async def test_there_is_no_network_unless_allowed(confine, work, network):
    box = await confine(work, network=network)
    with socket.create_server(("127.0.0.1", 0)) as server:
        code, _ = await shell(box, f": >/dev/tcp/127.0.0.1/{server.getsockname()[1]}", work)
    assert (code == 0) == network


async def test_nothing_outlives_its_command_or_the_sandbox(confine, work):
    box = await confine(work)
    assert await shell(box, f"setsid sh -c '{LINGER}' & {AWAIT_LINGER}; rm ready", work) == (0, "")
    await until(lambda: not alive(work))
    await box.spawn(LINGER, str(work))
    await until((work / "ready").exists)
    await box.close()
    await until(lambda: not alive(work))
    assert tree(work) == ["alive", "ready"]


async def test_placeholders_left_by_a_killed_command_are_cleared(confine, work):
    box = await confine(work)
    assert (await shell(box, "kill -KILL 0", work))[0] == -9
    assert ".mcp.json" in tree(work)
    await box.close()
    assert tree(work) == []


async def test_a_killed_agent_leaves_no_command_and_no_litter(env, work):
    agent = await start_agent("sandbox", "", work, LINGER, env)
    scratch = await agent.stdout.readline()
    await until((work / "ready").exists)
    agent.kill()
    await agent.wait()
    await until(lambda: not alive(work) and tree(work) == ["alive", "ready"])
    await until(lambda: not os.path.exists(scratch.strip()))


async def test_an_ssh_host_is_confined_in_the_same_way(confine, sshd, env, work):
    remote, _ = await connect(sshd.target(work), env)
    box = await confine(work, host=remote)
    await box.write(f"{work}/file", b"text")
    assert await succeeding(box, work, "cat file", "echo >.mcp.json", "touch ../x") == ["cat file"]
    first = box._scratch
    sshd.drop()
    await until(lambda: not os.path.exists(first))
    with suppress(ConnectionError):  # our end may learn of the drop only with this call
        await remote.stat(str(work))
    assert await shell(box, "echo new >/tmp/note; cat /tmp/note", work) == (0, "new\n")
    await box.close()
    await remote.close()
    assert tree(work) == ["file"]


async def test_it_refuses_to_start_when_it_cannot_hold(confine, env, work, tmp_path):
    (tmp_path / "bin").mkdir()
    host = LocalHost({**env, "PATH": f"{tmp_path}/bin"})
    with pytest.raises(OSError, match="apt install bubblewrap"):
        await confine(work, host=host)
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bin/bwrap").chmod(0o755)
    with pytest.raises(OSError, match=r"No permissions.*user namespaces"):
        await confine(work, host=host)
    await host.close()
    (work / ".mcp.json").symlink_to("servers.json")
    with pytest.raises(OSError, match=r"cannot protect .*\.mcp\.json, which is a symlink"):
        await confine(work)
