"""Many busy sessions in one `wirecode serve`: is any event lost, and what does each one cost?

    .venv/bin/python benchmarks/server.py [SESSIONS]

Each session has its own folder and its own connection. Its turn reads a file, edits it and runs a
command, five times over, and then streams an answer. Only the model is scripted.
"""

import asyncio
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from wirecode import Harness, events
from wirecode.journal import reader
from wirecode.testing import Call, Reply, ScriptedModel

ROUNDS = 5
ANSWER = "The work is done, and this sentence is streamed in many pieces. " * 30


def memory(pid: int) -> float:
    """Resident megabytes."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def step(number: int) -> Reply:
    edit = {"path": "a.txt", "old_string": f"round {number}", "new_string": f"round {number + 1}"}
    calls = [Call("Read", {"path": "a.txt"}), Call("Edit", edit)]
    return Reply("Next. ", calls=[*calls, Call("Bash", {"command": "head -1 a.txt"})])


async def client(folder: Path, env: dict[str, str], url: str) -> tuple[int, bool]:
    """How many events it heard, and whether they were the whole log and the whole text."""
    folder.mkdir()
    (folder / "a.txt").write_text("round 0\n" + "an ordinary line of a source file\n" * 200)
    heard: list[events.Event] = []
    async with Harness.connect(cwd=folder, env=env) as harness:
        session = await harness.create_session(
            model="openai/scripted", base_url=url, on_event=heard.append
        )
        opened = session.seq
        await session.run("go")
        log = list(reader.merged((await session.status()).folder))[opened:]
    said = "".join(event.text for event in heard if isinstance(event, events.AssistantDelta))
    assert (folder / "a.txt").read_text().startswith(f"round {ROUNDS}\n")
    return len(heard), [e for e in heard if e.seq] == log and said == "Next. " * ROUNDS + ANSWER


async def wave(name: Path, size: int, env: dict[str, str], pid: int) -> tuple[float, bool]:
    """Run `size` sessions at once. Returns the server's memory with all at their last step."""
    measured = []
    barrier = threading.Barrier(size, lambda: measured.append(memory(pid)), timeout=300)

    def script(request):
        if (done := len(request.results) // 3) < ROUNDS:
            return step(done)
        barrier.wait()
        return ANSWER

    with ScriptedModel() as model:
        model.script = script
        began = time.monotonic()
        clients = (client(Path(f"{name}{n}"), env, model.url) for n in range(size))
        counts, whole = zip(*await asyncio.gather(*clients), strict=True)
    print(
        f"{size:>4} sessions: {sum(counts):,} events in {time.monotonic() - began:.1f} s, "
        f"{whole.count(False)} sessions lost one, {measured[0]:.0f} MB"
    )
    return measured[0], all(whole)


async def main(size: int) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        env = {"HOME": scratch, "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        argv = [sys.executable, "-m", "wirecode", "serve"]
        with subprocess.Popen(argv, env=env, stderr=subprocess.PIPE) as server:
            try:
                server.stderr.readline()
                print(f"   0 sessions: {memory(server.pid):.0f} MB")
                # The second large wave shows whether the first one's memory is used again.
                waves = [
                    await wave(Path(scratch, name), count, env, server.pid)
                    for name, count in (("a", 1), ("b", size), ("c", size))
                ]
            finally:
                server.terminate()
    print(f"Each further session: {(waves[1][0] - waves[0][0]) / max(size - 1, 1):.2f} MB")
    return int(not all(whole for _, whole in waves))


if __name__ == "__main__":
    sys.exit(asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 100)))
