"""`wirecode session rewind` and `redo`: show what would change, ask, and do it."""

import argparse
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

from wirecode.cli.terminal import confirm, say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.events import Notice
from wirecode.core.records import Event
from wirecode.core.text import one_line
from wirecode.core.views import Replaced, Rewound
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session

Move = Callable[..., Awaitable[Rewound]]


async def rewind(harness: Harness, args: argparse.Namespace) -> int:
    if sum(map(bool, [args.only or args.turns, args.list, args.bring_back])) > 1:
        raise WirecodeError("USAGE", "Use only one of --list, --bring-back, and --turns or --only.")
    if args.path and (args.list or args.only == "conversation"):
        raise WirecodeError("USAGE", "--path does not go with --list or --only conversation.")
    session = await _open(harness, args.id)
    if args.list:
        show(_listing(session.id, await session.replaced()))
        return 0
    status = await session.status()
    if status.rewinding == "undo":
        return await _take_up(session)
    paths = None
    if args.path:
        paths = args.path if status.ssh else [os.path.abspath(path) for path in args.path]
    if args.bring_back:
        move: Move = partial(session.bring_back, args.bring_back, paths=paths)
        return await _run(move, args.yes, "Would bring back files", "Brought back files")
    move = partial(
        session.rewind,
        args.turns or 1,
        files=args.only != "conversation",
        conversation=args.only != "files" and not paths,
        paths=paths,
    )
    if paths:
        return await _run(move, args.yes, "Would undo some files of", "Undid some files of")
    return await _run(move, args.yes, "Would undo", "Undid")


async def redo(harness: Harness, args: argparse.Namespace) -> int:
    session = await _open(harness, args.id)
    if (await session.status()).rewinding == "redo":
        return await _take_up(session)
    return await _run(session.redo, args.yes, "Would redo", "Redid")


async def _open(harness: Harness, id: str) -> Session:
    session = await harness.resume_session(
        id, on_event=_say_notice, keep_mode=True, needs_model=False
    )
    for notice in session.notices:
        say(f"warning: {notice}")
    return session


async def _take_up(session: Session) -> int:
    """Whoever repeats the command after a crash does not mean to go twice as far."""
    await session.finish_rewind()
    show("Took up the attempt that a crash cut short. Run this again to go further.")
    return 0


async def _run(move: Move, yes: bool, would: str, did: str) -> int:
    if not yes:
        preview = await move(dry_run=True)
        show(preview.diff + _describe(preview, would))
        if not confirm("Go ahead?"):
            return 1
    done = await move()
    show(_describe(done, did))
    if not done.complete:
        say("error: Not all of the files could be restored.")
    return 0 if done.complete else 1


def _say_notice(event: Event) -> None:
    if isinstance(event, Notice):
        say(event.text)


def _with_turns(words: str, turns: tuple[int, ...]) -> str:
    if not turns:
        return words
    noun = "turn" if len(turns) == 1 else "turns"
    return f"{words} {noun} {', '.join(map(str, turns))}"


def _describe(rewound: Rewound, verb: str) -> str:
    title = _with_turns(verb, rewound.turns)
    lines = [f"{title}: {one_line(rewound.prompt, 80)}" if rewound.prompt else title]
    deleted = set(rewound.deleted)
    unnamed = set(rewound.unnamed)
    for path in rewound.restored:
        action = "delete" if path in deleted else "restore"
        mark = " (changed while a command ran)" if path in unnamed else ""
        lines.append(f"  {action:12}{path}{mark}")
    lines += [f"  left alone  {path} ({rewound.reasons[path]})" for path in rewound.skipped]
    return "\n".join([*lines, *rewound.notes])


def _listing(id: str, entries: list[Replaced]) -> str:
    lines = []
    for entry in entries:
        if entry.paths == ():
            continue
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time / 1000))
        what = "redo" if entry.redo else "undo"
        title = _with_turns(f"{what} of", entry.turns) if entry.turns else f"{what} of single files"
        lines.append(f"{entry.number}  {when}  {title}")
        lines += [f"     {path}" for path in entry.paths or ["(no longer stored)"]]
    if not lines:
        return "No rewind of this session has deleted or overwritten a file."
    how = f"wirecode session rewind {id} --bring-back N [--path PATH]"
    return "\n".join([*lines, f"To get these files back as they were then: {how}"])
