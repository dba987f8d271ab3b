"""The rules of one session, kept in step with the files that they come from."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from wirecode.config.files import line, mistake, read
from wirecode.config.rule_files import RuleFile
from wirecode.config.schema import Rule
from wirecode.core.errors import WirecodeError
from wirecode.host.base import Host, Stat
from wirecode.permissions.patterns import Pattern, read_pattern
from wirecode.permissions.rules import BoundRule

_QUOTED_WHOLE = r"""(["'`])[^"'`]*\*\1"""
_REGEX_CLASS = r"^[\w -]+\\[sb]"  # as in git\s+push
_LIST = r"^[\w-]+,|\*, "  # as in curl, wget
_SEVERAL = r"^[\w*]+[, ]+[A-Z]|\)[, ]+[A-Z]\w*\("  # as in Read,Edit


class ToolNames(Struct, frozen=True):
    """What a rule may call a tool."""

    own: dict[str, bool]  # each tool, and whether its calls have a subject to match
    meant: Callable[[str], tuple[str, ...]]  # the tools that another agent's name stands for


class RuleBook:
    """After the first reading it only tightens, so no command can edit its way past a rule.

    While a file cannot be read, it is in `unreadable`, and what it held before still binds.
    """

    def __init__(self, files: Sequence[RuleFile], tools: ToolNames) -> None:
        self.rules: list[BoundRule] = []
        self.unreadable: dict[str, str] = {}  # why, by path
        self.tool_names = tools.own.keys()
        self._files = files
        self._tools = tools
        self._seen: dict[str, Stat | None] = {}
        self._held: dict[str, dict[Rule, BoundRule]] = {}
        self._given: list[BoundRule] = []
        self._told: set[str] = set()

    def become(self, other: "RuleBook") -> None:
        """So that whoever holds this book follows the other's files and rules."""
        vars(self).update(vars(other))

    async def add(self, *, allow: Sequence[str], deny: Sequence[str], host: Host) -> None:
        """Take on the rules of one run. Nobody may read a warning, so a flaw is an error."""
        rules = [Rule("allow", text.strip()) for text in allow]
        rules += [Rule("deny", text.strip()) for text in deny]
        for rule in rules:
            source = f"--{rule.decision}"
            if re.search(_SEVERAL, rule.pattern):
                raise mistake(source, f"{rule.pattern} is several rules; give the flag for each")
            pattern = self._pattern(rule, source, bases=())
            if flaw := await self._flaw(pattern, host):
                raise mistake(source, f"the rule {rule.pattern} {flaw}")
            bound = BoundRule(rule.decision, pattern)
            self._given.append(bound)
            self.rules.append(bound)

    async def refresh(self) -> list[str]:
        """Read the files that have changed, for one stat each. Returns the new warnings."""
        warnings = []
        for file in self._files:
            try:
                warnings += await self._refresh(file)
                self.unreadable.pop(file.path, None)
            except WirecodeError as error:
                self._seen.pop(file.path, None)
                self._held.setdefault(file.path, {})
                self.unreadable[file.path] = str(error)
                warnings.append(f"{error}. Its rules are unknown, so calls ask until it is fixed.")
        self.rules = [rule for held in self._held.values() for rule in held.values()]
        self.rules += self._given
        new = [warning for warning in dict.fromkeys(warnings) if warning not in self._told]
        self._told.update(new)
        return new

    def amounts(self) -> dict[str, int]:
        """How many rules bind from each file that has any."""
        return {path: len(held) for path, held in self._held.items() if held}

    async def _refresh(self, file: RuleFile) -> list[str]:
        try:
            stat = await file.host.stat(file.path)
        except OSError as error:
            raise mistake(file.path, f"cannot be read: {error.strerror or error}") from None
        if file.path in self._seen and self._seen[file.path] == stat:
            return []
        data = await read(file.host, file.path) if stat else None
        rules, warnings = file.parse(data, file.path) if data else ([], [])
        before = self._held.get(file.path)
        held = {}
        for rule in rules:
            if rule.decision != "allow" or (file.may_allow and (before is None or rule in before)):
                pattern = self._pattern(rule, file.path, file.bases)
                held[rule] = BoundRule(rule.decision, pattern, rule.reason)
                if flaw := await self._flaw(pattern, file.host):
                    warnings.append(line(f"{file.path}: the rule {rule.pattern} {flaw}"))
        for rule, bound in (before or {}).items():
            if rule.decision != "allow" and rule not in held:
                held[rule] = bound
                gone = f"the rule {rule.pattern} is gone, but binds until the session is reopened"
                warnings.append(line(f"{file.path}: {gone}"))
        self._held[file.path] = held
        self._seen[file.path] = stat
        return warnings

    def _pattern(self, rule: Rule, source: str, bases: tuple[str, ...]) -> Pattern:
        try:
            written = read_pattern(rule.pattern)
        except ValueError as error:
            raise mistake(source, f"rule {rule.pattern}: {error}") from None
        foreign = [name for name in written.tools if not self._is_known(name)]
        also = tuple(tool for name in foreign for tool in self._tools.meant(name))
        return read_pattern(rule.pattern, also=also, bases=bases)

    def _is_known(self, name: str) -> bool:
        """A server's tools are only known once it runs, so any name for one is believed."""
        pattern = read_pattern(name)
        return name.lower().startswith(("mcp", "*")) or pattern.names(*self._tools.own)

    async def _flaw(self, pattern: Pattern, host: Host) -> str | None:
        """Why the rule would not match what its author must have meant."""
        if "\xa0" in pattern.text:
            return "cannot match: it has a no-break space; type it again"
        for name in pattern.tools:
            if not (self._is_known(name) or self._tools.meant(name)):
                return f"cannot match: {name} is not a tool (a command is written Bash(make *))"
        if pattern.negated or pattern.matches(""):
            return None
        if pattern.about_paths:
            return await _path_flaw(pattern, host)
        if not pattern.names(*(name for name, has in self._tools.own.items() if has)):
            return "cannot match: that tool takes no argument in a rule"
        return next(filter(None, (_subject_flaw(pattern, glob) for glob in pattern.globs)), None)


def _subject_flaw(pattern: Pattern, glob: str) -> str | None:
    if pattern.names("Bash"):
        if glob.startswith(("command:", "command=")) or re.fullmatch(_QUOTED_WHOLE, glob):
            return "cannot match: write the command alone, as in Bash(git push *)"
        if glob.startswith("^") or re.search(_REGEX_CLASS, glob):
            return "cannot match: it is a glob such as Bash(git push *), not a regular expression"
        if re.search(_LIST, glob):
            return "cannot match several commands that way: write them as {a,b}"
    elif pattern.names("FetchURL"):
        if not (pattern.by_domain or pattern.may_match("http")):
            return "cannot match: a URL starts with https://; a host is written domain:example.com"
    elif pattern.names("Grep") and glob.endswith("/**"):
        return f"is about the search pattern, not where it looks; for that, write Read({glob})"
    return None


async def _path_flaw(pattern: Pattern, host: Host) -> str | None:
    for glob in pattern.globs:
        if glob.startswith(("$", "%")):
            return "cannot match: variables are not expanded; ~ stands for your home"
        if glob.startswith(("'", '"')):
            return "cannot match: write the path without quotes"
        if ", " in glob or "|" in glob or glob.startswith(" "):
            return "cannot match several paths that way: write them as {a,b}"
        if any(after[:1].isalnum() for after in glob.split("\\")[1:]):
            return "cannot match: a backslash escapes, and / separates folders"
        if glob.endswith(":*"):
            return "cannot match: :* is for commands; a folder's contents are folder/**"
        top = glob.split("/")[1] if glob.startswith("/") else ""
        if top.replace(".", "").isalnum() and not await host.stat(f"/{top}"):
            return f"starts at /{top}, which does not exist; the project's own is ./{top}"
    return None
