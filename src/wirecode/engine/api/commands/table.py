"""The kernel's slash commands, a line each. Features bring their own."""

from importlib import import_module

from wirecode.core import patches
from wirecode.core import records as r
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.feature import Command

EFFORTS = ("off", "low", "medium", "high", "xhigh", "max")

HELP = CommandInfo("help", "list the commands")

# Each names a function `(scope, argument)` in a module of this package, imported on first use.
COMMANDS = {
    "settings.model": CommandInfo("model", "switch the model", aliases=("provider",)),
    "logins.login": CommandInfo("login", "log in to a provider"),
    "logins.logout": CommandInfo("logout", "log out of a provider"),
    "settings.effort": CommandInfo(
        "effort", "set how hard the model thinks", aliases=("thinking",), words=EFFORTS
    ),
    "settings.title": CommandInfo("title", "name this session", aliases=("rename",)),
    "undo.undo": CommandInfo("undo", "take back turns, with their changes to files"),
    "undo.redo": CommandInfo("redo", "take back the last undo"),
    "copies.fork": CommandInfo("fork", "go on in a copy of this session", words=("--worktree",)),
    "conversation.compact": CommandInfo("compact", "summarise the history; say what to keep"),
    "conversation.btw": CommandInfo("btw", "ask on the side, without touching the conversation"),
    "reports.usage": CommandInfo("usage", "tokens, cache hits and cost, by agent"),
    "reports.context": CommandInfo("context", "what fills the model's window"),
    "reports.status": CommandInfo(
        "status", "this session's settings and where it is stored", aliases=("version",)
    ),
    "settings.permission": CommandInfo(
        "permission", "choose when to ask", words=("manual", "edits", "yolo", "auto")
    ),
    "settings.yolo": CommandInfo(
        "yolo", "ask only for risky calls, or stop doing so", aliases=("yes",)
    ),
    "settings.auto": CommandInfo("auto", "never ask; deny rules still hold"),
    "tasks.tasks": CommandInfo("tasks", "read or stop background tasks"),
    "changes.diff": CommandInfo(
        "diff", "what this session, its last N turns or the branch changed", words=patches.KINDS
    ),
    "changes.merge": CommandInfo("merge", "bring a worktree's changes back", words=("--markers",)),
    "conversation.init": CommandInfo("init", "write an AGENTS.md for this project"),
    "copies.export": CommandInfo(
        "export", "write the session to a .md or .html file", aliases=("export-md",)
    ),
    "settings.add_dir": CommandInfo("add-dir", "widen the workspace by a folder"),
    "setup.reload": CommandInfo("reload", "read config, instructions, skills and plugins again"),
    "setup.config": CommandInfo("config", "where the settings are"),
    "setup.skills": CommandInfo("skills", "list the skills"),
    "setup.agents": CommandInfo("agents", "list the agent profiles"),
    "plugins.manage": CommandInfo(
        "plugins",
        "list, install and manage plugins",
        aliases=("plugin",),
        words=("list", "info", "install", "update", "enable", "disable", "remove", "marketplace"),
    ),
}

# The terminal UI does these itself. From any other client, they must not reach the model.
TERMINAL_ONLY = (
    "new",
    "clear",
    "sessions",
    "resume",
    "sandbox",
    "copy",
    "web",
    "detach",
    "exit",
    "quit",
    "q",
)


def kernel_commands(scope: CommandScope) -> list[Command]:
    def command(place: str, info: CommandInfo) -> Command:
        async def run(argument: str, attendance: r.Attendance) -> CommandResult:
            module, function = place.split(".")
            handler = getattr(import_module(f"{__package__}.{module}"), function)
            result: CommandResult = await handler(scope, argument)
            return result

        return Command(info, run)

    return [command(place, info) for place, info in COMMANDS.items()]
