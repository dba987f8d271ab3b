"""`wirecode serve`: host sessions in this process, or look after the server that does."""

import argparse
import fcntl
import json
import os
import signal

from wirecode.cli.signals import on_signal
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted, one_line
from wirecode.host.limits import allow_more_files
from wirecode.rpc import unix
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--status", action="store_true", help="list the running server's sessions")
    add("--stop", action="store_true", help="cancel its turns, and end it")
    add("--schema", action="store_true", help="print the contract as JSON Schema")
    add("--background", action="store_true", help=argparse.SUPPRESS)


async def run(args: argparse.Namespace) -> int:
    harness = Harness.connect()
    if args.schema:
        from wirecode.rpc.schema import schema

        print(json.dumps(schema(), indent=2))
    elif args.status:
        async with harness:
            status = await harness.server_status()
        show(f"Process {status.pid} serves {unix.folder_of(harness.home)}/socket")
        for each in status.sessions:
            clients = counted(each.clients, "client").ljust(9)
            show(f"{each.id}  {each.state:<11}  {clients}  {each.cwd}  {one_line(each.title, 60)}")
    elif args.stop:
        async with harness:
            await harness.stop_server()
        with open(f"{unix.folder_of(harness.home)}/lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)  # free once its sessions are closed
        say("The server has stopped.")
    else:
        await _serve(harness.home, args.background)
    return 0


async def _serve(home: str, background: bool) -> None:
    from wirecode.rpc.server import Server

    os.chdir("/")
    allow_more_files()
    server = Server(home)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or background:  # as under nohup
            on_signal(number, server.stopping.set)
    try:
        async with server.listening():
            say(f"Serving {unix.folder_of(home)}/socket")
            if not background:  # that one was started without the user's keys
                async for outcome in server.restore(dict(os.environ)):
                    say(outcome)
            server.begin_unattended(dict(os.environ))
            await server.stopping.wait()
    except WirecodeError:
        if not background:  # losing the race to another server is no failure
            raise
