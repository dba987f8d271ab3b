"""Commands that take back what turns did."""

import asyncio
import re
import shlex

from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted, span
from wirecode.core.text import counted, one_line
from wirecode.core.views import Choice, CommandResult, Rewound
from wirecode.engine.api.commands.scope import CommandScope

MOST_NAMED = 20  # of the files in one line
USAGE = "Use /undo N, /undo N files or /undo N conversation. Add `only PATH...` to choose files."


async def undo(scope: CommandScope, text: str) -> CommandResult:
    """`/undo N` takes back both the conversation and the files, unless one of them is named.

    Paths after the word `only` are the only files that go back.
    """
    if not text:
        return await _points(scope)
    text, *chosen = re.split(r"(?i)\s+only\s+", text, maxsplit=1)
    number, *words = text.lower().split()
    turns = _turns(number)
    if words not in ([], ["files"], ["conversation"]):
        raise WirecodeError("USAGE", USAGE)
    try:
        paths = shlex.split(chosen[0]) if chosen else None
    except ValueError:
        raise WirecodeError("USAGE", "A quote around a path is not closed.") from None
    files = "conversation" not in words
    conversation = "files" not in words
    going_back = scope.undo.rewind(
        turns, files=files, conversation=conversation, dry_run=False, paths=paths
    )
    change = await asyncio.shield(going_back)  # a client that gives up must not cut it in half
    return _report(scope, "Undid" if conversation else "Undid the files of", change)


async def redo(scope: CommandScope, text: str) -> CommandResult:
    if text:
        raise WirecodeError("USAGE", "/redo takes back one undo at a time, and has no argument.")
    return _report(scope, "Redid", await asyncio.shield(scope.undo.redo(dry_run=False)))


def _turns(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text):
        raise WirecodeError("USAGE", f'"{one_line(text, 40)}" is not a number of turns.')
    return int(text)


async def _points(scope: CommandScope) -> CommandResult:
    choices = []
    for number, point in enumerate(await scope.undo.rewind_points(), 1):
        age = f"{span((scope.now() - point.time) / 1000)} ago"
        detail = dotted(age, "changed files" if point.changed_files else None)
        choices.append(Choice(one_line(point.prompt, 300), f"/undo {number}", detail))
    if not choices:
        raise WirecodeError("NOTHING_TO_UNDO", "There is nothing to undo.")
    return CommandResult(title="Go back to before…", choices=choices)


def _report(scope: CommandScope, did: str, change: Rewound) -> CommandResult:
    """`data` has the lines of the text by their kind, and the prompt that was taken back."""
    root = f"{scope.reports.kernel_status().cwd}/"

    def names(paths: list[str]) -> str:
        more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
        return ", ".join(path.removeprefix(root) for path in paths[:MOST_NAMED]) + more

    deleted = list(change.deleted)
    restored = sorted(set(change.restored).difference(deleted))
    notes = [
        f"{verb} {counted(len(paths), 'file')}: {names(paths)}"
        for verb, paths in (("Restored", restored), ("Deleted", deleted))
        if paths
    ]
    warnings = []
    for reason in dict.fromkeys(change.reasons.values()):
        left = [path for path in change.skipped if change.reasons[path] == reason]
        warnings.append(f"Left alone ({reason}): {names(left)}")
    warnings += change.notes
    return CommandResult(
        text="\n".join([f"{did} {counted(len(change.turns), 'turn')}.", *notes, *warnings]),
        data={"notes": notes, "warnings": warnings, "prompt": change.prompt},
    )
