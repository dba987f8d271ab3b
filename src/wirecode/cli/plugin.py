"""`wirecode plugin`: install and manage plugins. No model is needed."""

import argparse
import os

from wirecode.cli.terminal import confirm, show
from wirecode.plugins.actions import Actions
from wirecode.sdk.harness import Harness

_NAMED = {
    "info": "show what a plugin holds and runs",
    "enable": "use a plugin again",
    "disable": "keep a plugin, but do not use it",
    "remove": "delete a plugin",
}
_YES = "agree to the commands that it runs"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    install = actions.add_parser("install", help="install a plugin")
    install.add_argument("source", help="a folder, a git URL, owner/repo or NAME@MARKET")
    install.add_argument("-y", "--yes", action="store_true", help=_YES)
    actions.add_parser("list", help="list the installed plugins")
    update = actions.add_parser("update", help="fetch one plugin again, or all")
    update.add_argument("name", nargs="?")
    update.add_argument("-y", "--yes", action="store_true", help=_YES)
    for name, summary in _NAMED.items():
        actions.add_parser(name, help=summary).add_argument("name")
    market = actions.add_parser("marketplace", help="add, list and remove lists of plugins")
    steps = market.add_subparsers(dest="step", required=True, metavar="ACTION")
    add = steps.add_parser("add", help="add a marketplace, or bring it up to date")
    add.add_argument("source", help="a folder, a git URL or owner/repo")
    listing = steps.add_parser("list", help="list the marketplaces, or the plugins of one")
    listing.add_argument("name", nargs="?")
    steps.add_parser("remove", help="forget a marketplace").add_argument("name")


def run(args: argparse.Namespace) -> int:
    actions = Actions(
        home=Harness().home,
        env=os.environ,
        cwd=os.getcwd(),
        show=show,
        agree=lambda staged: args.yes or confirm(f"Let {staged.plugin.name} do that?"),
    )
    match args.action:
        case "install":
            return 0 if actions.install(args.source) else 1
        case "update":
            return 0 if actions.update(args.name) else 1
        case "list":
            actions.list_installed()
        case "info":
            actions.info(args.name)
        case "enable" | "disable":
            actions.switch(args.name, args.action == "enable")
        case "remove":
            actions.remove(args.name)
        case "marketplace" if args.step == "add":
            actions.add_market(args.source)
        case "marketplace" if args.step == "list":
            actions.list_markets(args.name)
        case "marketplace":
            actions.remove_market(args.name)
    return 0
