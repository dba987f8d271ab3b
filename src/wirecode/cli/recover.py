"""`wirecode recover`: finish what a crash left, without a new prompt."""

import argparse

from wirecode.cli import flags
from wirecode.cli.headless import run_headless
from wirecode.cli.printers import PRINTERS
from wirecode.cli.terminal import say
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", default="", help="default: this folder's latest session")
    flags.add_output_flag(parser)
    flags.add_model_flags(parser)
    flags.add_rule_flags(parser)
    flags.add_mcp_flag(parser)


async def run(args: argparse.Namespace) -> int:
    async def begin(session: Session) -> None:
        if not await session.recover():
            say("Nothing to recover: this session has no unfinished turn or queue.")

    options = flags.session_options(args) | {"keep_mode": True}
    format = flags.output_format(args)
    return await run_headless(Harness(), args.id, options, printer=PRINTERS[format](), begin=begin)
