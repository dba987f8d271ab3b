"""What is ready to be printed above the live region."""

from collections import deque
from functools import partial

from wirecode.tui import blocks, style
from wirecode.tui.style import Block, Paint

MOST_FOLDED = 100


class Scrollback:
    """Each block is handed out once, in the order in which it was added."""

    def __init__(self) -> None:
        self.waiting: list[Block] = []
        self.folded: deque[tuple[str, Block]] = deque(maxlen=MOST_FOLDED)  # to be shown in full
        self.after_card = False  # the last block is a call's single row, which needs no gap

    def add(self, block: Block) -> None:
        self.waiting.append(block)
        self.after_card = False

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
