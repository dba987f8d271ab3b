"""How models that were trained on other agents call the file, shell and task tools."""

import json
import re
import shlex
from contextlib import suppress
from typing import Any

from wirecode.core.actions import Use
from wirecode.llm.messages import Json
from wirecode.tools.base import Dialect

PATH = ("file_path", "file", "filename", "absolute_path", "target_file")
FOLDER = ("dir_path", "directory", "dir", "folder", "target_directory")
OLD = ("old_str", "old_text", "old", "search")
NEW = ("new_str", "new_text", "new", "replace", "replacement")
REMARKS = ("description", "explanation", "instruction", "justification", "task_progress")
_TASK_ID = ("id", "bash_id", "shell_id", "session_id")
EDITORS = ("str_replace_editor", "str_replace_based_edit_tool", "text_editor")
_SHELLS = re.compile(r"(?:/bin/|/usr/bin/)?(?:ba)?sh")
_RUN_FLAGS = (["-c"], ["-lc"], ["-l", "-c"])
_LONGEST_BACKGROUND_S = 86_400


def _take(arguments: Json, name: str, kind: Any) -> Any:
    """Remove a foreign field and return it, or None. Raises if it is not of `kind`."""
    value = arguments.pop(name, None)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"`{name}` has a value of the wrong type")
    return value


def _put(arguments: Json, name: str, value: Any, source: str) -> None:
    """Set a field to what the foreign field `source` implies."""
    if arguments.setdefault(name, value) != value:
        raise ValueError(f"`{source}` and `{name}` disagree; give only `{name}`")


