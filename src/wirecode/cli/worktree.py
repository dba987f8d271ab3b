"""`wirecode worktree`: list and remove the worktrees that Wirecode has made of this repository."""

import argparse

import msgspec

from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted, to_json
from wirecode.core.views import LiveSession, Worktree
from wirecode.host.paths import within
from wirecode.sdk.harness import Harness


class _Row(msgspec.Struct, kw_only=True):
    name: str
    path: str
    branch: str | None
    origin: str
    sessions: list[str]  # that are open in it
    unmerged: list[str] = []
    conflicts: list[str] = []  # among those
    problem: str | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list them, each with what it has not merged")
    listing.add_argument("--json", action="store_true", help="print an array of objects")
    listing.set_defaults(function=_list)
    removing = actions.add_parser("remove", help="remove some, unless that would lose work")
    removing.add_argument("names", nargs="+", metavar="NAME")
    removing.add_argument("-f", "--force", action="store_true", help="drop uncommitted work too")
    removing.set_defaults(function=_remove)


async def run(args: argparse.Namespace) -> int:
    async with Harness() as harness:
        code: int = await args.function(harness, args)
        return code


async def _list(harness: Harness, args: argparse.Namespace) -> int:
    live = await harness.live_sessions()
    rows = [await _row(harness, tree, live) for tree in await harness.list_worktrees()]
    if args.json:
        show(to_json(rows).decode())
    elif not rows:
        say("This repository has no worktree of Wirecode's. `wirecode --worktree` makes one.")
    else:
        names = max(len(row.name) for row in rows)
        states = max(len(_state(row)) for row in rows)
        for row in rows:
            show(f"{row.name:<{names}}  {_state(row):<{states}}  {row.path}")
    return 0


async def _row(harness: Harness, tree: Worktree, live: list[LiveSession]) -> _Row:
    sessions = [each.id for each in live if within(each.cwd, tree.path)]
    row = _Row(**msgspec.structs.asdict(tree), sessions=sessions)
    try:
        merge = await harness.preview_merge(tree.name)
        row.conflicts = list(merge.conflicts)
        row.unmerged = sorted({*merge.files, *merge.conflicts})
    except WirecodeError as error:
        row.problem = error.message
    return row


def _state(row: _Row) -> str:
    facts = [
        f"{counted(len(row.unmerged), 'file')} to merge" if row.unmerged else "nothing to merge"
    ]
    if row.problem:
        facts = [row.problem]
    if row.conflicts:
        facts.append(counted(len(row.conflicts), "conflict"))
    if row.sessions:
        facts.append("in use")
    return ", ".join(facts)


async def _remove(harness: Harness, args: argparse.Namespace) -> int:
    code = 0
    for name in args.names:
        try:
            branch = await harness.remove_worktree(name, force=args.force)
        except WirecodeError as error:
            say(f"error: {error}")
            code = 1
        else:
            show(f"Removed {name}. Its commits stay on {branch}." if branch else f"Removed {name}.")
    return code
