"""`wirecode web`: serve the web client, or point to the one that is being served."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Coroutine

from wirecode.cli import flags
from wirecode.cli.signals import on_signal
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.rpc import unix
from wirecode.sdk.background import running_server
from wirecode.sdk.browser import open_page
from wirecode.sdk.harness import Harness
from wirecode.web import running
from wirecode.web.address import DEFAULT_PORT, Wanted
from wirecode.web.backend import Backend
from wirecode.web.folder import Folder

BLACK_ON_WHITE = "\x1b[30;107m{}\x1b[0m"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=flags.count, metavar="N", help=f"default: {DEFAULT_PORT}, or any free one")
    add("--no-open", action="store_true", help="only print the address")
    add("--host", help="where to listen (default: 127.0.0.1)")
    add("--public-url", metavar="URL", help="the address of your TLS proxy in front of it")
    add("--cert", metavar="FILE", help="serve HTTPS with this certificate chain")
    add("--key", metavar="FILE", help="the certificate's key, if it is in a file of its own")
    add("--insecure-http", action="store_true", help="allow plain HTTP beyond this machine")
    add("--rotate-token", action="store_true", help="replace the token, and so log out every page")
    add("--background", action="store_true", help=argparse.SUPPRESS)


async def run(args: argparse.Namespace) -> int:
    if args.key and not args.cert:
        raise WirecodeError("USAGE", "--key needs --cert.")
    wanted = Wanted(**{name: getattr(args, name) for name in Wanted.__struct_fields__})
    here = Harness()
    folder = Folder(here.home)
    present = running.find(folder)
    if args.rotate_token:
        token = folder.rotate_token()
        say("The token is replaced, and every open page is logged out.")
        if wanted == Wanted():
            show(present.link(token) if present else "`wirecode web` prints the new address.")
            return 0
    if present and wanted in (Wanted(), Wanted(port=present.port)):
        if not args.background:
            present_link(present.link(folder.token()), here.home, open_it=not args.no_open)
        return 0

    from wirecode.web.gateway import serving

    backend = Backend(home=here.home, cwd=here.cwd, env=dict(os.environ), folder=folder)
    async with serving(backend, wanted) as address:
        async with await running_server() as server:
            server.need_same_version()
        with running.announced(folder, address):
            if not args.background:  # its output goes to a log, which must not hold the token
                present_link(address.link(folder.token()), here.home, open_it=not args.no_open)
                say("Ctrl-C stops serving the page. Sessions go on without it.")
            await until_signal(_follow_server(here.home))
    return 0


def present_link(link: str, home: str, open_it: bool) -> None:
    show(link)
    print(_qr_code(link, coloured=sys.stderr.isatty()), file=sys.stderr, flush=True)
    if open_it:
        open_page(link, home)


async def until_signal(work: Coroutine[None, None, object]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        on_signal(number, task.cancel)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


async def _follow_server(home: str) -> None:
    """Until the server is stopped. One that crashed has left its socket, and is started again."""
    while os.path.exists(f"{unix.folder_of(home)}/socket"):
        await running_server()
        await (await unix.connect(home)).receive()
    say("The server has stopped.")


def _qr_code(text: str, coloured: bool) -> str:
    import segno

    # Without colours of our own, blocks are taken to be light, as on a dark terminal.
    blocks = " ▄▀█" if coloured else "█▀▄ "
    rows = [*segno.make(text, error="l", micro=False).matrix_iter(border=2)]
    lines = (
        "".join(blocks[2 * upper + lower] for upper, lower in zip(top, bottom, strict=True))
        for top, bottom in zip(rows[::2], [*rows[1::2], rows[0]], strict=False)
    )
    return "\n".join(BLACK_ON_WHITE.format(line) if coloured else line for line in lines)
