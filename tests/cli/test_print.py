import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import REPORT, alive, bash, git, logged, session_folder, wait_for
from wirecode import __version__
from wirecode.core import records as r
from wirecode.testing import Call, Fail, Reply

SLEEPER = Call("Bash", {"command": "sleep 60 & echo $$ $! > pids; mv pids ready; wait"})


def lines(result):
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def gone(work):
    return not any(map(alive, (work / "ready").read_text().split()))


def test_a_failing_test_gets_fixed(wirecode, model, work):
    (work / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (work / "check.py").write_text("from calc import add\nassert add(1, 2) == 3\n")
    git(work, "init", "-q")
    test = bash(f"{sys.executable} -B check.py && echo passed")
    edit = Call("Edit", {"path": "calc.py", "old_string": "a - b", "new_string": "a + b"})
    model.add(Reply("Let me look.", calls=[test]), [edit, test], "Fixed \x1b[31mit.")
    result = wirecode("-p", "fix the failing test")
    assert (result.returncode, result.stdout) == (0, "Fixed \\x1b[31mit.\n")
    assert "Let me look." in result.stderr and "• Edit calc.py" in result.stderr
    assert "AssertionError" in model.requests[1].results[0]
    assert model.requests[2].results[-1] == "passed\n"


def test_sessions_continue_by_folder_or_id(wirecode, model, home):
    model.add("one", "two", "three")
    wirecode("-p", "first")
    wirecode("-c", "-p", "second")
    assert (
        wirecode("--resume", session_folder(home).name, "-p", "third", cwd=home).stdout == "three\n"
    )
    assert model.requests[-1].user_texts == ["first", "second", "third"]


@pytest.mark.parametrize(
    ("args", "variables"),
    [
        (["-m", "openai/x", "--base-url", "URL"], {"WIRECODE_API_KEY": "sk-mine"}),
        ([], {"OPENAI_API_KEY": "sk-mine", "OPENAI_BASE_URL": "URL"}),
        ([], {"KIMI_API_KEY": "sk-mine", "KIMI_BASE_URL": "URL"}),
    ],
)
def test_no_config_is_needed(wirecode, model, home, env, args, variables):
    (home / "config.toml").unlink()
    model.add("hello")
    variables = {name: value.replace("URL", model.url) for name, value in variables.items()}
    result = wirecode(
        "-p", "hi", *(arg.replace("URL", model.url) for arg in args), env=env | variables
    )
    assert result.stdout == "hello\n"
    assert model.requests[0].headers["authorization"] == "Bearer sk-mine"


def test_piped_input_is_added(wirecode, model):
    model.add("ok")
    wirecode("-p", "explain", input="a log\n")
    assert model.requests[0].user_texts == ["explain\n\na log\n"]


def test_stream_json_has_the_lines_that_scripts_expect(wirecode, model, home):
    call = Call("Bash", {"command": "echo hi"}, id="c1")
    model.add(Fail(500, "oops", {"retry-after": "0"}), Reply("Sure.", "hmm", [call]), "a\u2028b")
    version, retry, step, result, answer, hint = lines(
        wirecode("-p", "go", "--output-format", "stream-json")
    )
    assert version == {"role": "meta", "type": "system.version", "version": __version__}
    assert (retry["type"], retry["next_attempt"], retry["status_code"]) == (
        "turn.step.retrying",
        2,
        500,
    )
    function = {"name": "Bash", "arguments": '{"command": "echo hi"}'}
    calls = [{"type": "function", "id": "c1", "function": function}]
    assert step == {"role": "assistant", "content": "Sure.", "tool_calls": calls}
    assert result == {"role": "tool", "tool_call_id": "c1", "content": "hi\n"}
    assert answer == {"role": "assistant", "content": "a\u2028b"}
    assert hint["session_id"] == session_folder(home).name


def test_events_are_the_full_stream_and_end_with_a_result(wirecode, model):
    model.add(Call("Agent", {"prompt": "x"}), REPORT, Fail(402, "no credit"))
    result = wirecode("-p", "go", "--output-format", "events")
    *events, last = lines(result)
    assert {"agent": "agent-0", "type": "assistant.delta"}.items() <= next(
        event for event in events if "delta" in event["type"] and "text" in event
    ).items()
    assert (last["type"], last["exit_code"], last["error"]["code"]) == (
        "result",
        1,
        "PROVIDER_QUOTA",
    )
    assert result.returncode == 1 and "no credit" in result.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["-p", " "], "empty"),
        (["-p", "x", "-c", "-S", "y"], "not allowed"),
        (["-p", "x", "-S"], "session's id"),
        (["-p", "x", "-S", "../../etc"], "no session"),
        (["-p", "x", "-c"], "No session"),
        (["-p", "x", "-m", "nope"], "nope"),
        (["-p", "x", "--yolo", "--auto"], "not allowed"),
        (["-p", "x", "--max-steps", "-1"], "whole number"),
        (["-p", "x", "--agent", "nope"], "no agent"),
        (["-p", "x", "--add-dir", "nope"], "not a folder"),
        (["--output-format", "events"], "needs -p"),
        ([], "needs a terminal"),
    ],
)
def test_a_mistake_gets_one_line(wirecode, home, args, cause):
    result = wirecode(*args)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr and not (home / "sessions").exists()


