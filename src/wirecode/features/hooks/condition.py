"""Whether a call is one that a hook's `Tool(pattern)` picks out."""

import posixpath
from collections.abc import Sequence

from wirecode.llm.messages import Json
from wirecode.permissions.patterns import read_pattern

_SUBJECTS = ("url", "query", "skill", "subagent_type", "pattern")


def holds(condition: str, names: Sequence[str], arguments: Json, cwd: str) -> bool:
    """Raises `ValueError` if the condition is no pattern."""
    pattern = read_pattern(condition.replace("**/", "*"))  # here `*` crosses folders by itself
    if not pattern.names(*names):
        return False
    if "Bash" in names:
        from wirecode.permissions.shell import Part, Script

        command = str(arguments.get("command", ""))
        script = Script(command)
        forms = (form for step in script.steps if isinstance(step, Part) for form in step.forms)
        commands = (" ".join(word.text for word in form) for form in forms)
        return bool(script.doubt) or pattern.matches(command, *commands)
    if pattern.about_paths:
        path = posixpath.join(cwd, str(arguments.get("file_path") or arguments.get("path") or "."))
        near = posixpath.relpath(path, cwd)
        return pattern.matches(path, near, f"./{near}", f"/{near}", posixpath.basename(path))
    return pattern.matches(*(str(arguments.get(key, "")) for key in _SUBJECTS))
