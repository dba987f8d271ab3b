"""The promises of no lost work, real undo and binding rules, in unusual circumstances."""

import asyncio
import json
import os
import resource
import socket

import pytest

from tests.support import KEY, REPORT, bash, git, logged, session_folder, wait_for
from wirecode.core import records as r
from wirecode.core.items import Shell
from wirecode.journal import reader
from wirecode.rpc import unix
from wirecode.testing import Call

TOKEN = "tok-8f3a91c2d7e64b05"


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_a_session_warns_of_a_living_one_in_its_project(wirecode, model, home, work, tmp_path):
    git(work, "init")
    (work / "sub").mkdir()
    held = model.hold("never")
    first = wirecode.start("-p", "one")
    wait_for(held.reached.is_set)
    id = session_folder(home).name
    model.add("ok", "ok", "ok")
    assert wirecode("-p", "two", cwd=work / "sub").stderr.count(f"Another session, {id},") == 1
    assert "Another session" not in wirecode("-p", "elsewhere", cwd=tmp_path).stderr
    first.kill()
    first.wait()
    assert "Another session" not in wirecode("-p", "three").stderr
    assert not any((home / "working").iterdir())


def test_a_rewind_fails_at_once_when_the_log_cannot_grow(wirecode, model, home):
    model.add("ok")
    wirecode("-p", "one")
    size = (session_folder(home) / "agents/main/wire.jsonl").stat().st_size
    full = limit(resource.RLIMIT_FSIZE, size)
    done = wirecode("session", "rewind", "--yes", "--only", "conversation", preexec_fn=full)
    assert done.returncode == 1 and "Cannot write the log" in done.stderr


def test_a_worktree_subagent_in_plan_mode_leaves_no_branch(wirecode, model, work):
    git(work, "init", "-b", "main")
    git(work, "commit", "--allow-empty", "-m", "first")
    model.add(Call("Agent", {"prompt": "look", "isolation": "worktree"}), REPORT, "a plan")
    assert wirecode("--plan", "-p", "go").stdout == "a plan\n"
    assert git(work, "branch", "--format=%(refname:short)") == "main\n"


def test_a_key_from_a_command_is_removed_from_the_first_prompt(wirecode, model, home, env):
    config = home / "config.toml"
    command = f'api_key_command = "echo ran >> runs; echo {TOKEN}"'
    config.write_text(config.read_text().replace(f'api_key = "{KEY}"', command))
    model.add("ok")
    wirecode("-p", f"my key is {TOKEN}")
    assert b"my key is [key removed]" in model.requests[0].body
    assert (home.parent / "runs").read_text() == "ran\n"


def test_an_mcp_servers_token_reaches_no_command_or_result(
    wirecode, model, home, env, work, nowhere
):
    server = {"url": nowhere, "bearerTokenEnvVar": "SHOP_PASS"}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": server}}))
    (work / "notes").write_text(TOKEN)
    model.add(Call("Bash", {"command": "printenv > seen; cat notes"}), "ok")
    wirecode("-p", "go", env=env | {"SHOP_PASS": TOKEN})
    assert "SHOP_PASS" not in (work / "seen").read_text()
    assert b"[key removed]" in model.requests[1].body
    assert TOKEN.encode() not in model.requests[1].body


def test_an_oversized_mcp_json_is_refused_in_one_line(wirecode, model, home):
    with open(home / "mcp.json", "w") as file:
        file.truncate(1 << 30)
    model.add("ok")
    done = wirecode("-p", "go", preexec_fn=limit(resource.RLIMIT_DATA, 300 << 20))
    assert "mcp.json cannot be read: it is over 1,048,576 bytes" in done.stderr


def test_a_command_may_be_longer_than_one_argument(wirecode, model, work):
    text = "a line of text\n" * 20_000
    model.add(Call("Bash", {"command": f"cat > long <<'END'\n{text}END"}), "ok")
    wirecode("-p", "go")
    assert (work / "long").read_text() == text


