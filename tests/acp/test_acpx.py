"""The installed command against acpx, a client that is not ours."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import COMMAND
from wirecode.testing import Call, Reply


@pytest.fixture
def acpx(home, env, work):
    program = shutil.which("acpx")
    node = shutil.which("node")
    if not (program and node):
        pytest.skip("needs acpx and Node 24")
    env = env | {"PATH": f"{os.path.dirname(node)}:{env['PATH']}"}

    def run(*args):
        argv = [program, "--agent", f"{COMMAND} acp", *args]
        return subprocess.run(
            argv, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )

    return run


def test_acpx_has_a_file_edited(acpx, model, work):
    (work / "a.txt").write_bytes(b"one\r\ntwo\r\n")
    edit = Call("Edit", {"path": "a.txt", "old_string": "one", "new_string": "ONE"})
    model.add(Reply(thinking="Hm.", calls=[edit]), "Edited.")
    done = acpx("--approve-all", "--model", "m", "--format", "json", "exec", "x" * 70_000)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (work / "a.txt").read_bytes() == b"ONE\r\ntwo\r\n"
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    methods = {message.get("method") for message in messages}
    assert {"session/request_permission", "fs/read_text_file", "fs/write_text_file"} <= methods
    assert not [message for message in messages if "error" in message]
    assert messages[-1]["result"]["stopReason"] == "end_turn"


def test_acpx_refuses_a_command(acpx, model, work):
    model.add(Call("Bash", {"command": "touch a"}), "It was refused.")
    done = acpx("--deny-all", "--format", "quiet", "exec", "go")
    assert done.stdout.strip() == b"It was refused."
    assert not (work / "a").exists()


def test_without_an_editor_the_command_says_what_it_is_for(wirecode):
    done = wirecode("acp")
    assert done.returncode == 1 and "An editor runs this command" in done.stderr
