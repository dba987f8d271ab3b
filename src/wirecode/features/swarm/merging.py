"""What becomes of a child's worktree once it has reported."""

import asyncio
import posixpath
from typing import Literal

from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.text import clip
from wirecode.engine.feature import session_of
from wirecode.tools.base import Context, ToolError
from wirecode.tools.ports import MemberReport

LONGEST_LIST = 600  # characters of file names


class Merge(Struct, frozen=True):
    state: Literal["merged", "unchanged", "conflict", "unmerged"]
    text: str
    left_in: str | None = None  # the worktree, if it still holds work


async def settle(report: MemberReport, context: Context) -> Merge | None:
    """Only completed work is merged. Doing this again after a crash changes nothing twice."""
    if not report.assignment.merges:
        return None
    path = report.assignment.worktree
    is_there = await context.bare_host.stat(path) is not None
    if report.status != "completed":
        return Merge("unmerged", f"Its changes are only in {path}.", path) if is_there else None
    if not is_there:
        return Merge("merged", "Its changes, if any, were merged before an interruption.")
    merging = asyncio.ensure_future(_merge(path, context))
    try:
        return await asyncio.shield(merging)
    except (WirecodeError, ToolError, OSError) as error:
        return Merge("unmerged", f"Its changes are only in {path}. {error}", path)
    finally:
        await asyncio.wait([merging])  # no cancel may leave half of it in the workspace


async def _merge(path: str, context: Context) -> Merge:
    worktrees = session_of(context).workspace.worktrees(context.cwd)
    name = posixpath.basename(path)
    merged = await worktrees.merge(name, before_writing=context.services.before_writing)
    if merged.conflicts:
        causes = "; ".join(f"{file} ({why})" for file, why in merged.conflicts.items())
        text = f"Nothing of it was merged: {clip(causes, LONGEST_LIST)}. Its files are in {path}."
        return Merge("conflict", text, path)
    # They may be here already, by a merge before a crash or by another child's hand.
    files = merged.files or [file.path for file in (await worktrees.diff(name)).files]
    text = f"Merged: {clip(', '.join(files), LONGEST_LIST)}." if files else "It changed nothing."
    try:
        await worktrees.remove(name)
    except WirecodeError as error:  # as for ignored files of its own, which no merge takes
        text += f" {path} stays. {error}"
    return Merge("merged" if files else "unchanged", text)
