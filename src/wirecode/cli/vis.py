"""`wirecode vis`: serve the visual debugger to this machine's browser."""

import argparse
import secrets
import socket
from urllib.parse import quote

from wirecode.cli import flags
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", default="", help="default: this folder's latest session")
    parser.add_argument("--no-open", action="store_true", help="only print the address")
    parser.add_argument("--port", type=flags.count, default=0, help="default: any free port")


def run(args: argparse.Namespace) -> int:
    import uvicorn

    from wirecode.sdk.browser import open_page
    from wirecode.sdk.recording import Recordings
    from wirecode.vis.server import HEADERS, create_app

    harness = Harness()  # for its folders alone: it is never entered, so no engine starts
    recordings = Recordings(harness.home)
    token = secrets.token_urlsafe(24)
    page = ""
    try:
        page = f"?session={quote(recordings.full_id(args.id, harness.cwd))}"
    except WirecodeError:
        if args.id:  # else the page still lists the sessions of other folders
            raise
    try:
        listener = socket.create_server(("127.0.0.1", args.port))
    except (OSError, OverflowError) as error:
        raise WirecodeError("USAGE", f"Cannot listen on port {args.port}: {error}") from None
    # Otherwise each small answer waits for a delayed acknowledgement, and scrubbing stutters.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/{page}"
    show(url)
    say("Press Ctrl-C to stop.")
    if not args.no_open:
        open_page(url, harness.home)
    app = create_app(recordings, token)
    config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none", headers=HEADERS)
    uvicorn.Server(config).run([listener])
    return 0