def test_hooks_are_heard_in_text_and_stream_json(wirecode, configure, model):
    configure(
        '[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "echo mind this"\n'
        '[[hooks]]\nevent = "Stop"\ncommand = "exit 1"'
    )
    model.add("ok")
    result = wirecode("-p", "go", "--output-format", "stream-json")
    said = [line["content"] for line in lines(result) if line["role"] == "assistant"]
    assert said == ["UserPromptSubmit hook\n\nmind this", "ok"]
    assert result.stderr.startswith("warning: the Stop hook `exit 1` failed: ")


def test_a_cut_off_answer_is_printed_and_is_a_failure(wirecode, model):
    model.script = lambda _: Reply("half", finish="truncated")
    result = wirecode("-p", "go")
    assert (result.returncode, result.stdout) == (1, "half\n") and "cut off" in result.stderr


@pytest.mark.parametrize(
    ("replies", "code", "status"),
    [
        (["working", Call("UpdateGoal", {"status": "complete"}), "done"], 0, "complete"),
        ([Call("UpdateGoal", {"status": "blocked"}), "stuck"], 3, "blocked"),
        ([bash("true"), bash("true")], 6, "paused"),
        ([Fail(402, "no credit")], 1, "paused"),
    ],
)
def test_a_goals_end_is_the_exit_code(wirecode, model, replies, code, status):
    model.add(*replies)
    result = wirecode("-p", "/goal do it", "--max-steps", 2, "--output-format", "stream-json")
    (summary,) = (line for line in lines(result) if line.get("type") == "goal.summary")
    assert (result.returncode, summary["status"]) == (code, status)


def test_a_goal_goes_on_after_a_kill(wirecode, model):
    held = model.hold("working")
    process = wirecode.start("-p", "/goal do it")
    wait_for(held.reached.is_set)
    process.kill()
    process.wait()
    model.add("still working", Call("UpdateGoal", {"status": "complete"}), "done")
    result = wirecode("-c", "-p", "/goal resume")
    assert (result.returncode, result.stdout) == (0, "still working\ndone\n")


def test_it_waits_for_background_agents_and_ends_leftover_commands(wirecode, model, work):
    server = Call("Bash", SLEEPER.arguments | {"run_in_background": True})
    main = iter(
        [[server, Call("Agent", {"prompt": "child", "run_in_background": True})], "started"]
    )
    child = iter([bash("until [ -e ready ]; do sleep 0.01; done; sleep 0.2"), REPORT])
    model.script = lambda q: (
        next(child) if q.user_texts[0] == "child" else next(main, "it reported")
    )
    assert wirecode("-p", "go").stdout.endswith("it reported\n") and gone(work)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_commands(wirecode, model, work, number):
    model.add(SLEEPER)
    process = wirecode.start("-p", "go")
    wait_for((work / "ready").exists)
    process.send_signal(number)
    assert process.wait(30) == 128 + number and gone(work)


def test_a_signal_keeps_partial_text_and_nohup_is_obeyed(wirecode, model, home):
    model.hold("partial")
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    process = wirecode.start("-p", "go", "--output-format", "events")
    signal.signal(signal.SIGHUP, before)
    next(line for line in process.stdout if "assistant.delta" in line)
    process.send_signal(signal.SIGHUP)
    process.terminate()
    assert process.wait(30) == 143
    assert "partial".startswith(logged(home, r.AppendMessage)[0].message.text)
    result = wirecode("recover")
    assert result.returncode == 0 and "Nothing to recover" in result.stderr


def test_after_a_kill_commands_end_and_recover_finishes_the_turn(wirecode, model, work):
    model.add([bash("echo once >> marks"), SLEEPER, bash("echo later >> marks")], "finished")
    process = wirecode.start("-p", "go")
    wait_for((work / "ready").exists)
    process.kill()
    wait_for(lambda: gone(work))
    result = wirecode("recover")
    assert (result.returncode, result.stdout) == (0, "finished\n")
    assert "•" not in result.stderr and "✗ A call from before" in result.stderr
    assert "outcome unknown" in model.requests[1].results[1]
    assert (work / "marks").read_text() == "once\nlater\n"


def test_recover_keeps_the_budget_and_a_later_prompt_is_told_that_it_lapsed(
    wirecode, configure, model, work
):
    configure("price = { input = 1000000, output = 1000000 }")
    model.add(SLEEPER)
    process = wirecode.start("-p", "go", "--max-cost", "0.5")
    wait_for((work / "ready").exists)
    process.kill()
    wait_for(lambda: gone(work))
    recovered = wirecode("recover")
    assert (recovered.returncode, len(model.requests)) == (1, 1)
    assert "(BUDGET)" in recovered.stderr and "no longer applies" not in recovered.stderr

    model.add("finished")
    later = wirecode("-c", "-p", "go on")
    assert (later.returncode, later.stdout) == (0, "finished\n")
    assert "no longer applies" in later.stderr


