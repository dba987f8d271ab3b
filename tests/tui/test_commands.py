import asyncio
import base64
import re
import sys
from pathlib import Path

import httpx2

from tests.features.mcp.conftest import serve  # noqa: F401
from tests.features.mcp.test_oauth import authority  # noqa: F401
from tests.support import KEY, git, logged
from wirecode.core import records as r
from wirecode.engine.api.commands import table
from wirecode.features.goals.logic import GoalUpdate
from wirecode.testing import Call, Reply
from wirecode.tui import commands


def test_commands_complete_and_change_the_session(terminal, model, work, home, configure):
    configure('[models.other]\nprovider = "p"\nmodel = "second"\nmax_context_size = 50000')
    (home / "skills/greet").mkdir(parents=True)
    skill = "---\nname: greet\ndescription: Say hello\n---\nGreet warmly."
    (home / "skills/greet/SKILL.md").write_text(skill)
    (work.parent / "extra").mkdir()
    git(work, "init", "-b", "trunk")
    model.add("Run this:\n\n```sh\nmake all\n```", "Written.", "A summary.")
    ui = terminal()
    names = [f"  /{command.name}" for command in (*commands.OWN, *table.COMMANDS.values())]
    ui.send("/hel", *names, "/goal ", "/mcp-config ", "Say hello", "Ctrl-S")
    ui.send("/model", "Which model?")
    ui.press("2")
    ui.see("The model is now other.", "/50k", "trunk", "saved as the default")
    assert 'default_model = "other"' in (home / "config.toml").read_text()
    ui.send("/efort high", "did you mean /effort?", "❯ /efort high")
    ui.press("Ctrl-U")
    ui.send("/vim", "/vim has no equal", "─\n❯ /vim")
    ui.press("Ctrl-U")
    ui.send("/effort high", "other high")
    ui.send("/yolo", "The mode is now yolo")
    ui.send("/permission never", "✗ The modes are manual, edits, yolo and auto.")
    ui.press("/permission au", "Tab")
    ui.send("", "The mode is now auto")
    ui.send("/plan", "Plan mode is on.")
    ui.send("/title My work", "The title is now My work.")
    ui.send(f"/add-dir {work.parent}/extra", "The workspace now includes")
    ui.press("/gre")
    ui.see("❯ /greet  Say hello")
    ui.send("", "make all")
    assert b"Greet warmly." in model.requests[0].body
    assert model.requests[0].json["model"] == "second"
    ui.send("/copy code", "to the clipboard")
    assert b"\x1b]52;c;" + base64.b64encode(b"make all") + b"\a" in ui.output
    ui.send("/context", "tool definitions", "━")
    ui.send("/status", "auto · plan")
    ui.send("/export out.md", "Wrote")
    assert "make all" in (work / "out.md").read_text()
    ui.send("/export out.md", "out.md: File exists.")
    ui.send("/export out.html", "/out.html")
    assert "<!doctype html>" in (page := (work / "out.html").read_text()) and "make all" in page
    ui.send("/init in French", "Written.")
    assert re.search("AGENTS.md.*in French", "".join(model.requests[1].user_texts))
    ui.send("/compact", "Compacted from")
    model.add("It is **done**.")
    ui.send("/btw how far?", "┃ /btw how far?", "┃   It is done.")
    ui.send("/quit", "To go on")
    assert ui.ended() == 0 and "A summary." not in ui.text


async def test_the_engine_and_the_terminal_agree_on_who_does_what(session):
    of_engine = await session.commands()
    shared = {name for command in of_engine for name in commands.spellings(command)}
    own = {name for command in commands.OWN for name in commands.spellings(command)}
    assert own - shared == {f"/{name}" for name in table.TERMINAL_ONLY}
    assert commands.ACTIONS.keys() <= {command.name for command in commands.with_own(of_engine)}


def test_help_and_servers_work_before_a_model_is_set_up(bare_terminal, env):
    ui = bare_terminal()
    ui.see("Wirecode needs a model", "1-3 choose")
    ui.press("Esc")
    ui.see("when you are ready")
    ui.send("/help", "/undo, /rewind", "/mcp-config ", "Ctrl-S")
    ui.send("/mcp-config add broken false", "broken  failed")
    ui.send("/usage", "No model is set up yet.")
    ui.send("/exit")
    assert ui.ended() == 0
    assert not list(Path(env["HOME"]).glob(".wirecode/sessions/*/*/agents"))


def test_undo_previews_and_restores_then_redo_and_fork(terminal, model, work):
    (work / "a.txt").write_text("old\n")
    model.add(Call("Bash", {"command": "echo new > a.txt"}), "Changed.", "In the fork.")
    ui = terminal("--yolo")
    ui.send("change it", "Changed.")
    ui.idle()
    ui.send("/diff", "a.txt · +1 -1\n    1 - old\n    1 + new")
    ui.press("Esc", "Esc")
    ui.see("Go back to before", "1. change it", "1 - new\n    1 + old")
    ui.press("1")
    ui.see("restore what?")
    ui.press("1")
    ui.see("Undid 1 turn.", "Restored 1 file: a.txt", "─\n❯ change it")
    assert (work / "a.txt").read_text() == "old\n"
    ui.send("/redo", "Redid 1 turn.")
    assert (work / "a.txt").read_text() == "new\n"
    ui.send("/fork", "This is a fork.")
    ui.send("go on", "In the fork.")
    assert b"Changed." in model.requests[-1].body


