"""What stands against a shell command: each part by the rules, and each path in view."""

import posixpath
import re
from collections import deque
from contextlib import suppress

from wirecode.core.text import one_line
from wirecode.host.base import Stat
from wirecode.host.paths import expand_home
from wirecode.permissions import programs
from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.patterns import alternatives, escape, exact, fits, is_literal, unescape
from wirecode.permissions.programs import ProgramUse
from wirecode.permissions.rules import Concern, Level, Rules, Touch, objection
from wirecode.permissions.shell import SHELLS, Part, Redirect, Script, is_system
from wirecode.permissions.words import MAX_PATH, UNKNOWN, Word

MAX_PATHS = 5000  # that one command names, after its wildcards are expanded
MAX_WALK = 5000  # entries checked in a folder that is searched or removed, nearest first
MAX_FOLDERS = 16  # that a command might be in after its `cd`s

_STREAM = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)|-?")
_HAS_VERBS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bun|deno|cargo|go|uvx?|pip3?|poetry|docker|kubectl|make|just|mvn"
    r"|gradlew?|dotnet|bundle|brew|apt(-get)?|systemctl|terraform|aws|gcloud"
    r"|python[\d.]*|node|ruby|perl|php|(ba|z|da)?sh|source|\."
)
_NO_PREFIX = re.compile(
    r"|rm|mv|dd|chmod|chown|p?kill|curl|wget|ssh|scp|sed|awk|find|eval|trap|env"
)


