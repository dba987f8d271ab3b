"""Trying a prompt several times, and keeping the best."""

import json
from pathlib import Path

import pytest

from tests.support import bash, git
from wirecode.batch.attempts import MOST_ATTEMPTS, Attempt, Contest, best
from wirecode.cli import best_of
from wirecode.cli.completion import every_command
from wirecode.core.errors import WirecodeError

CHECK = "touch litter; echo x >> mine; grep -q right a"


@pytest.fixture
def project(work):
    (work / "a").write_text("wrong\n")
    git(work, "init", "-q")
    git(work, "add", "-A")
    git(work, "commit", "-qm", "first")
    (work / "mine").write_text("not committed\n")


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != ".git"}


def test_the_smallest_change_that_passes_is_one_turn(wirecode, configure, model, work, project):
    configure('[models.n]\nprovider = "p"\nmodel = "other"\nmax_context_size = 100000')
    before = files(work)
    model.add(bash("cat mine; touch b"), "One.", bash("echo right > a; seq 9 > b"), "Two.")
    model.add(bash("echo right > a"), "Three.")
    done = wirecode("--best-of", 3, "--check", CHECK, "-j", 1, "-m", "m,n", "-p", "mend a")
    assert done.returncode == 0, done.stderr
    assert files(work) == before | {"a": "right\n"}
    answer, _, _, *rows = done.stdout.splitlines()
    assert answer == "Three." and rows[2].endswith("applied")
    assert "failed (1)" in rows[0] and "2 files, +10 −1" in rows[1]
    assert "not committed" in model.requests[1].results[0]
    firsts = [(each.json["model"], each.user_texts[0]) for each in model.requests[::2]]
    assert firsts[:2] == [("scripted", "mend a"), ("other", "mend a")]
    assert firsts[2][1].startswith("mend a\n\nRead the files")

    model.add("Yes.")
    assert wirecode("-c", "-p", "is it done?").returncode == 0
    assert "mend a" in model.requests[-1].user_texts[0]
    assert wirecode("session", "rewind", "--turns", 2, "--yes").returncode == 0
    assert files(work) == before


def test_nothing_changes_if_none_passes(wirecode, model, work, project):
    before = files(work)
    model.script = lambda request: "Done." if request.results else bash("echo worse > a")
    done = wirecode("--best-of", 2, "--check", CHECK, "--output-format", "json", "-p", "mend a")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["error"]["code"]) == (1, "NO_ATTEMPT_PASSED")
    assert files(work) == before
    assert [files(Path(each["path"]))["a"] for each in printed["attempts"]] == ["worse\n"] * 2
    assert printed["usage"]["input"] == sum(len(each.body) // 4 for each in model.requests)


def test_an_unknown_model_stops_it_before_anything_is_spent(wirecode, model, work, project):
    done = wirecode("--best-of", 2, "--check", "true", "-m", "m", "-m", "nope", "-p", "mend a")
    assert done.returncode == 1 and "nope" in done.stderr and not model.requests
    assert "best-" not in git(work, "branch") + git(work, "worktree", "list")


def test_doing_nothing_or_stopping_half_way_is_no_way_to_win():
    def attempt(lines, passed=True, error=None):
        size = {"files": min(lines, 1), "added": lines}
        return Attempt(number=0, worktree="", path="", passed=passed, error=error, **size)

    idle, half, whole = attempt(0), attempt(1, error="out of steps"), attempt(5)
    assert best([idle, half, whole]) is whole
    assert best([idle, half]) is half
    assert best([idle, attempt(1, passed=False)]) is None
    assert best([attempt(0, error="no key")]) is None
    assert best([idle]) is idle


@pytest.mark.parametrize("models", [[""], ["a", "b"], ["a", "a", "b"]])
def test_no_two_attempts_ask_one_model_the_same(models):
    settings = {"check": "{x}", "check_timeout": 1, "jobs": 1, "options": {}}
    contest = Contest(count=MOST_ATTEMPTS, models=models, **settings)
    asked = {(contest.model(index), contest.approach(index)) for index in range(MOST_ATTEMPTS)}
    assert len(asked) == MOST_ATTEMPTS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--best-of 0 --check x", "1 to 16"),
        ("--best-of 2", "needs --check"),
        ("--best-of 2 --check x -m a,b,c", "3 models"),
        ("--best-of 2 --check x -c", "cannot go with -c"),
        ("--best-of 2 --check x --output-format events", "text or json"),
    ],
)
def test_flags_that_it_could_not_honour_are_refused(line, cause):
    with pytest.raises(WirecodeError, match=cause):
        best_of.contest_of(every_command().parse_args(line.split()), {})


def test_a_winner_that_was_cut_short_is_applied_but_no_success(wirecode, model, work, project):
    model.add(bash("echo right > a"))
    flags = ["--check", CHECK, "--max-steps", 1, "--output-format", "json"]
    done = wirecode("--best-of", 1, *flags, "-p", "mend a, and then b")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["error"]["code"]) == (1, "ATTEMPT_UNFINISHED")
    assert "limit of 1 step" in printed["error"]["message"] and printed["attempts"][0]["chosen"]
    assert files(work)["a"] == "right\n" and "session rewind" in done.stderr
