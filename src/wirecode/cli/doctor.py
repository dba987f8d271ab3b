"""`wirecode doctor`: what is wrong with this set-up, and what to do."""

import argparse

from wirecode import __version__
from wirecode.cli.terminal import show
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 only for a problem that stops Wirecode from working."


async def run(args: argparse.Namespace) -> int:
    show(f"wirecode {__version__}")
    async with Harness() as harness:
        findings = await harness.examine()
    for finding in findings:
        show(f"{finding.level:<9}{finding.check:<9}{finding.text}")
    levels = [finding.level for finding in findings]
    show(f"Problems: {levels.count('problem')}. Warnings: {levels.count('warning')}.")
    return 1 if "problem" in levels else 0
