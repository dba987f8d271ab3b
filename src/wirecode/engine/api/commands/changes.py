"""Commands that show changes to files, and bring in a worktree's."""

from wirecode.core import patches
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted, one_line
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope

MOST_LISTED = 50  # files
DIFF_USAGE = (
    "Use /diff, /diff TURNS, /diff working, /diff branch [BASE], /diff commit [SHA] or "
    "/diff worktree [NAME]."
)


async def diff(scope: CommandScope, text: str) -> CommandResult:
    which, rest = patches.selected(text or "0")
    if which is None or rest:
        raise WirecodeError("USAGE", f'"{one_line(text, 40)}" names no changes. {DIFF_USAGE}')
    found = await scope.changes.changes(which.of, turns=which.turns, ref=which.ref)
    if not found.files:
        nothing = f"Nothing has changed in {found.about}."
        if text in ("", "0"):
            nothing = "No finished turn has changed a file. /diff working shows what git sees."
        return CommandResult(text="\n".join([nothing, *found.notes]))
    rows = []
    for file in found.files[:MOST_LISTED]:
        size = "binary" if file.binary else f"+{file.added} −{file.removed}"
        status = f"renamed from {file.old_path}" if file.old_path else file.status
        rows.append((file.path, size if status == "modified" else f"{size}  {status}"))
    if len(found.files) > MOST_LISTED:
        rows.append((f"and {len(found.files) - MOST_LISTED:,} more", ""))
    return CommandResult(
        title=f"Changes in {found.about}: {patches.size(found)}",
        rows=rows,
        text="\n".join(found.notes),
        diff="".join(file.patch for file in found.files),
    )


async def merge(scope: CommandScope, text: str) -> CommandResult:
    words = text.split()
    names = [word for word in words if word != "--markers"]
    if len(names) > 1 or any(name.startswith("-") for name in names):
        raise WirecodeError("USAGE", "Use /merge [NAME] [--markers].")
    name = names[0] if names else None
    merged = await scope.changes.merge_worktree(name, markers="--markers" in words, prompt="")
    if merged.conflicts:
        lines = [f"Nothing was merged, because of {counted(len(merged.conflicts), 'conflict')}:"]
        lines += [f"  {path}: {why}" for path, why in merged.conflicts.items()]
        lines.append("With --markers, clashing lines are merged between conflict markers.")
        raise WirecodeError("CONFLICT", "\n".join(lines))
    if not merged.files:
        return CommandResult(text=f"{merged.into} has all of {merged.name}'s changes already.")
    lines = [f"Merged {counted(len(merged.files), 'file')} into {merged.into}, uncommitted:"]
    lines += [f"  {path}" for path in merged.files[:MOST_LISTED]]
    if len(merged.files) > MOST_LISTED:
        lines.append(f"  and {len(merged.files) - MOST_LISTED:,} more")
    if merged.marked:
        lines.append(f"Resolve the conflict markers in {', '.join(merged.marked)}.")
    if scope.workspace.config.checkpoints.enabled:
        lines.append("/undo takes the merge back.")
    return CommandResult(text="\n".join(lines))