def test_a_half_written_record_is_taken_back_and_written_once_there_is_room(
    wirecode, model, home, work
):
    held = model.hold(bash("touch ran"))
    model.add("finished")
    process = wirecode.start("-p", "go")
    wait_for(held.reached.is_set)
    log = session_folder(home) / "agents/main/wire.jsonl"
    size = log.stat().st_size
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size + 50, unlimited))
    held.release()
    assert "Cannot write the log" in process.stderr.readline()
    assert not (work / "ran").exists()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert process.communicate(timeout=30)[0] == "finished\n"
    assert all(map(json.loads, log.read_text().splitlines()))


def test_rules_hold_and_can_be_explained(wirecode, configure, model, work):
    configure('[[permission.deny]]\npattern = "Bash(touch *)"')
    model.add(bash("touch a"), "ok")
    assert "Refused" in wirecode("-p", "go", "--auto").stderr and not (work / "a").exists()
    assert wirecode("permissions", "check", "Bash", "ls && touch a").stdout.startswith("deny")
    assert wirecode("permissions", "check", "Edit", "a").stdout.startswith("ask")
    assert wirecode("permissions", "check", "Edit", "a", "--yolo").stdout.startswith("allow")


def test_a_check_of_permissions_is_the_gates_own_verdict(wirecode, configure, model):
    configure('[[permission.deny]]\npattern = "Agent(explore)"')
    assert wirecode("permissions", "check", "Agent", "Explore").stdout.startswith("deny")
    assert wirecode("permissions", "check", "Agent", "coder").stdout.startswith("allow")
    outside = wirecode("permissions", "check", "ExitPlanMode").stdout
    assert outside.startswith("deny: Plan mode is not on.")
    assert wirecode("permissions", "check", "ExitPlanMode", "--plan").stdout.startswith("ask")

    calls = [Call("Agent", {"prompt": "x", "subagent_type": "Explore"}), Call("ExitPlanMode", {})]
    model.add(calls, "ok")
    said = wirecode("-p", "go").stderr
    assert "✗ Agent: Refused" in said and "✗ ExitPlanMode: " in said


def test_trust_shows_what_it_would_run(wirecode, work):
    assert "no configuration" in wirecode("trust").stdout
    (work / ".mcp.json").write_text('{"mcpServers": {"x": {"command": "run-me"}}}')
    assert "run-me" not in wirecode("mcp", "list").stdout
    assert "run-me" in wirecode("trust").stdout
    assert "failed" in wirecode("mcp", "list").stdout


# Beyond what asyncio and argparse load. Each of these is paid for at every start.
MAY_IMPORT = {"wirecode", "msgspec", "httptools", "cython_runtime", "typing_extensions"}
NEVER_OURS = (
    "features.mcp.hub",
    "features.extensions.extension",
    "extensions",
    "memory",
    "checkpoints",
    "tui",
    "vis",
    "acp",
    "batch",
    "importer",
    "plugins",
    "testing",
)
START_MODULES = Path(__file__).with_name("start_modules.txt")
NEVER_STANDARD = {"difflib", "email", "hashlib", "http", "logging", "shutil", "ssl", "tempfile"}
if sys.version_info < (3, 14):  # from which asyncio uses them
    NEVER_STANDARD |= {"dataclasses", "inspect"}


def test_what_a_plain_run_may_import(wirecode, model, home, env, work):
    model.add("ok", "ok")
    wirecode("-p", "hi")  # the first run in a home loads every tool, to fill its cache
    program = (
        "import atexit, sys; before = set(sys.modules);"
        "atexit.register(lambda: print(*set(sys.modules) - before, file=sys.stderr));"
        "from wirecode.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "-p", "hi"]
    result = subprocess.run(
        command, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    loaded = set(result.stderr.splitlines()[-1].split())
    packages = {name.partition(".")[0] for name in loaded}
    assert result.stdout == "ok\n" and "wirecode.engine.services.driver" in loaded
    assert {name for name in packages - sys.stdlib_module_names if name[0] != "_"} <= MAY_IMPORT
    assert packages & NEVER_STANDARD == set()
    assert not loaded & {f"wirecode.{name}" for name in NEVER_OURS}
    ours = {name.removeprefix("wirecode.") for name in loaded if name.startswith("wirecode.")}
    more = sorted(ours - set(START_MODULES.read_text().split()))
    assert not more, f"Import on first use, or else add to {START_MODULES.name}: {' '.join(more)}"


def test_a_subagent_that_fails_is_shown_with_its_reason(wirecode, model):
    model.add(Call("Agent", {"prompt": "x"}), Fail(400, "no such model"), "It failed.")
    lines = wirecode("-p", "go").stderr.splitlines()
    assert "no such model" in next(line for line in lines if "✗ Agent: " in line)
