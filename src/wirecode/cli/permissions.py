"""`wirecode permissions check`: explain a decision."""

import argparse

import msgspec

from wirecode.cli import flags
from wirecode.cli.terminal import show
from wirecode.rpc.views import Options
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    check = actions.add_parser("check", help="say whether a call is allowed, asks or is denied")
    check.add_argument("tool", help="such as Bash, Edit or mcp__server__tool")
    check.add_argument("argument", nargs="?", default="", help="its command, path or URL")
    flags.add_rule_flags(check)


async def run(args: argparse.Namespace) -> int:
    options = msgspec.convert(flags.session_options(args), Options)
    async with Harness() as harness:
        verdict = await harness.check_permission(args.tool, args.argument, options=options)
    reason = f": {verdict.reason}" if verdict.reason else ""
    show(f"{verdict.decision}{reason} ({verdict.mode} mode)")
    if verdict.decision == "ask" and verdict.flag:
        show(f"With -p there is nobody to ask; {verdict.flag} would let it run.")
    return 0
