"""Memory: notes on each project that outlast a session. It is an extension like any other."""

from wirecode.extensions import Wirecode
from wirecode.memory.commands import run_command
from wirecode.memory.notebook import Notebook

PROMPT_ROOM = 4000  # characters of the newest notes
FOUND_ROOM = 8000
INTRODUCTION = (
    "# Memory\n"
    "You keep notes on this project between sessions. Call Remember when the user asks you to "
    "remember something, corrects you, or states a lasting preference or decision. Leave out "
    "secrets and what the code already shows. Call Forget on a note that has become wrong. "
    "Notes are background that may be out of date; the user's words come first."
)


def setup(wirecode: Wirecode) -> None:
    notebook = Notebook(wirecode.home, wirecode.project)
    # Worked out once, since each change to the system prompt costs the provider's cache.
    section: str | None = None

    @wirecode.prompt_section
    def notes() -> str | None:
        nonlocal section
        if not notebook.is_on():
            return None
        section = section or _section(notebook.notes())
        return section

    @wirecode.tool(name="Remember", when=notebook.is_on)
    def remember(note: str) -> str:
        """Save one fact for later sessions, as a sentence that stands alone."""
        return "Saved." if notebook.add(note) else "That is noted already."

    @wirecode.tool(name="Forget", when=notebook.is_on)
    def forget(text: str) -> str:
        """Delete the one saved note that contains this text."""
        return f"Deleted: {notebook.remove(text)}"

    @wirecode.tool(name="Recall", read_only=True, when=notebook.is_on)
    def recall(query: str) -> str:
        """Search your saved notes by keywords."""
        found = _fitting(notebook.search(query), FOUND_ROOM)
        return "\n".join(f"- {note}" for note in found) or "No note matches."

    @wirecode.command
    def memory(text: str) -> str:
        """notes that outlast a session"""
        nonlocal section
        if text:  # the user has changed something
            section = None
        return run_command(notebook, text)


def _section(notes: list[str]) -> str:
    newest = _fitting(notes[::-1], PROMPT_ROOM)[::-1]
    lines = [INTRODUCTION]
    if newest:
        lines += ["", "Your notes:", *(f"- {note}" for note in newest)]
    if len(newest) < len(notes):
        lines.append(f"Older notes, which Recall finds: {len(notes) - len(newest)}.")
    return "\n".join(lines)


def _fitting(notes: list[str], room: int) -> list[str]:
    kept = []
    for note in notes:
        if len(note) + 3 <= room:
            room -= len(note) + 3
            kept.append(note)
    return kept
