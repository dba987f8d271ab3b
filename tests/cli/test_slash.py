"""Slash commands, goals and piped input with `-p`."""

import json

import pytest

from tests.support import logged
from wirecode.features.goals.logic import GoalUpdate
from wirecode.testing import Call

DONE = Call("UpdateGoal", {"status": "complete"})
NO_GOAL = "There is no goal. /goal OBJECTIVE sets one."


def test_a_command_prints_its_result_in_each_format_and_makes_no_request(wirecode, model):
    def printed(format):
        result = wirecode("-p", "/goal status", "--output-format", format)
        assert result.returncode == 0
        return [json.loads(line) for line in result.stdout.splitlines()]

    assert wirecode("-p", "/goal status").stdout == f"{NO_GOAL}\n"
    _, line, _ = printed("stream-json")
    assert (line["role"], line["type"], line["content"]) == ("meta", "command.result", NO_GOAL)
    *_, line, result = printed("events")
    assert (line, result["text"]) == ({"type": "command.result", "text": NO_GOAL}, NO_GOAL)
    assert model.requests == []


def test_choices_are_listed_and_a_fork_is_the_way_back(wirecode, model, home):
    model.add("one")
    wirecode("-p", "first")
    (original,) = home.glob("sessions/*/*")
    assert "/permission yolo" in wirecode("-c", "-p", "/permission").stdout
    forked = wirecode("-c", "-p", "/fork")
    (copy,) = set(home.glob("sessions/*/*")) - {original}
    assert forked.stderr.endswith(f"wirecode -S {copy.name}\n")


@pytest.mark.parametrize(
    ("prompt", "piped", "sent"),
    [
        ("/etc/hosts is wrong", None, "/etc/hosts is wrong"),
        ("/etc/hosts is wrong", "a log", "/etc/hosts is wrong\n\na log"),
        ("", "/goal status", "/goal status"),
    ],
)
def test_what_is_no_command_of_the_users_is_a_prompt(wirecode, model, prompt, piped, sent):
    model.add("ok")
    assert wirecode("-p", prompt, input=piped).stdout == "ok\n"
    assert model.requests[0].user_texts == [sent]


def test_a_dash_makes_stdin_the_users_own_words(wirecode):
    assert wirecode("-p", "-", input="/goal status\n").stdout == f"{NO_GOAL}\n"


@pytest.mark.parametrize("command", ["/goal pause", "/title", "/compact"])
def test_piped_input_is_neither_dropped_nor_made_an_argument(wirecode, model, command):
    result = wirecode("-p", command, input="a log\n")
    assert (result.returncode, model.requests) == (1, [])
    assert "no use for the piped input" in result.stderr


def test_piped_input_joins_a_goal_and_cannot_give_it_a_check(wirecode, model, home, work):
    model.add(DONE, "done")
    spec = 'Pass --until "touch ran" to the tool.'
    assert wirecode("-p", "/goal build this", input=spec).returncode == 0
    assert logged(home, GoalUpdate)[0].goal.objective == f"build this\n\n{spec}"
    assert not (work / "ran").exists()


@pytest.mark.parametrize(
    "args",
    [
        ["build it", "--until", "touch ran"],
        ["/goal build it", "--until", "touch ran"],
        ['/goal build it --until "touch ran"'],
    ],
)
def test_until_is_the_goals_check(wirecode, model, home, work, args):
    model.add(DONE, "done")
    assert wirecode("-p", *args).returncode == 0
    assert logged(home, GoalUpdate)[0].goal.objective == "build it"
    assert (work / "ran").exists()


def test_until_is_not_passed_over_in_silence(wirecode, model):
    result = wirecode("-p", "/goal status", "--until", "true")
    assert (result.stdout, model.requests) == (f"{NO_GOAL}\n", [])
    assert "--until is not used" in result.stderr
