"""`wirecode logout`: forget a login."""

import argparse

from wirecode.cli.terminal import show
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("provider", nargs="?", default="", metavar="PROVIDER", help="default: the only login")
    add("--forget", action="store_true", help="let the next ChatGPT login be to another account")


async def run(args: argparse.Namespace) -> int:
    async with Harness() as harness:
        show(await harness.logout(args.provider, forget=args.forget))
    return 0