class CommandReview:
    """One command line under review."""

    def __init__(self, text: str, cwd: str, rules: Rules, *, confined: bool, guard: bool) -> None:
        self.text = text.strip()
        self.rules = rules
        self.host = rules.places.host
        self.confined = confined
        self.guard = guard
        self.script = Script(text)
        self.folders = [cwd]  # every folder that the next step may run in
        self.lost = False  # or else in one that cannot be told
        self.concerns: list[Concern] = []
        self.effect: str | None = None  # the first thing that keeps it from being plainly read-only
        self.restricting = [(p, rule) for p, rule in rules.restricting if p.names("Bash")]
        self.allowing = [pattern for pattern in rules.allowing if pattern.names("Bash")]
        self._paths = 0
        self._inert_repositories: set[str] = set()

    async def review(self) -> list[Concern]:
        for step in self.script.steps:
            await (self._redirect(step) if isinstance(step, Redirect) else self._part(step))
        if self.script.doubt:  # no rule can settle anything
            self.concerns = [Concern(c.level, c.reason) for c in self.concerns]
        elif self.rules.allows([p for p in self.allowing if p.literal and p.matches(self.text)]):
            self.concerns = [concern for concern in self.concerns if not concern.rule]
        for pattern, rule in self.restricting:
            if not pattern.negated and pattern.matches(self.text):
                self.concerns.append(objection(rule, _shown(self.text)))
        if self.script.doubt:
            self.effect = reason = f"the command cannot be analysed: {self.script.doubt}"
            if any(rule.decision == "deny" for _, rule in self.restricting):
                self.concerns.append(Concern(Level.ALWAYS, f"{reason}, and deny rules exist"))
            elif self.restricting or not self.confined:
                level = Level.YOLO if self.restricting else Level.MANUAL
                self.concerns.append(Concern(level, reason))
        return self.concerns

    async def _redirect(self, redirect: Redirect) -> None:
        for target in await self._expand(redirect.target):
            placed = await self._touch(
                "redirect" if redirect.writes else "read", target, ProgramUse()
            )
            if not placed or (redirect.writes and target != "/dev/null"):
                self.effect = self.effect or f"the command redirects to {redirect.target.raw}"
            if not placed and not self.confined:
                reason = f"where {redirect.target.raw} leads is only known when the command runs"
                self.concerns.append(Concern(Level.MANUAL, reason, exact("Bash", self.text)))

    async def _part(self, part: Part) -> None:
        words = part.forms[-1]
        args = [arg for word in words[1:] for arg in await self._expand(word)]
        use = ProgramUse(read_only=True) if part.inline else programs.use(part.name, args)
        placed = [await self._touch(touch, path, use) for touch, path in dict.fromkeys(use.paths)]
        inner_reads = (
            use.read_only
            and all(placed)
            and is_system(words[0].text)
            and UNKNOWN not in "".join(args)
            and not (part.name == "git" and await self._git_runs_programs(use))
        )
        read_only = inner_reads and part.bare == len(part.forms) - 1
        if not read_only:
            self.effect = self.effect or f"{_shown(_typed(part.forms[0]))} is not plainly read-only"
        if self.restricting:
            self._restrict(part)
        if not read_only and self.guard and (danger := await self._danger(part, args, use)):
            typed = [_typed(form) for form in part.forms[: part.bare + 1]]
            if not self.rules.allows([p for p in self.allowing if p.literal and p.matches(*typed)]):
                reason = f"{_shown(typed[0])} {danger}"
                self.concerns.append(Concern(Level.YOLO, reason, exact("Bash", self.text)))
        elif not (read_only or self.confined or self._allowed(part, inner_reads)):
            reason = f"{_shown(_typed(part.forms[0]))} is not plainly read-only"
            self.concerns.append(Concern(Level.MANUAL, reason, _suggestion(part, self.text)))
        if part.name in ("cd", "pushd", "popd"):
            await self._move(part, args)

    def _restrict(self, part: Part) -> None:
        spellings = [text for form in part.forms for text in _spellings(form)]
        starts = [text.partition(UNKNOWN)[0] for text in spellings[-3:] if UNKNOWN in text]
        shown = _shown(_typed(part.forms[0]))
        for pattern, rule in self.restricting:
            if pattern.negated:
                if not part.inline and pattern.matches(*map(_typed, part.forms[: part.bare + 1])):
                    self.concerns.append(objection(rule, shown))
            elif pattern.matches(*spellings):
                self.concerns.append(objection(rule, shown))
            elif any(map(pattern.may_match, starts)):
                level = Level.ALWAYS if rule.decision == "deny" else Level.YOLO
                reason = f"{shown} cannot be analysed, and may turn out to match {pattern.text}"
                self.concerns.append(Concern(level, reason))

    def _allowed(self, part: Part, inner_reads: bool) -> bool:
        """A rule for a wrapper, such as `sudo *`, does not vouch for the program inside it."""
        inner = _spellings(part.forms[-1])[:2]
        vouched = inner_reads or any(pattern.matches(*inner) for pattern in self.allowing)
        outer = [text for form in part.forms[: part.bare + 1] for text in _spellings(form)[:2]]
        program = escape(part.name)
        return self.rules.allows(
            [p for p in self.allowing if p.matches(*outer) and (vouched or program in p.argument)]
        )

    async def _danger(self, part: Part, args: list[str], use: ProgramUse) -> str | None:
        if part.name in SHELLS and self.script.doubt:
            names = {step.name for step in self.script.steps if isinstance(step, Part)}
            return "runs what it downloads" if names & {"curl", "wget"} else None
        names_file = False
        if part.name == "git" and "checkout" in args:
            paths = self._absolute(args[-1], use.folder)
            names_file = any([await self._stat(path) for path in paths])
        return programs.danger(part.name, args, names_file=names_file)

    async def _move(self, part: Part, args: list[str]) -> None:
        known = len(args) == 1 and args[0][:1] not in "-+" and part.runs != "repeatedly"
        targets = [posixpath.normpath(path) for path in self._absolute(args[0])] if known else []
        arrives = (
            part.runs == "surely" and len(part.forms) == 1 and is_system(part.forms[0][0].text)
        )
        for target in targets:
            stat = await self._stat(target)
            arrives = arrives and stat is not None and stat.kind == "dir"
        folders = list(dict.fromkeys(targets if arrives and targets else self.folders + targets))
        self.folders = folders[:MAX_FOLDERS]
        self.lost = self.lost or not targets or len(folders) > MAX_FOLDERS

    def _absolute(self, path: str, folder: str = "") -> list[str]:
        """Every place that `path` may mean; none if that cannot be told."""
        if UNKNOWN in path + folder or len(path) > MAX_PATH:
            return []
        if (path := expand_home(path, self.host.home)).startswith("/"):
            return [path]
        return [f"{base}/{path}" for base in (self._absolute(folder) if folder else self.folders)]

    async def _touch(self, touch: Touch, path: str, use: ProgramUse) -> bool:
        """Judge one path. False if it is not known where the path leads."""
        if _STREAM.fullmatch(path):
            return touch != "redirect" or path == "/dev/null"  # the others may reopen a file
        self._paths += 1
        if self._paths > MAX_PATHS:
            self.script.doubt = "it names too many files"
            return False
        places = self._absolute(path, use.folder)
        for place in places:
            if touch == "mention" and not await self._stat(place):
                continue
            real = await self.host.realpath(place)
            self.concerns += self.rules.path("Bash", touch, real, confined=self.confined)
            if touch == use.deep:
                await self._walk(real, use)
        return bool(places) and not self.lost

    async def _walk(self, top: str, use: ProgramUse) -> None:
        """Judge the files inside a folder that is searched, moved or removed whole."""
        writes = use.deep == "write"
        if writes and not self.rules.restricting:
            return
        try:
            names = [posixpath.basename(glob) for name in use.names for glob in alternatives(name)]
        except ValueError:
            names = []
        waiting = deque([top])
        seen = 0
        while waiting and seen < MAX_WALK:
            folder = waiting.popleft()
            for name, stat in (await self._entries(folder)).items():
                seen += 1
                path = posixpath.join(folder, name)
                if stat.kind == "dir":
                    if name not in (".git", "node_modules", ".venv"):
                        waiting.append(path)
                elif writes:
                    self.concerns += self.rules.against_path("Bash", path, writes=True)
                elif any(fits(glob, name) for glob in use.skips):
                    continue
                elif not names or any(fits(glob, name) for glob in names):
                    self.concerns += self.rules.path("Bash", "mention", path)

    async def _expand(self, word: Word) -> list[str]:
        """The arguments that a word becomes, since a wildcard may find a secret or an option."""
        if is_literal(word.glob) or UNKNOWN in word.glob:
            return [word.text]
        found = [""]
        for name in word.glob.split("/"):
            if is_literal(name):
                found = [f"{path}{unescape(name)}/" for path in found]
                continue
            starts = found
            found = []
            for start in starts:
                places = self._absolute(start)
                if not places or len(found) > MAX_PATHS:
                    return [UNKNOWN]
                entries = {entry for place in places for entry in await self._entries(place)}
                found += [
                    f"{start}{entry}/"
                    for entry in sorted({"..", *entries})
                    if fits(name, entry) and (entry[0] != "." or unescape(name)[0] == ".")
                ]
        return [path[:-1] for path in found] or [word.text]

    async def _stat(self, path: str) -> Stat | None:
        with suppress(OSError):
            return await self.host.stat(path)
        return None

    async def _entries(self, folder: str) -> dict[str, Stat]:
        with suppress(OSError):
            return await self.host.listdir(folder)
        return {}

    async def _git_runs_programs(self, use: ProgramUse) -> bool:
        """Whether the repository's own config names a program that reading it may start."""
        argv = ["git", "config", "--show-scope", "--name-only", "--list"]
        for folder in set(self._absolute(".", use.folder)) - self._inert_repositories:
            try:
                listed = await self.host.run(argv, folder, timeout=5)
            except OSError:  # TimeoutError is one
                return True
            own = rf"^(local|worktree)\t({programs.GIT_PROGRAMS})$"
            if listed.code or re.search(own.encode(), listed.stdout, re.M):
                return True
            self._inert_repositories.add(folder)
        return False


