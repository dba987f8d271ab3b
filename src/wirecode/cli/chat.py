"""`wirecode` by itself: the terminal UI or, with `-p`, one run that prints its answer."""

import argparse
import os
import sys
from collections.abc import Coroutine
from functools import partial
from typing import Any

from wirecode import __version__
from wirecode.cli import flags
from wirecode.cli.headless import refusals_printed, run_headless
from wirecode.cli.main import COMMANDS
from wirecode.cli.printers import PRINTERS
from wirecode.cli.prompt import Prompt, read_prompt
from wirecode.cli.terminal import reserve_stdout
from wirecode.core.errors import WirecodeError
from wirecode.host import early_status
from wirecode.sdk.harness import Harness

USAGE = "wirecode [TEXT | -p TEXT] [-c | -S [ID]] [options]\n       wirecode COMMAND ..."
NEED_PRINT = {
    "--output-format": "output_format",
    "--output-schema": "schema_file",
    "--ephemeral": "ephemeral",
    "--stdin-timeout": "stdin_timeout",
    "--until": "until",
    "--best-of": "best_of",
}
NEED_BEST_OF = {"--check": "check", "--check-timeout": "check_timeout", "-j": "jobs"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = USAGE
    parser.set_defaults(opening="")  # the prompt without -p, which `main` tells from a command
    parser.epilog = "commands:\n" + "\n".join(f"  {n:<13}{s}" for n, (_, s) in COMMANDS.items())
    add = parser.add_argument
    add("-V", "--version", action="version", version=f"wirecode {__version__}")
    add(
        "-p",
        "--prompt",
        metavar="TEXT",
        help="run once and print; piped input is added; - reads it",
    )
    which = parser.add_mutually_exclusive_group().add_argument
    which("-c", "--continue", dest="latest", action="store_true", help="open this folder's latest")
    which(
        "-S",
        "-r",
        "--session",
        "--resume",
        nargs="?",
        const="",
        metavar="ID",
        help="open a session, or pick one",
    )
    flags.add_output_flag(parser)
    add("--output-schema", dest="schema_file", metavar="FILE", help="answer in JSON that fits this")
    add("--ephemeral", action="store_const", const=True, help="do not keep the session of -p")
    add("--stdin-timeout", type=flags.count, metavar="SECONDS", help="how long to wait for a pipe")
    add("-C", "--cd", dest="folder", metavar="DIR", help="run as if started in this folder")
    add("--until", metavar="COMMAND", help="make the prompt a goal that needs this command to pass")
    add("--detach", action="store_true", help="run in the background server; see `wirecode attach`")
    flags.add_worktree_flag(
        parser, "work in a git worktree of its own; /merge brings the changes back"
    )
    flags.add_model_flags(parser)
    flags.add_rule_flags(parser)
    flags.add_agent_flags(parser)
    flags.add_attempt_flags(parser)


def run(args: argparse.Namespace) -> Coroutine[None, None, int]:
    """Stdin is read before the event loop starts, which would hold back a Ctrl-C."""
    if args.prompt is None:
        for flag, name in NEED_PRINT.items():
            if getattr(args, name) is not None:
                raise WirecodeError("USAGE", f"{flag} needs -p.")
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise WirecodeError("USAGE", 'The UI needs a terminal. In scripts, use -p "TEXT".')
        return _open(args, _options(args), None)
    reserve_stdout()
    with refusals_printed(flags.output_format(args)):
        if args.session == "":
            problem = "With -p, give -S a session's id, or use -c for the latest."
            raise WirecodeError("USAGE", problem)
        if args.ephemeral and args.detach:
            problem = "--ephemeral leaves nothing to attach to, so it cannot go with --detach."
            raise WirecodeError("USAGE", problem)
        options = _options(args)
        read = partial(read_prompt, args.prompt, args.until, args.stdin_timeout)
        if args.best_of is not None:
            from wirecode.cli import best_of

            contest = best_of.contest_of(args, options)
            return best_of.run(contest, read(), flags.output_format(args))
        return _open(args, options, read())


def _options(args: argparse.Namespace) -> dict[str, Any]:
    for flag, name in NEED_BEST_OF.items():
        if args.best_of is None and getattr(args, name) is not None:
            raise WirecodeError("USAGE", f"{flag} needs --best-of N.")
    options = flags.session_options(args)
    if args.folder and args.session:  # it would otherwise go on in its own folder
        options["cwd"] = os.getcwd()
    return options


def _list_files_early() -> None:
    """Unless a line was typed ahead, whose request should have the machine to itself."""
    from wirecode.tui import early

    if not early.has_line():
        from wirecode.host import early_listing

        early_listing.begin()


async def _open(args: argparse.Namespace, options: dict[str, Any], prompt: Prompt | None) -> int:
    early_status.forget_when_stale()
    id = "" if args.latest else args.session
    harness = Harness()
    if args.worktree is True and id is None:  # named now, so that /new stays in the same one
        options["worktree"] = os.urandom(3).hex()
    if args.detach:
        from wirecode.sdk.background import running_server

        harness = await running_server()
    elif id is not None and os.path.isdir(f"{harness.home}/server"):
        from wirecode.sdk.background import is_hosted

        if args.session != "" and await is_hosted(id, options.get("worktree")):
            harness = Harness.connect()
    if prompt is None:
        if not (args.opening or harness.connected or options.get("ssh") or args.worktree):
            _list_files_early()
        from wirecode.tui.launch import launch

        async with harness:
            return await launch(harness, id, options, pick=args.session == "", prompt=args.opening)
    printer = PRINTERS[flags.output_format(args)]()
    return await run_headless(
        harness, id, options, printer=printer, begin=prompt.send, pipe_is_open=prompt.pipe_is_open
    )
