"""`wirecode --ssh`, through the installed command, against a real sshd."""

import re
import signal
import subprocess
from functools import partial

import pytest
from PIL import Image

from tests.host.sshd import new_key, sshd  # noqa: F401
from tests.support import COMMAND, KEY, REPORT, alive, bash, git, logged, session_folder, wait_for
from wirecode import Harness
from wirecode.core import records as r
from wirecode.testing import Call

# ruff: noqa: F811

LINGER = "sleep 300 & echo $! > pid.new; mv pid.new pid; wait"


@pytest.fixture
def project(sshd):
    """A repository in the remote home, which is not where the command is started."""
    folder = sshd.remote_home / "app"
    folder.mkdir()
    (folder / "AGENTS.md").write_text("Remote rule: greet in Welsh.\n")
    (folder / "app.py").write_text("print('old')\n")
    git(folder, "init", "-q", "-b", "trunk")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start the remote app")
    return folder


@pytest.fixture
def wirecode(wirecode, sshd, tmp_path):
    """Where the system allows it, the command cannot see the remote home except through SSH."""
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        return wirecode
    blind = tmp_path / "blind"
    hide = f'mount -t tmpfs none {sshd.remote_home} && exec {COMMAND} "$@"'
    blind.write_text(f"#!/bin/sh\nexec unshare -rm sh -c '{hide}' sh \"$@\"\n")
    blind.chmod(0o700)
    run = partial(wirecode, executable=blind)
    run.start = partial(wirecode.start, executable=blind)
    return run


@pytest.fixture
def ssh(sshd, project):
    return "--ssh", sshd.target("/~/app")


def results(model):
    return model.requests[-1].results


def lingering(project):
    wait_for((project / "pid").exists)
    return int((project / "pid").read_text())


def test_the_tools_act_on_the_remote_tree_and_keys_and_logs_stay_here(
    wirecode, model, ssh, sshd, project, work, home, env
):
    (work / "AGENTS.md").write_text("Local rule.\n")
    Image.new("RGB", (8, 8)).save(project / "logo.png")
    skill = project / ".wirecode/skills/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Ship it\n---\nUse the blue button.\n")
    env["OPENAI_API_KEY"] = KEY
    model.add(
        Call("Read", {"path": "app.py"}),
        Call("Edit", {"path": "app.py", "old_string": "old", "new_string": "new"}),
        Call("Write", {"path": "docs/né w.md", "content": "needle\n"}),
        Call("Grep", {"pattern": "needle", "output_mode": "content"}),
        Call("Glob", {"pattern": "*.py"}),
        bash("pwd; env"),
        Call("Skill", {"skill": "deploy"}),
        Call("ReadMediaFile", {"path": "logo.png"}),
        "Done.",
    )
    done = wirecode(*ssh, "-p", "Look at @AGENTS.md")
    assert (done.returncode, done.stdout) == (0, "Done.\n"), done.stderr
    assert "✗" not in done.stderr
    read, _, _, grep, glob, shell, skilled, _ = results(model)
    assert "print('old')" in read and "docs/né w.md\n1:needle" in grep and "app.py" in glob
    assert shell.startswith(f"{project}\n") and "SSH_CONNECTION" in shell
    assert "OPENAI_API_KEY" not in shell and "blue button" in skilled
    assert b"image/png" in model.requests[-1].body
    assert (project / "app.py").read_text() == "print('new')\n"
    first = model.requests[0]
    assert "greet in Welsh" in first.system and "greet in Welsh" in "".join(first.user_texts)
    assert b"Local rule" not in first.body
    assert [path.name for path in work.iterdir()] == ["AGENTS.md"]
    assert logged(home, r.TurnEnded) and not list(sshd.remote_home.rglob("wire.jsonl"))


def test_subagents_get_the_remote_git_context_and_worktrees(wirecode, model, ssh, project):
    (project / "app.py").write_text("changed\n")
    model.add(
        Call("Agent", {"prompt": "Look around", "subagent_type": "explore"}),
        REPORT,
        Call("Agent", {"prompt": "Add a file", "isolation": "worktree"}),
        Call("Write", {"path": "apart.txt", "content": "x\n"}),
        REPORT,
        "Done.",
    )
    assert wirecode(*ssh, "-p", "go").returncode == 0
    brief = "".join(model.requests[1].user_texts)
    assert "Branch: trunk" in brief and "Start the remote app" in brief and "M app.py" in brief
    branch = re.search(r"branch: (\S+)", results(model)[-1])[1]
    assert git(project, "show", f"{branch}:apart.txt") == "x\n"
    assert not (project / "apart.txt").exists()


def test_the_situation_and_the_scratch_folder_are_the_remote_ones(wirecode, model, ssh, project):
    def script(request):
        scratch = re.search(r"/tmp/scratch-\w+", request.situation)[0]
        command = f"echo noted > {scratch}/a; cat {scratch}/a; rm {scratch}/a; rmdir {scratch}"
        return "Done." if request.results else Call("Bash", {"command": command})

    model.script = script
    assert wirecode(*ssh, "-p", "go").returncode == 0
    assert "Git branch: trunk" in model.requests[0].situation
    assert results(model)[0].strip() == "noted"


