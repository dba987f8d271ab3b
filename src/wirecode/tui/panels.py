"""Dialogs, which take the input's place until they have an answer."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache

from wirecode.core.figures import dotted
from wirecode.tui import style
from wirecode.tui.editor import Editor
from wirecode.tui.keys import Key
from wirecode.tui.style import Block, accent, dim, hang, label

View = tuple[list[str], tuple[int, int] | None]  # rows, and the cursor's row and column
Choice = tuple[str, str]  # a name, and a remark
PREVIEW_ROWS = 12
STEPS = {"up": -1, "ctrl-p": -1, "down": 1, "ctrl-n": 1}
_LEAPS = {"page-up": -10, "page-down": 10}


def listing(choices: Sequence[Choice], selected: int, width: int, height: int) -> list[str]:
    """The choices around the selected one, with their remarks in a column."""
    top = max(0, min(selected - height // 2, len(choices) - height))
    shown = [
        (style.fit(label(n), width * 2 // 3) if r else label(n), label(r))
        for n, r in choices[top : top + height]
    ]
    column = max((style.cells(name) for name, remark in shown if remark), default=0)
    rows = []
    for n, (name, remark) in enumerate(shown, top):
        remark = remark and " " * (column + 2 - style.cells(name)) + dim(remark)
        rows.append((accent(f"❯ {name}") if n == selected else f"  {name}") + remark)
    return rows


def _stacked(choices: Sequence[Choice], selected: int, width: int) -> list[str]:
    """The choices in full, each with its remark below it."""
    rows = []
    for n, (name, remark) in enumerate(choices):
        mark = "❯ " if n == selected else "  "
        paint = accent if n == selected else str
        rows += hang(paint(mark), [paint(label(name))], width)
        if remark:
            rows += hang("     ", [dim(label(remark, 1000))], width)
    return rows


class Panel:
    """A line of text to type, and the frame that `Menu` shares. `done` is set once."""

    hint = "Enter accepts · Esc cancels"
    previews = False  # the body follows the selection, so it goes below, and moves nothing

    def __init__(self, title: str, text: str = "", *, secret: bool = False) -> None:
        self.title = title
        self.editor = Editor(text)
        self._secret = secret
        self.body: Block = lambda _: []
        self.exits = ["enter"]  # the keys that accept it
        self.exit: str | None = None  # the key that closed it
        self.unbidden = False  # it appears by itself, perhaps while the user types
        self.done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def press(self, key: Key) -> None:
        if key.name in (*self.exits, "esc", "ctrl-c"):
            self.exit = key.name
            self.done.set_result(key.name in self.exits)
        else:
            self.editor.press(key)

    def controls(self, width: int, height: int) -> View:
        editor = Editor("•" * len(self.editor.value)) if self._secret else self.editor
        rows, (y, x) = editor.view(width - 2, height)
        return hang(accent("❯ "), rows, width), (y, x + 2)

    def view(self, width: int, height: int) -> View:
        head = [style.cyan("─" * width), *hang("", [style.bold(label(self.title, 2000))], width)]
        controls, cursor = self.controls(width, max(1, min(10, height // 2)))
        body = self.body(width)
        room = max(1, height - len(head) - len(controls) - 2)
        room = min(room, PREVIEW_ROWS) if self.previews else room
        if len(body) > room:
            more = f"  … {len(body) - room + 1} more rows · Ctrl-E shows all"
            body = [*body[: room - 1], style.yellow(more)]
        if self.previews:
            controls += ["", *body]
        elif body:
            head += [*body, ""]
        cursor = cursor and (cursor[0] + len(head), cursor[1])
        return [*head, *controls, dim(f"  {self.hint}")], cursor


class Menu(Panel):
    """Up to nine choices answer to a digit. More, or any with `search`, are filtered by typing."""

    nothing = "Nothing matches."

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        body: Block | None = None,
        *,
        selected: int = 0,
        search: bool = False,
        several: bool = False,
        unbidden: bool = False,
    ) -> None:
        super().__init__(title)
        self.body = lru_cache(1)(body or self.body)
        self.unbidden = unbidden
        self.search = search or len(choices) > 9
        self.ticked: set[int] = set()
        self.on_select: Callable[[int], object] = lambda _: None
        self.several = several
        self._at = selected  # among the matches
        self.offer(choices)
        verb = "tick" if several else "choose"
        digits = f"1-{len(choices)} {verb}" if len(choices) > 1 else None
        self.hint = dotted("Type to search" if self.search else digits, "↑↓ Enter", "Esc cancels")

    @property
    def selected(self) -> int:
        return self._matches[self._at]

    def offer(self, choices: Sequence[Choice]) -> None:
        """Show those of `choices` that match what has been typed."""
        self._choices = choices
        self._matches = list(range(len(choices)))
        for word in self.editor.value.casefold().split():
            self._matches = [n for n in self._matches if word in " ".join(choices[n]).casefold()]
        self._select(self._at)

    def _select(self, at: int) -> None:
        self._at = max(0, min(at, len(self._matches) - 1))
        if self._matches:
            self.on_select(self.selected)
        elif self.previews:
            self.body = lambda _: []

    def press(self, key: Key) -> None:
        digits = [str(n + 1) for n in self._matches] if not self.search else []
        if key.name in STEPS:
            self._select((self._at + STEPS[key.name]) % max(1, len(self._matches)))
        elif key.name in _LEAPS:
            self._select(self._at + _LEAPS[key.name])
        elif key.name == "text" and key.text in digits:
            self._at = digits.index(key.text)
            self.ticked ^= {self._at}
            if not self.several:
                self.done.set_result(True)
        elif key.text == " " and self.several:
            self.ticked ^= {self.selected}
        elif key.name in ("esc", "ctrl-c") or (key.name in self.exits and self._matches):
            super().press(key)
        elif self.search:
            self.editor.press(key)
            self._at = 0
            self.offer(self._choices)

    def controls(self, width: int, height: int) -> View:
        choices = []
        for n in self._matches:
            name, remark = self._choices[n]
            if self.several:
                name = f"[x] {name}" if n in self.ticked else f"[ ] {name}"
            choices.append((name if self.search else f"{n + 1}. {name}", remark))
        rows = listing(choices, self._at, width, height) or [dim(f"  {self.nothing}")]
        if not self.search:
            # What an answer means must be read to its end, if there is room.
            cut = any(style.cells(row) > width or "…  " in row for row in rows)
            whole = _stacked(choices, self._at, width) if cut and not self.previews else rows
            return whole if len(whole) <= 2 * height else rows, None
        (query,), (_, x) = self.editor.view(max(2, width - 10), 1)
        return [dim("  Search: ") + query, *rows], (0, x + 10)
