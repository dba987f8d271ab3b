"""The reply that is streaming."""

from functools import partial

from wirecode.core import items as i
from wirecode.tui import blocks, style
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

LIVE_LINES = 80


class StreamingReply:
    """Every part of its text is either live or in the scrollback, never both.

    Text stays live while it fits, so that a failed attempt can be withdrawn.
    """

    def __init__(self, scrollback: Scrollback) -> None:
        self.text = ""  # not printed yet
        self.thinking = ""
        self._printed = ""
        self._scrollback = scrollback

    def catch_up(self, item: i.Reply) -> None:
        self.text = item.text.removeprefix(self._printed)
        self.thinking = "" if self._printed else item.thinking

    def print_overflow(self, width: int, height: int) -> None:
        pieces = blocks.paragraphs(self.text)
        size = self.text.count("\n") + len(self.text) // width
        while len(pieces) > 1 and size > height // 2:
            piece = pieces.pop(0)
            size -= piece.count("\n") + len(piece) // width
            self._print_thinking()
            self._scrollback.add(partial(blocks.markdown, piece))
            self._printed += piece
        self.text = "".join(pieces)

    def finish(self, item: i.Reply) -> None:
        self.catch_up(item)
        self._print_thinking()
        if self.text.strip():
            self._scrollback.add(partial(blocks.markdown, self.text))

    def discard(self) -> None:
        if self._printed:
            self._scrollback.fail("The reply above broke off, and is discarded.")

    def live(self) -> list[Block]:
        live: list[Block] = []
        if self.thinking:
            live.append(partial(blocks.thinking if self.text else blocks.musing, self.thinking))
        if lines := self.text.splitlines(keepends=True):
            del lines[2:-LIVE_LINES]  # a long table or code block shows only its end anyway
            live.append(partial(blocks.markdown, "".join(lines)[-4 * blocks.LIVE_TEXT :]))
        return live

    def _print_thinking(self) -> None:
        if self.thinking.strip() and not self._printed:
            self._scrollback.add(partial(blocks.thinking, self.thinking))
            in_full = partial(blocks.note, self.thinking, style.aside, "∴ ")
            self._scrollback.folded.append((f"∴ {self.thinking[:300]}", in_full))
        self.thinking = ""