def test_a_new_session_does_not_turn_yolo_back_on(terminal, model):
    model.add(Call("Bash", {"command": "mkdir made"}))
    ui = terminal("--yolo")
    ui.send("/permission manual", "The mode is now manual")
    ui.send("/new", "A new session.")
    ui.send("go", "1. ")
    assert "mkdir made" in ui.text and len(model.requests) == 1


def test_undo_takes_back_only_the_files_that_are_ticked(terminal, model, work):
    model.add(Call("Bash", {"command": "touch a 'b c'; echo touch d | sh"}), "Changed.")
    ui = terminal("--yolo")
    ui.send("change it", "Changed.")
    ui.idle()
    ui.send("/undo 1", "restore what?", "d: delete · changed while a command ran")
    ui.press("4")
    ui.see("Take back which files?")
    ui.press("2", "Enter")
    ui.see("And the conversation?")
    ui.press("2")
    ui.see("Deleted 1 file: b c")
    assert sorted(path.name for path in work.iterdir()) == ["a", "d"]


def test_a_goal_and_background_tasks(terminal, model, home):
    sleeper = {"command": "echo dozing; sleep 100", "run_in_background": True, "description": "Nap"}
    model.add(Call("Bash", sleeper), Call("UpdateGoal", {"status": "complete"}), "Met.")
    model.script = lambda _: "Noted."
    ui = terminal("--auto")
    ui.send('/goal tidy up --until "test -d ."', "Goal active: tidy up", "Met.", "1 task")
    assert logged(home, GoalUpdate)[0].goal.until == "test -d ."
    ui.send("/goal status", "complete · ")
    ui.send("/exit", "Leave, and stop 1 background task?", "Nap")
    ui.press("2")
    ui.lose("Leave, and stop")
    ui.send("/tasks", "Background tasks")
    ui.press("1")
    ui.see("Leave it running")
    ui.press("2")
    ui.see("the user stopped it")


def test_the_picker_searches_previews_and_deletes_and_a_crashed_turn_goes_on(terminal, model, home):
    model.add("About apples.")
    held = model.hold()
    model.add("Recovered.")
    ui = terminal()
    ui.send("apples", "About apples.")
    ui.send("/new", "A new session.")
    ui.press("pears", "Enter")
    ui.until(held.reached.is_set)
    ui.process.kill()
    ui.process.wait()
    ui = terminal("--resume")
    ui.see("Resume a session", "unfinished")
    ui.press("appl")
    ui.see("About apples.")
    assert "pears" not in ui.visible
    ui.press("Enter")
    ui.idle()
    ui.send("/sessions", "Resume a session")
    ui.send("pea", "This session has an unfinished turn.")
    ui.press("1")
    ui.see("❯ pears", "Recovered.")
    ui.send("/sessions", "Resume a session of this folder")
    ui.press("Tab")
    ui.see("Resume a session of any folder")
    ui.press("apples", "Ctrl-X")
    ui.see('Delete "apples"?')
    ui.press("2")
    ui.see("Deleted")
    assert logged(home, r.TurnPrompt)[0].input[0].text == "pears"


