"""Wirecode beside Kimi Code, codex, pi and Grok Build.

    scripts/bench peers [--peers FOLDER] [--earlier COMMAND] [--only WORKLOAD ...] [--write]

The agents take turns round by round, and each figure is the median of its rounds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import median

import installed
import report
from agents import AGENTS, Agent, Run, Seat
from chart import Figures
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
    """An agent may ask for a title first. That counts as its start, but not for the size."""
    bodies = []
    seat.model.play(lambda body: bodies.append(body) or DONE)
    run = seat.run(*seat.agent.once, TASK)
    assert DONE in run.output, run.output[-500:]
    request = next(body for body in bodies if b'"instant"' in body and TASK.encode() in body)
    return {
        "Start to first request, ms": (seat.model.asked[0] - run.began) * 1e3,
        "First request, kB": len(request) / 1e3,
        "Peak memory, one line, MB": run.memory,
    }


def terminal(seat: Seat) -> Measured:
    seat.model.play([DONE])
    with seat.terminal(*seat.agent.interactive) as screen:
        screen.until(lambda: "¤" in screen.shown or "Trust this" in screen.shown, pressing="¤")
        if "¤" not in screen.shown:
            screen.until(lambda: seat.model.asked, pressing="¤\r")
            return {}  # it asks only once
        painted = time.monotonic()
        screen.until(lambda: seat.model.asked, pressing="\r")
    return {
        "Terminal UI, a typed key is painted, ms": (painted - screen.began) * 1e3,
        "Terminal UI, first request, ms": (seat.model.asked[0] - screen.began) * 1e3,
    }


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


# Wirecode can see all that an `echo` changes, and has to scan for what `sed` did. It also scans
# beside a model that takes its time, which real ones do.
ECHO = "echo {} >>"
SED = "sed -i '1s/$/ # {}/'"
CHANGES = {  # each with the seconds that a reply takes
    "echo >>": (ECHO, 0),
    "sed -i": (SED, 0),
    "slow echo >>": (ECHO, 2),
    "slow sed -i": (SED, 2),
}


@cache
def large_repository(scratch: Path) -> Path:
    work = scratch / "repository"
    for n in range(50_000):
        path = work / f"package{n // 100}/module{n}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {n}\n" + f"# {time.time_ns()} filler\n" * 60)
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for step in ["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"], ["status", "-s"]:
        subprocess.run([*git, *step], cwd=work, env={"PATH": os.defpath}, check=True)
        time.sleep(1)  # git reads a file again for as long as it is as new as the index
    os.sync()
    return work


def large(seat: Seat) -> Measured:
    """Each command gets a new home in each round, since only then is a run the first."""
    scratch = seat.home.parents[1]
    work = large_repository(scratch)
    (shell, argument) = seat.agent.shell
    measured = {}
    for name, (command, delay) in CHANGES.items():
        seat = Seat(seat.agent, Path(tempfile.mkdtemp(dir=scratch)), work)
        turn(seat, [DONE])
        seat.model.delay = delay
        for which in "first run", "later run":
            mark = str(time.time_ns())
            change = Call(shell, {argument: f"{command.format(mark)} package0/module0.py"})
            replies = [[change], DONE]
            waited = len(replies) * delay * 1e3
            measured[f"50,000 files, {name}, {which}, ms"] = turn(seat, replies).wall - waited
            assert mark in (work / "package0/module0.py").read_text()
    return measured


ROUNDS = {start: 25, terminal: 15, shell: 3, read: 3, long: 3, stream: 3, subagents: 15, large: 3}
STARTS = (start, terminal)


def measure(agents: dict[str, Agent], workloads: Sequence[str], scratch: Path) -> Figures:
    samples = defaultdict(lambda: defaultdict(list))
    for workload, rounds in ROUNDS.items():
        if workload.__name__ not in workloads:
            continue
        began = time.monotonic()
        seats = {
            name: Seat(agent, scratch / workload.__name__ / str(number))
            for number, (name, agent) in enumerate(agents.items())
            if workload in STARTS or not agent.only_starts
        }
        for seat in seats.values():  # whatever a first launch sets up is not timed
            (workload if workload in STARTS else start)(seat)
        for name in [*seats] * rounds:
            for row, value in workload(seats[name]).items():
                samples[row][name].append(value)
        print(f"{workload.__name__}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return {row: {name: median(by[name]) for name in by} for row, by in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    workloads = [each.__name__ for each in ROUNDS]
    add = parser.add_argument
    add("--peers", type=Path, metavar="FOLDER", help="the prefix that npm installed them in")
    add("--earlier", type=Path, metavar="COMMAND", help="another build of Wirecode to compare with")
    add("--only", nargs="+", choices=workloads, default=workloads, help="run these workloads")
    add("--write", action="store_true", help="put the table and the chart into docs/")
    args = parser.parse_args()
    peers = installed.PACKAGES if args.peers else ()
    versions = {name: found for name in peers if (found := installed.version(args.peers, name))}
    if args.peers and not versions:
        parser.error(f"{args.peers}/node_modules has none of the peers")
    if args.write and (len(versions) < len(installed.PACKAGES) or args.only != workloads):
        parser.error("--write needs every peer and every workload")
    # Not /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        agents = {report.OURS: AGENTS[report.OURS]}
        if args.earlier:
            agents[report.EARLIER] = agents[report.OURS]._replace(command=args.earlier.absolute())
        for name in versions:
            program = installed.program(args.peers, name, scratch)
            agents[name] = AGENTS[name]._replace(command=program)
        figures = measure(agents, args.only, scratch)
    print(report.beside_peers(figures, versions))
    if args.earlier:
        print(f"\n{report.beside_earlier(figures)}")
    if args.write:
        report.write(figures, versions)


if __name__ == "__main__":
    main()
