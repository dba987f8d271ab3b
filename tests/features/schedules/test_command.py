"""The installed command, and servers that are processes of their own."""

import configparser
import json
import os
import shlex
import signal

from tests.support import alive, bash, until
from wirecode import Harness
from wirecode.features.schedules.store import Store


async def test_a_run_that_was_killed_goes_on_under_the_units_command(
    wirecode,
    background,
    model,
    env,
    home,
    work,
):
    model.add(bash("echo once >> ran"))
    slow = model.hold("Never heard.")
    model.add("Done.")
    added = wirecode("schedule", "add", "--in", "0s", "--allow", "Bash", "Count")
    assert (added.returncode, added.stderr) == (0, "")
    await until(slow.reached.is_set)
    async with Harness.connect(env=env) as harness:
        pid = (await harness.server_status()).pid
    os.kill(pid, signal.SIGKILL)
    await until(lambda: not alive(pid))
    listed = wirecode("schedule", "list")
    assert "interrupted" in listed.stdout
    assert "No server is running" in listed.stderr

    unit = configparser.ConfigParser()
    unit.read_string(wirecode("schedule", "unit").stdout)
    program, *arguments = shlex.split(unit["Service"]["ExecStart"])
    wirecode.start(*arguments, executable=program)
    await until(lambda: not Store(str(home)).every()[0][0].open_run)
    (schedule,) = json.loads(wirecode("schedule", "list", "--json").stdout)
    assert [(run["status"], run["text"]) for run in schedule["runs"]] == [("completed", "Done.")]
    assert model.requests[-1].user_texts.count("Count") == 1
    assert (work / "ran").read_text() == "once\n"


def test_a_bad_expression_gets_one_line_and_starts_nothing(wirecode, home):
    done = wirecode("schedule", "add", "--cron", "0 9 * *", "Go")
    assert done.returncode != 0
    assert done.stderr.count("\n") == 1
    assert "five fields" in done.stderr
    assert not (home / "server").exists()
