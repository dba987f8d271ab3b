"""A panel for reading what does not fit on the screen."""

from functools import lru_cache

from wirecode.core.figures import dotted
from wirecode.tui import style
from wirecode.tui.keys import Key
from wirecode.tui.panels import Panel, View
from wirecode.tui.style import Block

LINES = {"up": -1, "k": -1, "down": 1, "j": 1, "enter": 1}
PAGES = {"page-up": -1, "b": -1, "page-down": 1, " ": 1}
HINT = "↑↓ Space b scroll · n p file · q closes"


class Pager(Panel):
    """Shows its sections one after the other. A section is drawn when it first comes into view."""

    def __init__(self, title: str, sections: list[Block]) -> None:
        super().__init__(title)
        self._sections = [lru_cache(1)(section) for section in sections]
        self._section = 0  # that has the top row
        self._row = 0
        self._width = 80
        self._height = 1

    def press(self, key: Key) -> None:
        name = key.text if key.name == "text" else key.name
        last = len(self._sections) - 1
        if name in ("q", "esc", "ctrl-c"):
            self.done.set_result(True)
        elif name in LINES:
            self._scroll(LINES[name])
        elif name in PAGES:
            self._scroll(PAGES[name] * self._height)
        elif name in ("n", "right"):
            self._go_to(min(self._section + 1, last))
        elif name in ("p", "left"):
            self._go_to(self._section if self._row else max(self._section - 1, 0))
        elif name in ("g", "home"):
            self._go_to(0)
        elif name in ("G", "end"):
            self._go_to(last)
            self._scroll(len(self._rows(last)) - self._height)

    def view(self, width: int, height: int) -> View:
        self._width = width
        self._height = max(1, height - 3)
        rows = self._ahead(self._height + 1)
        place = "end" if len(rows) <= self._height else f"{self._section + 1}/{len(self._sections)}"
        rows = (rows + [""] * self._height)[: self._height]
        head = [style.cyan("─" * width), style.bold(style.label(self.title))]
        return [*head, *rows, style.dim(f"  {dotted(place, HINT)}")], None

    def _rows(self, section: int) -> list[str]:
        return self._sections[section](self._width)

    def _ahead(self, most: int) -> list[str]:
        rows = self._rows(self._section)[self._row : self._row + most]
        for section in range(self._section + 1, len(self._sections)):
            if len(rows) >= most:
                break
            rows += self._rows(section)
        return rows[:most]

    def _go_to(self, section: int) -> None:
        self._section = section
        self._row = 0

    def _scroll(self, by: int) -> None:
        if by > 0:
            by = max(0, len(self._ahead(self._height + by)) - self._height)
        self._row += by
        while self._row < 0 and self._section:
            self._section -= 1
            self._row += len(self._rows(self._section))
        while self._section + 1 < len(self._sections) and self._row >= len(
            self._rows(self._section)
        ):
            self._row -= len(self._rows(self._section))
            self._section += 1
        self._row = max(0, self._row)