def _read(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    # Anthropic's editor is three tools under one name.
    match arguments.pop("command", None) or "view":
        case "create":
            return Use("Write", arguments)
        case "str_replace":
            return Use("Edit", arguments if "new_str" in arguments else _deleting(arguments))
        case "view":
            _line_range(arguments)
            return Use(use.tool, arguments)
        case other:
            raise ValueError(f"there is no command {other!r}; use Read, Write or Edit")


def _deleting(arguments: Json) -> Json:
    return {"new_str": ""} | arguments if "old_str" in arguments else arguments


def _line_range(arguments: Json) -> None:
    if span := _take(arguments, "view_range", list):
        if len(span) != 2:
            raise ValueError("`view_range` must be a first and a last line")
        _put(arguments, "line_offset", span[0], source="view_range")
        _put(arguments, "end_line", span[1], source="view_range")
    first = arguments.get("line_offset") or 1
    last = _take(arguments, "end_line", int)
    if last not in (None, -1) and isinstance(first, int):
        if not 1 <= first <= last:
            raise ValueError(f"lines {first} to {last} are no range")
        _put(arguments, "n_lines", last - first + 1, source="end_line")


def _write(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    if (append := _take(arguments, "append", bool)) is not None:
        _put(arguments, "mode", "append" if append else "overwrite", source="append")
    return Use(use.tool, arguments)


def _edit(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    if arguments.get("edits") or arguments.get("diff"):
        return Use("MultiEdit", arguments)
    # Any other count is a condition that Edit cannot check, so it stays an unknown field.
    if arguments.get("expected_replacements") == 1 and not arguments.get("replace_all"):
        del arguments["expected_replacements"]
    return Use(use.tool, arguments)


def _grep(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    if (sensitive := _take(arguments, "case_sensitive", bool)) is not None:
        _put(arguments, "-i", not sensitive, source="case_sensitive")
    if (regex := _take(arguments, "is_regexp", bool)) is not None:
        _put(arguments, "literal", not regex, source="is_regexp")
    if _take(arguments, "literal", bool) and isinstance(pattern := arguments.get("pattern"), str):
        arguments["pattern"] = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", pattern)
    # Other agents' searches show lines, and so does any search that asks for lines around them.
    if written != "grep" or any(map(arguments.get, ("-A", "-B", "-C"))):
        arguments.setdefault("output_mode", "content")
    return Use(use.tool, arguments)


def _bash(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    _timeout(arguments)
    if isinstance(argv := _decoded(arguments.get("command")), list):
        arguments["command"] = _command_line(argv)
    if isinstance(command := arguments.get("command"), str) and "*** Begin Patch" in command:
        from wirecode.tools.patch import in_command

        if patch := in_command(command, str(arguments.get("cwd") or "")):
            return Use("apply_patch", {"input": patch})
    return Use(use.tool, arguments)


def _decoded(command: Any) -> Any:
    """The list that a command was before it was encoded. `[ "a" ]` is the shell's own test."""
    if isinstance(command, str) and re.match(r'\s*\[(?:"|\s+"[^"]*",)', command):
        with suppress(ValueError, RecursionError):
            return json.loads(command)
    return command


def _command_line(argv: list[Any]) -> str:
    if not all(type(word) in (str, int) for word in argv):
        raise ValueError("`command` must be a string")
    match [str(word) for word in argv]:
        case [shell, *flags, script] if _SHELLS.fullmatch(shell) and flags in _RUN_FLAGS:
            return script
        case [line]:
            return line
        case words:
            if operators := {"|", "&&", "||", ">", ">>", "<", "2>&1"}.intersection(words):
                raise ValueError(f"{min(operators)} in a list has two meanings; send one string")
            return shlex.join(words)


def _wait(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    _timeout(arguments)
    return Use(use.tool, arguments)


def _timeout(arguments: Json) -> None:
    timeout = arguments.get("timeout")
    background = bool(arguments.get("run_in_background"))
    if isinstance(timeout, int | float) and _is_milliseconds(timeout, background):
        arguments["timeout"] = timeout / 1000
    if (milliseconds := _take(arguments, "timeout_ms", int | float)) is not None:
        _put(arguments, "timeout", milliseconds / 1000, source="timeout_ms")


def _is_milliseconds(timeout: float, background: bool) -> bool:
    """A timeout that the tool allows in seconds is never read any other way."""
    if background:
        return timeout > _LONGEST_BACKGROUND_S
    # 1800 and 3600 are round as seconds and odd as milliseconds. 3000 is round as both.
    whole_minutes = timeout % 60 == 0 and timeout % 500 != 0
    return timeout >= 1000 and not whole_minutes


def _task_output(use: Use, written: str) -> Use:
    arguments = dict(use.arguments)
    if _take(arguments, "block", bool):
        return Use("WaitFor", arguments)
    arguments.pop("timeout", None)  # it only limits the wait
    return Use(use.tool, arguments)


DIALECTS = {
    "Read": Dialect(
        names=("read_file", "view", "view_file", "open_file", "cat", *EDITORS),
        fields={
            "path": PATH,
            "line_offset": ("offset", "start_line", "line_start", "start"),
            "n_lines": ("limit", "num_lines", "max_lines", "line_count"),
            "end_line": ("line_end", "end"),
        },
        foreign={"end_line": "integer", "view_range": "array"},
        ignored=REMARKS,
        adapt=_read,
    ),
    "Write": Dialect(
        names=("write_file", "write_to_file", "create_file"),
        fields={"path": PATH, "content": ("contents", "text", "file_text", "file_content")},
        foreign={"append": "boolean"},
        ignored=(*REMARKS, "line_count"),
        adapt=_write,
    ),
    "Edit": Dialect(
        names=("edit_file", "replace", "str_replace", "search_replace", "replace_string_in_file"),
        fields={
            "path": PATH,
            "old_string": OLD,
            "new_string": NEW,
            "replace_all": ("allow_multiple",),
        },
        foreign={"expected_replacements": "integer"},
        ignored=REMARKS,
        adapt=_edit,
    ),
    "Grep": Dialect(
        names=("grep_search", "grep_files", "search_files", "search_file_content", "rg", "ripgrep"),
        fields={
            "pattern": ("regex", "query"),
            "path": (*PATH, *FOLDER),
            "glob": ("include", "include_pattern", "file_pattern"),
            "-i": ("ignore_case", "case_insensitive"),
            "-n": ("line_numbers",),
            "-A": ("after", "after_context"),
            "-B": ("before", "before_context"),
            "-C": ("context", "context_lines"),
            "head_limit": ("limit", "max_results", "total_max_matches"),
            "include_ignored": ("no_ignore", "include_ignored_files"),
            "literal": ("fixed_strings",),
        },
        values={"count_matches": ("count",), "files_with_matches": ("files",)},
        foreign={"case_sensitive": "boolean", "is_regexp": "boolean", "literal": "boolean"},
        ignored=REMARKS,
        adapt=_grep,
    ),
    "Glob": Dialect(
        names=("find", "find_files", "file_search", "glob_file_search"),
        fields={
            "pattern": ("glob", "glob_pattern", "query"),
            "path": FOLDER,
            "head_limit": ("limit", "max_results"),
        },
        ignored=REMARKS,
    ),
    "Bash": Dialect(
        names=(
            "shell",
            "shell_command",
            "local_shell",
            "exec_command",
            "container.exec",
            "execute_bash",
            "execute_command",
            "run_command",
            "run_shell_command",
            "run_in_terminal",
            "run_terminal_cmd",
            "terminal",
        ),
        fields={
            "command": ("cmd", "script"),
            "cwd": ("workdir", "working_dir", "working_directory", *FOLDER),
            "timeout": ("timeout_s", "timeout_seconds"),
            "description": ("explanation",),
            "run_in_background": ("background", "is_background", "async"),
            "unsandboxed": ("dangerously_disable_sandbox", "with_escalated_permissions"),
        },
        foreign={"timeout_ms": "number"},
        # Whether to ask is for the rules to say, and how much output to show for the window.
        ignored=(*REMARKS, "goal", "requires_approval", "yield_time_ms", "max_output_tokens"),
        adapt=_bash,
    ),
    "ReadMediaFile": Dialect(names=("view_image", "read_image"), fields={"path": PATH}),
    "WebSearch": Dialect(
        names=("google_web_search", "search_web"), fields={"query": ("q", "search_term")}
    ),
    "Skill": Dialect(
        names=("activate_skill", "use_skill"),
        fields={"skill": ("name", "skill_name", "command"), "args": ("arguments",)},
    ),
    "TaskOutput": Dialect(
        names=("BashOutput", "get_terminal_output", "read_bash"),
        fields={"task_id": _TASK_ID},
        foreign={"block": "boolean"},
        adapt=_task_output,
    ),
    "TaskStop": Dialect(names=("KillShell", "KillBash", "stop_bash"), fields={"task_id": _TASK_ID}),
    "WaitFor": Dialect(fields={"task_id": _TASK_ID}, foreign={"timeout_ms": "number"}, adapt=_wait),
}