def _typed(words: list[Word]) -> str:
    return " ".join(word.raw for word in words)


def _shown(text: str) -> str:
    return f"`{one_line(text, 80)}`"


def _spellings(words: list[Word]) -> list[str]:
    """As typed; without quotes; and without the program's folder or git's leading options."""
    program, *args = [word.text for word in words] or [""]
    name = program.rpartition("/")[2]
    rest = (
        ParsedOptions(args, programs.GIT_OPTIONS, leading=True).operands if name == "git" else args
    )
    return [_typed(words), " ".join([program, *args]), " ".join([name, *rest])]


def _suggestion(part: Part, command: str) -> str:
    """A rule for this part and its like: the program and its verb, with any arguments."""
    words = part.forms[part.bare]
    inner = part.forms[-1]
    args = [word.raw for word in inner[1:]]
    if not words or part.name not in _typed(words):
        return exact("Bash", command)
    count = 0
    if _HAS_VERBS.fullmatch(part.name):
        count = 2 if args[:1] in (["run"], ["exec"], ["-m"], ["compose"]) else 1
    has_verb = count <= len(args) and (not count or re.match(r"[\w./]", args[count - 1]))
    if not has_verb or _NO_PREFIX.fullmatch(part.name) or args[-1:] == ["..."]:
        # `python -` would stand for any script that is fed to it.
        return exact("Bash", _typed(words) if has_verb or "-c" in args else command)
    return f"Bash({escape(_typed(words[: len(words) - len(args) + count]))} *)"
