"""Each job at its usual size and at ten times that: do time and memory keep in step with it?

scripts/bench scale

It needs 2.5 GB of disk. Times are of the whole command, start-up included, unless a row says more.
"""

import asyncio
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from agents import AGENTS, Run, Seat
from chart import number

from wirecode import Harness
from wirecode.testing import Call

Rows = Iterator[tuple[str, str]]


def cost(run: Run) -> str:
    return f"{number(run.wall)} ms, {number(run.memory)} MB"


def call(seat: Seat, name: str, expected: str, **arguments: object) -> Run:
    seat.model.play([[Call(name, arguments)], "Done."])
    run = seat.run("-p", "Go.")
    assert expected.encode() in seat.model.last, seat.model.last[-500:]
    return run


def long_session(seat: Seat, steps: int) -> Rows:
    """A turn is 100 steps, one of which changes a file, and every turn is compacted."""
    for n in range(98):
        (seat.work / f"{n}.txt").write_text("an ordinary line of a source file, 40 B\n" * 100)
    reads = [[Call("Read", {"path": f"{n}.txt"})] for n in range(98)]

    async def build() -> None:
        async with Harness(cwd=seat.work, env=seat.env) as harness:
            session = await harness.create_session()
            for turn in range(steps // 100):
                change = Call("Bash", {"command": f"echo {turn} >turn"})
                seat.model.play([*reads, [change], "Done.", "A summary of the work. " * 40])
                await session.run("Go.")
                await session.compact()
                await session.idle()

    asyncio.run(build())
    yield "`session verify`", cost(seat.run("session", "verify"))
    yield "`session rewind`", cost(seat.run("session", "rewind", "--yes"))
    assert int((seat.work / "turn").read_text()) == steps // 100 - 2
    seat.model.play(["Done."])
    yield "`-c -p`", cost(seat.run("-c", "-p", "Go on."))


def many_sessions(seat: Seat, sessions: int) -> Rows:
    call(seat, "Bash", "hello", command="echo hello")
    (first,) = seat.home.glob(".wirecode/sessions/*/*/")
    for n in range(sessions - 1):
        shutil.copytree(first, first.with_name(f"{n:012x}"))
    listing = seat.run("session", "list", "--json")
    assert listing.output.count('"id"') == sessions
    yield "`session list --json`", cost(listing)
    with seat.terminal("--resume") as screen:
        yield "The picker appears", f"{number(screen.until(lambda: 'Go.' in screen.shown))} ms"
    seat.model.play(["Done."])
    yield "`-c -p`", cost(seat.run("-c", "-p", "Go on."))


def many_files(seat: Seat, files: int) -> Rows:
    for n in range(files):
        path = seat.work / f"package{n // 1000}/part{n // 50}/module{n}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"def function_{n}():\n    return {n}\n" * 30)
    last = f"module{files - 1}.py"
    yield "Grep", cost(call(seat, "Grep", last, pattern=f"function_{files - 1}"))
    for when, seconds in {"as the UI appears": 0, "half a second later": 0.5}.items():
        with seat.terminal() as screen:
            screen.until(lambda: "instant" in screen.shown)
            time.sleep(seconds)
            screen.type(f"@mod{files - 1}")
            yield f"`@` {when}", f"{number(screen.until(lambda: last in screen.shown))} ms"


def large_file(seat: Seat, megabytes: int) -> Rows:
    with (seat.work / "large").open("w") as file:
        file.writelines(
            "an ordinary line of a source file, 40 B\n" * 25_000 for _ in range(megabytes)
        )
        file.write("the last line\n")
    yield "Read its start", cost(call(seat, "Read", "an ordinary line", path="large"))
    yield "Read its end", cost(call(seat, "Read", "the last line", path="large", line_offset=-5))


def large_output(seat: Seat, megabytes: int) -> Rows:
    command = f"yes an ordinary line | head -c {megabytes}000000; echo end-$((1))"
    yield "Bash", cost(call(seat, "Bash", "end-1", command=command))


JOBS = {
    long_session: (1000, "steps in a session"),
    many_sessions: (500, "stored sessions"),
    many_files: (5000, "files"),
    large_file: (100, "MB in a file"),
    large_output: (100, "MB of output"),
}

if __name__ == "__main__":
    print("| Size | Job | Usual | Ten times |\n|---|---|--:|--:|")
    for job, (size, unit) in JOBS.items():
        if sys.argv[1:] and job.__name__ not in sys.argv:
            continue
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            usual, tenfold = (
                dict(job(Seat(AGENTS["Wirecode"], Path(scratch, str(n))), n))
                for n in (size, size * 10)
            )
        label = f"{size:,} and {size * 10:,} {unit}"
        for row in usual:
            print(f"| {label} | {row} | {usual[row]} | {tenfold[row]} |", flush=True)
            label = ""
