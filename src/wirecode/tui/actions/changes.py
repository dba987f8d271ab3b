"""Showing a diff."""

import re
from functools import partial

from msgspec.structs import replace

from wirecode.tui import blocks
from wirecode.tui.actions import engine
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.pager import Pager


async def diff(scope: ActionScope, text: str) -> None:
    """The summary stays in the scrollback. A diff that is longer than the screen is paged."""
    result = await engine.result_of(scope, f"/diff {text}")
    _, height = scope.screen.size
    if result.diff.count("\n") <= height:
        return await engine.show(scope, result)
    await engine.show(scope, replace(result, diff=""))
    patches = re.split("(?m)^(?=diff --git )", result.diff)[1:]
    summary = partial(blocks.table, "Files", result.rows)
    await scope.dialogs.show(Pager(result.title, [summary, *(partial(_file, p) for p in patches)]))
    return None


def _file(patch: str, width: int) -> list[str]:
    return ["", *blocks.diff(patch, True, width)]
