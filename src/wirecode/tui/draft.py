"""What the user is typing, and where it goes when it is cleared."""

from collections.abc import Callable

from wirecode.tui.editor import Editor
from wirecode.tui.history import History


class Draft:
    """No text is lost: a cleared one goes to the history, and a restored one replaces none."""

    def __init__(self, history: History) -> None:
        self.editor = Editor()
        self.history = history
        self._restored = ""

    def clear(self) -> str:
        text = self.editor.value
        self.history.add(text)
        self.editor.set("")
        self._restored = ""
        return text

    def restore(self, text: str) -> None:
        """Put `text` back, ahead of whatever has been typed since."""
        self.editor.set("\n".join(filter(None, (text, self.editor.text))))
        self._restored = text

    def take_command(self, is_command: Callable[[str], bool]) -> str | None:
        """A command that was typed straight after a restored text, which stays."""
        if not self._restored:
            return None
        before, restored, typed = self.editor.value.partition(self._restored)
        if before or not typed.strip() or not is_command(typed.split()[0]):
            return None
        self.editor.set(restored)
        self.history.add(typed.strip())
        return typed.strip()

    def drop_restored(self) -> None:
        """Clear a restored text that has not been edited."""
        if self._restored and self.editor.value == self._restored:
            self.clear()
