import asyncio
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from wirecode import Harness, Session, events
from wirecode.testing import Call

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/reference/sdk.md").read_text()
# What the model says to each example, and what that example must then print.
EXAMPLES = {
    "ask.py": (["It is empty."], "It is empty."),
    "review_calls.py": ([Call("Bash", {"command": "touch a"}), "Done."], "refused: Bash touch a"),
    "own_tool.py": ([Call("LookUpTicket", {"number": 7}), "Fixed."], "asked for ticket 7"),
    "offline.py": ([], "after the undo: False"),
    "watch.py": (["Hello from the server."], "Hello from the server."),
}


def test_every_method_is_in_the_manual_or_says_that_it_is_internal():
    for kind in (Harness, Session):
        for name, method in inspect.getmembers(kind, inspect.isroutine):
            if not name.startswith("_"):
                listed = f"| `{kind.__name__.lower()}.{name}(" in MANUAL.lower()
                assert listed != method.__doc__.startswith("Internal."), name


def test_the_events_have_the_fields_that_the_manual_promises():
    rows = dict(re.findall(r"^\| `([A-Z]\w+)` \|(.*)", MANUAL, re.MULTILINE))
    assert {*rows} == {*events.__all__}
    inner = {"AppendMessage": {"role", "text", "calls"}, "QuestionAsked": {"question", "options"}}
    for name, row in rows.items():
        promised = {*re.findall(r"`([a-z_]+)`", row)} - inner.get(name, set())
        assert promised <= {*dir(getattr(events, name))}, name


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
async def test_the_examples_run(path, server, model, env, work):
    replies, printed = EXAMPLES[path.name]
    model.add(*replies)
    done = await asyncio.to_thread(
        subprocess.run, [sys.executable, path], cwd=work, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert printed in done.stdout
