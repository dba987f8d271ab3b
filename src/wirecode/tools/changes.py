"""The last step of every tool that changes files: save them, and say what that broke."""

from collections.abc import Sequence

from wirecode.tools.base import Context
from wirecode.tools.textfile import Change


async def save(context: Context, changes: Sequence[Change]) -> str:
    """Write the files. Returns what to append to the tool's result; each note begins a line."""
    from wirecode.tools import syntax

    if context.config.checks:
        from wirecode.tools import checks

        found = await checks.around(context, changes, lambda: _write(context, changes))
    else:
        await _write(context, changes)
        found = []
    broken = [await syntax.broken_by(change, context) for change in changes]
    return "".join(f"\n{note}" for note in broken + found if note)


async def remove(context: Context, path: str) -> None:
    done = await context.host_of(path).run(["rm", "-f", "--", path], "/")
    if done.code:
        raise OSError(done.stderr.decode(errors="replace").strip())


async def _write(context: Context, changes: Sequence[Change]) -> None:
    """Removals come last, so that a crash in between loses nothing."""
    for change in sorted(changes, key=lambda change: change.removed):
        if change.removed:
            await remove(context, change.path)
        else:
            await context.host_of(change.path).write(change.path, change.new)
