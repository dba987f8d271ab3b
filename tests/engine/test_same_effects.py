"""A run that is recovered from any point of its log has the effects of the unbroken run, in order.

Each story is made from a seed. Its effects are lines that commands append to a file outside the
workspace, where neither a cut nor a rewind takes them back.
"""

import asyncio
import json
import re
import shutil
from random import Random

import pytest

from tests.support import REPORT, logged, session_folder
from wirecode import Harness
from wirecode.core import records as r
from wirecode.journal import layout
from wirecode.testing import Call, Reply

RULES = '[permission]\nallow = ["Bash(sh mark free *)"]\n[checkpoints]\nenabled = false'
TOKENS = 1000  # that each reply uses


class Story:
    """A plan of replies for each prompt. The model follows it by looking at its history alone."""

    def __init__(self, seed):
        self.dice = Random(seed)
        self.marks = iter(range(1000))
        self.plans = {"CHILD": self.steps(1), "UNDONE": self.steps(1), "LATE": self.steps(3)}
        self.plans["KEPT"] = self.steps(1)
        self.plans["KEPT"][0].insert(self.dice.randrange(3), Call("Agent", {"prompt": "CHILD"}))
        self.plans["GOAL"] = [None, *self.steps(1), [Call("UpdateGoal", {"status": "complete"})]]

    def steps(self, count):
        """In each step, a call that needs approval comes before one that a rule allows."""
        kinds = [["asks", "free", self.dice.choice(["asks", "free"])] for _ in range(count)]
        return [[self.mark(kind) for kind in step] for step in kinds]

    def mark(self, kind):
        return Call("Bash", {"command": f"sh mark {kind} {next(self.marks)}"})

    def __call__(self, request):
        messages = request.json["messages"]
        start = max(n for n, each in enumerate(messages) if each.get("content") in self.plans)
        plan = self.plans[messages[start]["content"]]
        done = sum(each["role"] == "assistant" for each in messages[start:])
        calls = plan[done] if done < len(plan) else None
        return Reply(
            "" if calls else REPORT, calls=calls or (), usage={"input": TOKENS, "output": 0}
        )


async def approve_slowly(ask):
    await asyncio.sleep(0.03)  # long enough for a later call to overtake, if it could
    return True


async def play(session, home):
    """What the user does, leaving out what the log shows as done."""
    await session.recover()
    await session.idle()

    def was_sent(text):
        return any(each.input[0].text == text for each in logged(home, r.TurnPrompt | r.TurnSteer))

    for text in ("KEPT", "UNDONE"):
        if not was_sent(text):
            await session.run(text)
    if not logged(home, r.Rewind):
        await session.rewind()
    if not was_sent("GOAL"):
        await session.start_goal("GOAL")
        await session.idle()
    if not was_sent("LATE"):
        await session.prompt("LATE")
    return await session.idle()


def lines_of(folder):
    lines = [
        (json.loads(line)["seq"], log.parent.name, line)
        for log in folder.glob("agents/*/wire.jsonl")
        for line in log.read_bytes().splitlines(keepends=True)[1:]
    ]
    return [(agent, line) for _, agent, line in sorted(lines)]


def lay_down(folder, lines):
    shutil.rmtree(folder / "agents")
    for agent, line in lines:
        log = folder / "agents" / agent / "wire.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            file.write(line if file.tell() else layout.header() + line)


def begun(records):
    """The marks of the commands that a log shows as begun, in that order."""
    replies = [each.message for each in records if isinstance(each, r.AppendMessage)]
    arguments = {call.id: call.arguments for message in replies for call in message.calls}
    events = [each.event for each in records if isinstance(each, r.LoopEvent)]
    started = [arguments[event.id] for event in events if isinstance(event, r.CallStarted)]
    return re.findall(r"sh mark (\w+ \d+)", "\n".join(started))


def splits_a_write(before, after):
    """Records that go to disk in one write are not cut apart here, where that changes the story."""
    kinds = (json.loads(before)["type"], json.loads(after)["type"])
    return kinds in {("usage.record", "context.append_message"), ("turn.steer", "goal.update")}


@pytest.mark.parametrize("seed", range(4))
async def test_a_recovered_run_has_the_same_effects_in_order(seed, configure, env, work, model):
    home = configure(RULES)
    effects = work.parent / "effects"
    (work / "mark").write_text(f'echo "$1 $2" >> {effects}\n')
    model.script = Story(seed)
    options = {"on_approval": approve_slowly, "mode": "manual"}
    async with Harness(cwd=work, env=env) as harness:
        # The budget ends the last prompt after two of its three steps.
        session = await harness.create_session(max_tokens=12 * TOKENS, **options)
        assert (await play(session, home)).error.code == "BUDGET"
    unbroken = effects.read_text().splitlines()
    assert len(unbroken) == 18
    folder = session_folder(home)
    lines = lines_of(folder)
    # Between them, the seeds try every place.
    for cut in range(4 + seed, len(lines), 4):
        if splits_a_write(lines[cut - 1][1], lines[cut][1]):
            continue
        lay_down(folder, lines[:cut])
        effects.write_text("")
        before = begun(logged(home))
        async with Harness(cwd=work, env=env) as harness:
            session = await harness.resume_session(folder.name, **options)
            if not (await session.status()).pending:  # between runs, a budget has to be given again
                await session.close()
                session = await harness.resume_session(
                    folder.name, max_tokens=12 * TOKENS, **options
                )
            result = await play(session, home)
        assert before + effects.read_text().splitlines() == unbroken, lines[cut - 1]
        assert result.error.code == "BUDGET", lines[cut - 1]
