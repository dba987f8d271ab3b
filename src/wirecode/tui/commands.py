"""What the terminal adds to the engine's slash commands."""

from collections.abc import Sequence

from wirecode.core.views import CommandInfo

# Those that only a terminal can do, and those that it offers before there is a session.
OWN = (
    CommandInfo("help", "list the commands and keys"),
    CommandInfo("model", "switch the model, or add one", aliases=("provider",)),
    CommandInfo("login", "log in to a provider, or paste its key"),
    CommandInfo("logout", "log out of a provider"),
    CommandInfo("new", "start a new session", aliases=("clear",)),
    CommandInfo("sessions", "open another session", aliases=("resume",)),
    CommandInfo("sandbox", "run commands in a sandbox, where they need not ask"),
    CommandInfo("copy", "copy the last answer, or its last code block", words=("code",)),
    CommandInfo("detach", "leave, and let the turn go on in the background"),
    CommandInfo("web", "open this session in a browser too"),
    CommandInfo("exit", "leave; the session can be resumed", aliases=("quit", "q")),
)

# Each names a function `(scope, argument)` in `actions/`, imported on first use. Any other
# command goes straight to the engine.
ACTIONS = {
    "help": "reports.help",
    "model": "settings.model",
    "login": "logins.login",
    "logout": "logins.logout",
    "new": "sessions.new",
    "sessions": "sessions.switch",
    "sandbox": "setup.sandbox",
    "copy": "reports.copy",
    "exit": "sessions.leave",
    "detach": "detach.detach",
    "web": "web.web",
    "btw": "reports.btw",
    "diff": "changes.diff",
    "title": "settings.title",
    "add-dir": "settings.add_dir",
    "undo": "undo.undo",
    "redo": "undo.redo",
    "fork": "sessions.fork",
    "tasks": "reports.tasks",
    "mcp": "servers.status",
    "mcp-config": "servers.configure",
}


def with_own(of_engine: Sequence[CommandInfo]) -> list[CommandInfo]:
    """All that can be typed, with skills and prompts last."""
    own = {each.name for each in OWN}
    others = [each for each in of_engine if each.name not in own]
    return [*OWN, *others]


def find(commands: Sequence[CommandInfo], word: str) -> CommandInfo | None:
    """The command that `word`, with its slash, names. A skill or a prompt is none."""
    for command in commands:
        if not command.prompts and word.lower() in spellings(command):
            return command
    return None


def spellings(command: CommandInfo) -> list[str]:
    return [f"/{name}" for name in (command.name, *command.aliases)]
