"""`wirecode mcp`: manage MCP servers. No model is needed."""

import argparse
import asyncio
import sys
from contextlib import suppress

from wirecode.cli.flags import Parser
from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.sdk.harness import Harness

MAX_ADDRESS = 65_536  # characters


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = actions.add_parser("add", help="add a server to mcp.json")
    add.usage = "%(prog)s NAME [options] URL\n       %(prog)s NAME [options] COMMAND [ARGS...]"
    add.add_argument("name")
    _describe_server(add)
    actions.add_parser("remove", help="remove a server").add_argument("name")
    actions.add_parser("list", help="connect to each server and show its state")
    login = actions.add_parser("login", help="log in with OAuth")
    login.add_argument("name")
    login.add_argument("--no-browser", action="store_true", help="only print the URL")
    actions.add_parser("logout", help="forget a server's tokens").add_argument("name")


def _describe_server(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--transport", choices=("stdio", "http", "sse"), help="default: told from the address")
    add("-e", "--env", action="append", default=[], metavar="NAME=VALUE", help="for a command")
    add("-H", "--header", action="append", default=[], metavar="NAME:VALUE", help="for a URL")
    add("address", nargs=argparse.REMAINDER, help="a URL, or a command and its arguments")


async def run(args: argparse.Namespace) -> int:
    async with Harness() as harness:
        match args.action:
            case "add":
                await _add(harness, args)
                show(f"Added {args.name}. `wirecode mcp list` checks that it works.")
            case "remove":
                await harness.mcp_remove(args.name)
                show(f"Removed {args.name}.")
            case "list":
                await _list(harness)
            case "login":
                await _login(harness, args.name, not args.no_browser)
                show(f"Logged in to {args.name}.")
            case "logout":
                await harness.mcp_logout(args.name)
                show(f"Logged out of {args.name}.")
    return 0


async def _add(harness: Harness, args: argparse.Namespace) -> None:
    # Our flags may also follow the name or a URL. Those that follow a command are its own.
    later = Parser(prog="wirecode mcp add")
    _describe_server(later)
    words = later.parse_args(args.address, args).address
    if words and "://" in words[0]:
        words[1:] = later.parse_args(words[1:], args).address
    fields = {"env": _pairs(args.env, "="), "headers": _pairs(args.header, ":")}
    given = {k: v for k, v in (fields | {"transport": args.transport}).items() if v}
    if words[:1] == ["--"]:
        del words[0]
    await harness.mcp_add(args.name, words, fields=given)


def _pairs(items: list[str], separator: str) -> dict[str, str]:
    if any(separator not in item for item in items):
        raise WirecodeError("USAGE", f"Write each of these as NAME{separator}VALUE.")
    return {k.strip(): v.strip() for k, v in (item.split(separator, 1) for item in items)}


async def _list(harness: Harness) -> None:
    servers, warnings = await harness.mcp_list()
    for warning in warnings:
        say(f"warning: {warning}")
    width = max((len(server.name) for server in servers), default=0)
    for server in servers:
        detail = counted(server.tools, "tool") if server.state == "connected" else server.reason
        show(f"{server.name:<{width}}  {server.state:<10}  {server.transport:<5}  {detail}")
        if server.state == "failed":
            for line in server.stderr.splitlines()[-10:]:
                show(f"    {line}")
    if not servers:
        show("No MCP server is configured. Add one with `wirecode mcp add NAME URL`.")


async def _login(harness: Harness, name: str, open_browser: bool) -> None:
    if url := await harness.mcp_login(name, open_browser=open_browser):
        show(f"Open this address to log in:\n{url}")
        show("If the browser is on another machine, paste the address that it ends at here.")
    loop = asyncio.get_running_loop()
    pasted: list[object] = []  # keeps these calls alive; the last call reports how they went

    def read() -> None:
        if not (line := sys.stdin.readline(MAX_ADDRESS + 1)):
            loop.remove_reader(0)
        elif len(line) > MAX_ADDRESS:
            loop.remove_reader(0)
            say(f"An address has at most {MAX_ADDRESS:,} characters; only the browser is awaited.")
        elif line.strip():
            pasted.append(
                asyncio.gather(harness.mcp_login_finish(name, line.strip()), return_exceptions=True)
            )

    with suppress(OSError):  # stdin is a file, or closed
        loop.add_reader(0, read)
    await harness.mcp_login_finish(name)