def test_rules_judge_remote_paths(wirecode, model, configure, ssh, sshd, project, work):
    configure('[[permission.rules]]\ndecision = "deny"\npattern = "Read(~/private/**)"')
    (sshd.remote_home / "private").mkdir()
    (sshd.remote_home / "private/plan").write_text("takeover")
    (project / "link").symlink_to(sshd.remote_home / "private/plan")
    (project / ".env").write_text("takeover")
    calls = [Call("Read", {"path": path}) for path in ("link", ".env")]
    calls += [Call("Write", {"path": path, "content": "x"}) for path in ("../out", f"{work}/out")]
    model.add([*calls, Call("Grep", {"pattern": "take", "output_mode": "content"})], "Done.")
    done = wirecode(*ssh, "-p", "go")
    assert done.stderr.count("✗") == 4, done.stderr
    assert b"takeover" not in model.requests[-1].body
    assert not (sshd.remote_home / "out").exists() and not (work / "out").exists()


def test_long_output_is_kept_here_and_can_be_read_and_searched(wirecode, model, ssh, home):
    def script(request):
        if not request.results:
            return bash("seq 200000")
        path = re.search(r"The output is in (\S+?)\]", request.results[0])[1]
        read = Call("Read", {"path": path, "line_offset": 100_000, "n_lines": 1})
        grep = Call("Grep", {"path": path, "pattern": "^123456$", "output_mode": "content"})
        return [read, grep] if len(request.results) == 1 else "Done."

    model.script = script
    assert wirecode(*ssh, "-p", "go").returncode == 0
    shown, read, grep = results(model)
    assert len(shown) < 31_000 and shown.rstrip().endswith("200000")
    assert str(session_folder(home)) in shown
    assert "100000\t100000" in read and "123456:123456" in grep


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_wirecode_ends_the_remote_process_group(wirecode, model, ssh, project, number):
    model.add(bash(LINGER))
    running = wirecode.start(*ssh, "-p", "go")
    pid = lingering(project)
    running.send_signal(number)
    assert running.wait() in (130, -9)
    wait_for(lambda: not alive(pid))


def test_a_timeout_ends_a_background_command(wirecode, model, ssh, project):
    model.add(bash(LINGER, run_in_background=True, timeout=1), Call("WaitFor"))
    ending = model.hold("Done.")
    model.script = lambda request: "Noted."
    running = wirecode.start(*ssh, "-p", "go")
    pid = lingering(project)
    assert ending.reached.wait(30)
    wait_for(lambda: not alive(pid))
    ending.release()
    assert running.wait() == 0


def test_a_dropped_connection_fails_one_call_and_the_next_reconnects(
    wirecode, model, ssh, sshd, project
):
    model.add(bash(f"echo ran >> count; {LINGER}"), bash("cat count"), "Done.")
    running = wirecode.start(*ssh, "-p", "go")
    pid = lingering(project)
    sshd.drop()
    errors = running.communicate()[1]
    assert running.returncode == 0 and "Traceback" not in errors, errors
    lost, count = results(model)
    assert "outcome unknown" in lost and count == "ran\n"
    wait_for(lambda: not alive(pid))


def test_a_background_command_that_loses_its_connection_is_reported(
    wirecode, model, ssh, sshd, project
):
    model.add(bash(LINGER, run_in_background=True), Call("WaitFor"))
    model.script = lambda request: "Noted."
    running = wirecode.start(*ssh, "-p", "go")
    lingering(project)
    wait_for(lambda: len(model.requests) == 2)
    sshd.drop()
    errors = running.communicate()[1]
    assert running.returncode == 0 and "Traceback" not in errors, errors
    assert b"outcome unknown" in model.requests[-1].body
    assert b"hit a bug" not in model.requests[-1].body


async def test_resuming_and_undoing_return_to_the_same_host(
    wirecode, model, ssh, project, work, env
):
    model.add("Hello.", bash("echo $SSH_CONNECTION > made"), "Done.")
    assert wirecode(*ssh, "-p", "one").returncode == 0
    assert wirecode("-c", "-p", "two").returncode == 0
    assert (project / "made").read_text().startswith("127.0.0.1")
    async with Harness(cwd=work, env=env) as harness:
        assert (await (await harness.resume_session()).rewind()).restored == ("made",)
    assert not (project / "made").exists()


def test_a_crashed_turn_is_recovered_on_the_same_host(wirecode, model, ssh, project):
    model.add(bash(LINGER), bash("pwd"), "Done.")
    running = wirecode.start(*ssh, "-p", "go")
    lingering(project)
    running.kill()
    running.wait()
    assert wirecode("recover").stdout == "Done.\n"
    assert "outcome unknown" in results(model)[0] and results(model)[1] == f"{project}\n"


def test_unknown_and_changed_host_keys_are_refused_with_advice(
    wirecode, model, ssh, sshd, home, tmp_path
):
    known = sshd.dot_ssh / "known_hosts"
    for text, advice in [
        ("", f"is unknown; run `ssh -p {sshd.port} "),
        (f"[127.0.0.1]:{sshd.port} {new_key(tmp_path / 'other')}", "has changed"),
    ]:
        known.write_text(text)
        done = wirecode(*ssh, "-p", "go")
        assert done.returncode == 1 and advice in done.stderr and done.stderr.count("\n") == 1
    assert not model.requests and not list(home.glob("sessions/*/*"))


def test_checks_and_near_names_come_from_the_other_machine(wirecode, configure, model, ssh):
    configure('[[checks]]\nglob = "*.py"\ncommand = "! grep -Hn new {file}"')
    edit = Call("Edit", {"path": "app.py", "old_string": "old", "new_string": "new"})
    model.add([edit, Call("Read", {"path": "src/app.py"})], "ok")
    wirecode(*ssh, "-p", "go")
    assert results(model)[0].endswith("app.py:1:print('new')")
    assert results(model)[1].endswith("Did you mean app.py?")
