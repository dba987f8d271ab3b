"""`wirecode import kimi`: bring over Kimi Code's settings and sessions."""

import argparse
import os
import sys

from wirecode.cli.terminal import show
from wirecode.importer.run import default_source, import_kimi
from wirecode.sdk.harness import Harness

BAR = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_subparsers(required=True).add_parser("kimi", help="Kimi Code").add_argument
    add("source", nargs="?", metavar="DIR", help="default: $KIMI_CODE_HOME or ~/.kimi-code")
    add("--dry-run", action="store_true", help="say what would be imported, and write nothing")


def run(args: argparse.Namespace) -> int:
    source = os.path.expanduser(args.source or default_source(os.environ))
    report = import_kimi(source, Harness().home, dry_run=args.dry_run, progress=_progress)
    show("\n".join(report.lines()))
    return 1 if report.failures else 0


def _progress(done: int, total: int) -> None:
    if total and sys.stderr.isatty():
        bar = f"\r[{'#' * (BAR * done // total):<{BAR}}] {done}/{total} sessions"
        print(bar, end="\n" if done == total else "", file=sys.stderr, flush=True)
