"""`wirecode doctor`: what is wrong with this set-up, and what to do."""

import argparse

from wirecode import __version__
from wirecode.cli.terminal import show
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("real requests").add_argument
    add("--live", action="store_true", help="try the model instead; this costs a few cents")
    add("-m", "--model", help="default: the one that a new session would use")
    add("--base-url", metavar="URL", help="another endpoint; its key goes in WIRECODE_API_KEY")
    add("--effort", metavar="LEVEL", help="thinking effort")
    add("--save", metavar="FILE", help="write the exchange, without keys, for a bug report")
    add("-y", "--yes", action="store_true", help="do not ask in a terminal")
    parser.epilog = "Exits with 1 only for a problem that stops Wirecode from working."


async def run(args: argparse.Namespace) -> int:
    if not args.live and (args.model or args.base_url or args.effort or args.save or args.yes):
        raise WirecodeError("USAGE", "-m, --base-url, --effort, --save and --yes need --live.")
    show(f"wirecode {__version__}")
    if args.live:
        from wirecode.cli import live

        return await live.run(args)
    async with Harness() as harness:
        findings = await harness.examine()
    for finding in findings:
        show(f"{finding.level:<9}{finding.check:<11}{finding.text}")
    levels = [finding.level for finding in findings]
    show(f"Problems: {levels.count('problem')}. Warnings: {levels.count('warning')}.")
    return 1 if "problem" in levels else 0
