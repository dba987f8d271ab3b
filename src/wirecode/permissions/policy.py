"""The verdict on one action, from the rules, the mode and where the action reaches."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from wirecode.core.actions import Action, Mode
from wirecode.core.text import one_line, printable
from wirecode.host.base import Host
from wirecode.permissions.book import RuleBook
from wirecode.permissions.patterns import READ_TOOLS, WRITE_TOOLS, Pattern, exact, head
from wirecode.permissions.places import Places, holding
from wirecode.permissions.rules import Concern, Level, Rules, objection

MAX_SUGGESTED = 8  # past this many rules, one for the exact command is easier to read

_ASKS_FROM = {"manual": Level.EDIT, "edits": Level.MANUAL, "yolo": Level.YOLO, "auto": Level.ALWAYS}


class Verdict(Struct, frozen=True):
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    rules: tuple[str, ...] = ()  # allowing all of these would let the action pass
    flag: str = ""  # what would let it pass in a run with nobody to ask
    offers_edits: bool = False  # edits mode would spare this question, or those that follow it


def reading(subject: str, paths: tuple[str, ...]) -> Action:
    """What the rules judge when something other than a call wants to see these files."""
    return Action(tool="Read", subject=subject, reads=paths)


def writing(paths: tuple[str, ...]) -> Action:
    """The same for changing them."""
    return Action(tool="Write", writes=paths)


class Policy:
    """Judges actions in one workspace. No verdict depends on an earlier one."""

    def __init__(
        self,
        book: RuleBook,
        host: Host,
        cwd: str,
        roots: Sequence[str],
        *,
        home: str,
        spool: str,
        sandboxed: bool,
        network: bool,
        guard: bool = True,
        scratch: str | None = None,
        projects: Sequence[str] = (),
    ) -> None:
        """`projects` are the project's root, the checkout it came from and the agent's worktree."""
        self.book = book
        self._guard = guard
        self._places = Places(
            host=host,
            cwd=cwd,
            roots=roots,
            home=home,
            spool=spool,
            scratch=scratch,
            projects=projects,
        )
        self._sandboxed = sandboxed
        self._network = network

    def use_scratch_of(self, sandbox: Host) -> None:
        self._places.scratch_host = sandbox

    def hidden(self, real_path: str) -> bool:
        """Whether a search or a mention must leave this file's content out."""
        places = self._places
        return places.sensitive(real_path) or any(
            places.covers(pattern, real_path, restricts=True) for pattern in self._denied_reads()
        )

    def maybe_hidden(self, folder: str, listed: str) -> list[str]:
        """Those of many paths below a real `folder`, each ended by a NUL, that may be `hidden`."""
        texts = self._places.telltales(folder, self._denied_reads())
        return listed.split("\0")[:-1] if "" in texts else holding(texts, listed)

    def _denied_reads(self) -> list[Pattern]:
        denied = (rule.pattern for rule in self.book.rules if rule.decision == "deny")
        return [pattern for pattern in denied if pattern.names("Read")]

    async def judge(
        self,
        action: Action,
        mode: Mode,
        grants: Sequence[str] = (),
        read_only: str | None = None,
        *,
        user_decides: bool = False,
    ) -> Verdict:
        """`grants` were approved for the session. `read_only` is why nothing may change.

        With `user_decides`, a command that is not seen to change anything is then asked about.
        """
        rules = await self._rules(grants)
        concerns = self._call(action, rules) + self._limits(action)
        if action.reads or action.writes or action.command or action.network or action.external:
            for problem in self.book.unreadable.values():
                concerns.append(Concern(Level.ALWAYS, f"some rules are unknown: {problem}"))
        effect = f"{action.tool} may change things" if action.writes or action.external else None
        is_certain = effect is not None
        if action.command:
            from wirecode.permissions.commands import CommandReview  # loads tree-sitter

            command = CommandReview(
                action.command,
                action.cwd or self._places.cwd,
                rules,
                confined=self._sandboxed and not action.unsandboxed and rules.mountable(),
                guard=self._guard,
            )
            concerns += await command.review()
            effect = effect or command.effect
            written = [path for path in rules.targets if not self._places.in_scratch(path)]
            is_certain = is_certain or command.destroys or bool(written)
        if read_only and effect:
            level = Level.ALWAYS if user_decides and not is_certain else Level.DENY
            concerns.insert(0, Concern(level, f"{read_only}, and {effect}"))
        if live := [concern for concern in concerns if concern.level >= _ASKS_FROM[mode]]:
            return _objection(live, mode, action)
        if concerns:
            return Verdict("allow", f"{mode} mode allows it")
        if rules.used:
            return Verdict("allow", _line(f"allowed by {', '.join(dict.fromkeys(rules.used))}"))
        return Verdict("allow", "it runs in the sandbox" if effect else "it changes nothing")

    async def masks(self, command: str, cwd: str) -> dict[str, Literal["hidden", "frozen"]]:
        """What the sandbox must hide or freeze for a command that has been let through."""
        from wirecode.permissions.commands import CommandReview
        from wirecode.permissions.masks import masks

        rules = await self._rules(())
        await CommandReview(command, cwd, rules, confined=True, guard=False).review()
        return await masks(rules)

    async def _rules(self, grants: Sequence[str]) -> Rules:
        rules = Rules(self.book.rules, grants, self._places)
        await self._places.resolve(p for p, _ in rules.restricting if p.about_paths)
        return rules

    def _call(self, action: Action, rules: Rules) -> list[Concern]:
        """What stands against the tool, its subject and the paths that it declares."""
        tool = action.tool
        subject = action.subject
        names = {tool}.union(*((use.tool, *use.also) for use in action.uses))

        def by_text(pattern: Pattern) -> bool:
            is_for_command = action.command and pattern.names("Bash")
            return not is_for_command and tool not in READ_TOOLS + WRITE_TOOLS

        concerns = [
            objection(rule, f"{tool} {subject}".strip())
            for pattern, rule in rules.restricting
            if pattern.names(*names)
            and (not pattern.argument or (by_text(pattern) and pattern.matches(subject)))
        ]
        for path in action.reads:
            concerns += rules.path(tool, "read", path)
        for path in action.writes:
            concerns += rules.path(tool, "write", path)
            if tool == "Edit":  # a miss shows the text around it
                concerns += rules.against_path("Read", path, writes=False)
        allowing = [p for p in rules.allowing if p.names(tool) and p.matches(subject)]
        if action.external and not rules.allows(allowing):
            concerns.append(Concern(Level.MANUAL, f"{tool} may change things", exact(tool, "")))
        # A blanket rule was not written with the cautioned case in mind.
        pointed = [
            p for p in allowing if not subject or (not p.negated and all(map(head, p.globs)))
        ]
        if action.caution and not rules.allows(pointed):
            concerns.append(Concern(Level.YOLO, action.caution, exact(tool, subject)))
        if action.confirm:
            concerns.insert(0, Concern(Level.YOLO, action.confirm))
        return concerns

    async def named_by(self, action: Action) -> tuple[set[str], set[str], bool]:
        """The real paths that a command's text says it may change, and those that it writes.

        Last comes whether it surely changes nothing but the latter.
        """
        from wirecode.permissions.commands import CommandReview

        rules = Rules((), (), self._places)
        cwd = action.cwd or self._places.cwd
        command = CommandReview(action.command, cwd, rules, confined=False, guard=False)
        await command.review()
        return rules.mentioned, rules.targets, command.only_redirects and not command.script.doubt

    def _limits(self, action: Action) -> list[Concern]:
        """The sandbox's limits, for tools that run in this process and not inside it."""
        places = self._places
        if action.network and not self._network:
            return [Concern(Level.DENY, "the sandbox allows no network")]
        if not self._sandboxed:
            return []
        barred = [path for path in action.reads + action.writes if places.private(path)]
        barred += [p for p in action.writes if places.control(p) or not places.in_workspace(p)]
        if barred:
            return [Concern(Level.DENY, f"the sandbox keeps {action.tool} from {barred[0]}")]
        return [Concern(Level.YOLO, "the command leaves the sandbox")] if action.unsandboxed else []


