"""`wirecode batch` in one process, through the installed command."""

import os
import pty
import shutil
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import KEY, alive, git, wait_for
from wirecode.testing import Call, Fail, Reply


def obey(request):
    """A model that runs its prompt as a command, and answers with the output."""
    prompt = next(text for text in request.user_texts if text.startswith("$ "))
    return request.results[-1] if request.results else Call("Bash", {"command": prompt[2:]})


def task(id, command="true", **fields):
    return {"id": id, "prompt": f"$ {command}", **fields}


@pytest.fixture(autouse=True)
def obedient(model):
    model.script = obey


def test_tasks_run_at_once_in_checkouts_of_their_own(batch, model, configure, repo, tmp_path):
    configure('[models.other]\nprovider = "p"\nmodel = "other"\nprice = { input = 1, output = 1 }')
    together = threading.Barrier(3, timeout=30)
    model.script = lambda request: (together.wait(), obey(request))[1]
    commit = "git -c user.name=T -c user.email=t@example.com commit -qam mine"
    batch.write(
        task("tag", f"cat version; echo 9 >version; {commit}", repo=repo, ref="v1", model="other"),
        task("branch", "cat version", repo=repo, ref="side", check="echo no; exit 3"),
        task(3, r"cat version; printf '\0\1' >new", repo=repo, check="test -f new && touch junk"),
    )
    done = batch("-j", 3)
    tag, branch, head = (batch.results()[id] for id in ("tag", "branch", 3))
    assert [row["answer"] for row in (tag, branch, head)] == ["1\n", "2\n", "3\n"]
    assert {row["status"] for row in (tag, branch, head)} == {"completed"}
    assert "-1\n+9\n" in tag["patch"] and branch["patch"] == "" and "junk" not in head["patch"]
    assert tag["check"] is None and head["check"]["passed"]
    assert branch["check"] == {"passed": False, "exit_code": 3, "output": "no\n"}
    assert tag["cost"] == pytest.approx((tag["usage"]["input"] + tag["usage"]["output"]) / 1e6)
    assert head["cost"] is None and head["session_id"] in done.stdout
    assert done.returncode == 1 and "check failed" in done.stdout and "2 of 3" in done.stdout
    assert git(repo, "status", "--short") == "" and (repo / "version").read_text() == "3\n"
    (tmp_path / "patch").write_text(head["patch"])
    git(repo, "apply", tmp_path / "patch")
    assert (repo / "new").read_bytes() == b"\0\1"


def test_tasks_in_one_folder_take_turns_and_each_gets_its_own_patch(batch, repo):
    (repo / "version").write_text("the user's own change\n")
    batch.write(*(task(n, f"ls; touch {n}", cwd=repo, check=f"touch {n}.ok") for n in "ab"))
    assert batch().returncode == 0
    second = batch.results()["b"]
    assert second["answer"].split() == ["a", "a.ok", "version"]
    assert second["patch"].count("diff --git") == 1 and "a/b b/b" in second["patch"]


def test_by_default_a_task_changes_only_its_own_checkout(batch, wirecode, model, repo, work):
    paths = "inside", f"{work}/outside", "../neighbour"
    model.add([Call("Write", {"path": path, "content": "x"}) for path in paths], "Done.")
    batch.write(task("a", repo=repo))
    assert wirecode("batch", "tasks.jsonl").returncode == 0
    checkout = Path(batch.results()["a"]["cwd"])
    assert [(checkout / path).exists() for path in paths] == [True, False, False]


def test_nothing_runs_until_the_whole_file_is_right(batch, model, work):
    for field, cause in [("cwd", "not a folder"), ("repo", "not exist"), ("model", "not defined")]:
        batch.write(task("a"), task("b", **{field: "absent"}))
        done = batch()
        assert done.returncode == 1 and done.stderr.count("\n") == 1
        assert "tasks.jsonl, line 2: " in done.stderr and cause in done.stderr
    batch.write(task("a"))
    assert "--out must be a file" in batch("--out", os.devnull).stderr
    assert not model.requests and not (work / "results.jsonl").exists()


def test_a_tasks_own_failure_is_a_result_but_a_refused_key_is_not(batch, model, repo):
    model.add(Fail(400, "Bad request."), Fail(401, "Wrong key."))
    batch.write(task("ref", repo=repo, ref="nope"), *(task(n) for n in ("bad", "key", "next")))
    done = batch("-j", 1)
    assert done.returncode == 1 and "Wrong key" in done.stderr
    errors = {id: (row["status"], row["error"]["code"]) for id, row in batch.results().items()}
    assert errors == {"ref": ("failed", "CHECKOUT_FAILED"), "bad": ("failed", "PROVIDER_INVALID")}
    batch()
    assert [batch.results()[id]["status"] for id in ("key", "next")] == ["completed"] * 2


