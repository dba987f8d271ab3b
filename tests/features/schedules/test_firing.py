"""A real server in this process, on a clock that the tests move."""

import asyncio
import json
from contextlib import asynccontextmanager
from datetime import datetime

import pytest

from tests.support import bash, git, until
from wirecode import Harness, WirecodeError
from wirecode.engine.services.clock import Clock
from wirecode.features.schedules.store import Store
from wirecode.rpc import server as serving
from wirecode.testing import Call, Reply

WRITE = Call("Write", {"path": "note.txt", "content": "hello\n"})
DAILY = {"cron": "0 9 * * *", "prompt": "Look again"}


class HandClock(Clock):
    def __init__(self):
        self._moved = asyncio.Event()
        self.set("2031-10-24 08:00+02:00")

    def set(self, text):
        self._now = int(datetime.fromisoformat(text).timestamp() * 1000)
        self._moved.set()
        self._moved = asyncio.Event()

    def now(self):
        return self._now

    async def sleep_until(self, moment):
        while self._now < moment:
            await self._moved.wait()


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture
def serve(home, env, work, clock, monkeypatch):
    """A server with no keys of its own, and a client of it."""
    monkeypatch.setattr(serving, "FAREWELL_S", 0.01)
    env["TZ"] = "Europe/Paris"

    @asynccontextmanager
    async def start():
        server = serving.Server(str(home), clock)
        async with server.listening(), Harness.connect(cwd=work, env=env) as client:
            server.begin_unattended({"HOME": env["HOME"]})
            yield client

    return start


@pytest.fixture
async def client(serve):
    async with serve() as connected:
        yield connected


@pytest.fixture
def stored(home):
    """The only schedule."""
    return lambda: Store(str(home)).every()[0][0]


@pytest.fixture
def ended(stored):
    """Waits until so many runs have ended, and gives all runs."""

    async def wait(count):
        await until(lambda: sum(run.ended is not None for run in stored().runs) >= count)
        return stored().runs

    return wait


async def test_each_time_fires_once_across_restarts_and_the_end_of_summer_time(
    serve, clock, model, ended
):
    model.script = lambda request: "Done."
    async with serve() as client:
        await client.schedule_add("Look", cron="30 2 * * *")
        clock.set("2031-10-25 02:29:59+02:00")
        assert await client.schedule_catch_up() == []
        clock.set("2031-10-25 02:30+02:00")
        await ended(1)
        clock.set("2031-10-26 02:30+02:00")
        await ended(2)
    for same_time_again in ("2031-10-26 02:30+02:00", "2031-10-26 02:30+01:00"):
        clock.set(same_time_again)
        async with serve() as client:
            assert await client.schedule_catch_up() == []
    clock.set("2031-10-30 12:00+01:00")
    async with serve() as client:
        assert [run.times for run in await ended(3)] == [1, 1, 4]
        (listed,), _ = await client.schedule_list()
    assert listed["next"] == "Fri 2031-10-31 02:30 CET"
    assert [request.user_texts for request in model.requests] == [["Look"]] * 3


async def test_runs_never_overlap_and_the_times_meanwhile_become_one(client, clock, model, ended):
    slow = model.hold("First.")
    model.add("Second.")
    added, _ = await client.schedule_add("Look", cron="* * * * *")
    clock.set("2031-10-24 08:01+02:00")
    await until(slow.reached.is_set)
    clock.set("2031-10-24 08:04+02:00")
    with pytest.raises(WirecodeError, match="running already"):
        await client.schedule_run(added["id"])
    slow.release()
    assert [(run.text, run.times) for run in await ended(2)] == [("First.", 1), ("Second.", 3)]


async def test_a_run_passes_hooks_and_rules_waits_for_no_approval_and_can_be_undone(
    client, configure, clock, model, ended, work
):
    configure("[[hooks]]\nevent = 'UserPromptSubmit'\ncommand = 'echo from-the-hook'")
    model.add([WRITE, bash("touch denied"), bash("make it")], "Done.")
    rules = {"mode": "manual", "allow": ["Write"], "deny": ["Bash(touch *)"]}
    await client.schedule_add("Work", after="1h", options=rules)
    clock.set("2031-10-24 09:00+02:00")
    (run,) = await ended(1)
    assert (run.status, run.unapproved) == ("completed", 1)
    assert b"from-the-hook" in model.requests[0].body
    assert [path.name for path in work.iterdir()] == ["note.txt"]
    await (await client.resume_session(run.session)).rewind()
    assert list(work.iterdir()) == []


async def test_a_budget_holds_for_each_run(client, model):
    model.script = lambda request: Reply(calls=[bash("pwd")], usage={"input": 900, "output": 100})
    added, _ = await client.schedule_add("Go", cron="0 9 * * *", options={"max_tokens": 500})
    for _ in range(2):
        run = await client.schedule_run(added["id"])
        assert run["status"] != "completed"
        assert run["tokens"] == 1000
        assert "token" in run["text"]


