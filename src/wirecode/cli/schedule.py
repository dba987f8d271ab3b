"""`wirecode schedule`: prompts that the server runs at set times."""

import argparse
import os
import shutil
import sys
from typing import Any

from wirecode.cli import flags
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted
from wirecode.core.text import counted, one_line, to_json
from wirecode.sdk.harness import Harness

View = dict[str, Any]
PATH_FLAGS = ("skills_dirs", "plugin_dirs", "mcp_config")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    _configure_add(actions.add_parser("add", help="schedule a prompt in this folder"))
    listing = actions.add_parser("list", help="show the schedules, or every run of one")
    listing.add_argument("id", nargs="?", default="")
    listing.add_argument("--json", action="store_true", help="print an array of objects")
    actions.add_parser("remove", help="delete a schedule").add_argument("id")
    running = actions.add_parser("run", help="run one now, or start the server and run what is due")
    running.add_argument("id", nargs="?")
    actions.add_parser("unit", help="print a systemd user unit that keeps the server running")


def _configure_add(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (--cron EXPR | --in DURATION | --at TIME) [options] PROMPT"
    parser.add_argument("prompt", nargs="?", metavar="PROMPT")
    when = parser.add_mutually_exclusive_group(required=True).add_argument
    when("--cron", metavar="EXPR", help='again and again, such as "0 9 * * 1-5"')
    when("--in", dest="after", metavar="DURATION", help="once, after 20m, 1h30m or 2d")
    when("--at", metavar="TIME", help='once, at 17:30 or "2031-05-04 17:30"')
    flags.add_worktree_flag(
        parser, "give each run a new git worktree, or let all share the named one"
    )
    flags.add_model_flags(parser)
    flags.add_rule_flags(parser)
    flags.add_agent_flags(parser)


async def run(args: argparse.Namespace) -> int:
    async with Harness() as harness:
        match args.action:
            case "add":
                await _add(harness, args)
            case "list":
                await _list(harness, args.id, as_json=args.json)
            case "remove":
                show(await harness.schedule_remove(args.id))
            case "run" if args.id is not None:
                return await _run_now(harness, args.id)
            case "run":
                return await _catch_up(harness)
            case "unit":
                show(_unit(harness.home))
    return 0


async def _add(harness: Harness, args: argparse.Namespace) -> None:
    if args.prompt is None and isinstance(args.worktree, str):  # it took the prompt for its name
        args.prompt, args.worktree = args.worktree, True
    if args.prompt is None:
        raise WirecodeError("USAGE", "The prompt is missing (see `wirecode schedule add --help`).")
    options = flags.session_options(args)
    for name in options.keys() & PATH_FLAGS:  # a run in a worktree has another folder
        options[name] = [os.path.abspath(p) if os.path.exists(p) else p for p in options[name]]
    added, warnings = await harness.schedule_add(
        args.prompt, cron=args.cron, after=args.after, at=args.at, options=options
    )
    for warning in warnings:
        say(f"warning: {warning}")
    show(f"Added schedule {added['id']}. {added['when']}; next {added['next']}.")


async def _list(harness: Harness, id: str, *, as_json: bool) -> None:
    schedules, warnings = await harness.schedule_list(id)
    if as_json:
        show(to_json(schedules).decode())
    elif not schedules:
        say("Nothing is scheduled.")
    else:
        for schedule in schedules:
            _show(schedule, in_full=bool(id))
    for warning in warnings:
        say(f"warning: {warning}")


def _show(schedule: View, *, in_full: bool) -> None:
    prompt = schedule["prompt"] if in_full else one_line(schedule["prompt"], 76)
    show(f"{schedule['id']}  {schedule['state']:<11}  {prompt}")
    when = f"{schedule['when']} ({schedule['cron']})" if schedule["recurring"] else schedule["when"]
    lines = [dotted(when, schedule["next"] and f"next {schedule['next']}", schedule["cwd"])]
    lines.append(schedule["note"])
    if in_full:
        lines.append(dotted(*(f"{name}: {value}" for name, value in schedule["options"].items())))
    for run in schedule["runs"] if in_full else schedule["runs"][:1]:
        lines.append(f"{run['when']}: {_outcome(run)}")
        lines.append(run["text"] and f"  {one_line(run['text'], 200 if in_full else 86)}")
    for line in filter(None, lines):
        show(f"          {line}")


def _outcome(run: View) -> str:
    session = run["session"] and f"session {run['session']}"
    return dotted(run["status"], run["spent"], run["remarks"], session)


async def _run_now(harness: Harness, id: str) -> int:
    run = await harness.schedule_run(id)
    if run["status"] == "completed":
        show(run["text"])
    else:
        say(f"error: {run['text']}")
    say(_outcome(run))
    return 0 if run["status"] == "completed" else 1


async def _catch_up(harness: Harness) -> int:
    schedules, _ = await harness.schedule_list()
    if all(schedule["state"] == "done" for schedule in schedules):
        say("Nothing is scheduled.")
        return 0
    outcomes = await harness.schedule_catch_up()
    say(f"The server is running, and has done {counted(len(outcomes), 'run')} that had come due.")
    await _list(harness, "", as_json=False)
    return 0 if all(outcome == "completed" for outcome in outcomes) else 1


def _unit(home: str) -> str:
    def escaped(path: str) -> str:
        return path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")

    with open(os.path.join(os.path.dirname(__file__), "wirecode.service")) as file:
        template = file.read().rstrip()
    command = os.path.abspath(shutil.which(sys.argv[0]) or shutil.which("wirecode") or "wirecode")
    return template.format(
        command=escaped(command), home=escaped(home), bare_home=home.replace("%", "%%")
    )
