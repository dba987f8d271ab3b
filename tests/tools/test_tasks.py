"""Watching a background command, and typing into one, through the real gate."""

import sys

import pytest

from tests.support import bash
from wirecode import Approval
from wirecode.testing import Call

NEXT = "until [ -e go ]; do sleep 0.01; done; rm go"
DENY = '[[permission.rules]]\ndecision = "deny"\npattern = "{}"\n'


def background(command):
    return bash(command, run_in_background=True)


def typed(text, **more):
    return bash(text, type_into="task-1", **more)


def wait(pattern, **more):
    return Call("WaitFor", {"pattern": pattern, **more})


async def results(session, model, *replies):
    """What the model is told of each call in `replies`."""
    model.add(*replies)
    model.script = lambda request: "done"
    await session.run("go")
    await session.idle()
    return model.requests[-1].results


async def test_later_calls_of_a_reply_wait_for_waitfor(session, model):
    calls = [background("sleep 1.5; echo built > out"), Call("WaitFor"), bash("cat out")]
    assert (await results(session, model, calls))[-1] == "built\n"


async def test_a_command_that_dies_at_once_says_so_in_the_starting_call(session, model):
    (said,) = await results(session, model, background("echo port taken; exit 3"))
    assert "port taken\n[Exit code 3. task-1 has ended already.]" in said


@pytest.mark.parametrize("attended", [True, False])
async def test_the_model_learns_what_will_end_a_background_command(harness, model, attended):
    session = await harness.create_session(approvals=attended)
    (said,) = await results(session, model, background("sleep 100"))
    assert "up to 600 s" in said and ("stopped when you give your answer" in said) != attended


async def test_waiting_for_a_line_and_reading_only_what_is_new(session, model):
    server = f"""{sys.executable} -c 'import time; print("Running on 80"); time.sleep(100)' &
        {NEXT}; printf 'one\\n10%%'; {NEXT}; printf '\\r99%% [ok\\n'; {NEXT}; exit 2"""
    output = Call("TaskOutput", {"task_id": "task-1"})
    go = bash("touch go")
    said = await results(
        session,
        model,
        [background(server), wait(r"^Running on \d+$"), output],
        [wait(r"^Running on \d+$", timeout=0.1), go, wait("10%")],
        [go, wait("[ok", task_id="task-1"), go, wait("never")],
    )
    assert said[1].startswith("[The pattern appeared.]") and said[1].endswith("\nRunning on 80\n")
    assert said[2].endswith("[No new output.]")
    assert said[3].startswith("[The pattern has not appeared.]")
    assert said[5].endswith(".log\none\n10%") and said[7].endswith(".log\n99% [ok\n")
    assert "has not appeared" in said[9] and "failed exit code 2" in said[9]


async def test_a_pattern_cannot_stall_the_agent(session, model):
    calls = [background(f"echo {'a' * 60}!; sleep 100"), wait("(?i)(a+)+$")]
    assert "takes too long" in (await results(session, model, calls))[1]


async def test_a_debugger_is_driven_step_by_step_even_under_deny_rules(
    harness, configure, model, work
):
    configure(DENY.format("Bash(rm *)"))
    (work / "app.py").write_text("total = 6\ntotal *= 7\nprint(total)\n")
    session = await harness.create_session(mode="auto", approvals=False)
    start = bash(f"{sys.executable} -m pdb app.py", terminal=True)
    steps = [typed(line) for line in ("n", "\n", "print(total + 1)", "^D")]
    said = await results(session, model, [start, steps[0]], *steps[1:], typed("n"))
    assert "-> total = 6\n(Pdb)" in said[0] and 'type_into="task-1"' in said[0]
    assert said[1].endswith("-> total *= 7\n(Pdb) ") and "total = 6" not in said[1]
    assert said[3] == "print(total + 1)\n43\n(Pdb) "
    assert "task-1 has ended" in said[4] and "not a running command" in said[5]


@pytest.mark.parametrize(
    ("rule", "lines", "reason"),
    [
        ("Bash(rm *)", ["rm sub/kept"], "the rule Bash(rm *) denies"),
        ("Bash(rm *)", ["{ echo", "rm sub/kept; }"], "the rule Bash(rm *) denies"),
        ("Bash(rm *)", ["r\\"], "backslash"),
        ("Bash(rm *)", ["rx\bm sub/kept"], "control keys"),
        ("Write(sub/kept)", ["cd sub", "echo gone > kept"], "the rule Write(sub/kept) denies"),
    ],
)
async def test_deny_rules_bind_what_is_typed(harness, configure, model, work, rule, lines, reason):
    configure(DENY.format(rule))
    (work / "sub").mkdir()
    (work / "sub/kept").write_text("safe")
    session = await harness.create_session(mode="yolo", on_approval=lambda ask: Approval(True))
    said = await results(session, model, [bash("bash --norc", terminal=True), *map(typed, lines)])
    assert reason in said[-1] and (work / "sub/kept").read_text() == "safe"


async def test_typing_is_asked_about_undone_and_refused_in_plan_mode(harness, model, work):
    asked = []

    def approve(ask):
        asked.append(ask.preview.body)
        return Approval(True)

    session = await harness.create_session(mode="manual", on_approval=approve)
    await results(session, model, bash("bash --norc", terminal=True))
    await session.set_plan(True)
    assert "plan mode is on" in (await results(session, model, typed("echo > made")))[-1]
    assert not (work / "made").exists()
    await session.set_plan(False)
    await results(session, model, typed("touch made"))
    assert asked == ["bash --norc", "touch made"] and (work / "made").exists()
    await session.rewind()
    assert not (work / "made").exists()


async def test_only_a_terminal_takes_input(session, model):
    said = await results(session, model, typed("ls"), background("sleep 100"), typed("ls"))
    assert 'no task "task-1"' in said[0] and "terminal=true" in said[2]


@pytest.mark.parametrize("padding", ["", " " + "x" * 150 + " DONE"])
async def test_the_echo_of_typed_input_is_not_what_is_waited_for(harness, model, padding):
    session = await harness.create_session(mode="yolo", on_approval=lambda ask: Approval(True))
    line = f"read -r; echo DONE #{padding}"
    said = await results(
        session,
        model,
        bash("bash --norc", terminal=True),
        [typed(line, timeout=0.3), wait("DONE", timeout=0.2)],
        [typed("on", timeout=0.3), wait("DONE")],
    )
    assert "has not appeared" in said[2] and "The pattern appeared" in said[4]
