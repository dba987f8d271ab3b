"""What the scripted model says. Only these replies are canned; every call really runs."""

from msgspec.structs import replace

from wirecode.demo.project import RUN_TESTS
from wirecode.testing import Call, Reply, Request

PROMPT = "A test in this project fails. Find out why, and fix it."

_WORD_DELAY_S = 0.085  # a pace that somebody watching can follow
_TODOS = ("Run the tests", "Find the cause and fix it", "Run the tests again")
_BUG = """\
    share = cents // ways
    return [share] * ways
"""
_FIX = """\
    share, left_over = divmod(cents, ways)
    return [share + 1] * left_over + [share] * (ways - left_over)
"""


def _progress(done: int) -> Call:
    todos = []
    for number, title in enumerate(_TODOS):
        unfinished = "in_progress" if number == done else "pending"
        todos.append({"title": title, "status": "done" if number < done else unfinished})
    return Call("TodoList", {"todos": todos})


_TEST = Call("Bash", {"command": RUN_TESTS, "description": "Run the tests"})
_STEPS = (
    Reply("I'll start by running the tests, to see the failure.", calls=[_progress(0), _TEST]),
    Reply(
        "A bill of 10000 cents for three people adds up to 9999, so a cent goes missing. "
        "Let me see where the amount is divided.",
        calls=[_progress(1), Call("Grep", {"pattern": r"split\(", "output_mode": "content"})],
    ),
    Reply("The shares come from `split`.", calls=[Call("Read", {"path": "money.py"})]),
    Reply(
        "Floor division throws the remainder away. I'll hand it out, one cent to a share.",
        calls=[Call("Edit", {"path": "money.py", "old_string": _BUG, "new_string": _FIX})],
    ),
    Reply("Now the tests again.", calls=[_progress(2), _TEST]),
)
_FIXED = (
    "**Fixed: both tests pass.** `split` in `money.py` dropped the remainder of its division. "
    "Now the first shares get one cent more, so $100.00 for three is $33.34, $33.33 and $33.33."
)
_INVITATION = "\n\nYour turn: try `/diff`, `/undo` and `/redo`, or leave with `/exit`."
_OVER = (
    "I am only a script, and it has ended. `/undo` takes the turn back, files included, and "
    "`/redo` returns it. For a real model, leave the demo and run `wirecode` in your own project."
)


def reply_to(request: Request, watched: bool) -> Reply:
    """The place in the script is read from the history, so after an undo it plays again."""
    step = sum("tool_calls" in message for message in request.json["messages"])
    if step < len(_STEPS):
        reply = _STEPS[step]
    elif step == len(_STEPS) and "\nOK" in request.results[-1]:
        reply = Reply(calls=[_progress(len(_TODOS))])
    elif step > len(_STEPS) and request.json["messages"][-1]["role"] == "tool":
        reply = Reply(_FIXED + _INVITATION if watched else _FIXED)
    else:
        reply = Reply(_OVER)
    return replace(reply, delay=_WORD_DELAY_S if watched else 0)
