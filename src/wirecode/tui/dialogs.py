"""How a job asks the user something, or says what it is waiting for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wirecode.tui.panels import Menu, Panel


class Dialogs:
    """A panel or a wait is listed for exactly as long as its job is waiting."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        self.panels: list[Panel] = []  # the oldest first
        self.redraw = redraw
        self._waits: dict[object, str] = {}

    @property
    def wait(self) -> str | None:
        """What the latest job to wait is waiting for."""
        return next(reversed(self._waits.values()), None)

    async def show(self, panel: Panel) -> bool:
        """Wait for the user to accept or cancel `panel`."""
        self.panels.append(panel)
        self.redraw()
        try:
            return await panel.done
        finally:
            self.panels.remove(panel)
            self.redraw()

    async def choose(self, menu: Menu) -> int | None:
        return menu.selected if await self.show(menu) else None

    async def enter(
        self, title: str, text: str = "", *, secret: bool = False, unbidden: bool = False
    ) -> str | None:
        panel = Panel(title, text, secret=secret)
        panel.unbidden = unbidden
        return panel.editor.value.strip() if await self.show(panel) else None

    @contextmanager
    def waiting(self, text: str) -> Iterator[Callable[[str], None]]:
        """Show a spinner with `text`. Yields how to change the text."""
        key = object()

        def say(news: str) -> None:
            if key in self._waits:
                self._waits[key] = news

        self._waits[key] = text
        self.redraw()
        try:
            yield say
        finally:
            del self._waits[key]