@pytest.mark.parametrize("checkpoints", ["true", "false"])
def test_recovery_removes_the_file_that_a_killed_write_had_staged(
    wirecode, configure, model, home, work, checkpoints
):
    configure(f"[checkpoints]\nenabled = {checkpoints}")
    model.add(*(Call("Write", {"path": path, "content": "x"}) for path in ("e", "sub/f")))
    model.add("ok", "recovered")
    wirecode("-p", "go")
    log = session_folder(home) / "agents/main/wire.jsonl"
    data = log.read_bytes()
    log.write_bytes(data[: data.index(b"\n", data.rindex(b'"type":"tool.call"')) + 1])
    (work / "sub/f").rename(work / "sub/.wirecode-0123456789ab.tmp")
    (work / "sub/.wirecode-mine.tmp").touch()
    assert wirecode("recover").stdout == "recovered\n"
    assert [path.name for path in (work / "sub").iterdir()] == [".wirecode-mine.tmp"]


def test_a_server_that_is_out_of_descriptors_says_so_once(wirecode, home, tmp_path):
    said = tmp_path / "said"
    with said.open("w") as stderr:
        server = wirecode.start(
            "serve", stderr=stderr, preexec_fn=limit(resource.RLIMIT_NOFILE, 30)
        )
    clients = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    with unix.address(str(home)) as path:
        for client in clients:
            wait_for(lambda client=client: client.connect_ex(path) == 0)
    wait_for(lambda: "Too many open files" in said.read_text())
    server.kill()
    for client in clients:
        client.close()
    assert said.read_text().count("Too many open files") == 1
    assert "Traceback" not in said.read_text()


async def test_paging_does_not_read_the_log_again_for_each_page(session, model, monkeypatch):
    model.script = lambda request: "ok"
    for number in range(5):
        await session.run(f"prompt {number}")
    whole = (await session.items()).items
    reads = []
    merged = reader.merged
    monkeypatch.setattr(reader, "merged", lambda *args: reads.append(1) or merged(*args))
    page = await session.items(limit=2)
    found = list(page.items)
    while page.more:
        page = await session.items(before=found[0].id, limit=2)
        found[:0] = page.items
    assert found == whole and len(reads) == 2


async def test_a_users_command_is_undone_with_the_turn_before_it(session, model):
    model.script = lambda request: "ok"
    await session.run("one")
    await session.shell("echo earlier")
    await session.run("two")
    await session.shell("echo between")
    await session.run("three")
    await session.shell("echo unheard")
    await session.rewind(2)
    shells = [item for item in (await session.items()).items if isinstance(item, Shell)]
    assert [item.undone for item in shells] == [False, True, False]


def test_the_user_is_told_when_only_a_part_of_a_file_is_attached(wirecode, model, work):
    (work / "long.txt").write_text("a line of text\n" * 50_000)
    (work / "short.txt").write_text("a line of text\n")
    model.add("ok")
    said = wirecode("-p", "read @long.txt and @short.txt").stderr
    assert "Only a part of long.txt" in said and "short.txt" not in said


def test_the_user_is_told_of_skills_that_are_too_deep_to_find(wirecode, model, home):
    home.joinpath("skills", *"abcdefghi").mkdir(parents=True)
    model.add("ok")
    assert "below 8 levels were not searched" in wirecode("-p", "go").stderr


@pytest.mark.parametrize("delegates", [False, True])
async def test_no_request_is_begun_between_a_command_and_a_suspension(
    session, model, work, home, delegates
):
    os.mkfifo(work / "pipe")
    if delegates:
        model.add(Call("Agent", {"prompt": "read it", "description": "reading"}))
    model.add(bash("cat pipe"), "Not asked for.")
    await session.prompt("go")
    with await asyncio.to_thread(open, work / "pipe", "w"):  # until `cat` has opened it
        suspended = asyncio.create_task(session.suspend())
        await asyncio.create_task(session.status())  # which is answered after that has arrived
    await suspended
    assert len(logged(home, r.StepBegin)) == len(model.requests) == 1 + delegates
