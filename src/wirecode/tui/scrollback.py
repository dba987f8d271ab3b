"""What is ready to be printed above the live region."""

from collections import deque
from functools import partial

from wirecode.tui import blocks, style
from wirecode.tui.style import Block, Paint

MOST_FOLDED = 100


class Scrollback:
    """Each block is handed out once, in the order in which it was added.

    The `growing` block comes after all that wait, and joins them when another is added.
    """

    def __init__(self) -> None:
        self.waiting: list[Block] = []
        self.growing: Block | None = None
        self.folded: deque[tuple[str, Block]] = deque(maxlen=MOST_FOLDED)  # to be shown in full

    def add(self, block: Block) -> None:
        self.settle()
        self.waiting.append(block)

    def settle(self) -> None:
        if self.growing:
            self.waiting.append(self.growing)
            self.growing = None

    def note(self, text: str, paint: Paint = style.dim, mark: str = "") -> None:
        self.add(partial(blocks.note, text, paint, mark))

    def announce(self, text: str) -> None:
        self.note(text, style.magenta, "● ")

    def warn(self, text: str) -> None:
        self.note(text, style.yellow, "! ")

    def fail(self, error: Exception | str) -> None:
        if isinstance(error, OSError) and error.filename:
            error = f"{error.filename}: {error.strerror}."
        self.note(str(error), style.red, "✗ ")

    def take(self) -> list[Block]:
        taken = self.waiting
        self.waiting = []
        return taken