async def test_only_a_run_that_changed_something_keeps_its_worktree(client, model, work):
    git(work, "init")
    git(work, "commit", "--allow-empty", "-m", "first")
    model.add("Nothing to do.", WRITE, "Done.")
    options = {"worktree": True, "allow": ["Write"]}
    added, _ = await client.schedule_add("Go", cron="0 9 * * *", options=options)
    idle, busy = [await client.schedule_run(added["id"]) for _ in range(2)]
    assert idle["worktree"] is None
    assert [tree.name for tree in await client.list_worktrees()] == [busy["worktree"]]
    assert not (work / "note.txt").exists()


async def test_a_key_is_never_stored_and_a_run_waits_until_one_is_lent(
    serve, clock, model, env, home, stored
):
    key = env["WIRECODE_API_KEY"] = "sk-only-in-the-terminal"
    model.add("Done.")
    async with serve() as client:
        options = {"model": "x", "base_url": model.url}
        servers = json.dumps({"mcpServers": {"s": {"command": "s", "args": [key]}}})
        with pytest.raises(WirecodeError, match="has a key in it"):
            await client.schedule_add("Go", after="1h", options=options | {"mcp_config": [servers]})
        await client.schedule_add("Go", after="1h", options=options | {"append_system_prompt": key})
    clock.set("2031-10-24 09:00+02:00")
    async with serve() as client:
        assert "WIRECODE_API_KEY" in await until(lambda: stored().waiting)
        assert await client.schedule_catch_up() == ["completed"]
    assert model.requests[-1].headers["authorization"] == "Bearer sk-only-in-the-terminal"
    assert not any(
        b"only-in-the" in file.read_bytes() for file in home.rglob("*") if file.is_file()
    )


async def test_a_run_whose_folder_is_gone_says_so(client, clock, ended, work):
    await client.schedule_add("Go", after="1h")
    work.rmdir()
    clock.set("2031-10-24 09:00+02:00")
    (run,) = await ended(1)
    assert run.status == "failed"
    assert str(work) in run.text


async def test_a_run_by_hand_outlives_its_client(client, model, ended):
    slow = model.hold("Done.")
    added, _ = await client.schedule_add("Go", cron="0 9 * * *")
    asking = asyncio.create_task(client.schedule_run(added["id"]))
    await until(slow.reached.is_set)
    asking.cancel()
    await client.schedule_list()
    slow.release()
    assert [run.text for run in await ended(1)] == ["Done."]


async def test_a_damaged_file_is_named_and_stops_no_other(client, home, clock, model, ended):
    model.add("Done.")
    await client.schedule_add("Go", after="1h")
    (home / "schedules/00000000.json").write_text("{")
    clock.set("2031-10-24 09:00+02:00")
    await ended(1)
    _, (warning,) = await client.schedule_list()
    assert "00000000.json cannot be read" in warning


async def test_the_models_schedule_fires_in_its_closed_session_and_ends_after_a_week(
    client, clock, model, ended, stored
):
    session = await client.create_session(allow=["CronCreate"])
    model.add(Call("CronCreate", DAILY), Call("CronList"), "Set.", "First.", "Last.")
    await session.run("Look every day")
    created, listed = model.requests[-1].results
    assert "nextFireAt: 2031-10-24T09:00:00+02:00" in created
    assert listed.startswith(f"cron_jobs: 1\n---\nid: {stored().id}\n")
    await session.close()
    clock.set("2031-10-24 09:00+02:00")
    assert (await ended(1))[0].session == session.id
    assert model.requests[-1].user_texts[0] == "Look every day"
    assert model.requests[-1].user_texts[-1].endswith("Look again")
    clock.set("2031-11-05 09:00+01:00")
    await ended(2)
    assert "last run" in model.requests[-1].user_texts[-1]
    assert stored().due is None


async def test_the_model_needs_approval_and_is_told_of_its_mistakes(client, model, home):
    session = await client.create_session(mode="manual")
    through = Call("MoreTools", {"name": "CronCreate", "arguments": DAILY})
    bad = Call("CronCreate", DAILY | {"cron": "0 25 * * *"})
    model.add([through, bad, Call("CronDelete", {"id": "nope"})], "No.")
    await session.run("Go")
    refused, mistaken, unknown = model.requests[-1].results
    assert "needs approval" in refused
    assert "bad hour" in mistaken
    assert 'no schedule "nope"' in unknown
    assert Store(str(home)).every() == ([], [])


async def test_the_slash_command_waits_for_a_busy_session(client, clock, model, ended, stored):
    session = await client.create_session()
    added = await session.run_command("/schedule add --cron 0 9 * * * Look again")
    assert "next Fri 2031-10-24 09:00 CEST" in added.text
    slow = model.hold("Mine.")
    model.add("Scheduled.")
    mine = asyncio.create_task(session.run("Work"))
    await until(slow.reached.is_set)
    clock.set("2031-10-24 09:00+02:00")
    assert await client.schedule_catch_up() == []
    slow.release()
    await mine
    clock.set("2031-10-24 09:01+02:00")
    assert [run.text for run in await ended(1)] == ["Scheduled."]
    assert "completed" in str((await session.run_command("/schedule")).rows)
    await session.run_command(f"/schedule remove {stored().id[:4]}")
    assert await client.schedule_list() == ([], [])
