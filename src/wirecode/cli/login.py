"""`wirecode login`: sign in with a browser, or store a key."""

import argparse
import asyncio
import getpass
import os
import signal
import sys
from contextlib import suppress

from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.views import LoginOption, LoginOutcome
from wirecode.sdk.harness import Harness

MAX_INPUT = 65_536


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("provider", nargs="?", default="", metavar="PROVIDER", help="default: choose from a list")
    add("--no-browser", action="store_true", help="only print the address to open")
    add("--key", action="store_true", help="paste a key, even if a browser could be used")
    parser.epilog = "A key is asked for without echo, or read from stdin. It is never an argument."


async def run(args: argparse.Namespace) -> int:
    return await log_in(args.provider, with_key=args.key, open_browser=not args.no_browser)


async def log_in(provider: str = "", *, with_key: bool = False, open_browser: bool = True) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would not end a read
    async with Harness() as harness:
        options = await harness.login_options(provider)
        option = options[0] if provider else _choose(options)
        if option.in_browser and not with_key:
            outcome = await _in_browser(harness, option.provider, open_browser)
        else:
            outcome = await harness.login_with_key(option.provider, _read_key(option.provider))
    show(outcome.text)
    if outcome.default_model in outcome.models:
        show(f"Wirecode now uses {outcome.default_model}. `wirecode doctor --live` tries it.")
    else:
        model = outcome.models[0] if outcome.models else f"{option.provider}/MODEL"
        show(f"To use it, run `wirecode -m {model}`, or set default_model in config.toml.")
    return 0


def _choose(options: list[LoginOption]) -> LoginOption:
    if not sys.stdin.isatty():
        names = ", ".join(option.provider for option in options)
        raise WirecodeError("USAGE", f"Name the provider to log in to: {names}.")
    width = max(len(option.provider) for option in options)
    answers = {}
    for number, option in enumerate(options, 1):
        state = " (logged in)" if option.logged_in else ""
        say(f"{number:>3}  {option.provider:<{width}}  {option.label}{state}")
        answers[str(number)] = answers[option.provider.lower()] = option
    print("Which provider? ", end="", file=sys.stderr, flush=True)
    if chosen := answers.get(sys.stdin.readline().strip().lower()):
        return chosen
    raise WirecodeError("USAGE", "That is no number or name from the list.")


def _read_key(provider: str) -> str:
    key = ""
    if sys.stdin.isatty():
        with suppress(EOFError):
            key = getpass.getpass(f"Paste the API key for {provider} (it is not shown): ")
    else:
        key = sys.stdin.buffer.read(MAX_INPUT).decode(errors="replace")
    if not key.strip():
        raise WirecodeError("USAGE", "No key was given; paste one, or pipe it to this command.")
    return key


async def _in_browser(harness: Harness, provider: str, open_browser: bool) -> LoginOutcome:
    url = await harness.login_begin(provider, open_browser=open_browser)
    show(f"Open this address to log in:\n{url}")
    show("If the browser is on another machine, paste the address that it ends at here.")
    pasted = asyncio.create_task(_pasted_line())
    finished = asyncio.create_task(harness.login_finish())
    try:
        await asyncio.wait([pasted, finished], return_when=asyncio.FIRST_COMPLETED)
        if finished.done():
            return finished.result()
        finished.cancel()
        return await harness.login_finish(pasted.result())
    finally:
        pasted.cancel()


async def _pasted_line() -> str:
    """Waits for ever once stdin has ended, since the browser may still come back."""
    loop = asyncio.get_running_loop()
    lines = asyncio.StreamReader()

    def read() -> None:
        if data := os.read(0, MAX_INPUT):
            lines.feed_data(data)
        else:
            loop.remove_reader(0)
            lines.feed_data(b"\n")

    with suppress(OSError):  # stdin is a file
        loop.add_reader(0, read)
    try:
        while not (line := (await lines.readline()).strip()):
            pass
    except ValueError:
        raise WirecodeError("USAGE", "What was pasted is too long for an address.") from None
    finally:
        loop.remove_reader(0)
    return line.decode(errors="replace")
