"""Other agents' commands that are none here. Each gets a line, and is kept from the model."""

from collections.abc import Sequence

from wirecode.core.errors import WirecodeError
from wirecode.core.views import CommandInfo

_NOT_HERE = "has no equal in Wirecode."
ELSEWHERE = {
    "reset": "is /new here.",
    "continue": "is /sessions here.",
    "worktree": "is /fork --worktree here.",
    "stop": "is Esc here, or /tasks stop ID for a background task.",
    "todos": "is Ctrl-T here.",
    "mention": "is @ and a file's name here.",
    "hotkeys": "is /help here.",
    "tree": "is /undo, /redo and /fork here.",
    "share": "is /export here.",
    "doctor": "is `wirecode doctor` here, in a shell.",
    "import": "is `wirecode import` here, in a shell.",
    "hooks": "is [[hooks]] in config.toml here; /config shows where, and /reload applies it.",
    "theme": "is the variable WIRECODE_THEME here: auto, dark, light or plain.",
    "editor": "is the variable EDITOR here. Ctrl-G opens it.",
    "vim": f"{_NOT_HERE} Ctrl-G opens the draft in your editor.",
    "terminal-setup": "is not needed here. Ctrl-J makes a new line in every terminal.",
    "statusline": _NOT_HERE,
    "output-style": _NOT_HERE,
    "feedback": _NOT_HERE,
    "upgrade": _NOT_HERE,
    "ide": "is `wirecode acp` here, which an editor starts.",
}


def refuse(word: str, known: Sequence[CommandInfo]) -> None:
    """Unless a skill or a prompt has that name, perhaps after its plugin's."""
    name = word.removeprefix("/").lower()
    names = {each.name.lower().rpartition(":")[2] for each in known}
    if name in ELSEWHERE and name not in names:
        hint = "To send it as it is, put a space in front."
        raise WirecodeError("USAGE", f"/{name} {ELSEWHERE[name]} {hint}")
