"""Kill a working agent at random instants, recover it, and check that nothing was lost.

    python scripts/soak.py [--kills 1000] [--seed 0]

Each session is a real process with real commands, driven by the scripted model. It is sent
SIGKILL, and so is each `wirecode recover` after it, until one of them gets to the end.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from wirecode.core import records as r
from wirecode.journal import reader
from wirecode.testing import Call, Reply, ScriptedModel

STEPS = 4
MOST_BYTES_A_LIFE = 5000
# Queues two prompts and steers, and prints each input once it was accepted.
HOST = """
import asyncio, wirecode
async def main():
    async with wirecode.Harness() as harness:
        session = await harness.create_session()
        for text in ("one", "two", "and"):
            await (session.steer if text == "and" else session.prompt)(text)
            print(text, flush=True)
        await session.idle()
asyncio.run(main())
"""


def script(request):
    """Depends on the request alone, and gives every command a name of its own."""
    child = request.user_texts[0] == "child"
    step = len(request.results)
    name = f"{'child' if child else 'main'}-{step}"

    def mark(n):
        return Call("Bash", {"command": f"echo {name}-{n} $$ >> ../marks; sleep 0.01"})

    if child:
        return mark(0) if step < 2 else "The child has finished its work. " * 8
    if step >= 3 * STEPS + 1:
        return Reply("All of it is done.", delay=0.002)
    if step == 3:
        return Call("Agent", {"prompt": "child"})
    write = Call("Write", {"path": f"{name}.txt", "content": name})
    return Reply("Working on it.", calls=[mark(0), write, mark(1)], delay=0.002)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def one_session(root, model, dice):
    """Returns how many kills it took."""
    home = root / "home"
    work = root / "work"
    home.mkdir()
    work.mkdir()
    (root / "marks").touch()
    (home / "config.toml").write_text(
        f'[providers.p]\ntype = "openai"\nbase_url = "{model.url}"\n'
        '[models.m]\nprovider = "p"\nmodel = "m"\nmax_context_size = 99000\n'
    )
    env = {"HOME": str(root), "WIRECODE_HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}

    def size():
        return sum(log.stat().st_size for log in home.glob("sessions/*/*/agents/*/wire.jsonl"))

    command = ["-c", HOST]
    kills = 0
    accepted = []
    while True:
        # Counted in bytes of log, so that a slow machine gets as far between two kills.
        deadline = size() + dice.randint(1, MOST_BYTES_A_LIFE)
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(
            [sys.executable, *command], cwd=work, env=env, text=True, **pipes
        ) as process:
            while size() < deadline and process.poll() is None:
                time.sleep(0.001)
            time.sleep(dice.uniform(0, 0.02))
            process.kill()
            output, errors = process.communicate()
        if kills == 0:
            accepted = output.split()
        if process.returncode >= 0:
            assert process.returncode == 0, errors
            break
        kills += 1
        (folder,) = home.glob("sessions/*/*")
        command = ["-m", "wirecode", "recover", folder.name]
    check(root, accepted)
    assert model.refused == [], model.refused
    return kills


def check(root, accepted):
    (folder,) = root.glob("home/sessions/*/*")
    for log in folder.glob("agents/*/wire.jsonl"):
        assert all(map(json.loads, log.read_bytes().splitlines())), "a damaged line"
    records = list(reader.merged(str(folder)))
    assert [record.seq for record in records] == [*range(1, len(records) + 1)], "a gap"
    inputs = {x.id: x.input[0].text for x in records if isinstance(x, r.TurnPrompt | r.TurnSteer)}
    delivered = [inputs[x.id] for x in records if isinstance(x, r.Deliver)]
    assert sorted(delivered) == sorted(inputs.values()) and {*accepted} <= {*delivered}, (
        "lost input"
    )
    turns = [x for x in records if isinstance(x, r.TurnStarted)]
    ends = [x.status for x in records if isinstance(x, r.TurnEnded)]
    assert ends == ["completed" for _ in turns], "an unfinished turn"
    calls = {c.id: c for x in records if isinstance(x, r.AppendMessage) for c in x.message.calls}
    events = [x.event for x in records if isinstance(x, r.LoopEvent)]
    results = Counter(event.id for event in events if isinstance(event, r.CallResult))
    assert results == Counter(calls.keys()), "not one result per call"
    began = " ".join(calls[e.id].arguments for e in events if isinstance(e, r.CallStarted))
    marks = [line.split() for line in (root / "marks").read_text().splitlines()]
    assert len(marks) == len(dict(marks)), "a command ran twice"
    assert all(f"{name} " in began for name, _ in marks), "a command ran unlogged"
    assert not marks or not alive(",".join(pid for _, pid in marks)), "a command is still running"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    dice = random.Random(args.seed)
    kills = 0
    sessions = 0
    while kills < args.kills:
        with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
            model.script = script
            kills += one_session(Path(root), model, dice)
        sessions += 1
    print(f"{kills} kills in {sessions} sessions: nothing lost, repeated or left running")


if __name__ == "__main__":
    main()
