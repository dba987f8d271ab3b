"""Completion of commands, their arguments and `@file`, offered as the user types."""

import asyncio
import re
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from itertools import chain, compress, islice, repeat
from operator import contains

from wirecode.core.views import CommandInfo
from wirecode.tui import commands
from wirecode.tui.current import CurrentSession
from wirecode.tui.editor import Editor
from wirecode.tui.jobs import UiJob
from wirecode.tui.keys import Key
from wirecode.tui.panels import STEPS, Choice

MOST_FILES = 100
EARLY_WAIT_S = 0.1  # for the early listing, from which a fresh one would take the core


class Listing(IntEnum):
    """Each stands in until a later one has come."""

    TRACKED = 0  # which git knows without reading a folder
    EARLY = 1  # made while the UI loaded
    FRESH = 2


class Files:
    """A fixed list of paths, each ended by a NUL, of which it prepares those that a query needs."""

    def __init__(self, listed: str) -> None:
        self.given = listed
        self._start: str | None = None  # the paths below serve any query that begins so
        self._paths: list[str] = []
        self._lowered: list[str] = []
        self._names: list[str] = []

    def _prepare(self, start: str) -> None:
        self._start = start
        self._paths = _holding(start, self.given) if start else self.given.split("\0")[:-1]
        self._paths.sort(key=len)
        self._lowered = list(map(str.lower, self._paths))
        self._names = [path.rpartition("/")[2] for path in self._lowered]

    def find(self, query: str) -> list[str]:
        """The paths that hold the query's letters in order: together first, and in a name first."""
        query = query.lower()
        if self._start is None or not query.startswith(self._start):
            self._prepare(query)
        in_order = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, query))).match
        # Lazily, so that a query with many matches looks no further than it must.
        tests = (
            map(str.startswith, self._names, repeat(query)),
            map(contains, self._names, repeat(query)),
            map(contains, self._lowered, repeat(query)),
            map(in_order, self._names),
            map(in_order, self._lowered),
        )
        ranked = chain.from_iterable(compress(self._paths, test) for test in tests)
        return list(dict.fromkeys(islice(ranked, MOST_FILES)))


def _holding(letters: str, listed: str) -> list[str]:
    """The paths that hold these small letters in order, from one search of the whole text."""
    first, *rest = map(re.escape, letters)
    pattern = first + "".join(f"[^\0{c}]*+{c}" for c in rest) + "[^\0]*+"
    lowered = listed.replace("İ", "i").lower()  # the one letter that would become two
    ends = (match.end() for match in re.finditer(pattern, lowered))
    return [listed[listed.rfind("\0", 0, end) + 1 : end] for end in ends]


class Completions:
    """What is offered follows the word before the caret, as of the last `update`."""

    def __init__(
        self,
        editor: Editor,
        current: CurrentSession,
        spawn: Callable[[UiJob], asyncio.Task[None]],
        redraw: Callable[[float], None],
    ) -> None:
        self.selected = 0
        self._editor = editor
        self._current = current
        self._spawn = spawn
        self._redraw = redraw
        self._word = ""
        self._dismissed = False
        self._files = Files("")
        self._listing = Listing.TRACKED  # that `_files` is from
        spawn(self._list_ahead())

    def update(self, dismissed: bool = False) -> None:
        word = "" if dismissed else re.split(r"\s", self._editor.before[-300:])[-1]
        if word[:1] in ("@", "/") and word[:1] != self._word[:1]:
            self._spawn(self._load(word[0]))
        self._word = word
        self._dismissed = dismissed
        self.selected = 0
        self.__dict__.pop("found", None)

    @cached_property
    def found(self) -> list[Choice]:
        """Worked out when it is drawn, so that keys which arrive together cost one search."""
        before = self._editor.before
        word = self._word
        if word.startswith("@"):
            paths = self._files.find(word[1:].strip('"'))
            return [(f'@"{path}"' if " " in path else f"@{path}", "") for path in paths]
        known = commands.with_own(self._current.commands)
        if word.startswith("/") and word == before:
            return _commands_like(word, known)
        command = commands.find(known, before.removesuffix(word).rstrip())
        if command and not self._dismissed:
            return [(each, "") for each in command.words if each.startswith(word)]
        return []

    async def _list_ahead(self) -> None:
        """So that the first `@` answers at once. Only git is sure to list a folder cheaply."""
        await self._current.has_branch.wait()  # which lets a first prompt go ahead
        if self._listing < Listing.FRESH:
            await self._list(Listing.FRESH)

    async def _load(self, sign: str) -> None:
        if not self._current.status:  # at a first launch, the start goes on to try the sandbox
            await self._current.started.wait()
        if sign == "/":
            await self._current.fetch_commands()
            self._search_again()
        elif self._current.status:
            if not self._files.given:
                early = self._spawn(self._list(Listing.EARLY))
                self._spawn(self._list(Listing.TRACKED))
                await asyncio.wait([early], timeout=EARLY_WAIT_S)
            await self._list(Listing.FRESH)

    async def _list(self, listing: Listing) -> None:
        session = self._current.session
        if listing is Listing.EARLY:
            listed = await session.early_files()
        else:
            listed = await session.files_as_text(listing is Listing.TRACKED)
        has_better = self._files.given and listing < self._listing  # one that failed is empty
        if listing < Listing.FRESH and (has_better or not listed):
            return
        self._listing = listing
        if listed != self._files.given:
            self._files = Files(listed)
            self._search_again()

    def _search_again(self) -> None:
        self.__dict__.pop("found", None)
        self.selected = min(self.selected, max(0, len(self.found) - 1))
        self._redraw(0)  # it answers a key, so it does not wait for the next frame

    def press(self, key: Key) -> bool:
        """Whether the key was used up."""
        if key.text or not self.found:
            return False
        word = self._word
        choice, _ = self.found[self.selected]
        if key.name in STEPS:
            self.selected = (self.selected + STEPS[key.name]) % len(self.found)
        elif key.name == "esc":
            self.update(dismissed=True)
        elif key.name == "tab" or (
            key.name == "enter" and word != choice and (word or self.selected)
        ):
            # Enter also runs a command that it completes; a file or an argument may have a sequel.
            # One that only holds the letters was perhaps not meant, so it waits for a second Enter.
            is_meant = choice.startswith(word) or self.selected > 0
            runs = key.name == "enter" and choice.startswith("/") and is_meant
            completed = choice if runs else f"{choice} "
            self._editor.insert(completed, replacing=word)
            self.update()
            return not runs
        else:
            return False
        return True


def _commands_like(word: str, known: list[CommandInfo]) -> list[Choice]:
    """Each by its own name, or by the other spelling that is being typed; the closest first."""
    letters = word[1:]
    offered = []
    for command in known:
        names = commands.spellings(command)
        begun = (name for name in names if name.startswith(word))
        name = word if word in names else next(begun, names[0])
        if letters in name:
            offered.append((name, command.description))
    if letters:
        offered.sort(key=lambda choice: (choice[0].find(letters), len(choice[0])))
    return offered
