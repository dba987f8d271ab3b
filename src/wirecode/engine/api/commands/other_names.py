"""What other agents call our commands. A skill or a command of the same name always wins."""

ALIASES = {
    "usage": ("cost", "stats"),
    "undo": ("rewind", "checkpoint"),
    "permission": ("permissions", "approvals"),
    "tasks": ("bashes", "ps"),
    "compact": ("compress", "summarize"),
    "fork": ("branch",),
    "title": ("name",),
    "status": ("session",),
    "model": ("models",),
    "config": ("settings",),
    "btw": ("side",),
    "reload": ("reload-plugins",),
}

_NOT_HERE = "has no equal in Wirecode."
# Those that are no command here. Each gets this line, and is kept from the model.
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
