"""Input for a command that has a terminal, and the shell text by which the rules judge it."""

import re
import shlex

from wirecode.permissions.shell import Part, Script

KEYS = {"^C": "\x03", "^D": "\x04", "\x03": "\x03", "\x04": "\x04"}

_INTERPRETER = re.compile(
    r"i?python[\d.]*|i?pdb3?|pytest|node|deno|irb|ruby|php|lua|R|julia|ghci|gdb|lldb"
    r"|sqlite3|psql|mysql|duckdb"
)


class Keyboard:
    """How a terminal's command was started, and the input that later input builds on.

    Input is judged as the next line of that script, so it can do no more than a command could.
    """

    def __init__(self, command: str, cwd: str, unsandboxed: bool) -> None:
        self.cwd = cwd
        self.unsandboxed = unsandboxed
        self.judged: dict[str, str] = {}  # the script that each waiting call showed to the gate
        self._lines = [command]
        started = Script(command)
        program = "".join(_programs(started)[-1:])
        self._interpreter = None
        if _INTERPRETER.fullmatch(program) and not started.doubt:
            self._interpreter = program

    def script(self, keys: str) -> str:
        return "\n".join([*self._lines, self._as_shell(keys)])

    def remember(self, keys: str) -> None:
        """Keep input that changes what the next means: a new folder, or something unfinished."""
        line = self._as_shell(keys)
        script = Script(line)
        if script.doubt or {"cd", "pushd", "popd"}.intersection(_programs(script)):
            self._lines.append(line)

    def _as_shell(self, keys: str) -> str:
        if keys in KEYS:
            return ""
        line = keys.removesuffix("\n")
        if self._interpreter and Script(line).doubt:  # code in the interpreter's own language
            return f"{self._interpreter} -c {shlex.quote(line)}"
        return line


def _programs(script: Script) -> list[str]:
    return [step.name for step in script.steps if isinstance(step, Part)]
