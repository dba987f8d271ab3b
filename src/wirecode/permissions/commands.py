"""What stands against a shell command: each part by the rules, and each path in view."""

import posixpath
import re
from copy import copy
from functools import lru_cache

from wirecode.core.text import one_line
from wirecode.permissions import programs, reach
from wirecode.permissions.folders import MAX_PATHS, Folders
from wirecode.permissions.indirect import Indirect, Inner
from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.patterns import alternatives, escape, exact, fits, head, is_literal
from wirecode.permissions.programs import ProgramUse
from wirecode.permissions.repositories import Repositories
from wirecode.permissions.rules import Concern, Level, Rules, Touch, doubted, objection
from wirecode.permissions.shell import MAX_NESTING, SHELLS, Part, Redirect, Script, is_system
from wirecode.permissions.words import UNKNOWN, Word

MAX_INNER = 256  # commands that aliases and wrappers hand on, in one line

_STREAM = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)|-?")
_NO_PREFIX = re.compile(
    r"|rm|mv|dd|chmod|chown|p?kill|curl|wget|ssh|scp|sed|awk|find|eval|trap|env"
)
_parsed = lru_cache(maxsize=1)(Script)  # the gate reviews a command several times in a row


class CommandReview:
    """One command line under review. What its aliases and wrappers run gets an inner review."""

    def __init__(self, text: str, cwd: str, rules: Rules, *, confined: bool, guard: bool) -> None:
        self.text = text.strip()
        self.rules = rules
        self.confined = confined
        self.guard = guard
        self.script = copy(_parsed(text))  # a review may add a doubt to its own
        self.folders = Folders(self.rules.places, [cwd])
        self.concerns: list[Concern] = []
        self.effect: str | None = None  # the first reason to doubt that it only reads
        self.only_redirects = True  # it changes nothing but known files, by `>` and the like
        self.destroys = False  # a part of it is dangerous
        self.restricting = [(p, rule) for p, rule in rules.restricting if p.names("Bash")]
        self.allowing = [pattern for pattern in rules.allowing if pattern.names("Bash")]
        self._paths = 0
        self._repositories = Repositories(rules.places.host)
        self._line = self  # the outermost review
        self._inner = 0  # how many inner reviews the line has had
        self._depth = 0
        self._guessed = False
        self._vouched = False

    async def review(self) -> list[Concern]:
        await self._steps()
        if self.script.doubt:  # no rule can settle anything
            self.concerns = [Concern(c.level, c.reason) for c in self.concerns]
        elif self.rules.allows([p for p in self.allowing if p.literal and p.matches(self.text)]):
            self.concerns = [concern for concern in self.concerns if not concern.rule]
        if self.script.doubt:
            self.effect = reason = f"the command cannot be analysed: {self.script.doubt}"
            if any(rule.decision == "deny" for _, rule in self.restricting):
                self.concerns.append(Concern(Level.ALWAYS, f"{reason}, and deny rules exist"))
            elif self.restricting or not self.confined:
                level = Level.YOLO if self.restricting else Level.MANUAL
                self.concerns.append(Concern(level, reason))
            self.concerns += self.rules.unknown(reason, "", reads=True, writes=True)
        return self.concerns

    async def _steps(self) -> None:
        for step in self.script.steps:
            await (self._redirect(step) if isinstance(step, Redirect) else self._part(step))
        for pattern, rule in self.restricting:
            if not pattern.negated and pattern.matches(self.text):
                self.concerns.append(objection(rule, _shown(self.text)))

    async def _see_through(self, part: Part, args: list[str], use: ProgramUse) -> None:
        typed = [_typed(form) for form in part.forms]
        pointed = [p for p in self.allowing if not p.negated and all(map(head, p.globs))]
        indirect = Indirect(
            part=part,
            args=args,
            use=use,
            shown=_shown(typed[0]),
            rules=self.rules,
            folders=self.folders,
            repositories=self._line._repositories,
            line=self._line.text,
            vouched=self._vouched or any(p.matches(*typed[part.bare :]) for p in pointed),
            after_change=self.effect is not None or part.runs == "repeatedly",
        )
        self.concerns += await indirect.concerns()
        for inner in [] if self._guessed else await indirect.inner_commands():
            self._line._inner += 1
            if self._line._inner > MAX_INNER or self._depth >= MAX_NESTING:
                self._line.script.doubt = "it hands on too many commands"
                return
            await self._review_inner(inner, indirect)

    async def _review_inner(self, inner: Inner, outer: Indirect) -> None:
        """Only deny and ask rules count there, since the outer part answers for the rest."""
        review = CommandReview(inner.text, "/", self.rules, confined=self.confined, guard=False)
        possible = self.folders.absolute(".", inner.folder)
        review.folders = Folders(self.rules.places, possible, lost=self.folders.lost)
        review.restricting = [(p, rule) for p, rule in self.restricting if not p.negated]
        review.effect = self.effect
        review._line = self._line
        review._depth = self._depth + 1
        review._guessed = not inner.sure
        review._vouched = outer.vouched
        await review._steps()
        ruled = [concern for concern in review.concerns if concern.ruled]
        if inner.sure:
            self.concerns += ruled
            self.script.doubt = self.script.doubt or review.script.doubt
        else:
            self.concerns += [doubted(each, f"{outer.shown} may run a command") for each in ruled]

    async def _redirect(self, redirect: Redirect) -> None:
        if redirect.writes and not is_literal(redirect.target.glob):
            self.only_redirects = False  # some shells expand a wildcard here, and others do not
        for target in await self.folders.expand(redirect.target):
            placed = await self._touch(
                "redirect" if redirect.writes else "read", target, ProgramUse()
            )
            if not placed or (redirect.writes and target != "/dev/null"):
                self.effect = self.effect or f"the command redirects to {redirect.target.raw}"
            self.only_redirects &= placed and UNKNOWN not in target
            if not placed and not self.confined:
                reason = f"where {redirect.target.raw} leads is only known when the command runs"
                self.concerns.append(Concern(Level.MANUAL, reason, exact("Bash", self.text)))

    async def _part(self, part: Part) -> None:
        words = part.forms[-1]
        args = [arg for word in words[1:] for arg in await self.folders.expand(word)]
        use = ProgramUse(read_only=True) if part.inline else programs.use(part.name, args)
        placed = [
            await self._touch(touch, path, use, part.name)
            for touch, path in dict.fromkeys(use.paths)
        ]
        inner_reads = (
            use.read_only
            and all(placed)
            and is_system(words[0].text)
            and UNKNOWN not in "".join(args)
            and not (part.name == "git" and await self._git_runs_programs(use))
        )
        read_only = inner_reads and part.bare == len(part.forms) - 1
        if self.rules.restricting and part.name:
            await self._see_through(part, args, use)
        if not read_only:
            self.only_redirects = False
            self.effect = self.effect or f"{_shown(_typed(part.forms[0]))} may change things"
        if self.restricting:
            self._restrict(part)
        if not read_only and self.guard and (danger := await self._danger(part, args, use)):
            self.destroys = True
            typed = [_typed(form) for form in part.forms[: part.bare + 1]]
            if not self.rules.allows([p for p in self.allowing if p.literal and p.matches(*typed)]):
                reason = f"{_shown(typed[0])} {danger}"
                self.concerns.append(Concern(Level.YOLO, reason, exact("Bash", self.text)))
        elif not (read_only or self.confined or self._allowed(part, inner_reads)):
            reason = f"{_shown(_typed(part.forms[0]))} may change things"
            self.concerns.append(Concern(Level.MANUAL, reason, _suggestion(part, self.text)))
        if part.name in ("cd", "pushd", "popd"):
            await self.folders.move(part, args)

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
                self.concerns.append(Concern(level, reason, ruled=True))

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
        if part.name == "rm" and await self._in_scratch(args):
            return None
        names_file = False
        if part.name == "git" and "checkout" in args:
            paths = self.folders.absolute(args[-1], use.folder)
            names_file = any([await self.folders.stat(path) for path in paths])
        return programs.danger(part.name, args, names_file=names_file)

    async def _in_scratch(self, args: list[str]) -> bool:
        """Whether every operand surely lies in the session's scratch folder."""
        operands = ParsedOptions(args).operands
        if not (operands and all(map(self.folders.is_known, operands))):
            return False
        places = [place for path in operands for place in self.folders.absolute(path)]
        return all([self.rules.places.in_scratch(await self.folders.real(p)) for p in places])

    async def _touch(self, touch: Touch, path: str, use: ProgramUse, program: str = "") -> bool:
        """Judge one path. False if it is not known where the path leads."""
        if _STREAM.fullmatch(path):
            return touch != "redirect" or path == "/dev/null"  # the others may reopen a file
        self._line._paths += 1
        if self._line._paths > MAX_PATHS:
            self._line.script.doubt = "it names too many files"
            return False
        places = self.folders.absolute(path, use.folder)
        for place in places:
            if touch == "mention" and not await self.folders.stat(place):
                continue
            real = await self.folders.real(place)
            self.rules.note(touch, real)
            self.concerns += self.rules.path("Bash", touch, real, confined=self.confined)
            if touch == use.deep:
                await self._walk(real, use)
        if self.rules.restricting and not self.folders.is_known(path, use.folder):
            self.concerns += self.rules.unknown(
                f"a path in {_shown(self.text)} is only known when it runs",
                exact("Bash", self._line.text),
                reads=touch == "read" or (touch == "mention" and reach.takes_paths(program)),
                writes=touch in ("write", "redirect"),
            )
        return bool(places) and not self.folders.lost

    async def _walk(self, top: str, use: ProgramUse) -> None:
        """Judge the files inside a folder that is searched, moved or removed whole."""
        writes = use.deep == "write"
        if writes and not self.rules.restricting:
            return
        try:
            names = [posixpath.basename(glob) for name in use.names for glob in alternatives(name)]
        except ValueError:
            names = []
        for path in await self.folders.files(top):
            name = posixpath.basename(path)
            if writes:
                self.concerns += self.rules.against_path("Bash", path, writes=True)
            elif any(fits(glob, name) for glob in use.skips):
                continue
            elif not names or any(fits(glob, name) for glob in names):
                self.concerns += self.rules.path("Bash", "mention", path)

    async def _git_runs_programs(self, use: ProgramUse) -> bool:
        folders = self.folders.absolute(".", use.folder)
        return any([await self._line._repositories.runs_programs(each) for each in folders])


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
    if programs.HAS_VERBS.fullmatch(part.name):
        count = 2 if args[:1] in (["run"], ["exec"], ["-m"], ["compose"]) else 1
    has_verb = count <= len(args) and (not count or re.match(r"[\w./]", args[count - 1]))
    if not has_verb or _NO_PREFIX.fullmatch(part.name) or args[-1:] == ["..."]:
        # `python -` would stand for any script that is fed to it.
        return exact("Bash", _typed(words) if has_verb or "-c" in args else command)
    return f"Bash({escape(_typed(words[: len(words) - len(args) + count]))} *)"
