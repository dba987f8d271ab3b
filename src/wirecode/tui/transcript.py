"""Shows one session's items: finished ones in the scrollback, and the others live."""

import math
from functools import partial

from wirecode.core import events as e
from wirecode.core import items as i
from wirecode.core.figures import amount, span
from wirecode.core.records import MAIN, Event
from wirecode.core.text import counted
from wirecode.tui import blocks, style
from wirecode.tui.cards import Cards
from wirecode.tui.reply import StreamingReply
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

NOTABLE_MS = 5000  # from which a turn's time is shown


class Transcript:
    """An item is printed once, when it is finished. Transient events only extend what is live."""

    def __init__(self, scrollback: Scrollback, cwd: str) -> None:
        self.cards = Cards(scrollback, self.shorten)
        self.answer = ""  # the latest
        self.began = 0  # when the turn did
        self._scrollback = scrollback
        self._cwd = cwd
        self._reply: StreamingReply | None = None
        self._phase: str | None = None
        self._retry: i.Retry | None = None  # while its delay lasts
        self._waiting_for: str | None = None
        self._checklist_changed = 0  # the `seq` at which it last did
        self._proposed: set[str] = set()  # the calls whose proposal has been printed

    def shorten(self, path: str) -> str:
        return path.removeprefix(f"{self._cwd}/")

    def wait(self, now: int) -> str:
        """What the turn is waiting for."""
        if (retry := self._retry) and (left := retry.time + retry.delay_ms - now) > 0:
            attempt = f"Attempt {retry.attempt + 1} of {retry.max_attempts}"
            return f"{attempt} starts in {span(math.ceil(left / 1000))}"
        if self._waiting_for:
            return f"Waiting for {self._waiting_for}"
        if running := self.cards.running:
            return f"Running {', '.join(running)}"
        return self._phase or ("Waiting for subagents" if self.cards.subagents else "Working")

    def advance(self, width: int) -> None:
        if self._reply:
            self._reply.advance(width)

    def live(self, now: int) -> list[Block]:
        reply = self._reply.live() if self._reply else []
        return self.cards.live(now) + reply

    def hear(self, event: Event) -> None:
        match event:
            case e.Notice(text):
                self._scrollback.warn(text)
            case e.AssistantDelta(text) if event.agent != MAIN:
                self.cards.activity[event.agent].write(text)
            case _ if event.agent != MAIN:
                pass
            case e.ThinkingDelta(text) if self._reply:
                self._reply.thinking += text
                self._phase = "Thinking"
            case e.AssistantDelta(text) if self._reply:
                self._reply.text += text
                self._phase = "Writing"
            case e.CallDelta(name):
                self._phase = f"Writing a call to {name}"
            case e.ToolProgress(call_id, text):
                self.cards.progress(call_id, text)
            case e.Waiting(text):
                self._waiting_for = text or None

    def show(self, item: i.AnyItem) -> None:
        if isinstance(item, i.Call) and item.proposal and item.id not in self._proposed:
            self._proposed.add(item.id)
            self._scrollback.add(partial(blocks.markdown, item.proposal))
        match item:
            case i.Notice():
                self._show_notice(item)
            case i.Subagent():
                self.cards.show_subagent(item)
            case _ if item.agent != MAIN:
                self.cards.show_inside(item)
            case i.TurnStart():
                self.began = item.time
                self._phase = "Preparing the request"
            case i.Prompt():
                self._show_prompt(item)
            case i.Reply():
                self._show_reply(item)
            case i.Retry():
                self._retry = item
                self._phase = "Trying again"
                self._scrollback.warn(f"{item.error.message.rstrip('.')}. Trying again.")
            case i.Call():
                self._show_call(item)
            case i.Shell():
                self.cards.show_shell(item)
            case i.Checklist():
                self._checklist_changed = item.updated
            case i.Compaction():
                self._show_compaction(item)
            case i.TurnEnd():
                self._show_end(item)
            case i.Rewound():
                turns = counted(len(item.turns), "turn")
                what = f"the files of {turns}" if item.files_only else turns
                self._scrollback.announce(f"{'Redid' if item.redo else 'Undid'} {what}.")

    def _show_notice(self, item: i.Notice) -> None:
        text = f"{item.title}: {item.text}" if item.title else item.text
        if item.level == "warning":
            self._scrollback.warn(text)
        elif item.level == "change":
            self._scrollback.announce(text)
        else:
            self._scrollback.note(text)

    def _show_prompt(self, item: i.Prompt) -> None:
        self._scrollback.add(partial(blocks.prompt, item.text))
        if item.media:
            row = style.dim(f"  with {counted(len(item.media), 'image')}")
            self._scrollback.add(lambda _: [row])

    def _show_reply(self, item: i.Reply) -> None:
        reply = self._reply or StreamingReply(self._scrollback)
        self._reply = reply if item.state == "streaming" else None
        match item.state:
            case "streaming":
                reply.catch_up(item)
                quiet = "Thinking" if item.thinking else "Waiting for the model"
                self._phase = "Writing" if item.text else quiet
            case "discarded":
                reply.discard()
            case "done":
                reply.catch_up(item)
                reply.finish()
                self._phase = None
                if item.text.strip():
                    self.answer = item.text
                if item.warning:
                    self._scrollback.warn(item.warning)

    def _show_call(self, item: i.Call) -> None:
        if item.state == "running":
            self._phase = None
        elif item.state in ("waiting", "asking"):
            self._phase = "Checking the calls"
        # What a call changes is logged right before its result.
        if item.state == "done" and item.updated == self._checklist_changed + 1:
            self.cards.drop(item)  # the pinned list shows what it did
        else:
            self.cards.show_call(item)

    def _show_compaction(self, item: i.Compaction) -> None:
        self._phase = "Compacting" if item.state == "running" else None
        if item.state == "done":
            summary = partial(blocks.markdown, item.summary)
            self._scrollback.folded.append(("The compaction's summary", summary))
            sizes = f"from {amount(item.tokens_before)} to {amount(item.tokens_after)} tokens"
            self._scrollback.note(f"Compacted {sizes} (Ctrl-O).")

    def _show_end(self, item: i.TurnEnd) -> None:
        self._retry = None
        if item.stopping:
            self._phase = "Finishing" if item.status == "completed" else "Stopping"
            return
        if self._reply:  # it was cut off, and what the user has seen of it stays
            self._reply.finish()
        self._reply = None
        self._phase = None
        self.cards.end_turn()
        if item.error:
            self._scrollback.fail(item.error.message)
        elif item.status == "cancelled":
            self._scrollback.warn(f"Stopped: {item.reason}.")
        elif self.began and (took := item.time - self.began) >= NOTABLE_MS:
            self._scrollback.note(f"Worked for {span(took / 1000)}", mark="  ")