def test_a_lost_clone_leaves_no_task_unfinished_for_good(batch, model, repo, home):
    model.add(Fail(401, "Wrong key."))
    batch.write(task("cleared", repo=repo), task("wrecked", "rm -rf .git", repo=repo))
    batch("-j", 1)
    assert batch.results()["wrecked"]["error"]["code"] == "PATCH_FAILED"
    shutil.rmtree(home / "batches/checkouts")
    batch()
    assert batch.results()["cleared"]["status"] == "completed"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_running_again_skips_what_finished_and_recovers_the_rest(
    batch, model, repo, tmp_path, home, number
):
    marks = tmp_path / "marks"
    batch.write(
        task("first", f"echo first >> {marks}", repo=repo),
        task("cut", f"touch half; echo cut >> {marks}; sleep 300", repo=repo),
        task("last", f"echo last >> {marks}", repo=repo),
    )
    running = batch.start("-j", 1)
    wait_for(lambda: marks.exists() and "cut" in marks.read_text())
    if number == signal.SIGKILL:
        assert "Another batch is writing" in batch().stderr
    running.send_signal(number)
    assert "Traceback" not in running.communicate()[1] and running.returncode in (130, -9)
    assert list(batch.results()) == ["first"]
    assert batch().returncode == 0
    assert marks.read_text().split() == ["first", "cut", "last"]
    assert "half" in batch.results()["cut"]["patch"]
    assert len(list(home.glob("sessions/*/*"))) == 3
    assert all("".join(sent.user_texts).count("$ ") == 1 for sent in model.requests)


def test_a_torn_result_is_written_again_without_asking_the_model(batch, model, work, repo):
    once = f"test -e {work}/mark || {{ touch junk {work}/mark; sleep 300; }}"
    batch.write(task("a", "touch made", repo=repo, check=once))
    running = batch.start()
    wait_for((work / "mark").exists)
    running.kill()
    running.wait()
    (work / "results.jsonl").write_text('{"id":"a","status":"compl')
    assert batch().returncode == 0 and len(model.requests) == 2
    assert "made" in batch.results()["a"]["patch"] and "junk" not in batch.results()["a"]["patch"]


def test_deleting_a_line_runs_that_task_anew(batch, work):
    batch.write(task("a"), task("b"))
    batch()
    before = batch.results()
    out = work / "results.jsonl"
    out.write_text(out.read_text().splitlines()[1])  # as an editor might, with no last newline
    batch()
    after = batch.results()
    assert after["b"] == before["b"] and after["a"]["session_id"] != before["a"]["session_id"]


@pytest.mark.parametrize("text", ['{"id":"a","prompt":"go"}', "my notes"])
def test_a_file_that_holds_something_else_is_left_alone(batch, work, text):
    batch.write(task("a"))
    (work / "results.jsonl").write_text(text)
    assert "line 1: this is not a result" in batch().stderr
    assert (work / "results.jsonl").read_text() == text


def test_the_budget_covers_all_tasks_and_earlier_runs(batch, model, repo):
    thousand = {"input": 999, "output": 1}
    model.add(
        Reply("One.", usage=thousand), Reply(calls=[Call("Glob", {"pattern": "*"})], usage=thousand)
    )
    model.script = lambda request: Reply("never " * 1000, delay=1)
    batch.write(*(task(n, repo=repo) for n in "abc"))
    done = batch("-j", 1, "--max-tokens", 1500)
    assert done.returncode == 1 and "Unfinished tasks: 2" in done.stderr and "2,000" in done.stdout
    sent = len(model.requests)
    assert batch("--max-tokens", 1500).returncode == 1 and len(model.requests) == sent
    assert list(batch.results()) == ["a"]
    model.script = lambda request: Reply("Done.", usage=thousand)
    assert batch("--max-tokens", 9000).returncode == 0
    assert batch.results()["b"]["usage"]["input"] == 2 * 999


def test_a_cost_budget_stops_running_tasks_and_needs_a_price(batch, model, configure, repo):
    batch.write(*(task(n, repo=repo) for n in "ab"))
    assert "needs a price" in batch("--max-cost", 10).stderr and not model.requests
    configure("price = { input = 1000, output = 0 }")
    steps = iter(range(1000))
    model.script = lambda request: Reply(
        calls=[Call("Glob", {"pattern": f"*{next(steps)}"})], usage={"input": 1000}, delay=0.01
    )
    assert batch("--max-cost", 10).returncode == 1
    assert batch.results() == {} and 10 <= len(model.requests) < 20  # each alone would take 10


def test_a_check_sees_no_keys_and_is_stopped_in_time(batch, env, home, work):
    env["OPENAI_API_KEY"] = "sk-from-the-environment"
    check = f"env; cat {home}/config.toml; sleep 300 & echo $! > pid; wait"
    batch.write(task("a", check=check))
    batch("--check-timeout", 1)
    outcome = batch.results()["a"]["check"]
    assert (outcome["passed"], outcome["exit_code"]) == (False, None)
    assert "PATH=" in outcome["output"] and "OPENAI_API_KEY" not in outcome["output"]
    assert "api_key" in outcome["output"] and KEY not in outcome["output"]
    assert not alive(int((work / "pid").read_text()))


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_a_check_obeys_the_sandbox(batch, repo, home, work):
    check = f"touch {work}/out; touch .git/hooks/new; cat {home}/config.toml; touch inside"
    batch.write(task("a", "touch made", repo=repo, check=check))
    assert batch("--sandbox").returncode == 0
    result = batch.results()["a"]
    assert result["patch"].count("diff --git") == 1 and Path(result["cwd"], "inside").exists()
    assert not (work / "out").exists() and not Path(result["cwd"], ".git/hooks/new").exists()
    assert "default_model" not in result["check"]["output"]


def test_a_terminal_gets_a_progress_bar_and_ids_stay_text(batch, env):
    env["TERM"] = "xterm"
    batch.write(task("[/red]\x1b]0;title\x07"), task("b"))
    ours, theirs = pty.openpty()
    running = batch.start(stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, suppress(OSError):
        while data := terminal.read(4096):
            shown += data
    assert running.wait() == 0 and b"2/2" in shown and b"2 of 2 succeeded" in shown
    assert shown.count(b"[/red]") == 2 and b"\x1b]0;" not in shown
