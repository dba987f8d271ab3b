"""A call as Claude Code would have named it, and the way back for input that a hook has changed."""

import posixpath

from wirecode.core.actions import Use
from wirecode.host.paths import expand_home
from wirecode.llm.messages import Json

_NAMES = {
    "FetchURL": ("WebFetch",),
    "TodoList": ("TodoWrite",),
    "ReadMediaFile": ("Read",),
    "Agent": ("Agent", "Task"),
}
_FILE = {"path": "file_path"}
_PARAMETERS = {
    "Read": _FILE | {"line_offset": "offset", "n_lines": "limit"},
    "ReadMediaFile": _FILE,
    "Write": _FILE,
    "Edit": _FILE,
}
# A hook that builds its input afresh cannot know of these, and dropping one changes the effect.
_OURS_ONLY = {"Bash": ("cwd", "type_into"), "Write": ("mode", "encoding"), "Edit": ("encoding",)}


def names(use: Use) -> tuple[str, ...]:
    """What a matcher is tried on. The first is the payload's `tool_name`."""
    return tuple(dict.fromkeys((*_NAMES.get(use.tool, ()), use.tool, *use.also)))


def tool_input(use: Use, cwd: str, home: str) -> Json:
    theirs = _PARAMETERS.get(use.tool, {})
    input = {theirs.get(key, key): value for key, value in use.arguments.items()}
    match use.tool, input:
        case _, {"file_path": str(path)} if theirs:
            input["file_path"] = posixpath.normpath(posixpath.join(cwd, expand_home(path, home)))
        case "Bash", {"timeout": int(seconds) | float(seconds)}:
            input["timeout"] = round(seconds * 1000)
        case "TodoList", {"todos": list(todos)}:
            input["todos"] = [_todo(todo) for todo in todos]
    return input


def _todo(todo: Json) -> Json:
    status = todo.get("status", "pending")
    return {"content": todo.get("title"), "status": "completed" if status == "done" else status}


def arguments(use: Use, input: Json) -> Json:
    """Our arguments for a changed `tool_input`."""
    ours = {theirs: key for key, theirs in _PARAMETERS.get(use.tool, {}).items()}
    changed = {ours.get(key, key): value for key, value in input.items()}
    if use.tool == "Bash" and isinstance(changed.get("timeout"), int | float):
        changed["timeout"] /= 1000
    unknown = _OURS_ONLY.get(use.tool, ())
    return {key: value for key, value in use.arguments.items() if key in unknown} | changed


def tool_response(use: Use, input: Json, text: str) -> object:
    match use.tool:
        case "Bash":
            return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
        case "Write" | "Edit":
            return {"filePath": input.get("file_path"), "success": True}
        case "Read":
            return {"type": "text", "file": {"filePath": input.get("file_path"), "content": text}}
        case name if name.startswith("mcp__"):
            return [{"type": "text", "text": text}]
    return {"content": [{"type": "text", "text": text}]}
