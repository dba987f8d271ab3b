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