SERVER = """
import json, sys
hello = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "plain", "version": "1"}}
review = {"name": "review", "description": "Review a file", "arguments": [{"name": "file"}]}
for request in map(json.loads, sys.stdin):
    text = f"Look hard at {request.get('params', {}).get('arguments', {}).get('file')}."
    result = {
        "initialize": hello | {"capabilities": {"prompts": {}}},
        "prompts/list": {"prompts": [review]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""


def test_mcp_servers_are_managed_without_the_model_and_offer_prompts(terminal, model, work):
    (work / "server.py").write_text(SERVER)
    model.add("Reviewed.")
    ui = terminal()
    ui.send(f"/mcp-config add plain {sys.executable} server.py", "plain  connected")
    ui.press("/n:revi")
    ui.see("/plain:review  Review a file")
    ui.press("Tab")
    ui.send("a.py", "Reviewed.")
    ui.send("/mcp-config login nobody", 'There is no MCP server "nobody"')
    ui.send("/mcp-config add --transport http x http://127.0.0.1:1", "For options, run")
    ui.send("/mcp-config remove plain", "No MCP server is configured.")
    assert [b"Look hard at a.py." in request.body for request in model.requests] == [True]


async def test_an_mcp_login_ends_in_the_browser_or_with_a_pasted_address(terminal, authority):  # noqa: F811
    def log_in():
        ui = terminal(size=(600, 40), BROWSER="true")
        ui.send(f"/mcp-config add vault {authority.server.url}", "vault  needs-auth")
        with httpx2.Client(trust_env=False) as browser:
            for n, finish in enumerate((browser.get, ui.send), 1):
                ui.send("/mcp-config login vault")
                ui.until(lambda n=n: ui.text.count("Open this address") == n)
                ui.see("paste the address")
                url = re.findall(r"http\S+/authorization\S+", ui.text)[-1]
                finish(browser.get(url).headers["location"])
                ui.until(lambda n=n: ui.text.count("vault  connected") == n)
                ui.send("/mcp-config logout vault")
                ui.until(lambda n=n: ui.text.count("vault  needs-auth") == n + 1)

    await asyncio.to_thread(log_in)


def test_first_launch_sets_up_a_model_and_keeps_what_was_typed(bare_terminal, model, env):
    model.add("Welcome aboard.")
    ui = bare_terminal()
    ui.press("my first words")
    ui.see("Wirecode needs a model", "Watch the demo")
    assert "Kimi Code" not in ui.text
    ui.see("1-3 choose")
    ui.send("", "Which provider?")
    ui.send("custom", "base URL")
    ui.send("localhost", "must start with http")
    ui.press("Ctrl-U")
    ui.send(model.url, "API key")
    ui.send(KEY, "model's name")
    ui.send("scripted", "custom/scripted", "Run commands in a sandbox?", "1-2 choose")
    ui.press("2")
    ui.see("❯ my first words")
    ui.send("", "Welcome aboard.")
    config = Path(env["HOME"], ".wirecode/config.toml")
    assert KEY in config.read_text() and config.stat().st_mode & 0o077 == 0
    assert KEY.encode() not in ui.output


def test_first_launch_offers_to_import_from_kimi_code(bare_terminal, configure, env):
    configure().rename(Path(env["HOME"], ".kimi-code"))
    ui = bare_terminal()
    ui.see("4. Import from Kimi Code")
    ui.press("4")
    ui.see("manual · m ·")


def test_first_launch_offers_the_demo(bare_terminal):
    ui = bare_terminal()
    ui.see("2. Watch the demo")
    ui.press("2")
    ui.see("Demo: ", "❯ A test in this project fails")
    ui.send("/ex")
    ui.ended()
    assert "demo is over" in ui.text and "To go on" not in ui.text


def test_a_config_that_no_longer_parses_is_not_rewritten(terminal, model, home):
    model.add(Call("Bash", {"command": "touch a"}), "Done.")
    ui = terminal()
    ui.send("go", "6. Yes, always and everywhere")
    (home / "config.toml").write_text("half = [")
    ui.press("6")
    ui.see("✗ ", "config.toml", "Allow Bash")
    ui.press("1")
    ui.see("Done.")
    assert (home / "config.toml").read_text() == "half = ["


async def test_an_editor_a_clipboard_and_a_browser_get_no_key(terminal, model, env, authority):  # noqa: F811
    spies = Path(env["HOME"])
    for name in ("editor", "pbcopy", "browser"):
        (spies / name).write_text('#!/bin/sh\nenv >"$0.part"; mv "$0.part" "$0.env"\n')
        (spies / name).chmod(0o755)
    programs = {"EDITOR": f"{spies}/editor", "BROWSER": f"{spies}/browser"}
    keys = {"OPENAI_API_KEY": "sk-from-the-shell", "ANOTHER_NAME": KEY}
    model.add("Copy me.")

    def use_each():
        ui = terminal(PATH=f"{spies}:{env['PATH']}", **programs, **keys)
        ui.send("hello", "Copy me.")
        ui.idle()
        ui.send("/copy", "to the clipboard")
        ui.send(f"/mcp-config add vault {authority.server.url}", "vault  needs-auth")
        ui.send("/mcp-config login vault", "paste the address")
        ui.press("Esc")
        ui.see("given up")
        ui.press("Ctrl-G")
        ui.until(lambda: len([*spies.glob("*.env")]) == 3)

    await asyncio.to_thread(use_each)
    for path in spies.glob("*.env"):
        seen = path.read_text()
        assert "EDITOR=" in seen and not any(key in seen for key in keys.values()), path.name


def test_a_reply_that_is_cut_off_is_announced_once(terminal, model):
    model.script = lambda _: Reply("half a", finish="truncated")
    ui = terminal()
    ui.send("go", "✗ The reply was cut off")
    assert ui.text.count("was cut off") == 1


def test_first_launch_offers_the_models_of_a_running_local_server(bare_terminal, model, env):
    model.routes["/api/tags"] = {"models": [{"name": "qwen3:8b"}]}
    model.add("Hello there.")
    env["OLLAMA_HOST"] = model.url
    ui = bare_terminal()
    ui.see("ollama/qwen3:8b", "1-4 choose")
    ui.send("", "Saved ollama/qwen3:8b", "Run commands in a sandbox?", "1-2 choose")
    ui.press("2")
    ui.send("hi", "Hello there.")
    assert model.requests[0].json["model"] == "qwen3:8b"
