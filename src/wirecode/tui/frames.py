"""Puts each frame together: what is printed, what is live, and the input or a panel below."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from wirecode.core.figures import dotted
from wirecode.tui import statusbar, style
from wirecode.tui.asks import Asks
from wirecode.tui.current import CurrentSession
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.focus import Focus
from wirecode.tui.input import Input
from wirecode.tui.jobs import Refresh
from wirecode.tui.screen import Screen
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

FRAME_S = 0.03
BUSY_FRAME_S = 0.1  # while something streams; keys are painted at once all the same
SPIN_S = 0.1
RESIZE_S = 0.3  # tmux tells a program its new size up to 0.25 s after it has rewrapped the rows


class Frames:
    """Blocks are rendered in a thread, so a key never waits for them, and none is dropped.

    Rows that are ready while another program has the terminal are printed when it comes back.
    """

    def __init__(
        self,
        screen: Screen,
        *,
        refresh: Refresh,
        scrollback: Scrollback,
        current: CurrentSession,
        asks: Asks,
        dialogs: Dialogs,
        focus: Focus,
        input: Input,
    ) -> None:
        self._screen = screen
        self._refresh = refresh
        self._scrollback = scrollback
        self._current = current
        self._asks = asks
        self._dialogs = dialogs
        self._focus = focus
        self._input = input
        self._live: list[str] = []
        self._rendering: asyncio.Future[None] | None = None
        self._unprinted: list[str] = []
        self._size = screen.size
        self._resizing: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        current = self._current
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(SPIN_S if self._spinner() else None):
                    await self._refresh.wanted.wait()
            self._refresh.wanted.clear()
            if await current.fetch_status():
                self._asks.follow()
            width, _ = self._screen.size
            if not current.working:
                self._scrollback.settle()
            current.transcript.advance(width)
            live = current.transcript.live(_now()) if current.working else []
            printed = self._scrollback.take()
            self._rendering = asyncio.ensure_future(self._render(printed, live, width))
            await asyncio.shield(self._rendering)
            self.draw()
            await asyncio.sleep(BUSY_FRAME_S if live else FRAME_S)

    async def _render(self, printed: list[Block], live: list[Block], width: int) -> None:
        """A block that is printed runs once, and before the live ones."""

        def render() -> tuple[list[str], list[str]]:
            return _rows(printed, width), _rows(live, width)

        rows, self._live = await asyncio.to_thread(render) if printed or live else ([], [])
        self._unprinted += rows

    def draw(self, printed: Sequence[str] = ()) -> None:
        self._unprinted += printed
        if not self._screen.ours or self._is_resizing():
            return
        width, height = self._screen.size
        status = self._current.status
        above = [row for line in self._live[-height:] for row in style.wrap(line, width, False)]
        above += self._spinner()
        if panel := self._focus.panel():
            rows, cursor = panel.view(width, height - 2)
            if self._focus.too_early(panel):
                rows[-1] = ""  # the keys are named once they all work
        else:
            place = dotted(self._current.place, self._current.branch)
            footer = statusbar.footer(status, place, width) if status else []
            rows, cursor = self._input.view(width, height, footer)
            above += self._pinned()
        self._screen.title(status.title if status and status.title else "Wirecode")
        every = [*above, "", *rows][1 - height :]
        if cursor:
            y, x = cursor
            cursor = (max(0, y + len(every) - len(rows)), x)
        self._screen.draw(self._unprinted, every, cursor)
        self._unprinted = []

    async def finish(self) -> None:
        """Print what is left, once `run` has been cancelled."""
        width, _ = self._screen.size
        if self._rendering:
            await asyncio.wait([self._rendering])
        self._scrollback.settle()
        await self._render(self._scrollback.take(), [], width)
        self._screen.draw(self._unprinted, [""], None)

    def _is_resizing(self) -> bool:
        """A frame that is drawn for the wrong width leaves rows behind, or erases printed ones."""
        if (size := self._screen.size) != self._size:
            self._size = size
            if self._resizing:
                self._resizing.cancel()
            self._resizing = asyncio.get_running_loop().call_later(RESIZE_S, self._resized)
        return self._resizing is not None

    def _resized(self) -> None:
        self._resizing = None
        self._refresh.screen()

    def _pinned(self) -> list[str]:
        rows = []
        if self._dialogs.panels:
            rows += ["", style.yellow("○ A question for you appears when you stop typing.")]
        if status := self._current.status:
            rows += statusbar.checklist(status.checklist, self._input.whole_checklist)
            rows += statusbar.queue(status)
        return rows

    def _spinner(self) -> list[str]:
        if wait := self._dialogs.wait:
            return statusbar.spinner(wait, _now())
        if not self._current.busy or self._asks.asking:
            return []
        transcript = self._current.transcript
        background = "Ctrl-B sends it to the background" if transcript.cards.command_runs else None
        hint = dotted("Esc interrupts", background)
        now = _now()
        return statusbar.spinner(transcript.wait(now), now, began=transcript.began, hint=hint)


def _now() -> int:
    return int(time.time() * 1000)


def _rows(blocks: list[Block], width: int) -> list[str]:
    return [row for block in blocks for row in block(width)]
