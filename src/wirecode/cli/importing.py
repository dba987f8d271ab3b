"""`wirecode import`: bring over another agent's set-up."""

import argparse
import os
import sys

from wirecode.cli.terminal import show
from wirecode.importer.run import default_source, import_kimi, import_other
from wirecode.sdk.harness import Harness

BAR = 30
AGENTS = {
    "kimi": ("Kimi Code", "$KIMI_CODE_HOME or ~/.kimi-code"),
    "claude": ("Claude Code", "$CLAUDE_CONFIG_DIR or ~/.claude"),
    "codex": ("codex", "$CODEX_HOME or ~/.codex"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    agents = parser.add_subparsers(required=True, dest="from_agent", metavar="{kimi,claude,codex}")
    for name, (title, folder) in AGENTS.items():
        add = agents.add_parser(name, help=title).add_argument
        add("source", nargs="?", metavar="DIR", help=f"default: {folder}")
        add("--dry-run", action="store_true", help="say what would be imported, and write nothing")


def run(args: argparse.Namespace) -> int:
    home = Harness().home
    source = args.source and os.path.expanduser(args.source)
    if args.from_agent == "kimi":
        source = source or os.path.expanduser(default_source(os.environ))
        report = import_kimi(source, home, dry_run=args.dry_run, progress=_progress)
    else:
        report = import_other(args.from_agent, source, home, os.environ, dry_run=args.dry_run)
    show("\n".join(report.lines()))
    return 1 if report.failures else 0


def _progress(done: int, total: int) -> None:
    if total and sys.stderr.isatty():
        bar = f"\r[{'#' * (BAR * done // total):<{BAR}}] {done}/{total} sessions"
        print(bar, end="\n" if done == total else "", file=sys.stderr, flush=True)
