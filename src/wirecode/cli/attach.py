"""`wirecode attach`: the terminal UI, on a session that the server hosts."""

import argparse
import os
import sys

from wirecode.core.errors import WirecodeError
from wirecode.rpc import unix
from wirecode.sdk.background import running_server
from wirecode.sdk.harness import Harness

NOTHING = "No session was detached lately. Start one with `wirecode --detach`."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="default: the latest detached one, this folder first")
    parser.add_argument("--web", action="store_true", help="open it in a browser too")


async def run(args: argparse.Namespace) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise WirecodeError("USAGE", "attach needs a terminal. See `wirecode serve --status`.")
    here = Harness()
    # Checked first, so that a mistake does not leave a server behind.
    if args.id:
        async with here:
            await here.find_session(args.id)
    elif not os.path.isdir(unix.folder_of(here.home)):
        raise WirecodeError("NO_SESSION", NOTHING)
    from wirecode.tui.launch import launch

    async with await running_server() as harness:
        id = args.id or await _latest(harness)
        return await launch(harness, id, {}, prompt="/web" if args.web else "")


async def _latest(harness: Harness) -> str:
    hosted = (await harness.server_status()).sessions
    if not hosted:
        raise WirecodeError("NO_SESSION", NOTHING)
    return min(hosted, key=lambda each: (each.state == "closed", each.cwd != harness.cwd)).id
