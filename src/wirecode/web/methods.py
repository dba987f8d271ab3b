"""All that a page may call. Anything else is refused before it reaches the server."""

import inspect

from wirecode.rpc.methods import Method
from wirecode.web.backend import Backend
from wirecode.web.debugging import Debugging
from wirecode.web.files import Files
from wirecode.web.overview import Overview
from wirecode.web.push import Push
from wirecode.web.rendering import Rendering
from wirecode.web.setup import Setup

# Methods of the contract, which are passed on.
OF_APP = frozenset(
    {
        "close_session",
        "export_session",
        "fork_session",
        "login_begin",
        "login_cancel",
        "login_finish",
        "login_options",
        "models",
        "open_session",
        "schedule_list",
        "schedule_remove",
        "schedule_run",
        "search_sessions",
        "session_page",
    }
)
OF_SESSION = frozenset(
    {
        "answer",
        "approve",
        "branch",
        "cancel",
        "changes",
        "commands",
        "commit",
        "files",
        "items",
        "listen",
        "merge_worktree",
        "prompt",
        "recover",
        "redo",
        "reject",
        "reject_and_stop",
        "resume_queue",
        "revert_file",
        "rewind",
        "rewind_points",
        "run_command",
        "shell",
        "status",
        "steer",
        "to_background",
        "unqueue",
        "worktree",
    }
)
# Of `open_session`. Others could send a key to another server, or load programs.
OPTIONS = frozenset({"approvals", "questions", "cwd", "worktree"})

# The gateway answers these classes' public coroutines itself, each as `web.NAME`.
OWN = (Debugging, Files, Overview, Push, Rendering, Setup)


def own_methods(backend: Backend) -> dict[str, Method]:
    return {
        f"web.{name}": Method(handler)
        for part in OWN
        for name, handler in inspect.getmembers(part(backend), inspect.iscoroutinefunction)
        if not name.startswith("_")
    }
