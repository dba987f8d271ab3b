import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.evaluation import tasks
from wirecode.testing import Call, Fail

ROOT = Path(__file__).parents[2]
TASKS = {name: task for half in tasks.HALVES for name, task in tasks.load(tasks.half(half)).items()}


def test_the_halves_are_equal_and_share_no_task():
    assert [len(tasks.load(tasks.half(half))) for half in tasks.HALVES] == [8, 8]
    assert len(TASKS) == 16


@pytest.mark.parametrize("name", TASKS)
def test_a_check_fails_until_the_task_is_done(name, work):
    task = TASKS[name]
    for program in ("node", "make"):
        if f"{program} -" in task.check and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    task.set_up(work)
    for path, old, new in task.fix:
        assert not task.passes(work, "Done.")
        (work / path).write_text((work / path).read_text().replace(old, new))
    assert task.passes(work, "Done.") == bool(task.fix)
    assert task.passes(work, task.answer)


@pytest.fixture
def evaluate(home, env, tmp_path):
    def run(*args):
        command = [sys.executable, "-m", "benchmarks.evaluation", "-m", "m"]
        command += ["--out", tmp_path / "out", *args]
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    return run


def test_it_tells_solved_tasks_from_false_successes(evaluate, model, tmp_path):
    ((path, old, new),) = TASKS["last-page"].fix
    model.add(Call("Edit", {"path": path, "old_string": old, "new_string": new}), "Fixed.")
    model.add('Fixed, with a call such as `{"name": "Edit", "arguments": {}}` in it.')
    model.add(Fail(400, "no"))
    model.add("Port 8431.")
    done = evaluate("last-page", "free-shipping", "default-name", "which-port")
    assert done.returncode == 0, done.stderr
    assert (
        "Solved: 2 of 4\nExit 0 while the check fails: 1\n"
        "Exit 0 after a call that never ran: 1\nRequests: 5\n"
    ) in done.stdout
    first = json.loads((tmp_path / "out/outcomes.json").read_text())[0]
    assert first["run"]["input_tokens"] == sum(len(q.body) // 4 for q in model.requests[:2])
    assert not any(b"page_count(n, 10)" in request.body for request in model.requests)


def test_attempts_are_chosen_by_the_tasks_own_check_and_scored_by_the_hidden_one(evaluate, model):
    ((path, old, new),) = TASKS["last-page"].fix
    for text in ("(", new):
        model.add(Call("Edit", {"path": path, "old_string": old, "new_string": text}), "Fixed.")
    done = evaluate("last-page", "--best-of", "2")
    assert " -+\n" in done.stdout and "Solved: 1 of 1" in done.stdout, done.stdout + done.stderr
    assert "Requests: 4\n" in done.stdout
    assert "first attempt: 0\nSolved by any attempt: 1\n" in done.stdout
    assert not any(b"page_count(n, 10)" in request.body for request in model.requests)


def test_a_task_that_runs_out_of_time_is_unsolved(evaluate, model):
    model.hold()
    done = evaluate("last-page", "--timeout", "3")
    assert "timed out" in done.stdout and "Solved: 0 of 1" in done.stdout


def test_a_model_that_cannot_be_reached_gives_no_score(evaluate, model):
    model.add(Fail(401, "bad key"))
    done = evaluate("last-page")
    assert done.returncode == 1 and "Solved" not in done.stdout and "bad key" in done.stderr
