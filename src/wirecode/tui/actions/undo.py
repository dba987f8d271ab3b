"""`/undo` and `/redo`, with a look at the files before anything changes."""

import shlex
from functools import partial

from wirecode.core.figures import dotted
from wirecode.core.text import counted
from wirecode.core.views import Rewound
from wirecode.tui import blocks, style
from wirecode.tui.actions import engine
from wirecode.tui.actions.previews import browse
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu

# Each with the word that tells the engine.
PARTS = {"The conversation and files": "", "The conversation": "conversation", "The files": "files"}
CHOOSE = "Files that I choose"
UNNAMED = "changed while a command ran"
MOST_LISTED = 8  # of the files that a preview names above its diff


async def undo(scope: ActionScope, text: str) -> None:
    if not text:
        if (turns := await _pick_turns(scope)) is None:
            return
        text = str(turns)
    if text.isdecimal() and len(text) < 10:  # the engine judges anything else
        if (part := await _pick_part(scope, int(text))) is None:
            return
        text = f"{text} {part}"
    prompt = await _carry_out(scope, f"/undo {text}", "Going back")
    if text.lower().split()[1:2] != ["files"]:
        scope.drop_restored_draft()  # that of an earlier undo
        scope.restore_draft(prompt)


async def redo(scope: ActionScope, text: str) -> None:
    await _carry_out(scope, f"/redo {text}", "Going forward")
    scope.drop_restored_draft()


async def _pick_turns(scope: ActionScope) -> int | None:
    async def preview(selected: int) -> style.Block:
        return partial(_changes, await scope.current.session.rewind(selected + 1, dry_run=True))

    points = await engine.result_of(scope, "/undo")
    chosen = await browse(scope, engine.menu_of(points.title, points.choices), preview)
    return None if chosen is None else chosen + 1


async def _pick_part(scope: ActionScope, turns: int) -> str | None:
    change = await scope.current.session.rewind(turns, dry_run=True)
    if not change.restored:
        return ""
    title = f"Undo {counted(turns, 'turn')}: restore what?"
    names = [*PARTS, CHOOSE] if len(change.restored) > 1 else list(PARTS)
    menu = Menu(title, [(name, "") for name in names], partial(_changes, change))
    if (chosen := await scope.dialogs.choose(menu)) is None:
        return None
    return await _pick_files(scope, change) if names[chosen] == CHOOSE else PARTS[names[chosen]]


async def _pick_files(scope: ActionScope, change: Rewound) -> str | None:
    remarks = _remarks(change)
    menu = Menu("Take back which files? Space ticks one.", list(remarks.items()), several=True)
    if not await scope.dialogs.show(menu):
        return None
    paths = [change.restored[n] for n in sorted(menu.ticked) or [menu.selected]]
    choices = [("Take it back too", ""), ("Keep it", "")]
    if (keep := await scope.dialogs.choose(Menu("And the conversation?", choices))) is None:
        return None
    only = f"only {shlex.join(paths)}"
    return f"files {only}" if keep else only


def _remarks(change: Rewound) -> dict[str, str]:
    """What happens to each file that goes back."""
    deleted = set(change.deleted)
    unnamed = set(change.unnamed)
    return {
        path: dotted(
            "delete" if path in deleted else "restore", UNNAMED if path in unnamed else None
        )
        for path in change.restored
    }


async def _carry_out(scope: ActionScope, command: str, wait: str) -> str:
    """Returns the prompt that was taken back. The transcript says how many turns were."""
    with scope.dialogs.waiting(wait):
        result = await engine.result_of(scope, command)
    for note in result.data["notes"]:
        scope.scrollback.note(note)
    for warning in result.data["warnings"]:
        scope.scrollback.warn(warning)
    return str(result.data["prompt"])


def _changes(change: Rewound, width: int) -> list[str]:
    warnings = [f"{path} is left alone: {change.reasons[path]}." for path in change.skipped]
    warnings += change.notes
    listed = [
        f"{path}: {remark}" for path, remark in _remarks(change).items() if remark != "restore"
    ]
    warnings += listed[:MOST_LISTED]
    if len(listed) > MOST_LISTED:
        warnings.append(f"And {len(listed) - MOST_LISTED:,} more like these.")
    rows = style.hang("", [style.yellow(style.label(text)) for text in warnings], width)
    return rows + (blocks.diff(change.diff, True, width) or [style.dim("No file would change.")])
