"""`/undo` and `/redo`, with a look at the files before anything changes."""

from functools import partial

from wirecode.core.text import counted
from wirecode.core.views import Rewound
from wirecode.tui import blocks, style
from wirecode.tui.actions import engine
from wirecode.tui.actions.previews import browse
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu

# Each with the word that tells the engine.
PARTS = {"The conversation and files": "", "The conversation": "conversation", "The files": "files"}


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
    if "files" not in text.lower():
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
    menu = Menu(title, [(name, "") for name in PARTS], partial(_changes, change))
    chosen = await scope.dialogs.choose(menu)
    return None if chosen is None else list(PARTS.values())[chosen]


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
    warnings = [f"{path} has changed since, and is left alone." for path in change.skipped]
    warnings += change.notes
    rows = style.hang("", [style.yellow(style.label(text)) for text in warnings], width)
    return rows + (blocks.diff(change.diff, True, width) or [style.dim("No file would change.")])
