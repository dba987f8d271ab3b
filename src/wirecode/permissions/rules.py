"""The rules in force for one call, and what they say against a subject or a path."""

import posixpath
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wirecode.host.paths import within
from wirecode.permissions.patterns import (
    EDIT_FORMS,
    READ_TOOLS,
    WRITE_TOOLS,
    Pattern,
    exact,
    read_pattern,
)
from wirecode.permissions.places import Places

# "list" sees names but no content; "mention" is an argument that may or may not be a path.
Touch = Literal["list", "read", "mention", "write", "redirect"]


class Level(IntEnum):
    EDIT = 1  # asks in manual mode alone
    MANUAL = 2  # asks in edits mode too
    YOLO = 3  # asks in yolo mode too
    ALWAYS = 4  # asks, and is refused in auto mode
    DENY = 5


class Concern(Struct, frozen=True):
    """One reason not to simply run a call."""

    level: Level
    reason: str
    rule: str = ""  # the pattern that would settle it
    folder: str = ""  # the addition to the workspace that would settle it
    ruled: bool = False  # a deny or ask rule stands behind it


class BoundRule(Struct, frozen=True):
    """A rule as it was understood."""

    decision: Literal["allow", "ask", "deny"]
    pattern: Pattern
    reason: str = ""


class Rules:
    """Made afresh for each verdict, since `used` gathers what settled that one call."""

    def __init__(self, rules: Sequence[BoundRule], grants: Sequence[str], places: Places) -> None:
        self.places = places
        self.restricting = [(rule.pattern, rule) for rule in rules if rule.decision != "allow"]
        self.allowing = [rule.pattern for rule in rules if rule.decision == "allow"]
        self.allowing += map(read_pattern, grants)
        self.used: list[str] = []  # the allowing patterns that settled something
        self.questioned: set[str] = set()  # the paths that a rule or a guard spoke against
        self.targets: set[str] = set()  # real paths that a command is seen to write
        self.mentioned: set[str] = set()  # those, and others that it names and may change

    def note(self, touch: Touch, real: str) -> None:
        """Outside the workspace, a path that is merely mentioned is too likely somebody else's."""
        if touch in ("write", "redirect"):
            self.targets.add(real)
        if real in self.targets or (touch == "mention" and self.places.in_workspace(real)):
            self.mentioned.add(real)

    def allows(self, patterns: list[Pattern]) -> bool:
        self.used += [pattern.text for pattern in patterns[:1]]
        return bool(patterns)

    def against_path(self, tool: str, path: str, *, writes: bool) -> list[Concern]:
        concerns = [
            objection(rule, path)
            for pattern, rule in self.restricting
            if _binds(pattern, tool, writes) and self.places.covers(pattern, path, restricts=True)
        ]
        if concerns:
            self.questioned.add(path)
        return concerns

    def about_paths(self, *, reads: bool, writes: bool) -> dict[Pattern, BoundRule]:
        """The deny and ask rules that bind a command's reading, or its writing."""
        return {
            pattern: rule
            for pattern, rule in sorted(self.restricting, key=lambda each: each[1].decision)
            if (reads and _binds(pattern, "Bash", False))
            or (writes and _binds(pattern, "Bash", True))
        }

    def mountable(self) -> bool:
        """Whether the sandbox can enforce each path rule, and so stand in for an approval."""
        return all(pattern.mountable for pattern in self.about_paths(reads=True, writes=True))

    def unknown(self, why: str, settled_by: str, *, reads: bool, writes: bool) -> list[Concern]:
        """What stands against touching paths that cannot be told beforehand."""
        advice = "; name the files, or allow the command with a rule" if settled_by else ""
        return [
            Concern(
                Level.ALWAYS if rule.decision == "deny" else Level.YOLO,
                f"{why}, so the rule {pattern.text} cannot be checked{advice}",
                rule=settled_by,
                ruled=True,
            )
            for pattern, rule in self.about_paths(reads=reads, writes=writes).items()
        ]

    def path(self, tool: str, touch: Touch, path: str, *, confined: bool = False) -> list[Concern]:
        """What stands against touching a real path. A `confined` command is left to the sandbox."""
        places = self.places
        writes = touch in ("write", "redirect")
        concerns = self.against_path(tool, path, writes=writes)
        allowing = [
            pattern
            for pattern in self.allowing
            if _binds(pattern, tool, writes) and places.covers(pattern, path, restricts=False)
        ]
        verb = "writes" if writes else "reads"
        folder = ""
        outside = not places.in_workspace(path) and (writes or not within(path, places.spool))
        if touch != "list" and places.sensitive(path):
            level = Level.YOLO
            reason = f"{verb} {path}, which may hold secrets"
            allowing = [pattern for pattern in allowing if places.singles_out(pattern, path)]
        elif writes and places.control(path):
            level = Level.YOLO
            reason = f"writes {path}, which controls git or Wirecode"
            allowing = [pattern for pattern in allowing if places.singles_out(pattern, path)]
        elif confined or touch == "mention" or places.in_scratch(path):
            return concerns
        elif outside:
            level = Level.YOLO if writes else Level.MANUAL
            reason = f"{verb} {path}, outside the workspace"
            folder = posixpath.dirname(path)
            if writes and places.scratch and folder in ("/tmp", "/private/tmp"):
                reason += f" (temporary files go in {places.scratch})"
            allowing = [pattern for pattern in allowing if pattern.argument or not writes]
        elif touch == "redirect" or (writes and tool != "Bash"):
            level = Level.MANUAL if touch == "redirect" else Level.EDIT
            reason = f"writes {path}"
        else:
            return concerns
        if not self.allows(allowing):
            self.questioned.add(path)
            family = WRITE_TOOLS if writes else READ_TOOLS
            rule = exact(tool if tool in family else family[0], path)
            concerns.append(Concern(level, reason, rule=rule, folder=folder))
        return concerns


def objection(rule: BoundRule, subject: str) -> Concern:
    verb = "denies" if rule.decision == "deny" else "asks about"
    reason = f"the rule {rule.pattern.text} {verb} {subject}"
    if rule.reason:
        reason += f": {rule.reason}"
    return Concern(Level.DENY if rule.decision == "deny" else Level.YOLO, reason, ruled=True)


def doubted(concern: Concern, why: str) -> Concern:
    """An objection to what may not happen after all, which the user can therefore overrule."""
    level = min(concern.level, Level.ALWAYS)
    return replace(concern, level=level, reason=f"{why}, and {concern.reason}")


def _binds(pattern: Pattern, tool: str, writes: bool) -> bool:
    """A path rule binds every way to read, or to write. A bare one binds its tool and commands."""
    if not pattern.argument and tool != "Bash":
        return pattern.names(tool)
    if writes:
        return pattern.names(*WRITE_TOOLS) or bool(pattern.argument and pattern.names(*EDIT_FORMS))
    if tool == "Glob" and pattern.names("LS"):  # which is judged as Glob
        return True
    return pattern.names("Read") or (tool in READ_TOOLS and pattern.names(tool))
