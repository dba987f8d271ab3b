"""Run small tasks with hidden checks on a real model, and report how many it solved."""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from benchmarks.evaluation import agents, tasks

# Written apart from Wirecode's own detection, which it is meant to check.
CALL = re.compile(
    r"<tool_call|<function[=_]|<invoke |\[TOOL_CALLS\]|<\|tool_call|\*\*\* Begin Patch"
    r'|"(?:name|tool|function)"\s*:\s*"[^"]+"\s*,\s*"(?:arguments|parameters|args|input)"\s*:'
)


class Outcome(msgspec.Struct, kw_only=True):
    task: str
    solved: bool
    seconds: int
    run: agents.Run

    @property
    def false_success(self) -> bool:
        return self.run.exit_zero and not self.solved

    @property
    def call_never_ran(self) -> bool:
        return self.run.exit_zero and CALL.search(self.run.answer) is not None

    def line(self) -> str:
        run = self.run
        ending = "exit 0" if run.exit_zero else "timed out" if run.timed_out else "failed"
        attempts = "".join("+" if each.solved else "-" for each in run.attempts)
        return (
            f"{self.task:<18} {'solved' if self.solved else 'unsolved':<9} {ending:<10}"
            f"{run.requests:>3} requests {run.input_tokens:>7,} in {run.output_tokens:>6,} out"
            f"{self.seconds:>5} s  {attempts}"
        ).rstrip()


def attempt(name: str, task: tasks.Task, out: Path, settings: agents.Settings) -> Outcome:
    logs = out / name
    logs.mkdir()
    # One path for every task, so that a server can reuse a prompt that names it.
    project = out / "project"
    task.set_up(project)
    agent = agents.pi if settings.pi else agents.wirecode
    began = time.monotonic()
    if settings.best_of:
        run = agents.best_of(task.prompt, task.own_check, project, logs, settings)
    else:
        run = agent(task.prompt, project, logs, settings)
    seconds = round(time.monotonic() - began)
    solved = task.passes(project, run.answer)
    for number, each in enumerate(run.attempts, 1):
        each.solved = task.passes(Path(each.path), each.text)
        each.path = str(shutil.move(each.path, logs / f"attempt-{number}"))
    project.rename(logs / "project")
    return Outcome(task=name, solved=solved, seconds=seconds, run=run)


def summary(outcomes: list[Outcome]) -> str:
    runs = [outcome.run for outcome in outcomes]
    return (
        f"Solved: {sum(each.solved for each in outcomes)} of {len(outcomes)}\n"
        f"Exit 0 while the check fails: {sum(each.false_success for each in outcomes)}\n"
        f"Exit 0 after a call that never ran: {sum(each.call_never_ran for each in outcomes)}\n"
        f"Requests: {sum(run.requests for run in runs)}\n"
        f"Tokens: {sum(run.input_tokens for run in runs):,} in, "
        f"{sum(run.output_tokens for run in runs):,} out"
    )


def attempts_summary(outcomes: list[Outcome]) -> str:
    solved = [[each.solved for each in outcome.run.attempts] for outcome in outcomes]
    return (
        f"Solved by the first attempt: {sum(any(each[:1]) for each in solved)}\n"
        f"Solved by any attempt: {sum(map(any, solved))}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/eval", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="TASK", help="run only these")
    add("-m", "--model", required=True, help="as for wirecode")
    add("--base-url", metavar="URL", help="as for wirecode")
    add("--tasks", default="tuning", help="tuning (default), published, or a file of your own")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for a task (default: 300)")
    add("--out", type=Path, metavar="FOLDER", help="a new folder for the logs")
    which = parser.add_mutually_exclusive_group().add_argument
    which(
        "--best-of", type=int, metavar="N", help="attempts, judged by what the task's files offer"
    )
    which("--pi", metavar="COMMAND", help="run this pi instead of Wirecode")
    add("--window", type=int, metavar="TOKENS", help="the model's window, to tell pi")
    args = parser.parse_args()
    chosen = tasks.load(tasks.half(args.tasks) if args.tasks in tasks.HALVES else Path(args.tasks))
    if unknown := [name for name in args.names if name not in chosen]:
        parser.error(f"there is no task {unknown[0]} (tasks: {', '.join(chosen)})")
    if args.out:
        args.out.mkdir(parents=True)
    out = Path(args.out or tempfile.mkdtemp(prefix="wirecode-eval-")).resolve()
    settings = agents.Settings(
        model=args.model,
        base_url=args.base_url,
        seconds=args.timeout,
        pi=args.pi,
        window=args.window,
        best_of=args.best_of,
    )
    outcomes = []
    for name in dict.fromkeys(args.names or chosen):
        outcomes.append(attempt(name, chosen[name], out, settings))
        print(outcomes[-1].line(), flush=True)
        (out / "outcomes.json").write_bytes(msgspec.json.encode(outcomes))
    print(f"\n{summary(outcomes)}")
    if args.best_of:
        print(attempts_summary(outcomes))
    print(f"Logs: {out}")


if __name__ == "__main__":
    try:
        main()
    except (agents.CannotRun, OSError, msgspec.MsgspecError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
