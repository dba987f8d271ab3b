"""Whether a key goes to a panel or to the draft."""

import time
from collections.abc import Callable

from wirecode.tui.dialogs import Dialogs
from wirecode.tui.editor import Editor
from wirecode.tui.keys import Key
from wirecode.tui.panels import Menu, Panel

PAUSE_S = 0.7
NOTICE_S = 0.4


class Focus:
    """Typing never answers a panel that came by itself.

    Such a panel waits for a pause in typing, and then for the reader to notice it.
    """

    def __init__(self, dialogs: Dialogs, editor: Editor, redraw: Callable[[float], None]) -> None:
        self.pressed = 0.0  # when a key last was
        self._dialogs = dialogs
        self._editor = editor
        self._redraw = redraw
        self._shown: Panel | None = None
        self._appeared = 0.0

    def panel(self) -> Panel | None:
        """The panel that is in front, if it is time to show it."""
        panel = next((each for each in self._dialogs.panels if not each.done.done()), None)
        if panel is not self._shown:
            pause = self.pressed + PAUSE_S - time.monotonic()
            if panel and panel.unbidden and pause > 0:
                self._redraw(pause)
                panel = None
            self._shown = panel
            self._appeared = time.monotonic()
        return panel

    def press(self, key: Key) -> Panel | None:
        """The panel that this key is for, if it is not for the draft."""
        self.pressed = time.monotonic()
        panel = self._shown
        if not (panel and panel.unbidden and not panel.done.done()):
            return self.panel()
        if self._meant_for_draft(key, panel):
            self._shown = None
        return self._shown

    def too_early(self, panel: Panel) -> bool:
        left = self._appeared + NOTICE_S - time.monotonic()
        if early := panel.unbidden and left > 0:
            self._redraw(left)
        return early

    def _meant_for_draft(self, key: Key, panel: Panel) -> bool:
        if self.too_early(panel) and (self._editor.text or key.name == "enter"):
            return True
        if not isinstance(panel, Menu) or panel.search:
            return False
        if key.text == " ":
            return bool(self._editor.text) and not panel.several
        return key.name == "paste" or key.text.isalpha()
