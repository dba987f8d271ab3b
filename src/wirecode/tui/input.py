"""What each key does, and how the input box looks."""

import os
import signal
import time
from collections.abc import Callable

from wirecode.core.text import counted
from wirecode.tui import attachments, style
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.completion import Completions
from wirecode.tui.draft import Draft
from wirecode.tui.focus import Focus
from wirecode.tui.keys import Key
from wirecode.tui.panels import STEPS, Menu, View, listing
from wirecode.tui.sender import Sender

TWICE_S = 1.0
MOST_COMPLETIONS = 8  # rows


class Input:
    """A key never waits: whatever takes time becomes a job."""

    def __init__(
        self,
        scope: ActionScope,
        *,
        draft: Draft,
        focus: Focus,
        sender: Sender,
        redraw: Callable[[float], None],
    ) -> None:
        self.whole_checklist = False
        self._scope = scope
        self._draft = draft
        self._editor = draft.editor
        self._focus = focus
        self._sender = sender
        self._redraw = redraw
        self._completions = Completions(draft.editor, scope.current, scope.jobs.spawn, redraw)
        self._armed: str | None = None  # the key that does more if it is pressed again

    def press(self, key: Key) -> None:
        again = self._armed == key.name and time.monotonic() - self._focus.pressed < TWICE_S
        self._armed = None
        panel = self._focus.press(key)
        width, _ = self._scope.screen.size
        if key.name == "ctrl-z":
            self._suspend()
        elif panel and key.name == "ctrl-e" and panel.body(width):
            self._scope.scrollback.add(panel.body)
            self._scope.dialogs.redraw()
        elif panel:
            panel.press(key)
        elif self._command_has_keys and key.name != "esc":
            self._sender.user_command.press(key)
        elif not self._completions.press(key):
            self._act(key, again)
            self._completions.update(dismissed=key.name in STEPS)
        self._redraw(0)

    @property
    def _command_has_keys(self) -> bool:
        """A draft that was begun before the command started keeps them."""
        return self._sender.user_command.listens and not self._editor.text

    def _act(self, key: Key, again: bool) -> None:
        current = self._scope.current
        spawn = self._scope.jobs.spawn
        editor = self._editor
        queue = current.status.queue if current.status else []
        match key.name:
            case "enter" if editor.before.endswith("\\"):
                editor.insert("\n", replacing="\\")
            case "shift-enter" | "alt-enter" | "ctrl-enter" | "ctrl-j":
                editor.insert("\n")
            case "enter" | "ctrl-s" if editor.text.strip():
                text = self._draft.take_command(self._sender.is_command) or self._draft.clear()
                spawn(self._sender.send(text, steer=key.name == "ctrl-s"))
            case "enter" if current.status and current.status.held:
                spawn(current.session.resume_queue())
            case "ctrl-s":
                spawn(self._sender.steer_with(queue))
            case "up" if queue and not editor.text:
                spawn(self._sender.take_back(queue[-1]))
            case name if name in STEPS:
                if not editor.change_row(STEPS[name]):
                    editor.set(self._draft.history.step(STEPS[name], editor.text))
            case "esc" | "ctrl-c" if current.working and not again:
                self._armed = "ctrl-c" if key.name == "ctrl-c" else None
                spawn(current.session.cancel(hold=True))
            case "esc" if again:
                spawn(self._sender.send("/undo"))
            case "ctrl-c" if editor.text:
                self._draft.clear()
            case "ctrl-c" | "ctrl-d" if again:
                self._scope.jobs.quit()
            case "esc" | "ctrl-c" | "ctrl-d" if not editor.text:
                self._armed = key.name
            case "shift-tab" if current.status:
                spawn(current.next_mode())
            case "ctrl-b" if current.busy:
                spawn(current.session.to_background())
            case "ctrl-t":
                self.whole_checklist = not self.whole_checklist
            case "ctrl-l":
                self._scope.screen.clear()
            case "ctrl-g":
                spawn(self._edit_outside())
            case "ctrl-v" | "alt-v":
                spawn(self._paste_image())
            case "ctrl-o":
                spawn(self._unfold())
            case "ctrl-r":
                spawn(self._search_history())
            case _:
                editor.press(key)

    async def _unfold(self) -> None:
        scrollback = self._scope.scrollback
        folded = list(reversed(scrollback.folded))
        menu = Menu("Show in full", [(title, "") for title, _ in folded], search=True)
        if (chosen := await self._scope.dialogs.choose(menu)) is not None:
            title, block = folded[chosen]
            scrollback.note(style.label(title), style.bold)
            scrollback.add(block)

    async def _search_history(self) -> None:
        entries = self._draft.history.entries
        menu = Menu("History", [(entry[:1000], "") for entry in entries], search=True)
        if (chosen := await self._scope.dialogs.choose(menu)) is not None:
            self._draft.restore(entries[chosen])

    async def _paste_image(self) -> None:
        from wirecode.sdk import desktop

        png = await desktop.pasted_image(self._scope.harness.home, self._scope.env)
        self._editor.insert(self._sender.images.add(png))

    async def _edit_outside(self) -> None:
        from wirecode.sdk import desktop

        scope = self._scope
        scope.screen.leave()
        try:
            self._editor.set(await desktop.edit(self._editor.value, scope.harness.home, scope.env))
        finally:
            scope.screen.enter()

    def _suspend(self) -> None:
        self._scope.screen.leave()
        os.killpg(0, signal.SIGTSTP)  # with any wrapper, or the shell would go on waiting for it
        self._scope.screen.enter()

    def view(self, width: int, height: int, footer: list[str]) -> View:
        if self._command_has_keys:
            hint = "Keys go to your command · Esc stops it · Ctrl-B returns to the input"
            rule = style.magenta("─" * width)
            return [rule, *map(style.dim, style.flow(hint, width)), rule, *footer], None
        rows, (y, x) = self._editor.view(width - 2, max(1, height // 3))
        if not self._editor.text:
            busy = self._scope.current.busy
            hint = "Queue a message" if busy else "Ask for anything; / lists commands"
            rows = [style.fit(style.dim(hint), width - 2)]
        if found := self._completions.found:
            room = max(1, min(MOST_COMPLETIONS, height // 3))
            footer = listing(found, self._completions.selected, width, room)
        elif self._armed and (left := self._focus.pressed + TWICE_S - time.monotonic()) > 0:
            action = "undo" if self._armed == "esc" else "exit"
            if action == "exit" and (tasks := self._scope.current.tasks_ending_with_us):
                action += f" and stop {counted(len(tasks), 'background task')}"
            footer = [style.yellow(f"  Press {self._armed.title()} again to {action}")]
            self._redraw(left)
        rule = self._rule_paint()("─" * width)
        box = [rule, *style.hang(style.accent("❯ "), rows, width), *self._attached(width), rule]
        return box + footer, (y + 1, x + 2)

    def _attached(self, width: int) -> list[str]:
        status = self._scope.current.status
        text = self._editor.text
        if not (status and text) or text.startswith("!"):
            return []
        found = attachments.found_in(text, None if status.ssh else status.cwd)
        names = style.label(", ".join(map(os.path.basename, found)))
        return (
            [style.fit(f"  {style.dim('attached:')} {style.cyan(names)}", width)] if found else []
        )

    def _rule_paint(self) -> style.Paint:
        if self._editor.text.startswith("!"):
            return style.magenta
        status = self._scope.current.status
        return style.cyan if status and status.plan else style.dim
