"""What deny and ask rules say about the parts of a command that its text does not show."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from wirecode.permissions import git_reach, programs, reach
from wirecode.permissions.folders import Folders
from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.patterns import exact
from wirecode.permissions.programs import ProgramUse
from wirecode.permissions.repositories import Repositories
from wirecode.permissions.rules import Concern, Rules, doubted
from wirecode.permissions.shell import Part
from wirecode.permissions.words import UNKNOWN, Word

MAX_WRAPPER_ARGUMENTS = 32  # after which no command is looked for


class Inner(Struct, frozen=True):
    """A command that a part hands on."""

    text: str
    sure: bool  # else its words may be mere arguments
    folder: str = ""


class Indirect(Struct, kw_only=True):
    """One part of a command line. It raises nothing that no deny or ask rule stands behind."""

    part: Part
    args: list[str]  # after wildcards are expanded
    use: ProgramUse
    shown: str
    rules: Rules
    folders: Folders
    repositories: Repositories
    line: str  # a rule that allows exactly this settles what is merely unknown
    vouched: bool  # an allow rule names the program, and so answers for what it does inside
    after_change: bool  # an earlier part may change what git would say now

    async def concerns(self) -> list[Concern]:
        if not self.rules.about_paths(reads=True, writes=True):
            return []
        if self.part.name == "git":
            return await self._git()
        if reach.runner_start(self.part.name, self.args) is not None:
            return []  # they are the inner command's arguments
        found = reach.of(self.part.forms[-1][0].text, self.args)
        concerns = []
        for path in found.changes + await self._copies():
            concerns += await self._whole(path, writes=True)
        for path in found.reads:
            concerns += await self._whole(path, writes=False)
        if self.part.name == "find" and "-delete" in self.args:
            for path in [path for touch, path in self.use.paths if touch == "write"]:
                concerns += [self._may(each) for each in await self._whole(path, writes=True)]
        for path in [] if self.vouched else found.may_change:
            concerns += await self._may_change(path)
        if found.code and not self.vouched:
            concerns += self._unknown(reads=True, writes=True)
        moved = self.part.name == "find" and {"-execdir", "-okdir"} & set(self.args)
        if found.writes_unnamed or moved:
            concerns += self._unknown(reads=bool(moved), writes=True)
        return concerns

    def _unknown(self, *, reads: bool, writes: bool) -> list[Concern]:
        why = f"{self.shown} does not show which files it touches"
        return self.rules.unknown(why, exact("Bash", self.line), reads=reads, writes=writes)

    def _may(self, concern: Concern) -> Concern:
        return doubted(concern, f"{self.shown} may change a file")

    async def _whole(self, path: str, *, writes: bool) -> list[Concern]:
        """What stands against a file, or a folder with all that is in it."""
        if not self.rules.about_paths(reads=not writes, writes=writes):
            return []
        concerns = []
        if not self.folders.is_known(path, self.use.folder):
            concerns += self._unknown(reads=not writes, writes=writes)
        for place in self.folders.absolute(path, self.use.folder):
            real = await self.folders.real(place)
            for each in [real, *await self.folders.files(real)]:
                concerns += self.rules.against_path("Bash", each, writes=writes)
        return concerns

    async def _may_change(self, path: str) -> list[Concern]:
        if not self.folders.is_known(path):
            return self._unknown(reads=False, writes=True)
        concerns = []
        for place in self.folders.absolute(path):
            if await self.folders.stat(place):
                real = await self.folders.real(place)
                concerns += self.rules.against_path("Bash", real, writes=True)
        return [self._may(concern) for concern in concerns]

    async def _copies(self) -> list[str]:
        """The files that a copy or move makes inside a folder."""
        operands = ParsedOptions(self.args).operands
        if self.part.name not in ("cp", "mv", "rsync", "install", "ln") or len(operands) < 2:
            return []
        *sources, target = operands
        made = []
        stats = [await self.folders.stat(place) for place in self.folders.absolute(target)]
        into = any(stat and stat.kind == "dir" for stat in stats)
        for source in sources:
            contents = self.part.name == "rsync" and source.endswith("/")
            name = posixpath.basename(source.rstrip("/")) if into and not contents else "."
            if into and name != ".":
                made.append(f"{target}/{name}")
            for place in self.folders.absolute(source):
                inside = await self.folders.files(place)
                made += [f"{target}/{name}/{posixpath.relpath(each, place)}" for each in inside]
        return made

    async def _git(self) -> list[Concern]:
        before = ParsedOptions(self.args, programs.GIT_OPTIONS, leading=True)
        verb, *rest = before.operands or [""]
        if UNKNOWN in verb:
            return self._unknown(reads=True, writes=True)
        concerns = []
        if verb == "diff":  # which also compares folders outside any repository
            operands = ParsedOptions(rest).operands if "--no-index" in rest else []
            for path in operands:
                concerns += await self._whole(path, writes=False)
        found = git_reach.of(verb, rest, listed=self.use.read_only)
        if not (found and self.rules.about_paths(reads=not found.writes, writes=found.writes)):
            return concerns
        for path in found.named:
            concerns += await self._whole(path, writes=True)
        elsewhere = before.has("--git-dir --work-tree") or len(before.values("-C")) > 1
        elsewhere = elsewhere or any(word.text.startswith("GIT_") for word in self.part.forms[0])
        unclear = UNKNOWN in "".join(rest) or not self.folders.is_known(".", self.use.folder)
        if found.creates or elsewhere or unclear:
            return concerns + self._unknown(reads=not found.writes, writes=found.writes)
        doing = "change" if found.writes else "show"
        why = f"{self.shown} may {doing} a file (name other paths after --)"
        for folder in self.folders.absolute(".", self.use.folder):
            paths = await self._git_files(folder, found)
            if paths is None:
                concerns += self._unknown(reads=not found.writes, writes=found.writes)
            for path in paths or []:
                against = self.rules.against_path("Bash", path, writes=found.writes)
                concerns += [doubted(concern, why) for concern in against]
        return concerns

    async def _git_files(self, folder: str, found: git_reach.GitReach) -> list[str] | None:
        answer = await self.repositories.files(folder, found.query) if found.query else None
        if answer is not None and not self.after_change:
            return answer
        every = await self.repositories.files(folder, git_reach.every_file(found.pathspecs))
        return None if every is None else every + (answer or [])

    async def inner_commands(self) -> list[Inner]:
        """What an alias stands for, and what a program that we do not unwrap may run."""
        name = self.part.name
        words = self.part.forms[-1][1:]
        args = [word.text for word in words]
        found = await self._git_commands() if name == "git" else []
        if name.startswith("git-"):
            found.append(Inner(f"git {name[4:]} {_joined(words)}", sure=False))
        start = reach.runner_start(name, args)
        if start is not None:
            found.append(Inner(_joined(words[start:]), sure=True))
        if reach.may_wrap(name, args):
            found += [Inner(text, sure=False) for text in self._guesses(words, start)]
        return found

    def _guesses(self, words: list[Word], start: int | None) -> Iterator[str]:
        for at, word in enumerate(words[:MAX_WRAPPER_ARGUMENTS]):
            text = re.sub(r"^--[\w-]+=", "", word.text)
            if UNKNOWN in text or not text.strip() or at == start:
                continue
            program, *more = text.split()
            name = re.sub(r"^(/usr)?/bin/", "", program)
            ruled = any(p.names("Bash") and p.may_match(name) for p, _ in self.rules.restricting)
            if more and (ruled or reach.is_known(name) or re.search(r"[;&|\n]", text)):
                yield text
            elif ruled or (reach.is_known(name) and words[at + 1 :]):
                yield _joined(words[at:])

    async def _git_commands(self) -> list[Inner]:
        before = ParsedOptions(self.args, programs.GIT_OPTIONS, leading=True)
        verb, *rest = before.operands or [""]
        if verb == "send-pack" or (verb in ("subtree", "lfs") and "push" in rest):
            return [Inner(f"git push {_quoted([arg for arg in rest if arg != 'push'])}", sure=True)]
        if programs.is_git_verb(verb) or UNKNOWN in verb:  # no alias can replace git's own
            return []
        leading = self.args[: len(self.args) - len(before.operands)]
        inline = dict(setting.partition("=")[::2] for setting in before.values("-c"))
        values = [value for key, value in inline.items() if key.lower() == f"alias.{verb.lower()}"]
        for folder in [] if values else self.folders.absolute(".", self.use.folder):
            if value := (await self.repositories.aliases(folder)).get(verb.lower()):
                values.append(value)
        defined_here = re.search(r"alias|include|GIT_CONFIG", self.line, re.I)
        if not values and (defined_here or not self.folders.is_known(".", self.use.folder)):
            return [Inner('git "$alias"', sure=True)]
        return [
            Inner(f"{value[1:]} {_quoted(rest)}", sure=True, folder=self.use.folder)
            if value.startswith("!")
            else Inner(f"git {_quoted(leading)} {value} {_quoted(rest)}", sure=True)
            for value in values
        ]


def _joined(words: list[Word]) -> str:
    return " ".join('"$unknown"' if UNKNOWN in word.glob else word.raw for word in words)


def _quoted(args: list[str]) -> str:
    return " ".join('"$unknown"' if UNKNOWN in arg else shlex.quote(arg) for arg in args)
