"""What the user is typing, and where it goes when it is cleared."""

from wirecode.tui.editor import Editor
from wirecode.tui.history import History


class Draft:
    """No text is lost: a cleared one goes to the history, and a restored one replaces none."""

    def __init__(self, history: History) -> None:
        self.editor = Editor()
        self.history = history

    def clear(self) -> str:
        text = self.editor.value
        self.history.add(text)
        self.editor.set("")
        return text

    def restore(self, text: str) -> None:
        """Put `text` back, ahead of whatever has been typed since."""
        self.editor.set("\n".join(filter(None, (text, self.editor.text))))
