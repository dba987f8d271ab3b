"""`/memory`: shows the notes, edits them, and turns memory on and off."""

from wirecode.extensions import ToolError
from wirecode.memory.notebook import Notebook

USAGE = "on, off, add TEXT, edit NUMBER TEXT or forget NUMBER"


def run_command(notebook: Notebook, text: str) -> str:
    word, _, rest = text.partition(" ")
    rest = rest.strip()
    match word.lower():
        case "":
            return _show(notebook)
        case "on" if not rest:
            notebook.switch(on=True)
            return f"Memory is on. This project's notes are kept in {notebook.path}"
        case "off" if not rest:
            notebook.switch(on=False)
            return "Memory is off. The notes are kept, but no model is given them."
        case "add" if rest:
            said = "Saved." if notebook.add(rest) else "That is noted already."
            return said if notebook.is_on() else f"{said} Memory is off until /memory on."
        case "edit" if " " in rest:
            number, _, note = rest.partition(" ")
            return f"Replaced: {notebook.replace(_numbered(notebook, number), note)}"
        case "forget" if rest:
            note = _numbered(notebook, rest) if rest.isdecimal() else rest
            return f"Deleted: {notebook.remove(note)}"
    raise ToolError(f"it takes {USAGE}.")


def _show(notebook: Notebook) -> str:
    state = "Memory is on." if notebook.is_on() else "Memory is off; /memory on turns it on."
    notes = [f"{number}. {note}" for number, note in enumerate(notebook.notes(), 1)]
    if not notes:
        return f"{state} This project has no notes."
    return "\n".join([state, *notes, f"Edit {notebook.path}, or use /memory {USAGE}."])


def _numbered(notebook: Notebook, number: str) -> str:
    notes = {str(index): note for index, note in enumerate(notebook.notes(), 1)}
    if number not in notes:
        raise ToolError(f"there is no note {number}; /memory lists them.")
    return notes[number]
