"""A running command and its output, in flat memory however much it prints."""

from __future__ import annotations

import asyncio
import codecs
import os
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from wirecode.core.actions import Display
from wirecode.host.base import Process
from wirecode.tools.noise import Excerpt, VirtualScreen, without_escapes
from wirecode.tools.spool import Spool

if TYPE_CHECKING:
    from wirecode.tools.keyboard import Keyboard

ROOM = 30_000  # characters of output in a result, unless the window is small
RECENT_CHARS = 1_000_000  # how far back `since` can see
LIVE_CHARS_PER_SECOND = 100_000
LONGEST_KEY = 4096
COLOURED_CHARS = 20_000  # at the end of the output, whose colours are kept


class Mark(Struct, frozen=True):
    """A moment in a command's output."""

    final: int = 0  # how many characters could no longer change
    draft: str = ""  # what followed them, and could still be redrawn


class Job:
    """Drains a process until it ends. What it keeps has no escapes, stale frames or known keys."""

    def __init__(
        self,
        process: Process,
        path: str,
        progress: Callable[[str], None],
        redact: Callable[[str], str],
        room: int = ROOM,
    ) -> None:
        self.path = path  # the spool file, on this machine; it exists after `keep`
        self.progress = progress
        self.keyboard: Keyboard | None = None  # if it has a terminal
        self.typed = ""  # the last input
        self.typed_at = Mark()
        self.found_at: dict[str, Mark] = {}  # by the pattern that was waited for
        self._read_at = Mark()
        self._process = process
        self._redact = redact
        self._screen = VirtualScreen()
        self._held = ""  # an unfinished line: the next read may complete a key in it
        self._written = ""  # the end of the output as it came, from its first escape on
        self._now = Mark()
        self._recent: deque[str] = deque()
        self._recent_chars = 0
        self._excerpt = Excerpt(room)
        self._spool = Spool(path, room)
        self._second = self._allowance = 0
        self._task = asyncio.create_task(self._drain())

    @property
    def ended(self) -> bool:
        return self._task.done()

    def mark(self) -> Mark:
        return self._now

    def text(self) -> str:
        """All of the output if it is short; else the parts that matter and where the rest is."""
        return self._with_path(*self._excerpt.text(self._now.draft))

    def display(self, text: str) -> Display | None:
        """`text`, which is made of the output, in the command's own colours if it had any."""
        if not self._written:
            return None
        from wirecode.tools import colours

        coloured = colours.restored(text, self._written)
        return Display(coloured=coloured) if coloured != text else None

    def tail(self, chars: int) -> str:
        excerpt = Excerpt(3 * chars)
        excerpt.add(self.since(Mark()))
        return excerpt.text()[0][-chars:]

    def since(self, mark: Mark) -> str:
        """What has been printed or redrawn after `mark`, as far as it is remembered."""
        recent = "".join(self._recent)
        start = len(recent) - (self._now.final - mark.final)
        text = recent[max(start, 0) :] + self._now.draft
        if start < 0:
            return text
        if text.startswith(mark.draft):
            return text[len(mark.draft) :]
        same = os.path.commonprefix([text, mark.draft])  # noqa: RUF071
        return text[same.rfind("\n") + 1 :]

    def news(self, room: int) -> str:
        """The output that no earlier call of this has returned."""
        read_at = self._read_at
        self._read_at = self._now
        if read_at == Mark() and room >= self._excerpt.room:
            return self.text()
        excerpt = Excerpt(room)
        if (forgotten := self._now.final - read_at.final - self._recent_chars) > 0:
            excerpt.add(f"[{forgotten:,} characters left out]\n")
        excerpt.add(self.since(read_at))
        text, cut = excerpt.text()
        return self._with_path(text, cut or forgotten > 0)

    def send(self, keys: str) -> None:
        self._process.send(keys.encode())
        self.typed = keys
        self.typed_at = self._now
        self.found_at.clear()

    async def wait(self) -> int:
        """The exit status, once all output is in. Cancelling this leaves the command running."""
        return await asyncio.shield(self._task)

    async def pause(self, seconds: float, *others: asyncio.Future[Any]) -> None:
        """Wait that long, or less if the command or one of `others` ends."""
        ends = [self._task, *others]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def stop(self) -> None:
        await self._process.stop()
        await self.wait()

    def keep(self) -> None:
        """Start the spool file now."""
        self._spool.keep()

    def _with_path(self, text: str, cut: bool) -> str:
        if not cut:
            return text
        self.keep()
        flaw = self._spool.flaw or ""
        return f"[Shortened. The output is in {self.path}{flaw}]\n{text}"

    async def _drain(self) -> int:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while data := await self._process.read():
            self._take(decoder.decode(data))
            await asyncio.sleep(0)  # a flood must not starve the loop
        if rest := decoder.decode(b"", final=True):
            self._take(rest)
        return await self._process.wait()

    def _take(self, fresh: str) -> None:
        self._report(fresh)
        if self._written or "\x1b" in fresh:
            self._written = (self._written + fresh)[-COLOURED_CHARS:]
        text = self._redact(self._held + self._screen.feed(self._redact(fresh)))
        cut = max(text.rfind("\n") + 1, len(text) - LONGEST_KEY)
        final = text[:cut]
        self._held = text[cut:]
        draft = self._redact(self._held + self._screen.showing())
        self._now = Mark(self._now.final + len(final), draft)
        if "\b" in fresh:  # a live view knows only how to begin a line again
            self._report("\r" + draft.rpartition("\n")[2])
        self._spool.write(final, draft)
        if final:
            self._excerpt.add(final)
            self._recent.append(final)
            self._recent_chars += len(final)
            while self._recent_chars > RECENT_CHARS:
                self._recent_chars -= len(self._recent.popleft())

    def _report(self, text: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second = second
            self._allowance = LIVE_CHARS_PER_SECOND
        if text and self._allowance > 0:
            self._allowance -= len(text)
            self.progress(self._redact(without_escapes(text)))
