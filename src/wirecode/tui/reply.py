"""The reply that is streaming."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from wirecode.core import items as i
from wirecode.tui import blocks, style
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

if TYPE_CHECKING:
    from wirecode.tui.streaming import Stream


class StreamingReply:
    """Every part of its text is either live or in the scrollback, never both.

    Only blocks touch `_stream`. They run in their order, in the thread that renders.
    """

    def __init__(self, scrollback: Scrollback) -> None:
        self.text = ""
        self.thinking = ""
        self._scrollback = scrollback
        self._thought = 0  # characters of `thinking` that are printed
        self._shown = ("", 0)  # the text and the width of the latest frame
        self._stream: Stream | None = None

    def catch_up(self, item: i.Reply) -> None:
        self.text = item.text
        self.thinking = item.thinking or self.thinking  # an interrupted reply is stored without

    def advance(self, width: int) -> None:
        """Print what can no longer change. Call this before each frame."""
        if self.text.strip() and self._shown != (self.text, width):
            self._shown = (self.text, width)
            self._print_thinking()
            self._scrollback.add(partial(self._advance, self.text))

    def finish(self) -> None:
        self._print_thinking()
        if self.text.strip():
            self._scrollback.add(partial(self._finish, self.text))

    def discard(self) -> None:
        if self.text.strip():
            self._scrollback.add(self._disown)

    def live(self) -> list[Block]:
        if self.text.strip():
            return [lambda _: self._stream.live if self._stream else []]
        return [partial(blocks.musing, self.thinking)] if self.thinking else []

    def _print_thinking(self) -> None:
        if (text := self.thinking[self._thought :]).strip():
            self._scrollback.add(partial(blocks.thinking, text))
            in_full = partial(blocks.reasoning, text)
            self._scrollback.folded.append((f"∴ {blocks.unmarked(text[:300])}", in_full))
        self._thought = len(self.thinking)

    def _opened(self) -> Stream:
        from wirecode.tui.streaming import Stream

        self._stream = self._stream or Stream(blocks.ANSWER)
        return self._stream

    def _advance(self, text: str, width: int) -> list[str]:
        return self._opened().advance(text, width)

    def _finish(self, text: str, width: int) -> list[str]:
        return self._opened().finish(text, width)

    def _disown(self, width: int) -> list[str]:
        if not (self._stream and self._stream.printed):
            return []
        return blocks.note("The reply above broke off, and is discarded.", style.red, "✗ ", width)