def _objection(concerns: list[Concern], mode: Mode, action: Action) -> Verdict:
    command = action.command
    worst = max(concerns, key=lambda concern: concern.level)
    reason = _line(worst.reason)
    if worst.level is Level.DENY or mode == "auto":
        return Verdict("deny", reason)
    rules = tuple(dict.fromkeys(concern.rule for concern in concerns))
    if "" in rules:
        rules = ()
    elif command and (exact("Bash", command) in rules or len(rules) > MAX_SUGGESTED):
        rules = (exact("Bash", command),)
    folders = dict.fromkeys(concern.folder for concern in concerns if concern.level is Level.YOLO)
    if worst.level is Level.ALWAYS:
        flags = []
    elif worst.level is Level.EDIT:
        flags = ["--permission-mode edits"]
    elif "" in folders or "/" in folders:
        flags = ["--auto"]
    else:
        import shlex

        flags = ["--yolo"] if mode != "yolo" else []
        flags += [f"--add-dir {shlex.quote(folder)}" for folder in folders]
    offers_edits = mode == "manual" and (worst.level is Level.EDIT or action.starts_edits)
    return Verdict("ask", reason, rules=rules, flag=" ".join(flags), offers_edits=offers_edits)


def _line(text: str) -> str:
    return printable(one_line(text, 500))
