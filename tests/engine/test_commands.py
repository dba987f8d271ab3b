import asyncio
import re
import sys

import httpx2
import pytest

from tests.features.mcp.conftest import serve  # noqa: F401
from tests.features.mcp.test_oauth import authority  # noqa: F401
from tests.support import until
from wirecode import Harness, WirecodeError
from wirecode.events import Notice
from wirecode.testing import Call


@pytest.mark.parametrize(
    ("line", "problem"),
    {
        "/modle": "did you mean /model?",
        "/GOALS now": "did you mean /goal?",
        "/sesions": "did you mean /sessions?",
        "/exit": "/exit works only in the terminal UI.",
        "/Clear": "/clear works only in the terminal UI.",
        "/effort lots": "The levels are off, low",
        "/permission never": "The modes are",
        "/auto maybe": 'not "maybe"',
        "/add-dir": "Name the folder",
        "/diff all": '"all" names no changes.',
        "/undo": "There is nothing to undo.",
        "/undo 1 everything": "Use /undo N",
        "/redo 2": "has no argument",
        "/tasks task-9": 'There is no task "task-9"',
        "/tasks stop": "Use /tasks",
        "/export no/such/folder.md": "No such file or directory.",
        "/mcp add": "/mcp-config changes the servers",
        "/mcp-config add 'x": "No closing quotation",
    }.items(),
)
async def test_a_mistake_gets_one_line_and_costs_no_request(session, model, line, problem):
    with pytest.raises(WirecodeError, match=re.escape(problem)):
        await session.run_command(line)
    assert model.requests == []


async def test_paths_skills_and_unlike_words_are_prompts(harness, home):
    (home / "skills/modal").mkdir(parents=True)
    (home / "skills/modal/SKILL.md").write_text("---\nname: modal\ndescription: Pop up\n---\nDo.")
    session = await harness.create_session()
    for text in ("hello", " /modle", "/", "/tmp is full", "/model/weights.bin", "/modal now"):
        assert await session.run_command(text) is None
    rows = dict((await session.run_command("/help")).rows)
    assert rows["/modal"] == "Pop up"
    assert {"/undo", "/goal", "/mcp"} <= rows.keys() and "/exit" not in rows


@pytest.mark.parametrize(
    ("command", "field", "wanted"),
    [
        ("/model", "model", "other"),
        ("/thinking", "effort", "high"),
        ("/permission", "mode", "auto"),
    ],
)
async def test_a_setting_offers_choices_that_are_commands(
    harness, configure, command, field, wanted
):
    configure('[models.other]\nprovider = "p"\nmodel = "second"\nmax_context_size = 50000')
    session = await harness.create_session()
    choices = {choice.label: choice for choice in (await session.run_command(command)).choices}
    assert f"is now {wanted}" in (await session.run_command(choices[wanted].command)).text
    assert getattr(await session.status(), field) == wanted
    choices = (await session.run_command(command)).choices
    assert [choice.label for choice in choices if choice.current] == [wanted]


async def test_reports_follow_the_session(session, model, work):
    (work.parent / "extra").mkdir()
    model.add("Written.")
    for line in ("/init in French", "/title My work", "/auto", "/plan", "/add-dir ../extra"):
        await session.run_command(line)
    await session.idle()
    assert re.search("AGENTS.md.*in French", "".join(model.requests[0].user_texts))
    status = dict((await session.run_command("/status")).rows)
    assert status["Session"] == f"{session.id} · My work" and status["Mode"] == "auto · plan"
    assert status["Workspace"].endswith("/extra")
    assert list(dict((await session.run_command("/usage")).rows)) == ["total", "main"]
    assert "tool definitions" in dict((await session.run_command("/context")).rows)
    await session.run_command("/auto off")
    assert (await session.status()).mode == "manual"


async def test_turns_are_shown_undone_and_redone(session, model, work):
    model.add(Call("Write", {"path": "a.txt", "content": "new\n"}), "Changed.")
    await session.run("change it")
    assert "+new" in (await session.run_command("/diff")).diff
    (choice,) = (await session.run_command("/undo")).choices
    assert choice.label == "change it" and (work / "a.txt").exists()
    undone = await session.run_command(choice.command)
    assert undone.text == "Undid 1 turn.\nDeleted 1 file: a.txt"
    assert not (work / "a.txt").exists()
    await session.run_command("/redo")
    await session.run_command("/undo 1 conversation")
    assert (work / "a.txt").exists() and await session.rewind_points() == []


async def test_a_session_is_forked_and_exported(harness, session, model, work, env):
    model.add("An answer.")
    await session.run("a question")
    copy = await harness.resume_session((await session.run_command("/fork")).session)
    assert copy.id != session.id
    await copy.run_command("/export out.HTML")
    page = (work / "out.HTML").read_text()
    assert "<!doctype html>" in page and "An answer." in page
    with pytest.raises(WirecodeError, match="File exists"):
        await copy.run_command("/export out.HTML")
    assert (await copy.run_command("/export ~/out.md")).text == f"Wrote {env['HOME']}/out.md"


async def test_a_task_is_listed_read_and_stopped(harness, model):
    model.add(Call("Bash", {"command": "sleep 100", "run_in_background": True}))
    model.script = lambda _: "Noted."
    session = await harness.create_session(mode="auto")
    await session.run("go")
    (task,) = (await session.run_command("/tasks")).choices
    (stop,) = (await session.run_command(task.command)).choices
    await session.run_command(stop.command)
    assert (await session.status()).tasks[0].status != "running"
    assert (await session.run_command(task.command)).choices == []


async def test_a_server_is_added_and_removed(session):
    added = await session.run_command(f"/mcp-config add broken -- {sys.executable} -c 'exit(3)'")
    assert dict(added.rows)["broken"].startswith("failed")
    assert (await session.run_command("/mcp")).rows == added.rows
    assert "No MCP server" in (await session.run_command("/mcp-config remove broken")).text


async def test_a_login_names_its_address_and_waits_for_the_browser(home, work, env, authority):  # noqa: F811
    events = []

    def addresses():
        notices = [event.text for event in events if isinstance(event, Notice)]
        return re.findall(r"http\S+/authorization\S+", " ".join(notices))

    async with Harness(cwd=work, env=env | {"BROWSER": "true"}) as own:
        session = await own.create_session(on_event=events.append)
        await session.run_command(f"/mcp-config add vault {authority.server.url}")
        login = asyncio.create_task(session.run_command("/mcp-config login vault"))
        await until(addresses)
        async with httpx2.AsyncClient(trust_env=False, follow_redirects=True) as browser:
            await browser.get(addresses()[0])
        assert dict((await login).rows)["vault"].startswith("connected")
