"""What the children of a swarm cost, and what they leave behind.

    scripts/bench swarm

Each child reads a file and answers, so it makes two requests. The model runs in another process.
"""

import asyncio
import gc
import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from agents import AGENTS, Seat
from model import Reply

from wirecode import Harness
from wirecode.core.state import State
from wirecode.sdk.session import Session
from wirecode.testing import Call

CHILDREN = 128
RUNS = 5
FILE = "an ordinary line of a source file, 40 B\n" * 500


def script(body: bytes) -> Reply:
    if b"CHILD-" in body:
        has_read = b"an ordinary line" in body
        return "The file has been read." if has_read else [Call("Read", {"path": "file"})]
    if body.count(b"<agent_swarm_result>") == body.count(b"SWARM-NOW"):
        return "Done."
    items = [str(number) for number in range(CHILDREN)]
    # Spelt apart, so that the parent's own history does not look like a child's.
    arguments = {"description": "Read", "prompt_template": "CHILD{{item}}"}
    return [Call("AgentSwarm", arguments | {"items": [f"-{item}" for item in items]})]


def cpu_seconds() -> float:
    """Ours, and that of the commands that we have run, such as git."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


async def swarm(session: Session) -> None:
    before = len((await session.status()).agents)
    assert await session.run("SWARM-NOW") == "Done."
    assert len((await session.status()).agents) - max(before, 1) == CHILDREN


async def measure(work: Path, env: dict[str, str]) -> None:
    async with Harness(cwd=work, env=env) as harness:
        times = []
        for _ in range(RUNS):
            session = await harness.create_session()
            began = cpu_seconds()
            await swarm(session)
            times.append((cpu_seconds() - began) * 1000 / CHILDREN)
            await session.close()
        gc.collect()
        tracemalloc.start()
        session = await harness.create_session()
        await swarm(session)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
        states = sum(isinstance(each, State) for each in gc.get_objects()) - 1
        await session.close()
        del session
        gc.collect()
        closed, _ = tracemalloc.get_traced_memory()
    print(f"| A swarm of {CHILDREN} | |\n|---|--:|")
    print(f"| CPU for each child, median of {RUNS} | {statistics.median(times):.1f} ms |")
    print(f"| Python's memory at its peak | {peak / 1e6:.1f} MB |")
    print(f"| Children's histories in memory afterwards | {states} |")
    print(f"| Memory that the open session keeps for each child | {kept / CHILDREN / 1e3:.1f} kB |")
    print(f"| The same once it is closed | {closed / CHILDREN / 1e3:.1f} kB |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(measure(Path.cwd(), dict(os.environ)))
    else:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            seat = Seat(AGENTS["Wirecode"], Path(scratch))
            (seat.work / "file").write_text(FILE)
            seat.model.play(script)
            seat.program = sys.executable
            print(seat.run(os.path.abspath(__file__), "measure").output, end="")
