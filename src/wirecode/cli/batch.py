"""`wirecode batch`: run a file of tasks, one session each, and collect their results."""

import argparse
import asyncio
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.util import find_spec

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from wirecode.batch.results import BatchBudget, Result, Results, Ticket
from wirecode.batch.tasks import Task, lanes, read_tasks
from wirecode.batch.worker import Order, Run, work
from wirecode.cli import flags
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.sdk.harness import Harness
from wirecode.sdk.preflight import ModelCheck

ALIGNMENTS = "<<>><"  # of the summary's columns


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--max-cost and --max-tokens limit all tasks together, earlier runs included."
    add = parser.add_argument
    add("tasks", help="one JSON object a line: id, prompt; cwd or repo and ref, model, check")
    add("-j", "--jobs", type=flags.count, default=4, metavar="N", help="tasks at once (default: 4)")
    add("--out", default="results.jsonl", metavar="PATH", help="default: results.jsonl")
    add("--check-timeout", type=flags.count, default=600, metavar="SECONDS", help="default: 600")
    add("--ray", metavar="ADDRESS", help="run the tasks on this Ray cluster")
    flags.add_model_flags(parser)
    flags.add_rule_flags(parser)
    flags.add_agent_flags(parser)


async def run(args: argparse.Namespace) -> int:
    if args.ssh:
        raise WirecodeError("USAGE", "A batch cannot use --ssh. Run it there, or use --ray.")
    if not (args.jobs and args.check_timeout):
        raise WirecodeError("USAGE", "-j and --check-timeout must be at least 1.")
    if args.ray and not find_spec("ray"):
        raise WirecodeError("USAGE", "--ray needs Ray: install ray beside Wirecode.")
    async with Harness() as harness:
        home = harness.home
        models = ModelCheck(home, os.environ, args.base_url, await harness.added_models())
    tasks = read_tasks(args.tasks, os.getcwd(), partial(_vet, args, models))
    fresh = not os.path.exists(args.out)
    if not (fresh or os.path.isfile(args.out)):
        raise WirecodeError("USAGE", f"--out must be a file, to be read again; {args.out} is not.")
    with open(args.out, "a+b") as file:
        results = Results(file, home)
        if fresh:
            results.forget_tickets()
        waiting = [task for task in tasks if str(task.id) not in results.finished]
        with _workers(args, home, list(map(results.standing, tasks))) as perform:
            try:
                await _run_all(args, waiting, results, perform)
            finally:
                _summarise(standing := list(map(results.standing, tasks)))
    return int(not all(map(_succeeded, standing)))


def _vet(args: argparse.Namespace, models: ModelCheck, task: Task) -> None:
    if args.ray:
        return  # workers have their own folders and models
    if task.cwd and not os.path.isdir(task.cwd):
        raise ValueError(f"cwd {task.cwd} is not a folder")
    if task.repo and os.path.isabs(task.repo) and not os.path.exists(task.repo):
        raise ValueError(f"repo {task.repo} does not exist")
    if model := task.model or args.model:
        models.require(model)


def _workers(
    args: argparse.Namespace, home: str, earlier: list[Result]
) -> AbstractContextManager[Run]:
    settings = {"tokens": args.max_tokens, "cost": args.max_cost, "earlier": earlier}
    if args.ray:
        from wirecode.batch.cluster import connect

        return connect(args.ray, home, settings if args.max_tokens or args.max_cost else None)
    budget = BatchBudget(**settings)

    async def exhausted(result: Result) -> bool:
        return budget.exhausted(result)

    return nullcontext(partial(work, env=os.environ, exhausted=exhausted))


async def _run_all(
    args: argparse.Namespace, tasks: list[Task], results: Results, perform: Run
) -> None:
    options = flags.session_options(args)
    # These are given from here, not from the task's folder.
    for name in options.keys() & {"add_dirs", "skills_dirs", "plugin_dirs"}:
        options[name] = [os.path.abspath(path) for path in options[name]]
    if args.agent_file:
        options["agent_file"] = os.path.abspath(args.agent_file)
    groups = lanes(tasks)
    if len(groups) < min(args.jobs, len(tasks)):
        say("Tasks that share a folder take turns. With `repo`, each gets a checkout of its own.")
    waiting = iter(groups)
    warned: set[str] = set()

    def warn(result: Result) -> None:
        """Once for all clones, whose warnings differ only in their folder."""
        for warning in result.warnings:
            if (gist := warning.replace(result.cwd or "", "")) not in warned:
                warned.add(gist)
                say(one_line(f"warning: {result.id}: {warning}", 1000))

    async def take_lanes() -> None:
        for lane in waiting:
            for task in lane:
                results.hold(task, ticket := results.ticket(task))
                order = Order(task, ticket.name, options, check_timeout=args.check_timeout)
                result = await perform(order)
                warn(result)
                cause = f" ({result.error.message})" if result.error else ""
                say(one_line(f"{task.id}: {_outcome(result)}{cause}", 500))
                if result.status == "unfinished":
                    results.hold(task, Ticket(ticket.name, result if result.cwd else ticket.last))
                    break  # the next task would build on half of this one's work
                results.append(task, result)
                bar.advance(counter)

    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden) as bar:
        counter = bar.add_task("Tasks", total=len(tasks))
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(args.jobs, len(groups))):
                    group.create_task(take_lanes())
        except* OSError as errors:  # the results cannot be written, so nothing more should start
            raise errors.exceptions[0] from None


def _succeeded(result: Result) -> bool:
    return result.status == "completed" and (result.check is None or result.check.passed)


def _outcome(result: Result) -> str:
    if result.check is None:
        return result.status
    return f"{result.status}, check {'passed' if result.check.passed else 'failed'}"


def _summarise(standing: list[Result]) -> None:
    def amounts(results: list[Result]) -> tuple[str, str]:
        costs = [result.cost for result in results if result.cost is not None]
        tokens = sum(result.tokens for result in results)
        return f"{tokens:,}", f"${sum(costs):.4f}" if costs else "-"

    rows = [("Task", "Outcome", "Tokens", "Cost", "Session")]
    for result in standing:
        name = one_line(str(result.id), 40)
        rows.append((name, _outcome(result), *amounts([result]), result.session_id or ""))
    succeeded = f"{sum(map(_succeeded, standing))} of {len(standing)} succeeded"
    rows.append(("Total", succeeded, *amounts(standing), ""))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, ALIGNMENTS, widths, strict=True)
        show("  ".join(f"{text:{side}{width}}" for text, side, width in cells).rstrip())
    if left := sum(result.status == "unfinished" for result in standing):
        say(f"Unfinished tasks: {left}. Run the command again to go on with them.")
