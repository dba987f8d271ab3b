"""A menu with a preview of whatever is selected."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial

from wirecode.core.errors import WirecodeError
from wirecode.tui import blocks, style
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu


async def browse(
    scope: ActionScope, menu: Menu, preview: Callable[[int], Awaitable[style.Block]]
) -> int | None:
    selections: asyncio.Queue[int] = asyncio.Queue()

    async def follow() -> None:
        while True:
            selected = await selections.get()
            if selections.empty():
                try:
                    menu.body = lru_cache(1)(await preview(selected))
                except (WirecodeError, OSError) as error:
                    menu.body = partial(blocks.note, str(error), style.red, "✗ ")
                scope.dialogs.redraw()

    menu.previews = True
    menu.on_select = selections.put_nowait
    selections.put_nowait(menu.selected)
    following = scope.jobs.spawn(follow())
    try:
        return await scope.dialogs.choose(menu)
    finally:
        following.cancel()
