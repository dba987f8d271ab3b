"""`wirecode session rewind` and `redo`: show what would change, ask, and do it."""

import argparse
from collections.abc import Awaitable, Callable
from functools import partial

from wirecode.cli.terminal import confirm, say, show
from wirecode.core.events import Notice
from wirecode.core.records import Event
from wirecode.core.text import one_line
from wirecode.core.views import Rewound
from wirecode.sdk.harness import Harness


async def rewind(harness: Harness, args: argparse.Namespace) -> int:
    session = await harness.resume_session(
        args.id, on_event=_say_notice, keep_mode=True, needs_model=False
    )
    for notice in session.notices:
        say(f"warning: {notice}")
    # Whoever repeats the command after a crash does not mean to go twice as far.
    if (await session.status()).rewinding == ("redo" if args.redo else "undo"):
        await session.finish_rewind()
        show("Took up the attempt that a crash cut short. Run this again to go further.")
        return 0
    move: Callable[..., Awaitable[Rewound]] = session.redo
    if not args.redo:
        move = partial(
            session.rewind,
            args.turns,
            files=args.only != "conversation",
            conversation=args.only != "files",
        )
    if not args.yes:
        preview = await move(dry_run=True)
        show(preview.diff + _describe(preview, "Would redo" if args.redo else "Would undo"))
        if not confirm("Go ahead?"):
            return 1
    show(_describe(await move(), "Redid" if args.redo else "Undid"))
    return 0


def _say_notice(event: Event) -> None:
    if isinstance(event, Notice):
        say(event.text)


def _describe(rewound: Rewound, verb: str) -> str:
    noun = "turn" if len(rewound.turns) == 1 else "turns"
    title = f"{verb} {noun} {', '.join(map(str, rewound.turns))}"
    lines = [f"{title}: {one_line(rewound.prompt, 80)}" if rewound.prompt else title]
    lines += [f"  restore     {path}" for path in rewound.restored]
    lines += [f"  left alone  {path} (changed since, or not covered)" for path in rewound.skipped]
    return "\n".join([*lines, *rewound.notes])
