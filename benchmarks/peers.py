"""Wirecode beside whichever of Kimi Code, codex and pi are on PATH.

    scripts/bench peers [--chart FILE]

The agents take turns round by round, and each figure is the median of its rounds.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from agents import AGENTS, Run, Seat
from chart import Figures, chart, number
from model import Reply

from wirecode.testing import Call

TASK = "Do the task."
DONE = "The task is done."
Measured = dict[str, float]


def turn(seat: Seat, replies: Sequence[Reply], resume: bool = False) -> Run:
    seat.model.play(replies)
    run = seat.run(*(seat.agent.again if resume else seat.agent.once), TASK)
    assert len(seat.model.asked) == len(replies) and DONE in run.output, run.output[-500:]
    return run


def steps(seat: Seat, kinds: Sequence[str]) -> tuple[Run, float]:
    """A call a step. Also returns the usual ms from a reply to the next request, near the end."""
    (shell, argument) = seat.agent.shell
    calls = []
    for n, kind in enumerate(kinds):
        path = seat.work / f"{n}.txt"
        if kind == "shell":
            calls.append(Call(shell, {argument: f"echo result-$((0 + {n}))."}))
            continue
        path.write_text(f"result-{n}.\n" + "an ordinary line of a source file, 40 B\n" * 100)
        read = Call(seat.agent.read, {"path": str(path)})
        calls.append(read if read.name else Call(shell, {argument: f"cat {path}"}))
    run = turn(seat, [*([call] for call in calls), DONE])
    model = seat.model
    assert all(f"result-{n}.".encode() in model.last for n in range(len(kinds)))
    gaps = zip(model.answered[-21:-1], model.asked[-20:], strict=True)
    return run, median(asked - answered for answered, asked in gaps) * 1e3


def start(seat: Seat) -> Measured:
    run = turn(seat, [DONE])
    return {
        "Start to first request, ms": (seat.model.asked[0] - run.began) * 1e3,
        "First request, kB": len(seat.model.last) / 1e3,
        "Peak memory, one line, MB": run.memory,
    }


def terminal(seat: Seat) -> Measured:
    seat.model.play([DONE])
    with seat.terminal(*seat.agent.interactive) as screen:
        screen.until(lambda: "¤" in screen.shown or "Trust this" in screen.shown, pressing="¤")
        if "¤" not in screen.shown:
            screen.until(lambda: seat.model.asked, pressing="¤\r")
            return {}  # it asks only once
        screen.until(lambda: seat.model.asked, pressing="\r")
    return {"Terminal UI, start to first request, ms": (seat.model.asked[0] - screen.began) * 1e3}


def shell(seat: Seat) -> Measured:
    return {"Shell step, 181 to 200, ms": steps(seat, ["shell"] * 200)[1]}


def read(seat: Seat) -> Measured:
    run, step = steps(seat, ["read"] * 200)
    return {"Read step, 181 to 200, ms": step, "Peak memory, 200 reads, MB": run.memory}


def long(seat: Seat) -> Measured:
    before = seat.stored()
    _, step = steps(seat, ["shell", "read"] * 500)
    stored = seat.stored() - before
    resumes = []
    for _ in range(5):
        began = turn(seat, [DONE], resume=True).began
        resumes.append((seat.model.asked[0] - began) * 1e3)
        assert b"result-0." in seat.model.last and b"result-999." in seat.model.last
    return {
        "Steps 981 to 1,000, ms": step,
        "Stored after 1,000 steps, MB": stored,
        "Resume 1,000 steps, ms": median(resumes),
    }


def stream(seat: Seat) -> Measured:
    paragraphs = (" ".join(f"word{n}" for n in range(50)) for _ in range(1000))
    return {"CPU for 50,000 deltas, ms": turn(seat, ["\n\n".join([*paragraphs, DONE])]).cpu}


def subagents(seat: Seat) -> Measured:
    if not seat.agent.subagents:
        return {}
    parts = [Call("Agent", {"description": f"Part {n}", "prompt": f"Part {n}"}) for n in range(16)]
    parent = iter([parts, DONE])
    report = "This part is finished. " * 20
    model = seat.model
    model.play(lambda body: next(parent) if TASK.encode() in body else report)
    seat.run(*seat.agent.once, TASK)
    assert len(model.asked) == 18 and model.last.count(report.strip().encode()) == 16
    took = model.asked[-1] - model.answered[0]
    return {"16 subagents, to the parent's next request, ms": took * 1e3}


ROUNDS = {start: 9, terminal: 9, shell: 3, read: 3, long: 1, stream: 3, subagents: 5}


def measure(names: list[str], scratch: Path) -> Figures:
    samples = defaultdict(lambda: defaultdict(list))
    for workload, rounds in ROUNDS.items():
        print(f"{workload.__name__} ...", file=sys.stderr)
        folders = {name: scratch / workload.__name__ / AGENTS[name].command for name in names}
        seats = {name: Seat(AGENTS[name], folder) for name, folder in folders.items()}
        for seat in seats.values():
            turn(seat, [DONE])  # whatever a first launch sets up is not timed
        for name in names * rounds:
            for row, value in workload(seats[name]).items():
                samples[row][name].append(value)
    return {row: {name: median(by[name]) for name in by} for row, by in samples.items()}


def table(figures: Figures, names: list[str]) -> str:
    lines = [
        f"| | {' | '.join(names)} | Share of the best peer |",
        "|---|--:|" + "--:|" * len(names),
    ]
    for row, by in figures.items():
        best = min((value for name, value in by.items() if name != "Wirecode"), default=0)
        cells = [number(by[name]) if name in by else "" for name in names]
        share = f"{by['Wirecode'] / best:.2f}" if best else ""
        lines.append(f"| {' | '.join([row, *cells, share])} |")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chart", type=Path, help="also draw the figures into this SVG file")
    args = parser.parse_args()
    found = [name for name, agent in AGENTS.items() if shutil.which(agent.command)]
    # Not /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as folder:
        medians = measure(found, Path(folder))
    print(table(medians, found))
    if args.chart:
        args.chart.write_text(chart(medians))
