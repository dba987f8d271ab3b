"""`wirecode agents`: every session that is open on this machine, those that wait first."""

import argparse
import time

from wirecode.cli.terminal import say, show
from wirecode.core.figures import span
from wirecode.core.text import one_line, to_json
from wirecode.core.views import LiveSession
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print an array of objects")


async def run(args: argparse.Namespace) -> int:
    async with Harness() as harness:
        sessions = await harness.live_sessions()
    if args.json:
        show(to_json(sessions).decode())
    elif not sessions:
        say("No session is open.")
    else:
        _show_table(sessions)
    return 0


def _show_table(sessions: list[LiveSession]) -> None:
    rows = [_cells(session) for session in sessions]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for session, row in zip(sessions, rows, strict=True):
        show("  ".join(map(str.ljust, row, widths)).rstrip())
        for ask in session.asks:
            show(f"  asks: {ask}")
    if hosted := [session for session in sessions if session.hosted]:
        say(f"To join a detached one: wirecode attach {hosted[0].id}")


def _cells(session: LiveSession) -> list[str]:
    return [
        session.id,
        session.state,
        span(max(0, time.time() - session.since / 1000)),
        "detached" if session.hosted else f"pid {session.pid}",
        session.cwd,
        one_line(session.title, 60),
    ]
