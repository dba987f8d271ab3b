"""Builds the parts of the UI and joins them."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from wirecode.sdk.harness import Harness
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.asks import Asks
from wirecode.tui.current import CurrentSession
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.draft import Draft
from wirecode.tui.focus import Focus
from wirecode.tui.frames import Frames
from wirecode.tui.history import History
from wirecode.tui.input import Input
from wirecode.tui.jobs import Refresh, UiJobs
from wirecode.tui.keys import Key
from wirecode.tui.screen import Screen
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.sender import Sender

ABSENT_S = 15  # without a key, in a terminal that does not report its focus
HUNG_UP = 129


class Ui:
    """Holds the parts for `launch`. No part is given the UI itself."""

    def __init__(self, harness: Harness, options: dict[str, Any], env: Mapping[str, str]) -> None:
        self.refresh = Refresh()
        self.scrollback = Scrollback()
        self.jobs = UiJobs(self.scrollback.fail, self.refresh)
        self.screen = Screen(env, self._press, lambda: self.jobs.quit(HUNG_UP))
        self.draft = Draft(History(harness.home, harness.cwd))
        dialogs = Dialogs(self.refresh.screen)
        self.current = CurrentSession(
            harness,
            options,
            scrollback=self.scrollback,
            dialogs=dialogs,
            jobs=self.jobs,
            refresh=self.refresh,
            notify=self._notify,
        )
        self.scope = ActionScope(
            harness=harness,
            env=env,
            current=self.current,
            dialogs=dialogs,
            scrollback=self.scrollback,
            screen=self.screen,
            jobs=self.jobs,
            restore_draft=self.draft.restore,
            drop_restored_draft=self.draft.drop_restored,
        )
        self.sender = Sender(self.scope)
        self._focus = Focus(dialogs, self.draft.editor, self._redraw)
        self._input = Input(
            self.scope, draft=self.draft, focus=self._focus, sender=self.sender, redraw=self._redraw
        )
        self.frames = Frames(
            self.screen,
            refresh=self.refresh,
            scrollback=self.scrollback,
            current=self.current,
            asks=Asks(self.current, dialogs=dialogs, jobs=self.jobs, notify=self._notify),
            dialogs=dialogs,
            focus=self._focus,
            input=self._input,
        )
        self._timer: asyncio.Handle | None = None

    def resized(self) -> None:
        self.sender.user_command.resize()
        self.refresh.screen()

    def _press(self, key: Key) -> None:
        self._input.press(key)

    def _redraw(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay, self.frames.draw)

    def _notify(self, text: str) -> None:
        if self.screen.focused is None:
            absent = time.monotonic() - self._focus.pressed > ABSENT_S
        else:
            absent = not self.screen.focused
        if absent:
            self.screen.notify(text)
